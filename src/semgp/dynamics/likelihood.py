"""Fitting a system's constants and its path together, and the evidence for its form.

The path must lie near the measurements, and its defects must be small. Nothing is simulated, so a
chaotic or unstable system is as easy to fit as any other.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.defects import Integrator
from semgp.dynamics.grid import Grid
from semgp.dynamics.innovations import innovations, regress
from semgp.dynamics.noise import Noise
from semgp.dynamics.noise_fitting import likeliest_noise
from semgp.dynamics.system import System
from semgp.templates.template import Range


class PathFit(NamedTuple):
    system: System
    path: np.ndarray
    noise: Noise
    # For each state, as in `Regression` and `Innovations`:
    deviances: np.ndarray
    rows: np.ndarray
    variances: np.ndarray
    penalty: float  # in nats, for its form and its constants
    covariance: np.ndarray  # of the free constants
    is_vague: np.ndarray  # for each of those: whether the measurements say next to nothing of it

    def behind(self, other: "PathFit", strictness: float = 1.0) -> float:
        """In nats, with that share of the penalties. The two may have different noise.

        Smooth errors are few pieces of evidence, unless the more accurate fit is rid of them.
        """
        losses = np.log(self.deviances * self.variances / (other.deviances * other.variances))
        rows = np.where(losses < 0, self.rows, other.rows)
        return float(rows @ losses) / 2 + strictness * (self.penalty - other.penalty)

    @property
    def is_exact(self) -> np.ndarray:
        """For each state: whether only numerical error is left."""
        noise, grid = self.noise, self.noise.grid
        is_small = noise.levels < tuning.NUMERICAL_NOISE * grid.sizes
        return is_small & (self.deviances < tuning.NUMERICAL_MARGIN * noise.floors / grid.rows)

    @property
    def is_unexplained(self) -> np.ndarray:
        """For each state: whether more is left than that and the noise of measurement."""
        return ~self.is_exact & (self.noise.drifts > tuning.TELLING_DRIFT)


class _Step(NamedTuple):
    """Of Gauss and Newton."""

    fit: PathFit  # as it is expected to be after the step
    misfit: float  # in nats, were the path to move and the constants to stay
    gains: np.ndarray  # what the step should take off the deviances


class Likelihood:
    def __init__(
        self, grid: Grid, ranges: Mapping[str, Range], prior: Callable[[System], float]
    ) -> None:
        """`ranges` are those of the templates' parameters, and `prior` is in nats."""
        self.grid, self.integrator, self._ranges, self._prior = (
            grid,
            Integrator(grid),
            ranges,
            prior,
        )

    def fit(
        self,
        system: System,
        path: np.ndarray,
        noise: Noise,
        steps: int = tuning.POLISHING_STEPS,
        is_hopeless: Callable[[PathFit], bool] | None = None,
    ) -> PathFit | None:
        """From these starts. None if it is undefined there, or a step promises a hopeless fit."""
        most = max(self.grid.rows.sum() / tuning.ROWS_PER_CONSTANT, len(self._ranges))
        if len(system.free) > most or (step := self._step(system, path, noise)) is None:
            return None
        prior, share = self._prior(system) if is_hopeless else 0.0, 1.0
        for _ in range(steps):
            if is_hopeless and is_hopeless(step.fit._replace(penalty=step.fit.penalty + prior)):
                return None
            if step.fit.rows @ (step.gains / step.fit.deviances) < 2 * tuning.FIT_TOLERANCE:
                break
            now, wanted = system.values, step.fit.system.values
            values = {x: wanted[x] - (1 - share) * (wanted[x] - now[x]) for x in now}
            moved = system.with_values(values), path + share * (step.fit.path - path)
            trial = self._step(*moved, noise)
            if trial is None or trial.misfit > step.misfit + 1:
                share /= 3
            else:
                (system, path), step, share = moved, trial, min(1.0, 3 * share)
        deviances, penalty = step.fit.deviances + step.gains, step.fit.penalty + self._prior(system)
        return step.fit._replace(system=system, path=path, deviances=deviances, penalty=penalty)

    def settle(self, system: System, path: np.ndarray, noise: Noise) -> PathFit | None:
        """As `fit`, with the noise adapted to the system first."""
        defects = self.integrator.defects(system, path)
        if not np.isfinite(defects.values).all():
            return None
        return self.fit(system, path, likeliest_noise(noise, defects, path))

    def _step(self, system: System, path: np.ndarray, noise: Noise) -> _Step | None:
        grid, defects = self.grid, self.integrator.defects(system, path)
        values = np.array([system.values[name] for name in system.free])
        widths = np.hypot(values, defects.widths)
        sides, variances, done = innovations(noise, path, defects, defects.by_constants * widths)
        if not np.isfinite(np.vdot(sides, sides) + np.log(variances).sum()):
            return None
        bounds = np.reshape([self._ranges.get(x, Range())[1:] for x in system.free], (-1, 2)).T
        found = regress(sides, noise, (bounds - values) / widths if self._ranges else None)
        moved = (values + widths * found.weights).clip(*bounds)
        fit = PathFit(
            system.with_values(dict(zip(system.free, moved.tolist(), strict=True))),
            path + grid.sizes * done.solution(np.append(-found.weights, 1)).reshape(path.shape),
            *(noise, found.deviances, found.rows, variances, found.occam),
            found.covariance * np.outer(widths, widths),
            found.covariance.diagonal() > tuning.VAGUE_SHARE,
        )
        before = ((sides[:, :, -1] ** 2).sum(axis=0) + noise.floors) / grid.rows
        unsettled = (done.explained[:, -1].reshape(path.shape) ** 2).sum(axis=0) / grid.rows
        gains = np.maximum(before - found.deviances, 0) + unsettled
        return _Step(fit, float(grid.rows @ np.log(before)) / 2, gains)
