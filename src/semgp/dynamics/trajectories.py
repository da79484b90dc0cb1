"""Measured trajectories, in order of time and with repeated times merged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from semgp.dynamics.forcing import Forcing, is_held
from semgp.errors import SemgpError
from semgp.expressions.expression import Feature

FEWEST_TIMES, FEWEST_IN_ALL, MOST_STATES = 4, 8, 12
_NEIGHBOURS = 41
_SMOOTH_SPREAD = 0.35  # the second differences of noise's spread are about as large as it is


@dataclass(frozen=True, eq=False)
class Trajectory:
    times: np.ndarray  # rising
    states: np.ndarray  # (times, states); NaN for a gap
    counts: np.ndarray  # of the measurements that each of those is the mean of
    forcing: Forcing

    def take(self, rows: np.ndarray | slice) -> "Trajectory":
        return replace(
            self, times=self.times[rows], states=self.states[rows], counts=self.counts[rows]
        )

    @cached_property
    def usual_steps(self) -> np.ndarray:
        """About each time. Whoever measures at shorter steps expects quicker change."""
        widths = np.gradient(self.times)
        return uniform_filter1d(widths, min(_NEIGHBOURS, len(widths) // 4 | 1), mode="nearest")

    @property
    def fewest_times(self) -> int:
        """At which any one state was measured."""
        return int(np.count_nonzero(self.counts, axis=0).min())


@dataclass(frozen=True, eq=False)
class Series:
    """All that a fit is given."""

    states: tuple[str, ...]
    inputs: tuple[str, ...]
    held: tuple[bool, ...]  # for each input; see `Forcing`
    trajectories: Sequence[Trajectory]

    @property
    def features(self) -> list[Feature]:
        return list(map(Feature, (*self.states, *self.inputs)))

    @cached_property
    def ranges(self) -> np.ndarray:
        """(low, high) for each feature."""
        rows = np.vstack([np.c_[x.states, x.forcing.at(x.times)] for x in self.trajectories])
        return np.c_[np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)]

    @property
    def varying(self) -> list[Feature]:
        return [x for x, (low, high) in zip(self.features, self.ranges, strict=True) if low < high]

    def is_still(self, state: int) -> bool:
        """Whether it keeps one value within each trajectory."""
        columns = (each.states[:, state] for each in self.trajectories)
        return all(np.nanmin(each) == np.nanmax(each) for each in columns)


def means_of(
    labels: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The means and total counts of the rows that share a label. Equal labels are neighbours."""
    firsts = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])
    sums, totals = (np.add.reduceat(x, firsts) for x in (np.nan_to_num(values) * counts, counts))
    return np.where(totals > 0, sums, np.nan) / np.maximum(totals, 1), totals


def merged(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rising times, and the mean and the number of the values at each."""
    if not (np.diff(times) > 0).all():
        # A row that is a copy of another is no second measurement.
        rows = np.unique(np.c_[times, np.nan_to_num(values, nan=np.inf)], axis=0)
        times, values = rows[:, 0], np.where(rows[:, 1:] == np.inf, np.nan, rows[:, 1:])
    return np.unique(times), *means_of(times, values, 1.0 - np.isnan(values))


def series_of(
    runs: Sequence[tuple[np.ndarray, np.ndarray]],
    states: Sequence[str],
    inputs: Sequence[str],
    held: tuple[bool, ...] | None = None,
) -> Series:
    """Each run is its times, and a column for each of the states and then each of the inputs."""
    if len(states) > MOST_STATES:
        raise SemgpError(f"there are {len(states)} states, and {MOST_STATES} is the limit")
    size, names, tables = len(states), [*states, *inputs], []
    for number, (times, values) in enumerate(runs, 1):
        where = f" in trajectory {number}" * (len(runs) > 1)
        least = FEWEST_TIMES if len(runs) > 1 else FEWEST_IN_ALL
        for at, name in enumerate(names):
            count, needed = (
                len(np.unique(times[~np.isnan(values[:, at])])),
                least if at < size else 1,
            )
            if count < needed:
                raise SemgpError(
                    f"{name!r} is given at {count} time(s){where}, and at least {needed} are needed"
                )
        _refuse_stacked_runs(times, values[:, :size], where)
        tables.append(merged(times, values))
    held = held or tuple(
        is_held([x[:, at] for _, x, _ in tables]) for at in range(size, len(names))
    )
    trajectories = [
        Trajectory(t, x[:, :size], counts[:, :size], Forcing(t, x[:, size:], held)).take(
            np.flatnonzero(counts[:, :size].any(axis=1))
        )
        for t, x, counts in tables
    ]
    return Series(tuple(states), tuple(inputs), held, trajectories)


def _refuse_stacked_runs(times: np.ndarray, states: np.ndarray, where: str) -> None:
    """Repeats of one measurement differ at random, and separate runs differ smoothly."""
    order = times.argsort(kind="stable")
    firsts = np.flatnonzero(np.r_[True, np.diff(times[order]) > 0])
    spreads = np.fmax.reduceat(states[order], firsts) - np.fmin.reduceat(states[order], firsts)
    for column in spreads.T:
        own = column[column > 0]
        if (
            len(own) >= FEWEST_IN_ALL
            and np.median(abs(np.diff(own, 2))) < _SMOOTH_SPREAD * own.mean()
        ):
            raise SemgpError(
                f"times repeat{where}, with values that look like separate runs and not like "
                "repeated measurements; pass each run as a trajectory of its own (--group)"
            )
