"""Platt scaling: from a formula's output to a probability."""

import math
from collections.abc import Sequence

import numpy as np

from semgp.model.metrics import Ranking
from semgp.model.model import Calibration

_MOST_POINTS = 2000  # per class; quantiles stand for the rest
_JOINT_PRECISIONS = 25.0, 1.0  # of the logarithm of a factor on the log-odds, and of a shift


def logit(probability: float) -> float:
    return math.log(probability) - math.log1p(-probability)


def calibrate(ranking: Ranking, prevalence: float, bounded: bool) -> Calibration:
    """Never decreasing. `bounded` is for outputs that have no scale, and so wild extremes."""
    sides = ranking.positives, ranking.negatives
    (high, high_shares), (low, low_shares) = (side.summary(_MOST_POINTS) for side in sides)
    x = np.concatenate([high, low])
    flat = Calibration(0.0, logit(prevalence))
    if not len(x) or x.min() == x.max():
        return flat
    scale = float(np.median(abs(x[x != 0]))) if bounded else None
    if scale is not None:
        with np.errstate(over="ignore"):
            x = np.arctan(x / scale)
    weights = np.concatenate([high_shares * prevalence, low_shares * (1 - prevalence)])
    # Platt's soft targets keep the slope finite when the classes do not overlap.
    positives, negatives = (len(side.values) for side in sides)
    soft = [(positives + 1) / (positives + 2), 1 / (negatives + 2)]
    centre = float(np.median(x))
    spread = float(abs(x - centre).max()) or 1.0
    targets = np.repeat(soft, [len(high), len(low)])
    slope, intercept = _logistic((x - centre) / spread, targets, weights, flat.intercept)
    if not 0 < slope / spread < math.inf:
        return flat
    return Calibration(slope / spread, intercept - slope / spread * centre, scale)


def calibrate_jointly(
    outputs: np.ndarray, truth: np.ndarray, weights: np.ndarray, starts: Sequence[Calibration]
) -> list[Calibration]:
    """The likeliest slopes and intercepts, given that the probabilities are scaled to sum to 1.

    `outputs` and `truth` have a row for each class. A weak prior holds each near its start.
    """
    from scipy.optimize import minimize

    is_defined = np.isfinite(outputs).all(axis=0)
    outputs, truth, weights = outputs[:, is_defined], truth[:, is_defined], weights[is_defined]
    x = np.array(
        [
            each.slope * (own if each.scale is None else np.arctan(own / each.scale))
            + each.intercept
            for own, each in zip(outputs, starts, strict=True)
        ]
    )

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        factors, shifts = np.exp(change[: len(x), None]), change[len(x) :, None]
        logs = -np.logaddexp(0, -(factors * x + shifts))
        shares = logs - np.logaddexp.reduce(logs, axis=0)
        slopes = weights * (np.exp(shares) - truth) * -np.expm1(logs)
        prior = np.repeat(_JOINT_PRECISIONS, len(x)) * change
        gradient = np.r_[(slopes * factors * x).sum(axis=1), slopes.sum(axis=1)] + prior
        return float(prior @ change / 2 - (truth * shares).sum(axis=0) @ weights), gradient

    change = minimize(
        loss, np.zeros(2 * len(x)), jac=True, method="L-BFGS-B", options={"maxiter": 50}
    ).x
    moves = zip(starts, np.exp(change[: len(x)]).tolist(), change[len(x) :].tolist(), strict=True)
    return [Calibration(a * each.slope, a * each.intercept + b, each.scale) for each, a, b in moves]


def output_at(calibration: Calibration, probability: float) -> float:
    """The output that an unbounded calibration turns into `probability`; 0 if it is flat."""
    slope, intercept, _ = calibration
    return (logit(probability) - intercept) / slope if slope else 0.0


def _logistic(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray, intercept: float
) -> tuple[float, float]:
    """Newton's method, halving any step that does not help."""
    design = np.stack([x, np.ones_like(x)])

    def loss(line: np.ndarray) -> float:
        z = line @ design
        return float(weights @ (np.logaddexp(0, z) - targets * z))

    line = np.array([0.0, intercept])
    least = loss(line)
    for _ in range(100):
        fitted = 0.5 + 0.5 * np.tanh(line @ design / 2)
        gradient = design @ (weights * (fitted - targets))
        hessian = (design * (weights * fitted * (1 - fitted))) @ design.T
        step = np.linalg.lstsq(hessian, gradient)[0]
        if not step @ gradient > 1e-14:
            break
        for _ in range(40):
            if (trial := loss(line - step)) < least:
                break
            step /= 2
        else:
            break
        line, least = line - step, trial
    return float(line[0]), float(line[1])
