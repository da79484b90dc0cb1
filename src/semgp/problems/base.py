"""What the engine asks of a problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from semgp.errors import SemgpError, unknown
from semgp.evaluation.machine import Machine, build_machine
from semgp.evaluation.population import Workspace
from semgp.evaluation.schedule import Scheduler
from semgp.expressions.expression import Expression, Feature, features_of
from semgp.expressions.nodes import MAX_ARITY, encode
from semgp.expressions.primitives import Primitive, abstract, get_primitives
from semgp.formula import Formula
from semgp.jit.memory import aligned
from semgp.jit.plugins import Operator
from semgp.problems.scoring import score_programs


class Problem(ABC):
    name: str
    features: Sequence[Feature]
    functions: Sequence[Primitive]
    cases: int  # the length of a program's semantics
    error_cases: int
    # What each case should output, where that is known.
    targets: np.ndarray | None = None
    # A loss below this solves the problem and ends the run.
    solved_below: float | None = None
    # Whether outputs are symbols rather than measurements. Such programs have no constants.
    discrete: bool = False
    # Whether programs get a least-squares slope and intercept before they are scored.
    # None leaves it to the method.
    scaled: bool | None = False
    objectives: int = 2
    trades_size: bool = True  # whether those are the loss and the program's size
    # The same task on rows that the search never sees.
    held_out: "Problem | None" = None

    def score(self, formula: Formula | str) -> float:
        """The loss of a formula, or of its text, just as it is written."""
        expression = (Formula.parse(formula) if isinstance(formula, str) else formula).expression
        for feature in set(features_of(expression)) - set(self.features):
            raise unknown("terminal", feature.column, [each.column for each in self.features])
        return self.loss_of(expression)

    def loss_of(self, expression: Expression) -> float:
        used = list(dict.fromkeys(node for node in expression if isinstance(node, Primitive)))
        primitives = self._numbering(used)
        if self.discrete and any(isinstance(node, float) for node in expression):
            raise SemgpError(f"the programs of problem {self.name!r} have no constants")
        own = {each.name: each for each in primitives}
        nodes = tuple(own[x.name] if isinstance(x, Primitive) else x for x in expression)
        return score_programs(
            self, [encode(nodes, self.features, primitives)], primitives
        ).loss.item()

    def _numbering(self, used: list[Primitive]) -> Sequence[Primitive]:
        """Functions without a value are known to the problem by their place among its own."""
        if all(each.value for each in self.functions):
            return used or self.functions
        arities = {each.name: each.arity for each in self.functions}
        for each in used:
            if arities.get(each.name) != each.arity:
                raise unknown("function", each.name, arities)
        return self.functions

    def outputs_of(self, expressions: Callable[[], Sequence[Expression]]) -> np.ndarray | None:
        """On every row of a table, in order; None if the semantics is all that there is."""
        return None

    def as_scaled(self, wanted: bool) -> Self:
        """With `scaled` settled."""
        return self

    def split(self, seed: int) -> Self:
        """With its training and held-out rows drawn anew."""
        raise SemgpError(f"new_split needs held-out rows, and problem {self.name!r} has none")

    @contextmanager
    def passing_errors(self) -> Iterator[None]:
        """Around kernels that score, for a problem that keeps an error until they have returned."""
        yield

    def resolve(self, functions: Sequence[str | Primitive]) -> tuple[Primitive, ...]:
        """The primitives that these names mean here."""
        return get_primitives(functions)

    @abstractmethod
    def operators(self) -> tuple[Operator, Operator]:
        """Its scorer and its behaviour."""

    @abstractmethod
    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        """One thread's workspace, keeping at most `memory` bytes of subtree outputs."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


def language_of(
    name: str, terminals: Sequence[str], functions: Any
) -> tuple[list[Feature], Sequence[Primitive]]:
    """`functions` lists primitives, or maps the names of the problem's own to their arities."""
    if isinstance(terminals, str) or not terminals or len(set(terminals)) < len(terminals):
        raise SemgpError(f"problem {name!r} needs a list of terminals, each with its own name")
    features = [Feature(str(each)) for each in terminals]
    if not isinstance(functions, Mapping):
        return features, get_primitives(functions)
    if not functions or not all(each in range(1, MAX_ARITY + 1) for each in functions.values()):
        raise SemgpError(f"problem {name!r} needs functions with arities from 1 to {MAX_ARITY}")
    return features, [abstract(str(each), int(arity)) for each, arity in functions.items()]


def vector_workspace(
    primitives: Sequence[Primitive], element: type, count: int, longest: int, memory: int
) -> Workspace:
    machine: Machine = build_machine(primitives, element, count, longest, memory)
    scratch = aligned((4, machine.stride // 8), np.int64)
    return Workspace(machine=machine, scheduler=Scheduler(), scratch=scratch)
