"""The compiled part of each likelihood, from which Newton steps are weighted least squares.

A criterion returns a deviance D, such as the squared error or twice the log loss. For each row it
also writes half of D's second derivative with respect to the output (`curvature`), and minus half
of the first (`negative_gradient`). Vectors are passed as addresses, and `like` gives their type.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numba import types

from semgp.evaluation.least_squares import dot, multiply
from semgp.evaluation.loops import NO_SCALAR, call_value, value_loop
from semgp.evaluation.losses import built_in
from semgp.expressions.primitives import Primitive
from semgp.jit.memory import pointer, start_of
from semgp.jit.plugins import Bound, Kind, Operator

_VECTORS = "outputs", "targets", "weights", "curvature", "negative_gradient"
CRITERION = Kind(
    "criterion", "a deviance", types.float64, **dict.fromkeys((*_VECTORS, "count"), types.int64)
)
Criterion = Annotated[Bound, CRITERION]
_LIKE = np.empty(0, np.float32)
_LEAST_CURVATURE = np.float32(1e-6)


def _for(criterion: Operator, element: type, **options: Any) -> Operator:
    # Calling an operator would insist on the number type of its default. The options must be in
    # the order of its arguments.
    return replace(criterion, options={"like": np.empty(0, element), **options})


@CRITERION.define
def _squared(
    outputs: int,
    targets: int,
    weights: int,
    curvature: int,
    negative_gradient: int,
    count: int,
    like: Any = _LIKE,
) -> float:
    f, y, w = (
        pointer(outputs, like.dtype),
        pointer(targets, like.dtype),
        pointer(weights, like.dtype),
    )
    h, g = pointer(curvature, like.dtype), pointer(negative_gradient, like.dtype)
    for i in range(count):
        h[i] = y[i] - f[i]
    multiply(g, w, h, count)
    deviance = dot(g, h, count)
    for i in range(count):
        h[i] = w[i]
    return deviance


def squared_criterion(element: type) -> Operator:
    return _for(_squared, element)


@built_in
def log_loss(log_odds: float, label: float) -> Any:
    """The label may be a probability."""
    size = abs(log_odds)
    return (
        (size + log_odds) * np.float32(0.5)
        - label * log_odds
        + math.log(np.float32(1) + math.exp(-size))
    )


@built_in
def _probability(log_odds: float, unused: float) -> Any:
    return np.float32(1) / (np.float32(1) + math.exp(-log_odds))


@CRITERION.define
def _logistic(
    outputs: int,
    targets: int,
    weights: int,
    curvature: int,
    negative_gradient: int,
    count: int,
    like: Any = _LIKE,
    loss_loop: int = 0,
    probability_loop: int = 0,
) -> float:
    y, w = pointer(targets, like.dtype), pointer(weights, like.dtype)
    h, g = pointer(curvature, like.dtype), pointer(negative_gradient, like.dtype)
    call_value(loss_loop, (negative_gradient, outputs, targets, targets, count, NO_SCALAR))
    deviance = 2 * dot(g, w, count)
    call_value(probability_loop, (curvature, outputs, targets, targets, count, NO_SCALAR))
    for i in range(count):
        probability = h[i]
        g[i] = w[i] * (y[i] - probability)
        h[i] = w[i] * (probability - probability * probability + _LEAST_CURVATURE)
    return deviance


def logistic_criterion(element: type) -> Operator:
    loops = {"loss_loop": log_loss, "probability_loop": _probability}
    return _for(
        _logistic, element, **{key: value_loop(each, element) for key, each in loops.items()}
    )


@CRITERION.define
def _of_three_loops(
    outputs: int,
    targets: int,
    weights: int,
    curvature: int,
    negative_gradient: int,
    count: int,
    like: Any = _LIKE,
    deviance_loop: int = 0,
    slope_loop: int = 0,
    curvature_loop: int = 0,
    factor: float = 1.0,
) -> float:
    w = pointer(weights, like.dtype)
    h, g = pointer(curvature, like.dtype), pointer(negative_gradient, like.dtype)
    arguments = outputs, targets, targets, count, NO_SCALAR
    call_value(deviance_loop, (curvature,) + arguments)
    deviance = factor * dot(h, w, count)
    call_value(slope_loop, (negative_gradient,) + arguments)
    call_value(curvature_loop, (curvature,) + arguments)
    for i in range(count):
        g[i] *= factor * w[i]
        h[i] *= factor * w[i]
    return deviance


def criterion_from(parts: Sequence[Primitive], element: type, factor: float) -> Operator:
    """From one row's deviance, negative gradient and curvature, which `factor` multiplies."""
    names = "deviance_loop", "slope_loop", "curvature_loop"
    loops = {name: value_loop(each, element) for name, each in zip(names, parts, strict=True)}
    return _for(_of_three_loops, element, **loops, factor=float(factor))


@CRITERION.define
def _reweighted(
    outputs: int,
    targets: int,
    weights: int,
    curvature: int,
    negative_gradient: int,
    count: int,
    like: Any = _LIKE,
    loss_loop: int = 0,
    centre: float = 0.0,
    unit: float = 1.0,
) -> float:
    """Iteratively reweighted least squares: a row's curvature is the slope over twice the error."""
    f, y, w = (
        pointer(outputs, like.dtype),
        pointer(targets, like.dtype),
        pointer(weights, like.dtype),
    )
    h, g = pointer(curvature, like.dtype), pointer(negative_gradient, like.dtype)
    floor = deviance = 0.0
    for i in range(count):
        floor += abs(f[i] - y[i]) * (1e-3 / count)
    # Predictions: the real ones, and two just either side of an error kept clear of zero.
    asked, wanted, losses = np.empty((3, count)), np.empty((3, count)), np.empty((3, count))
    for i in range(count):
        error = np.float64(f[i]) - y[i]
        clear = math.copysign(max(abs(error), floor + 1e-15), error)
        h[i], g[i] = 1 / (0.04 * clear * clear) if abs(clear) > 1e-15 else 1e30, -error
        for row, moved in enumerate((error, 0.99 * clear, 1.01 * clear)):
            wanted[row, i] = centre + unit * y[i]
            asked[row, i] = wanted[row, i] + unit * moved
    operands = start_of(losses), start_of(asked), start_of(wanted), start_of(wanted)
    call_value(loss_loop, operands + (3 * count, NO_SCALAR))
    for i in range(count):
        deviance += w[i] * losses[0, i]
        h[i] *= w[i] * (losses[2, i] - losses[1, i])
        g[i] *= h[i]
        h[i] = abs(h[i])  # the loss may be least elsewhere than at the target
    return deviance


def reweighted_criterion(chosen: Primitive, element: type, centre: float, unit: float) -> Operator:
    """For any loss, which sees `centre + unit * value` for each output and target."""
    loop = value_loop(chosen, np.float64)
    return _for(_reweighted, element, loss_loop=loop, centre=float(centre), unit=float(unit))
