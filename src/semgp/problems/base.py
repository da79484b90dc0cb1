"""What the engine asks of a problem."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from semgp.evaluation.machine import Machine, build_machine
from semgp.evaluation.population import Workspace
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.jit.memory import aligned
from semgp.jit.plugins import Operator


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
    scaled: bool = False
    # The same task on rows that the search never sees.
    held_out: "Problem | None" = None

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


def vector_workspace(
    primitives: Sequence[Primitive], element: type, count: int, longest: int, memory: int
) -> Workspace:
    machine: Machine = build_machine(primitives, element, count, longest, memory)
    return Workspace(machine=machine, scratch=aligned((4, machine.stride // 8), np.int64))
