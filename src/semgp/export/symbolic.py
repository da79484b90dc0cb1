"""SymPy expressions whose symbols carry the exact column names."""

import math
from functools import cache
from typing import Any

import numpy as np
import sympy
from sympy.core.symbol import Str

from semgp.data.cells import clean, level_text
from semgp.export.cells import reading_notes
from semgp.export.recipe import Recipe
from semgp.export.writer import in_built_ins
from semgp.expressions.expression import Expression, Feature, fold
from semgp.expressions.primitives import POW, Primitive

# Larger whole numbers stay floats: as exact exponents they could keep SymPy busy for hours.
_LARGEST_INTEGER = 1000


class Level(Str):
    """A category's name, which `lambdify` writes as a string."""

    is_commutative = True  # or no function of it could be a real number

    def _sympystr(self, printer: Any) -> str:
        return repr(self.name)

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _sympystr


def _text_of(cell: Any) -> str:
    return cell.name if isinstance(cell, Level) else level_text(cell)


def _is(cell: Any, level: Any) -> bool:
    return not _is_gap(cell) and _text_of(level) in (_text_of(cell), clean(_text_of(cell)))


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, Level | str):
        return not clean(_text_of(cell))
    return cell is None or cell is sympy.nan or bool(cell != cell)


class equals(sympy.Function):
    """`equals(column, level)`: 1 if the cell is that `Level`, else 0."""

    @classmethod
    def eval(cls, cell: Any, level: Level) -> Any:
        return None if isinstance(cell, sympy.Symbol) else sympy.Integer(_is(cell, level))

    @staticmethod
    def _imp_(cell: Any, level: str) -> Any:
        return np.vectorize(_is, [float])(cell, level)


class missing(sympy.Function):
    """`missing(column)`: 1 if the cell is NaN, None or blank, else 0."""

    @classmethod
    def eval(cls, cell: Any) -> Any:
        return None if isinstance(cell, sympy.Symbol) else sympy.Integer(_is_gap(cell))

    @staticmethod
    def _imp_(cell: Any) -> Any:
        return np.vectorize(_is_gap, [float])(cell)


def _entry(cell: Any, other: Any, *entries: Any) -> Any:
    pairs = zip(entries[::2], entries[1::2], strict=True)
    return next((value for level, value in pairs if _is(cell, level)), other)


class table(sympy.Function):
    """`table(column, other, level, value, level, value, ...)`: the value for the cell's level."""

    @classmethod
    def eval(cls, cell: Any, *entries: Any) -> Any:
        return None if isinstance(cell, sympy.Symbol) else _entry(cell, *entries)

    @staticmethod
    def _imp_(cell: Any, *entries: Any) -> Any:
        return np.vectorize(lambda each: _entry(each, *entries), [float])(cell)


class fill(sympy.Function):
    """`fill(column, value)`: the cell, or the value if the cell is NaN."""

    @classmethod
    def eval(cls, cell: Any, value: Any) -> Any:
        return None if cell.free_symbols else value if cell is sympy.nan else cell

    @staticmethod
    def _imp_(cell: Any, value: float) -> Any:
        return np.where(np.isnan(cell), value, cell)


def to_sympy(expression: Expression) -> sympy.Expr:
    """A date's symbol stands for its days since 1970-01-01."""
    return fold(in_built_ins(expression), _leaf, _call)


def to_script(recipe: Recipe) -> str:
    """Python source that builds `scores` and `prediction`, or `rates`, as SymPy expressions."""
    source = [sympy.srepr(to_sympy(score)) for score in recipe.scores]
    lines = ["from sympy import *", "from sympy.functions.elementary.piecewise import ExprCondPair"]
    if any(each.kind in ("equals", "missing") or each.fill is not None for each in recipe.features):
        lines.append("from semgp.export.symbolic import Level, equals, fill, missing, table")
    lines += [f"# {name!a} is {ascii(note)[1:-1]}." for name, note in reading_notes(recipe).items()]
    gaps = " + ".join(f"missing(Symbol({column!a}))" for column in recipe.required)
    guard = [f"prediction = Piecewise((prediction, Eq({gaps}, 0)), (nan, True))"] * bool(gaps)
    if recipe.states:
        rates = (
            f"    Symbol({x!a}): {rate}," for x, rate in zip(recipe.states, source, strict=True)
        )
        return "\n".join([*lines, "", "rates = {", *rates, "}", ""])
    if not recipe.labels:
        return "\n".join([*lines, "", f"prediction = {source[0]}", *guard, ""])
    lines += ["", f"labels = {list(recipe.labels)!a}", "scores = ["]
    lines += [*(f"    {score}," for score in source), "]", "# An index into labels."]
    if recipe.has_threshold:
        cases = f"(1, scores[0] >= {sympy.srepr(_leaf(recipe.threshold))}), (0, True)"
    else:
        last = len(source) - 1
        # With sums on both sides of a comparison, SymPy can swap them back and forth for ever.
        wins = "(i, And(*(scores[i] - later >= 0 for later in scores[i + 1 :])))"
        cases = f"*({wins} for i in range({last})), ({last}, True)"
    return "\n".join([*lines, f"prediction = Piecewise({cases})", *guard, ""])


def _leaf(node: float | Feature) -> sympy.Expr:
    if not isinstance(node, Feature):
        if abs(node) == math.pi:
            return sympy.pi if node > 0 else -sympy.pi
        if abs(node) <= _LARGEST_INTEGER and node == int(node):
            return sympy.Integer(int(node))
        return sympy.Float(repr(float(node)))
    cell = sympy.Symbol(node.column)
    if node.kind == "equals":
        return equals(cell, Level(node.level))
    if node.kind == "table":
        pairs = zip(map(Level, node.level.levels), map(_leaf, node.level.values), strict=True)
        other = sympy.nan if node.fill is None else _leaf(node.fill)
        return table(cell, other, *(each for pair in pairs for each in pair))
    if node.kind == "missing":
        return missing(cell)
    return cell if node.fill is None else fill(cell, _leaf(node.fill))


def _call(primitive: Primitive, *arguments: sympy.Expr) -> sympy.Expr:
    if primitive is POW and all(argument.is_Number for argument in arguments):
        with np.errstate(all="ignore"):
            return _leaf(float(np.power(float(arguments[0]), float(arguments[1]))))
    try:
        return _function(primitive)(*arguments)
    except (TypeError, ValueError):  # SymPy refuses to compare what is not a real number.
        return sympy.nan


@cache
def _function(primitive: Primitive) -> sympy.Lambda:
    slots = sympy.symbols("a b c")[: primitive.arity]
    form = primitive.forms.get("sympy", primitive.name + "({0})")
    return sympy.Lambda(slots, sympy.sympify(form.format(*slots)))
