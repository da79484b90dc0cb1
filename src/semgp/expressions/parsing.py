"""Text to an expression, by the shunting-yard algorithm: no recursion, and no code is run."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from semgp.errors import SemgpError
from semgp.expressions import syntax
from semgp.expressions.expression import (
    Expression,
    Feature,
    Node,
    Table,
    substitute,
    subtrees,
    tables_of,
)
from semgp.expressions.primitives import (
    IF_POSITIVE,
    NEG,
    POW,
    SQUARE,
    SUB,
    Primitive,
    get_primitive,
)
from semgp.expressions.syntax import BINDINGS, CONSTANTS, Binding, unquote

# Possessive quantifiers keep every match linear in the length of the text.
_NUMBER = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?+"
_COLUMN = rf"(?:{syntax.BARE_NAME}|`(?:[^`\\]|\\.)*+`)"
_LEVEL = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(
    rf"""
      (?P<number>{_NUMBER})
    | (?P<symbol>\*\*|[<>]=?|[-+*/^(),])
    | fill\s*+\(\s*+(?:days\s*+\(\s*+(?P<filled_date>{_COLUMN})\s*+\)|(?P<filled>{_COLUMN}))
        \s*+,\s*+(?P<fill>[-+]?(?:{_NUMBER}|inf|nan))\s*+\)
    | days\s*+\(\s*+(?P<days>{_COLUMN})\s*+\)
    | missing\s*+\(\s*+(?P<missing>{_COLUMN})\s*+\)
    | (?P<function>{syntax.BARE_NAME})\s*+(?:\[\s*+(?P<varies_by>{_COLUMN})\s*+\]\s*+)?\(
    | (?P<table>{_COLUMN})\s*+\[\s*+(?P<index>{_COLUMN})\s*+\]
    | (?P<category>{_COLUMN})\s*+==?\s*+(?P<level>{_LEVEL})
    | (?P<column>{_COLUMN})
    """,
    re.VERBOSE | re.DOTALL,
)
_ENTRY = re.compile(rf"\s*+({_LEVEL}|else)\s*+:\s*+([-+]?{_NUMBER})\s*+([,}}])", re.DOTALL)
_DEFINITION = re.compile(rf"\s*+({_COLUMN})\s*+\[\s*+({_COLUMN})\s*+\]\s*+=\s*+\{{", re.DOTALL)
_SPACE = re.compile(r"\s*+")
_OPERATORS = {symbol: primitive for primitive, symbol in syntax.SYMBOLS.items()} | {"**": POW}


@dataclass(frozen=True, eq=False, repr=False)
class Unknown(Primitive):
    """A function that a template leaves to be found."""

    varies_by: str | None = None  # a column, for each category of which it has other constants


def parse(text: str, is_unknown: Callable[[str], bool] | None = None) -> Expression:
    """Read ordinary maths, such as `x1 * sin(x2) + 3`.

    `is_unknown` is given for a template. It says which names of functions become `Unknown`, and
    lets tables go without their contents.
    """
    if not isinstance(text, str):
        raise SemgpError(f"a formula is text, not {type(text).__name__}")
    if len(text) > syntax.MAX_CHARACTERS:
        raise SemgpError(f"the formula is longer than {syntax.MAX_CHARACTERS:,} characters")
    parser = _Parser(is_unknown)
    position = _skip_space(text, 0)
    try:
        while position < len(text):
            token = _TOKEN.match(text, position)
            if token is None:
                raise _unreadable(text[position])
            if token["column"] == "where" and not parser.wants_operand:
                return substitute(parser.finish(), _read_tables(text, token.end(), parser.nodes))
            parser.read(token)
            position = _skip_space(text, token.end())
        expression = parser.finish()
        for table in () if is_unknown else tables_of(expression):
            raise _undefined(table)
        return expression
    except SemgpError as error:
        rest = text[position : position + 20]
        place = f"character {position + 1} ({rest!r})" if rest else "its end"
        raise SemgpError(f"cannot read the formula at {place}: {error}") from None


@dataclass
class _Bracket:
    function: Primitive | None = None
    commas: int = 0
    start: int = 0  # of its first argument among the nodes
    comparison: tuple[str, int] | None = None  # in a switch's test, and where its right side starts


class _Parser:
    def __init__(self, is_unknown: Callable[[str], bool] | None) -> None:
        self._is_unknown = is_unknown
        self.nodes: list[Node] = []
        self.pending: list[Primitive | _Bracket] = []
        self.wants_operand = True
        # The spelling of the last operand, while it is a bare constant. It tells the constant
        # `-3` from the negation `-(3)`, and the square `x^2` from the power `x^2.0`.
        self.literal: str | None = None

    def read(self, token: re.Match[str]) -> None:
        if self.wants_operand:
            self._read_operand(token)
        else:
            self._read_operator(token["symbol"])
        if len(self.pending) > syntax.MAX_NESTING:
            raise SemgpError(f"it nests deeper than {syntax.MAX_NESTING:,} levels")

    def finish(self) -> Expression:
        if self.wants_operand:
            raise SemgpError("expected a number, a column or a function")
        self._apply_down_to(Binding.SUM)
        if self.pending:
            raise SemgpError("a bracket is not closed")
        return tuple(self.nodes)

    def _read_operand(self, token: re.Match[str]) -> None:
        symbol = token["symbol"]
        if token["function"]:
            self.pending.append(
                _Bracket(self._function(token["function"], token["varies_by"]), 0, len(self.nodes))
            )
        elif symbol is None:
            leaf = _leaf(token)
            self._emit(leaf)
            self.literal = token[0] if isinstance(leaf, float) else None
        elif symbol == "(":
            self.pending.append(_Bracket())
        elif symbol == "-":
            self.pending.append(NEG)
        elif symbol == ")" and self._is_in_empty_call():
            self._close(last_arguments=0)
        elif symbol != "+":
            raise SemgpError("expected a number, a column or a function")

    def _read_operator(self, symbol: str | None) -> None:
        if symbol in _OPERATORS:
            operator = _OPERATORS[symbol]
            if operator is not POW:  # Powers group from the right.
                self._apply_down_to(BINDINGS[operator])
            self.pending.append(operator)
            self.wants_operand = True
        elif symbol == ")":
            self._close(last_arguments=1)
        elif symbol in ("<", "<=", ">", ">="):
            bracket = self._innermost_bracket()
            if (
                not bracket
                or bracket.function is not IF_POSITIVE
                or bracket.commas
                or bracket.comparison
            ):
                raise SemgpError(
                    "a comparison can only be the test of a switch: where(x > 3, a, b)"
                )
            bracket.comparison, self.wants_operand = (symbol, len(self.nodes)), True
        elif symbol == ",":
            bracket = self._innermost_bracket()
            if bracket is None or bracket.function is None:
                raise SemgpError("a comma only separates a function's arguments")
            bracket.commas += 1
            self.wants_operand = True
        else:
            raise SemgpError(
                "expected an operator; write * to multiply, and `backticks` around a name "
                "with spaces"
            )

    def _function(self, name: str, varies_by: str | None) -> Primitive:
        if name in syntax.FEATURE_FUNCTIONS:
            raise SemgpError(
                f"{name} applies to one column: write missing(x), days(x), fill(x, 0) "
                "or fill(days(x), 0)"
            )
        if self._is_unknown and self._is_unknown(name):
            return Unknown(name, 0, varies_by=varies_by and _column(varies_by))
        if varies_by:
            raise SemgpError("only an unknown function of a template can differ by category")
        return get_primitive(syntax.ALIASES.get(name, name))

    def _is_in_empty_call(self) -> bool:
        top = self.pending[-1] if self.pending else None
        return isinstance(top, _Bracket) and top.function is not None and top.commas == 0

    def _innermost_bracket(self) -> _Bracket | None:
        self._apply_down_to(Binding.SUM)
        top = self.pending[-1] if self.pending else None
        return top if isinstance(top, _Bracket) else None

    def _close(self, last_arguments: int) -> None:
        bracket = self._innermost_bracket()
        if bracket is None:
            raise SemgpError("this bracket closes nothing")
        self.pending.pop()
        self.literal = None
        if function := bracket.function:
            given = bracket.commas + last_arguments
            if isinstance(function, Unknown):
                function = replace(function, arity=max(given, 1))
            if given != function.arity:
                raise SemgpError(f"{function} takes {function.arity} argument(s), not {given}")
            if bracket.comparison:
                self._compare(bracket.start, *bracket.comparison)
            self._emit(function)

    def _compare(self, start: int, symbol: str, middle: int) -> None:
        """`a > b` is `a - b` above 0, and `a >= b` is `b - a` not above 0."""
        third = start + subtrees(tuple(self.nodes[start:]))[-1][0]
        second = start + subtrees(tuple(self.nodes[start:third]))[-1][0]
        left, right = self.nodes[start:middle], self.nodes[middle:second]
        yes, no = self.nodes[second:third], self.nodes[third:]
        test = left + right if symbol in (">", "<=") else right + left
        self.nodes[start:] = [*test, SUB, *(no + yes if "=" in symbol else yes + no)]

    def _apply_down_to(self, binding: Binding) -> None:
        while self.pending:
            operator, last = self.pending[-1], self.nodes[-1] if self.nodes else None
            if isinstance(operator, _Bracket) or BINDINGS[operator] < binding:
                return
            self.pending.pop()
            if operator is NEG and self.literal and isinstance(last, float):
                self.nodes[-1] = -last
            elif operator is POW and self.literal == "2":
                self.nodes[-1] = SQUARE
            else:
                self._emit(operator)
            self.literal = None

    def _emit(self, node: Node) -> None:
        if len(self.nodes) == syntax.MAX_NODES:
            raise SemgpError(f"it has more than {syntax.MAX_NODES:,} nodes")
        self.nodes.append(node)
        self.wants_operand = False


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space is not None
    return space.end()


def _unreadable(character: str) -> SemgpError:
    if character == "`":
        return SemgpError("a quoted name is not closed")
    if character in "=\"'":
        return SemgpError('write a category as (column = "level"), and quote names in `backticks`')
    return SemgpError(f"unexpected {character!r}; put a name with such characters in `backticks`")


def _read_tables(text: str, position: int, nodes: list[Node]) -> dict[Feature, Expression]:
    """What follows `where`: tables such as `V[site] = {"A": 1.5, else: 0}`, between commas."""
    found: dict[Feature, Expression] = {}
    while head := _DEFINITION.match(text, position):
        entries: dict[str, float] = {}
        position, fill, mark = head.end(), None, ","
        while mark == "," and (entry := _ENTRY.match(text, position)):
            position, mark = entry.end(), entry[3]
            if entry[1] == "else":
                fill = _number(entry[2])
            else:
                entries[unquote(entry[1])] = _number(entry[2])
        if mark != "}" or not entries:
            break
        empty = Feature(_column(head[2]), "table", Table(_column(head[1])))
        table = Table(empty.level.name, tuple(entries), tuple(entries.values()))
        found[empty], position = (
            (empty._replace(level=table, fill=fill),),
            _skip_space(text, position),
        )
        if position == len(text):
            for missing in set(tables_of(tuple(nodes))) - found.keys():
                raise _undefined(missing)
            return found
        position += text[position] == ","
    raise SemgpError('write each table as V[column] = {"A": 1.5, "B": 2}')


def _undefined(table: Feature) -> SemgpError:
    name = f"{table.level.name}[{table.column}]"
    return SemgpError(f'{name} has no values; end the formula with: where {name} = {{"A": 1.5}}')


def _leaf(token: re.Match[str]) -> float | Feature:
    if token["number"]:
        return _number(token["number"])
    if token["column"]:
        name = token["column"]
        return CONSTANTS[name] if name in CONSTANTS else Feature(_column(name))
    if token["table"]:
        return Feature(_column(token["index"]), "table", Table(_column(token["table"])))
    if token["level"]:
        return Feature(_column(token["category"]), "equals", unquote(token["level"]))
    if token["missing"]:
        return Feature(_column(token["missing"]), "missing")
    fill = _number(token["fill"]) if token["fill"] else None
    if token["filled"]:
        return Feature(_column(token["filled"]), fill=fill)
    return Feature(_column(token["days"] or token["filled_date"]), "days", fill=fill)


def _number(text: str) -> float:
    value = float(text)
    if math.isinf(value) and not text.endswith("inf"):
        raise SemgpError("the number is too large for a 64-bit float")
    return value


def _column(text: str) -> str:
    return unquote(text) if text.startswith("`") else text
