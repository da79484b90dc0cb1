"""A fitted model as plain data. It decides in one of three ways:

- Regression has one front, and predicts `fronts[0].best.expression`.
- Two classes have one front. With `best = fronts[0].best`, a row is of the class
  `classes[fronts[0].positive]` if `best.expression >= best.threshold`, and else of the other.
  The probability of the positive class is `1 / (1 + exp(-best.log_odds))`.
- More classes have one front each, in the order of `classes`. The first class with the largest
  `best.log_odds` wins, and the probabilities are scaled to sum to 1.

A row on which a chosen `expression` is not finite has no prediction, and nor has one with a gap
in any of the `required_categories`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from semgp.data.schema import Schema
from semgp.expressions.expression import Expression, Feature, features_of
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import ADD, ATAN, DIV, MUL

Label = str | int | float | bool
Task = Literal["regression", "classification"]


class Calibration(NamedTuple):
    """From a formula's output to log-odds: `slope * output + intercept`.

    With a `scale`, `atan(output / scale)` stands for the output, which bounds its extremes.
    """

    slope: float = 1.0
    intercept: float = 0.0
    scale: float | None = None

    def applied_to(self, output: Expression) -> Expression:
        if self.scale is not None:
            output = (*output, self.scale, DIV, ATAN)
        return (self.slope, *output, MUL, self.intercept, ADD)


class OperatingPoint(NamedTuple):
    threshold: float
    sensitivity: float
    specificity: float


@dataclass(frozen=True)
class Candidate:
    """One formula of a front. A vote over the front is a formula too, and comes last."""

    expression: Expression
    # On the training rows: rmse, mae and r2; or sensitivity, specificity and auc.
    scores: Mapping[str, float]
    threshold: float = 0.0
    calibration: Calibration = Calibration()
    # Other thresholds that can be set without the training rows.
    curve: tuple[OperatingPoint, ...] = ()
    is_vote: bool = False

    @property
    def log_odds(self) -> Expression:
        return self.calibration.applied_to(self.expression)


class Scatter(NamedTuple):
    """Of new observations about a formula, as `semgp.model.scatter` reads it."""

    distribution: str
    dispersion: float  # the factor on that distribution's variance
    # A bound's normal score is `stretch` times Student's t, plus a correction.
    freedom: float
    stretch: float
    corrections: tuple[float, ...]


@dataclass(frozen=True)
class Uncertainty:
    formula: Parametric  # without the factor of an exposure
    errors: tuple[float, ...]  # of its values; 0 for one that is held
    # The covariance of its first values is this matrix times its transpose.
    root: tuple[tuple[float, ...], ...]
    freedom: float  # the residual degrees of freedom
    scatter: Scatter | None = None  # for a row whose weight is not known
    weighted_scatter: Scatter | None = None


@dataclass(frozen=True)
class Front:
    candidates: Sequence[Candidate]
    chosen: int
    # "size": error against size. "rates": sensitivity against specificity.
    trade_off: Literal["size", "rates"] = "size"
    # In classification: the positive class as an index into `classes`, and its share of the rows.
    positive: int = 0
    prevalence: float = 0.5
    # The noise model taken: "constant", "relative", "heavy-tailed", or a loss's name.
    noise: str = ""
    # Formulas that the data cannot tell from the chosen one. They need not be on the front.
    rivals: tuple[Expression, ...] = ()
    remarks: tuple[str, ...] = ()  # sentences on how the chosen one was selected
    starts: tuple[int, ...] = ()  # the rows that are the user's starting formulas
    uncertainties: Sequence[Uncertainty | None] = ()  # by row

    @property
    def uncertainty(self) -> Uncertainty | None:
        return self.uncertainties[self.chosen] if self.chosen < len(self.uncertainties) else None

    @property
    def best(self) -> Candidate:
        return self.candidates[self.chosen]

    def choosing(self, row: int) -> "Front":
        """Rivals and remarks are about the chosen formula, so they go when it does."""
        return self if row == self.chosen else replace(self, chosen=row, rivals=(), remarks=())


@dataclass(frozen=True)
class Model:
    task: Task
    target: str
    columns: tuple[str, ...]  # of the training table, in order, used or not
    fronts: tuple[Front, ...]
    classes: tuple[Label, ...] = ()  # sorted
    named: bool = True  # False if the training table had no column names
    schema: Schema = field(default_factory=dict)  # of the columns that any of its formulas reads
    template: str = ""
    knowledge: tuple[str, ...] = ()  # a sentence for each constraint that its formulas keep to
    bounds: tuple[float, float] = (-math.inf, math.inf)
    exposure: str | None = None  # the column that each of its formulas ends by multiplying with
    unit_weight: float | None = None  # the mean of `sample_weight / sigma^2`, if either was given

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {name: column.range for name, column in self.schema.items() if column.range}

    @property
    def required_categories(self) -> list[str]:
        """The text columns in use that had no gaps in training."""
        used = dict.fromkeys(feature.column for feature in self.features)
        return [name for name in used if name in self.schema and not self.schema[name].allows_gaps]

    @property
    def features(self) -> list[Feature]:
        """What the chosen formulas read."""
        return features_of(tuple(node for front in self.fronts for node in front.best.expression))
