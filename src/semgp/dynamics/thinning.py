"""Cutting trajectories at long gaps, and bringing long ones down to a number of times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from semgp.dynamics import tuning
from semgp.dynamics.smoothing import smooth
from semgp.dynamics.trajectories import FEWEST_IN_ALL, Trajectory, means_of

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
    binned = [(each, _bins(each, int(np.ceil(excess)))) for each in trajectories]
    if sum(bins[-1] + 1 for _, bins in binned) > 1.1 * most:
        binned = _some_pieces(binned, most)
    return [_pooled(*each) for each in binned]


def _bins(trajectory: Trajectory, longest: int) -> np.ndarray:
    """A label for each time, from 0. A jump in an input starts a new one."""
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
    is_first = np.arange(len(states)) % length == 0
    return (is_first | np.isin(trajectory.times, trajectory.forcing.switches)).cumsum() - 1


def _some_pieces(
    binned: list[tuple[Trajectory, np.ndarray]], most: int
) -> list[tuple[Trajectory, np.ndarray]]:
    """Evenly spread, and with the first among them."""
    length, pieces = most // tuning.THINNED_PIECES, []
    for trajectory, bins in binned:
        for first in range(0, bins[-1] + 1, length):
            rows = slice(*bins.searchsorted([first, first + length]))
            piece, least = trajectory.take(rows), min(FEWEST_IN_ALL, trajectory.fewest_times)
            if min(piece.fewest_times, bins[rows][-1] - first + 1) >= least:
                pieces.append((piece, bins[rows] - first))
    usual = np.mean([bins[-1] + 1 for _, bins in pieces])
    count = min(len(pieces), round(most / usual))
    return [pieces[at * len(pieces) // count] for at in range(count)]


def _pooled(trajectory: Trajectory, bins: np.ndarray) -> Trajectory:
    """Each bin's measurements are moved to its first time along a smooth path, and averaged."""
    if bins[-1] + 1 == len(bins):
        return trajectory
    means, counts = means_of(bins, trajectory.states, trajectory.counts)
    firsts = trajectory.take(np.flatnonzero(np.diff(bins, prepend=-1)))
    rough = replace(
        firsts,
        states=np.where(firsts.counts > 0, firsts.states, means),
        counts=np.minimum(counts, 1),
    )
    splines = [smooth([rough], at).splines[0] for at in range(means.shape[1])]
    path = np.transpose([each(np.minimum(trajectory.times, firsts.times[-1])) for each in splines])
    # Past the last bin's first time there is no path to move along.
    known = trajectory.counts * (trajectory.times <= firsts.times[-1])[:, None]
    shifts, counts = means_of(bins, trajectory.states - path, known)
    pooled = path[np.diff(bins, prepend=-1) > 0] + shifts
    # Without noise to average, pooling would only add the errors of that path.
    noise, moves = np.diff(trajectory.states - path, 3, axis=0), pooled - firsts.states
    helps = _mean_squares(moves) < _NOISE_IN_THIRD_DIFFERENCES * _mean_squares(noise)
    return replace(
        firsts,
        states=np.where(helps, pooled, firsts.states),
        counts=np.where(helps, counts, firsts.counts),
    )


def _mean_squares(values: np.ndarray) -> np.ndarray:
    """Of each column, without its gaps."""
    return np.nansum(values**2, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
