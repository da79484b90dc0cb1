"""One record per primitive: its value, its derivative and its printed forms.

Values are plain Python over `math`; `semgp.evaluation.loops` compiles them into vector loops.
A primitive's domain is wherever its value is finite.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from semgp.errors import SemgpError, unknown


@dataclass(frozen=True, eq=False, repr=False)
class Primitive:
    name: str
    arity: int
    value: Callable[..., Any] | None = None
    # (arguments..., result) -> one partial derivative per argument. None: finite differences.
    derivative: Callable[..., Any] | None = None
    # Format name -> template over {0} and {1}.
    forms: Mapping[str, str] = field(default_factory=dict)
    # The same function as an expression in built-in primitives, over features named "0", "1".
    expansion: tuple[Any, ...] | None = None

    def __repr__(self) -> str:
        return self.name

    def __reduce_ex__(self, protocol: Any) -> Any:
        if BUILT_IN.get(self.name) is self:
            return get_primitive, (self.name,)
        return super().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Primitive:
        return self


BUILT_IN: dict[str, Primitive] = {}
CUSTOM: dict[str, Primitive] = {}


def get_primitive(name: str | Primitive) -> Primitive:
    if isinstance(name, Primitive):
        return name
    if not isinstance(name, str):
        raise SemgpError(f"a function is a name or a @semgp.primitive, not {name!r}")
    found = BUILT_IN.get(name) or CUSTOM.get(name)
    if found is None:
        raise unknown("function", name, [*BUILT_IN, *CUSTOM])
    return found


def get_primitives(names: Iterable[str | Primitive]) -> tuple[Primitive, ...]:
    if isinstance(names, str):
        raise SemgpError(f"functions must be a list of names, not the text {names!r}")
    found = tuple(dict.fromkeys(get_primitive(name) for name in names))
    if not found:
        raise SemgpError("functions is empty; name at least one")
    return found


def _define(
    name: str, value: Callable[..., Any], derivative: Callable[..., Any], **forms: str
) -> Primitive:
    BUILT_IN[name] = Primitive(name, value.__code__.co_argcount, value, derivative, forms)
    return BUILT_IN[name]


ADD = _define("add", lambda a, b: a + b, lambda a, b, r: (1.0, 1.0))
SUB = _define("sub", lambda a, b: a - b, lambda a, b, r: (1.0, -1.0))
MUL = _define("mul", lambda a, b: a * b, lambda a, b, r: (b, a))
DIV = _define("div", lambda a, b: a / b, lambda a, b, r: (1.0 / b, -r / b))
POW = _define(
    "pow",
    lambda a, b: math.pow(a, b),
    lambda a, b, r: (b * r / a if a != 0 else 0.0, r * math.log(abs(a)) if a != 0 else 0.0),
)
NEG = _define("neg", lambda a: -a, lambda a, r: (-1.0,))
SQUARE = _define("square", lambda a: a * a, lambda a, r: (2.0 * a,))
SQRT = _define("sqrt", lambda a: math.sqrt(a), lambda a, r: (0.5 / r if r > 0 else 0.0,))
ABS = _define("abs", lambda a: abs(a), lambda a, r: (1.0 if a >= 0 else -1.0,))
EXP = _define("exp", lambda a: math.exp(a), lambda a, r: (r,))
LOG = _define("log", lambda a: math.log(a), lambda a, r: (1.0 / a,))
SIN = _define("sin", lambda a: math.sin(a), lambda a, r: (math.cos(a),))
COS = _define("cos", lambda a: math.cos(a), lambda a, r: (-math.sin(a),))
TAN = _define("tan", lambda a: math.tan(a), lambda a, r: (1.0 + r * r,))
TANH = _define("tanh", lambda a: math.tanh(a), lambda a, r: (1.0 - r * r,))
ASIN = _define("asin", lambda a: math.asin(a), lambda a, r: (1.0 / math.sqrt(1.0 - a * a),))
ACOS = _define("acos", lambda a: math.acos(a), lambda a, r: (-1.0 / math.sqrt(1.0 - a * a),))
ATAN = _define("atan", lambda a: math.atan(a), lambda a, r: (1.0 / (1.0 + a * a),))
# An undefined argument makes min and max undefined, whichever side it is on.
MIN = _define(
    "min",
    lambda a, b: a if (a < b) | (a != a) else b,
    lambda a, b, r: (1.0 if a < b else 0.0, 0.0 if a < b else 1.0),
)
MAX = _define(
    "max",
    lambda a, b: a if (a > b) | (a != a) else b,
    lambda a, b, r: (1.0 if a > b else 0.0, 0.0 if a > b else 1.0),
)

# The papers' protected functions print under their own names, never as `/` or `log`.
PDIV = _define(  # 2019: the numerator when the denominator is zero
    "pdiv",
    lambda a, b: a if b == 0 else a / b,
    lambda a, b, r: (1.0 if b == 0 else 1.0 / b, 0.0 if b == 0 else -r / b),
)
PDIV1 = _define(  # 2013: one when the denominator is zero
    "pdiv1",
    lambda a, b: 1.0 if b == 0 else a / b,
    lambda a, b, r: (0.0 if b == 0 else 1.0 / b, 0.0 if b == 0 else -r / b),
)
PLOG = _define(  # 2013: the log of the absolute value, and zero at zero
    "plog",
    lambda a: 0.0 if a == 0 else math.log(abs(a)),
    lambda a, r: (0.0 if a == 0 else 1.0 / a,),
)
