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
from semgp.dynamics.precision import NoiseShape, likeliest_shape, precision_of, size_of
from semgp.dynamics.trajectories import Trajectory

_SPLINE_DEGREE = 7
_STRONGEST, _WEAKEST = 4.5, -4.0  # logarithms of the smoothing's reach, in steps


class Smooth(NamedTuple):
    splines: list[BSpline]  # for each trajectory
    least: float  # a state that is never negative must stay so, for its roots to be defined
    size: float  # of the state
    precision: float
    noise: float  # its standard deviation, where its `shape` is 1
    shape: NoiseShape
    freedom: float  # how many independent values the path has


def _differences(trajectory: Trajectory, order: int) -> np.ndarray:
    """Divided differences that end at each time, of the size that a random path would give."""
    windows = np.lib.stride_tricks.sliding_window_view(trajectory.times, order + 1)
    windows = (windows - windows[:, :1]) / trajectory.usual_steps[order // 2 :, None][
        : len(windows)
    ]
    gaps = windows[:, :, None] - windows[:, None, :] + np.eye(order + 1)
    found = math.factorial(order) * np.sqrt(windows[:, -1:] / order) / gaps.prod(axis=2)
    return np.r_[np.zeros((order, order + 1)), found]


class _Smoother:
    """Its equations are a difference and a measurement for each time, of all trajectories."""

    def __init__(self, trajectories: Sequence[Trajectory], values: np.ndarray, order: int) -> None:
        rows = [_differences(each, order) for each in trajectories]
        self._differences, self._order = np.concatenate(rows), order
        self._bounds = _WEAKEST / order, _STRONGEST
        self._values, places = np.nan_to_num(values), np.arange(len(values))
        self._firsts = np.maximum(places - order, 0)
        self._own, self._left_free = (places, 1, places - self._firsts), order * len(rows)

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
        log_reach = minimize_scalar(
            lambda x: self._solve(weights, x)[0], bounds=self._bounds, options={"xatol": 0.1}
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
        _Smoother(trajectories, scaled, x)
        for x in tuning.SMOOTHING_ORDERS
        if x == 2 or 2 * x <= shortest
    ]
    shape, weights, precision = NoiseShape(), roots, precision_of(values)
    for _ in range(tuning.SMOOTHING_TURNS):
        typical = float(np.exp(np.log(weights[weights > 0]).mean()))
        fits = (each.best(weights / typical) for each in smoothers)
        _, path, noise, freedom = min(fits, key=lambda each: each[0])
        # Across a long gap, a polynomial runs wild.
        low, high = np.nanmin(scaled), np.nanmax(scaled)
        path = centre + size * np.where(roots > 0, path, path.clip(low, high))
        likeliest = likeliest_shape(path, (values - path) * roots, precision)
        # A path that follows most of the measurements leaves residuals that say nothing of noise.
        if likeliest == shape or freedom > tuning.MOST_FREEDOM * np.count_nonzero(roots):
            break
        shape, weights = likeliest, roots / likeliest.along(path)
    parts = np.split(path, np.cumsum(list(map(len, times)))[:-1])
    splines = [
        make_interp_spline(t, x, min(_SPLINE_DEGREE, len(t) // 4 * 2 + 1))
        for t, x in zip(times, parts, strict=True)
    ]
    least = float(np.nanmin(values)) / 2 if np.nanmin(values) >= 0 else -math.inf
    return Smooth(splines, least, size, precision, size * noise * typical, shape, freedom)
