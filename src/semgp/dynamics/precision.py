"""How precisely a state is measured: its size, its last digit, and the shape of its noise."""

import math
from typing import NamedTuple

import numpy as np

from semgp.dynamics import tuning


def size_of(values: np.ndarray) -> float:
    """Of a state, but for a large offset."""
    largest, span = float(np.nanmax(abs(values))), float(np.nanmax(values) - np.nanmin(values))
    return min(largest, 100 * span) or largest or 1.0


def precision_of(values: np.ndarray) -> float:
    """The error that writing the values down has left, or that computing them would."""
    known, size = values[~np.isnan(values)], size_of(values)
    for digit in 10.0 ** (math.floor(math.log10(size)) - np.arange(1, 7)):
        if (abs(known / digit - np.rint(known / digit)) < 1e-4).all() and np.ptp(known):
            return float(digit) / math.sqrt(12)
    return tuning.PRECISION * size


class NoiseShape(NamedTuple):
    """The noise follows a power of the state, down to `floor` times the largest."""

    power: float = 0.0
    floor: float = 0.0

    def along(self, path: np.ndarray) -> np.ndarray:
        return np.hypot((abs(path) / (abs(path).max() or 1.0)) ** self.power, self.floor)


def likeliest_shape(path: np.ndarray, residuals: np.ndarray, precision: float) -> NoiseShape:
    """Constant, or growing as that of counts does, or in proportion. A residual may be NaN."""
    is_known = ~np.isnan(residuals)
    errors = np.hypot(residuals[is_known], precision)
    errors /= errors.max()

    def cost(shape: NoiseShape) -> float:
        sizes = shape.along(path)[is_known]
        squares = (errors / sizes) ** 2
        squares = np.minimum(squares, tuning.OUTLIER**2 * squares.mean())
        nats = len(sizes) / 2 * math.log(squares.mean()) + np.log(sizes).sum()
        return float(nats) + tuning.RELATIVE_NOISE_NATS * (shape.power > 0)

    growing = (NoiseShape(power, floor) for power in (1.0, 0.5) for floor in tuning.NOISE_FLOORS)
    return min((NoiseShape(), *growing), key=cost)
