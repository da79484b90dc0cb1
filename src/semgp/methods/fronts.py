"""The last word on an engine method's front: its formulas scored as users will run them."""

import math
from dataclasses import replace

import numpy as np

from semgp.evaluation.batch import evaluate_columns
from semgp.evaluation.losses import LOSSES, get_loss, losses_of, squared
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import Primitive
from semgp.expressions.simplify import simplify
from semgp.jit.threads import thread_count
from semgp.methods.auto.judge import Judge, free_places
from semgp.methods.auto.snapping import snap
from semgp.methods.auto.task import Task
from semgp.methods.conditioning import spread_of
from semgp.methods.request import Request
from semgp.pareto.dominance import distinct_front

_CELLS_AT_ONCE, _MOST_ROWS = 1_000_000, 65_536
_NATS_PER_NODE = 1.0


def settle_front(request: Request, found: list[Expression]) -> tuple[list[Expression], int]:
    """Those still non-dominated in float64, and the one to choose."""
    regression = request.task == "regression"
    if len(request.y) > _MOST_ROWS:
        request = _thinned(request)
    if regression and get_loss(request.loss) is not squared:
        # The search's scaling lines are only near the best under another loss.
        fitter = _judge(request).full.fitter
        found = [fitter.fit(each, free_places(each), 40).expression for each in found]
    y = request.y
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
    front, chosen = [found[each] for each in kept], int(merit[kept].argmin())
    if regression and totals[kept[chosen], 0] < 1e-10 * totals[-1, 0]:
        # Exact but for float32's rounding, so its constants are worth fitting again.
        polished = snap(_judge(request).quick, front[chosen])
        if len(polished) <= len(front[chosen]):
            front = [*(each for each in front if len(each) < len(polished)), polished]
            chosen = len(front) - 1
    if not regression:  # only this one, since all would take as long as the search
        functions = {node for node in front[chosen] if isinstance(node, Primitive)}
        shorter = simplify(front[chosen], (), request.features, functions)
        outputs = evaluate_columns([front[chosen], shorter], request.features, request.X)
        same = np.isfinite(outputs[1]).all() and np.array_equal(*(outputs >= 0))
        front[chosen] = shorter if same and len(shorter) < len(front[chosen]) else front[chosen]
    return front, chosen


def _judge(request: Request) -> Judge:
    return Judge(Task(replace(request, method="auto", max_size=None, population_size=None)))


def _thinned(request: Request) -> Request:
    """A sample of a long table. Each class is sampled by itself, so that a rare one stays."""
    rng, y = np.random.default_rng(0), request.y
    groups = (
        [np.arange(len(y))]
        if request.task == "regression"
        else [np.flatnonzero(y == k) for k in (0, 1)]
    )
    most = _MOST_ROWS // len(groups)
    rows = np.sort(
        np.concatenate([rng.choice(g, min(len(g), most), replace=False) for g in groups])
    )
    weights = None if request.weights is None else request.weights[rows]
    return replace(request, X=request.X[rows], y=y[rows], weights=weights)


def _losses(request: Request, outputs: np.ndarray, y: np.ndarray, unit: float) -> np.ndarray:
    loss = get_loss(request.loss)
    if loss in LOSSES.values():
        errors = (outputs - y) / unit
        return errors**2 if loss is squared else np.abs(errors)
    return losses_of(loss, outputs, y)
