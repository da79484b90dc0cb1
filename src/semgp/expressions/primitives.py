"""One record per primitive: its value, derivative, interval rule and printed forms.

Values are plain Python over `math`; `semgp.evaluation.loops` compiles them into vector loops.
A primitive's domain is wherever its value is finite.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from semgp.errors import SemgpError, unknown
from semgp.expressions import interval_rules as rules


@dataclass(frozen=True, eq=False, repr=False)
class Primitive:
    name: str
    arity: int
    value: Callable[..., Any] | None = None
    # (arguments..., result) -> one partial derivative per argument. None: finite differences.
    derivative: Callable[..., Any] | None = None
    # One (low, high) per argument -> the result's. None: estimated by sampling the value.
    interval: Callable[..., Any] | None = None
    # Format name -> template over {0} and {1}, enclosed so that it can stand anywhere. Without
    # one, a primitive prints as its operator or as `name(arguments)`. "sql" serves each dialect
    # that has no form of its own, and must give NULL outside the domain rather than abort.
    # "meaning" explains a name that is not ordinary maths.
    forms: Mapping[str, str] = field(default_factory=dict)
    # The same function as an expression in built-in primitives, over features named "0", "1".
    expansion: tuple[Any, ...] | None = None

    def current(self) -> Primitive:
        """As it is now. A user's function may read globals that have changed since its last use."""
        return self

    @property
    def definition(self) -> Any:
        if self in (BUILT_IN.get(self.name), OF_PROBLEMS.get(self.name)):
            return self.name, self.arity
        now = self.current()
        return self.name, now.value, now.derivative, now.interval

    def __repr__(self) -> str:
        return self.name

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.value and self in (BUILT_IN.get(self.name), OF_PROBLEMS.get(self.name)):
            return _built_in, (self.name,)
        if self.value is None and not self.forms:
            return abstract, (self.name, self.arity)
        return super().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Primitive:
        return self


BUILT_IN: dict[str, Primitive] = {}
CUSTOM: dict[str, Primitive] = {}
# Built-in names that a user's own primitive may take over.
REPLACEABLE = {"if_positive", "floor", "where"}
# Gates, and functions that only a problem gives a meaning, so that its formulas can be parsed.
OF_PROBLEMS: dict[str, Primitive] = {}


def get_primitive(name: str | Primitive) -> Primitive:
    if isinstance(name, Primitive):
        return name.current()
    found = CUSTOM.get(name) or BUILT_IN.get(name) or OF_PROBLEMS.get(name)
    found = found or (IF_POSITIVE if name == "where" else None)
    if found is None:
        raise unknown("function", name, [*BUILT_IN, *CUSTOM])
    return found.current()


def _built_in(name: str) -> Primitive:
    return (BUILT_IN | OF_PROBLEMS)[name]


@cache
def abstract(name: str, arity: int) -> Primitive:
    function = Primitive(name, arity)
    if name not in OF_PROBLEMS or OF_PROBLEMS[name].value is None:
        OF_PROBLEMS[name] = function
    return function


def check_function_list(names: Any) -> None:
    if isinstance(names, str) or not isinstance(names, Collection):
        raise SemgpError(f"functions must be a list of names, not {names!r}")
    if not len(names):
        raise SemgpError("functions is empty; name at least one")
    for name in names:
        if not isinstance(name, str | Primitive):
            raise SemgpError(f"a function is a name or a @semgp.primitive, not {name!r}")


def get_primitives(names: Collection[str | Primitive]) -> tuple[Primitive, ...]:
    check_function_list(names)
    return tuple(dict.fromkeys(map(get_primitive, names)))


def _define(
    name: str,
    value: Callable[..., Any],
    derivative: Callable[..., Any],
    interval: Callable[..., Any],
    **forms: str,
) -> Primitive:
    arity = value.__code__.co_argcount
    BUILT_IN[name] = Primitive(name, arity, value, derivative, interval, forms)
    return BUILT_IN[name]


def _periodic(name: str) -> dict[str, str]:
    call = name + "({0})"
    return {
        "python": f"(math.{call} if math.isfinite({{0}}) else math.nan)",
        "sql": f"CASE WHEN abs({{0}}) < 'Infinity' THEN {call} END",
        "sqlite": call,
    }


def _arc(name: str) -> dict[str, str]:
    call = name + "({0})"
    return {
        "python": f"(math.{call} if abs({{0}}) <= 1 else math.nan)",
        "sql": f"CASE WHEN abs({{0}}) <= 1 THEN {call} END",
        "sqlite": call,
    }


