"""The rows of a problem that is given as a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from semgp.data.cells import to_numbers
from semgp.data.features import choose_features
from semgp.data.frame import Frame, as_cells, as_frame
from semgp.errors import SemgpError
from semgp.expressions.expression import Feature


class Table(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Table":
        return Table(*(each[rows] for each in self))


def read_rows(
    name: str, X: Any, y: Any, weights: Any, columns: Sequence[str | Feature] | None
) -> tuple[list[Feature], Table]:
    """An array's columns are the features. A DataFrame's may be text or have gaps, as in a fit."""
    frame, targets = as_frame(X), as_cells(y)
    if np.shape(targets) != (frame.rows,) or not (frame.rows and frame.columns):
        raise SemgpError(f"problem {name!r} needs X as (rows, columns) and one y per row")
    features = [Feature(each) if isinstance(each, str) else each for each in columns or ()]
    if frame.named and all(each.column in frame.columns for each in features):
        features = features or _features_of(frame)
        matrix = frame.matrix(features)
    elif len(features := features or list(map(Feature, frame.columns))) == len(frame.columns):
        matrix = frame.matrix(list(map(Feature, frame.columns)))
    else:
        raise SemgpError(f"problem {name!r} needs one name for each column of X")
    weights = np.ones(frame.rows) if weights is None else np.asarray(weights, np.float64)
    table = Table(matrix, to_numbers(targets, "y").astype(np.float64, copy=False), weights)
    for part, values in table._asdict().items():
        if not np.isfinite(values).all():
            raise SemgpError(f"problem {name!r} has a gap or an infinity in {part}")
    if weights.shape != (frame.rows,) or weights.min() < 0 or not weights.any():
        raise SemgpError(f"problem {name!r} needs a weight of 0 or more for each row")
    return features, table


def _features_of(frame: Frame) -> list[Feature]:
    columns = list(map(frame.cells, frame.columns))
    is_plain = all(each.dtype.kind in "biuf" and np.isfinite(each).all() for each in columns)
    return list(map(Feature, frame.columns)) if is_plain else choose_features(frame).features


def draw_test_rows(
    name: str, y: np.ndarray, share: float, seed: int, is_stratified: bool
) -> np.ndarray:
    rng, is_test = np.random.default_rng(seed), np.zeros(len(y), bool)
    for members in map(np.flatnonzero, (y, y == 0) if is_stratified else [np.ones(len(y))]):
        count = round(share * len(members))
        if not 0 < count < len(members):
            raise SemgpError(f"problem {name!r} has too few rows to hold out a share of {share:g}")
        is_test[rng.permutation(members)[:count]] = True
    return is_test
