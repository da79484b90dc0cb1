"""Fitting the constants of a finished expression, in float64."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from semgp.data.dataset import Dataset
from semgp.evaluation.derivatives import Tape, build_tape, differentiate
from semgp.evaluation.least_squares import (
    NormalEquations,
    dot,
    levenberg_marquardt,
    multiply,
    normal_equations,
    solve,
)
from semgp.evaluation.machine import Machine, build_machine, execute, vector_length
from semgp.evaluation.tiles import tile_table
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import constant, encode, value_of
from semgp.expressions.primitives import Primitive
from semgp.expressions.simple_numbers import as_simple
from semgp.jit.compile import inner, kernel, noinline
from semgp.jit.memory import aligned, copy_bytes, pointer, start_of
from semgp.jit.plugins import Bound, Operator, invoke
from semgp.jit.structs import DoubleRows, DoubleTiles, Ints, Struct
from semgp.objectives.criteria import Criterion

_TILE_ROWS = 256
_TOLERANCE = 1e-6  # the relative change in deviance that ends a fit
_CURVATURE, _NEGATIVE_GRADIENT, _SPARE = range(3)


class Fit(NamedTuple):
    expression: Expression
    deviance: float  # infinite if the expression is undefined on some row
    # Per fitted constant: its variance, were the deviance twice a negative log-likelihood.
    variances: np.ndarray


def free_places(expression: Expression) -> list[int]:
    """Where the fitted constants are. A simple one, such as 2 or pi, stays as it is."""
    return [
        at for at, node in enumerate(expression) if isinstance(node, float) and not as_simple(node)
    ]


class _Job(Struct):
    machine: Machine
    tape: Tape
    criterion: Criterion
    tiles: DoubleTiles
    unit: float  # outputs are multiplied by this before the criterion sees them
    vectors: DoubleRows
    program: Ints
    remembered: Ints  # the program before the step that is being tried
    free: Ints  # places of the constants that are fitted
    linear: Ints  # those among them that are solved exactly after each step
    equations: NormalEquations
    linear_equations: NormalEquations


@inner
def _vector(job: Any, row: int) -> Any:
    return pointer(start_of(job.vectors[row]), np.float64)


@inner
def _apply_criterion(job: Any, tile: Any, address: int) -> float:
    outputs, scaled = pointer(address, np.float64), _vector(job, _SPARE)
    for i in range(job.machine.count):
        scaled[i] = outputs[i] * job.unit
    given = start_of(job.vectors[_SPARE]), start_of(tile[-2]), start_of(tile[-1])
    written = start_of(job.vectors[_CURVATURE]), start_of(job.vectors[_NEGATIVE_GRADIENT])
    return invoke(job.criterion, *given, *written, job.machine.count)


@noinline
def _deviance(job: Any) -> float:
    deviance = 0.0
    for place in range(len(job.tiles)):
        job.machine.columns = start_of(job.tiles[place])
        deviance += _apply_criterion(job, job.tiles[place], execute(job.machine, job.program))
    return deviance if deviance < np.inf else np.inf


@noinline
def _write_equations(job: Any, places: np.ndarray, equations: Any) -> None:
    count, matrix, weighted = job.machine.count, equations.matrix, _vector(job, _SPARE)
    for a in range(len(places)):
        equations.negative_gradient[a] = 0.0
        for b in range(a + 1):
            matrix[a, b] = 0.0
    for place in range(len(job.tiles)):
        job.machine.columns = start_of(job.tiles[place])
        outputs = differentiate(job.machine, job.tape, job.program, places, job.unit)
        _apply_criterion(job, job.tiles[place], outputs)
        for a in range(len(places)):
            slope = pointer(job.tape.gradients[places[a]], np.float64)
            equations.negative_gradient[a] += dot(slope, _vector(job, _NEGATIVE_GRADIENT), count)
            multiply(weighted, slope, _vector(job, _CURVATURE), count)
            for b in range(a + 1):
                other = pointer(job.tape.gradients[places[b]], np.float64)
                matrix[a, b] = matrix[b, a] = matrix[a, b] + dot(weighted, other, count)


@noinline
def _solve_linear(job: Any) -> float:
    """Variable projection, and the deviance after it.

    A step in an exponent can move a factor by orders of magnitude, which no linear step follows.
    """
    if len(job.linear):
        for place in job.linear:
            job.program[place] = 0
        _write_equations(job, job.linear, job.linear_equations)
        solve(job.linear_equations, len(job.linear), 0.0)
        for at, place in enumerate(job.linear):
            job.program[place] = constant(job.linear_equations.step[at])
    return _deviance(job)


@inner
def _linearise(job: Any) -> int:
    copy_bytes(start_of(job.remembered), start_of(job.program), 8 * len(job.program))
    _write_equations(job, job.free, job.equations)
    return len(job.free)


@inner
def _move(job: Any, share: float, to_beat: float) -> float:
    for at, place in enumerate(job.free):
        change = share * job.equations.step[at] if share else 0.0
        job.program[place] = constant(value_of(job.remembered[place]) + change)
    return _solve_linear(job) if share else to_beat


@inner
def _is_settled(job: Any, before: float, after: float) -> bool:
    return abs(before - after) <= _TOLERANCE * abs(before)


_minimise = levenberg_marquardt(
    _linearise, _move, _is_settled, first_damping=1e-9, least_damping=1e-14
)


@kernel
def _measure(job: Any) -> float:
    return _deviance(job)


@kernel
def _fit(job: Any, steps: int) -> float:
    deviance = _minimise(job, job.equations, steps, _solve_linear(job))
    _write_equations(job, job.free, job.equations)
    solve(job.equations, len(job.free), 1e-13)
    return deviance


class Fitter:
    """Fits expressions to one dataset. `criterion` sees outputs and targets divided by `unit`."""

    def __init__(self, data: Dataset, criterion: Operator, unit: float = 1.0) -> None:
        self._features, rows = data.features, min(data.rows, _TILE_ROWS)
        self._count = vector_length(rows, np.float64)
        self._job = _Job(
            criterion=Bound(criterion),
            tiles=tile_table(data.X, data.y / unit, data.unit_weights, rows, np.float64),
            unit=1 / unit,
            vectors=aligned((3, self._count), np.float64),
        )
        self._primitives: list[Primitive] = []
        self._longest, self._has_tape = 0, False

    def _load(self, expression: Expression) -> None:
        used = dict.fromkeys(node for node in expression if isinstance(node, Primitive))
        new = [each for each in used if each not in self._primitives]
        if new or len(expression) > self._longest:
            self._primitives += new
            self._longest, self._has_tape = max(self._longest, 2 * len(expression), 128), False
            machine = build_machine(self._primitives, np.float64, self._count, self._longest)
            self._job.machine = machine
        self._job.program = encode(expression, self._features, self._primitives)

    def _prepare_derivatives(self) -> None:
        job, longest = self._job, self._longest
        job.tape = build_tape(job.machine, self._primitives, np.float64, longest)
        job.remembered, self._has_tape = np.empty(longest, np.int64), True
        job.equations, job.linear_equations = (normal_equations(longest // 2 + 1) for _ in "ab")

    def deviance(self, expression: Expression) -> float:
        self._load(expression)
        return float(_measure(self._job))

    def fit(
        self,
        expression: Expression,
        free: Sequence[int],
        steps: int = 30,
        linear: Sequence[int] = (),
    ) -> Fit:
        """Adjust the constants at the places `free`, which are in rising order.

        Under a quadratic criterion, `linear` may name those in which the output is linear.
        """
        self._load(expression)
        if not self._has_tape:
            self._prepare_derivatives()
        job, nodes = self._job, list(expression)
        job.free, job.linear = np.array(free, np.int64), np.array(linear, np.int64)
        deviance = _fit(job, steps)
        for place, value in zip(free, job.program.view(np.float64)[job.free].tolist(), strict=True):
            nodes[place] = value
        return Fit(tuple(nodes), deviance, job.equations.inverse.diagonal()[: len(free)].copy())
