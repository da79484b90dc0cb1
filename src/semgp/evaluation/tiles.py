"""A table laid out for the interpreter."""

import numpy as np

from semgp.evaluation.machine import vector_length, vector_stride
from semgp.jit.memory import aligned

_CELLS_AT_ONCE = 1 << 16


def tile_table(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    rows: int,
    element: type,
    order: np.ndarray | None = None,
) -> np.ndarray:
    """(tiles, columns + 2, padded `rows`): the features, then the target and the weight."""
    stride = vector_stride(vector_length(rows, element), element)
    tiles = aligned((-(-len(y) // rows), X.shape[1] + 2, stride), element)
    first, at_once = 0, max(1, _CELLS_AT_ONCE // (rows * tiles.shape[1]))
    while first < len(tiles):
        count = min(at_once, len(y) // rows - first) or 1
        span, part = slice(first * rows, (first + count) * rows), tiles[first : first + count]
        taken = span if order is None else np.sort(order[span].reshape(count, -1)).ravel()
        used, first = len(y[span]) // count, first + count
        part[:, :-2, :used] = X[taken].reshape(count, used, X.shape[1]).transpose(0, 2, 1)
        part[:, -2, :used], part[:, -1, :used] = (
            x[taken].reshape(count, used) for x in (y, weights)
        )
        # Padding repeats a real row, with no weight, so it cannot make a program undefined.
        part[:, :-1, used:], part[:, -1, used:] = part[:, :-1, :1], 0
    return tiles
