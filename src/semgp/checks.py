"""Checks of settings, whose errors say what was wanted."""

import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from semgp.errors import SemgpError

_TYPES: dict[str, Any] = {
    "true or false": bool | np.bool_,
    "text": str,
    "a path": str | os.PathLike,
    "a list": list | tuple | np.ndarray,
    "a dict": Mapping,
    "a function": Callable,
}


def check_whole_number(name: str, value: object, low: int, high: int) -> None:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (whole and low <= int(value) <= high):  # type: ignore[call-overload]
        raise SemgpError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> None:
    if not (
        isinstance(value, numbers.Real) and math.isfinite(value) and low <= float(value) <= high
    ):
        span = f"from {low} up" if high == math.inf else f"from {low} to {high}"
        raise SemgpError(f"{name} must be a number {span}, not {value!r}")


def check_types(values: Mapping[str, object], wanted: Mapping[str, Iterable[str]]) -> None:
    """`wanted` maps a key of `_TYPES` to the names that must have it, unless they are None."""
    for kind, names in wanted.items():
        for name in names:
            if not isinstance(value := values.get(name), _TYPES[kind] | None):
                raise SemgpError(f"{name} must be {kind}, not {value!r:.60}")
