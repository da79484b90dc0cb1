"""How far measurements may lie from the path, and the path stray from the equations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.grid import Grid
from semgp.dynamics.precision import likeliest_shape

_WITHIN_A_DEVIATION = 0.68


@dataclass(frozen=True, eq=False)
class Noise:
    """Each state has a `level` of noise, which its `drift` shares between two kinds.

    The drift is how far the path may wander from the equations over all the time, in standard
    deviations of a measurement. It is next to 0 for right equations, and makes room for wrong ones.
    """

    grid: Grid
    shapes: np.ndarray  # for each node and state
    weights: (
        np.ndarray
    )  # likewise: 0 for a gap, more for a mean of several, and less for an outlier
    levels: np.ndarray
    drifts: np.ndarray

    @classmethod
    def of_smoothing(cls, grid: Grid) -> "Noise":
        pairs = zip(grid.path.T, grid.smooths, strict=True)
        shapes = np.transpose([each.shape.along(path) for path, each in pairs])
        levels = np.array([each.noise for each in grid.smooths])
        return cls(
            grid, shapes, np.sqrt(grid.counts), levels, np.full(len(levels), tuning.MOST_DRIFT)
        )

    @cached_property
    def _scales(self) -> np.ndarray:
        """The drift moves little of the error of a prediction one step ahead."""
        return self.levels / np.sqrt(1 + self.drifts**2 / self.grid.rows)

    @cached_property
    def of_measurements(self) -> np.ndarray:
        """The standard deviation at each node, were it measured once."""
        return np.hypot(self._scales * self.shapes, self.grid.precisions)

    @cached_property
    def of_steps(self) -> np.ndarray:
        """The standard deviation of each step's defect."""
        grid = self.grid
        # A state that is passing through 0 is no better known for that.
        moves = abs(grid.slopes[:-1]) * grid.usual_steps[:, None] / grid.sizes
        moves /= np.sqrt(np.mean(moves**2, axis=0)) + tuning.PRECISION
        shapes = np.max(
            [self.shapes[1:], self.shapes[:-1], np.minimum(moves, self.shapes.max(axis=0))], axis=0
        )
        scales = np.hypot(self._scales * self.drifts, tuning.PRECISION * grid.sizes)
        shares = grid.steps / grid.usual_steps
        return np.hypot(
            scales * shapes * np.sqrt(shares / shares.sum() + 1e-12)[:, None], grid.slack
        )

    @cached_property
    def floors(self) -> np.ndarray:
        """The part of each state's deviance that numerical error alone could make."""
        grid = self.grid
        numerical = np.hypot(grid.slack, grid.precisions)
        shares = (numerical / np.hypot(self.of_steps, self.of_measurements[1:])) ** 2
        return grid.rows * shares[grid.steps > 0].mean(axis=0)

    def with_drift(self, state: int, drift: float) -> "Noise":
        return replace(
            self, drifts=np.where(np.arange(len(self.drifts)) == state, drift, self.drifts)
        )

    @property
    def shows_in_residuals(self) -> np.ndarray:
        """For each state. With more drift, the path follows the measurements wherever they go."""
        return self.drifts**2 < self.grid.rows

    def with_shape(self, state: int, sizes: np.ndarray) -> "Noise":
        shapes, levels = self.shapes.copy(), self.levels.copy()
        levels[state] *= np.exp(np.log(shapes[:, state] / sizes).mean())
        shapes[:, state] = sizes
        return replace(self, shapes=shapes, levels=levels)

    def reshaped(self, path: np.ndarray) -> "Noise":
        """To suit the residuals about this path, with less weight for outliers."""
        grid, noise, weights = self.grid, self, self.weights.copy()
        for at in np.flatnonzero(self.shows_in_residuals).tolist():
            roots, precision = np.sqrt(grid.counts[:, at]), grid.precisions[at]
            residuals = (grid.measured[:, at] - path[:, at]) * roots
            sizes = likeliest_shape(path[:, at], residuals, precision).along(path[:, at])
            noise, errors = noise.with_shape(at, sizes), np.hypot(residuals, precision) / sizes
            usual = np.nanquantile(errors, _WITHIN_A_DEVIATION)
            weights[:, at] = roots / np.fmax(errors / (tuning.OUTLIER * usual), 1) ** 2
        return replace(noise, weights=weights)
