"""The end of a fit: choosing a system by simulating the best ones, and polishing its constants."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.grid import grid_for
from semgp.dynamics.likelihood import Likelihood, PathFit
from semgp.dynamics.selection import Selection
from semgp.dynamics.system import System
from semgp.dynamics.trajectories import Series
from semgp.dynamics.trials import (
    lasts,
    simulation_cost,
    unexplained,
    with_best_starts,
    without_drift,
)
from semgp.engine.budget import Clock
from semgp.errors import IntegrationError, SemgpError
from semgp.selection.verdict import RIVAL_NATS


class Chosen(NamedTuple):
    fit: PathFit
    strays: np.ndarray  # for each state: whether its equation misses something that matters
    rivals: list[System]
    interrupted: bool


def choose_system(selection: Selection, series: Series, clock: Clock) -> Chosen:
    selection.judge(1.0)
    if not (ranked := selection.ranked()):
        raise SemgpError("no equations were found that meet max_size and the constraints")
    finer = None
    if selection.grid.is_rough and clock.seconds_left > tuning.POLISHING_SECONDS:
        finer = Selection(grid_for(series, tuning.POLISHED_TIMES), selection.rules.settings, clock)
    for rough, rivals in _by_simulation(ranked, clock):
        last, fit = selection, rough
        if finer and finer.start_from(rough.system):
            last, fit = finer, finer.best
        fit = last.simplified(last.settled(fit))
        for each in (_for_simulating(fit, last.likelihood), fit, rough):
            if not last.rules.violations(each.system) and lasts(each, series):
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
        return has_room and fit.behind(ranked[0]) < costs[0][0] + RIVAL_NATS

    while waiting or costs:
        costs.sort(key=lambda pair: pair[0])
        if waiting and (not costs or deserves_a_trial(waiting[0])):
            if (cost := simulation_cost(fit := waiting.pop(0))) < math.inf:
                costs.append((fit.behind(ranked[0]) + cost, fit))
        else:
            least, fit = costs.pop(0)
            yield fit, [each for cost, each in costs if cost < least + RIVAL_NATS]


def _strays(fit: PathFit, likelihood: Likelihood) -> np.ndarray:
    grid, defects = likelihood.grid, likelihood.integrator.defects(fit.system, fit.path)
    missed = abs(defects.values[grid.steps > 0]).sum(axis=0) / grid.steps.sum()
    return fit.is_unexplained & (missed > tuning.TELLING_DEFECT * grid.rate_sizes / grid.sizes)


def _for_simulating(fit: PathFit, likelihood: Likelihood) -> PathFit:
    """With its constants fitted with no drift, if it then simulates clearly better."""
    if not (fit.is_unexplained.any() and fit.system.free):
        return fit
    to_beat = tuning.TIGHTER_SHARE * unexplained(with_best_starts(fit, likelihood)).mean()
    tight = without_drift(fit, likelihood, to_beat)
    # The errors of the constants are still those that the drift allows.
    return fit._replace(system=tight.system, path=tight.path) if tight else fit
