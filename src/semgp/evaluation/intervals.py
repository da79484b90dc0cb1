"""The range of a program over a box of inputs, which catches poles between and beside the rows."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numba import types

from semgp.evaluation.loops import (
    NO_SCALAR,
    call_binary_rule,
    call_ternary_rule,
    call_unary_rule,
    call_value,
    interval_rule,
    value_loop,
)
from semgp.expressions.expression import Expression, Feature, expand, features_of
from semgp.expressions.nodes import NARROW, arity, encode, index_of, is_constant, value_of
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import entry_of, inner, kernel, noinline
from semgp.jit.memory import pointer, start_of
from semgp.jit.plugins import caller
from semgp.jit.random import scramble
from semgp.jit.structs import Ints, Struct

_SAMPLES = 64  # points at which a user's primitive without a rule is tried
_MOST_BOXES = 200
_SAMPLER = types.UniTuple(types.float64, 2)(types.int64, types.float64[:, ::1])
_call_sampler = caller(_SAMPLER)


class IntervalRules(Struct):
    """Per primitive: the address of its rule or, failing that, of its float64 loop."""

    rules: Ints
    loops: Ints
    sampler: int  # the address of `_sampled_range`, which is compiled only if a rule is missing


@lru_cache(maxsize=64)
def interval_rules(primitives: tuple[Primitive, ...]) -> IntervalRules:
    loops = [0 if each.interval else value_loop(each, np.float64) for each in primitives]
    rules = [interval_rule(each) for each in primitives]
    return IntervalRules(
        rules=np.array(rules, np.int64),
        loops=np.array(loops, np.int64),
        sampler=entry_of(_sampled_range, _SAMPLER) if any(loops) else 0,
    )


@inner
def _sampled_range(loop: int, arguments: np.ndarray) -> tuple[float, float]:
    """An estimate, from a grid that holds each argument's ends and its point nearest to zero."""
    count = len(arguments)
    grid, bits = np.empty((count + 3, _SAMPLES)), max(2, 6 // count)
    listed = pointer(start_of(grid[-2]), np.int64)
    last = (1 << bits) - 1
    for argument in range(len(arguments)):
        low, high = arguments[argument, 0], arguments[argument, 1]
        listed[argument] = start_of(grid[argument])
        for point in range(_SAMPLES):
            # A wide function has too many corners for a grid, so it gets some at random.
            tick = (point if count <= NARROW else scramble(point)) >> bits * argument & last
            value = low + (high - low) * tick / (last - 1)
            grid[argument, point] = value if tick < last else min(max(low, 0.0), high)
    a, b, c = start_of(grid[0]), start_of(grid[1]), start_of(grid[2])
    a = a if count <= NARROW else start_of(grid[-2])
    call_value(loop, (start_of(grid[-1]), a, b, c, _SAMPLES, NO_SCALAR))
    low, high = np.inf, -np.inf
    for value in grid[-1]:
        if value != value:
            return np.nan, np.nan
        low, high = min(low, value), max(high, value)
    return low, high


@noinline
def range_at(table: Any, node: int, box: Any, stack: Any, top: int) -> tuple[float, float]:
    """Of one node, whose arguments' ranges are in `stack` from `top` on."""
    children = arity(node)
    if is_constant(node):
        return value_of(node), value_of(node)
    if children == 0:
        return box[index_of(node), 0], box[index_of(node), 1]
    rule, first = table.rules[index_of(node)], (stack[top, 0], stack[top, 1])
    last = stack[top + children - 1, 0], stack[top + children - 1, 1]
    if rule == 0:
        arguments = table.loops[index_of(node)], stack[top : top + children]
        return _call_sampler(table.sampler, arguments)
    if children == 1:
        return call_unary_rule(rule, (first,))
    if children == 2:
        return call_binary_rule(rule, (first, last))
    return call_ternary_rule(rule, (first, (stack[top + 1, 0], stack[top + 1, 1]), last))


@noinline
def range_of(table: Any, program: Any, box: Any, stack: Any) -> tuple[float, float]:
    """(low, high), or NaNs if some step may be undefined or unbounded.

    `box` has (low, high) per terminal, and `stack` has a spare row per node.
    """
    top = 0
    for node in program:
        top -= arity(node)
        low, high = range_at(table, node, box, stack, top)
        if not -np.inf < low <= high < np.inf:
            return np.nan, np.nan
        stack[top, 0], stack[top, 1] = low, high
        top += 1
    return stack[0, 0], stack[0, 1]


@inner
def halve(boxes: Any, depths: Any, top: int, variables: int) -> None:
    """Leave one half of a box at `top`, and put the other after it."""
    for each in range(boxes.shape[1]):
        boxes[top + 1, each, 0], boxes[top + 1, each, 1] = boxes[top, each, 0], boxes[top, each, 1]
    cut = depths[top] % variables
    boxes[top, cut, 0] = boxes[top + 1, cut, 1] = boxes[top, cut, 0] / 2 + boxes[top, cut, 1] / 2
    depths[top] = depths[top + 1] = depths[top] + 1


@kernel
def _range_by_parts(table: Any, program: Any, boxes: Any, stack: Any) -> tuple[float, float]:
    """Halve any box on which the range is in doubt, taking the variables in turn.

    Interval arithmetic overestimates where a variable occurs twice, and less so on a small box.
    """
    depths, top, variables = np.zeros(len(boxes), np.int64), 0, boxes.shape[1]
    least, most = np.inf, -np.inf
    for _ in range(len(boxes) - 1):
        low, high = range_of(table, program, boxes[top], stack)
        if low == low:
            least, most, top = min(least, low), max(most, high), top - 1
            if top < 0:
                return least, most
        elif variables:
            halve(boxes, depths, top, variables)
            top += 1
    return np.nan, np.nan


def bounds(
    expression: Expression, features: Sequence[Feature], box: np.ndarray
) -> tuple[float, float]:
    """An interval that holds every value on `box`, which has (low, high) per feature.

    It is (NaN, NaN) unless the expression is proved to be defined and bounded there.
    """
    expression = expand(expression)
    used = features_of(expression)
    primitives = tuple(dict.fromkeys(node for node in expression if isinstance(node, Primitive)))
    boxes = np.empty((_MOST_BOXES, len(used), 2))
    boxes[0] = box[[features.index(each) for each in used]]
    program, stack = encode(expression, used, primitives), np.empty((len(expression), 2))
    return _range_by_parts(interval_rules(primitives), program, boxes, stack)
