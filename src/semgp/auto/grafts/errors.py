"""An error that poles and huge terms do not rule: the geometric mean of the squared errors.

It falls when a formula gets some of the rows right, however wrong it is on the others. A law can
then be found a term at a time.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from semgp.data.dataset import Dataset
from semgp.evaluation.loops import NO_SCALAR, call_value, value_loop
from semgp.expressions.primitives import LOG
from semgp.jit.memory import pointer
from semgp.objectives.constants import Fitter
from semgp.objectives.criteria import CRITERION

_ROUNDING = 1e-30  # of a squared target
_LUCK = 0.5


@CRITERION.define
def _geometric(
    outputs: int,
    targets: int,
    weights: int,
    curvature: int,
    negative_gradient: int,
    count: int,
    log_loop: int = 0,
    rows: int = 1,
) -> Any:
    """Each square first gets a share of their geometric mean, so that a lucky row gains little."""
    f, y = pointer(outputs, np.float64), pointer(targets, np.float64)
    h, g = pointer(curvature, np.float64), pointer(negative_gradient, np.float64)
    w, mean = pointer(weights, np.float64), 0.0
    for i in range(count):
        h[i] = w[i] * ((y[i] - f[i]) ** 2 + _ROUNDING * y[i] ** 2) + _ROUNDING**2
    for turn in range(2):
        call_value(log_loop, (negative_gradient, curvature, curvature, curvature, count, NO_SCALAR))
        for i in range(rows):
            mean += g[i]
        least, mean = math.exp(mean / rows), 0.0
        for i in range(count if turn == 0 else 0):
            h[i] += _LUCK * least
    for i in range(count):
        h[i] = w[i] / h[i]
        g[i] = h[i] * (y[i] - f[i])
    return least


def geometric_fitter(data: Dataset, unit: float) -> Fitter:
    """The rows' weights scale their squared errors, which are in `unit`."""
    options = {"log_loop": value_loop(LOG, np.float64), "rows": data.rows}
    fitter = Fitter(data, replace(_geometric, options=options), unit, tile_rows=data.rows)
    fitter.job.tolerance = 2e-3
    return fitter


def relative_weights(y: np.ndarray, floor: float) -> np.ndarray:
    """Under these, errors are relative to the target, except where it is smaller than `floor`."""
    sizes = np.hypot(y, floor)
    return (sizes.min() / sizes) ** 2 + 1e-300
