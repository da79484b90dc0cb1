"""Losses: two-argument primitives of (prediction, target), so that they vectorise alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from semgp.errors import unknown
from semgp.evaluation.batch import evaluate_columns
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import Primitive


def built_in(function: Callable[[float, float], float]) -> Primitive:
    function.__qualname__ += ".value"  # where pickle finds it, once we take its name
    return Primitive(function.__name__, 2, function)


@built_in
def squared(prediction: float, target: float) -> float:
    return (prediction - target) * (prediction - target)


@built_in
def absolute(prediction: float, target: float) -> float:
    return abs(prediction - target)


@built_in
def huber(prediction: float, target: float) -> float:
    """Squared up to an error of 1 and linear beyond, so callers choose the unit of error."""
    error = abs(prediction - target)
    return error * error if error < 1 else error + error - 1


@cache
def pinball(share: float) -> Primitive:
    def quantile(prediction: float, target: float) -> float:
        return (target - prediction) * (share if target > prediction else share - 1)

    return _Pinball("quantile", 2, quantile, share=share)


@dataclass(frozen=True, eq=False, repr=False)
class _Pinball(Primitive):
    share: float = 0.5

    def __reduce_ex__(self, protocol: Any) -> Any:
        return pinball, (self.share,)


LOSSES = {each.name: each for each in (squared, absolute, huber)}


def get_loss(name: Any) -> Primitive:
    if isinstance(name, Primitive) and name.arity == 2:
        return name.current()
    if not isinstance(name, str) or name not in LOSSES:
        raise unknown("loss", name, LOSSES)
    return LOSSES[name]


def losses_of(chosen: Primitive, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One loss for each cell of `predictions`, whose last axis runs along `y`."""
    pair = Feature("prediction"), Feature("target")
    cells = np.column_stack([each.ravel() for each in np.broadcast_arrays(predictions, y)])
    return evaluate_columns([(*pair, chosen)], pair, cells).reshape(predictions.shape)
