"""Checking what `fit` is given, and arranging it for a search."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from semgp.data import Frame, as_frame
from semgp.data.cells import categorise, to_numbers
from semgp.errors import SemgpError, unknown
from semgp.expressions.expression import Expression, Feature, substitute
from semgp.formula import Formula

MAX_CLASSES = 100
_SMALL_TABLE = 200


@dataclass(frozen=True)
class Sample:
    """The rows that count: none of them has zero weight."""

    frame: Frame
    y: np.ndarray  # numbers, or indices into the classes
    weights: np.ndarray | None
    target: str


def read_target(y: Any) -> tuple[np.ndarray, str]:
    if y is None:
        raise SemgpError("fit requires y to be passed, but the target y is None")
    name = y.columns[0] if len(getattr(y, "columns", ())) == 1 else getattr(y, "name", None)
    has_text = isinstance(y, list | tuple) and any(isinstance(each, str) for each in y)
    values = np.asarray(y, object if has_text else None)
    if np.ma.is_masked(y):
        raise SemgpError("the target has masked values; leave those rows out")
    if values.dtype.kind == "c":
        raise SemgpError("Complex data not supported, as in the target")
    if values.ndim != 1:
        if values.shape[1:] != (1,):
            raise SemgpError(f"y should be a 1d array, not of shape {values.shape}")
        values = column_or_1d(values, warn=True)
    return values, name if isinstance(name, str) and name else "y"


def target_numbers(values: np.ndarray, target: str) -> np.ndarray:
    numbers = to_numbers(values, target).astype(np.float64, copy=False)
    _refuse_gaps(~np.isfinite(numbers), target)
    return numbers


def target_classes(values: np.ndarray, target: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and each row's index into them."""
    categories = categorise(values, target)
    _refuse_gaps(categories.codes < 0, target)
    labels = categories.values
    if any(isinstance(each, float) and not each.is_integer() for each in labels):
        raise SemgpError(
            f"Unknown label type: the target {target!r} is continuous; fit it by regression, or "
            "give the labels as text"
        )
    if len(labels) > MAX_CLASSES:
        raise SemgpError(f"{target!r} has {len(labels):,} classes; {MAX_CLASSES} is the limit")
    try:
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        raise SemgpError(f"the labels in {target!r} mix text with other types") from None
    classes = values[[categories.row_of(place) - 1 for place in order]]
    if classes.dtype == object and isinstance(labels[0], int | float):
        classes = np.array(classes.tolist())  # scikit-learn's metrics refuse numbers as objects
    return classes, np.argsort(order)[categories.codes]


def _refuse_gaps(gaps: np.ndarray, target: str) -> None:
    if gaps.any():
        raise SemgpError(
            f"the target {target!r} is empty, NaN or infinite in {gaps.sum():,} row(s), first in "
            f"row {gaps.argmax() + 1}; leave those rows out"
        )


def read_sample(X: Any, y: np.ndarray, target: str, sample_weight: Any) -> Sample:
    frame = as_frame(X)
    if not frame.columns:
        raise SemgpError(
            f"found 0 feature(s) (shape=({frame.rows}, 0)) while a minimum of 1 is required."
        )
    if len(y) != frame.rows:
        raise SemgpError(f"X has {frame.rows:,} rows, but y has {len(y):,}")
    weights = None if sample_weight is None else _weights(sample_weight, frame.rows)
    if weights is not None:
        # On a small table, whole weights are exactly the same as repeating the rows.
        repeat = weights.sum() <= _SMALL_TABLE and not (weights % 1).any()
        if repeat or not weights.all():
            rows = np.repeat(np.arange(len(y)), weights.astype(int) if repeat else weights > 0)
            frame, y, weights = frame.take(rows), y[rows], None if repeat else weights[rows]
    if weights is not None and weights.min() == weights.max():
        weights = None
    if frame.rows < 2:
        raise SemgpError(f"the table has {frame.rows} sample(s); a fit needs at least 2 rows")
    return Sample(frame, y, weights, target)


def _weights(sample_weight: Any, rows: int) -> np.ndarray:
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (rows,)):
        raise SemgpError(f"sample_weight has shape {weights.shape}, but X has {rows:,} rows")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise SemgpError("sample_weight must be finite and not negative")
    if not weights.any():
        raise SemgpError("every sample_weight is zero")
    return np.array(np.broadcast_to(weights, rows))


def search_order(X: np.ndarray, y: np.ndarray) -> np.ndarray | slice:
    """On a small table, where each row sways the search, an order that ignores the given one."""
    if len(X) > _SMALL_TABLE:
        return slice(None)
    return np.lexsort([y, *X.T])[np.random.RandomState(0).permutation(len(X))]


def read_starting_formulas(formulas: Any) -> list[Expression]:
    if formulas is None:
        return []
    is_one = isinstance(formulas, str) or not isinstance(formulas, Iterable)
    return [
        (each if isinstance(each, Formula) else Formula.parse(each)).expression
        for each in ([formulas] if is_one else formulas)
    ]


def over_features(expression: Expression, features: list[Feature], frame: Frame) -> Expression:
    """The same formula with this table's fills. What else it reads is added to `features`."""
    filled = {feature._replace(fill=None): feature for feature in features}
    replacements: dict[Feature, Expression] = {}
    for feature in Formula(expression).features:
        if feature.column not in frame.columns:
            raise unknown("column in a starting formula", feature.column, frame.columns)
        known = filled.get(feature._replace(fill=None))
        if known is None:
            values = frame.read(feature)
            if not np.isfinite(values).all():
                raise SemgpError(f"a starting formula reads {feature.column!r}, which has gaps")
            if values.min() == values.max():
                replacements[feature] = (float(values[0]),)
                continue
            features.append(known := feature)
        replacements[feature] = (known,)
    return substitute(expression, replacements)
