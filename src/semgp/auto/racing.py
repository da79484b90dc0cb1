"""Racing on a long table: sums evolve on a small sample, and get more rows when they need them."""

import math

import numpy as np

from semgp.auto import tuning
from semgp.data.dataset import Dataset


class Race:
    """A sample is used up once the best sum stops improving on the rest of the table."""

    def __init__(self, data: Dataset, is_on: bool) -> None:
        most = min(data.rows, tuning.MOST_RACED_ROWS, tuning.MOST_RACED_CELLS // len(data.features))
        fewer = [each for each in tuning.RACED_ROWS if 2 * each <= most]
        usual = min(data.rows, tuning.SEARCH_ROWS)
        self._samples = [*fewer, max(most, usual)] if is_on else [usual]
        self._stage, self._to_beat, self._stalled = 0, math.inf, 0

    @property
    def rows(self) -> int:
        return self._samples[self._stage]

    @property
    def is_over(self) -> bool:
        return self._stage + 1 == len(self._samples)

    def moves_on(self, unexplained: float, generations: int) -> bool:
        """After so many more generations, whose best sum leaves this share on the table."""
        self._stalled += generations
        if unexplained < self._to_beat:
            self._to_beat, self._stalled = tuning.RACE_PROGRESS * unexplained, 0
        if self._stalled < tuning.RACE_PATIENCE[self._stage]:
            return False
        self._stage, self._stalled = self._stage + 1, 0
        return True

    def state(self) -> np.ndarray:
        return np.array([self._stage, self._to_beat, self._stalled])

    def restore(self, state: np.ndarray) -> None:
        self._stage, self._to_beat, self._stalled = int(state[0]), float(state[1]), int(state[2])
