"""The last word on an engine method's front: its formulas scored as users will run them."""

import math

import numpy as np

from semgp.evaluation.batch import evaluate_columns
from semgp.evaluation.losses import LOSSES, get_loss, squared
from semgp.kernels.threads import thread_count
from semgp.methods.conditioning import spread_of
from semgp.methods.request import Request
from semgp.pareto.dominance import distinct_front
from semgp.programs.expression import Expression, Feature

_CELLS_AT_ONCE = 4_000_000
_NATS_PER_NODE = 1.0


def settle_front(request: Request, found: list[Expression]) -> tuple[list[Expression], int]:
    """Those still non-dominated in float64 on all training rows, and the one to choose."""
    y, regression = request.y, request.task == "regression"
    weights = np.ones(len(y)) if request.weights is None else request.weights
    found = [*found, (float(np.average(y, weights=weights)) if regression else -1.0,)]
    totals, step = np.zeros((len(found), 2)), max(1, _CELLS_AT_ONCE // len(found))
    unit = float(spread_of(y)) if regression else 1.0
    with np.errstate(all="ignore"):
        for first in range(0, len(y), step):
            rows = slice(first, first + step)
            threads = thread_count(request.n_jobs)
            outputs = evaluate_columns(found, request.features, request.X[rows], threads)
            if regression:
                totals[:, 0] += _losses(request, outputs, y[rows], unit) @ weights[rows]
            else:
                rare = weights[rows] * y[rows]
                totals[:, 0] += np.einsum("fr,r", outputs < 0, rare)
                totals[:, 1] += np.einsum("fr,r", outputs >= 0, weights[rows] - rare)
            totals[~np.isfinite(outputs).all(axis=1)] = np.inf
    sizes = np.array([len(each) for each in found])
    if regression:
        totals[:, 1] = np.where(np.isfinite(totals[:, 0]), sizes, np.inf)
        floor = 1e-13 * totals[-1, 0]  # below it lies only the search's rounding error
        totals[:, 0] = np.maximum(totals[:, 0], floor)
        merit = len(y) / 2 * np.log(totals[:, 0] + math.ulp(0)) + _NATS_PER_NODE * sizes
    else:
        merit = totals @ (1 / (weights @ y), 1 / (weights @ (1 - y))) + 1e-9 * sizes
    kept = distinct_front(totals)[::-1]
    return [found[each] for each in kept], int(merit[kept].argmin())


def _losses(request: Request, outputs: np.ndarray, y: np.ndarray, unit: float) -> np.ndarray:
    loss = get_loss(request.loss)
    if loss in LOSSES.values():
        errors = (outputs - y) / unit
        return errors**2 if loss is squared else np.abs(errors)
    pair = Feature("prediction"), Feature("target")
    columns = np.column_stack([outputs.ravel(), np.tile(y, len(outputs))])
    return evaluate_columns([(*pair, loss)], pair, columns).reshape(outputs.shape)
