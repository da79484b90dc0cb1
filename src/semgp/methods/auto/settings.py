"""The parts of the default search that can be changed, for instance to ablate one."""

from dataclasses import dataclass

from semgp.methods.auto.grammars import CURVES
from semgp.terms.grammar import Grammar

ROUNDS = 30
POPULATION_SIZE = 32
MAX_SIZES = {"regression": 100, "classification": 50}


@dataclass(frozen=True, kw_only=True)
class Auto:
    """Pass one as `method`. `docs/default-search.md` says what each part is worth."""

    grammar: Grammar | None = None  # for new terms; None is `CURVES`
    drafts: int = 60  # terms tried for each pick
    tuning_steps: int = 3
    node_cost: float = 1.0  # nats that a node must earn during the search
    choice_cost: float = 1.0  # and in the final choice
    ridge: float = 10.0
    class_ridge: float = 2.0
    class_node_cost: float = 0.5
    reach: float = 10.0  # 0 turns off the check against poles
    niches: bool = True
    views: tuple[str, ...] = ("factors", "sums", "free factors", "free sums")
    snapping: bool = True
    committee: bool = True
    data_share: float = 0.35  # of the student's target; the rest is the committee's average
    student_discount: float = 0.2  # on the cost of its nodes

    @property
    def terms(self) -> Grammar:
        return self.grammar or CURVES
