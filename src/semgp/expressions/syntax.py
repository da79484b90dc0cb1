"""What the parser and the printer share: operators, named constants, quoting and limits."""

import math
import re
from enum import IntEnum

from semgp.errors import SemgpError
from semgp.expressions.primitives import ADD, DIV, MUL, NEG, POW, SQUARE, SUB

MAX_CHARACTERS = 2_000_000
MAX_NODES = 100_000
MAX_NESTING = 10_000


class Binding(IntEnum):
    """How tightly a piece of a formula holds together."""

    SUM = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


SYMBOLS = {ADD: "+", SUB: "-", MUL: "*", DIV: "/", POW: "^"}
BINDINGS = {
    ADD: Binding.SUM,
    SUB: Binding.SUM,
    MUL: Binding.PRODUCT,
    DIV: Binding.PRODUCT,
    NEG: Binding.SIGN,
    POW: Binding.POWER,
    SQUARE: Binding.POWER,
}
CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
FEATURE_FUNCTIONS = ("days", "fill", "missing")
BARE_NAME = r"[^\W\d]\w*+"

_ESCAPE = re.compile(
    r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.S
)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "`": "`", '"': '"'}


def visible(text: str) -> str:
    """`text` on one line, with its control characters spelled out as Python escapes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def quote(text: str, mark: str) -> str:
    return mark + visible(text.replace("\\", "\\\\").replace(mark, "\\" + mark)) + mark


def unquote(quoted: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        if code not in _ESCAPED:
            raise SemgpError(f"unknown escape \\{visible(code)}; write a backslash as \\\\")
        return _ESCAPED[code]

    return _ESCAPE.sub(character, quoted[1:-1])


def column_text(column: str) -> str:
    is_bare = re.fullmatch(BARE_NAME, column) and column not in CONSTANTS
    return column if is_bare else quote(column, "`")
