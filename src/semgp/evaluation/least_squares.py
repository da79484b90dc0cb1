"""Normal equations, and the Levenberg-Marquardt loop that every fit of constants runs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from semgp.jit.compile import identity_of, inner, noinline, specialise, summing
from semgp.jit.structs import DoubleRows, Doubles, Struct

# Factors on the damping: after a full step that helped, a short one that did, and neither.
_EASED, _STIFFENED, _REFUSED = 0.15, 2.0, 50.0
_SHORT_STEP = 0.3


class NormalEquations(Struct):
    """Of a Gauss-Newton step. Each array is used from its top left corner."""

    matrix: DoubleRows
    negative_gradient: Doubles
    undamped: int  # how many of the first parameters are linear, and so need no damping
    least_scales: Doubles  # damping is in proportion to the diagonal, or to these if they are more
    inverse: DoubleRows  # of the damped matrix
    step: Doubles


def normal_equations(size: int) -> NormalEquations:
    return NormalEquations(
        matrix=np.empty((size, size)),
        negative_gradient=np.empty(size),
        least_scales=np.zeros(size),
        inverse=np.empty((size, size)),
        step=np.zeros(size),
    )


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
def solve(equations: Any, size: int, damping: float) -> None:
    """Write the inverse and the step, by Gauss-Jordan. A positive matrix needs no pivoting."""
    inverse = equations.inverse
    for a in range(size):
        for b in range(size):
            inverse[a, b] = equations.matrix[a, b]
        scale = max(inverse[a, a], equations.least_scales[a])
        inverse[a, a] += scale * (damping if a >= equations.undamped else 0.0) + 1e-300
    for pivot in range(size):
        row, scale = inverse[pivot], 1.0 / inverse[pivot, pivot]
        row[pivot] = 1.0
        for column in range(size):
            row[column] *= scale
        for other in range(size):
            if other != pivot:
                target, factor = inverse[other], inverse[other, pivot]
                target[pivot] = 0.0
                for column in range(size):
                    target[column] -= factor * row[column]
    for a in range(size):
        step = 0.0
        for b in range(size):
            step += inverse[a, b] * equations.negative_gradient[b]
        equations.step[a] = step


def levenberg_marquardt(
    linearise: Any,
    move: Any,
    is_settled: Any,
    first_damping: float,
    least_damping: float,
    most_damping: float = 10.0,
) -> Callable[..., float]:
    """A kernel `(fit, equations, steps, deviance)` that lowers the deviance and returns it.

    It is built from three kernels, which know what `fit` is:

    - `linearise(fit)` remembers the parameters, writes `equations` and returns their size.
    - `move(fit, share, to_beat)` sets the parameters to the remembered ones plus that share of
      the step, and returns the deviance there.
    - `is_settled(fit, before, after)` says whether a change in deviance is too small to matter.
    """

    def minimise(fit: Any, equations: Any, steps: int, deviance: float) -> float:
        size, damping, has_moved = 0, first_damping, True
        for _ in range(steps if deviance < math.inf else 0):
            size = linearise(fit) if has_moved else size
            if size == equations.undamped:
                break
            solve(equations, size, damping)
            found, factor = move(fit, 1.0, deviance), _EASED
            if not found < deviance:
                found, factor = move(fit, _SHORT_STEP, deviance), _STIFFENED
            has_moved, is_last = found < deviance, is_settled(fit, deviance, found)
            deviance = found if has_moved else deviance
            damping = max(damping * (factor if has_moved else _REFUSED), least_damping)
            if is_last or damping > most_damping:
                break
        if not has_moved:
            move(fit, 0.0, deviance)
        return deviance

    parts = (identity_of(each.py_func) for each in (linearise, move, is_settled))
    return specialise(minimise, *parts, first_damping, least_damping, most_damping)
