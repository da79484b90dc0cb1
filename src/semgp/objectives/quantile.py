"""A quantile of the target, by the pinball loss."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from semgp.data.dataset import Dataset
from semgp.evaluation.losses import pinball
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import Primitive
from semgp.objectives.likelihoods import Normal, Objective, Standardised

_LEAST_SCALE = 0.3  # of a row's noise, as a share of the mean
_BANDWIDTH = 1.0  # in the errors' deviations, for a table of one row


def _density(scores: np.ndarray) -> np.ndarray:
    return np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)


@dataclass(frozen=True)
class Quantile(Standardised):
    """The best prediction has this `share` of the targets below it."""

    loss: Primitive = pinball(0.5)
    share: float = 0.5
    degree, follows_pilot = 1.0, True

    @classmethod
    def at(cls, share: float) -> Quantile:
        return cls(pinball(share), share=share)

    @property
    def name(self) -> str:
        return f"quantile {self.share:g}"

    def likelihood_scale(self, rows: float) -> float:
        """As under normal noise, where a far quantile rests on few of the rows."""
        return rows * float(_density(ndtri(self.share))) ** 2 / (self.share * (1 - self.share))

    def for_sums(self, data: Dataset, pilot: Expression | None) -> tuple[Objective, Dataset]:
        """Least squares on a Newton step of the smoothed loss. With no pilot, on the target."""
        if pilot is not None and np.isfinite(outputs := data.evaluate([pilot])[0]).all():
            data = self._stepped(outputs, data)
        return Normal().adapted_to(data), data

    def _stepped(self, outputs: np.ndarray, data: Dataset) -> Dataset:
        errors, weights = data.y - outputs, data.unit_weights
        sizes = abs(errors - np.median(errors))
        if not np.median(sizes):
            return data
        # The noise often grows with the prediction, and the step must grow with it.
        trend = (outputs - outputs.mean()) / (outputs.std() + 1e-300)
        scales = np.maximum(1 + trend * (trend @ sizes) / sizes.sum(), _LEAST_SCALE)
        width = _BANDWIDTH * 1.5 * np.median(sizes / scales) * data.rows**-0.2 * scales
        # Smoothing must not move the quantile, so the kernel is centred where it is met.
        shifts = np.linspace(-3, 3, 61) + np.quantile(errors / width, self.share)
        shares = [weights @ ndtr(each - errors / width) / data.rows for each in shifts]
        scores = np.interp(self.share, shares, shifts) - errors / width
        steps = width * (self.share - ndtr(scores)) / (weights @ _density(scores) / data.rows)
        return replace(
            data, y=outputs + steps + shifts[len(shifts) // 2] * width, weights=weights / scales
        )
