"""Pareto ranks for any number of objectives. Lower is better, and 0 means not dominated."""

from typing import Any

import numpy as np

from semgp.jit.compile import inner, kernel

# Up to this many points, comparing all pairs in vector registers beats any tree.
_BLOCK = 1024


@kernel
def _number_levels(values: np.ndarray, order: np.ndarray, levels: np.ndarray) -> None:
    level = 0
    for place in range(len(order)):
        level += place > 0 and values[order[place]] != values[order[place - 1]]
        levels[order[place]] = level


def levels_of(values: np.ndarray) -> np.ndarray:
    """Each value's place among the distinct ones."""
    values, levels = np.ascontiguousarray(values), np.empty(len(values), np.int64)
    _number_levels(values, values.argsort(), levels)
    return levels


class _Points:
    """The distinct points in lexicographic order, in which only earlier ones can dominate."""

    def __init__(self, objectives: np.ndarray) -> None:
        self.of_member, *rest = (levels_of(column) for column in np.asarray(objectives).T)
        for levels in rest:
            self.of_member = levels_of(self.of_member * len(levels) + levels)
        self.copies = np.bincount(self.of_member)
        self.rest = np.zeros((max(2, len(rest)), len(self.copies)), np.int32)
        for row, levels in zip(self.rest, rest, strict=False):
            row[self.of_member] = levels

    def over_dominators(self, weights: np.ndarray) -> np.ndarray:
        return _total(self.rest, weights)

    def over_dominated(self, weights: np.ndarray) -> np.ndarray:
        return _total(self.rest.max() - self.rest[:, ::-1], weights[::-1].copy())[::-1]


def _total(rest: np.ndarray, weights: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(weights), np.int64)
    if len(rest) > 2:
        _add_over_all_pairs(np.ascontiguousarray(rest), weights, totals)
        return totals
    _add_within_blocks(rest[0], rest[1], weights, totals)
    if len(weights) > _BLOCK:
        order = (rest[0].astype(np.int64) * len(weights) + np.arange(len(weights))).argsort()
        _add_across_blocks(order, rest[1], weights, totals, np.empty(rest[1].max() + 2, np.int64))
    return totals


@kernel
def _add_within_blocks(second: Any, third: Any, weights: Any, totals: Any) -> None:
    for point in range(len(weights)):
        first, total = point - point % _BLOCK, 0
        a, b, w = second[first:point], third[first:point], weights[first:point]
        for other in range(len(w)):
            total += w[other] * ((a[other] <= second[point]) & (b[other] <= third[point]))
        totals[point] = total


@inner
def _mark_dominators(rest: Any, point: int, beats: Any) -> None:
    for other in range(point):
        beats[other] = True
    for levels in rest:
        for other in range(point):
            beats[other] &= levels[other] <= levels[point]


@kernel
def _add_over_all_pairs(rest: Any, weights: Any, totals: Any) -> None:
    beats = np.empty(len(weights), np.bool_)
    for point in range(len(weights)):
        _mark_dominators(rest, point, beats)
        for other in range(point):
            totals[point] += weights[other] * beats[other]


@kernel
def _add_across_blocks(order: Any, third: Any, weights: Any, totals: Any, tree: Any) -> None:
    """For halves of doubling length, sweep the second objective with a Fenwick tree."""
    half = _BLOCK
    while half < len(order):
        for middle in range(half, len(order), 2 * half):
            for node in range(len(tree)):
                tree[node] = 0
            for point in order:
                if middle - half <= point < middle + half:
                    _visit(tree, third[point] + 1, point < middle, weights[point], totals[point:])
        half *= 2


@inner
def _visit(tree: Any, node: int, adding: bool, weight: int, total: Any) -> None:
    while adding and node < len(tree):
        tree[node] += weight
        node += node & -node
    while not adding and node > 0:
        total[0] += tree[node]
        node -= node & -node


def dominator_count(objectives: np.ndarray) -> np.ndarray:
    """The 2019 paper's NSGA-II rank (Eq. 2)."""
    points = _Points(objectives)
    return points.over_dominators(points.copies)[points.of_member]


def dominator_strength(objectives: np.ndarray) -> np.ndarray:
    """SPEA2's raw fitness: over a point's dominators, the sum of how many each dominates.

    Eq. 3 of the 2019 paper prints this relation backwards.
    """
    points = _Points(objectives)
    strengths = points.over_dominated(points.copies)
    return points.over_dominators(strengths * points.copies)[points.of_member]


def front_number(objectives: np.ndarray) -> np.ndarray:
    """Deb's non-dominated sorting."""
    points = _Points(objectives)
    fronts = np.zeros(len(points.copies), np.int32)
    _peel(points.rest, fronts)
    return fronts[points.of_member].astype(np.int64)


@kernel
def _peel(rest: Any, fronts: Any) -> None:
    beats = np.empty(len(fronts), np.bool_)
    for point in range(len(fronts)):
        _mark_dominators(rest, point, beats)
        front = 0
        for other in range(point):
            front = max(front, (fronts[other] + 1) * beats[other])
        fronts[point] = front


def distinct_front(objectives: np.ndarray) -> np.ndarray:
    """The first member at each non-dominated point, by rising first objective."""
    if objectives.shape[1] != 2:
        first = np.unique(_Points(objectives).of_member, return_index=True)[1]
        return first[(dominator_count(objectives[first]) == 0) & (objectives[first, 0] < np.inf)]
    order = np.lexsort(objectives.T[::-1])
    second = objectives[order, 1]
    return order[second < np.r_[np.inf, np.minimum.accumulate(second)[:-1]]]
