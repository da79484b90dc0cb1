"""Counts, positive amounts and proportions: likelihoods with a link, as in a GLM.

The size of the noise is estimated, since real counts vary more than Poisson's law allows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from semgp.data.dataset import Dataset
from semgp.errors import SemgpError
from semgp.evaluation.losses import built_in, losses_of
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import ADD, DIV, EXP, LOG, NEG, SUB, Primitive
from semgp.jit.plugins import Operator
from semgp.objectives.criteria import criterion_from
from semgp.objectives.likelihoods import Bernoulli, Objective, pearson_dispersion
from semgp.problems.table import RegressionProblem, TableProblem

_PILOT_ROWS, _PILOT_COLUMNS, _PILOT_STEPS, _LONGEST_STEP = 4096, 40, 8, 2.0
_LEAST_EVIDENCE_ROWS = 20
_START_SHARE = 0.1  # of the way to the mean, which keeps a target of 0 off the edge of its range


@built_in
def poisson(log_mean: float, count: float) -> Any:
    """Near a perfect fit a series takes over, where the exact form would lose its digits."""
    t = log_mean - math.log(count) if count > 0 else log_mean
    series = t * t * (1 + t * (1 / 3 + t * (1 / 12 + t / 60)))
    exact = 2 * (math.exp(t) - 1 - t)
    return count * (series if abs(t) < 0.02 else exact) if count > 0 else 2 * math.exp(t)


@built_in
def _poisson_slope(log_mean: float, count: float) -> Any:
    return count - math.exp(log_mean)


@built_in
def _poisson_curvature(log_mean: float, count: float) -> Any:
    return math.exp(log_mean) + np.float32(1e-9)


@built_in
def gamma(log_mean: float, amount: float) -> Any:
    t = math.log(abs(amount)) - log_mean
    series = t * t * (1 + t * (1 / 3 + t * (1 / 12 + t / 60)))
    return series if abs(t) < 0.02 else 2 * (math.exp(t) - 1 - t)


@built_in
def _gamma_slope(log_mean: float, amount: float) -> Any:
    return abs(amount) * math.exp(-log_mean) - np.float32(1)


@built_in
def _gamma_curvature(log_mean: float, amount: float) -> Any:
    """Midway between the observed and the expected, so that no step is wild on either side."""
    return (abs(amount) * math.exp(-log_mean) + np.float32(1)) * np.float32(0.5)


@built_in
def proportion(log_odds: float, share: float) -> Any:
    small, rest = math.exp(-abs(log_odds)), 1 - share
    error = share - (1 if log_odds > 0 else small) / (1 + small)
    variance = small / ((1 + small) * (1 + small))
    loss = (log_odds * rest if log_odds > 0 else -log_odds * share) + math.log(1 + small)
    least = -share * math.log(share) - rest * math.log(rest) if share * rest > 0 else 0
    return error * error / variance if abs(error) < 1e-4 * variance else 2 * (loss - least)


@built_in
def _proportion_slope(log_odds: float, share: float) -> Any:
    return share - np.float32(1) / (np.float32(1) + math.exp(-log_odds))


@built_in
def _proportion_curvature(log_odds: float, share: float) -> Any:
    small = math.exp(-abs(log_odds))
    return small / ((np.float32(1) + small) * (np.float32(1) + small)) + np.float32(1e-9)


@dataclass(frozen=True)
class Family(Objective):
    """`loss` is one row's deviance. The link is the logarithm, unless a subclass says otherwise."""

    # It multiplies every deviance, so that a constant's is about 1 on each row.
    factor: float = 1.0

    has_link, fits_the_mean = True, True
    slope_and_curvature: ClassVar[tuple[Primitive, Primitive]]

    def adapted_to(self, data: Dataset) -> Self:
        null = losses_of(self.loss, np.full(data.rows, self.link(data.mean)), data.y)
        return replace(self, factor=data.rows / (float(data.unit_weights @ null) or data.rows))

    def standard_scale(self, data: Dataset) -> tuple[float, float]:
        return 0.0, 1.0

    def criterion(self, element: type, centre: float, unit: float) -> Operator:
        return criterion_from((self.loss, *self.slope_and_curvature), element, self.factor)

    def likelihood_scale(self, rows: float) -> float:
        return rows / 2

    def link(self, mean: Any) -> Any:
        return np.log(np.abs(mean) + 1e-300)

    def mean(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(outputs, 80))

    def output_for(self, formula: Expression) -> Expression:
        return (*formula, LOG)

    def formula_for(self, output: Expression) -> Expression:
        return (*output, EXP)

    def divergences(self, outputs: np.ndarray, means: np.ndarray) -> np.ndarray:
        return self.factor * losses_of(self.loss, outputs, means)

    def derivatives(self, outputs: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slope, curvature = (losses_of(each, outputs, means) for each in self.slope_and_curvature)
        return self.factor * slope, self.factor * curvature

    def dispersion(self, means: np.ndarray, data: Dataset) -> float:
        return pearson_dispersion(self, means, data)

    def linearised(self, data: Dataset, pilot: Expression | None) -> Dataset:
        start = self.link(data.y + _START_SHARE * (data.mean - data.y))
        outputs = start if pilot is None else data.evaluate([pilot])[0]
        return self.linearised_at(np.where(np.isfinite(outputs), outputs, start), data)

    def problem(self, data: Dataset) -> TableProblem:
        near = self.linearised(data, None)
        options: dict[str, Any] = {"columns": data.features, "weights": near.weights}
        return RegressionProblem(data.X, near.y, scaled=True, **options)

    def evidence_per_row(self, data: Dataset) -> float:
        """Where most counts are 0 or 1, the mean deviance understates the noise, by this ratio."""
        data = data.sample(_PILOT_ROWS, 0)
        standard = (data.X - data.X.mean(axis=0)) / (data.X.std(axis=0) + 1e-300)
        strongest = (-abs(data.y @ standard)).argsort()[: min(_PILOT_COLUMNS, data.rows // 10)]
        design = np.c_[np.ones(data.rows), standard[:, strongest].clip(-4, 4)]
        outputs = np.full(data.rows, self.link(data.mean))
        for _ in range(_PILOT_STEPS):
            near = self.linearised_at(outputs, data)
            weighted = design.T * near.unit_weights
            ridge = np.diag(np.r_[0, np.ones(len(strongest))])
            change = (
                design @ np.linalg.solve(weighted @ design + ridge, weighted @ near.y) - outputs
            )
            outputs += change / max(1, abs(change).max() / _LONGEST_STEP)
        deviance = data.unit_weights @ losses_of(self.loss, outputs, data.y) / data.rows
        ratio = deviance / (pearson_dispersion(self, self.mean(outputs), data) + 1e-300)
        return float(min(1.0, max(ratio, _LEAST_EVIDENCE_ROWS / data.rows)))


@dataclass(frozen=True)
class Poisson(Family):
    loss: Primitive = poisson
    slope_and_curvature, distribution = (_poisson_slope, _poisson_curvature), "counts"

    def check_target(self, y: np.ndarray) -> None:
        if y.min() < 0 or y.max() == 0:
            found = f"it goes down to {y.min():g}" if y.min() < 0 else "it is 0 on every row"
            raise SemgpError(f"loss='poisson' needs counts of 0 or more, and some above 0; {found}")

    def variance(self, means: np.ndarray) -> np.ndarray:
        return means


@dataclass(frozen=True)
class Gamma(Family):
    loss: Primitive = gamma
    slope_and_curvature, distribution = (_gamma_slope, _gamma_curvature), "gamma"

    def check_target(self, y: np.ndarray) -> None:
        if y.min() <= 0:
            raise SemgpError(
                f"loss='gamma' needs a target above 0, and it goes down to {y.min():g}; "
                "loss='poisson' allows 0"
            )

    def variance(self, means: np.ndarray) -> np.ndarray:
        return means**2


@dataclass(frozen=True)
class Relative(Gamma):
    """For a template: the gamma deviance, of a target that may be negative throughout."""

    is_negative: bool = False

    @property
    def name(self) -> str:
        return "relative"

    def check_target(self, y: np.ndarray) -> None:
        if y.min() <= 0 <= y.max():
            raise SemgpError(
                "loss='relative' needs a target that is never 0 and never changes sign"
            )

    def adapted_to(self, data: Dataset) -> Self:
        return replace(super().adapted_to(data), is_negative=data.mean < 0)

    def output_for(self, formula: Expression) -> Expression:
        return (*formula, *[NEG] * self.is_negative, LOG)

    def formula_for(self, output: Expression) -> Expression:
        return (*output, EXP, *[NEG] * self.is_negative)


@dataclass(frozen=True)
class Proportion(Family):
    loss: Primitive = proportion
    slope_and_curvature, distribution = (_proportion_slope, _proportion_curvature), "beta"

    def check_target(self, y: np.ndarray) -> None:
        if y.min() < 0 or y.max() > 1 or y.min() == 1 or y.max() == 0:
            raise SemgpError(
                f"loss='proportion' needs shares between 0 and 1, and these run from {y.min():g} "
                f"to {y.max():g}; divide percentages by 100, and give counts an exposure"
            )

    def link(self, mean: Any) -> Any:
        return Bernoulli().link(mean)

    def mean(self, outputs: np.ndarray) -> np.ndarray:
        return Bernoulli().mean(outputs)

    def output_for(self, formula: Expression) -> Expression:
        return (1.0, *formula, DIV, 1.0, SUB, LOG, NEG)

    def formula_for(self, output: Expression) -> Expression:
        return (1.0, 1.0, *output, NEG, EXP, ADD, DIV)

    def variance(self, means: np.ndarray) -> np.ndarray:
        return means * (1 - means)
