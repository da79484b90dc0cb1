"""Mathematical layout, written once for LaTeX and MathML."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from semgp.export.recipe import Recipe
from semgp.export.writer import Code
from semgp.expressions.expression import Expression, Feature, expand, fold, tables_of
from semgp.expressions.primitives import ADD, DIV, MUL, NEG, POW, SQUARE, SUB, Primitive
from semgp.expressions.printing import for_display, number_text, with_distinct_tables
from semgp.expressions.syntax import SYMBOLS, Binding, visible


@dataclass(frozen=True)
class Notation:
    """A markup language, as templates for `str.format`."""

    key: str  # into `Primitive.forms`
    escape: Callable[[str], str]
    letter: str
    word: str
    number: str
    symbols: dict[str, str]
    brackets: str
    fraction: str
    power: str
    subscript: str
    call: str


class Typesetter:
    def __init__(self, notation: Notation, digits: int | None = None) -> None:
        self.notation, self.symbols, self.digits = notation, notation.symbols, digits

    def formula(self, expression: Expression) -> str:
        """A table stands as its name alone."""
        shown = with_distinct_tables(for_display(expand(expression), self.digits))
        return fold(shown, self._leaf, self._call).text

    def tables(self, expression: Expression) -> dict[str, dict[str, str]]:
        """For each table's name: its values, by category."""
        found = {}
        for each in tables_of(with_distinct_tables(for_display(expression, self.digits))):
            cases = dict(zip(map(self.level, each.level.levels), each.level.values, strict=True))
            cases |= {} if each.fill is None else {self.word("otherwise"): each.fill}
            found[self._leaf(each).text] = {key: self._number(x).text for key, x in cases.items()}
        return found

    def word(self, text: str) -> str:
        is_letter = len(text) == 1 and text.isascii() and text.isalpha()
        template = self.notation.letter if is_letter else self.notation.word
        return template.format(self.notation.escape(visible(text)))

    def level(self, label: object) -> str:
        return self.word(f'"{label}"') if isinstance(label, str) else self.word(str(label))

    def score_names(self, recipe: Recipe) -> list[str]:
        if not recipe.labels:
            return [self.word(recipe.target)]
        if recipe.has_threshold:
            return [self.word("score")]
        return [self._function("score", self.level(label)) for label in recipe.labels]

    def _function(self, name: str, *arguments: str) -> str:
        listed = self.notation.brackets.format(self.symbols[","].join(arguments))
        return self.notation.call.format(self.notation.escape(name), listed)

    def _within(self, code: Code, binding: int) -> str:
        return code.text if code.binding >= binding else self.notation.brackets.format(code.text)

    def _operand(self, code: Code, binding: int) -> str:
        """To the right of an operator, where a leading minus needs brackets."""
        is_signed = code.text.startswith(self.symbols["negative"])
        return self._within(code, Binding.ATOM if is_signed else binding)

    def _number(self, value: float) -> Code:
        if value < 0:
            magnitude = self._number(-value)
            return Code(self.symbols["negative"] + magnitude.text, Binding.PRODUCT)
        if value == math.pi or not math.isfinite(value):
            return Code(self.symbols["pi" if value == math.pi else str(value)])
        mantissa, _, exponent = number_text(abs(value)).partition("e")
        text = self.notation.number.format(mantissa)
        if not exponent:
            return Code(text)
        scale = self.notation.power.format(self._number(10).text, self._number(int(exponent)).text)
        return Code(text + self.symbols["times"] + scale, Binding.PRODUCT)

    def _leaf(self, node: float | Feature) -> Code:
        if not isinstance(node, Feature):
            return self._number(node)
        text = self.word(node.column)
        if node.kind == "table":
            return Code(self.notation.subscript.format(self.word(node.level.name), text))
        if node.kind == "equals":
            text = self.notation.brackets.format(text + self.symbols["="] + self.level(node.level))
        elif node.kind != "number":
            text = self._function(node.kind, text)
        if node.fill is not None:
            text = self._function("fill", text, self._number(node.fill).text)
        return Code(text)

    def _call(self, primitive: Primitive, *arguments: Code) -> Code:
        notation, texts = self.notation, [argument.text for argument in arguments]
        if notation.key in primitive.forms:
            return Code(primitive.forms[notation.key].format(*texts))
        if primitive in (ADD, SUB):
            right = self._operand(arguments[1], Binding.PRODUCT)
            return Code(texts[0] + self.symbols[SYMBOLS[primitive]] + right, Binding.SUM)
        if primitive is DIV:
            return Code(notation.fraction.format(*texts), Binding.POWER)
        if primitive in (POW, SQUARE):
            exponent = texts[1] if primitive is POW else self._number(2).text
            base = self._within(arguments[0], Binding.ATOM)
            return Code(notation.power.format(base, exponent), Binding.POWER)
        if primitive is NEG:
            operand = self._operand(arguments[0], Binding.PRODUCT)
            return Code(self.symbols["negative"] + operand, Binding.PRODUCT)
        if primitive is MUL:
            left = self._within(arguments[0], Binding.PRODUCT)
            right = self._operand(arguments[1], Binding.PRODUCT)
            return Code(left + self.symbols["*"] + right, Binding.PRODUCT)
        return Code(self._function(primitive.name, *texts))
