"""Fitting the constants of a finished expression, in float64."""

from collections.abc import Iterable, Sequence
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
from semgp.expressions.primitives import ADD, DIV, MUL, NEG, SUB, Primitive
from semgp.expressions.simple_numbers import as_simple
from semgp.jit.compile import inner, kernel, noinline
from semgp.jit.memory import aligned, copy_bytes, pointer, start_of
from semgp.jit.plugins import Bound, Operator, invoke
from semgp.jit.structs import DoubleRows, DoubleTiles, Ints, Struct
from semgp.objectives.criteria import Criterion, squared_criterion

_TILE_ROWS = 256
_TOLERANCE = 1e-7
_RANK_GUARD = 1e-15  # damping that keeps two equal terms from making the equations singular
_CURVATURE, _NEGATIVE_GRADIENT, _SPARE = range(3)
_FIRST: Any = np.int64(0)  # a literal 0 would compile its callees a second time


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


def linear_places(expression: Expression, free: Sequence[int]) -> list[int]:
    """As many of the constants at `free` as can be found in which the output is jointly linear."""
    stack: list[list[int]] = []
    for place, node in enumerate(expression):
        if not isinstance(node, Primitive):
            stack.append([place] if isinstance(node, float) and place in free else [])
            continue
        parts, stack = stack[-node.arity :], stack[: -node.arity]
        if node in (ADD, SUB):
            stack.append(parts[0] + parts[1])
        elif node is MUL:
            stack.append(max(parts, key=len))
        else:
            stack.append(parts[0] if node in (DIV, NEG) else [])
    return stack[0]


class FitJob(Struct):
    machine: Machine
    tape: Tape
    criterion: Criterion
    tiles: DoubleTiles
    unit: float  # outputs are multiplied by this before the criterion sees them
    tolerance: float  # the relative change in deviance that ends a fit
    vectors: DoubleRows
    # Each of these three arrays is used up to its count.
    program: Ints
    size: int
    free: Ints  # places of the constants that are fitted
    free_count: int
    linear: Ints  # those among them that are solved exactly after each step
    linear_count: int
    remembered: Ints  # the program before the step that is being tried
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
def deviance_on(job: Any, first_tile: int, last_tile: int) -> float:
    deviance = 0.0
    for place in range(first_tile, last_tile):
        job.machine.columns = start_of(job.tiles[place])
        deviance += _apply_criterion(
            job, job.tiles[place], execute(job.machine, job.program[: job.size])
        )
    return deviance if deviance < np.inf else np.inf


@noinline
def write_equations(
    job: Any, places: np.ndarray, equations: Any, first_tile: int, last_tile: int
) -> None:
    count, matrix, weighted = job.machine.count, equations.matrix, _vector(job, _SPARE)
    for a in range(len(places)):
        equations.negative_gradient[a] = 0.0
        for b in range(a + 1):
            matrix[a, b] = 0.0
    for place in range(first_tile, last_tile):
        job.machine.columns = start_of(job.tiles[place])
        outputs = differentiate(job.machine, job.tape, job.program[: job.size], places, job.unit)
        _apply_criterion(job, job.tiles[place], outputs)
        for a in range(len(places)):
            slope = pointer(job.tape.gradients[places[a]], np.float64)
            equations.negative_gradient[a] += dot(slope, _vector(job, _NEGATIVE_GRADIENT), count)
            multiply(weighted, slope, _vector(job, _CURVATURE), count)
            for b in range(a + 1):
                other = pointer(job.tape.gradients[places[b]], np.float64)
                matrix[a, b] = matrix[b, a] = matrix[a, b] + dot(weighted, other, count)


@noinline
def solve_linear(job: Any) -> float:
    """Variable projection, and the deviance after it.

    A step in an exponent can move a factor by orders of magnitude, which no linear step follows.
    """
    linear = job.linear[: job.linear_count]
    if len(linear):
        for place in linear:
            job.program[place] = 0
        write_equations(job, linear, job.linear_equations, _FIRST, len(job.tiles))
        solve(job.linear_equations, len(linear), _RANK_GUARD)
        for at, place in enumerate(linear):
            job.program[place] = constant(job.linear_equations.step[at])
    return deviance_on(job, _FIRST, len(job.tiles))


@inner
def _linearise(job: Any) -> int:
    copy_bytes(start_of(job.remembered), start_of(job.program), 8 * job.size)
    write_equations(job, job.free[: job.free_count], job.equations, _FIRST, len(job.tiles))
    return job.free_count


@inner
def _move(job: Any, share: float, to_beat: float) -> float:
    for at, place in enumerate(job.free[: job.free_count]):
        change = share * job.equations.step[at] if share else 0.0
        job.program[place] = constant(value_of(job.remembered[place]) + change)
    return solve_linear(job) if share else to_beat


@inner
def _is_settled(job: Any, before: float, after: float) -> bool:
    return abs(before - after) <= job.tolerance * abs(before)


