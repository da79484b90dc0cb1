"""Levenberg-Marquardt for named parameters, which may repeat, have bounds or differ by category.

The rows are sorted into cells, in each of which every table has one entry. A cell is then an
ordinary fit of constants, and its normal equations are added into those of the parameters.
"""

from typing import Any

import numpy as np

from semgp.evaluation.least_squares import NormalEquations, levenberg_marquardt, solve
from semgp.expressions.nodes import constant
from semgp.jit.compile import inner, kernel, noinline
from semgp.jit.memory import copy_bytes, start_of
from semgp.jit.random import random_index, random_unit
from semgp.jit.structs import Doubles, IntRows, Ints, Struct
from semgp.objectives.constants import FitJob, deviance_on, write_equations

_RANK_GUARD, _FADING = 1e-15, 0.5
_TOLERANCE, _ROUGH_TOLERANCE = 1e-10, 1e-5  # relative changes in deviance that end a descent
_NEAR, _LAST_DIGITS = 1e-5, 1e-9  # shares of the deviance, and of each value
_STEPS, _ROUGH_STEPS, _LAST_STEPS = 1000, 40, 60
_CHAIN, _REDRAW_CHANCE = 12, 0.25  # hops from one fresh start; of each parameter in a hop


class TemplateJob(Struct):
    """The linear parameters come first."""

    fit: FitJob
    first_tiles: Ints  # of each cell, and then their count
    owners: IntRows  # for each cell and each place in the program: a parameter
    values: Doubles
    lows: Doubles
    highs: Doubles
    remembered: Doubles
    linear: int  # how many are solved exactly after each step
    equations: NormalEquations
    linear_equations: NormalEquations
    stream: int


@inner
def _copy(to: np.ndarray, source: np.ndarray) -> None:
    copy_bytes(start_of(to), start_of(source), 8 * len(source))


@inner
def _enter(job: Any, cell: int) -> None:
    for place in job.fit.free[: job.fit.free_count]:
        job.fit.program[place] = constant(job.values[job.owners[cell, place]])


@noinline
def _deviance(job: Any) -> float:
    deviance = 0.0
    for cell in range(len(job.owners)):
        _enter(job, cell)
        deviance += deviance_on(job.fit, job.first_tiles[cell], job.first_tiles[cell + 1])
    return deviance


@noinline
def _assemble(job: Any, places: np.ndarray, size: int, equations: Any) -> None:
    """A parameter that presses against its bound is held there."""
    matrix, slopes, own = equations.matrix, equations.negative_gradient, job.fit.equations
    for a in range(size):
        slopes[a] = 0.0
        for b in range(size):
            matrix[a, b] = 0.0
    for cell in range(len(job.owners)):
        _enter(job, cell)
        write_equations(job.fit, places, own, job.first_tiles[cell], job.first_tiles[cell + 1])
        for a in range(len(places)):
            owner = job.owners[cell, places[a]]
            slopes[owner] += own.negative_gradient[a]
            for b in range(len(places)):
                matrix[owner, job.owners[cell, places[b]]] += own.matrix[a, b]
    for a in range(size):
        is_held = job.values[a] <= job.lows[a] if slopes[a] < 0 else job.values[a] >= job.highs[a]
        if is_held and a >= job.linear:
            for b in range(size):
                matrix[a, b] = matrix[b, a] = 0.0
            slopes[a] = 0.0


@inner
def _step_from(job: Any, origin: np.ndarray, share: float, equations: Any, size: int) -> None:
    for a in range(size):
        moved = origin[a] + share * equations.step[a] if share else origin[a]
        job.values[a] = min(max(moved, job.lows[a]), job.highs[a])


@noinline
def _project(job: Any) -> float:
    """Solve for the linear parameters, and return the deviance."""
    if job.linear:
        for a in range(job.linear):
            job.values[a] = 0.0
        _assemble(job, job.fit.linear[: job.fit.linear_count], job.linear, job.linear_equations)
        solve(job.linear_equations, job.linear, _RANK_GUARD)
        _step_from(job, job.values, 1.0, job.linear_equations, job.linear)
    return _deviance(job)


@noinline
def _linearise(job: Any) -> int:
    _copy(job.remembered, job.values)
    _assemble(job, job.fit.free[: job.fit.free_count], len(job.values), job.equations)
    # As in More's method, a parameter that has lost its effect is still damped, or it runs away.
    scales = job.equations.least_scales
    for a in range(len(scales)):
        scales[a] = max(_FADING * scales[a], job.equations.matrix[a, a])
    return len(job.values)


