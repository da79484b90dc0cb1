"""Trial simulations of a fitted system, and what they say of it."""

import math
from dataclasses import replace

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.likelihood import Likelihood, PathFit
from semgp.dynamics.simulation import simulate
from semgp.dynamics.trajectories import Series, Trajectory
from semgp.errors import IntegrationError


def _paths(fit: PathFit, pieces: list[Trajectory], starts: np.ndarray) -> np.ndarray | None:
    """End to end. None if one fails."""
    grid, rates = fit.noise.grid, fit.system.expressions
    try:
        paths = [
            simulate(rates, grid.features, start, x.times, x.forcing, grid.sizes, is_trial=True)
            for x, start in zip(pieces, starts, strict=True)
        ]
    except IntegrationError:
        return None
    return np.vstack(paths)


def _shares_left(fit: PathFit, errors: np.ndarray) -> np.ndarray:
    """Of each state's variance."""
    grid = fit.noise.grid
    variances = np.nanvar(grid.measured / grid.sizes, axis=0) + tuning.PRECISION**2
    return np.nanmean((errors / grid.sizes) ** 2, axis=0) / variances


def unexplained(fit: PathFit) -> np.ndarray:
    """The share of each state's variance that simulations from the fitted starts leave."""
    grid = fit.noise.grid
    if (path := _paths(fit, grid.pieces, fit.path[grid.firsts])) is None:
        return np.full(len(grid.sizes), math.inf)
    return _shares_left(fit, path - np.vstack([each.states for each in grid.pieces]))


def simulation_cost(fit: PathFit) -> float:
    """In nats, for missing more than the noise and for being fragile; infinite if it blows up."""
    grid = fit.noise.grid
    if np.isinf(left := unexplained(fit)).any():
        return math.inf
    noise = _shares_left(fit, fit.path - grid.measured)
    missed = np.mean(np.maximum(left - noise, 0) / np.maximum(1 - noise, tuning.LEAST_SIGNAL))
    cost = tuning.SIMULATION_NATS * math.log1p(min(missed, 1) / tuning.GOOD_SIMULATION)
    # Few real systems blow up from a start that is only a little different.
    shifts = tuning.NEARBY_START * np.ptp(fit.path, axis=0) * np.array([[-1], [1]])
    starts = np.maximum(fit.path[0] + shifts, [each.least for each in grid.smooths])
    return cost + tuning.FRAGILE_NATS * (_paths(fit, grid.pieces[:1] * 2, starts) is None)


def lasts(fit: PathFit, series: Series) -> bool:
    """Whether it can be integrated, and across the gaps after a trajectory's first piece too."""
    grid, whole = fit.noise.grid, {(id(x.forcing), x.times[0]): x for x in series.trajectories}
    pieces = [whole.get((id(x.forcing), x.times[0]), x) for x in grid.pieces]
    pieces = [each.take(slice(tuning.SIMULATED_TIMES)) for each in pieces]
    return _paths(fit, pieces, fit.path[grid.firsts]) is not None


def without_drift(fit: PathFit, likelihood: Likelihood, to_beat: float) -> PathFit | None:
    """Refitted as the drift is taken away, if its simulations then leave less than `to_beat`."""
    tight: PathFit | None = fit
    while tight and tight.noise.drifts.max() > tuning.LEAST_DRIFT:
        drifts = np.maximum(tight.noise.drifts / tuning.TIGHTENING, tuning.LEAST_DRIFT)
        noise = replace(fit.noise, drifts=drifts)
        tight = likelihood.fit(tight.system, tight.path, noise, steps=tuning.FIT_STEPS)
    return tight if tight and unexplained(tight).mean() < min(to_beat, 1) else None


def with_best_starts(fit: PathFit, likelihood: Likelihood) -> PathFit:
    """A path that drifts may start where no simulation should. The constants stay as they are."""
    if not fit.is_unexplained.any():
        return fit
    held = fit._replace(system=fit.system.with_held(range(len(fit.rows))))
    tight = without_drift(held, likelihood, unexplained(fit).mean())
    return fit._replace(path=tight.path) if tight else fit
