"""Survival rules: plain Python that gives each of the parents and children a score.

The `pool.count` lowest scores survive, with ties drawn at random. Tournaments in the next
generation compare the same scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from semgp.jit.compile import kernel
from semgp.operators.differences import count_apart
from semgp.operators.pool import Pool, Rule, Survivors, needs_of
from semgp.pareto.dominance import distinct_front, dominator_count
from semgp.pareto.spread import crowding, neighbour_room


def best_of_all(pool: Pool) -> np.ndarray:
    return pool.loss


@dataclass(frozen=True)
class ChildrenAndElite:
    elite: int = 1

    def __call__(self, pool: Pool) -> np.ndarray:
        scores = pool.loss.copy()
        scores[scores[: pool.parents].argsort(kind="stable")[self.elite :]] = np.inf
        return scores


@dataclass(frozen=True)
class WithoutDuplicates:
    """Of members with equal semantics, all but the smallest go behind every distinct member."""

    rule: Rule = best_of_all

    @property
    def needs(self) -> tuple[str, ...]:
        return needs_of(self.rule)

    def __call__(self, pool: Pool) -> np.ndarray | Survivors:
        order = np.lexsort((pool.sizes, pool.loss))
        kept = np.sort(order[np.unique(pool.signatures[order], return_index=True)[1]])
        answer = self.rule(distinct := pool.take(kept))
        pool.state[kept], pool.on_front[kept] = distinct.state, distinct.on_front
        if isinstance(answer, Survivors):
            return answer._replace(rows=kept[answer.rows])
        scores = np.full(len(order), np.inf)
        scores[kept] = answer
        return scores


def objective_crowding(pool: Pool, objectives: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return crowding(objectives, ranks)


def nearest_neighbours(pool: Pool, objectives: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Zitzler's density estimate and truncation, in place of crowding."""
    return neighbour_room(objectives, ranks, pool.count)


def pivot_of(objectives: np.ndarray, ranks: np.ndarray) -> int:
    """The first-front member with the largest finite crowding distance, or else an extreme.

    As in the paper, the distance is not normalised. Members at one point count once, or the copies
    of an isolated point would make it look crowded.
    """
    front = np.flatnonzero(ranks == 0)
    front = (
        front[distinct_front(objectives[front])] if np.isfinite(objectives[front]).all() else front
    )
    room = crowding(objectives[front], ranks[front], normalised=False)
    return int(front[np.where(np.isfinite(room), room, -1).argmax()])


@kernel
def _distances(semantics: Any, pivot: int, threshold: float, out: Any) -> None:
    for member in range(len(out)):
        out[member] = count_apart(semantics[member], semantics[pivot], threshold)


@dataclass(frozen=True)
class PivotDistance:
    """On how many cases a member's output differs from the pivot's by more than `threshold`."""

    threshold: float = 0.5
    needs = ("semantics",)

    def __call__(self, pool: Pool, ranks: np.ndarray) -> np.ndarray:
        distances, pivot = np.empty(len(ranks)), pivot_of(pool.objectives, ranks)
        _distances(pool.semantics, pivot, float(self.threshold), distances)
        return distances


@dataclass(frozen=True)
class RankThenSpread:
    """Pareto rank, then room among equals: NSGA-II, SPEA2 and their semantic forms.

    With a `distance`, crowding is taken over it alone (SBCD). With `distance_is_objective` it is
    also a third objective, to be maximised, and the ranks are taken again (SBCDO).
    """

    rank: Callable[[np.ndarray], np.ndarray] = dominator_count
    spread: Callable[[Pool, np.ndarray, np.ndarray], np.ndarray] = objective_crowding
    distance: Callable[[Pool, np.ndarray], np.ndarray] | None = None
    distance_is_objective: bool = False

    @property
    def needs(self) -> tuple[str, ...]:
        return needs_of(self.distance) + needs_of(self.spread)

    def __call__(self, pool: Pool) -> np.ndarray | Survivors:
        # Against size, copies of the shortest programs are never dominated, and would take over.
        return WithoutDuplicates(self._scores)(pool) if pool.trades_size else self._scores(pool)

    def _scores(self, pool: Pool) -> np.ndarray:
        ranks, spread_over = self.rank(pool.objectives), pool.objectives
        if self.distance is not None:
            spread_over = self.distance(pool, ranks)[:, None]
            if self.distance_is_objective:
                third = np.where(np.isfinite(pool.loss), -spread_over[:, 0], np.inf)
                ranks = self.rank(np.column_stack([pool.objectives, third]))
        pool.on_front[:] = (ranks == 0) & np.isfinite(pool.loss)
        return ranks + 1 / (3 + self.spread(pool, spread_over, ranks))
