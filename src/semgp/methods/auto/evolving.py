"""The engine method that evolves sums of terms."""

from dataclasses import dataclass

import numpy as np

from semgp.engine.method import Method
from semgp.operators.selection import tournament
from semgp.operators.survival import Pool
from semgp.terms.improving import grow_sum, improve_sums


@dataclass(frozen=True)
class BestOfEachSize:
    """Sums take turns by size class, so that short ones live on beside long ones."""

    width: int

    def __call__(self, pool: Pool) -> np.ndarray:
        order = pool.loss.argsort(kind="stable")
        classes, signatures = (pool.sizes // self.width).tolist(), pool.signatures.tolist()
        taken: dict[int, int] = {}
        seen, turns = set(), np.empty(len(order))
        for member in order.tolist():
            if signatures[member] in seen:
                turns[member] = len(order)
            else:
                turns[member] = taken[classes[member]] = taken.get(classes[member], -1) + 1
                seen.add(signatures[member])
        kept = np.lexsort((pool.loss, turns))[: pool.count]
        scores = np.full(len(order), np.inf)
        scores[kept] = pool.loss[kept]
        return scores


def sums_method(
    size: int, max_size: int, base: np.ndarray, niche_width: int, **effort: int
) -> Method:
    return Method(
        name="auto",
        population_size=size,
        initialiser=grow_sum(base=base, **effort),
        selection=tournament(size=3),
        crossover=improve_sums(**effort),
        crossover_rate=1.0,
        survival=BestOfEachSize(niche_width),
        max_size=max_size,
        max_depth=1000,
    )
