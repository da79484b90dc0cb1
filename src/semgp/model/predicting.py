"""Applying a model to rows."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from semgp.data import Frame
from semgp.data.cells import level_text
from semgp.errors import ExtrapolationWarning
from semgp.formula import Formula
from semgp.model.model import Model
from semgp.model.ranges import RangeCheck

# As a share of a range's width. Every test fold has rows just past the edge of its training rows.
_WARNING_MARGIN = 0.1


class Predictor:
    """A model made ready to run. It raises nothing for undefined rows, but marks them."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.model,)

    @cached_property
    def formulas(self) -> list[Formula]:
        return [Formula(front.best.expression) for front in self.model.fronts]

    @cached_property
    def _text_columns(self) -> list[str]:
        used = {feature.column for feature in self.model.features if feature.kind == "equals"}
        return [column for column in self.model.levels if column in used]

    @cached_property
    def _range_check(self) -> RangeCheck:
        return RangeCheck(self.model, _WARNING_MARGIN)

    def outputs(self, frame: Frame, n_jobs: int | None = 1) -> tuple[list[np.ndarray], np.ndarray]:
        """Each chosen formula's output, and the indices of the undefined rows, which hold NaN."""
        outputs = [formula.evaluate(frame, n_jobs) for formula in self.formulas]
        defined = np.isfinite(outputs[0])
        for output in outputs[1:]:
            defined &= np.isfinite(output)
        if defined.all():
            return outputs, _NO_ROWS
        for output in outputs:
            output[~defined] = np.nan
        return outputs, np.flatnonzero(~defined)

    def decisions(self, outputs: list[np.ndarray]) -> np.ndarray:
        """With two classes, above 0 for the second; with more, each class's log-odds."""
        if len(outputs) > 1:
            return self.log_odds(outputs)
        front = self.model.fronts[0]
        margin = outputs[0] - front.best.threshold
        margin[margin == 0] = np.finfo(float).tiny  # the threshold itself is positive
        return margin if front.positive else -margin

    def class_indices(self, outputs: list[np.ndarray]) -> np.ndarray:
        """Arbitrary on undefined rows."""
        if len(outputs) > 1:
            return self.log_odds(outputs).argmax(axis=1)
        front = self.model.fronts[0]
        reached = outputs[0] >= front.best.threshold
        return (reached if front.positive else ~reached).view(np.uint8)

    def probabilities(self, outputs: list[np.ndarray]) -> np.ndarray:
        """An array (rows, classes)."""
        log_odds = self.log_odds(outputs)
        with np.errstate(over="ignore", invalid="ignore"):
            if len(outputs) == 1:
                signs = [1.0, -1.0] if self.model.fronts[0].positive else [-1.0, 1.0]
                return 1 / (1 + np.exp(log_odds * signs))
            logs = -np.logaddexp(0, -log_odds)
            shares = np.exp(logs - logs.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)

    def unseen_categories(self, frame: Frame) -> list[str]:
        """A sentence for each column that holds a category which training did not."""
        sentences = []
        for column in self._text_columns:
            found = {level_text(value) for value in frame.categories(column).values}
            if unseen := sorted(found.difference(self.model.levels[column])):
                sentences.append(
                    f"column {column!r} holds {unseen[0]!r:.60}, which training did not; a new "
                    "category equals none of those in the formula"
                )
        return sentences

    def warn_of_extrapolation(self, frame: Frame, stacklevel: int) -> None:
        for outside in self._range_check.outside(frame):
            warnings.warn(outside.describe(self.model), ExtrapolationWarning, stacklevel + 1)

    def log_odds(self, outputs: list[np.ndarray]) -> np.ndarray:
        """An array (rows, fronts)."""
        columns = []
        with np.errstate(over="ignore"):
            for front, output in zip(self.model.fronts, outputs, strict=True):
                slope, intercept, scale = front.best.calibration
                bounded_output = output if scale is None else np.arctan(output / scale)
                columns.append(slope * bounded_output + intercept)
        return np.column_stack(columns)


_NO_ROWS = np.empty(0, np.intp)


def describe_undefined(count: int, first_row: int) -> str:
    """`first_row` counts from 0."""
    return (
        f"the formula is undefined on {count:,} row(s), first on row {first_row + 1}: a column has "
        "a gap that it never had in training, or a value is outside a function's domain"
    )
