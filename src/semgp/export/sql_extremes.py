"""Floating-point behaviour at zero and at the ends of the range, where databases lack it.

`1 / (1 + 2 / x)` is 0 at x = 0, by way of an infinity, and PostgreSQL aborts a query on overflow
or underflow. The longer forms that handle both are used only where either can happen.
"""

import math

from semgp.expressions import primitives as p
from semgp.expressions.expression import Expression, Feature, Node
from semgp.expressions.primitives import Primitive

# Magnitudes are tracked as a reach: r means within 1e-r to 1e+r, or zero.
_CELL_REACH = 35.0
_CANCELLATION_REACH = 17.0
_SAFE_REACH = 250.0

# The arguments at which an infinity can still give a finite result.
_ABSORBING = {p.DIV: (1,), p.PDIV: (1,), p.PDIV1: (1,), p.POW: (0, 1)}
_ABSORBING |= {p.MIN: (0, 1), p.MAX: (0, 1), p.EXP: (0,), p.TANH: (0,), p.ATAN: (0,)}
_ABSORBING |= {p.IF_POSITIVE: (0,)}

_INFINITY = "'Infinity'::float8"
_LOG = f"CASE WHEN {{0}} > 0 THEN ln({{0}}) WHEN {{0}} = 0 THEN -{_INFINITY} END"
# Results above e^705 count as infinite, which leaves room to add them without overflow.
_PRODUCT = (
    "CASE WHEN {0} = 0 OR {1} = 0 THEN {0} * {1} "
    "WHEN ln(abs({0})) + ln(abs({1})) < -744 THEN {0} * 0 * {1} "
    f"WHEN ln(abs({{0}})) + ln(abs({{1}})) > 705 THEN {{0}} * {_INFINITY} * {{1}} "
    "ELSE {0} * {1} END"
)
_NONZERO_QUOTIENT = (
    "WHEN {0} = 0 THEN {0} / {1} "
    "WHEN ln(abs({0})) - ln(abs({1})) < -744 THEN {0} * 0 / {1} "
    f"WHEN ln(abs({{0}})) - ln(abs({{1}})) > 705 THEN {{0}} * {_INFINITY} / {{1}} "
    "ELSE {0} / {1} END"
)
# atan2 is the one function that reads the sign of a zero.
_BY_ZERO = f"CASE WHEN {{1}} = 0 THEN {{0}} * {_INFINITY} * atan2({{1}}, -1) "
_POWER = (
    "CASE WHEN {0} = 'NaN' OR {1} = 'NaN' OR {0} < 0 AND {1} <> floor({1}) THEN NULL "
    f"WHEN {{0}} = 0 THEN CASE WHEN {{1}} < 0 THEN {_INFINITY} * power(sign(atan2({{0}}, -1)), "
    "CASE WHEN {1} = floor({1}) THEN {1} ELSE 0 END) ELSE power({0}, {1}) END "
    "WHEN abs({0}) = 1 OR abs({1}) < 0.9 THEN power({0}, {1}) "
    "WHEN abs({1}) < 705 / abs(ln(abs({0}))) THEN power({0}, {1}) "
    f"WHEN (abs({{0}}) > 1) = ({{1}} > 0) THEN {_INFINITY} * power(sign({{0}}), {{1}}) "
    "WHEN (abs({0}) > 1) <> ({1} > 0) THEN 0 END"
)

_THROUGH_INFINITY = {
    "sqlite": {
        p.DIV: "CASE WHEN {1} = 0 THEN {0} * power({1}, -1) ELSE {0} / {1} END",
        p.LOG: "CASE WHEN {0} = 0 THEN -9e999 ELSE ln({0}) END",
        p.NEG: "(-1.0 * {0})",  # SQLite negates by subtracting, which never gives -0.
    },
    "duckdb": {p.LOG: _LOG},
    "postgresql": {p.DIV: _BY_ZERO + "ELSE {0} / {1} END", p.LOG: _LOG, p.POW: _POWER},
}
_WITHOUT_OVERFLOW = {
    p.MUL: _PRODUCT,
    p.SQUARE: "CASE WHEN abs({0}) < 3e-162 THEN 0 "
    f"WHEN abs({{0}}) > 1e153 THEN abs({{0}}) * {_INFINITY} ELSE {{0}} * {{0}} END",
    p.DIV: _BY_ZERO + _NONZERO_QUOTIENT,
    p.PDIV: "CASE WHEN {1} = 0 THEN {0} " + _NONZERO_QUOTIENT,
    p.PDIV1: "CASE WHEN {1} = 0 THEN 1 " + _NONZERO_QUOTIENT,
    p.POW: _POWER,
    p.EXP: "CASE WHEN {0} < -745 THEN 0 "
    f"WHEN {{0}} > 705 THEN {{0}} * {_INFINITY} ELSE exp({{0}}) END",
}


def guard_extremes(expression: Expression, dialect: str) -> Expression:
    nodes = list(expression)
    for place, (node, is_absorbed, reach) in enumerate(
        zip(expression, _absorbed(expression), _reaches(expression), strict=True)
    ):
        if isinstance(node, Primitive):
            form = _THROUGH_INFINITY[dialect].get(node) if is_absorbed else None
            if dialect == "postgresql" and reach > _SAFE_REACH:
                form = _WITHOUT_OVERFLOW.get(node, form)
            if form:
                nodes[place] = Primitive(node.name, node.arity, forms={dialect: form})
    return tuple(nodes)


def _absorbed(expression: Expression) -> list[bool]:
    """For each node, whether an operation above it can make an infinity finite again."""
    flags, waiting = [], [False]
    for node in reversed(expression):
        flags.append(waiting.pop())
        if isinstance(node, Primitive):
            waiting += [flags[-1] or slot in _ABSORBING.get(node, ()) for slot in range(node.arity)]
    return flags[::-1]


def _reaches(expression: Expression) -> list[float]:
    reaches: list[float] = []
    stack: list[float] = []
    for place, node in enumerate(expression):
        arguments = [stack.pop() for _ in range(node.arity)] if isinstance(node, Primitive) else []
        stack.append(_reach(node, arguments[::-1], expression[place - 1]))
        reaches.append(stack[-1])
    return reaches


def _reach(node: Node, arguments: list[float], previous: Node) -> float:
    if isinstance(node, Feature):
        return _CELL_REACH
    if not isinstance(node, Primitive):
        return abs(math.log10(abs(node))) if node and math.isfinite(node) else 0.0
    if node in (p.MUL, p.DIV, p.PDIV, p.PDIV1):
        return sum(arguments)
    if node is p.SQUARE:
        return 2 * arguments[0]
    if node is p.POW and isinstance(previous, float) and 0 < abs(previous) < math.inf:
        return abs(previous) * arguments[0]
    if node in (p.EXP, p.POW):
        return math.inf
    if node in (p.LOG, p.PLOG):
        return _CANCELLATION_REACH
    return max(*arguments, _CANCELLATION_REACH)
