"""A Python module for NumPy, JAX or PyTorch, with the constants as an argument to train."""

import keyword
import math
from collections.abc import Sequence

from semgp.export.cells import reading_notes
from semgp.export.recipe import Recipe
from semgp.export.writer import Code, StatementWriter, check_function_name
from semgp.expressions.expression import Expression, Feature, features_of, substitute
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import ADD, DIV, MUL, NEG, SUB, Primitive
from semgp.expressions.syntax import Binding

# Where the function of the same name will not do. A divisor or an argument that is not used is
# made harmless too, since its NaN would reach the gradient.
_FORMS = {
    "pow": "({0} ** {1})",
    "square": "({0} ** 2)",
    "min": "xp.minimum({0}, {1})",
    "max": "xp.maximum({0}, {1})",
    "if_positive": "xp.where({0} > 0, {1}, xp.where({0} <= 0, {2}, {0}))",
    "pdiv": "({0} / xp.where({1} == 0, 1.0, {1}))",
    "pdiv1": "xp.where({1} == 0, 1.0, {0} / xp.where({1} == 0, 1.0, {1}))",
    "plog": "xp.log(xp.where({0} == 0, 1.0, xp.abs({0})))",
}
_NAMES_IN_USE = "CONSTANTS", "LEVELS", "encode", "math", "numpy", "sys"
_SUPPORT = '''
def _namespace(values):
    for each in (x for value in values for x in (value if type(value) is list else [value])):
        if type(each).__module__.startswith("torch"):
            return sys.modules["torch"]
        if getattr(each, "__array_namespace__", lambda: numpy)() is not numpy:
            return each.__array_namespace__()
    return numpy


def _array(value, xp):
    """An array of the library's own is left as it is, so that its gradient is kept."""
    if xp is not numpy and _namespace([value]) is xp:
        return xp.stack(value) if type(value) is list else value
    return xp.asarray(numpy.array(value, float))
'''
_ENCODE = '''
def encode(column, cells):
    """A text column as places in LEVELS: -1 for a new category, and -2 for a gap."""
    places = {level: place for place, level in enumerate(LEVELS[column])}
    places |= dict.fromkeys({"", "None", "nan", "<NA>"} - set(places), -2)
    texts = (str(cell).strip() for cell in cells)
    return numpy.array([places.get(x, places.get(x.removesuffix(".0"), -1)) for x in texts])


def _look_up(table, codes, other, xp):
    places = xp.arange(table.shape[0], dtype=codes.dtype)
    found = xp.sum(xp.where(codes[..., None] == places, table, 0.0), axis=-1)
    return xp.where(codes >= 0, found, other)
'''


def to_array_api(recipe: Recipe, formulas: Sequence[Parametric], name: str = "predict") -> str:
    """With several formulas, the function gives one column for each."""
    check_function_name(name, keyword.iskeyword(name) or name in _NAMES_IN_USE)
    writer = _ArrayWriter(recipe)
    results = [
        writer.formula(each, f"{at}:" * (len(formulas) > 1 and not recipe.states))
        for at, each in enumerate(formulas)
    ]
    notes = [
        f"# {column!a} is {ascii(note)[1:-1]}." for column, note in reading_notes(recipe).items()
    ]
    if recipe.labels:
        notes.append(f"# It gives the log-odds of {list(recipe.labels[-len(formulas) :])!a}.")
    result = f"xp.stack([{', '.join(results)}], axis=-1)" if len(results) > 1 else results[0]
    gaps = " | ".join(f"(x[{column!a}] == -2)" for column in recipe.required)
    marked = f"({gaps})[..., None]" if len(results) > 1 else gaps
    columns = sorted(recipe.columns, key=writer.levels.__contains__)  # numbers give `zero` its type
    body = [
        '"""`columns` maps names to arrays. Gaps are NaN, dates are days since 1970, and text',
        "comes through `encode`. `xp` is the array library, and by default that of the arguments.",
        '"""',
        f"given = {{name: columns[name] for name in {columns!a}}}",
        "xp = xp or _namespace([*constants.values(), *given.values()])",
        "x = {name: _array(each, xp) for name, each in given.items()}",
        "c = {name: _array(each, xp) for name, each in {**CONSTANTS, **constants}.items()}",
        "zero = xp.zeros_like(next(iter(x.values()), _array(0.0, xp))) * 0.0",
        *(f"{variable} = {value}" for variable, value in writer.steps.items()),
        f"result = {result}",
        f"return xp.where({marked}, math.nan, result)" if gaps else "return result",
    ]
    head = [
        f"# {recipe.summary(columns)}",
        *notes,
        "import math",
        "import sys",
        "",
        "import numpy",
        "",
    ]
    head += ["CONSTANTS = {", *(f"    {key!a}: {x!a}," for key, x in writer.constants.items()), "}"]
    head += [f"LEVELS = {writer.levels!a}"] * bool(writer.levels)
    parts = [
        "\n".join(head),
        "\n    ".join([f"def {name}(columns, constants=CONSTANTS, xp=None):", *body]),
    ]
    return (
        "\n\n\n".join([*parts, *[_ENCODE.strip()] * bool(writer.levels), _SUPPORT.strip()]) + "\n"
    )


