"""A table laid out for the interpreter."""

import numpy as np

from semgp.evaluation.machine import vector_length, vector_stride
from semgp.jit.memory import aligned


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
    for place, tile in enumerate(tiles):
        span = slice(place * rows, (place + 1) * rows)
        taken = span if order is None else np.sort(order[span])
        used = len(y[span])
        tile[:-2, :used], tile[-2, :used], tile[-1, :used] = X[taken].T, y[taken], weights[taken]
        # Padding repeats a real row, with no weight, so it cannot make a program undefined.
        tile[:-1, used:], tile[-1, used:] = tile[:-1, :1], 0
    return tiles
