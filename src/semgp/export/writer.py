"""The walk that Python, C, SQL and spreadsheet exports share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from semgp.errors import SemgpError
from semgp.expressions.expression import Expression, Feature, expand, fold, without_tables
from semgp.expressions.primitives import NEG, Primitive
from semgp.expressions.syntax import BINDINGS, SYMBOLS, Binding

_SLOT = re.compile(r"\{(\d)\}")
_WHOLE_ARGUMENT = re.compile(r"(?:(?<=[(,])|(?<=, ))\{\d\}(?=[,)])")


class Code(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM
    depth: int = 0
    # Like depth, but a chain such as `a + b + c` is flat.
    nesting: int = 0

    def at_least(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def in_built_ins(expression: Expression) -> Expression:
    """The expression with users' primitives written out, or an error naming one that cannot be."""
    expanded = expand(expression)
    for node in expanded:
        if isinstance(node, Primitive) and not node.forms:
            raise SemgpError(
                f"cannot export the function {node.name!r}: only a primitive written as plain "
                "arithmetic, with no branches, can be put into another language"
            )
    return expanded


def repeated_slots(template: str) -> list[int]:
    slots = _SLOT.findall(template)
    return sorted({int(slot) for slot in slots if slots.count(slot) > 1})


def fill_in(template: str, arguments: Sequence[Code]) -> str:
    """Put the arguments into a form, in brackets unless they stand alone in a call."""

    def argument(slot: re.Match[str]) -> str:
        code = arguments[int(slot[1])]
        stands_alone = _WHOLE_ARGUMENT.match(template, slot.start())
        return code.text if stands_alone else code.at_least(Binding.ATOM)

    return _SLOT.sub(argument, template)


class Writer(ABC):
    """Writes expressions in one language, keeping the order of every operation."""

    formats: tuple[str, ...]  # keys of `Primitive.forms`, the most specific first
    separator = " "

    @abstractmethod
    def number(self, value: float) -> str: ...

    @abstractmethod
    def feature(self, feature: Feature) -> str: ...

    def function_name(self, primitive: Primitive) -> str:
        return primitive.name

    def apply(self, primitive: Primitive, template: str, arguments: Sequence[Code]) -> str:
        return fill_in(template, arguments)

    def finish(self, code: Code) -> Code:
        """A chance to move a finished operation into a step of its own."""
        return code

    def write(self, expression: Expression) -> Code:
        return fold(without_tables(in_built_ins(expression)), self._leaf, self._call)

    def _leaf(self, node: float | Feature) -> Code:
        if isinstance(node, Feature):
            return Code(self.feature(node))
        text = self.number(float(node))
        return Code(text, Binding.SIGN if text.startswith("-") else Binding.ATOM)

    def _call(self, primitive: Primitive, *arguments: Code) -> Code:
        form = next((primitive.forms[key] for key in self.formats if key in primitive.forms), None)
        binding, space = Binding.ATOM, self.separator
        nesting = 1 + max(argument.nesting for argument in arguments)
        if form is None and primitive is NEG:
            text, binding = "-" + arguments[0].at_least(Binding.ATOM), Binding.SIGN
        elif form is None and primitive in SYMBOLS:
            (left, right), binding = arguments, BINDINGS[primitive]
            # A signed right operand gets brackets, since `--` means something else in C and SQL.
            needed = Binding.ATOM if right.binding is Binding.SIGN else binding + 1
            text = space.join([left.at_least(binding), SYMBOLS[primitive], right.at_least(needed)])
            nesting = max(left.nesting + (left.binding < binding), right.nesting + 1)
        else:
            slots = f",{space}".join(f"{{{place}}}" for place in range(primitive.arity))
            template = form or f"{self.function_name(primitive)}({slots})"
            text = self.apply(primitive, template, arguments)
        depth = 1 + max(argument.depth for argument in arguments)
        return self.finish(Code(text, binding, depth, nesting))


class StatementWriter(Writer):
    """For languages with variables and functions, and a limit on nesting."""

    # C promises 63 levels of brackets, and an operation adds two at most.
    max_depth = 30

    def __init__(self) -> None:
        self.steps: dict[str, str] = {}  # variable -> its value
        self.helpers: dict[str, tuple[list[str], str]] = {}  # function -> parameters, result

    def apply(self, primitive: Primitive, template: str, arguments: Sequence[Code]) -> str:
        if not repeated_slots(template):
            return fill_in(template, arguments)
        name, parameters = self.helper_name(primitive), list("abc"[: primitive.arity])
        self.helpers[name] = parameters, template.format(*parameters)[1:-1]
        return f"{name}({', '.join(argument.text for argument in arguments)})"

    def helper_name(self, primitive: Primitive) -> str:
        return f"_{primitive.name}"

    def finish(self, code: Code) -> Code:
        if code.depth < self.max_depth:
            return code
        variable = f"part{len(self.steps) + 1}"
        self.steps[variable] = code.text
        return Code(variable)


def check_function_name(name: str, is_reserved: bool = False) -> None:
    if is_reserved or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        rule = "use a letter, and then letters, digits and underscores"
        cause = "the language or its library has a use for it" if is_reserved else rule
        raise SemgpError(f"{name!r} cannot be the name of the exported function: {cause}")
