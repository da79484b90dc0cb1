"""The settings of the default search."""

from collections.abc import Sequence
from dataclasses import dataclass

from semgp.auto import tuning
from semgp.auto.grammars import FUNCTIONS, RECOVERY_GRAMMARS
from semgp.auto.sums.grammar import Grammar, check_grammar
from semgp.checks import check_number, check_types, check_whole_number
from semgp.errors import unknown
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.objectives.likelihoods import Objective

LARGEST_SIZE = 1000


@dataclass(frozen=True, kw_only=True)
class Auto:
    """Pass one as `method`. `docs/default-search.md` describes each part."""

    name: str = "auto"
    population_size: int = 32
    generations: int = 30  # rounds
    functions: Sequence[str | Primitive] = FUNCTIONS
    # None leaves each of these to the objective's `tuning.Regime`.
    max_size: int | None = None
    node_penalty: float | None = None
    ridge: float | None = None
    support: float | None = None

    grammar: Grammar | None = None  # for new terms; None is `ADDITIVE`
    candidates: int = 60  # terms tried for each one that is taken
    tuning_steps: int = 2
    reach: float = 10.0  # how many times its span on the rows a term may have; 0 lifts all guards
    size_classes: bool = True
    recovery: Sequence[str] = tuple(RECOVERY_GRAMMARS)
    enumeration: bool = True
    waves: bool = True
    grafting: bool = True
    rounding: bool = True
    distillation: bool = True

    def __post_init__(self) -> None:
        check_whole_number("population_size", self.population_size, 2, 100_000)
        check_whole_number("generations", self.generations, 0, 10**9)
        check_whole_number("candidates", self.candidates, 1, 100_000)
        if self.max_size is not None:
            check_whole_number("max_size", self.max_size, 1, LARGEST_SIZE)
        check_whole_number("tuning_steps", self.tuning_steps, 0, 10_000)
        check_number("reach", self.reach)
        for name in ("node_penalty", "ridge", "support"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        switches = "size_classes", "enumeration", "waves", "grafting", "rounding", "distillation"
        check_types(
            vars(self), {"true or false": switches, "a dict": ["grammar"], "text": ["name"]}
        )
        check_types({"recovery": self.recovery is None or self.recovery}, {"a list": ["recovery"]})
        get_primitives(self.functions)
        for name in self.recovery:
            if not isinstance(name, str) or name not in RECOVERY_GRAMMARS:
                raise unknown("kind of recovery", name, RECOVERY_GRAMMARS)
        if self.grammar is not None:
            check_grammar(self.grammar)

    def regime(self, objective: Objective) -> tuning.Regime:
        usual = tuning.FREE_SCALE if objective.has_free_scale else tuning.KNOWN_SCALE
        given = {name: getattr(self, name, None) for name in usual._fields}
        return usual._replace(**{name: each for name, each in given.items() if each is not None})
