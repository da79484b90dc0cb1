"""Noise that is not constant: in proportion to the target, heavy-tailed, or yet to be found out.

Near a given formula each is weighted least squares, which is how it is searched and fitted.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression
from semgp.objectives.constants import Fit, Fitter, free_places
from semgp.objectives.families import Relative
from semgp.objectives.likelihoods import Normal, Objective
from semgp.problems.table import TableProblem

_DEGREES_OF_FREEDOM = 3.0  # of Student's t
_HEAVY_TAILS_PRIOR = 3.0  # nats by which the data must favour them
_LEAST_RATIO = 1.5  # of the largest target to the smallest, for proportional noise to differ
_SCALE_STEPS, _REWEIGHTINGS, _SETTLED = 40, 8, 1e-4
_OUTLIER = 6.0  # times the scale of the noise


@dataclass(frozen=True)
class _Reweighted(Normal):
    fits_the_mean = False

    def measure(
        self, outputs: np.ndarray, data: Dataset, constants: int
    ) -> tuple[float, np.ndarray]:
        """The deviance, and the row weights under which least squares has the same slope there."""
        raise NotImplementedError

    def fitter(self, data: Dataset) -> Fitter:
        return _ReweightingFitter(data, self)

    def for_sums(self, data: Dataset, pilot: Expression | None) -> tuple[Objective, Dataset]:
        outputs = data.y if pilot is None else data.evaluate([pilot])[0]
        weighted = replace(data, weights=self.measure(outputs, data, 0)[1])
        return Normal().adapted_to(weighted), weighted


class _ReweightingFitter(Fitter):
    """Iteratively reweighted least squares, which ends at the likelihood's maximum."""

    def __init__(self, data: Dataset, objective: _Reweighted) -> None:
        unit = objective.standard_scale(data)[1]
        super().__init__(data, objective.criterion(np.float64, 0.0, unit), unit)
        self._objective = objective

    def _measure(self, expression: Expression) -> tuple[float, np.ndarray]:
        outputs, constants = self.data.evaluate([expression])[0], len(free_places(expression))
        with np.errstate(all="ignore"):
            deviance, weights = self._objective.measure(outputs, self.data, constants)
        return deviance if deviance < math.inf else math.inf, weights

    def deviance(self, expression: Expression) -> float:
        return self._measure(expression)[0]

    def fit(
        self,
        expression: Expression,
        free: Sequence[int],
        steps: int = 30,
        linear: Sequence[int] = (),
    ) -> Fit:
        deviance, weights = self._measure(expression)
        best = Fit(expression, deviance, np.full(len(free), np.inf))
        for _ in range(max(1, min(_REWEIGHTINGS, steps // 2))):
            self.set_weights(weights / weights.mean())
            found = super().fit(best.expression, free, steps, linear)
            deviance, weights = self._measure(found.expression)
            gain = 1 - deviance / best.deviance if best.deviance else 0.0
            if not gain > -_SETTLED:
                break
            scale = found.deviance / deviance if deviance else 1.0
            with np.errstate(over="ignore"):
                best = Fit(found.expression, deviance, found.variances / (scale or 1.0))
            if gain < _SETTLED:
                break
        return best


@dataclass(frozen=True)
class Proportional(_Reweighted):
    """Noise in proportion to the prediction, by the gamma deviance. It is unbiased for the mean."""

    fits_the_mean, degree, distribution = True, 0.0, "gamma"
    finding = "The noise grows in proportion to the target, so relative errors were minimised."

    @property
    def name(self) -> str:
        return "relative"

    def check_target(self, y: np.ndarray) -> None:
        Relative().check_target(y)

    def adapted_to(self, data: Dataset) -> Self:
        self.check_target(data.y)
        return super().adapted_to(self._weighted(data))

    def _weighted(self, data: Dataset) -> Dataset:
        return self.for_sums(data, None)[1]

    def measure(
        self, outputs: np.ndarray, data: Dataset, constants: int
    ) -> tuple[float, np.ndarray]:
        excess = (data.y - outputs) / outputs
        # The difference of the two terms loses all its digits where they are tiny.
        by_row = np.where(abs(excess) < 1e-5, excess * excess, 2 * (excess - np.log1p(excess)))
        # A wild prediction must not silence its own row, or drown the others.
        sizes = abs(data.y) / np.clip(np.nan_to_num(1 + excess, nan=1.0), 0.1, 10)
        sizes = np.where(excess > -1, sizes, abs(data.y))
        return float(data.unit_weights @ by_row), data.unit_weights * (
            sizes.min() / sizes
        ) ** 2 + 1e-300

    def offset(self, data: Dataset) -> float:
        return float(np.log(abs(data.y)).sum())

    def variance(self, means: np.ndarray) -> np.ndarray:
        return means**2

    def for_templates(self) -> Objective:
        return Relative()

    def problem(self, data: Dataset) -> TableProblem:
        return super().problem(self._weighted(data))


@dataclass(frozen=True)
class HeavyTailed(_Reweighted):
    """Student's t. Its deviance is the squared error that normal noise would be as likely with."""

    sets_rows_aside = True
    finding = "The noise has heavy tails, so rows far from the formula counted for less."

    @property
    def name(self) -> str:
        return "heavy-tailed"

    def _scaled_errors(
        self, outputs: np.ndarray, data: Dataset, constants: int
    ) -> tuple[np.ndarray, float]:
        """Squared errors over the squared scale of the noise, and that squared scale."""
        squares = data.unit_weights * ((data.y - outputs) / self.standard_scale(data)[1]) ** 2
        spare, middle = (
            max(1, data.rows - constants),
            min(data.rows - 1, (data.rows + constants) // 2),
        )
        variance = float(np.partition(squares, middle)[middle]) + 1e-26
        for _ in range(_SCALE_STEPS):
            change = (
                (_DEGREES_OF_FREEDOM + 1)
                * np.sum(squares / (_DEGREES_OF_FREEDOM * variance + squares))
                / spare
            )
            variance = variance * change**1.5 + 1e-26  # the power only hastens it
            if not abs(change - 1) > 1e-3:
                break
        return squares / variance, variance

    def measure(
        self, outputs: np.ndarray, data: Dataset, constants: int
    ) -> tuple[float, np.ndarray]:
        nu, rows, spare = _DEGREES_OF_FREEDOM, data.rows, max(1, data.rows - constants)
        scaled, variance = self._scaled_errors(outputs, data, constants)
        if not np.isfinite(variance):
            return math.inf, data.unit_weights
        normalising = math.lgamma(nu / 2) - math.lgamma((nu + 1) / 2) + math.log(nu / 2) / 2
        beyond_normal = (nu + 1) / 2 * np.log1p(scaled / nu).sum() + rows * normalising - spare / 2
        deviance = spare * variance * np.exp(2 * beyond_normal / rows)
        return float(deviance), data.unit_weights / (nu + scaled)

    def for_sums(self, data: Dataset, pilot: Expression | None) -> tuple[Objective, Dataset]:
        """Outliers are all but left out, or their weighted errors would hide every small gain."""
        scaled = self._scaled_errors(
            data.evaluate([pilot or (float(np.median(data.y)),)])[0], data, 0
        )[0]
        weighted = replace(
            data, weights=data.unit_weights / (1 + scaled / _OUTLIER**2) ** 3 + 1e-300
        )
        return Normal().adapted_to(weighted), weighted

    def offset(self, data: Dataset) -> float:
        return super().offset(data) + _HEAVY_TAILS_PRIOR

    def dispersion(self, means: np.ndarray, data: Dataset) -> float:
        nu, variance = _DEGREES_OF_FREEDOM, self._scaled_errors(means, data, 0)[1]
        return variance * self.standard_scale(data)[1] ** 2 * (nu + 3) / (nu + 1)

    def outliers(self, formula: Expression, data: Dataset) -> Sequence[int]:
        scaled = self._scaled_errors(data.evaluate([formula])[0], data, len(free_places(formula)))[
            0
        ]
        return (-scaled).argsort(kind="stable")[: np.count_nonzero(scaled > _OUTLIER**2)].tolist()


@dataclass(frozen=True)
class UnknownNoise(Normal):
    """Least squares, unless the data favours another kind of noise."""

    def for_templates(self) -> Objective:
        return Normal()

    def alternatives(self, data: Dataset) -> list[Objective]:
        kinds: list[Objective] = [Normal(), HeavyTailed()]
        sizes, has_one_sign = abs(data.y), not data.y.min() <= 0 <= data.y.max()
        # Weights say already how the noise differs from row to row.
        if has_one_sign and data.weights is None and sizes.max() > _LEAST_RATIO * sizes.min():
            kinds.append(Proportional())
        return [each.adapted_to(data) for each in kinds]
