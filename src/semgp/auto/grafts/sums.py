"""Grafts that are sums of several subtrees, none of which need be the best alone.

Far too many are taken, one at a time. Once the right ones are among them the others add nothing,
and are dropped.
"""

import numpy as np

from semgp.auto.grafts import tuning
from semgp.auto.grafts.regressions import Regression, hold_weight, lengths

_LEAST_NOVELTY, _LEAST_ERROR = 1e-11, 1e-20  # as shares of squared lengths


def sparse_sum(
    regression: Regression, values: np.ndarray, costs: np.ndarray, penalty: float
) -> list[int]:
    """The rows of `values` that are worth `penalty` times their cost, in the log of the error."""
    design, costs = regression.design / lengths(regression.design), costs + tuning.WEIGHT_COST
    units = values * design[0]
    units /= lengths(units)
    units[~np.isfinite(units.sum(axis=1))] = 0
    basis = np.linalg.qr(design.T)[0]
    units -= units @ basis @ basis.T
    wanted = regression.wanted - regression.wanted @ basis @ basis.T
    wanted /= lengths(wanted)
    if not (taken := _forward(units, wanted, np.exp(-tuning.SUM_HANDICAP * costs))):
        return []
    return [taken[at] for at in _backward(units[taken], wanted, penalty * costs[taken])]


def _forward(units: np.ndarray, wanted: np.ndarray, preferences: np.ndarray) -> list[int]:
    novelty, overlaps, left = np.einsum("kn,kn->k", units, units), units @ wanted, 1.0
    taken, basis = [], np.zeros((tuning.SUM_TERMS, len(wanted)))
    for turn in range(tuning.SUM_TERMS):
        gains = overlaps**2 / np.where(novelty > _LEAST_NOVELTY, novelty, np.inf)
        row = int((np.log(np.maximum(1 - gains / left, 1e-6)) * preferences).argmin())
        if not gains[row] > 0 or left < 1e-13:
            break
        taken.append(row)
        new = units[row] - basis @ units[row] @ basis
        basis[turn] = new / np.sqrt(new @ new)
        shares, step = units @ basis[turn], wanted @ basis[turn]
        novelty, overlaps, left = novelty - shares**2, overlaps - step * shares, left - step**2
    return taken


def _backward(units: np.ndarray, wanted: np.ndarray, prices: np.ndarray) -> list[int]:
    orthogonal, triangle = np.linalg.qr(units.T)
    back = np.linalg.inv(triangle)
    weights, inverse = back @ (wanted @ orthogonal), back @ back.T
    left = float(((wanted - weights @ units) ** 2).sum()) + _LEAST_ERROR
    is_kept = np.ones(len(units), bool)
    best, cost, least = [], 0.0, np.inf
    while is_kept.any():
        if cost < least:
            best, least = np.flatnonzero(is_kept).tolist(), cost
        losses = weights**2 / abs(inverse.diagonal())
        changes = np.where(is_kept, np.log1p(losses / left) - prices, np.inf)
        at = int(changes.argmin())
        if not is_kept[at]:
            break
        hold_weight(weights, inverse, at, 0.0)
        is_kept[at], left, cost = False, left + losses[at], cost + changes[at]
    return best
