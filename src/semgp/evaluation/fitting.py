"""Levenberg-Marquardt on the constants of a finished expression, in float64."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from semgp.evaluation.derivatives import Tape, build_tape, differentiate
from semgp.evaluation.intervals import GRID, range_of
from semgp.evaluation.least_squares import Criterion, dot, invert_in_place, multiply
from semgp.evaluation.machine import Machine, build_machine, execute, vector_length
from semgp.evaluation.tiles import tile_table
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.nodes import constant, encode, value_of
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import inner, kernel, noinline
from semgp.jit.memory import aligned, pointer, start_of
from semgp.jit.plugins import Bound, Operator, invoke
from semgp.jit.structs import DoubleRows, Struct

_TILE_ROWS = 256


class _Job(Struct):
    machine: Machine
    tape: Tape
    criterion: Criterion
    vectors: DoubleRows  # weights, pulls, and a weighted derivative
    unit: float  # outputs are multiplied by this before the criterion sees them
    scaled: bool  # whether the first node is a factor of the whole


class Fit(NamedTuple):
    expression: Expression
    deviance: float  # infinite if the expression is undefined on some row
    # Per free constant: its variance, were the deviance twice a negative log likelihood.
    variances: np.ndarray


@noinline
def _assess(job: Any, tiles: Any, program: Any, free: Any, normal: Any) -> float:
    """The deviance. With `free` constants, also their normal equations; pulls are the last row."""
    machine, deviance, size = job.machine, 0.0, len(free)
    weights, pulls, spare = job.vectors[0], job.vectors[1], job.vectors[2]
    for row in range(len(normal) if size else 0):
        for column in range(size):
            normal[row, column] = 0.0
    for place in range(len(tiles)):
        tile = tiles[place]
        machine.columns = start_of(tile)
        if size:
            outputs = pointer(differentiate(machine, job.tape, program, job.unit), np.float64)
        else:
            outputs = pointer(execute(machine, program), np.float64)
        for i in range(machine.count):
            spare[i] = outputs[i] * job.unit
        rows = start_of(spare), start_of(tile[-2]), start_of(tile[-1])
        deviance += invoke(job.criterion, *rows, start_of(weights), start_of(pulls), machine.count)
        for a in range(size):
            slope = pointer(job.tape.gradients[free[a]], np.float64)
            normal[size, a] += dot(slope, pointer(start_of(pulls), np.float64), machine.count)
            weighted = pointer(start_of(spare), np.float64)
            multiply(weighted, slope, pointer(start_of(weights), np.float64), machine.count)
            for b in range(a + 1):
                other = pointer(job.tape.gradients[free[b]], np.float64)
                normal[a, b] = normal[b, a] = normal[a, b] + dot(weighted, other, machine.count)
    return deviance if deviance < np.inf else np.inf


@noinline
def _rescale(job: Any, tiles: Any, program: Any) -> None:
    """Set the overall factor by least squares. A step in an exponent can move it by orders of
    magnitude, which no linear step would follow."""
    count, joint, own = job.machine.count, 0.0, 0.0
    weighted = pointer(start_of(job.vectors[2]), np.float64)
    for place in range(len(tiles)):
        tile = tiles[place]
        job.machine.columns = start_of(tile)
        outputs = pointer(execute(job.machine, program), np.float64)
        multiply(weighted, outputs, pointer(start_of(tile[-1]), np.float64), count)
        joint += dot(weighted, pointer(start_of(tile[-2]), np.float64), count) / job.unit
        own += dot(weighted, outputs, count)
    if 0 < abs(joint / own) < np.inf:
        program[0] = constant(value_of(program[0]) * (joint / own))


@inner
def _damped_inverse(normal: Any, damping: float, inverse: Any) -> None:
    for a in range(len(inverse)):
        for b in range(len(inverse)):
            inverse[a, b] = normal[a, b]
        inverse[a, a] = normal[a, a] * (1 + damping) + 1e-300
    invert_in_place(inverse, len(inverse))


@kernel
def _minimise(job: Any, tiles: Any, program: Any, free: Any, steps: int, variances: Any) -> float:
    size, damping, trial = len(free), 1e-9, program.copy()
    normal, inverse = np.empty((size + 1, size)), np.empty((size, size))
    if job.scaled:
        _rescale(job, tiles, program)
    deviance = _assess(job, tiles, program, free, normal)
    for _ in range(steps if size and deviance < np.inf else 0):
        _damped_inverse(normal, damping, inverse)
        for a in range(size):
            step = 0.0
            for b in range(size):
                step += inverse[a, b] * normal[size, b]
            trial[free[a]] = constant(value_of(program[free[a]]) + step)
        if job.scaled:
            trial[0] = program[0]
            _rescale(job, tiles, trial)
        found = _assess(job, tiles, trial, free[:0], normal)
        settled = abs(deviance - found) <= 1e-6 * deviance
        if found < deviance:
            for place in free:
                program[place] = trial[place]
            deviance = found if settled else _assess(job, tiles, program, free, normal)
            damping = max(damping / 10, 1e-14)
        else:
            damping *= 100
        if settled or damping > 1e4:
            break
    _damped_inverse(normal, 1e-13, inverse)
    for a in range(size):
        variances[a] = inverse[a, a]
    return deviance


class Fitter:
    """Fits expressions over `features` to one set of rows. `y` is the target times `unit`."""

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        features: Sequence[Feature],
        criterion: Operator,
        unit: float = 1.0,
    ) -> None:
        self.features, self._criterion, self._unit = features, Bound(criterion), unit
        self.rows, self._count = len(y), vector_length(min(len(y), _TILE_ROWS), np.float64)
        self._tiles = tile_table(X, y, weights, min(len(y), _TILE_ROWS), np.float64)
        self._primitives: list[Primitive] = []
        self._longest = 0

    def _encode(self, expression: Expression) -> np.ndarray:
        used = dict.fromkeys(node for node in expression if isinstance(node, Primitive))
        new = [each for each in used if each not in self._primitives]
        if new or len(expression) > self._longest:
            self._primitives += new
            self._longest = max(self._longest, 2 * len(expression), 128)
            machine = build_machine(self._primitives, np.float64, self._count, self._longest)
            self._job = _Job(
                machine=machine,
                tape=build_tape(machine, self._primitives, np.float64, self._longest),
                criterion=self._criterion,
                vectors=aligned((3, self._count), np.float64),
                unit=self._unit,
            )
        return encode(expression, self.features, self._primitives)

    def fit(
        self,
        expression: Expression,
        free: Sequence[int] = (),
        steps: int = 30,
        scaled: bool = False,
    ) -> Fit:
        """Adjust the constants at the places `free`. With none, this only measures.

        `scaled` says that the first node is a free factor of the whole, under the squared loss.
        """
        program, variances = self._encode(expression), np.empty(len(free))
        places, self._job.scaled = np.array(free, np.int64), scaled
        deviance = _minimise(self._job, self._tiles, program, places, steps, variances)
        nodes = list(expression)
        for place, value in zip(free, program.view(np.float64)[places].tolist(), strict=True):
            nodes[place] = value
        return Fit(tuple(nodes), deviance, variances)

    def is_bounded(self, expression: Expression, box: np.ndarray) -> bool:
        """Whether it is defined all over a box, given as (low, high) per feature."""
        program, grid = self._encode(expression), np.ones((4, GRID))
        low, _ = range_of(self._job.machine.loops, program, box, grid, np.empty((len(program), 2)))
        return bool(np.isfinite(low))
