"""Shifting and scaling columns for a search, and writing that back into its formulas."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import ADD, DIV, MUL, SUB


def spread_of(values: np.ndarray) -> np.ndarray:
    """The standard deviation of each column, without squaring anything huge or tiny."""
    centred = values - values.mean(axis=0, dtype=np.float64)
    size = np.abs(centred).max(axis=0)
    return (centred / np.where(size > 0, size, 1)).std(axis=0) * size


def _round_number_below(low: float, span: float) -> float:
    """The roundest number a little below `low`: the likeliest origin of a column with an offset."""
    for digit in range(math.floor(math.log10(abs(low))), -330, -1):
        origin = (math.ceil(low / 10.0**digit) - 1) * 10.0**digit
        if 0 < low - origin <= 2 * span:
            return origin
    return low


@dataclass(frozen=True)
class Conditioning:
    """The search sees (column - shift) / scale."""

    shifts: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, offset_limit: float, always_scale: bool) -> "Conditioning":
        """Shift columns whose mean is over `offset_limit` deviations from zero.

        Without `always_scale`, only extreme columns are scaled, and by a power of ten.
        """
        spreads, means = spread_of(X), X.mean(axis=0, dtype=np.float64)
        shifts = np.zeros(X.shape[1])
        for column in np.flatnonzero((np.abs(means) > offset_limit * spreads) & (spreads > 0)):
            low, high = float(X[:, column].min()), float(X[:, column].max())
            shifts[column] = _round_number_below(low, high - low) if low else 0.0
        sizes = np.hypot(means - shifts, spreads)
        sizes[sizes == 0] = 1
        if always_scale:
            return cls(shifts, sizes)
        digits = np.floor(np.log10(sizes))
        return cls(shifts, np.where(np.abs(digits) > 5, 10**digits, 1.0))

    def apply(self, X: np.ndarray) -> np.ndarray:
        unchanged = not self.shifts.any() and (self.scales == 1).all()
        return X if unchanged else (X - self.shifts) / self.scales

    def meanings(self, features: Sequence[Feature]) -> dict[Feature, Expression]:
        """What each feature of the search stands for, in the user's units."""
        rows = zip(features, self.shifts.tolist(), self.scales.tolist(), strict=True)
        return {
            feature: (feature, *((shift, SUB) * (shift != 0)), *((scale, DIV) * (scale != 1)))
            for feature, shift, scale in rows
            if shift != 0 or scale != 1
        }

    def inverses(self, features: Sequence[Feature]) -> dict[Feature, Expression]:
        """Each of the user's features, in terms of the search's."""
        rows = zip(features, self.shifts.tolist(), self.scales.tolist(), strict=True)
        return {
            feature: (feature, *((scale, MUL) * (scale != 1)), *((shift, ADD) * (shift != 0)))
            for feature, shift, scale in rows
            if shift != 0 or scale != 1
        }
