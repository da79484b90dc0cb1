"""The end of a fit: simulating the best systems, choosing one, and polishing its constants."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.grid import grid_for
from semgp.dynamics.likelihood import Likelihood, PathFit
from semgp.dynamics.selection import Selection
from semgp.dynamics.simulation import simulate
from semgp.dynamics.system import System
from semgp.dynamics.trajectories import Series, Trajectory
from semgp.engine.budget import Clock
from semgp.errors import IntegrationError, SemgpError


class Chosen(NamedTuple):
    fit: PathFit
    strays: np.ndarray  # for each state: whether its equation misses something that matters
    rivals: list[System]
    interrupted: bool


def choose_system(selection: Selection, series: Series, clock: Clock) -> Chosen:
    selection.judge(1.0)
    if not (ranked := selection.ranked()):
        raise SemgpError("no equations were found that meet max_size and the constraints")
    is_rough = selection.grid.is_rough and clock.seconds_left > tuning.POLISHING_SECONDS
    fine = grid_for(series, tuning.POLISHED_TIMES) if is_rough else None
    for rough, rivals in _by_simulation(ranked, clock):
        last, fit = selection, rough
        if fine and (finer := Selection(fine, selection.rules.settings, clock)).start_from(
            fit.system
        ):
            last, fit = finer, finer.best
        fit = last.simplified(last.settled(fit))
        for each in (*_tightened(fit, last.likelihood), fit, rough):
            if not last.rules.violations(each.system) and _lasts(each, series):
                others = [x.system for x in rivals if x.system.terms != each.system.terms]
                return Chosen(each, _strays(fit, last.likelihood), others, clock.interrupted)
    raise IntegrationError(
        "all the equations that fit blow up or become undefined when they are simulated; "
        "check the templates and the constraints"
    )


def _by_simulation(ranked: list[PathFit], clock: Clock) -> Iterator[tuple[PathFit, list[PathFit]]]:
    """Those that can be integrated, the best first, and each with its close rivals."""
    waiting, costs = list(ranked), list[tuple[float, PathFit]]()

    def deserves_a_trial(fit: PathFit) -> bool:
        """A simulation can only add to a cost, so those far behind need none until their turn."""
        has_room = len(costs) < tuning.FINALISTS and not clock.expired
        return has_room and fit.behind(ranked[0]) < costs[0][0] + tuning.RIVAL_NATS

    while waiting or costs:
        costs.sort(key=lambda pair: pair[0])
        if waiting and (not costs or deserves_a_trial(waiting[0])):
            if (left := _unexplained(fit := waiting.pop(0))) < math.inf:
                penalty = tuning.SIMULATION_NATS * math.log1p(min(left, 1) / tuning.GOOD_SIMULATION)
                costs.append((fit.behind(ranked[0]) + penalty + _fragility(fit), fit))
        else:
            least, fit = costs.pop(0)
            yield fit, [each for cost, each in costs if cost < least + tuning.RIVAL_NATS]


def _trials(
    fit: PathFit, pieces: list[Trajectory], starts: np.ndarray | None = None
) -> np.ndarray | None:
    """Simulations end to end, by default from the grid's own starts. None if one fails."""
    grid, rates = fit.noise.grid, fit.system.expressions
    try:
        paths = [
            simulate(rates, grid.features, start, x.times, x.forcing, grid.sizes, is_trial=True)
            for x, start in zip(
                pieces, fit.path[grid.firsts] if starts is None else starts, strict=True
            )
        ]
    except IntegrationError:
        return None
    return np.vstack(paths)


def _unexplained(fit: PathFit) -> float:
    """The share of the states' variance that its simulations leave, apart from the noise."""
    grid = fit.noise.grid
    if (path := _trials(fit, grid.pieces)) is None:
        return math.inf
    measured = np.vstack([each.states for each in grid.pieces]) / grid.sizes
    noise = np.nanmean(((fit.path - grid.measured) / grid.sizes) ** 2, axis=0)
    left = np.maximum(np.nanmean((path / grid.sizes - measured) ** 2, axis=0) - noise, 0)
    total = np.nanvar(measured, axis=0) + tuning.PRECISION**2
    return float(np.mean(left / np.maximum(total - noise, tuning.LEAST_SIGNAL * total)))


def _fragility(fit: PathFit) -> float:
    """Nats for blowing up from a start that is only a little different, as few real systems do."""
    grid = fit.noise.grid
    shifts = tuning.NEARBY_START * np.ptp(fit.path, axis=0) * np.array([[-1], [1]])
    starts = np.maximum(fit.path[0] + shifts, [each.least for each in grid.smooths])
    return tuning.FRAGILE_NATS * (_trials(fit, grid.pieces[:1] * 2, starts) is None)


def _lasts(fit: PathFit, series: Series) -> bool:
    """Whether it can be integrated, and across the gaps after a trajectory's first piece too."""
    whole = {(id(each.forcing), each.times[0]): each for each in series.trajectories}
    pieces = [whole.get((id(x.forcing), x.times[0]), x) for x in fit.noise.grid.pieces]
    return _trials(fit, [x.take(slice(tuning.SIMULATED_TIMES)) for x in pieces]) is not None


def _strays(fit: PathFit, likelihood: Likelihood) -> np.ndarray:
    grid, defects = likelihood.grid, likelihood.integrator.defects(fit.system, fit.path)
    missed = abs(defects.values[grid.steps > 0]).sum(axis=0) / grid.steps.sum()
    return fit.is_unexplained & (missed > tuning.TELLING_DEFECT * grid.rate_sizes / grid.sizes)


def _tightened(fit: PathFit, likelihood: Likelihood) -> list[PathFit]:
    """With its constants fitted with no drift, if it then simulates clearly better."""
    tight = fit if fit.is_unexplained.any() and fit.system.free else None
    while tight and tight.noise.drifts.max() > tuning.LEAST_DRIFT:
        drifts = np.maximum(tight.noise.drifts / tuning.TIGHTENING, tuning.LEAST_DRIFT)
        tight = likelihood.fit(
            tight.system, tight.path, replace(fit.noise, drifts=drifts), lambda _: False
        )
    if not tight or _unexplained(tight) >= tuning.TIGHTER_SHARE * min(_unexplained(fit), 1):
        return []
    # The errors of the constants are still those that the drift allows.
    return [fit._replace(system=tight.system, path=tight.path)]
