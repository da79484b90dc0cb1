"""Plain tables of one state's rate, from which the default search guesses at its form.

A guess is never judged on such a table, but by the trajectories themselves.
"""

from dataclasses import replace

import numpy as np

from semgp.data.dataset import Dataset, spread_of
from semgp.dynamics import tuning
from semgp.dynamics.grid import Grid
from semgp.dynamics.likelihood import Likelihood, PathFit
from semgp.dynamics.noise import Noise


def table_of_slopes(grid: Grid, state: int) -> Dataset:
    """From the smoothed path, for a first guess at the rate."""
    smooth, noise = grid.smooths[state], Noise.of_smoothing(grid)
    X = np.hstack([grid.path[:-1], grid.inputs[0]])
    # The slope at the end of a piece is a guess, and so is that where a state was not measured.
    is_inside = np.r_[False, grid.steps[:-1] > 0] & (grid.counts[:-1] > 0).all(axis=1)
    is_inside |= (is_inside.sum() < tuning.FEWEST_TABLE_ROWS) & (grid.steps > 0)
    errors = (
        smooth.noise * noise.shapes[:-1, state].clip(tuning.LEAST_ROW_NOISE) + grid.slack[:, state]
    )
    errors = (errors + smooth.precision) / grid.usual_steps
    table = Dataset(X, grid.slopes[:-1, state], grid.features, (errors.min() / errors) ** 2)
    rows = np.clip(
        tuning.ROWS_PER_FREEDOM * smooth.freedom, tuning.FEWEST_TABLE_ROWS, tuning.MOST_TABLE_ROWS
    )
    table = _spread_out(table.take(is_inside & (grid.steps > 0)), int(rows))
    return replace(
        table, independence=min(1.0, max(smooth.freedom, tuning.LEAST_FREEDOM) / table.rows)
    )


def table_of_defects(likelihood: Likelihood, pilot: PathFit, state: int) -> Dataset:
    """The rate halfway through each step that would take away the pilot's defect."""
    grid, defects = likelihood.grid, likelihood.integrator.defects(pilot.system, pilot.path)
    is_step = grid.steps > 0
    steps = grid.steps[is_step]
    y = defects.rates[is_step, state] + grid.sizes[state] * defects.values[is_step, state] / steps
    errors = np.hypot(pilot.noise.of_measurements[1:], grid.slack)[is_step, state] / steps
    errors = np.maximum(
        errors, np.median(errors * grid.usual_steps[is_step]) / grid.usual_steps[is_step]
    )
    table = Dataset(defects.middles[is_step], y, grid.features, (errors.min() / errors) ** 2)
    table = _spread_out(table, tuning.MOST_TABLE_ROWS)
    return replace(table, independence=min(1.0, 2 * pilot.rows[state] / table.rows))


def _spread_out(table: Dataset, rows: int) -> Dataset:
    """Mostly evenly along the path, so that a long rest does not hide a quick change."""
    moves = np.diff(table.X, axis=0, prepend=table.X[:1]) / (spread_of(table.X) + 1e-300)
    lengths = np.linalg.norm(moves, axis=1)
    along = np.minimum(
        lengths + lengths.mean() / 2 + 1e-9, 1.5 * lengths.sum() / rows + 1e-9
    ).cumsum()
    return table.take(np.unique(along.searchsorted(np.linspace(0, along[-1], rows))))
