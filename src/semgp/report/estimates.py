"""Scores with 95% intervals, which allow for weights and for rows that come in groups."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from semgp.model.metrics import Ranking, regression_scores, with_worst_guesses
from semgp.model.model import Model
from semgp.model.scoring import Outcome
from semgp.report.rows import ranks_of

TITLES = {"r2": "R²", "rmse": "RMSE", "mae": "MAE", "auc": "AUC"}
_RESAMPLES = 400
_MOST_RESAMPLED = 10_000
_Z = float(special.ndtri(0.975))


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


class Sample:
    """An outcome's rows, each with a weight and a group, whether or not it gave them."""

    def __init__(self, outcome: Outcome) -> None:
        rows = len(outcome.truth)
        self.weights = np.ones(rows) if outcome.weights is None else outcome.weights
        self.weights = self.weights / self.weights.max()
        self.groups = np.arange(rows)
        if outcome.groups is not None:
            self.groups = pd.factorize(outcome.groups, use_na_sentinel=False)[0]

    def share(self, hits: np.ndarray, among: np.ndarray) -> Estimate:
        """Wilson's interval, on Kish's effective number of groups."""
        totals = np.bincount(self.groups, self.weights * among)
        if not totals.any():
            return Estimate()
        share = float(np.average(hits[among], weights=self.weights[among]))
        slack = _Z**2 * ((totals / totals.sum()) ** 2).sum()
        centre, margin = share + slack / 2, math.sqrt(slack * (share * (1 - share) + slack / 4))
        return Estimate(share, (centre - margin) / (1 + slack), (centre + margin) / (1 + slack))

    def auc(self, output: np.ndarray, is_positive: np.ndarray) -> Estimate:
        """DeLong's variance, on the logit scale so that the interval stays within 0 and 1."""
        sides = [rows & (self.weights > 0) for rows in (is_positive, ~is_positive)]
        if not all(rows.any() for rows in sides):
            return Estimate()
        ranks = ranks_of(output, is_positive)
        ranking = Ranking(ranks, is_positive, self.weights)
        auc = ranking.scores(0.0)["auc"]
        counts = [len(np.unique(self.groups[rows])) for rows in sides]
        if min(counts) < 2 or not 1e-9 < auc < 1 - 1e-9:
            return Estimate(auc)
        influences = np.zeros(len(ranks))
        others = (ranking.negatives, 1), (ranking.positives, -1)
        for rows, count, (other, sign) in zip(sides, counts, others, strict=True):
            # The share of the other class that lies below each row, with half of any tie.
            below = (other.share_below(ranks[rows]) + other.share_below(ranks[rows] + 0.25)) / 2
            shares = self.weights[rows] / self.weights[rows].sum()
            influences[rows] = sign * shares * (below - shares @ below) / math.sqrt(1 - 1 / count)
        error = np.linalg.norm(np.bincount(self.groups, influences))
        margin = _Z * error / (auc * (1 - auc))
        return Estimate(auc, *special.expit(special.logit(auc) + np.array([-margin, margin])))

    def regression(self, predicted: np.ndarray, truth: np.ndarray) -> dict[str, Estimate]:
        """Bootstrap percentiles. Many groups are resampled in part, and the interval narrowed."""
        predicted = with_worst_guesses(predicted, truth)
        scores = regression_scores(predicted, truth, self.weights)
        order = np.flatnonzero(self.weights)
        order = order[np.argsort(self.groups[order], kind="stable")]
        _, starts, sizes = np.unique(self.groups[order], return_index=True, return_counts=True)
        count = len(sizes)
        drawn = min(count, max(2, _MOST_RESAMPLED * count // len(order)))
        rng, resampled = np.random.default_rng(0), []
        for _ in range(_RESAMPLES):
            groups = rng.integers(count, size=drawn)
            shifts = np.repeat(
                starts[groups] + sizes[groups] - sizes[groups].cumsum(), sizes[groups]
            )
            rows = order[shifts + np.arange(len(shifts))]
            resampled.append(regression_scores(predicted[rows], truth[rows], self.weights[rows]))
        estimates = {}
        for name in ("r2", "rmse", "mae"):
            ends = np.quantile([each[name] for each in resampled], [0.025, 0.975])
            ends = scores[name] + (ends - scores[name]) * math.sqrt(drawn / count)
            estimates[TITLES[name]] = Estimate(scores[name], *(ends if count > 1 else ()))
        return estimates


def estimates_of(model: Model, outcome: Outcome) -> dict[str, Estimate]:
    sample = Sample(outcome)
    if not model.classes:
        return sample.regression(outcome.predicted, outcome.truth)
    is_right = outcome.predicted == outcome.truth
    if len(model.fronts) == 1:
        positive = model.fronts[0].positive
        is_positive = outcome.truth == positive
        return {
            "Sensitivity": sample.share(is_right, is_positive),
            "Specificity": sample.share(is_right, ~is_positive),
            "Precision": sample.share(is_right, outcome.predicted == positive),
            "AUC": sample.auc(outcome.outputs[0], is_positive),
        }
    estimates = {"Accuracy": sample.share(is_right, np.ones_like(is_right))}
    for place, (label, output) in enumerate(zip(model.classes, outcome.outputs, strict=True)):
        estimates[f"Sensitivity to {label}"] = sample.share(is_right, outcome.truth == place)
        estimates[f"AUC of {label}"] = sample.auc(output, outcome.truth == place)
    return estimates
