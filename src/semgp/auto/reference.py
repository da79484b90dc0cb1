"""The reference model: a Bayesian regression that is hard to beat on a small and noisy table.

It is no formula. It starts as a ridge regression, or a ridge logistic regression, whose penalty is
set by the evidence. Bends in single columns and interactions are added as far as the evidence
favours them. `distillation.py` then finds the formula that is nearest to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from semgp.auto import tuning
from semgp.data.dataset import Dataset
from semgp.objectives.likelihoods import Objective

_LINEAR, _BEND, _INTERACTION = range(3)
_FLAT_PRIOR = 1e-6  # the intercept's precision


class _Basis(NamedTuple):
    values: np.ndarray  # (rows, functions); the real rows come first
    kinds: np.ndarray
    columns: np.ndarray  # which column each function reads; an interaction has one past the last


class Posterior(NamedTuple):
    outputs: np.ndarray  # on the real rows and then the extra ones
    gain: float  # nats of evidence over a constant
    optimism: np.ndarray  # per real row: its output, less its output were it left out of the fit
    freedom: float  # the effective number of constants
    is_linear: bool = True
    logged: Sequence[int] = ()  # the columns that its straight part reads by their logarithms


def fit_reference(
    data: Dataset,
    objective: Objective,
    extra: np.ndarray,
    may_log: bool = True,
    is_additive: bool = False,
) -> Posterior:
    """The model, with its outputs on the rows `extra` too."""
    X, rows = np.vstack([data.X, extra]).astype(np.float64), data.rows
    spreads = X[:rows].std(axis=0)
    standard = (X - X[:rows].mean(axis=0)) / np.where(spreads > 0, spreads, np.inf)
    strengths = np.abs(standard[:rows].T @ (data.unit_weights * (data.y - data.mean)))
    kept = (-strengths).argsort(kind="stable")[
        : min(tuning.REFERENCE_COLUMNS, np.count_nonzero(spreads))
    ]
    X, count = X[:, kept], len(kept)
    basis = _block(standard[:, kept], rows, _LINEAR, np.arange(count))
    linear, _ = _fit(basis, data, objective, tuning.LINEAR_POOLING)
    # A column with a long tail will have far larger values yet, which a straight line would follow.
    is_skewed = (X.min(axis=0) > 0) & (
        X[:rows].max(axis=0) > tuning.LONG_TAIL * np.median(X[:rows], axis=0)
    )
    logged: list[int] = []
    if may_log and is_skewed.any():
        tamed = np.log(X, out=X.copy(), where=is_skewed)
        other = _block(tamed / tamed[:rows].std(axis=0), rows, _LINEAR, np.arange(count))
        rival, _ = _fit(other, data, objective, tuning.LINEAR_POOLING)
        if rival.gain > linear.gain - tuning.LOG_HEAD_START:
            basis, linear, logged = other, rival, kept[is_skewed].tolist()

    ranks = np.column_stack([_ranks(column, rows) for column in X.T])
    bent = [at for at in range(count) if len(np.unique(X[:rows, at])) > 2][: tuning.BENT_COLUMNS]
    if bent:
        knots = max(2, min(tuning.KNOTS, tuning.MOST_BENDS // len(bent)))
        ramps = np.clip(knots * ranks[:, bent, None] - np.arange(knots), 0, 1).reshape(len(X), -1)
        basis = _joined(basis, _block(ramps, rows, _BEND, np.repeat(bent, knots)))
    curved, weights = _fit(basis, data, objective, tuning.POOLING)
    if not is_additive:
        effects = [
            (basis.values[:rows, own] @ weights[own]).std()
            for own in basis.columns == np.arange(count)[:, None]
        ]
        bumps = _bumps(ranks, np.array(effects) + 1e-12, rows)
        basis = _joined(basis, _block(bumps, rows, _INTERACTION, np.full(bumps.shape[1], count)))
        curved, _ = _fit(basis, data, objective, tuning.POOLING)
    share = share_of(curved.gain - linear.gain - tuning.CURVED_MARGIN)
    return Posterior(
        linear.outputs + share * (curved.outputs - linear.outputs),
        max(linear.gain, curved.gain - tuning.CURVED_MARGIN),
        linear.optimism + share * (curved.optimism - linear.optimism),
        linear.freedom + share * (curved.freedom - linear.freedom),
        is_linear=share == 0,
        logged=logged,
    )


def share_of(lead: float) -> float:
    """A model's weight in an average with one other, from its lead in nats of evidence.

    Neither model is the truth, so the weights are softer than Bayes' rule would make them.
    """
    share = (1 + np.tanh(lead / (2 * tuning.AVERAGING_NATS))) / 2
    return float(np.clip((share - tuning.LEAST_SHARE) / (1 - 2 * tuning.LEAST_SHARE), 0, 1))


def _ranks(column: np.ndarray, rows: int) -> np.ndarray:
    """From 0 to 1, among the real rows."""
    real = np.sort(column[:rows])
    return (np.searchsorted(real, column) + np.searchsorted(real, column, "right")) / (2 * rows)


def _bumps(ranks: np.ndarray, effects: np.ndarray, rows: int) -> np.ndarray:
    """Nystrom features of a Gaussian kernel, in which a column counts as much as its effect."""
    points = (ranks - 0.5) / ranks[:rows].std(axis=0) * np.sqrt(effects / effects.sum())
    chosen = np.random.default_rng(0).permutation(rows)[: tuning.BUMPS]
    squares = (points**2).sum(axis=1)
    kernel = np.exp(2 * points @ points[chosen].T - squares[:, None] - squares[chosen])
    values, vectors = np.linalg.eigh(kernel[chosen])
    return kernel @ (vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6]))


def _block(values: np.ndarray, rows: int, kind: int, columns: np.ndarray) -> _Basis:
    """Centred, and with variances that add up to 1."""
    centred = values - values[:rows].mean(axis=0)
    size = np.sqrt(centred[:rows].var(axis=0).sum()) or 1.0
    return _Basis(centred / size, np.full(len(columns), kind), columns)


def _joined(first: _Basis, second: _Basis) -> _Basis:
    return _Basis(*(np.hstack(pair) for pair in zip(first, second, strict=True)))


def _fit(
    basis: _Basis, data: Dataset, objective: Objective, pooling: float
) -> tuple[Posterior, np.ndarray]:
    """By Newton's method, with MacKay's updates of the prior variances between its steps.

    A function's variance is that of its kind, times a factor for its column. `pooling` holds those
    factors near 1, as if that many constants had been seen to need exactly that.
    """
    design = np.c_[basis.values, np.ones(len(basis.values))]
    real, w = design[: data.rows], data.independence * data.unit_weights
    by_kind, by_column = np.full(3, tuning.FIRST_VARIANCE), np.ones(basis.columns.max() + 1)
    null = np.full(data.rows, objective.link(data.mean))
    beta, gram = np.r_[np.zeros(len(basis.kinds)), null[0]], None
    noise = 0.5 if objective.has_free_scale else 1.0

    def penalised(weights: np.ndarray) -> float:
        return float(
            w @ objective.divergences(real @ weights, data.y) / noise + precisions @ weights**2
        )

    for step in range(tuning.REFERENCE_STEPS + 1):
        precisions = np.r_[1 / (by_kind[basis.kinds] * by_column[basis.columns]), _FLAT_PRIOR]
        slope, curvature = objective.derivatives(real @ beta, data.y)
        if gram is None or not objective.is_quadratic:
            rooted = real * np.sqrt(w * curvature)[:, None]
            gram = rooted.T @ rooted
        root = np.linalg.cholesky(gram / noise + np.diag(precisions))
        inverse_root = lapack.dtrtri(root, lower=True)[0]
        change = inverse_root.T @ (
            inverse_root @ (real.T @ (w * slope) / noise - precisions * beta)
        )
        before = penalised(beta)
        for _ in range(tuning.NEWTON_HALVINGS):
            if penalised(beta + change) <= before:
                break
            change /= 2
        beta += change
        determined = (1 - precisions * (inverse_root**2).sum(axis=0))[:-1].clip(1e-9)
        if step == tuning.REFERENCE_STEPS:
            break
        squares = beta[:-1] ** 2
        used = np.bincount(basis.kinds, determined, 3) + 1e-12
        # Counting fewer constants than were determined keeps a variance from collapsing to 0.
        counted = np.maximum(used - tuning.VARIANCE_LIFT, tuning.LEAST_COUNTED * used)
        by_kind = np.bincount(basis.kinds, squares / by_column[basis.columns], 3) / counted
        by_kind = by_kind.clip(tuning.LEAST_VARIANCE, tuning.MOST_VARIANCE)
        by_column = np.bincount(basis.columns, squares / by_kind[basis.kinds]) + pooling
        by_column /= np.bincount(basis.columns, determined) + pooling
        if objective.has_free_scale:
            spare = max(w.sum() - 1 - determined.sum(), 1)
            noise = max(float(w @ objective.divergences(real @ beta, data.y)) / spare, 1e-9)

    outputs = design @ beta
    null_deviance = w @ objective.divergences(null, data.y)
    null_noise = null_deviance / (w.sum() - 1) if objective.has_free_scale else 1.0
    null_curvature = w @ objective.derivatives(null, data.y)[1] / null_noise
    cost = penalised(beta) + w.sum() * np.log(noise)
    cost += 2 * np.log(root.diagonal()).sum() - np.log(precisions[:-1]).sum()
    cost += pooling * (np.log(by_column) + 1 / by_column - 1).sum()
    null_cost = null_deviance / null_noise + w.sum() * np.log(null_noise) + np.log(null_curvature)
    # Rows that resemble each other are left out together.
    variances = ((real @ inverse_root.T) ** 2).sum(axis=1) * data.unit_weights / noise
    slope, curvature = objective.derivatives(outputs[: data.rows], data.y)
    optimism = variances * slope / np.maximum(1 - variances * curvature, 0.05)
    return Posterior(outputs, (null_cost - cost) / 2, optimism, 1 + determined.sum()), beta[:-1]
