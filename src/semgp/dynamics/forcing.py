"""The inputs that drive a system, between the times at which they are given."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline


def is_held(runs: Sequence[np.ndarray]) -> bool:
    """Whether an input with these values in each run was set in steps, rather than smoothly."""
    known = [each[~np.isnan(each)] for each in runs]
    changes = np.concatenate([np.diff(each) for each in known])
    spread = sum(len(each) * each.var() for each in known)
    return bool((changes == 0).sum() * 2 >= len(changes) or changes @ changes > spread)


class Forcing:
    """A `held` input keeps its last value, and any other follows a cubic spline."""

    def __init__(self, times: np.ndarray, values: np.ndarray, held: Sequence[bool]) -> None:
        """`times` rise, and each column of `values` has a number on some row."""
        self._known = [(times[~np.isnan(each)], each[~np.isnan(each)]) for each in values.T]
        self._splines = [
            None if stays or len(own[0]) < 2 else CubicSpline(*own)
            for own, stays in zip(self._known, held, strict=True)
        ]

    @property
    def switches(self) -> np.ndarray:
        """The times at which a held input jumps."""
        steps = (own for own, x in zip(self._known, self._splines, strict=True) if x is None)
        return np.unique(np.concatenate([[], *(t[1:][np.diff(x) != 0] for t, x in steps)]))

    @property
    def longest_step(self) -> float:
        """For an integrator, which might otherwise pass over a short pulse."""
        return min((4 * float(np.median(np.diff(x.x))) for x in self._splines if x), default=np.inf)

    def at(self, times: np.ndarray, held_at: np.ndarray | None = None) -> np.ndarray:
        """(times, inputs). A held input is read at `held_at`, which says the side of a jump."""
        values = np.empty((len(times), len(self._known)))
        for column, (spline, (own, known)) in enumerate(
            zip(self._splines, self._known, strict=True)
        ):
            if spline:
                values[:, column] = spline(np.clip(times, own[0], own[-1]))
            else:
                places = own.searchsorted(times if held_at is None else held_at, "right")
                values[:, column] = known[np.maximum(places - 1, 0)]
        return values
