"""Sharing each round between exact recovery, the additive search and grafting.

Effort is counted and never timed, so the speed of the machine cannot change a result.
"""

import math
from collections.abc import Callable

import numpy as np

from semgp.auto import tuning
from semgp.data.dataset import Dataset
from semgp.selection.choosing import NEARLY_EXACT

RECOVERY, SUMS, GRAFTING = range(3)


class Scheduler:
    """Each search gets a fixed share, and more by what it has lately gained for its effort."""

    def __init__(self, data: Dataset, is_on: list[bool], enumerates: bool) -> None:
        is_tiny = data.rows <= tuning.TINY_TABLE
        self._is_on = np.array(is_on) & [True, True, not is_tiny]
        self._may_graft = is_on[GRAFTING] and data.rows >= tuning.LEAST_GRAFTED_ROWS
        self._beside_enumeration = None
        if is_tiny and enumerates:
            self._beside_enumeration = (
                tuning.LAB_ROUND if len(data.features) > 1 else tuning.CURVE_ROUND
            )
        self.state = np.zeros((3, len(is_on)))  # rows: gains, effort spent, effort owed

    def plan(
        self, is_rounded: bool, unexplained: float, rows: int, is_noise: Callable[[], bool] = bool
    ) -> tuning.Round:
        """`rows` are those that the sums see, and `is_noise` tests what the best formula leaves."""
        prior = tuning.PRIOR_SHARES[is_rounded, unexplained < tuning.LAW_LIKE]
        if (
            not self._beside_enumeration
            and NEARLY_EXACT < unexplained < tuning.LAW_LIKE
            and is_noise()
        ):
            prior = tuning.NOISY_LAW_SHARES
        plan = self._beside_enumeration or self._shared_out(prior, rows)
        is_clean = unexplained < tuning.ALL_BUT_EXACT and not is_rounded
        if is_clean and self._may_graft and not self._is_on[GRAFTING]:
            return plan._replace(grafts=tuning.GRAFTS_ON_A_TINY_TABLE)
        return plan

    def _shared_out(self, prior: tuple[float, ...], rows: int) -> tuning.Round:
        efforts = np.array(tuning.EFFORTS)
        efforts[SUMS] *= max(1, rows / tuning.SEARCH_ROWS)
        gains, spent, owed = self.state
        shares = self._is_on * prior
        shares /= shares.sum()
        payoffs = gains / (spent + tuning.ROUND_EFFORT)
        shares += tuning.LEARNT_WEIGHT * payoffs / (payoffs.sum() + tuning.LEAST_PAYOFF)
        owed += tuning.ROUND_EFFORT * shares / shares.sum()
        counts = np.floor(owed / efforts + 1e-9)
        counts[GRAFTING] *= counts[GRAFTING] >= tuning.LEAST_GRAFTS
        owed -= counts * efforts
        gains *= tuning.MEMORY
        spent[:] = tuning.MEMORY * spent + counts * efforts
        return tuning.Round(*map(int, counts))

    def credit(self, search: int, before: float, after: float) -> None:
        """With a fall in the share of the deviance that the best formula leaves."""
        if self._is_on[search] and after < before:
            self.state[0, search] += math.log(before / max(after, before / math.e))