class _ArrayWriter(StatementWriter):
    formats = ()

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.constants: dict[str, float | list[float]] = {}
        self.levels: dict[str, list[str]] = {}
        self._leaves: dict[Feature, str] = {}
        for each in recipe.features:
            known = recipe.schema[each.column].levels if each.column in recipe.schema else ()
            if each.kind == "equals" or known:
                listed = self.levels.setdefault(each.column, list(known))
                listed += [each.level] * (each.kind == "equals" and each.level not in listed)

    def formula(self, formula: Parametric, prefix: str) -> str:
        """A constant that was rounded or fixed is written in, so that training leaves it alone."""
        held = {x for x, why in formula.held.items() if why in ("rounded", "fixed")}
        leaves: dict[Feature, Expression] = {}
        for name, value in formula.scalars.items():
            leaves[Feature(name)] = (
                (value,) if name in held else self._leaf_for(f"c[{prefix + name!a}]")
            )
            self.constants |= {} if name in held else {prefix + name: value}
        for each in formula.tables:
            key = f"{prefix}{each.level.name}[{each.column}]"
            values, other = dict(zip(each.level.levels, each.level.values, strict=True)), each.fill
            self.constants[key] = [values.get(x, other or 0.0) for x in self.levels[each.column]]
            other_text = self.number(math.nan if other is None else other)
            leaves[each] = self._leaf_for(
                f"_look_up(c[{key!a}], x[{each.column!a}], {other_text}, xp)"
            )
        text = self.write(substitute(formula.form, leaves)).text
        return text if features_of(formula.expression) else f"zero + {text}"

    def _leaf_for(self, code: str) -> Expression:
        self._leaves[leaf := Feature(code, level=len(self._leaves))] = code
        return (leaf,)

    def number(self, value: float) -> str:
        return repr(value) if math.isfinite(value) else f"{'-' * (value < 0)}math.{abs(value)}"

    def feature(self, feature: Feature) -> str:
        cells = f"x[{feature.column!a}]"
        if feature in self._leaves:
            return self._leaves[feature]
        if feature.kind == "equals":
            code = self.levels[feature.column].index(feature.level)
            return f"xp.where({cells} == {code}, zero + 1, zero)"
        if feature.kind == "missing":
            test = f"({cells} == -2)" if feature.column in self.levels else f"xp.isnan({cells})"
            return f"xp.where({test}, zero + 1, zero)"
        if feature.fill is None:
            return cells
        return f"xp.where(xp.isnan({cells}), {self.number(feature.fill)}, {cells})"

    def _call(self, primitive: Primitive, *arguments: Code) -> Code:
        if primitive in (ADD, SUB, MUL, DIV, NEG):
            return super()._call(primitive, *arguments)
        depth = 1 + max(each.depth for each in arguments)
        return self.finish(Code(self.apply(primitive, "", arguments), depth=depth))

    def apply(self, primitive: Primitive, template: str, arguments: Sequence[Code]) -> str:
        """PyTorch's functions take no bare numbers."""
        texts = []
        for at, each in enumerate(arguments):
            is_exponent = primitive.name == "pow" and at == 1
            text = each.text if "[" in each.text or is_exponent else f"zero + {each.text}"
            needs_brackets = "**" in _FORMS.get(primitive.name, "") or primitive.name[0] == "p"
            is_bare = not needs_brackets or (text == each.text and each.binding is Binding.ATOM)
            texts.append(text if is_bare else f"({text})")
            if _FORMS.get(primitive.name, "").count(f"{{{at}}}") > 1:
                texts[-1] = f"part{len(self.steps) + 1}"
                self.steps[texts[-1]] = text
        return _FORMS.get(primitive.name, f"xp.{primitive.name}({{0}})").format(*texts)
