"""Interval arithmetic: the range of each primitive, given the ranges of its arguments.

An interval is a pair (low, high). A rule returns NaN or an infinity if the primitive may be
undefined or unbounded somewhere in its arguments' ranges. The rules are compiled before use, and
compiled `math` functions return NaN outside their domains where Python's would raise.
"""

import math
from collections.abc import Callable

Interval = tuple[float, float]
UNDEFINED = math.nan, math.nan


def rising(function: Callable[[float], float]) -> Callable[[Interval], Interval]:
    return lambda a: (function(a[0]), function(a[1]))


def falling(function: Callable[[float], float]) -> Callable[[Interval], Interval]:
    return lambda a: (function(a[1]), function(a[0]))


def wave(function: Callable[[float], float], peak: float) -> Callable[[Interval], Interval]:
    """For a sine or cosine that reaches 1 at the angle `peak`."""

    def rule(a: Interval) -> Interval:
        first, last = (a[0] - peak) / math.tau, (a[1] - peak) / math.tau
        ends = function(a[0]), function(a[1])
        has_peak, has_trough = last // 1 > first // 1, (last + 0.5) // 1 > (first + 0.5) // 1
        return -1.0 if has_trough else min(ends), 1.0 if has_peak else max(ends)

    return rule


def tangent(a: Interval) -> Interval:
    has_pole = (a[1] / math.pi + 0.5) // 1 > (a[0] / math.pi + 0.5) // 1
    return UNDEFINED if has_pole else (math.tan(a[0]), math.tan(a[1]))


def product(a: Interval, b: Interval) -> Interval:
    corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(corners), max(corners)


def quotient(a: Interval, b: Interval) -> Interval:
    """Protected division shares it, since that too is unbounded beside zero."""
    corners = a[0] / b[0], a[0] / b[1], a[1] / b[0], a[1] / b[1]
    return UNDEFINED if b[0] <= 0 <= b[1] else (min(corners), max(corners))


def power(a: Interval, b: Interval) -> Interval:
    is_whole, has_zero = b[0] == b[1] and b[0] % 1 == 0, a[0] <= 0 <= a[1]
    if (a[0] < 0 and not is_whole) or (has_zero and b[0] < 0):
        return UNDEFINED
    corners = math.pow(a[0], b[0]), math.pow(a[0], b[1]), math.pow(a[1], b[0]), math.pow(a[1], b[1])
    return min(min(corners), 0.0) if has_zero and b[1] > 0 else min(corners), max(corners)


def square(a: Interval) -> Interval:
    nearest, furthest = max(a[0], -a[1], 0.0), max(-a[0], a[1])
    return nearest * nearest, furthest * furthest


def magnitude(a: Interval) -> Interval:
    return max(a[0], -a[1], 0.0), max(-a[0], a[1])


def log_of_magnitude(a: Interval) -> Interval:
    return math.log(max(a[0], -a[1], 0.0)), math.log(max(-a[0], a[1]))


def either(test: Interval, a: Interval, b: Interval) -> Interval:
    return a if test[0] > 0 else b if test[1] <= 0 else (min(a[0], b[0]), max(a[1], b[1]))
