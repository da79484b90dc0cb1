"""A regression formula as a curve along one column, and the measured points about it."""

from typing import Any, NamedTuple

import numpy as np

from semgp.data import Frame
from semgp.data.identifiers import role_of
from semgp.data.rows import Rows
from semgp.expressions.expression import Feature
from semgp.formula import Formula
from semgp.model.intervals import prediction_interval
from semgp.model.model import Model
from semgp.model.scoring import encode_target, frame_for
from semgp.report.effects import as_plotted, with_cells
from semgp.report.rows import some_of

_STOPS = 400
_LOGARITHMIC_FROM = 100  # the ratio of the largest value to the least


class Points(NamedTuple):
    x: np.ndarray
    y: np.ndarray  # as measured, less what the formula's other columns explain
    sigma: np.ndarray | None


class Curve(NamedTuple):
    stops: np.ndarray
    lines: list[np.ndarray]  # at the stops: the chosen formula, then its rivals
    points: list[Points]
    is_adjusted: bool
    band: np.ndarray | None  # (stops, 2): the 95% interval for a new observation


def curve_features(model: Model, frame: Frame) -> list[Feature]:
    """The numbers and dates that the formula reads; failing those, the table's first."""
    used = [each._replace(fill=None) for each in model.features if each.kind in ("number", "days")]
    used = [each for each in used if each.column != model.exposure] or used
    if used:
        return list(dict.fromkeys(used))
    present = (name for name in frame.columns if name in model.columns and not role_of(frame, name))
    numeric = (name for name in present if frame.cells(name).dtype.kind in "iuf")
    return [Feature(name) for name in numeric if len(frame.categories(name).values) > 1][:1]


def spans_decades(values: np.ndarray) -> bool:
    """A single value near 0 does not count."""
    known = values[np.isfinite(values)]
    if values.dtype.kind != "f" or not len(known) or known.min() <= 0:
        return False
    return known.max() >= _LOGARITHMIC_FROM * known.min() and 4 * np.median(known) < known.max()


def curve_of(model: Model, parts: list[Rows], feature: Feature, most_points: int) -> Curve:
    """Other columns are held as in the first part's row whose prediction is the median."""
    column, front = feature.column, model.fronts[0]
    chosen, *rivals = (Formula(each) for each in (front.best.expression, *front.rivals))
    frames = [frame_for(model, part.X) for part in parts]
    predicted = chosen.evaluate(frames[0])
    typical = np.argsort(predicted)[np.isfinite(predicted).sum() // 2]
    is_adjusted = any(each.column != column for each in model.features)

    def rows_at(values: np.ndarray) -> Frame:
        # A duration reads as the same number of days as the date so long after 1970.
        cells = (values * 86400e3).astype("m8[ms]") if feature.kind == "days" else values
        return with_cells(frames[0].take(np.full(len(values), typical)), column, cells)

    def along(formula: Formula, values: np.ndarray) -> np.ndarray:
        outputs = formula.evaluate(rows_at(values))
        return np.where(np.isfinite(outputs), outputs, np.nan)

    points, measured = [], []
    for part, frame in zip(parts, frames, strict=True):
        rows: Any = some_of(frame.rows, most_points)
        x, y = (
            frame.read(feature)[rows].astype(float),
            encode_target(model, part.y, frame.rows)[rows],
        )
        if is_adjusted:
            y += along(chosen, x) - chosen.evaluate(frame.take(rows))
        sigma = None if part.sigma is None else np.asarray(part.sigma, float)[rows]
        points.append(
            Points(as_plotted(x, frame, feature), np.where(np.isinf(y), np.nan, y), sigma)
        )
        measured += x[np.isfinite(x)].tolist()
    space = np.geomspace if spans_decades(np.array(measured)) else np.linspace
    stops = space(min(measured, default=0), max(measured, default=0), _STOPS)
    lines = [along(formula, stops) for formula in (chosen, *rivals)]
    band, rows = None, rows_at(stops)
    if front.uncertainty and front.uncertainty.scatter:
        band = prediction_interval(model, rows, 0.95)
        band[np.isnan(lines[0])] = np.nan
    return Curve(as_plotted(stops, frames[0], feature), lines, points, is_adjusted, band)
