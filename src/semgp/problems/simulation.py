"""Problems scored by a function of one's own, which runs the program however it likes."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numba import types

from semgp.checks import check_whole_number
from semgp.errors import SemgpError
from semgp.evaluation.machine import Machine, execute
from semgp.evaluation.population import (
    BEHAVE,
    MAX_OBJECTIVES,
    OUTPUTS,
    SCORE,
    Workspace,
    program_of,
    record_outputs,
    set_objectives,
    set_scores,
    store_row,
)
from semgp.expressions.nodes import PROGRAM, is_tree
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.jit.compile import inner
from semgp.jit.memory import address_of, aligned, pointer, start_of
from semgp.jit.plugins import Kind, Operator, invoke
from semgp.problems.base import Problem, language_of, vector_workspace

_ARGUMENTS = {"program": PROGRAM, "outputs": OUTPUTS, "errors": OUTPUTS}
SIMULATOR = Kind("simulator", "the loss", types.float64, **_ARGUMENTS)
_INTERPRETING = Kind(
    "interpreting simulator",
    "the loss",
    types.float64,
    **_ARGUMENTS,
    machine=Workspace._numba_type_,
)


def simulator(function: Callable[..., Any] | None = None, **more: Any) -> Any:
    """Mark a function of (program, outputs, errors). A fourth, `machine`, is for `interpret`."""
    if function is None:
        return lambda later: simulator(later, **more)
    parameters = inspect.signature(function).parameters.values()
    has_machine = sum(each.default is each.empty for each in parameters) == 4
    return (_INTERPRETING if has_machine else SIMULATOR).define(function, **more)


@inner
def interpret(workspace: Any, program: np.ndarray, inputs: Any) -> float:
    """The value of a program, or of a subtree, where its terminals have the values `inputs`."""
    cells = workspace.scratch
    if len(inputs) != len(cells):
        raise ValueError("interpret needs numeric functions, and one input for each terminal")
    if (
        not is_tree(program, workspace.machine.arities, len(cells))
        or len(program) > workspace.extra
    ):
        raise ValueError("interpret needs a whole tree of this problem")
    for place in range(len(cells)):
        pointer(start_of(cells[place]), np.float64)[0] = inputs[place]
    return pointer(execute(workspace.machine, program), np.float64)[0]


class SimulationProblem(Problem):
    """`functions` maps names to arities, or lists primitives for `interpret` to compute.

    A node's index is its place there or in `terminals`. The simulator fills `outputs` (the
    semantics) and `errors`, which both arrive as zeros. With `objectives`, those are the first
    entries of `errors`.
    """

    def __init__(
        self,
        simulate: Operator,
        *,
        terminals: Sequence[str],
        functions: Mapping[str, int] | Sequence[str | Primitive],
        cases: int = 1,
        error_cases: int = 1,
        objectives: int = 1,
        solved_below: float | None = None,
        name: str = "simulation",
    ) -> None:
        if getattr(simulate, "kind", None) not in (SIMULATOR, _INTERPRETING):
            raise SemgpError(f"problem {name!r} needs a function marked with @simulator")
        check_whole_number("objectives", objectives, 1, MAX_OBJECTIVES)
        check_whole_number("cases", cases, 1, 10**7)
        check_whole_number("error_cases", error_cases, 1, 10**7)
        self.name, self.simulate, self.solved_below = name, simulate, solved_below
        self.features, self.functions = language_of(name, terminals, functions)
        self.discrete, self.trades_size = isinstance(functions, Mapping), objectives == 1
        self.cases, self.error_cases = cases, max(error_cases, objectives)
        self.objectives = max(2, objectives)

    def resolve(self, functions: Sequence[str | Primitive]) -> tuple[Primitive, ...]:
        if self.discrete:
            raise SemgpError(f"problem {self.name!r} has fixed functions")
        return get_primitives(functions)

    def operators(self) -> tuple[Operator, Operator]:
        # Not by calling them, which would insist on the kind of their default.
        shared = {"simulate": self.simulate, "cases": self.cases, "error_cases": self.error_cases}
        scorer = replace(_score_runs, options=shared | {"trades_size": self.trades_size})
        return scorer, replace(_run_outputs, options=shared)

    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        if self.discrete:
            return Workspace(machine=Machine())
        workspace = vector_workspace(primitives, np.float64, 1, longest, 0)
        workspace.scratch = aligned((len(self.features), workspace.machine.stride // 8), np.int64)
        workspace.machine.columns, workspace.extra = address_of(workspace.scratch), longest
        return workspace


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
    invoke(simulate, program, whole, np.zeros(error_cases, np.float32), workspace)
    store_row(outputs, whole)


@SCORE.define
def _score_runs(
    workspace: Any,
    population: Any,
    slots: Any,
    simulate: Any = _idle,
    cases: int = 1,
    error_cases: int = 1,
    trades_size: bool = True,
) -> None:
    for slot in slots:
        outputs, errors = np.zeros(cases, np.float32), np.zeros(error_cases, np.float32)
        loss = invoke(simulate, program_of(population, slot), outputs, errors, workspace)
        if trades_size:
            set_scores(population, slot, loss, loss, float(population.sizes[slot]))
        else:
            set_objectives(population, slot, loss, errors)
        record_outputs(population, slot, outputs, cases)
        store_row(population.errors[slot], errors)
