"""Proofs that a formula only rises, or stays within limits, on a box of inputs.

The chain rule is applied to intervals, which gives a range for the slope along one input.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from semgp.evaluation.intervals import IntervalRules, halve, interval_rules, range_at, range_of
from semgp.expressions.expression import Expression, Feature, expand
from semgp.expressions.nodes import NARROW, arity, encode, index_of, is_constant
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import BUILT_IN, Primitive
from semgp.jit.compile import kernel, noinline
from semgp.jit.structs import DoubleRows, Ints, Struct

_QUOTIENT = "1 / b", "-a / b^2"
_FIRST, _SECOND = "if_positive({}, 1, 0)", "if_positive({}, 0, 1)"
# By each argument a, b and c, where r is the result. A tiny term keeps an endless slope finite.
_PARTIAL_DERIVATIVES = {
    "add": ("1", "1"),
    "sub": ("1", "-1"),
    "mul": ("b", "a"),
    **dict.fromkeys(("div", "pdiv", "pdiv1"), _QUOTIENT),
    "pow": ("b * (a + 1e-100)^(b - 1)", "r * log(a + 1e-100)"),
    "neg": ("-1",),
    "square": ("2 * a",),
    "sqrt": ("0.5 / (r + 1e-100)",),
    "abs": ("max(min(1e100 * a, 1), -1)",),
    "exp": ("r",),
    **dict.fromkeys(("log", "plog"), ("1 / a",)),
    "sin": ("cos(a)",),
    "cos": ("-sin(a)",),
    "tan": ("1 + r^2",),
    "tanh": ("1 - r^2",),
    "asin": ("1 / sqrt(1 - a^2 + 1e-100)",),
    "acos": ("-1 / sqrt(1 - a^2 + 1e-100)",),
    "atan": ("1 / (1 + a^2)",),
    "floor": ("1e100 * (floor(a) - floor(a))^2",),  # 0 unless a step lies within the range
    "min": (_FIRST.format("b - a"), _SECOND.format("b - a")),
    "max": (_FIRST.format("a - b"), _SECOND.format("a - b")),
    # A jump is a huge slope, wherever the test may change its sign.
    "if_positive": (
        f"1e100 * (b - c) * {_FIRST.format('a')} * {_SECOND.format('a')}",
        _FIRST.format("a"),
        _SECOND.format("a"),
    ),
}
_SLOTS = [Feature(name) for name in "abcr"]
_MOST_BOXES, _VALUE = 400, -1


class SlopeRules(Struct):
    """With scratch rows, so each thread needs its own."""

    values: IntervalRules
    partials: IntervalRules  # of the primitives in `words`
    words: Ints  # a program for each partial derivative; an empty one if it is not known
    starts: Ints  # of those, for each primitive and each of its first three arguments
    ranges: DoubleRows
    slopes: DoubleRows
    arguments: DoubleRows
    scratch: DoubleRows


def _in_built_ins(text: str) -> Expression:
    """A user's own primitive may have taken a built-in name."""
    parsed = parse(text, is_unknown=lambda name: True)
    return tuple(BUILT_IN[x.name] if isinstance(x, Primitive) else x for x in parsed)


@lru_cache(maxsize=64)
def _programs(primitives: tuple[Primitive, ...]) -> dict[str, Any]:
    known = [_PARTIAL_DERIVATIVES.get(x.name, ()) * (BUILT_IN.get(x.name) is x) for x in primitives]
    texts = [text for each in known for text in (*each, "", "", "")[:NARROW]]
    parsed = [_in_built_ins(text) if text else () for text in texts]
    used = tuple(dict.fromkeys(x for each in parsed for x in each if isinstance(x, Primitive)))
    return {
        "partials": interval_rules(used),
        "words": encode(sum(parsed, ()), _SLOTS, used),
        "starts": np.cumsum([0, *map(len, parsed)]),
    }


def slope_rules(primitives: tuple[Primitive, ...], longest: int) -> SlopeRules:
    rows = {"ranges": longest, "slopes": longest, "arguments": 4, "scratch": 8}
    arrays = {name: np.zeros((count, 2)) for name, count in rows.items()}
    return SlopeRules(values=interval_rules(primitives), **_programs(primitives), **arrays)


@noinline
def slope_of(rules: Any, program: Any, box: Any, along: int) -> tuple[float, float]:
    """(low, high) of the derivative by the terminal `along`, or NaNs if it cannot be bounded."""
    ranges, slopes, arguments, top = rules.ranges, rules.slopes, rules.arguments, 0
    for node in program:
        children = arity(node)
        top -= children
        for at in range(min(children, NARROW)):
            arguments[at, 0], arguments[at, 1] = ranges[top + at, 0], ranges[top + at, 1]
        least, most = range_at(rules.values, node, box, ranges, top)
        if not -np.inf < least <= most < np.inf:
            return np.nan, np.nan
        arguments[-1, 0], arguments[-1, 1] = ranges[top, 0], ranges[top, 1] = least, most
        low = high = 1.0 * (children == 0 and not is_constant(node) and index_of(node) == along)
        for at in range(children):
            a, b = slopes[top + at, 0], slopes[top + at, 1]
            if a != 0 or b != 0:
                place = NARROW * index_of(node) + min(at, NARROW - 1)
                partial = rules.words[rules.starts[place] : rules.starts[place + 1]]
                if len(partial) == 0:
                    return np.nan, np.nan
                c, d = range_of(rules.partials, partial, arguments, rules.scratch)
                low += min(a * c, a * d, b * c, b * d) + 0 * c
                high += max(a * c, a * d, b * c, b * d) + 0 * c
        if not -np.inf < low <= high < np.inf:
            return np.nan, np.nan
        slopes[top, 0], slopes[top, 1] = low, high
        top += 1
    return slopes[0, 0], slopes[0, 1]


@kernel
def _stays_within(
    rules: Any, program: Any, boxes: Any, halved: int, along: int, least: float, most: float
) -> bool:
    """Halve any box on which it is in doubt, along the first `halved` variables in turn."""
    depths, top = np.zeros(len(boxes), np.int64), 0
    for _ in range(len(boxes) - 1):
        if along == _VALUE:
            low, high = range_of(rules.values, program, boxes[top], rules.ranges)
        else:
            low, high = slope_of(rules, program, boxes[top], along)
        if least <= low and high <= most:
            top -= 1
            if top < 0:
                return True
        elif high < least or low > most or halved == 0:
            return False
        else:
            halve(boxes, depths, top, halved)
            top += 1
    return False


def stays_within(
    expression: Expression,
    features: Sequence[Feature],
    box: np.ndarray,
    limits: tuple[float, float],
    slope_along: Feature | None = None,
) -> bool:
    """Whether its value, or else its slope, is proved to be within `limits` all over `box`."""
    expression = expand(expression)
    counts = Counter(node for node in expression if isinstance(node, Feature))
    # Only a variable that occurs twice makes an interval too wide, and a slope repeats its own.
    halved = [each for each, count in counts.items() if count > 1 or each == slope_along]
    used = list(dict.fromkeys([*halved, *counts]))
    if slope_along is not None and slope_along not in counts:
        return limits[0] <= 0 <= limits[1]
    primitives = tuple(dict.fromkeys(node for node in expression if isinstance(node, Primitive)))
    boxes = np.empty((_MOST_BOXES, len(used), 2))
    boxes[0] = box[[features.index(each) for each in used]]
    rules, program = slope_rules(primitives, len(expression)), encode(expression, used, primitives)
    along = _VALUE if slope_along is None else used.index(slope_along)
    return bool(_stays_within(rules, program, boxes, len(halved), along, *map(float, limits)))
