"""Rows to fit or to score, with all that is known about each."""

from typing import Any, NamedTuple

import numpy as np


class Rows(NamedTuple):
    """The fields are named as the arguments of an estimator's `fit`."""

    X: Any
    y: Any
    sample_weight: Any = None
    sigma: Any = None  # error bars
    groups: Any = None  # a label per row, shared by rows that are not independent

    def take(self, places: np.ndarray) -> "Rows":
        """For fields that are pandas' or NumPy's."""
        return Rows(*(None if each is None else each.take(places, axis=0) for each in self))

    @property
    def weights(self) -> np.ndarray | None:
        """Each row's weight in a score: `sample_weight / sigma^2`, on any scale."""
        weights = None if self.sample_weight is None else np.asarray(self.sample_weight, float)
        if self.sigma is None:
            return weights
        sigma = np.asarray(self.sigma, float)
        return (sigma.min() / sigma) ** 2 * (1 if weights is None else weights)
