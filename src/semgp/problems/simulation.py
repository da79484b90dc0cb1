"""Problems scored by a function of one's own, which runs the program however it likes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numba import types

from semgp.errors import SemgpError
from semgp.evaluation.machine import Machine
from semgp.evaluation.population import (
    BEHAVE,
    OUTPUTS,
    SCORE,
    Workspace,
    program_of,
    record_outputs,
    set_scores,
    store_row,
)
from semgp.expressions.expression import Feature
from semgp.expressions.nodes import MAX_ARITY, PROGRAM
from semgp.expressions.primitives import Primitive
from semgp.jit.plugins import Kind, Operator, invoke
from semgp.problems.base import Problem

SIMULATOR = Kind(
    "simulator", "the loss", types.float64, program=PROGRAM, outputs=OUTPUTS, errors=OUTPUTS
)
simulator = SIMULATOR.define


class SimulationProblem(Problem):
    """`functions` maps names to arities. A node's index is its place there or in `terminals`.

    The simulator fills `outputs` (the semantics) and `errors`, which both arrive as zeros.
    """

    discrete = True

    def __init__(
        self,
        simulate: Operator,
        *,
        terminals: Sequence[str],
        functions: Mapping[str, int],
        cases: int = 1,
        error_cases: int = 1,
        solved_below: float | None = None,
        name: str = "simulation",
    ) -> None:
        if getattr(simulate, "kind", None) != SIMULATOR:
            raise SemgpError(f"problem {name!r} needs a function marked with @simulator")
        if not terminals or not all(1 <= each <= MAX_ARITY for each in functions.values()):
            raise SemgpError(f"problem {name!r} needs terminals, and arities from 1 to {MAX_ARITY}")
        self.name, self.simulate, self.solved_below = name, simulate, solved_below
        self.features = [Feature(each) for each in terminals]
        self.functions = [Primitive(*each) for each in functions.items()]
        self.cases, self.error_cases = cases, error_cases

    def resolve(self, functions: Sequence[str | Primitive]) -> tuple[Primitive, ...]:
        raise SemgpError(f"problem {self.name!r} has fixed functions")

    def operators(self) -> tuple[Operator, Operator]:
        shared = {"simulate": self.simulate, "cases": self.cases, "error_cases": self.error_cases}
        return _score_runs(**shared), _run_outputs(**shared)

    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        return Workspace(machine=Machine())


@simulator
def _idle(program: Any, outputs: Any, errors: Any) -> float:
    """Gives the two operators below the type of their option."""
    return np.inf


@BEHAVE.define
def _run_outputs(
    workspace: Any,
    program: Any,
    outputs: Any,
    simulate: Any = _idle,
    cases: int = 1,
    error_cases: int = 1,
) -> None:
    whole = np.zeros(cases, np.float32)
    invoke(simulate, program, whole, np.zeros(error_cases, np.float32))
    store_row(outputs, whole)


@SCORE.define
def _score_runs(
    workspace: Any,
    population: Any,
    slots: Any,
    simulate: Any = _idle,
    cases: int = 1,
    error_cases: int = 1,
) -> None:
    for slot in slots:
        outputs, errors = np.zeros(cases, np.float32), np.zeros(error_cases, np.float32)
        loss = invoke(simulate, program_of(population, slot), outputs, errors)
        set_scores(population, slot, loss, loss, float(population.sizes[slot]))
        record_outputs(population, slot, outputs, cases)
        store_row(population.errors[slot], errors)
