"""An expression as ordinary maths that `parse` reads back."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

from semgp.errors import SemgpError
from semgp.expressions.expression import Expression, Feature, fold, substitute, tables_of
from semgp.expressions.primitives import ADD, DIV, MUL, NEG, POW, SQUARE, SUB, Primitive
from semgp.expressions.syntax import BINDINGS, SYMBOLS, Binding, column_text, quote


def to_text(expression: Expression, digits: int | None = None) -> str:
    """Print a formula, with constants rounded to `digits` significant digits.

    Without `digits`, the text parses back to the same nodes, bit for bit.
    """
    if digits is not None:
        expression = for_display(expression, digits)
    expression = with_distinct_tables(expression)
    listed = ", ".join(map(_table_text, tables_of(expression)))
    return outline(expression) + (f" where {listed}" if listed else "")


def outline(expression: Expression) -> str:
    """The text of a formula, without the contents of its tables."""
    return _join(fold(expression, _leaf, _call).parts)


def with_distinct_tables(expression: Expression) -> Expression:
    """With a table renamed if another of the same column has its name."""
    seen: set[str] = set()
    renamed: dict[Feature, Expression] = {}
    for own in tables_of(expression):
        table = own
        while feature_text(table) in seen:
            table = table._replace(level=table.level._replace(name=table.level.name + "_"))
            renamed[own] = (table,)
        seen.add(feature_text(table))
    return substitute(expression, renamed)


def _table_text(table: Feature) -> str:
    pairs = zip(table.level.levels, table.level.values, strict=True)
    entries = [quote(level, '"') + f": {number_text(value)}" for level, value in pairs]
    entries += [] if table.fill is None else [f"else: {number_text(table.fill)}"]
    return f"{feature_text(table)} = {{{', '.join(entries)}}}"


def for_display(expression: Expression, digits: int | None) -> Expression:
    """Round the constants, and turn `a + -3 * x` into `a - 3 * x`."""
    if digits is not None and (not isinstance(digits, Integral) or digits < 1):
        raise SemgpError(f"digits must be a whole number of at least 1, not {digits!r}")
    nodes = list(expression)
    # For each operand on the stack, the place of the node that begins it as a product.
    leading: list[int] = []
    for place, node in enumerate(expression):
        if isinstance(node, Primitive):
            operands = [leading.pop() for _ in range(node.arity)]
            if node in (ADD, SUB):
                factor = nodes[operands[0]]
                if isinstance(factor, float) and factor < 0:
                    nodes[operands[0]], nodes[place] = -factor, SUB if node is ADD else ADD
            leading.append(operands[-1] if node in (MUL, DIV) else place)
            continue
        leading.append(place)
        if not isinstance(node, Feature):
            nodes[place] = _rounded(node, digits)
        elif node.kind == "table":
            values = tuple(_rounded(each, digits) for each in node.level.values)
            fill = node.fill and _rounded(node.fill, digits)
            nodes[place] = node._replace(level=node.level._replace(values=values), fill=fill)
        elif node.fill is not None and node.kind == "number":
            nodes[place] = node._replace(fill=_rounded(node.fill, digits))
    return tuple(nodes)


def meanings(expressions: Iterable[Expression]) -> list[str]:
    """A sentence for each function in these formulas that is not ordinary maths."""
    used = dict.fromkeys(
        node for each in expressions for node in each if isinstance(node, Primitive)
    )
    return [primitive.forms["meaning"] for primitive in used if "meaning" in primitive.forms]


def number_text(value: float) -> str:
    """The shortest spelling that reads back as exactly `value`."""
    return repr(float(value)).removesuffix(".0")


def feature_text(feature: Feature) -> str:
    column = column_text(feature.column)
    if feature.kind == "equals":
        level = quote(str(feature.level), '"')
        return f"({column} = {level})"
    if feature.kind == "table":
        return f"{column_text(feature.level.name)}[{column}]"
    if feature.kind == "missing":
        return f"missing({column})"
    text = f"days({column})" if feature.kind == "days" else column
    return text if feature.fill is None else f"fill({text}, {number_text(feature.fill)})"


def _rounded(value: float, digits: int | None) -> float:
    if digits is None or abs(value) == math.pi:
        return float(value)
    rounded = float(f"{value:.{digits}g}")
    return rounded if math.isfinite(rounded) else float(value)


class _Piece(NamedTuple):
    # Text or nested tuples of text, joined once at the end so that printing takes linear time.
    parts: Any
    binding: Binding
    is_constant: bool = False

    def at_least(self, binding: int) -> Any:
        return self.parts if self.binding >= binding else ("(", self.parts, ")")


def _leaf(node: float | Feature) -> _Piece:
    if isinstance(node, Feature):
        return _Piece(feature_text(node), Binding.ATOM)
    text = number_text(node)
    if abs(node) == math.pi:
        text = "pi" if node > 0 else "-pi"
    return _Piece(text, Binding.SIGN if text[0] == "-" else Binding.ATOM, is_constant=True)


def _call(primitive: Primitive, *arguments: _Piece) -> _Piece:
    if primitive not in BINDINGS:
        listed = [part for argument in arguments for part in (", ", argument.parts)][1:]
        return _Piece((primitive.name, "(", *listed, ")"), Binding.ATOM)
    binding, first, last = BINDINGS[primitive], arguments[0], arguments[-1]
    parts: Any
    if primitive is NEG:
        parts = (
            ("-(", first.parts, ")") if first.is_constant else ("-", first.at_least(binding + 1))
        )
    elif primitive is SQUARE:
        parts = (first.at_least(Binding.ATOM), "^2")
    elif primitive is POW:
        exponent = "2.0" if last.parts == "2" else last.at_least(Binding.ATOM)
        parts = (first.at_least(Binding.ATOM), "^", exponent)
    else:
        # Floating-point sums and products depend on their grouping, so it is always kept.
        right = last.at_least(Binding.ATOM if last.binding is Binding.SIGN else binding + 1)
        parts = (first.at_least(binding), f" {SYMBOLS[primitive]} ", right)
    return _Piece(parts, binding)


def _join(parts: Any) -> str:
    texts, stack = [], [parts]
    while stack:
        part = stack.pop()
        if isinstance(part, str):
            texts.append(part)
        else:
            stack += reversed(part)
    return "".join(texts)
