"""Estimating each state's noise and drift, by their marginal likelihood."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
from scipy.optimize import minimize_scalar

from semgp.dynamics import tuning
from semgp.dynamics.defects import Defects
from semgp.dynamics.innovations import innovations, regress
from semgp.dynamics.noise import Noise
from semgp.dynamics.precision import NoiseShape

_Assess = Callable[[Noise], tuple[float, Noise]]


def likeliest_noise(noise: Noise, defects: Defects, path: np.ndarray) -> Noise:
    """For a system with these defects, were its constants refitted."""
    assess = partial(_assessed, defects=defects, path=path)
    noise = assess(assess(noise.reshaped(path))[1])[1]
    for state in range(path.shape[1]):
        if not noise.shows_in_residuals[state]:
            noise = _with_likeliest_shape(noise, state, path[:, state], assess)
        noise = _with_likeliest_drift(noise, state, assess)
    return noise


def _assessed(noise: Noise, defects: Defects, path: np.ndarray) -> tuple[float, Noise]:
    """Its cost in nats, and a copy whose levels suit the errors."""
    grid, changes = noise.grid, defects.by_constants * defects.widths
    sides, variances, _ = innovations(noise, path, defects, changes)
    if not np.isfinite(np.vdot(sides, sides) + np.log(variances).sum()):
        return float(np.finfo(float).max), noise
    found = regress(sides, noise)
    cost = grid.rows @ np.log(found.deviances * variances) / 2 + found.occam
    cost += tuning.DRIFT_SLOPE * np.log(noise.drifts).sum()
    numerical = noise.floors / grid.rows  # the share of the rows that say nothing of the noise
    squares = np.maximum(found.deviances - numerical, 0) / np.maximum(
        1 - numerical, tuning.LEAST_NOISY_SHARE
    )
    levels = np.maximum(noise.levels * np.sqrt(squares), tuning.LEAST_NOISE * grid.sizes)
    return float(cost), replace(noise, levels=levels)


def _with_likeliest_shape(noise: Noise, state: int, path: np.ndarray, assess: _Assess) -> Noise:
    tried = []
    for shape in (NoiseShape(), *(NoiseShape(*each) for each in tuning.ROUGH_SHAPES)):
        cost, own = assess(noise.with_shape(state, shape.along(path)))
        tried.append((cost + tuning.RELATIVE_NOISE_NATS * (shape.power > 0), own))
    return min(tried, key=itemgetter(0))[1]


def _with_likeliest_drift(noise: Noise, state: int, assess: _Assess) -> Noise:
    best = minimize_scalar(
        lambda x: assess(noise.with_drift(state, math.exp(x)))[0],
        bounds=np.log([tuning.LEAST_DRIFT, tuning.MOST_DRIFT]),
        options={"xatol": 0.7},
    )
    cost, steady = assess(noise.with_drift(state, tuning.LEAST_DRIFT))
    is_needed = best.fun + tuning.DRIFT_NATS < cost
    return assess(noise.with_drift(state, math.exp(best.x)))[1] if is_needed else steady
