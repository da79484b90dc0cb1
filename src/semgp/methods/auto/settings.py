"""The settings of the default search."""

from collections.abc import Sequence
from dataclasses import dataclass

from semgp.engine.method import check_whole_number
from semgp.errors import unknown
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.methods.auto.grammars import FUNCTIONS, LAW_GRAMMARS
from semgp.terms.grammar import Grammar

MAX_SIZES = {"regression": 100, "classification": 50}


@dataclass(frozen=True, kw_only=True)
class Auto:
    """Pass one as `method`. `docs/default-search.md` says what each part is worth."""

    name: str = "auto"
    population_size: int = 32
    generations: int = 30  # rounds
    max_size: int | None = None  # None: by the task, from `MAX_SIZES`
    functions: Sequence[str | Primitive] = FUNCTIONS

    grammar: Grammar | None = None  # for new terms; None is `CURVES`
    drafts: int = 60  # terms tried for each pick
    tuning_steps: int = 3
    node_cost: float = 1.0  # nats that a node must earn
    class_node_cost: float = 0.5  # the same while searching for a class
    ridge: float = 10.0
    class_ridge: float = 2.0
    reach: float = 10.0  # 0 turns off this check against poles, and the next
    support: float = 12.0  # rows on which a term must vary
    niches: bool = True
    views: Sequence[str] = tuple(LAW_GRAMMARS)
    snapping: bool = True
    committee: bool = True

    def __post_init__(self) -> None:
        check_whole_number("population_size", self.population_size, 2, 100_000)
        check_whole_number("generations", self.generations, 0, 10**9)
        check_whole_number("drafts", self.drafts, 1, 100_000)
        if self.max_size is not None:
            check_whole_number("max_size", self.max_size, 1, 1000)
        get_primitives(self.functions)
        for view in set(self.views) - set(LAW_GRAMMARS):
            raise unknown("view", view, LAW_GRAMMARS)
