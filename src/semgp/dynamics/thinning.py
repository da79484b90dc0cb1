"""Cutting trajectories at long gaps, and bringing long ones down to a number of times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from semgp.dynamics import tuning
from semgp.dynamics.smoothing import smooth
from semgp.dynamics.trajectories import FEWEST_IN_ALL, Trajectory, means_of

_LEEWAY = 1.1
_NOISE_IN_THIRD_DIFFERENCES = 2 / 20  # their variance is 20 times that of the noise


def cut_at_gaps(trajectory: Trajectory) -> Iterator[Trajectory]:
    """A guess at the path across a long gap could be whole cycles out."""
    steps, first = np.diff(trajectory.times), 0
    is_gap = steps > tuning.LONG_GAP * median_filter(steps, 15, mode="mirror")
    for at in (1 + np.flatnonzero(is_gap)).tolist():
        before, after = trajectory.take(slice(first, at)), trajectory.take(slice(at, None))
        if min(before.fewest_times, after.fewest_times) >= 2 * FEWEST_IN_ALL:
            first = at
            yield before
    yield trajectory.take(slice(first, None))


def thinned(trajectories: Sequence[Trajectory], most: int) -> list[Trajectory]:
    """Neighbouring times are pooled as far as the motion allows, and then parts are left out."""
    excess = sum(len(each.times) for each in trajectories) / most
    if excess <= 1:
        return list(trajectories)
    spaced = [(each, _kept_rows(each, int(np.ceil(excess)))) for each in trajectories]
    if sum(len(rows) for _, rows in spaced) > _LEEWAY * most:
        spaced = _some_pieces(spaced, most)
    return [
        _pooled(each.take(slice(rows[0], rows[-1] + 1)), rows - rows[0]) for each, rows in spaced
    ]


def _kept_rows(trajectory: Trajectory, longest: int) -> np.ndarray:
    """At most `longest` apart, and at every jump in an input."""
    states = trajectory.states[:, np.nanstd(trajectory.states, axis=0) > 0]
    states = (states - np.nanmean(states, axis=0)) / np.nanstd(states, axis=0)

    def change(lag: int) -> np.ndarray:
        return _mean_squares(states[lag:] - states[:-lag])

    noise, length = change(1), 1
    longest = min(longest, trajectory.fewest_times // (2 * FEWEST_IN_ALL))
    while length < longest:
        longer = min(longest, length + 1 + length // 2)
        if (change(longer) - noise > 2 * tuning.RESOLVED_CHANGE).any():
            break
        length = longer
    is_kept = np.arange(len(states)) % length == 0
    return np.flatnonzero(is_kept | np.isin(trajectory.times, trajectory.forcing.switches))


def _some_pieces(
    spaced: list[tuple[Trajectory, np.ndarray]], most: int
) -> list[tuple[Trajectory, np.ndarray]]:
    """Evenly spread, and with the first among them."""
    length, pieces = most // tuning.THINNED_PIECES, []
    for trajectory, rows in spaced:
        least = min(FEWEST_IN_ALL, trajectory.fewest_times)
        for own in np.split(rows, range(length, len(rows), length)):
            if min(trajectory.take(slice(own[0], own[-1] + 1)).fewest_times, len(own)) >= least:
                pieces.append((trajectory, own))
    count = min(len(pieces), round(most / np.mean([len(rows) for _, rows in pieces])))
    return [pieces[at * len(pieces) // count] for at in range(count)]


def _pooled(trajectory: Trajectory, rows: np.ndarray) -> Trajectory:
    """Each measurement is moved to the nearest of those rows along a smooth path, and averaged."""
    if len(rows) == len(trajectory.times):
        return trajectory
    nearest = ((rows[1:] + rows[:-1]) / 2).searchsorted(np.arange(len(trajectory.times)))
    kept, (means, counts) = (
        trajectory.take(rows),
        means_of(nearest, trajectory.states, trajectory.counts),
    )
    pooled = replace(
        kept, states=np.where(kept.counts > 0, kept.states, means), counts=np.minimum(counts, 1)
    )
    for _ in range(2):  # the first path is from single measurements, and so too rough
        path = np.transpose(
            [smooth([pooled], at).splines[0](trajectory.times) for at in range(means.shape[1])]
        )
        residuals = trajectory.states - path
        shifts = means_of(nearest, residuals, trajectory.counts)[0]
        pooled = replace(kept, states=path[rows] + shifts, counts=counts)
    # Without noise to average, pooling would only add the errors of that path.
    noise = _NOISE_IN_THIRD_DIFFERENCES * _mean_squares(np.diff(residuals, 3, axis=0))
    helps = _mean_squares(pooled.states - kept.states) <= noise
    states, counts = np.where(helps, [pooled.states, counts], [kept.states, kept.counts])
    return replace(kept, states=states, counts=counts)


def _mean_squares(values: np.ndarray) -> np.ndarray:
    """Of each column, without its gaps."""
    return np.nansum(values**2, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
