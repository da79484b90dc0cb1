"""A first guess at each state's path, which assumes only that it is smooth.

It is Whittaker's smoother, whose order and strength are chosen by marginal likelihood.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.optimize import minimize_scalar

from semgp.dynamics import tuning
from semgp.dynamics.banded import eliminate
from semgp.dynamics.trajectories import Trajectory

_SPLINE_DEGREE = 7
_STRONGEST, _WEAKEST = 4.5, -3.0  # the logarithm of the smoothing's reach, in steps


class Smooth(NamedTuple):
    splines: list[BSpline]  # for each trajectory
    least: float  # a state that is never negative must stay so, for its roots to be defined
    size: float  # of the state
    noise: float  # its standard deviation, where `shape_of` is 1
    floor: float  # for `shape_of`
    freedom: float  # how many independent values the path has


def size_of(values: np.ndarray) -> float:
    """Of a state, but for a large offset."""
    largest, span = float(np.nanmax(abs(values))), float(np.nanmax(values) - np.nanmin(values))
    return min(largest, 100 * span) or largest or 1.0


def shape_of(path: np.ndarray, floor: float) -> np.ndarray:
    """The noise's size along a path. It follows the state, down to `floor` times the largest."""
    if floor == math.inf:
        return np.ones(len(path))
    return np.hypot(path / (abs(path).max() or 1.0), floor)


def noise_floor(path: np.ndarray, residuals: np.ndarray) -> float:
    """The likeliest for `shape_of`, and infinite for constant noise. A residual may be NaN."""
    is_known = ~np.isnan(residuals)
    errors = residuals[is_known] / (abs(residuals[is_known]).max() or 1.0)

    def cost(floor: float) -> float:
        shape = shape_of(path, floor)[is_known]
        squares = (errors / shape) ** 2 + 1e-300
        squares = np.minimum(squares, tuning.OUTLIER**2 * squares.mean())
        nats = len(shape) / 2 * math.log(squares.mean()) + np.log(shape).sum()
        return float(nats) + tuning.RELATIVE_NOISE_NATS * (floor < math.inf)

    return min((math.inf, *tuning.NOISE_FLOORS), key=cost)


def _differences(times: np.ndarray, order: int) -> np.ndarray:
    """Divided differences that end at each time, of the size that a random path would give."""
    windows = np.lib.stride_tricks.sliding_window_view(times, order + 1)
    gaps = windows[:, :, None] - windows[:, None, :] + np.eye(order + 1)
    spans = (windows[:, -1:] - windows[:, :1]) / order
    return math.factorial(order) * np.sqrt(spans) / gaps.prod(axis=2)


class _Smoother:
    """Its equations are a difference and a measurement for each time, of all trajectories."""

    def __init__(self, times: Sequence[np.ndarray], values: np.ndarray, order: int) -> None:
        step = np.median(np.concatenate([np.diff(each) for each in times]))
        none = np.zeros((order, order + 1))
        rows = [np.r_[none, _differences((each - each[0]) / step, order)] for each in times]
        self._differences, self._order = np.concatenate(rows), order
        self._values, places = np.nan_to_num(values), np.arange(len(values))
        self._firsts = np.maximum(places - order, 0)
        self._own, self._left_free = (places, 1, places - self._firsts), order * len(times)

    def _solve(self, weights: np.ndarray, log_reach: float) -> tuple[float, np.ndarray, float]:
        """The cost in nats, the path, and the noise."""
        count, order = len(weights), self._order
        band, sides = np.zeros((count, 2, order + 1)), np.zeros((count, 2))
        band[:, 0], band[self._own] = math.exp(order * log_reach) * self._differences, weights
        sides[:, 1] = weights * self._values
        done = eliminate(
            band.reshape(2 * count, -1), self._firsts.repeat(2), sides.reshape(-1, 1), count
        )
        spare = np.count_nonzero(weights) - self._left_free
        variance = float((done.innovations**2).sum()) / spare + 1e-24
        prior = (count - self._left_free) * order * log_reach
        cost = spare / 2 * math.log(variance) + done.log_determinant - prior
        return cost, done.solution(np.ones(1)), math.sqrt(variance)

    def best(self, weights: np.ndarray) -> tuple[float, np.ndarray, float, float]:
        """How badly it predicts a value that is left out, the path, the noise and its freedom."""
        bounds = _WEAKEST / self._order, _STRONGEST
        log_reach = minimize_scalar(
            lambda x: self._solve(weights, x)[0], bounds=bounds, options={"xatol": 0.1}
        ).x
        cost, path, noise = self._solve(weights, log_reach)
        rows = np.count_nonzero(weights)
        left = float((((path - self._values) * weights) ** 2).sum()) / noise**2
        freedom = min(max(rows - left, 2.0), rows - 0.1)
        return noise**2 / (1 - freedom / rows), path, noise, freedom


def smooth(trajectories: Sequence[Trajectory], state: int) -> Smooth:
    values = np.concatenate([each.states[:, state] for each in trajectories])
    roots = np.sqrt(np.concatenate([each.counts[:, state] for each in trajectories]))
    times, size, centre = [x.times for x in trajectories], size_of(values), np.nanmean(values)
    scaled = (values - centre) / size
    shortest = min(each.fewest_times for each in trajectories)
    smoothers = [
        _Smoother(times, scaled, x) for x in tuning.SMOOTHING_ORDERS if x == 2 or 2 * x <= shortest
    ]
    floor, weights = math.inf, roots
    for _ in range(tuning.SMOOTHING_TURNS):
        typical = float(np.exp(np.log(weights[weights > 0]).mean()))
        fits = (each.best(weights / typical) for each in smoothers)
        _, path, noise, freedom = min(fits, key=lambda each: each[0])
        # Across a long gap, a polynomial runs wild.
        low, high = np.nanmin(scaled), np.nanmax(scaled)
        path = centre + size * np.where(roots > 0, path, path.clip(low, high))
        if (likeliest := noise_floor(path, (values - path) * roots)) >= floor:
            break
        floor, weights = likeliest, roots / shape_of(path, likeliest)
    parts = np.split(path, np.cumsum(list(map(len, times)))[:-1])
    splines = [
        make_interp_spline(t, x, min(_SPLINE_DEGREE, len(t) // 4 * 2 + 1))
        for t, x in zip(times, parts, strict=True)
    ]
    least = float(np.nanmin(values)) / 2 if np.nanmin(values) >= 0 else -math.inf
    return Smooth(splines, least, size, size * noise * typical, floor, freedom)
