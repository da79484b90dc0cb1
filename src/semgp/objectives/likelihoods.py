"""Objectives: what it means for a formula to fit, one class for each kind of noise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from semgp.data.dataset import Dataset, spread_of
from semgp.evaluation import losses
from semgp.expressions.custom import Snapshot
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import Primitive
from semgp.jit.plugins import Operator
from semgp.objectives.baseline import from_zero
from semgp.objectives.constants import Fitter
from semgp.objectives.criteria import (
    log_loss,
    logistic_criterion,
    reweighted_criterion,
    squared_criterion,
)
from semgp.problems.table import ClassificationProblem, RegressionProblem, TableProblem

_CELLS_AT_ONCE = 1_000_000
_ROBUST_FIT_ROWS, _ROBUST_FIT_STEPS = 4096, 8


@dataclass(frozen=True)
class Objective:
    """A likelihood whose deviance is the weighted sum of `loss(output, target)` over the rows.

    This class serves any loss. A subclass says what else is known about it, and everything above
    this package goes by those answers alone.
    """

    loss: Primitive
    # The loss sees outputs and targets as (value - centre) / unit.
    centre: float = 0.0
    unit: float = 1.0

    # Whether the size of the noise is estimated from the residuals. Only then can a fit be exact.
    has_free_scale: ClassVar[bool] = True
    # Whether one Newton step finds the best weights of a sum.
    is_quadratic: ClassVar[bool] = False
    # Whether the best constant is the one that predicts the target's mean.
    fits_the_mean: ClassVar[bool] = False
    # Whether some rows count for next to nothing, so that its weights depend on a good formula.
    sets_rows_aside: ClassVar[bool] = False
    # What to tell a user for whom this noise model was chosen among others.
    finding: ClassVar[str] = ""
    # Scaling an output and its target by s scales the loss by s to this power, if there is one.
    degree: ClassVar[float | None] = None
    # Whether `for_sums` is so rough a stand-in that it must follow the best formula as that moves.
    follows_pilot: ClassVar[bool] = False
    # Whether an output is the logarithm or the log-odds of the prediction, rather than itself.
    has_link: ClassVar[bool] = False
    # That of a new observation about the prediction: "normal", "gamma", "counts" or "beta".
    distribution: ClassVar[str] = "normal"
    # What a front trades: error against "size", or the two "rates" of a classifier.
    trade_off: ClassVar[Literal["size", "rates"]] = "size"

    @property
    def name(self) -> str:
        """What a model calls this noise."""
        return self.loss.name

    def alternatives(self, data: Dataset) -> list[Objective]:
        """The noise models among which model selection chooses, each adapted to `data`."""
        return [self]

    def check_target(self, y: np.ndarray) -> None:
        """Raise an error if this kind of noise cannot have given these values."""

    def adapted_to(self, data: Dataset) -> Self:
        """A copy with whatever depends on the table, such as a threshold, set from `data`."""
        return self

    def prepared_for(self, data: Dataset) -> Self:
        """Adapted to `data`, and with a loss of the user's made to start from 0."""
        adapted = self.adapted_to(data)
        if not isinstance(adapted.loss, Snapshot):
            return adapted
        seen = replace(data, y=(data.y - adapted.centre) / adapted.unit)
        return replace(adapted, loss=from_zero(adapted.loss, seen))

    def standard_scale(self, data: Dataset) -> tuple[float, float]:
        """The (centre, unit) in which outputs are of about size 1."""
        return data.mean, data.spread or 1.0

    def criterion(self, element: type, centre: float, unit: float) -> Operator:
        """The compiled deviance, for outputs and targets given as (value - centre) / unit."""
        shift, stretch = (centre - self.centre) / self.unit, unit / self.unit
        return reweighted_criterion(self.loss, element, shift, stretch)

    def likelihood_scale(self, rows: float) -> float:
        """Nats per unit of log deviance: midway between normal and Laplace noise by default."""
        return 0.75 * rows if self.has_free_scale else 0.0

    def offset(self, data: Dataset) -> float:
        """Nats to add to a score, so that it can be set against the other alternatives'."""
        return 0.0

    def for_sums(self, data: Dataset, pilot: Expression | None) -> tuple[Objective, Dataset]:
        """What the search for sums minimises in its place, near the formula `pilot`."""
        return self, data

    def link(self, mean: Any) -> Any:
        """The output that predicts this mean of the target."""
        return mean

    def mean(self, outputs: np.ndarray) -> np.ndarray:
        """The inverse of `link`."""
        return outputs

    def output_for(self, formula: Expression) -> Expression:
        """The formula for the output, from that for the mean."""
        return formula

    def formula_for(self, output: Expression) -> Expression:
        """The inverse of `output_for`."""
        return output

    def variance(self, means: np.ndarray) -> np.ndarray:
        """Of the noise about these means, up to a factor."""
        return np.ones(len(means))

    def dispersion(self, means: np.ndarray, data: Dataset) -> float:
        """The noise variance under which least squares would have this loss's standard errors.

        It is the sandwich estimate. A loss with a corner has no curvature on any one row, so the
        curvature is taken over a window that narrows as the rows grow.
        """
        weights, errors = data.unit_weights, data.y - means
        window = 2.5 * float(np.quantile(abs(errors), 0.6)) * data.rows**-0.2 + 1e-300
        steps = window * np.array([-1, -1e-3, 0, 1e-3, 1])[:, None]
        seen = (means + steps - self.centre) / self.unit, (data.y - self.centre) / self.unit
        far_below, below, middle, above, far_above = losses.losses_of(self.loss, *seen)
        curvature = weights @ (far_below + far_above - 2 * middle) / data.rows
        slopes = np.maximum(abs(above - middle), abs(middle - below)) / 1e-3
        return float(window**2 * (weights @ slopes**2) / data.rows / curvature**2)

    def for_templates(self) -> Objective:
        """What a template is fitted by in its place, which must need nothing but `criterion`."""
        return self

    def linearised(self, data: Dataset, pilot: Expression | None) -> Dataset:
        """A target and weights on which least squares is like this objective near `pilot`."""
        return self.for_sums(data, pilot)[1]

    def linearised_at(self, outputs: np.ndarray, data: Dataset) -> Dataset:
        """The working target and weights of a Newton step from these outputs."""
        slope, curvature = self.derivatives(outputs, data.y)
        return replace(data, y=outputs + slope / curvature, weights=data.unit_weights * curvature)

    def outliers(self, formula: Expression, data: Dataset) -> Sequence[int]:
        """The rows that had next to no say in the formula's fit, the furthest first."""
        return ()

    def strata(self, y: np.ndarray) -> np.ndarray | None:
        """Classes of rows, numbered from 0, that must each be well represented in a sample."""
        return None

    def divergences(self, outputs: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Per row: the deviance to expect if `means` were the truth, up to a constant."""
        return (outputs - means) ** 2

    def derivatives(self, outputs: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Minus half the slope of `divergences` in the outputs, and half its curvature."""
        return means - outputs, np.ones(len(outputs))

    def fitter(self, data: Dataset) -> Fitter:
        unit = self.standard_scale(data)[1]
        return Fitter(data, self.criterion(np.float64, 0.0, unit), unit)

    def for_trees(self) -> Objective:
        """What the methods that evolve whole trees minimise in its place."""
        return self

    def problem(self, data: Dataset) -> TableProblem:
        """The engine's problem for those methods, on the target as the loss sees it."""
        y, options = (data.y - self.centre) / self.unit, {"loss": self.loss, "scaled": True}
        # float32 is twice as fast, but is safe only on a target of about size 1.
        options["dtype"] = np.float64 if (self.centre, self.unit) == (0, 1) else np.float32
        return RegressionProblem(data.X, y, columns=data.features, weights=data.weights, **options)  # type: ignore[arg-type]

    def front_points(
        self, expressions: Sequence[Expression], data: Dataset, threads: int
    ) -> np.ndarray | None:
        """Two errors per formula, for a front that does not trade deviance against size."""
        return None


@dataclass(frozen=True)
class Standardised(Objective):
    """A loss of the error alone, which is then best measured in the target's deviation."""

    def adapted_to(self, data: Dataset) -> Self:
        centre, unit = self.standard_scale(data)
        return replace(self, centre=centre, unit=unit)


@dataclass(frozen=True)
class Normal(Standardised):
    """Least squares."""

    loss: Primitive = losses.squared
    is_quadratic, fits_the_mean, degree = True, True, 2.0

    @property
    def name(self) -> str:
        return "constant"

    def criterion(self, element: type, centre: float, unit: float) -> Operator:
        return squared_criterion(element)

    def likelihood_scale(self, rows: float) -> float:
        return rows / 2

    def offset(self, data: Dataset) -> float:
        return data.rows * math.log(self.standard_scale(data)[1])

    def dispersion(self, means: np.ndarray, data: Dataset) -> float:
        return pearson_dispersion(self, means, data)


def pearson_dispersion(objective: Objective, means: np.ndarray, data: Dataset) -> float:
    squares = (data.y - means) ** 2 / (objective.variance(means) + 1e-300)
    return float(data.unit_weights @ squares) / data.rows


@dataclass(frozen=True)
class Laplace(Standardised):
    """Least absolute errors."""

    loss: Primitive = losses.absolute
    degree = 1.0


@dataclass(frozen=True)
class Huber(Objective):
    """Squared up to `threshold` and linear beyond: by default, a robust line's median error."""

    loss: Primitive = losses.huber
    threshold: float | None = None

    def adapted_to(self, data: Dataset) -> Self:
        threshold = self.threshold or _median_linear_error(data.sample(_ROBUST_FIT_ROWS, 0))
        return replace(self, centre=data.mean, unit=threshold)


def _median_linear_error(data: Dataset) -> float:
    spread = float(spread_of(data.y)) or 1.0
    y, columns = (data.y - data.mean) / spread, data.X - data.X.mean(axis=0)
    design, roots = np.c_[np.ones(len(y)), columns / (spread_of(data.X) + 1e-300)], np.ones(len(y))
    for _ in range(_ROBUST_FIT_STEPS):
        errors = np.abs(y - design @ np.linalg.lstsq(design * roots[:, None], y * roots)[0])
        roots = (errors + 1e-6) ** -0.5
    return spread * (float(np.median(errors)) + 1e-6)


@dataclass(frozen=True)
class Bernoulli(Objective):
    """One class against the rest. The output is the log-odds."""

    loss: Primitive = log_loss
    has_free_scale, fits_the_mean, degree = False, True, 0.0

    def standard_scale(self, data: Dataset) -> tuple[float, float]:
        return 0.0, 1.0

    def criterion(self, element: type, centre: float, unit: float) -> Operator:
        return logistic_criterion(element)

    def link(self, mean: Any) -> Any:
        inside = np.clip(mean, 1e-15, 1 - 1e-15)
        return np.log(inside) - np.log1p(-inside)

    def mean(self, outputs: np.ndarray) -> np.ndarray:
        return (1 + np.tanh(outputs / 2)) / 2

    def variance(self, means: np.ndarray) -> np.ndarray:
        """A class's formula gives log-odds, so this is the variance on that scale."""
        return 1 / self.derivatives(means, means)[1]

    def dispersion(self, means: np.ndarray, data: Dataset) -> float:
        return 1.0

    def linearised(self, data: Dataset, pilot: Expression | None) -> Dataset:
        return self.linearised_at(data.evaluate([pilot or (float(self.link(data.mean)),)])[0], data)

    def strata(self, y: np.ndarray) -> np.ndarray | None:
        return (y > 0.5).view(np.int8)

    def divergences(self, outputs: np.ndarray, means: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # a formula may be undefined on a row
            return 2 * (np.logaddexp(0, outputs) - means * outputs)

    def derivatives(self, outputs: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self.mean(outputs)
        return means - probabilities, probabilities * (1 - probabilities) + 1e-9

    def for_trees(self) -> Objective:
        return Rates()


@dataclass(frozen=True)
class Rates(Bernoulli):
    """The 2019 paper's two objectives. An output of 0 or more predicts the class."""

    trade_off = "rates"

    def problem(self, data: Dataset) -> TableProblem:
        return ClassificationProblem(data.X, data.y, columns=data.features, weights=data.weights)

    def front_points(
        self, expressions: Sequence[Expression], data: Dataset, threads: int
    ) -> np.ndarray | None:
        """The rates of false alarms and of misses."""
        rare = data.unit_weights * data.y
        common, step = data.unit_weights - rare, max(1, _CELLS_AT_ONCE // data.rows)
        points = np.empty((len(expressions), 2))
        for first in range(0, len(expressions), step):
            outputs, part = (
                data.evaluate(expressions[first : first + step], threads),
                points[first:][:step],
            )
            part[:, 0] = np.einsum("fr,r", outputs >= 0, common) / common.sum()
            part[:, 1] = np.einsum("fr,r", outputs < 0, rare) / rare.sum()
            part[~np.isfinite(outputs).all(axis=1)] = np.inf
        return points
