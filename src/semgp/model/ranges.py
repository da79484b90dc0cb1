"""The ranges that a model's columns had in training, and finding rows outside them."""

from typing import NamedTuple

import numpy as np

from semgp.data import Frame
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Feature
from semgp.jit.compile import kernel
from semgp.model.model import Model

_RANGED_KINDS = "number", "days"
_DATE_DAYS = 3_650, 3_000_000  # from 1970: fewer may be a duration, and more are past the year 9999
_TILE_ROWS = 256
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)
_FIRST_COLUMN = np.zeros(1, int)


def column_ranges(data: Dataset) -> dict[str, tuple[float, float]]:
    """The values that fill gaps are medians, and so within range."""
    ends = zip(data.features, data.ranges.tolist(), strict=True)
    return {each.column: (low, high) for each, (low, high) in ends if each.kind in _RANGED_KINDS}


class Outside(NamedTuple):
    """The rows on which one column leaves its training range."""

    feature: Feature
    rows: int
    first_row: int  # from 0

    def describe(self, model: Model) -> str:
        low, high = (_shown(end, self.feature) for end in model.ranges[self.feature.column])
        return (
            f"column {self.feature.column!r} is outside its training range, {low} to {high}, on "
            f"{self.rows:,} row(s), first on row {self.first_row + 1}"
        )


class RangeCheck:
    """The ranges of what the chosen formulas read, each widened by `margin` times its width."""

    def __init__(self, model: Model, margin: float) -> None:
        self._columns = model.columns
        ranges = model.ranges
        self._features = [
            each for each in model.features if each.kind in _RANGED_KINDS and each.column in ranges
        ]
        ends = [ranges[each.column] for each in self._features]
        widened = [
            (low - margin * (high - low), high + margin * (high - low)) for low, high in ends
        ]
        self._limits = np.array(widened, float).reshape(-1, 2)
        self._places = np.array([model.columns.index(each.column) for each in self._features], int)

    def outside(self, frame: Frame) -> list[Outside]:
        array, found = frame.array, []
        if not self._features:
            return []
        # One pass over an array, where a pass per column would read it many times.
        if array is not None and array.dtype in _FLOATS and frame.columns == self._columns:
            if not _count_outside(array, self._places, self._limits):
                return []
        for at, feature in enumerate(self._features):
            values, limits = frame.read(feature), self._limits[at : at + 1]
            if count := _count_outside(values[:, None], _FIRST_COLUMN, limits):
                is_outside = (values < limits[0, 0]) | (values > limits[0, 1])
                found.append(Outside(feature, count, int(is_outside.argmax())))
        return found


@kernel
def _count_outside(table: np.ndarray, places: np.ndarray, limits: np.ndarray) -> int:
    count = 0
    for start in range(0, len(table), _TILE_ROWS):
        last = min(start + _TILE_ROWS, len(table))
        for at in range(len(places)):
            place, low, high = np.uint64(places[at]), limits[at, 0], limits[at, 1]
            for row in range(np.uint64(start), np.uint64(last)):  # unsigned: no test for negatives
                count += (table[row, place] < low) | (table[row, place] > high)
    return count


def _shown(end: float, feature: Feature) -> str:
    if feature.kind == "days" and _DATE_DAYS[0] < abs(end) < _DATE_DAYS[1]:
        return str(np.datetime64(int(end // 1), "D"))
    return f"{end:.12g}" + " days" * (feature.kind == "days")
