"""The equations in integral form: how far each step of a path is from the integral of its rates.

The integral is Simpson's rule on a cubic through the step's ends. That is Hermite-Simpson
collocation, which suits stiff systems too.
"""

from typing import NamedTuple

import numpy as np

from semgp.data.dataset import Dataset
from semgp.dynamics.grid import Grid
from semgp.dynamics.system import System
from semgp.expressions.expression import Feature
from semgp.objectives.constants import Fitter
from semgp.objectives.criteria import squared_criterion


class Defects(NamedTuple):
    """Each array has a row for each step, and states are in units of their sizes."""

    values: np.ndarray  # (steps, states)
    by_path: np.ndarray  # their derivatives by the states at the step's start, and then at its end
    by_constants: np.ndarray
    # In the user's units:
    middles: np.ndarray  # the states and inputs halfway
    rates: np.ndarray  # there
    widths: np.ndarray  # the change in each constant that would change a rate by its usual size


class Integrator:
    def __init__(self, grid: Grid) -> None:
        self._grid, self._size = grid, len(grid.sizes)
        self._ends, self._middles = (
            Fitter(
                Dataset(np.ones((rows, len(grid.features))), np.zeros(rows), grid.features),
                squared_criterion(np.float64),
            )
            for rows in (2 * len(grid.steps), len(grid.steps))
        )

    def defects(self, system: System, path: np.ndarray) -> Defects:
        grid, size, count = self._grid, self._size, len(self._grid.steps)
        steps, ends = grid.steps[:, None], np.concatenate([path[:-1], path[1:]])
        columns = np.hstack([ends, np.concatenate(grid.inputs[::2])])
        rates, slopes = self._rates(self._ends, system, columns)
        halfway = (path[:-1] + path[1:]) / 2 + steps / 8 * (rates[:count] - rates[count:])
        # Between two pieces there is no halfway, and the rates need not be defined at the mean.
        middles = np.hstack([np.where(steps > 0, halfway, path[:-1]), grid.inputs[1]])
        inner_rates, inner = self._rates(self._middles, system, middles)
        integrals = steps / 6 * (rates[:count] + 4 * inner_rates + rates[count:])

        # By the chain rule, the ends act on the integral directly and through the halfway point.
        eye, steps = np.eye(size), steps[:, :, None]
        first, last, along = (
            slopes[:count] * steps,
            slopes[count:] * steps,
            inner[:, :, :size] * steps,
        )
        first, last = (first + along @ first / 2) / 6, (last - along @ last / 2) / 6
        by_path = np.concatenate(
            [-eye - first[:, :, :size] - along / 3, eye - last[:, :, :size] - along / 3], axis=2
        )
        by_constants = -(first + last + 2 / 3 * steps * inner)[:, :, size:]
        shares = inner[:, :, size:] * (grid.sizes / grid.rate_sizes)[:, None]
        widths = 1 / (np.sqrt(np.einsum("nsc,nsc->c", shares, shares) / count) + 1e-150)
        values = (np.diff(path, axis=0) - integrals) / grid.sizes
        return Defects(values, by_path, by_constants, middles, inner_rates, widths)

    def _rates(
        self, fitter: Fitter, system: System, X: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """With their derivatives by the states and the free constants, as in `Defects`."""
        leaves = [*self._grid.features[: self._size], *map(Feature, system.free)]
        owners, sizes = {each: at for at, each in enumerate(leaves)}, self._grid.sizes
        units = np.r_[sizes, np.ones(len(system.free))]
        rates, slopes = np.empty((len(X), self._size)), np.empty((len(X), self._size, len(leaves)))
        fitter.set_columns(X)
        for state, rate in enumerate(system.rates):
            places = [at for at, node in enumerate(rate.form) if node in owners]
            rates[:, state], own = fitter.slopes(rate.expression, places)
            shares = np.diag(units / sizes[state])[[owners[rate.form[at]] for at in places]]  # type: ignore[index]
            # A root has no derivative at 0, where a state may well start.
            slopes[:, state] = np.where(np.isfinite(own), own, 0).T @ shares
        return rates, slopes
