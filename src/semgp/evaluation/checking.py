"""Checking that a user's function computes, once compiled, what it does in Python."""

import math
from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from semgp.errors import OperatorError
from semgp.expressions.primitives import Primitive

_VALUES = -2.5, -1.0, -0.3, 0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.7, 10.0, 70.0
_MOST_POINTS = 600
_TOLERANCE = 1e-7


@cache
def trial_points(arity: int) -> np.ndarray:
    """An array (arity, points)."""
    if len(_VALUES) ** arity <= _MOST_POINTS:
        return np.array(list(product(_VALUES, repeat=arity))).T.copy()
    return np.random.RandomState(0).choice(_VALUES, (arity, _MOST_POINTS))


def plain_value(function: Callable[..., float] | None, *arguments: float) -> float:
    """NaN where Python raises an error or leaves the real numbers."""
    assert function is not None
    try:
        with np.errstate(all="ignore"):
            return float(function(*arguments))
    except Exception:
        return math.nan


def check_compiled(primitive: Primitive, compiled: np.ndarray) -> None:
    """`compiled` holds its value at each of the trial points."""
    for point, found in zip(trial_points(primitive.arity).T, compiled.tolist(), strict=True):
        wanted = plain_value(primitive.value, *point.tolist())
        if not math.isfinite(wanted) or math.isclose(
            found, wanted, rel_tol=_TOLERANCE, abs_tol=1e-12
        ):
            continue
        # At a step, or where rounding errors are magnified, the last digit decides.
        nearby = [
            plain_value(primitive.value, *(point * x).tolist()) for x in (1 - 1e-12, 1 + 1e-12)
        ]
        if not min(wanted, *nearby) <= found <= max(wanted, *nearby):
            raise OperatorError(
                f"{primitive.name}({', '.join(f'{x:g}' for x in point)}) is {wanted:.9g} in "
                f"Python, but {found:.9g} once compiled. Compiled code has 64-bit whole numbers, "
                "and gives NaN or infinity where Python raises an error, so use floats, and `if` "
                "in place of `try`"
            )
