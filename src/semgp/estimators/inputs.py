"""Checking what `fit` is given, and arranging it for a search."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from semgp.data import Frame, as_frame
from semgp.data.cells import categorise, to_numbers
from semgp.data.dataset import Dataset, neutral_order
from semgp.data.independence import independence
from semgp.data.repeats import repeat_labels
from semgp.data.rows import Rows
from semgp.errors import SemgpError, unknown
from semgp.expressions.expression import Expression, Feature, substitute
from semgp.formula import Formula

MAX_CLASSES = 100
_LEAST_DISTINCT_ROWS = 4
_SMALL_TABLE = 200  # rows; there each one sways the search, so their order must not


@dataclass(frozen=True)
class Sample:
    """The rows that count: none of them has zero weight."""

    frame: Frame
    y: np.ndarray  # numbers, or indices into the classes
    weights: np.ndarray | None
    groups: np.ndarray | None  # a label per row from 0, shared by rows that are not independent
    target: str
    attrs: Mapping[str, Any]  # pandas' notes on the table
    unit_weight: float | None = None  # the mean of `sample_weight / sigma^2`
    exposure: np.ndarray | None = None
    exposure_column: str | None = None
    notes: tuple[str, ...] = ()

    def take(self, rows: np.ndarray) -> "Sample":
        per_row = {name: getattr(self, name) for name in ("y", "weights", "groups", "exposure")}
        taken = {name: each[rows] for name, each in per_row.items() if each is not None}
        return replace(self, frame=self.frame.take(rows), **taken)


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


def check_alignment(X: Any, **others: Any) -> None:
    """Rows are matched by position, so pandas' labels must not show them in different orders."""
    labels = getattr(X, "index", None)
    if labels is None or not hasattr(labels, "equals"):
        return
    for name, other in others.items():
        own = getattr(other, "index", None)
        if own is None or not hasattr(own, "equals") or labels.equals(own):
            continue
        if len(own) == len(labels) and own.isin(labels).all() and labels.isin(own).all():
            raise SemgpError(
                f"{name} has the same index as X in another order, so their rows do not match; "
                f"pass {name}.loc[X.index], or {name}.to_numpy() if they do match by position"
            )


def read_sample(given: Rows, target: str, exposure: Any = None) -> Sample:
    """`given.y` has been read already."""
    frame, y = as_frame(given.X), given.y
    if not frame.columns:
        raise SemgpError(
            f"found 0 feature(s) (shape=({frame.rows}, 0)) while a minimum of 1 is required."
        )
    if len(y) != frame.rows:
        raise SemgpError(f"X has {frame.rows:,} rows, but y has {len(y):,}")
    weights, groups = read_weights(given, frame.rows), None
    if given.groups is not None:
        groups = categorise(_per_row(given.groups, "groups", frame.rows, None), "groups").codes
        if (groups < 0).any():
            raise SemgpError(
                f"groups is empty in row {groups.argmin() + 1}; give every row a label"
            )
    unit_weight = None
    if weights is not None and weights.any():
        unit_weight = float(weights[weights > 0].mean()) / least_sigma(given) ** 2
    attrs = given.X.attrs if hasattr(given.X, "iloc") else {}
    sample = Sample(frame, y, weights, groups, target, attrs, unit_weight)
    is_kept = np.True_ if weights is None else weights > 0
    if exposure is not None:
        sizes = read_exposure(exposure, frame)
        if (is_wrong := is_kept & ~(np.isfinite(sizes) & ((sizes > 0) | (y == 0)))).any():
            raise SemgpError(
                "the exposure must be a number, and above 0 wherever the target is; in row "
                f"{is_wrong.argmax() + 1} it is {sizes[is_wrong.argmax()]:g}"
            )
        column, is_kept = exposure if isinstance(exposure, str) else None, is_kept & (sizes > 0)
        sample = replace(sample, exposure=sizes, exposure_column=column)
    return _with_enough_rows(sample if is_kept.all() else sample.take(np.flatnonzero(is_kept)))


def without_gaps(sample: Sample, features: Sequence[Feature], indices: Sequence[str]) -> Sample:
    frame = sample.frame
    gaps = [(each.column, ~np.isfinite(frame.read(each))) for each in features]
    texts = [*indices, *(each.column for each in features if each.kind == "equals")]
    gaps += [(column, frame.levels(column).codes < 0) for column in texts]
    gaps = [(column, rows) for column, rows in gaps if rows.any()]
    if not gaps:
        return sample
    notes = (
        f"left out {rows.sum():,} row(s) in which {x!r} is empty or infinite" for x, rows in gaps
    )
    kept = np.flatnonzero(~np.any([rows for _, rows in gaps], axis=0))
    return _with_enough_rows(replace(sample.take(kept), notes=tuple(dict.fromkeys(notes))))


