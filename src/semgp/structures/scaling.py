"""Shifting and scaling a table, so that a search in float32 works the same in any units."""

import math
from dataclasses import replace

import numpy as np

from semgp.data.dataset import Dataset, spread_of
from semgp.expressions.expression import Expression, Feature, substitute
from semgp.expressions.primitives import ADD, DIV, MUL, SUB
from semgp.structures.base import Structure

_MEASURED_ROWS = 10_000
# A column is shifted if its mean is this many deviations from zero: always, or only if it must be.
_OFFSET, _EXTREME_OFFSET = 100, 1e4
_EXTREME_DIGITS = 5


class Scaled(Structure):
    """The search sees (column - shift) / scale, and (target - centre) / unit.

    With `sparingly`, only extreme columns are touched, and they are scaled by a power of ten, so
    that a formula without constants can still be exact.
    """

    def __init__(
        self, data: Dataset, centre: float = 0.0, unit: float = 1.0, sparingly: bool = False
    ) -> None:
        self.centre, self.unit = centre, unit
        measured = data.X[:: max(1, data.rows // _MEASURED_ROWS)]
        self._shifts, self._scales = _shifts_and_scales(measured, sparingly)
        self.data = self.scale(data)
        # Each feature of the search in terms of the user's, and the other way round.
        self.meanings: dict[Feature, Expression] = {}
        self._inverses: dict[Feature, Expression] = {}
        columns = zip(data.features, self._shifts.tolist(), self._scales.tolist(), strict=True)
        for each, shift, scale in columns:
            if (shift, scale) != (0, 1):
                self.meanings[each] = (
                    each,
                    *(shift, SUB) * (shift != 0),
                    *(scale, DIV) * (scale != 1),
                )
                self._inverses[each] = (
                    each,
                    *(scale, MUL) * (scale != 1),
                    *(shift, ADD) * (shift != 0),
                )

    def scale(self, data: Dataset) -> Dataset:
        y = data.y if (self.centre, self.unit) == (0, 1) else (data.y - self.centre) / self.unit
        return replace(data, X=self.scale_columns(data.X), y=y)

    def scale_columns(self, X: np.ndarray) -> np.ndarray:
        unchanged = not self._shifts.any() and (self._scales == 1).all()
        return X if unchanged else (X - self._shifts) / self._scales

    def inner_size(self, nodes: int) -> int:
        """The longest formula that stays within `nodes` once each leaf's scaling is written out."""
        leaf = max(map(len, self.meanings.values()), default=1)
        return max(1, (2 * nodes - leaf + 1) // (leaf + 1))

    def outer(self, inner: Expression) -> Expression:
        line = (self.unit, MUL, self.centre, ADD) * ((self.centre, self.unit) != (0, 1))
        return (*substitute(inner, self.meanings), *line)

    def inner(self, formula: Expression) -> Expression:
        line = (self.centre, SUB, self.unit, DIV) * ((self.centre, self.unit) != (0, 1))
        return (*substitute(formula, self._inverses), *line)


def _shifts_and_scales(X: np.ndarray, sparingly: bool) -> tuple[np.ndarray, np.ndarray]:
    spreads, means = spread_of(X), X.mean(axis=0, dtype=np.float64)
    shifts, limit = np.zeros(X.shape[1]), _EXTREME_OFFSET if sparingly else _OFFSET
    for column in np.flatnonzero((np.abs(means) > limit * spreads) & (spreads > 0)):
        low, high = float(X[:, column].min()), float(X[:, column].max())
        shifts[column] = _round_number_below(low, high - low) if low else 0.0
    sizes = np.hypot(means - shifts, spreads)
    sizes[sizes == 0] = 1
    if not sparingly:
        return shifts, sizes
    digits = np.floor(np.log10(sizes))
    return shifts, np.where(np.abs(digits) > _EXTREME_DIGITS, 10**digits, 1.0)


def _round_number_below(low: float, span: float) -> float:
    """The roundest number a little below `low`: the likeliest origin of a column with an offset."""
    for digit in range(math.floor(math.log10(abs(low))), -330, -1):
        origin = (math.ceil(low / 10.0**digit) - 1) * 10.0**digit
        if 0 < low - origin <= 2 * span:
            return origin
    return low
