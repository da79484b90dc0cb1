"""Sharing each round between exact recovery, the additive search and grafting.

Effort is counted and never timed, so the speed of the machine cannot change a result.
"""

from collections.abc import Callable

import numpy as np

from semgp.auto import tuning
from semgp.data.dataset import Dataset
from semgp.selection.choosing import NEARLY_EXACT

RECOVERY, SUMS, GRAFTING = range(3)


class Scheduler:
    """The shares follow from what kind of table the best formula so far makes this out to be."""

    def __init__(self, data: Dataset, is_on: list[bool], enumerates: bool) -> None:
        is_tiny = data.rows <= tuning.TINY_TABLE
        self._is_on = np.array(is_on) & [True, True, not is_tiny]
        self._may_graft = is_on[GRAFTING] and data.rows >= tuning.LEAST_GRAFTED_ROWS
        self._beside_enumeration = None
        if is_tiny and enumerates:
            self._beside_enumeration = (
                tuning.LAB_ROUND if len(data.features) > 1 else tuning.CURVE_ROUND
            )
        self.owed = np.zeros(len(is_on))  # the effort that each search has yet to be given

    def plan(
        self, is_rounded: bool, unexplained: float, rows: int, is_noise: Callable[[], bool]
    ) -> tuning.Round:
        """`rows` are those that the sums see, and `is_noise` tests what the best formula leaves."""
        if (plan := self._beside_enumeration) is None:
            is_law = unexplained < tuning.LAW_LIKE
            is_noisy_law = is_law and unexplained > NEARLY_EXACT and is_noise()
            shares = tuning.NOISY_LAW_SHARES if is_noisy_law else tuning.SHARES[is_rounded, is_law]
            plan = self._shared_out(self._is_on * shares, rows)
        is_clean = unexplained < tuning.ALL_BUT_EXACT and not is_rounded
        if is_clean and self._may_graft and not self._is_on[GRAFTING]:
            return plan._replace(grafts=tuning.GRAFTS_ON_A_TINY_TABLE)
        return plan

    def _shared_out(self, shares: np.ndarray, rows: int) -> tuning.Round:
        efforts = np.array(tuning.EFFORTS)
        efforts[SUMS] *= max(1, rows / tuning.SEARCH_ROWS)
        self.owed += tuning.ROUND_EFFORT * shares / shares.sum()
        counts = np.floor(self.owed / efforts + 1e-9)
        counts[GRAFTING] *= counts[GRAFTING] >= tuning.LEAST_GRAFTS
        self.owed -= counts * efforts
        return tuning.Round(*map(int, counts))
