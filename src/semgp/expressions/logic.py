"""Boolean functions, and the ant's. A number above 0 is true, and a gate gives 1 or 0."""

from collections.abc import Callable
from typing import Any

from semgp.expressions.parsing import parse
from semgp.expressions.primitives import OF_PROBLEMS, Primitive, abstract


def _gate(name: str, value: Callable[..., Any], arithmetic: str) -> Primitive:
    truths = (f"if_positive(`{place}`, 1, 0)" for place in range(3))
    arity, expansion = value.__code__.co_argcount, parse(arithmetic.format(*truths))
    OF_PROBLEMS[name] = Primitive(name, arity, value, expansion=expansion)
    return OF_PROBLEMS[name]


# Adding zero times the arguments leaves the result undefined if one of them is.
GATES = {
    each.name: each
    for each in (
        _gate("and", lambda a, b: ((a > 0) & (b > 0)) + 0 * a * b, "{0} * {1}"),
        _gate("or", lambda a, b: ((a > 0) | (b > 0)) + 0 * a * b, "max({0}, {1})"),
        _gate("not", lambda a: (a <= 0) + 0 * a, "1 - {0}"),
        _gate("nand", lambda a, b: ((a <= 0) | (b <= 0)) + 0 * a * b, "1 - {0} * {1}"),
        _gate("nor", lambda a, b: ((a <= 0) & (b <= 0)) + 0 * a * b, "1 - max({0}, {1})"),
        _gate("xor", lambda a, b: ((a > 0) != (b > 0)) + 0 * a * b, "abs({0} - {1})"),
        _gate(
            "if",
            lambda a, b, c: ((b if a > 0 else c) > 0) + 0 * a * (b if a > 0 else c),
            "if_positive(`0`, {1}, {2})",
        ),
    )
}
ANT_FUNCTIONS = abstract("if_food_ahead", 2), abstract("prog2", 2), abstract("prog3", 3)
