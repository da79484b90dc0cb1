"""Reading a table's target, and the weights and error bars that go with it."""

from typing import Any

import numpy as np
import pandas as pd

from semgp.data.cells import level_text, to_numbers
from semgp.data.frame import as_cells
from semgp.errors import SemgpError, unknown

TASKS = "regression", "classification"


def guess_task(y: pd.Series, positive: str | None) -> str:
    is_number = y.dtype.kind in "iuf" and y.nunique() != 2 and positive is None
    return "regression" if is_number else "classification"


def target_values(y: pd.Series, task: str) -> pd.Series:
    if y.dtype.kind in "mM":
        raise SemgpError(f"the target {y.name!r} holds dates; it must hold numbers or classes")
    if y.isna().all():
        raise SemgpError(f"the target {y.name!r} is empty")
    if task == "classification":
        return y
    numbers = _numbers(y)
    if np.isinf(numbers).any():
        row = np.isinf(numbers).argmax() + 1
        raise SemgpError(f"the target {y.name!r} is infinite in row {row}")
    return pd.Series(numbers, y.index, name=y.name)


def class_labels(y: pd.Series, positive: str | None) -> tuple[pd.Series, Any]:
    """The labels, with one set against the rest if need be, and the label of `positive`."""
    if y.dtype.kind in "iuf":
        y = y.map(level_text) if (y % 1).any() else y.astype(np.int64)
    elif y.dtype.kind != "b":
        y = y.astype(object).map(level_text)
    if positive is None:
        return y, None
    labels = {level_text(label): label for label in y.drop_duplicates().tolist()}
    if positive not in labels:
        raise unknown(f"class of {y.name!r}:", positive, labels)
    if len(labels) <= 2:
        return y, labels[positive]
    return (y == labels[positive]).map({True: positive, False: f"not {positive}"}), positive


def positive_numbers(
    column: pd.Series, needed: np.ndarray, may_be_zero: bool, noun: str = "a weight"
) -> np.ndarray:
    """Weights or error bars, which the rows in the mask `needed` must have."""
    numbers = _numbers(column)
    is_bad = needed & ~(np.isfinite(numbers) & (numbers >= 0 if may_be_zero else numbers > 0))
    if is_bad.any():
        row, rule = (
            is_bad.argmax(),
            f"{noun} of 0 or more" if may_be_zero else "an error bar above 0",
        )
        found = "an empty cell" if np.isnan(numbers[row]) else f"{numbers[row]:g}"
        raise SemgpError(f"column {column.name!r}, row {row + 1}: {found} is not {rule}")
    return numbers


def _numbers(column: pd.Series) -> np.ndarray:
    return to_numbers(as_cells(column), str(column.name)).astype(np.float64)