minimise = levenberg_marquardt(
    _linearise, _move, _is_settled, first_damping=1e-9, least_damping=1e-14
)


@kernel
def _measure(job: Any) -> float:
    return deviance_on(job, _FIRST, len(job.tiles))


@kernel
def _fit(job: Any, steps: int) -> float:
    deviance = minimise(job, job.equations, steps, solve_linear(job))
    write_equations(job, job.free[: job.free_count], job.equations, _FIRST, len(job.tiles))
    solve(job.equations, job.free_count, 1e-13)
    return deviance


@kernel
def _write_slopes(job: Any, places: np.ndarray, out: np.ndarray) -> None:
    """The outputs go in the last row of `out`."""
    rows = min(out.shape[1], _TILE_ROWS)
    for tile in range(len(job.tiles)):
        job.machine.columns = start_of(job.tiles[tile])
        outputs = differentiate(job.machine, job.tape, job.program[: job.size], places, 1.0)
        size = 8 * min(rows, out.shape[1] - tile * rows)
        for at in range(len(out)):
            source = job.tape.gradients[places[at]] if at < len(places) else outputs
            copy_bytes(start_of(out[at]) + 8 * tile * rows, source, size)


class Fitter:
    """Fits expressions to one dataset. `criterion` sees outputs and targets divided by `unit`."""

    def __init__(
        self, data: Dataset, criterion: Operator, unit: float = 1.0, tile_rows: int = _TILE_ROWS
    ) -> None:
        self.data, self._tile_rows = data, min(data.rows, tile_rows)
        self._count = vector_length(self._tile_rows, np.float64)
        self.job = FitJob(
            criterion=Bound(criterion),
            tiles=tile_table(data.X, data.y / unit, data.unit_weights, self._tile_rows, np.float64),
            unit=1 / unit,
            tolerance=_TOLERANCE,
            vectors=aligned((3, self._count), np.float64),
        )
        self._primitives: list[Primitive] = []
        self._longest, self._has_tape = 0, False

    def set_weights(self, weights: np.ndarray) -> None:
        rows, tiles = self._tile_rows, self.job.tiles
        padded = np.zeros(len(tiles) * rows)
        padded[: len(weights)] = weights
        tiles[:, -1, :rows] = padded.reshape(-1, rows)

    def set_columns(self, X: np.ndarray) -> None:
        """Other values for all the rows' features."""
        rows, tiles = self._tile_rows, self.job.tiles
        padded = np.resize(X, (len(tiles), rows, X.shape[1]))
        tiles[:, :-2, :rows] = padded.transpose(0, 2, 1)

    def make_room(self, primitives: Iterable[Primitive], size: int, with_derivatives: bool) -> None:
        """Ready `job` for programs of this size. Primitives are numbered as they first come."""
        job, new = (
            self.job,
            [each for each in dict.fromkeys(primitives) if each not in self._primitives],
        )
        if new or size > self._longest:
            self._primitives += new
            self._longest, self._has_tape = max(self._longest, 2 * size, 128), False
            job.machine = build_machine(self._primitives, np.float64, self._count, self._longest)
            job.program, job.free, job.linear, job.remembered = np.empty(
                (4, self._longest), np.int64
            )
        if with_derivatives and not self._has_tape:
            job.tape = build_tape(job.machine, self._primitives, np.float64, self._longest)
            most = self._longest // 2 + 1
            job.equations, job.linear_equations = normal_equations(most), normal_equations(most)
            self._has_tape = True

    def load(self, expression: Expression, with_derivatives: bool) -> None:
        size = self.job.size = len(expression)
        self.make_room(
            (each for each in expression if isinstance(each, Primitive)), size, with_derivatives
        )
        self.job.program[:size] = encode(expression, self.data.features, self._primitives)

    def deviance(self, expression: Expression) -> float:
        self.load(expression, with_derivatives=False)
        return float(_measure(self.job))

    def slopes(
        self, expression: Expression, places: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and their derivatives by the leaves at `places`, in rising order."""
        self.load(expression, with_derivatives=True)
        out = np.empty((len(places) + 1, self.data.rows))
        _write_slopes(self.job, np.array(places, np.int64), out)
        return out[-1], out[:-1]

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
        self.load(expression, with_derivatives=True)
        job, nodes = self.job, list(expression)
        job.free[: len(free)], job.free_count = free, len(free)
        job.linear[: len(linear)], job.linear_count = linear, len(linear)
        deviance, values = _fit(job, steps), job.program.view(np.float64)
        for place in free:
            nodes[place] = values.item(place)
        return Fit(tuple(nodes), deviance, job.equations.inverse.diagonal()[: len(free)].copy())


def slopes_at(
    expression: Expression, places: Sequence[int], data: Dataset
) -> tuple[np.ndarray, np.ndarray]:
    return Fitter(data, squared_criterion(np.float64)).slopes(expression, places)
