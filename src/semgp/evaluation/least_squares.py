"""Newton steps for any loss, as weighted least squares.

A criterion returns a deviance D (the squared error, or twice the log loss). It also writes, per
row, half of D's curvature (`weights`) and minus half of its slope (`pulls`).
"""

import math
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numba import types

from semgp.evaluation.loops import NO_SCALAR, call_value, value_loop
from semgp.evaluation.losses import loss, squared
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import inner, noinline, summing
from semgp.jit.memory import pointer, start_of
from semgp.jit.plugins import Bound, Kind, Operator

_ADDRESSES = dict.fromkeys(("outputs", "targets", "priors", "weights", "pulls"), types.int64)
CRITERION = Kind("criterion", "a deviance", types.float64, **_ADDRESSES, count=types.int64)
Criterion = Annotated[Bound, CRITERION]
_LIKE = np.empty(0, np.float32)


@summing
def dot(a: Any, b: Any, count: int) -> float:
    total = np.float32(0) * a[0]
    for i in range(count):
        total += a[i] * b[i]
    return total


@inner
def multiply(out: Any, a: Any, b: Any, count: int) -> None:
    for i in range(count):
        out[i] = a[i] * b[i]


@noinline
def invert_in_place(matrix: np.ndarray, size: int) -> None:
    """Gauss-Jordan on the top left corner. A positive definite matrix needs no pivoting."""
    for pivot in range(size):
        row, scale = matrix[pivot], 1.0 / matrix[pivot, pivot]
        row[pivot] = 1.0
        for column in range(size):
            row[column] *= scale
        for other in range(size):
            if other != pivot:
                target, factor = matrix[other], matrix[other, pivot]
                target[pivot] = 0.0
                for column in range(size):
                    target[column] -= factor * row[column]


@CRITERION.define
def _squared(
    outputs: int, targets: int, priors: int, weights: int, pulls: int, count: int, like: Any = _LIKE
) -> float:
    x, y = pointer(outputs, like.dtype), pointer(targets, like.dtype)
    prior, weight = pointer(priors, like.dtype), pointer(weights, like.dtype)
    pull = pointer(pulls, like.dtype)
    for i in range(count):
        weight[i] = y[i] - x[i]
    multiply(pull, prior, weight, count)
    deviance = dot(pull, weight, count)
    for i in range(count):
        weight[i] = prior[i]
    return deviance


@loss
def log_loss(log_odds: float, label: float) -> Any:
    """The label may be a probability."""
    size = abs(log_odds)
    return (
        (size + log_odds) * np.float32(0.5)
        - label * log_odds
        + math.log(np.float32(1) + math.exp(-size))
    )


@loss
def _probability(log_odds: float, unused: float) -> Any:
    return np.float32(1) / (np.float32(1) + math.exp(-log_odds))


@CRITERION.define
def _logistic(
    outputs: int,
    targets: int,
    priors: int,
    weights: int,
    pulls: int,
    count: int,
    like: Any = _LIKE,
    loss_loop: int = 0,
    probability_loop: int = 0,
) -> float:
    y, prior = pointer(targets, like.dtype), pointer(priors, like.dtype)
    weight, pull = pointer(weights, like.dtype), pointer(pulls, like.dtype)
    call_value(loss_loop, (pulls, outputs, targets, targets, count, NO_SCALAR))
    deviance = 2 * dot(pull, prior, count)
    call_value(probability_loop, (weights, outputs, targets, targets, count, NO_SCALAR))
    for i in range(count):
        pull[i] = prior[i] * (y[i] - weight[i])
        weight[i] = prior[i] * (weight[i] - weight[i] * weight[i] + np.float32(1e-6))
    return deviance


@CRITERION.define
def _reweighted(
    outputs: int,
    targets: int,
    priors: int,
    weights: int,
    pulls: int,
    count: int,
    like: Any = _LIKE,
    loss_loop: int = 0,
    centre: float = 0.0,
    unit: float = 1.0,
) -> float:
    """Any loss: a row's weight is the loss's slope over twice its error."""
    x, y = pointer(outputs, like.dtype), pointer(targets, like.dtype)
    prior, weight = pointer(priors, like.dtype), pointer(weights, like.dtype)
    pull, floor, deviance = pointer(pulls, like.dtype), 0.0, 0.0
    for i in range(count):
        floor += abs(x[i] - y[i]) * (1e-3 / count)
    # Predictions: the real ones, and two just either side of an error kept clear of zero.
    asked, wanted, losses = np.empty((3, count)), np.empty((3, count)), np.empty((3, count))
    for i in range(count):
        error = np.float64(x[i]) - y[i]
        clear = math.copysign(max(abs(error), floor + 1e-15), error)
        weight[i], pull[i] = 1 / (0.04 * clear * clear) if abs(clear) > 1e-15 else 1e30, -error
        for row, moved in enumerate((error, 0.99 * clear, 1.01 * clear)):
            wanted[row, i] = centre + unit * y[i]
            asked[row, i] = wanted[row, i] + unit * moved
    operands = start_of(losses), start_of(asked), start_of(wanted), start_of(wanted)
    call_value(loss_loop, operands + (3 * count, NO_SCALAR))
    for i in range(count):
        deviance += prior[i] * losses[0, i]
        weight[i] *= prior[i] * max(losses[2, i] - losses[1, i], 0.0)
        pull[i] *= weight[i]
    return deviance


def criterion_for(
    chosen: Primitive, element: type, centre: float = 0.0, unit: float = 1.0
) -> Operator:
    """A loss other than `squared` and `log_loss` sees centre + unit * value."""
    options: dict[str, Any] = {"like": np.empty(0, element)}
    if chosen is squared:
        return replace(_squared, options=options)
    if chosen is log_loss:
        options["loss_loop"] = value_loop(log_loss, element)
        options["probability_loop"] = value_loop(_probability, element)
        return replace(_logistic, options=options)
    options |= {"loss_loop": value_loop(chosen, np.float64), "centre": centre, "unit": unit}
    return replace(_reweighted, options=options)
