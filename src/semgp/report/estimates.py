"""Scores with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from semgp.model.metrics import regression_scores
from semgp.model.model import Model
from semgp.report.rows import Outcome, ranks_of

TITLES = {"r2": "R²", "rmse": "RMSE", "mae": "MAE", "auc": "AUC"}
_RESAMPLES = 400
_MOST_RESAMPLED = 10_000


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def estimates_of(model: Model, outcome: Outcome) -> dict[str, Estimate]:
    if not model.classes:
        return _regression(outcome.predicted[outcome.defined], outcome.truth[outcome.defined])
    is_right = outcome.predicted == outcome.truth
    if len(model.fronts) == 1:
        positive = model.fronts[0].positive
        is_positive = outcome.truth == positive
        return {
            "Sensitivity": _share(is_right[is_positive]),
            "Specificity": _share(is_right[~is_positive]),
            "Precision": _share(is_right[outcome.predicted == positive]),
            "AUC": _auc(outcome.outputs[0], is_positive),
        }
    estimates = {"Accuracy": _share(is_right)}
    for place, (label, output) in enumerate(zip(model.classes, outcome.outputs, strict=True)):
        estimates[f"Sensitivity to {label}"] = _share(is_right[outcome.truth == place])
        estimates[f"AUC of {label}"] = _auc(output, outcome.truth == place)
    return estimates


def _share(hits: np.ndarray) -> Estimate:
    if not len(hits):
        return Estimate()
    interval = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return Estimate(float(hits.mean()), *interval)


def _auc(output: np.ndarray, is_positive: np.ndarray) -> Estimate:
    """DeLong's variance, on the logit scale so that the interval stays within 0 and 1."""
    if is_positive.all() or not is_positive.any():
        return Estimate()
    ranks = ranks_of(output, is_positive)
    # For each row, the share of the other class that lies below it.
    shares = [
        (ranks[rows] - stats.rankdata(ranks[rows])) / np.count_nonzero(~rows)
        for rows in (is_positive, ~is_positive)
    ]
    auc = float(shares[0].mean())
    if min(map(len, shares)) < 2 or not 0 < auc < 1:
        return Estimate(auc)
    error = math.sqrt(sum(each.var(ddof=1) / len(each) for each in shares))
    margin = stats.norm.ppf(0.975) * error / (auc * (1 - auc))
    return Estimate(auc, *special.expit(special.logit(auc) + np.array([-margin, margin])))


def _regression(predicted: np.ndarray, truth: np.ndarray) -> dict[str, Estimate]:
    """Bootstrap percentiles. Many rows are resampled in part, and the interval narrowed to suit."""
    names = ("r2", "rmse", "mae")
    if not len(truth):
        return {TITLES[name]: Estimate() for name in names}
    scores, size = regression_scores(predicted, truth), min(len(truth), _MOST_RESAMPLED)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(truth), size=size) for _ in range(_RESAMPLES))
    resampled = [regression_scores(predicted[rows], truth[rows]) for rows in draws]
    estimates = {}
    for name in names:
        ends = np.quantile([each[name] for each in resampled], [0.025, 0.975])
        ends = scores[name] + (ends - scores[name]) * math.sqrt(size / len(truth))
        estimates[TITLES[name]] = Estimate(scores[name], *(ends if len(truth) > 1 else ()))
    return estimates