@inner
def _move(job: Any, share: float, to_beat: float) -> float:
    _step_from(job, job.remembered, share, job.equations, len(job.values))
    return _project(job) if share else to_beat


@inner
def _is_settled(job: Any, before: float, after: float) -> bool:
    return abs(before - after) <= job.fit.tolerance * abs(before)


_minimise = levenberg_marquardt(_linearise, _move, _is_settled, 1.0, 1e-16, most_damping=1e9)


@inner
def _forget_scales(job: Any) -> None:
    for a in range(len(job.values)):
        job.equations.least_scales[a] = 0.0


@noinline
def _descend(job: Any, linear: int, steps: int, tolerance: float) -> float:
    job.linear = job.equations.undamped = linear
    job.fit.tolerance = tolerance
    _forget_scales(job)
    return _minimise(job, job.equations, steps, _project(job))


@noinline
def _last_digits(job: Any, deviance: float, near: float) -> bool:
    """Gauss-Newton steps, which find the digits that the deviance is too flat to show.

    They are taken only if the first promises less than `near` times the deviance. Returns whether
    they converged.
    """
    job.linear = job.equations.undamped = 0
    to_beat = near * deviance
    _forget_scales(job)
    for _ in range(_LAST_STEPS):
        size, promised, is_last = _linearise(job), 0.0, True
        solve(job.equations, size, _RANK_GUARD)
        for a in range(size):
            promised += job.equations.step[a] * job.equations.negative_gradient[a]
            is_last &= abs(job.equations.step[a]) <= _LAST_DIGITS * abs(job.values[a])
        if not 0 <= promised < to_beat:
            return False
        _step_from(job, job.remembered, 1.0, job.equations, size)
        if is_last:
            return True
        to_beat = promised
    return False


@kernel
def refine(job: Any, linear: int, is_near: bool) -> float:
    """Go down from `values` to the nearest optimum, and return the deviance there.

    `is_near` says that they are the optimum of a sample of the rows.
    """
    start, deviance = job.values.copy(), _deviance(job)
    if not is_near:
        deviance = _descend(job, linear, _STEPS, _TOLERANCE)
        deviance = _descend(job, 0 * linear, _STEPS, _TOLERANCE) if linear else deviance
        _copy(start, job.values)
    has_converged = _last_digits(job, deviance, 1.0 if is_near else _NEAR)
    found = _deviance(job)
    if not found <= deviance * (1 + _TOLERANCE):
        _copy(job.values, start)
        found, has_converged = deviance, False
    if is_near and not has_converged:
        return _descend(job, 0 * linear, _STEPS, _TOLERANCE)
    return found


@kernel
def hop(job: Any, linear: int, draws: np.ndarray, optima: np.ndarray, deviances: Any) -> None:
    """Basin hopping: draw some parameters of an optimum again, descend, and keep what is better.

    `draws` has a row of likely values for each parameter. Each hop's end is written out. The first
    chain of hops starts from `values`, and the later ones afresh.
    """
    size, current, screened = len(job.values), job.values.copy(), job.values.copy()
    least = _descend(job, linear, _ROUGH_STEPS, _ROUGH_TOLERANCE)
    _copy(current, job.values)
    for number in range(len(optima)):
        if number % _CHAIN == 0 and number:
            least = np.inf
        sure, best = linear + random_index(job, max(1, size - linear)), np.inf
        chosen = [
            a == sure or least == np.inf or random_unit(job) < _REDRAW_CHANCE for a in range(size)
        ]
        # The best of many draws finds a narrow basin, and a single draw leaves a wide one.
        for _ in range(4 ** random_index(job, 4)):
            _copy(job.values, current)
            for a in range(linear, size):
                if chosen[a]:
                    job.values[a] = draws[a, random_index(job, draws.shape[1])]
            found = _project(job)
            if found < best:
                best = found
                _copy(screened, job.values)
        _copy(job.values, screened)
        deviances[number] = _descend(job, linear, _ROUGH_STEPS, _ROUGH_TOLERANCE)
        _copy(optima[number], job.values)
        if deviances[number] < least:
            least = deviances[number]
            _copy(current, job.values)
