"""Odds ratios and a points table, for a model of two classes with one column in each term."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from semgp.constraints import most_columns_in_a_term
from semgp.data import Frame
from semgp.errors import SemgpError
from semgp.expressions.expression import Feature
from semgp.model.intervals import own_variances
from semgp.model.model import Model
from semgp.model.predicting import Predictor
from semgp.model.scoring import frame_for
from semgp.report.effects import as_plotted, with_cells
from semgp.report.rows import model_of

_MOST_STOPS, _RISK_ROWS, _NORMAL_95 = 7, 12, 1.959964
_POINTS_TO_DOUBLE, _LEAST_SPAN = (
    (5, 10, 20, 50, 100),
    10,
)  # the strongest column spans so many points
GAP = "(gap)"


class RiskScore(NamedTuple):
    odds_ratios: pd.DataFrame  # column, value, against, odds_ratio, low, high
    points: pd.DataFrame  # column, value, points
    risks: pd.DataFrame  # points, probability
    points_to_double: int  # the odds


def has_risk_score(model: Model) -> bool:
    best = model.fronts[0].best
    is_log_odds = len(model.classes) == 2 and best.calibration.scale is None and not best.is_vote
    return is_log_odds and most_columns_in_a_term(best.expression) == 1


def risk_score(estimator: Any, X: Any) -> RiskScore:
    """`X` holds rows like those of the fit, which give each column its values."""
    model = model_of(estimator)
    if not has_risk_score(model):
        raise SemgpError(
            "a risk score needs two classes and one column in each term; fit with max_interaction=1"
        )
    frame, predictor = frame_for(model, X), Predictor(model)
    log_odds = predictor.log_odds(predictor.outputs(frame)[0])[:, 0]
    row, ratios, effects = int(np.isfinite(log_odds).argmax()), [], {}
    lowest = float(log_odds[row])
    for column in dict.fromkeys(each.column for each in model.features):
        names, cells, usual = _stops(model, frame, column)
        rows = with_cells(frame.take(np.full(len(names), row)), column, cells).under(model.schema)
        own = predictor.log_odds(predictor.outputs(rows)[0])[:, 0]
        effects[column], lowest = (
            (names, own - np.nanmin(own)),
            lowest + np.nanmin(own) - log_odds[row],
        )
        ratios += _odds_ratios(model, column, names, rows, own, usual)
    widest = max(np.nanmax(each) for _, each in effects.values()) / math.log(2)
    to_double = next(
        (x for x in _POINTS_TO_DOUBLE if x * widest >= _LEAST_SPAN), _POINTS_TO_DOUBLE[-1]
    )
    per_nat = to_double / math.log(2)
    points = pd.DataFrame(
        [
            (column, name, round(x * per_nat))
            for column, pair in effects.items()
            for name, x in zip(*pair, strict=True)
            if x == x
        ],
        columns=["column", "value", "points"],
    )
    totals = _round_stops(
        (np.nanmin(log_odds) - lowest) * per_nat,
        (np.nanmax(log_odds) - lowest) * per_nat,
        _RISK_ROWS,
        True,
    )
    risks = pd.DataFrame(
        {
            "points": totals.astype(int),
            "probability": (1 + np.tanh((lowest + totals / per_nat) / 2)) / 2,
        }
    )
    headings = ["column", "value", "against", "odds_ratio", "low", "high"]
    return RiskScore(pd.DataFrame(ratios, columns=headings), points, risks, to_double)


def _round_stops(low: float, high: float, most: int, are_whole: bool) -> np.ndarray:
    ticks = np.array(
        MaxNLocator(most, steps=[1, 2, 5, 10], integer=are_whole).tick_values(low, high)
    )
    return ticks[(low <= ticks) & (ticks <= high)] + 0.0


def _stops(model: Model, frame: Frame, column: str) -> tuple[list[Any], np.ndarray, int]:
    """Values to show, the cells that hold them, and the place of the most usual."""
    used = [each for each in model.features if each.column == column]
    if model.schema[column].kind == "text":
        found = frame.levels(column)
        names, counts = (
            sorted(found.values),
            dict(zip(found.values, found.counts().tolist(), strict=True)),
        )
        gaps = [None] * bool((found.codes < 0).any())
        return (
            [*names, *[GAP] * len(gaps)],
            np.array([*names, *gaps], object),
            names.index(max(names, key=counts.__getitem__)),
        )
    feature = Feature(column, "number" if model.schema[column].kind in ("number", None) else "days")
    values = frame.read(feature).astype(float)
    known = values[np.isfinite(values)]
    if len(stops := np.unique(known)) > _MOST_STOPS:
        stops = _round_stops(known.min(), known.max(), _MOST_STOPS, not (known % 1).any())
    usual = 0 if len(stops) == 2 else int(abs(stops - np.median(known)).argmin())
    has_gaps = any(each.kind == "missing" or each.fill is not None for each in used)
    cells = np.r_[stops, [np.nan] * has_gaps]
    names = [*as_plotted(stops, frame, feature).tolist(), *[GAP] * has_gaps]
    return names, (cells * 86400e3).astype("m8[ms]") if feature.kind == "days" else cells, usual


def _odds_ratios(
    model: Model, column: str, names: list[Any], rows: Frame, log_odds: np.ndarray, usual: int
) -> list[tuple[Any, ...]]:
    """Against the usual value or, where the term is straight, for one unit more."""
    front, changes = model.fronts[0], log_odds - log_odds[usual]
    errors = np.full(len(names), np.nan)
    if front.uncertainty:
        errors = front.best.calibration.slope * np.sqrt(own_variances(front, rows, usual)[1])
    found = {at: (names[at], names[usual], 1.0) for at in range(len(names)) if at != usual}
    numbers = [at for at in found if isinstance(names[at], float)]
    slopes = [changes[at] / (names[at] - names[usual]) for at in numbers]
    if len(numbers) > 1 and np.allclose(slopes, slopes[0], rtol=1e-6, atol=0):
        per_unit = {numbers[0]: ("one more", "any value", 1 / (names[numbers[0]] - names[usual]))}
        found = per_unit | {at: each for at, each in found.items() if at not in numbers}
    with np.errstate(over="ignore"):
        return [
            (
                column,
                value,
                against,
                *np.exp(
                    share * changes[at]
                    + np.array([0, -1, 1]) * abs(share) * _NORMAL_95 * errors[at]
                ),
            )
            for at, (value, against, share) in found.items()
        ]
