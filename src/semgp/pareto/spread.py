"""How much room a point has among others of its rank. More is better."""

from typing import Any

import numpy as np

from semgp.jit.compile import inner, kernel
from semgp.pareto.dominance import levels_of


def crowding(values: np.ndarray, ranks: np.ndarray, normalised: bool = True) -> np.ndarray:
    """Deb's crowding distance over the columns of `values`, within each rank."""
    count, groups = len(ranks), levels_of(ranks)
    room, members = np.zeros(count), np.arange(count)
    for column in np.ascontiguousarray(values.T, np.float64):
        # With the index in the key there are no ties, so every sorting method agrees.
        order = ((groups * count + levels_of(column)) * count + members).argsort()
        _add_gaps(column, groups, order, normalised, room)
    return room


@kernel
def _add_gaps(values: Any, groups: Any, order: Any, normalised: bool, room: Any) -> None:
    first = 0
    for last in range(len(order)):
        if last + 1 < len(order) and groups[order[last + 1]] == groups[order[last]]:
            continue
        room[order[first]] = room[order[last]] = np.inf
        span = values[order[last]] - values[order[first]]
        unit = span if normalised else 1.0
        for place in range(first + 1, last if 0 < span < np.inf else 0):
            room[order[place]] += (values[order[place + 1]] - values[order[place - 1]]) / unit
        first = last + 1


def neighbour_room(objectives: np.ndarray, ranks: np.ndarray, count: int) -> np.ndarray:
    """Zitzler's SPEA2: the distance to the k-th neighbour, k being the root of the pool's size.

    If more than `count` points are non-dominated, those that truncation removes get -1.
    """
    points = np.nan_to_num(objectives, posinf=1e100)
    finite = objectives[np.isfinite(objectives).all(axis=1)]
    spans = np.ptp(finite, axis=0) if len(finite) else np.ones(points.shape[1])
    points = points / np.where(spans > 0, spans, 1)
    from scipy.spatial import KDTree, distance_matrix

    neighbour = min(int(len(points) ** 0.5), len(points) - 1) + 1
    room: np.ndarray = KDTree(points).query(points, [neighbour])[0][:, 0]
    best = np.flatnonzero(ranks == 0)
    if len(best) > count:
        distances = distance_matrix(points[best], points[best])
        np.fill_diagonal(distances, np.inf)
        alive = np.ones(len(best), np.bool_)
        _truncate(distances, distances.argsort(axis=1, kind="stable"), alive, count)
        room[best[~alive]] = -1
    return room


@inner
def _is_more_crowded(distances: Any, nearest: Any, alive: Any, a: int, b: int) -> bool:
    """Whether a's sorted distances to the living come before b's."""
    i = j = 0
    while True:
        while i < len(alive) and not alive[nearest[a, i]]:
            i += 1
        while j < len(alive) and not alive[nearest[b, j]]:
            j += 1
        if i == len(alive) or j == len(alive):
            return False
        if distances[a, nearest[a, i]] != distances[b, nearest[b, j]]:
            return distances[a, nearest[a, i]] < distances[b, nearest[b, j]]
        i, j = i + 1, j + 1


@kernel
def _truncate(distances: Any, nearest: Any, alive: Any, count: int) -> None:
    for _ in range(len(alive) - count):
        worst = -1
        for point in range(len(alive)):
            if not alive[point] or (worst >= 0 and distances[point, worst] == 0):
                continue
            if worst < 0 or _is_more_crowded(distances, nearest, alive, point, worst):
                worst = point
        alive[worst] = False
