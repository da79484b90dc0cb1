"""The errors of predicting each measurement from the earlier ones, and least squares on those."""

from typing import NamedTuple

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.banded import Elimination, eliminate
from semgp.dynamics.defects import Defects
from semgp.dynamics.noise import Noise

_HELD = 1e9  # the weight of a prior that keeps a constant at its limit


class Innovations(NamedTuple):
    # (nodes, states, sides), in standard deviations. The last side is the errors themselves, and
    # the others say how those respond to each of some changes in the defects.
    sides: np.ndarray
    variances: np.ndarray  # for each state: the geometric mean of those deviations' squares
    elimination: Elimination  # which also gives the best path


def innovations(
    noise: Noise, path: np.ndarray, defects: Defects, changes: np.ndarray
) -> Innovations:
    """To first order about this path. `changes` is (steps, states, sides but one)."""
    grid, (count, size) = noise.grid, path.shape
    near = grid.sizes * noise.weights / noise.of_measurements
    tight = (grid.sizes * (grid.steps > 0)[:, None] / noise.of_steps)[:, :, None]
    # For each node: its measurements, and then the step that leaves it.
    band = np.zeros((count, 2, size, 2 * size))
    sides = np.zeros((count, 2, size, changes.shape[2] + 1))
    sides[:, 0, :, -1] = np.where(near > 0, near * (grid.measured - path) / grid.sizes, 0)
    sides[:-1, 1, :, :-1] = tight * changes
    sides[:-1, 1, :, -1:] = -tight * defects.values[:, :, None]
    near[grid.firsts] += near[grid.firsts] == 0  # a start that was not measured is within its size
    band[:, 0, range(size), range(size)], band[:-1, 1] = near, tight * defects.by_path
    firsts = (size * np.arange(count)).repeat(2 * size)
    rows = len(firsts)
    done = eliminate(band.reshape(rows, -1), firsts, sides.reshape(rows, -1), count * size)
    sharpness = np.where(grid.is_predicted, near * done.shares.reshape(count, 2, size)[:, 0], 1)
    return Innovations(sides[:, 0], np.exp(-2 * np.log(sharpness).sum(axis=0) / grid.rows), done)


class Regression(NamedTuple):
    weights: np.ndarray
    covariance: np.ndarray
    occam: float  # nats: the logarithm of how much the rows narrow the prior
    deviances: np.ndarray  # for each state and row, with numerical error allowed for
    rows: np.ndarray  # what each state's rows are worth as evidence


def regress(sides: np.ndarray, noise: Noise, limits: np.ndarray | None = None) -> Regression:
    """The last side on the others, whose weights have a standard normal prior and these `limits`.

    A state counts for more the better it is fitted.
    """
    counts, size = noise.grid.rows, sides.shape[2] - 1
    triangles = np.asarray(np.linalg.qr(sides.swapaxes(0, 1), "r"))
    weights, prior = np.zeros(size), np.eye(size, size + 1)

    def deviances() -> np.ndarray:
        return (((triangles @ np.append(-weights, 1)) ** 2).sum(axis=1) + noise.floors) / counts

    def reduced(precisions: np.ndarray) -> np.ndarray:
        weighted = triangles * np.sqrt(precisions)[:, None, None]
        return np.asarray(np.linalg.qr(np.vstack([*weighted, prior]), "r"))[:size]

    for _ in range(2):
        triangle = reduced(1 / deviances())
        weights = np.linalg.solve(triangle[:, :size], triangle[:, size])
        if limits is not None and len(stuck := np.flatnonzero(weights != weights.clip(*limits))):
            # Those that would pass a limit are held there, and the others make up for it.
            prior[stuck, stuck], prior[stuck, size] = _HELD, _HELD * weights.clip(*limits)[stuck]
    left, rows = deviances(), _effective_rows(sides @ np.append(-weights, 1), noise)
    triangle = reduced(rows / counts / left)[:, :size]
    root = np.linalg.inv(triangle)
    occam = float(np.log(abs(triangle.diagonal())[prior.diagonal() == 1]).sum())
    return Regression(weights, root @ root.T, occam, left, rows)


def _effective_rows(errors: np.ndarray, noise: Noise) -> np.ndarray:
    """As many independent errors as would say as much, were they a first-order autoregression."""
    grid = noise.grid
    columns = [own[taken] for own, taken in zip(errors.T, grid.is_predicted.T, strict=True)]
    alike = np.array([each[1:] @ each[:-1] / (each @ each + 1e-300) for each in columns])
    chance = grid.rows**-0.5  # a correlation within this of 0 counts as none
    alike = np.maximum(alike - chance, 0) / (1 - chance)
    return (grid.rows * (1 - alike) / (1 + alike)).clip(tuning.LEAST_EFFECTIVE_ROWS, grid.rows)
