"""Where a simulation should start, for finished equations to follow a measured trajectory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.grid import grid_for
from semgp.dynamics.likelihood import Likelihood
from semgp.dynamics.noise import Noise
from semgp.dynamics.system import System
from semgp.dynamics.trajectories import Series, Trajectory
from semgp.dynamics.trials import with_best_starts
from semgp.expressions.expression import Expression
from semgp.expressions.parametric import Parametric


def likeliest_start(
    rates: Sequence[Expression], series: Series, trajectory: Trajectory
) -> np.ndarray:
    """The first measurement is noisy and may have gaps, so all the early ones have a say."""
    grid = grid_for(replace(series, trajectories=[trajectory]), tuning.SEARCHED_TIMES)
    system, path = System(tuple(Parametric(each, {}) for each in rates)), grid.path
    likelihood, noise = Likelihood(grid, {}, lambda _: 0.0), Noise.of_smoothing(grid)
    with np.errstate(all="ignore"):
        rough = likelihood.settle(system, path, noise)
        fit = rough and (likelihood.settle(system, rough.path, rough.noise) or rough)
        return (with_best_starts(fit, likelihood).path if fit else path)[0]
