"""Who came from whom. Each member is a weighted sum of its ancestors' first trees and blocks."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from semgp.geometric.breeding import NONE

_PRUNED_FROM = 200_000  # ancestors


class Ancestry:
    """An ancestor's row holds its two parents' rows and its own tree's number. Each may be NONE."""

    def __init__(self, size: int) -> None:
        first = np.full((size, 3), NONE)
        first[:, 2] = np.arange(size)
        self._links, self._shares = [first], [np.ones(size)]
        self.members, self._count, self._limit = np.arange(size), size, _PRUNED_FROM

    def add(self, origins: np.ndarray, shares: np.ndarray, first_number: int) -> None:
        places, is_crossed = np.arange(len(origins)), origins[:, 1] != NONE
        links = self.members[origins]
        links[~is_crossed, 1], links[:, 2] = (
            NONE,
            np.where(origins[:, 2], first_number + places, NONE),
        )
        self._links.append(links)
        self._shares.append(np.where(is_crossed, shares, 1.0))
        self.members, self._count = self._count + places, self._count + len(places)

    @property
    def is_crowded(self) -> bool:
        return self._count > self._limit

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """They are never changed, so they stay true of the rows that they hold."""
        self._links, self._shares = [np.vstack(self._links)], [np.concatenate(self._shares)]
        return self._links[0], self._shares[0]

    def adopt(self, links: np.ndarray, shares: np.ndarray, members: np.ndarray) -> None:
        self._links, self._shares, self.members, self._count = (
            [links],
            [shares],
            members,
            len(links),
        )
        self._limit = max(_PRUNED_FROM, 2 * len(links))

    def prune(self, also: np.ndarray) -> np.ndarray:
        """Forget all but the ancestors of the members and of `also`, whose new rows it returns."""
        (links, shares), newest = self.arrays(), np.union1d(self.members, also)
        is_kept = np.zeros(len(links) + 1, bool)
        is_kept[NONE] = True
        while len(newest := newest[~is_kept[newest]]):
            is_kept[newest] = True
            newest = np.unique(links[newest, :2])
        rows, kept = np.append(np.cumsum(is_kept[:-1]) - 1, NONE), is_kept[:-1]
        self.adopt(np.c_[rows[links[kept, :2]], links[kept, 2]], shares[kept], rows[self.members])
        return rows[also]


def weighted_parts(links: np.ndarray, shares: np.ndarray, row: int) -> Iterator[tuple[int, float]]:
    """(number, weight) of each tree and block of one member, the latest first."""
    weights: dict[int, Any] = defaultdict(float, {row: 1.0})
    waiting = [-row]
    while waiting:
        weight = weights.pop(row := -heapq.heappop(waiting))
        *parents, number = links[row].tolist()
        if number != NONE:
            yield number, weight
        for parent, share in zip(parents, (shares.item(row), 1 - shares.item(row)), strict=True):
            if parent != NONE:
                if parent not in weights:
                    heapq.heappush(waiting, -parent)
                weights[parent] += weight * share
