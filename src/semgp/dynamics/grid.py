"""The times at which a path is worked out: those measured, and more where the steps are long."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.smoothing import Smooth, smooth
from semgp.dynamics.thinning import cut_at_gaps, thinned
from semgp.dynamics.trajectories import Series, Trajectory
from semgp.expressions.expression import Feature


@dataclass(frozen=True, eq=False)
class Grid:
    """The nodes of all its pieces, end to end. A step leads from each node to the next."""

    features: list[Feature]  # the states, and then the inputs
    pieces: list[Trajectory]  # as measured
    firsts: np.ndarray  # each piece's first node
    smooths: list[Smooth]
    is_rough: bool  # whether a larger grid would have more measurements or shorter steps
    # For each node and state:
    measured: np.ndarray  # NaN where there is no measurement
    counts: np.ndarray
    path: np.ndarray  # by smoothing, as are the slopes
    slopes: np.ndarray
    # For each step:
    steps: np.ndarray  # its length, which is 0 between two pieces
    usual_steps: np.ndarray  # between the measurements near it
    inputs: np.ndarray  # (3, steps, inputs): at its start, its middle and its end
    slack: np.ndarray  # for each state, the error that Simpson's rule may make

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([each.size for each in self.smooths])

    @cached_property
    def precisions(self) -> np.ndarray:
        return np.array([each.precision for each in self.smooths])

    @cached_property
    def rate_sizes(self) -> np.ndarray:
        typical = np.sqrt(np.mean((self.slopes / self.sizes) ** 2, axis=0))
        return self.sizes * np.maximum(typical, tuning.PRECISION / self.steps.sum())

    @cached_property
    def is_predicted(self) -> np.ndarray:
        """For each node and state: whether it was measured, and does not just start a piece."""
        return (self.counts > 0) & np.r_[False, self.steps > 0][:, None]

    @cached_property
    def rows(self) -> np.ndarray:
        return self.is_predicted.sum(axis=0)


def grid_for(series: Series, most_times: int) -> Grid:
    whole = [piece for each in series.trajectories for piece in cut_at_gaps(each)]
    pieces = thinned(whole, most_times)
    smooths = [smooth(pieces, at) for at in range(len(series.states))]
    paths = [_Path(smooths, at) for at in range(len(pieces))]
    parts, is_coarse = _parts(pieces, paths, tuning.NODES_PER_TIME * most_times)
    laid_out = [_laid_out(*each) for each in zip(pieces, paths, parts, strict=True)]
    arrays = {name: np.concatenate([each[name] for each in laid_out]) for name in laid_out[0]}
    arrays |= {name: arrays[name][:-1] for name in ("steps", "usual_steps", "inputs", "slack")}
    arrays["inputs"] = arrays["inputs"].swapaxes(0, 1)
    firsts = np.cumsum([0, *(len(each["path"]) for each in laid_out[:-1])])
    is_thinned = sum(len(x.times) for x in pieces) < sum(len(x.times) for x in whole)
    return Grid(series.features, pieces, firsts, smooths, is_thinned or is_coarse, **arrays)


class _Path(NamedTuple):
    """The smoothed states of one piece."""

    smooths: list[Smooth]
    piece: int

    def at(self, times: np.ndarray, derivative: int = 0) -> np.ndarray:
        found = np.transpose([each.splines[self.piece](times, derivative) for each in self.smooths])
        return found if derivative else np.maximum(found, [each.least for each in self.smooths])

    def simpson_errors(self, times: np.ndarray) -> np.ndarray:
        steps = np.diff(times)
        fifth = [abs(self.at(times[:-1] + share * steps, 5)) for share in (0.1, 0.5, 0.9)]
        return tuning.QUADRATURE_SAFETY * np.max(fifth, axis=0) * steps[:, None] ** 5 / 720


def _parts(
    pieces: list[Trajectory], paths: list[_Path], most: int
) -> tuple[list[np.ndarray], bool]:
    """Into how many steps each measured one is divided, and whether `most` were too few."""
    pairs, smooths = list(zip(pieces, paths, strict=True)), paths[0].smooths
    states = [path.at(piece.times) for piece, path in pairs]
    starts, changes = (
        np.vstack([x[:-1] for x in states]),
        np.vstack([np.diff(x, axis=0) for x in states]),
    )
    noise = np.transpose(
        [x.noise * x.shape.along(own) for x, own in zip(smooths, starts.T, strict=True)]
    )
    sizes = np.array([each.size for each in smooths])
    allowed = np.maximum(tuning.NEGLIGIBLE_NOISE * noise, tuning.PRECISION * sizes)
    errors = np.vstack([path.simpson_errors(piece.times) for piece, path in pairs])
    # Where the motion is barely resolved, the smoothed path hides how sharp it is.
    wanted = np.maximum((errors / allowed) ** 0.25, abs(changes) / (tuning.LONGEST_MOVE * sizes))
    wanted, is_coarse = np.minimum(wanted.max(axis=1), tuning.MOST_PARTS), False
    lengths = np.concatenate([np.diff(each.times) / each.usual_steps[1:] for each in pieces])
    least = tuning.LEAST_STEPS * np.maximum(lengths / lengths.sum(), 1 / len(lengths))
    while (parts := np.ceil(np.maximum(least, wanted))).sum() > most and wanted.max() > 1:
        wanted, is_coarse = 0.8 * wanted, True
    return np.split(parts.astype(int), np.cumsum([len(x) - 1 for x in states])[:-1]), is_coarse


def _laid_out(piece: Trajectory, path: _Path, parts: np.ndarray) -> dict[str, np.ndarray]:
    """Its share of the grid's arrays. Its last step has no length, and leads to the next piece."""
    places, switches = np.r_[0, parts.cumsum()], piece.forcing.switches
    times = np.interp(np.arange(places[-1] + 1), places, piece.times)
    times = np.union1d(times, switches[(times[0] < switches) & (switches < times[-1])])
    places, counts = times.searchsorted(piece.times), np.zeros((len(times), len(path.smooths)))
    measured, ends = np.full(counts.shape, np.nan), np.r_[times[1:], times[-1]]
    measured[places], counts[places] = piece.states, piece.counts
    middles = (times + ends) / 2
    return {
        "measured": measured,
        "counts": counts,
        "path": path.at(times),
        "slopes": path.at(times, 1),
        "steps": ends - times,
        "usual_steps": np.interp(middles, piece.times, piece.usual_steps),
        "inputs": np.stack([piece.forcing.at(x, middles) for x in (times, middles, ends)], axis=1),
        "slack": path.simpson_errors(np.r_[times, times[-1]]),
    }
