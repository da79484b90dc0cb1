"""Least squares along a series, where each equation joins only a few neighbouring unknowns.

Givens rotations take one equation at a time, as a square-root Kalman filter does. They stay
accurate when some equations weigh a billion times as much as others.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtbtrs

from semgp.jit.compile import inlined, kernel
from semgp.jit.memory import pointer, start_of


class Elimination(NamedTuple):
    triangle: np.ndarray  # (unknowns, width): each row of R, from its diagonal on
    explained: np.ndarray  # (unknowns, sides)
    # (equations, sides): what the earlier equations did not predict, in its standard deviations.
    innovations: np.ndarray
    shares: np.ndarray  # for each equation: its own deviation, over that of its innovation

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.triangle[:, 0]).sum())

    def solution(self, weights: np.ndarray) -> np.ndarray:
        """For that weighted sum of the right-hand sides."""
        return dtbtrs(self.triangle.T, self.explained @ weights, uplo="L", trans="T")[0]


@inlined
def _rotate(kept_at: int, new_at: int, count: int, cosine: float, sine: float) -> None:
    kept, new = pointer(kept_at, np.float64), pointer(new_at, np.float64)
    for i in range(count):
        kept[i], new[i] = cosine * kept[i] + sine * new[i], cosine * new[i] - sine * kept[i]


@kernel
def _eliminate(
    band: np.ndarray,
    firsts: np.ndarray,
    sides: np.ndarray,
    triangle: np.ndarray,
    top: np.ndarray,
    shares: np.ndarray,
) -> None:
    width, count = band.shape[1], sides.shape[1]
    for row in range(len(band)):
        for offset in range(min(width, len(triangle) - firsts[row])):
            entry = band[row, offset]
            if entry != 0:
                at = firsts[row] + offset
                scale = 1 / math.sqrt(triangle[at, 0] * triangle[at, 0] + entry * entry)
                cosine, sine = triangle[at, 0] * scale, entry * scale
                shares[row] *= cosine
                kept, new = start_of(triangle) + 8 * at * width, start_of(band) + 8 * row * width
                _rotate(kept, new + 8 * offset, width - offset, cosine, sine)
                kept, new = start_of(top) + 8 * at * count, start_of(sides) + 8 * row * count
                _rotate(kept, new, count, cosine, sine)


def eliminate(band: np.ndarray, firsts: np.ndarray, sides: np.ndarray, size: int) -> Elimination:
    """Row i of `band` multiplies the unknowns from `firsts[i]` on, which must never fall.

    `band` and the right-hand `sides` are in row order, and are overwritten.
    """
    assert band.flags.c_contiguous and sides.flags.c_contiguous
    triangle, top = np.zeros((size, band.shape[1])), np.zeros((size, sides.shape[1]))
    shares = np.ones(len(band))
    _eliminate(band, firsts, sides, triangle, top, shares)
    return Elimination(triangle, top, sides, shares)
