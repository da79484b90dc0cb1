"""Partial dependence: the mean prediction when one column is set and the others stay as found."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from semgp.data import Frame
from semgp.errors import unknown
from semgp.expressions.expression import Feature
from semgp.model.model import Model
from semgp.model.predicting import Predictor
from semgp.report.rows import some_of

_ROWS, _STOPS, _MOST_CATEGORIES = 200, 40, 12
_NO_RUG = np.empty(0)


class Effect(NamedTuple):
    column: str
    stops: Any  # numbers or dates in rising order, or a list of categories
    # (stops, curves): the prediction, or the probability of each front's class.
    means: np.ndarray
    rug: np.ndarray  # some of the values that a column of numbers or dates takes

    @property
    def strength(self) -> float:
        known = self.means[np.isfinite(self.means).all(axis=1)]
        return float(np.ptp(known, axis=0).max()) if len(known) else 0.0


def effect_of(model: Model, frame: Frame, column: str) -> Effect:
    if column not in model.columns:
        raise unknown("column", column, model.columns)
    stops, examples, rug = _stops(model, frame, column)
    sample = some_of(frame.rows, _ROWS)
    others, own = frame.take(np.tile(sample, len(stops))), frame.take(examples.repeat(len(sample)))
    predictor = Predictor(model)
    outputs, _ = predictor.outputs(with_cells(others, column, own.cells(column)))
    values = outputs[0][:, None]
    if model.classes:
        values = predictor.probabilities(outputs)[:, [front.positive for front in model.fronts]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A stop may be undefined on every row.
        means = np.nanmean(values.reshape(len(stops), len(sample), values.shape[1]), axis=1)
    return Effect(column, stops, means, rug)


def with_cells(frame: Frame, column: str, cells: Any) -> Frame:
    """The same rows with other cells in one column."""
    names = frame.columns
    return Frame(
        frame.rows,
        names,
        lambda at: cells if names[at] == column else frame.cells(names[at]),
        schema=frame.schema,
    )


def as_plotted(values: np.ndarray, frame: Frame, feature: Feature) -> np.ndarray:
    """Days since 1970 as dates."""
    is_date = feature.kind == "days" and frame.cells(feature.column).dtype.kind != "m"
    return (values * 86400).astype("datetime64[s]") if is_date else values


def _stops(model: Model, frame: Frame, column: str) -> tuple[Any, np.ndarray, np.ndarray]:
    """The values to set, a row that holds each, and the rug."""
    used = [feature for feature in model.features if feature.column == column]
    kinds = {feature.kind for feature in used}
    if kinds == {"missing"}:
        is_gap, rows = np.unique(frame.read(used[0]), return_index=True)
        return ["(gap)" if each else "(no gap)" for each in is_gap], rows, _NO_RUG
    if kinds & {"equals", "table"}:
        categories = frame.levels(column)
        codes, rows, counts = np.unique(categories.codes, return_index=True, return_counts=True)
        names = ["(gap)" if code < 0 else categories.values[code] for code in codes]
        in_formula = {feature.level for feature in used if feature.kind == "equals"}
        order = sorted(range(len(codes)), key=lambda at: (names[at] not in in_formula, -counts[at]))
        shown = sorted(order[:_MOST_CATEGORIES], key=names.__getitem__)
        return [names[at] for at in shown], rows[shown], _NO_RUG
    feature = Feature(column, "days" if "days" in kinds else "number")
    values = frame.read(feature)
    known = np.flatnonzero(np.isfinite(values))
    known = known[some_of(len(known), 10_000)]
    rug = np.unique(values[known[some_of(len(known), _ROWS)]])
    if len(np.unique(values[known])) > _STOPS:
        known = known[np.argsort(values[known])]
        known = known[(np.linspace(0.01, 0.99, _STOPS) * len(known)).astype(int)]
    stops, first = np.unique(values[known], return_index=True)
    return as_plotted(stops, frame, feature), known[first], as_plotted(rug, frame, feature)
