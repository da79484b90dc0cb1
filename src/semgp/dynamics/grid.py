"""The times at which a path is worked out: those measured, and more where the steps are long."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.smoothing import Smooth, shape_of, smooth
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
    inputs: np.ndarray  # (3, steps, inputs): at its start, its middle and its end
    slack: np.ndarray  # for each state, the error that Simpson's rule may make

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([each.size for each in self.smooths])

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

    def along(piece: int, times: np.ndarray, derivative: int = 0) -> np.ndarray:
        found = np.transpose([each.splines[piece](times, derivative) for each in smooths])
        return found if derivative else np.maximum(found, [each.least for each in smooths])

    def simpson_errors(piece: int, times: np.ndarray) -> np.ndarray:
        steps = np.diff(times)
        fifth = [abs(along(piece, times[:-1] + share * steps, 5)) for share in (0.1, 0.5, 0.9)]
        return tuning.QUADRATURE_SAFETY * np.max(fifth, axis=0) * steps[:, None] ** 5 / 720

    path = np.concatenate([along(at, each.times[:-1]) for at, each in enumerate(pieces)])
    errors = np.concatenate([simpson_errors(at, each.times) for at, each in enumerate(pieces)])
    lengths = np.concatenate([np.diff(each.times) for each in pieces])
    parts, is_coarse = _parts(lengths, errors, path, smooths, tuning.NODES_PER_TIME * most_times)
    nodes, steps, first = [], [], 0
    for at, piece in enumerate(pieces):
        own, first = parts[first : first + len(piece.times) - 1], first + len(piece.times) - 1
        places = np.r_[0, own.cumsum()]
        times = np.interp(np.arange(places[-1] + 1), places, piece.times)
        switches = piece.forcing.switches
        times = np.union1d(times, switches[(times[0] < switches) & (switches < times[-1])])
        places, counts = times.searchsorted(piece.times), np.zeros((len(times), len(smooths)))
        measured = np.full(counts.shape, np.nan)
        measured[places], counts[places] = piece.states, piece.counts
        nodes.append((measured, counts, along(at, times), along(at, times, 1)))
        # The last of these steps has no length, and leads to the next piece.
        ends = np.r_[times[1:], times[-1]]
        middles = (times + ends) / 2
        inputs = np.stack([piece.forcing.at(x, middles) for x in (times, middles, ends)], axis=1)
        steps.append((ends - times, inputs, simpson_errors(at, np.r_[times, times[-1]])))
    lengths, inputs, slack = (np.concatenate(each)[:-1] for each in zip(*steps, strict=True))
    measured, counts, path, slopes = map(np.concatenate, zip(*nodes, strict=True))
    is_thinned = sum(len(x.times) for x in pieces) < sum(len(x.times) for x in whole)
    firsts = np.cumsum([0, *(len(each[0]) for each in nodes[:-1])])
    return Grid(
        *(series.features, pieces, firsts, smooths, is_thinned or is_coarse),
        *(measured, counts, path, slopes),
        *(lengths, inputs.swapaxes(0, 1), slack),
    )


def _parts(
    lengths: np.ndarray, errors: np.ndarray, path: np.ndarray, smooths: list[Smooth], most: int
) -> tuple[np.ndarray, bool]:
    """Into how many steps each measured one is divided, and whether `most` were too few."""
    noise = [x.noise * shape_of(own, x.floor) for x, own in zip(smooths, path.T, strict=True)]
    floors = [tuning.PRECISION * each.size for each in smooths]
    excess = (errors / np.maximum(tuning.NEGLIGIBLE_NOISE * np.transpose(noise), floors)).max(
        axis=1
    )
    least = tuning.LEAST_STEPS * np.maximum(lengths / lengths.sum(), 1 / len(lengths))
    wanted, is_coarse = np.minimum(excess**0.25, tuning.MOST_PARTS), False
    while (parts := np.ceil(np.maximum(least, wanted))).sum() > most and wanted.max() > 1:
        wanted, is_coarse = 0.8 * wanted, True
    return parts.astype(int), is_coarse
