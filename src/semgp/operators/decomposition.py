"""MOEA/D (Zhang and Li, 2007): each member works on its own weighting of the objectives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from semgp.jit.compile import kernel
from semgp.jit.random import random_index
from semgp.operators.interface import selection
from semgp.operators.pool import Pool, Survivors, needs_of
from semgp.pareto.dominance import dominator_count

_LEAST_WEIGHT = 1e-6  # or a member at an end of the front could drift in the other objective


@lru_cache(maxsize=16)
def weight_vectors(count: int, objectives: int) -> np.ndarray:
    """The finest even lattice on the simplex that fits, and random points for the rest."""
    steps = 0
    while comb(steps + objectives, objectives - 1) <= count:
        steps += 1
    cuts = np.array(list(combinations(range(steps + objectives - 1), objectives - 1)))
    ends = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-1, steps + objectives - 1))
    lattice = (np.diff(ends) - 1) / steps if steps else np.empty((0, objectives))
    return np.vstack(
        [lattice, np.random.RandomState(0).dirichlet([1] * objectives, count - len(lattice))]
    )


@lru_cache(maxsize=16)
def neighbourhoods(count: int, objectives: int, size: int) -> np.ndarray:
    """For each member, those with the nearest weights, itself among them."""
    from scipy.spatial import KDTree

    weights = weight_vectors(count, objectives)
    return KDTree(weights).query(weights, range(1, 1 + min(size, count)))[1].astype(np.int64)


def _find_neighbours(search: Any, options: Any) -> dict[str, np.ndarray]:
    count, objectives = (
        search.population.count,
        search.problem.objectives + options["added_objectives"],
    )
    return {"table": neighbourhoods(count, objectives, options["size"])}


@selection(prepare=_find_neighbours, limits={"size": (1, 1_000_000), "added_objectives": (0, 1)})
def neighbour(
    run: Any,
    mate: int,
    size: int = 20,
    added_objectives: int = 0,
    table: Any = np.empty((0, 0), np.int64),  # noqa: B008
) -> Any:
    """A random one of the `size` members whose weights are nearest to those of the child."""
    return table[min(run.child, len(table) - 1), random_index(run, table.shape[1])]


@kernel
def _tchebycheff(point: Any, weights: Any) -> float:
    worst = 0.0
    for at in range(len(point)):
        worst = max(worst, max(weights[at], _LEAST_WEIGHT) * point[at])
    return worst


@kernel
def _update(
    points: Any, weights: Any, table: Any, most: int, is_new: Any, holders: Any, scores: Any
) -> None:
    count = len(holders)
    for member in range(count):
        scores[member] = _tchebycheff(points[member], weights[member])
    for child in range(count, len(points)):
        replaced = 0
        for member in table[child - count]:
            score = _tchebycheff(points[child], weights[member])
            if is_new[child] and replaced < most and score <= scores[member] and score < np.inf:
                holders[member], scores[member], replaced = child, score, replaced + 1


@dataclass(frozen=True)
class Decomposition:
    """Each child in turn replaces the neighbours that it is no worse than, on their own weights.

    A `distance` from the pivot is one more objective, to be maximised (SBCDO).
    """

    neighbours: int = 20
    most_replaced: int | None = None  # by one child
    distance: Callable[[Pool, np.ndarray], np.ndarray] | None = None

    @property
    def needs(self) -> tuple[str, ...]:
        return needs_of(self.distance)

    def __call__(self, pool: Pool) -> Survivors:
        points, ranks = pool.objectives, dominator_count(pool.objectives)
        if self.distance is not None:
            points = np.c_[
                points, np.where(np.isfinite(pool.loss), -self.distance(pool, ranks), np.inf)
            ]
            ranks = dominator_count(points)
        shape, is_new = (pool.count, points.shape[1]), np.ones(len(points), bool)
        if pool.trades_size:  # or copies of a few short programs would fill the population
            is_new[:] = False
            is_new[np.unique(pool.signatures * 31 + pool.sizes, return_index=True)[1]] = True
        holders, scores = np.arange(pool.count), np.empty(pool.count)
        table, most = neighbourhoods(*shape, self.neighbours), self.most_replaced or pool.count
        _update(
            _normalised(points, ranks == 0),
            weight_vectors(*shape),
            table,
            most,
            is_new,
            holders,
            scores,
        )
        kept = np.unique(holders)
        pool.on_front[kept] = dominator_count(points[kept]) == 0
        return Survivors(holders, scores)


def _normalised(points: np.ndarray, is_on_front: np.ndarray) -> np.ndarray:
    """0 is the best value of each objective, and 1 its worst on the front."""
    with np.errstate(invalid="ignore"):
        ideal, spans = points.min(axis=0), np.ptp(points[is_on_front], axis=0)
        return np.nan_to_num(
            (points - ideal) / np.where(spans > 0, spans, 1), nan=np.inf, posinf=np.inf
        )