ADD = _define(
    "add",
    lambda a, b: a + b,
    lambda a, b, r: (1.0, 1.0),
    lambda a, b: (a[0] + b[0], a[1] + b[1]),
    sympy="{0} + {1}",
)
SUB = _define(
    "sub",
    lambda a, b: a - b,
    lambda a, b, r: (1.0, -1.0),
    lambda a, b: (a[0] - b[1], a[1] - b[0]),
    sympy="{0} - {1}",
)
MUL = _define("mul", lambda a, b: a * b, lambda a, b, r: (b, a), rules.product, sympy="{0} * {1}")
DIV = _define(
    "div",
    lambda a, b: a / b,
    lambda a, b, r: (1.0 / b, -r / b),
    rules.quotient,
    python="({0} / {1} if {1} else {0} * math.copysign(math.inf, {1}))",
    postgresql="({0} / nullif({1}, 0))",
    sympy="{0} / {1}",
)
POW = _define(
    "pow",
    lambda a, b: math.pow(a, b),
    lambda a, b, r: (b * r / a if a != 0 else 0.0, r * math.log(abs(a)) if a != 0 else 0.0),
    rules.power,
    python="_power({0}, {1})",
    c="(isnan({0}) || isnan({1}) ? NAN : pow({0}, {1}))",
    sqlite="power({0}, {1})",
    duckdb="CASE WHEN {0} <> 'NaN' AND {1} <> 'NaN' THEN power({0}, {1}) END",
    postgresql="CASE WHEN {0} > 0 OR {0} = 0 AND {1} >= 0 OR {0} < 0 AND {1} = floor({1}) "
    "THEN power({0}, {1}) END",
    spreadsheet="IF(AND({0}<0,{1}<>INT({1})),NA(),IF({1}=0,1,POWER({0},{1})))",
    sympy="{0} ** {1}",
)
NEG = _define("neg", lambda a: -a, lambda a, r: (-1.0,), lambda a: (-a[1], -a[0]), sympy="-{0}")
SQUARE = _define(
    "square",
    lambda a: a * a,
    lambda a, r: (2.0 * a,),
    rules.square,
    python="({0} * {0})",
    c="({0} * {0})",
    sql="power({0}, 2)",
    spreadsheet="POWER({0},2)",
    sympy="{0} ** 2",
)
SQRT = _define(
    "sqrt",
    lambda a: math.sqrt(a),
    lambda a, r: (0.5 / r if r > 0 else 0.0,),
    rules.rising(math.sqrt),
    python="(math.sqrt({0}) if {0} >= 0 else math.nan)",
    sql="CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    sqlite="sqrt({0})",
    latex=r"\sqrt{{{0}}}",
    mathml="<msqrt>{0}</msqrt>",
)
ABS = _define(
    "abs",
    lambda a: abs(a),
    lambda a, r: (1.0 if a >= 0 else -1.0,),
    rules.magnitude,
    c="fabs({0})",
    sympy="Abs({0})",
    latex=r"\left|{0}\right|",
    mathml="<mrow><mo>|</mo>{0}<mo>|</mo></mrow>",
)
EXP = _define(
    "exp",
    lambda a: math.exp(a),
    lambda a, r: (r,),
    rules.rising(math.exp),
    python="(math.inf if {0} > 709.782712893384 else math.exp({0}))",
)
LOG = _define(
    "log",
    lambda a: math.log(a),
    lambda a, r: (1.0 / a,),
    rules.rising(math.log),
    python="(math.log({0}) if {0} > 0 else -math.inf if {0} == 0 else math.nan)",
    sql="CASE WHEN {0} > 0 THEN ln({0}) END",
    sqlite="ln({0})",
    spreadsheet="LN({0})",
)
SIN = _define(
    "sin",
    lambda a: math.sin(a),
    lambda a, r: (math.cos(a),),
    rules.wave(math.sin, peak=math.pi / 2),
    **_periodic("sin"),
)
COS = _define(
    "cos",
    lambda a: math.cos(a),
    lambda a, r: (-math.sin(a),),
    rules.wave(math.cos, peak=0.0),
    **_periodic("cos"),
)
TAN = _define(
    "tan", lambda a: math.tan(a), lambda a, r: (1.0 + r * r,), rules.tangent, **_periodic("tan")
)
TANH = _define(
    "tanh",
    lambda a: math.tanh(a),
    lambda a, r: (1.0 - r * r,),
    rules.rising(math.tanh),
    python="math.tanh({0})",
)
ASIN = _define(
    "asin",
    lambda a: math.asin(a),
    lambda a, r: (1.0 / math.sqrt(1.0 - a * a),),
    rules.rising(math.asin),
    **_arc("asin"),
)
ACOS = _define(
    "acos",
    lambda a: math.acos(a),
    lambda a, r: (-1.0 / math.sqrt(1.0 - a * a),),
    rules.falling(math.acos),
    **_arc("acos"),
)
ATAN = _define(
    "atan",
    lambda a: math.atan(a),
    lambda a, r: (1.0 / (1.0 + a * a),),
    rules.rising(math.atan),
    python="math.atan({0})",
)
# An undefined argument makes min and max undefined, whichever side it is on.
MIN = _define(
    "min",
    lambda a, b: a if (a < b) | (a != a) else b,
    lambda a, b, r: (1.0 if a < b else 0.0, 0.0 if a < b else 1.0),
    lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    c="({0} < {1} || isnan({0}) ? {0} : {1})",
    python="({0} if {0} < {1} or math.isnan({0}) else {1})",
    sql="CASE WHEN {0} <> 'NaN' AND {1} <> 'NaN' THEN least({0}, {1}) END",
    sqlite="min({0}, {1})",
    sympy="Min({0}, {1})",
)
MAX = _define(
    "max",
    lambda a, b: a if (a > b) | (a != a) else b,
    lambda a, b, r: (1.0 if a > b else 0.0, 0.0 if a > b else 1.0),
    lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    c="({0} > {1} || isnan({0}) ? {0} : {1})",
    python="({0} if {0} > {1} or math.isnan({0}) else {1})",
    sql="CASE WHEN {0} <> 'NaN' AND {1} <> 'NaN' THEN greatest({0}, {1}) END",
    sqlite="max({0}, {1})",
    sympy="Max({0}, {1})",
)
IF_POSITIVE = _define(
    "if_positive",
    lambda test, a, b: a if test > 0 else b if test <= 0 else test,
    lambda test, a, b, r: (0.0, 1.0 if test > 0 else 0.0, 0.0 if test > 0 else 1.0),
    rules.either,
    meaning="if_positive(test, a, b) is a where test is above 0, and b elsewhere.",
    c="({0} > 0 ? {1} : {0} <= 0 ? {2} : NAN)",
    python="({1} if {0} > 0 else {2} if {0} <= 0 else math.nan)",
    sql="CASE WHEN {0} <= 0 THEN {2} WHEN {0} <> 'NaN' THEN {1} END",
    sqlite="CASE WHEN {0} <= 0 THEN {2} WHEN {0} > 0 THEN {1} END",
    spreadsheet="IF({0}>0,{1},{2})",
    sympy="Piecewise(({1}, {0} > 0), ({2}, True))",
)
FLOOR = _define(
    "floor",
    lambda a: a // 1 if abs(a) < math.inf else a,
    lambda a, r: (0.0,),
    lambda a: (a[0] // 1, a[1] // 1),
    python="(float(math.floor({0})) if math.isfinite({0}) else {0})",
    sympy="floor({0})",
    sqlite="(1.0 * floor({0}))",
    spreadsheet="INT({0})",
    latex=r"\left\lfloor {0}\right\rfloor ",
    mathml="<mrow><mo>⌊</mo>{0}<mo>⌋</mo></mrow>",
)

# The papers' protected functions print under their own names, never as `/` or `log`.
PDIV = _define(  # 2019: the numerator when the denominator is zero
    "pdiv",
    lambda a, b: a if b == 0 else a / b,
    lambda a, b, r: (1.0 if b == 0 else 1.0 / b, 0.0 if b == 0 else -r / b),
    rules.quotient,
    meaning="pdiv(a, b) is a / b, or a where b is 0.",
    python="({0} if {1} == 0 else {0} / {1})",
    c="({1} == 0 ? {0} : {0} / {1})",
    sql="({0} / CASE WHEN {1} = 0 THEN 1 ELSE {1} END)",
    spreadsheet="({0}/IF({1}=0,1,{1}))",
    sympy="Piecewise(({0}, Eq({1}, 0)), ({0} / {1}, True))",
)
PDIV1 = _define(  # 2013: one when the denominator is zero
    "pdiv1",
    lambda a, b: 1.0 if b == 0 else a / b,
    lambda a, b, r: (0.0 if b == 0 else 1.0 / b, 0.0 if b == 0 else -r / b),
    rules.quotient,
    meaning="pdiv1(a, b) is a / b, or 1 where b is 0.",
    python="(1.0 if {1} == 0 else {0} / {1})",
    c="({1} == 0 ? 1.0 : {0} / {1})",
    sql="CASE WHEN {1} = 0 THEN 1.0 ELSE {0} / {1} END",
    spreadsheet="IF({1}=0,1,{0}/{1})",
    sympy="Piecewise((1, Eq({1}, 0)), ({0} / {1}, True))",
)
PLOG = _define(  # 2013: the log of the absolute value, and zero at zero
    "plog",
    lambda a: 0.0 if a == 0 else math.log(abs(a)),
    lambda a, r: (0.0 if a == 0 else 1.0 / a,),
    rules.log_of_magnitude,
    meaning="plog(a) is log(abs(a)), or 0 where a is 0.",
    python="(0.0 if {0} == 0 else math.log(abs({0})))",
    c="({0} == 0 ? 0.0 : log(fabs({0})))",
    sql="CASE WHEN {0} = 0 THEN 0.0 ELSE ln(abs({0})) END",
    spreadsheet="IF({0}=0,0,LN(ABS({0})))",
    sympy="Piecewise((0, Eq({0}, 0)), (log(Abs({0})), True))",
)
