"""Applying a model to rows."""

import warnings
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from semgp.data import Frame
from semgp.errors import ExtrapolationWarning
from semgp.formula import Formula
from semgp.model.model import Model
from semgp.model.ranges import RangeCheck

# As a share of a range's width. Every test fold has rows just past the edge of its training rows.
_WARNING_MARGIN = 0.1
_MOST_NAMED = 50  # of a column's new categories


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
        used = {feature.column for feature in self.model.features if feature.reads_categories}
        return [
            name for name, column in self.model.schema.items() if name in used and column.levels
        ]

    @cached_property
    def _required_categories(self) -> list[str]:
        return self.model.required_categories

    def frame(self, frame: Frame) -> Frame:
        """The same cells as this model reads them, unless the caller has seen to that."""
        return frame if frame.schema else frame.under(self.model.schema)

    @cached_property
    def _range_check(self) -> RangeCheck:
        return RangeCheck(self.model, _WARNING_MARGIN)

    def outputs(self, frame: Frame, n_jobs: int | None = 1) -> tuple[list[np.ndarray], np.ndarray]:
        """Each chosen formula's output, and the indices of the undefined rows, which hold NaN."""
        frame = self.frame(frame)
        outputs = [formula.evaluate(frame, n_jobs) for formula in self.formulas]
        defined = np.isfinite(outputs[0])
        for output in outputs[1:]:
            defined &= np.isfinite(output)
        for column in self._required_categories:
            defined &= frame.levels(column).codes >= 0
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

    def unseen_categories(self, frame: Frame) -> Counter[tuple[str, str]]:
        """The rows in each category that training did not have, by (column, category)."""
        unseen: Counter[tuple[str, str]] = Counter()
        for column in self._text_columns:
            found = frame.levels(column)
            if new := set(found.values).difference(self.model.schema[column].levels):
                counted = zip(found.values, found.counts().tolist(), strict=True)
                unseen.update({(column, level): rows for level, rows in counted if level in new})
        return unseen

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


def describe_unseen(unseen: Counter[tuple[str, str]]) -> list[str]:
    """A sentence for each column."""
    by_column = defaultdict(list)
    for (column, level), rows in unseen.most_common():
        by_column[column].append((level, rows))
    sentences = []
    for column, found in by_column.items():
        listed = [f"{level!r:.60} ({rows:,} row(s))" for level, rows in found[:_MOST_NAMED]]
        if rest := found[_MOST_NAMED:]:
            listed.append(f"and {len(rest):,} more ({sum(rows for _, rows in rest):,} row(s))")
        sentences.append(
            f"column {column!r} holds {', '.join(listed)}, which training did not; a new "
            "category equals none of those in the formula"
        )
    return sentences


def describe_undefined(count: int, first_row: int) -> str:
    """`first_row` counts from 0."""
    return (
        f"the formula is undefined on {count:,} row(s), first on row {first_row + 1}: a column has "
        "a gap that it never had in training, or a value is outside a function's domain"
    )