def _with_enough_rows(sample: Sample) -> Sample:
    if sample.frame.rows < 2:
        raise SemgpError(
            f"the table has {sample.frame.rows} sample(s); a fit needs at least 2 rows"
        )
    return sample


def least_sigma(given: Rows) -> float:
    """`Rows.weights` gives this error bar a weight of 1."""
    return 1.0 if given.sigma is None else float(np.clip(np.min(given.sigma), 1e-150, 1e150))


def read_exposure(exposure: Any, frame: Frame) -> np.ndarray:
    """From the values themselves, or from the name of their column."""
    is_column = isinstance(exposure, str)
    sizes = _per_row(
        frame.read(Feature(exposure)) if is_column else exposure, "exposure", frame.rows
    )
    if (sizes < 0).any():
        raise SemgpError(f"the exposure is negative in row {(sizes < 0).argmax() + 1}")
    return sizes


def _per_row(values: Any, name: str, rows: int, element: type | None = np.float64) -> np.ndarray:
    try:
        array = np.asarray(values, element)
    except (TypeError, ValueError):
        raise SemgpError(f"{name} must hold one number for each row") from None
    if array.shape not in ((), (rows,)):
        raise SemgpError(f"{name} has shape {array.shape}, but X has {rows:,} rows")
    return np.array(np.broadcast_to(array, rows))


def read_weights(given: Rows, rows: int) -> np.ndarray | None:
    if given.sample_weight is not None:
        weights = _per_row(given.sample_weight, "sample_weight", rows)
        if not (np.isfinite(weights).all() and (weights >= 0).all()):
            raise SemgpError("sample_weight must be finite and not negative")
        if not weights.any():
            raise SemgpError("every sample_weight is zero")
        given = given._replace(sample_weight=weights)
    if given.sigma is not None:
        sigma = _per_row(given.sigma, "sigma", rows)
        if not (np.isfinite(sigma).all() and (sigma > 0).all()):
            raise SemgpError("sigma must be finite and above 0 on every row")
        given = given._replace(sigma=sigma)
    return given.weights


def datasets_for(
    sample: Sample,
    features: list[Feature],
    targets: Iterable[np.ndarray],
    text_columns: Sequence[str] = (),
    is_searched: bool = True,
) -> list[Dataset]:
    """One for each target. To a search, copies of a row are no more evidence, but only weight."""
    X, weights, size = sample.frame.matrix(features), sample.weights, sample.exposure
    levels = {column: sample.frame.levels(column) for column in text_columns}
    rows: np.ndarray | slice = slice(None)
    if size is not None:
        weights, targets = size if weights is None else weights * size, [y / size for y in targets]
    elif is_searched:
        # Screening may have left out the indicators that tell two rows apart.
        screened = [
            x.codes
            for name, x in levels.items()
            if sum(f.column == name for f in features) < len(x.values)
        ]
        cells = np.column_stack([X, *screened]) if screened else X
        if (copies := repeat_labels(cells, sample.y)) is not None and not _repeats_by_design(
            X, copies
        ):
            rows, weights = (
                np.unique(copies, return_index=True)[1],
                np.bincount(copies, weights) * 1.0,
            )
    if is_searched and len(sample.y[rows]) <= _SMALL_TABLE:
        order = neutral_order(X[rows], sample.y[rows])
        rows, weights = np.arange(len(X))[rows][order], None if weights is None else weights[order]
    if weights is not None and weights.min() == weights.max():
        weights = None
    X, groups, size = X[rows], *(None if x is None else x[rows] for x in (sample.groups, size))
    levels = {name: each._replace(codes=each.codes[rows]) for name, each in levels.items()}
    return [
        Dataset(
            X,
            y[rows],
            features,
            weights,
            1.0 if groups is None else independence(y[rows], groups),
            groups,
            size,
            levels,
        )
        for y in targets
    ]


def _repeats_by_design(X: np.ndarray, copies: np.ndarray) -> bool:
    """Whether the columns allow so few distinct rows that these must repeat, as in a tariff."""
    is_two_level = ((X == X.min(axis=0)) | (X == X.max(axis=0))).all()
    return bool(is_two_level or copies.max() + 1 < _LEAST_DISTINCT_ROWS)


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


def read_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**63:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    raise SemgpError(f"the seed must be a whole number from 0 to 2^63 - 1, not {random_state!r}")
