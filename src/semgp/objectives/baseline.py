"""A user's loss, measured from that of a perfect fit, as a deviance is."""

import numpy as np

from semgp.data.dataset import Dataset
from semgp.errors import SemgpError
from semgp.evaluation.losses import losses_of
from semgp.expressions.custom import snapshot_of
from semgp.expressions.primitives import Primitive

_ROWS = 2000
_STEPS = 2.0 ** np.arange(-12, 8, 0.25)  # from the target, in its deviations
_NUDGE, _TINY = 1 - 1e-12, 1e-300  # keep a logarithm finite at a target of 0 or 1
_MARGIN = 1.01  # on the deepest dip, which the steps only come near


def from_zero(loss: Primitive, data: Dataset) -> Primitive:
    """The same loss, less a term that does not depend on the prediction, with 0 as its least."""
    y = data.sample(_ROWS, 0).y
    if not losses_of(loss, y, y).any() and _deepest_dip(loss, y, data) == 0:
        return loss
    return _shifted(loss, _MARGIN * _deepest_dip(_shifted(loss, 0.0), y, data))


def _shifted(loss: Primitive, dip: float) -> Primitive:
    value, nudge, tiny = loss.value, _NUDGE, _TINY
    assert value is not None

    def excess(prediction: float, target: float) -> float:
        return value(prediction, target) - value(target * nudge + tiny, target) + dip

    excess.__module__ = value.__module__  # so that it is not cached as part of semgp
    return snapshot_of(loss.name, 2, excess)


def _deepest_dip(loss: Primitive, y: np.ndarray, data: Dataset) -> float:
    """How far below 0 any prediction takes the loss."""
    steps = (data.spread or 1.0) * np.r_[-_STEPS[::-1], _STEPS]
    losses = losses_of(loss, y + steps[:, None], y)
    lowest = np.where(np.isfinite(losses), losses, np.inf).min(axis=1)
    if np.isinf(lowest).all():
        raise SemgpError(f"the loss {loss.name!r} is undefined where the prediction is the target")
    if min(lowest[0], lowest[-1]) < min(0, 1.5 * lowest[4:-4].min()):
        raise SemgpError(f"the loss {loss.name!r} falls without end as the prediction moves away")
    return max(0.0, -float(lowest.min()))
