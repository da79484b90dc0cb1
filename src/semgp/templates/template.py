"""Reading a template and its parameters, and checking them against a table's columns."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from semgp.errors import SemgpError, unknown
from semgp.expressions.expression import Expression, Feature, Table, features_of, fold, tables_of
from semgp.expressions.parsing import Unknown, parse
from semgp.expressions.primitives import BUILT_IN, CUSTOM, Primitive
from semgp.expressions.syntax import ALIASES

MOST_PARAMETERS = 500
# A user who writes one of these means the function of that name, and not an unknown one.
_MATHS = {*dir(math), *(name for name, each in vars(np).items() if isinstance(each, np.ufunc))}
_MATHS |= {"sigmoid", "logit", "expit", "logistic", "relu", "sinc", "sec", "csc", "cot", "round"}
_FORMS = "a start, (low, high) or (start, low, high)"


class Range(NamedTuple):
    start: float = math.nan
    low: float = -math.inf
    high: float = math.inf


class Call(NamedTuple):
    """One use of an unknown function."""

    name: str
    arguments: tuple[Expression, ...]
    varies_by: str | None
    tables: tuple[str, ...]  # if the user named the constants that vary, there are no others


@dataclass(frozen=True)
class Template:
    """In `form`, a parameter stands as a feature, a table may be empty, and a call is a leaf."""

    text: str
    form: Expression
    ranges: Mapping[str, Range]  # by parameter, and by a table's entry such as "V[A]"
    calls: Mapping[Feature, Call] = field(default_factory=dict)

    @property
    def scalars(self) -> list[str]:
        return [name for name in self.ranges if Feature(name) in self.form]

    @property
    def features(self) -> list[Feature]:
        """What it reads from the table, apart from the columns that index its parameters."""
        parts = [self.form, *(x for call in self.calls.values() for x in call.arguments)]
        return [
            each
            for each in features_of(sum(parts, ()))
            if each.kind != "table" and each not in self.calls and each.column not in self.ranges
        ]

    @property
    def indices(self) -> list[str]:
        columns = [each.column for each in tables_of(self.form)]
        columns += [call.varies_by for call in self.calls.values() if call.varies_by]
        return list(dict.fromkeys(columns))

    def range_of(self, name: str) -> Range:
        return self.ranges.get(name) or self.ranges.get(name.partition("[")[0], Range())


def read_template(text: Any, parameters: Any, columns: Collection[str]) -> Template:
    template = read_templates({"": text}, parameters, columns)[""]
    if not template.ranges and not template.calls:
        raise SemgpError("the template has no parameter and no unknown function to find")
    return template


def read_templates(
    texts: Mapping[str, Any], parameters: Any, columns: Collection[str]
) -> dict[str, Template]:
    """Several that share one list of parameters. Any of them may have nothing to find."""
    ranges = _ranges(parameters)
    templates = {key: _read(text, ranges, columns) for key, text in texts.items()}
    for name in ranges:
        if not any(name in each.ranges for each in templates.values()):
            raise SemgpError(f"the parameter {name!r} is not in the template")
    return templates


def _read(text: Any, ranges: dict[str, Range], columns: Collection[str]) -> Template:
    """With the ranges of the parameters that it has."""
    if not isinstance(text, str):
        raise SemgpError(f"a template is text such as 'a * x + b', not {type(text).__name__}")
    for name in ranges.keys() & set(columns):
        raise SemgpError(f"{name!r} is both a parameter and a column; rename the parameter")
    # A user's primitive may have changed since the last time.
    read = _parsed.__wrapped__ if CUSTOM else _parsed
    form = read(text, tuple(ranges), tuple(columns))
    for each in features_of(form):
        if each.kind == "table" and each.level.name not in ranges:
            raise SemgpError(
                f"the template has {each.level.name}[{each.column}], so list "
                f"{each.level.name!r} among the parameters"
            )
        if each.column not in columns and not (
            each == Feature(each.column) and each.column in ranges
        ):
            hint = unknown("name", each.column, [*columns, *ranges])
            raise SemgpError(
                f"{each.column!r} in the template is neither a column nor a parameter: {hint}"
            )
    stems = [each.level.name for each in tables_of(form)]
    ranges = {k: v for k, v in ranges.items() if k.partition("[")[0] in stems or Feature(k) in form}
    for name in ranges:
        if stems.count(name) + (Feature(name) in form) > 1:
            raise SemgpError(f"the parameter {name!r} must have the same index wherever it stands")
    return _with_calls(Template(text, form, ranges))


@lru_cache(maxsize=16)
def _parsed(text: str, parameters: tuple[str, ...], columns: tuple[str, ...]) -> Expression:
    return parse(text, lambda name: _is_unknown(name, parameters, columns))


def _is_unknown(name: str, parameters: Collection[str], columns: Collection[str]) -> bool:
    known = [*BUILT_IN, *CUSTOM, *ALIASES, "where"]
    if name in known:
        return False
    if name in parameters or name in columns:
        raise SemgpError(f"{name!r} is no function; write {name} * (...) to multiply")
    is_misspelt = len(name) > 2 and get_close_matches(name.lower(), known, cutoff=0.66)
    return not (name in _MATHS or is_misspelt)


def _ranges(parameters: Any) -> dict[str, Range]:
    if parameters is None:
        return {}
    if isinstance(parameters, str) or not isinstance(parameters, Iterable):
        raise SemgpError(f"parameters is a list of names, or a dict of each one's {_FORMS[2:]}")
    pairs = parameters.items() if hasattr(parameters, "items") else [(x, None) for x in parameters]
    for name, _ in pairs if isinstance(pairs, list) else (pairs := list(pairs)):
        if not isinstance(name, str):
            raise SemgpError(f"a parameter's name is text, not {name!r}")
    return {name: _range(name, given) for name, given in pairs}


def _range(name: str, given: Any) -> Range:
    is_listed = isinstance(given, tuple | list | np.ndarray)
    parts = [None] * (len(given) == 2) + list(given) if is_listed else [given, None, None]
    if len(parts) != 3 or not all(x is None or isinstance(x, Real) and x == x for x in parts):
        raise SemgpError(f"the parameter {name!r} takes {_FORMS}, not {given!r}")
    found = Range(
        *(usual if x is None else float(x) for x, usual in zip(parts, Range(), strict=True))
    )
    if (
        found.low > found.high
        or found.start < found.low
        or found.start > found.high
        or math.isinf(found.start)
    ):
        raise SemgpError(
            f"the parameter {name!r} takes {_FORMS}, with low <= start <= high, not {given!r}"
        )
    return found._replace(start=found.low) if found.low == found.high else found


def _with_calls(template: Template) -> Template:
    calls: dict[Feature, Call] = {}

    def is_open(leaf: Feature) -> bool:
        return leaf.kind == "table" or leaf.column in template.ranges or leaf in calls

    def call(function: Primitive, *arguments: Expression) -> Expression:
        if not isinstance(function, Unknown):
            return (*sum(arguments, ()), function)
        tables = [
            x
            for (x, *rest) in arguments
            if not rest and isinstance(x, Feature) and x.kind == "table"
        ]
        inputs = tuple(each for each in arguments if each[0] not in tables or len(each) > 1)
        indices = {function.varies_by, *(each.column for each in tables)} - {None}
        if len(indices) > 1 or not inputs or any(is_open(x) for x in features_of(sum(inputs, ()))):
            raise SemgpError(
                f"the arguments of the unknown function {function.name} must be columns, formulas "
                "of columns, or bare parameters that share one index, such as k[site]"
            )
        found = Call(
            function.name, inputs, next(iter(indices), None), tuple(x.level.name for x in tables)
        )
        if any(template.ranges[name] != Range() for name in found.tables):
            raise SemgpError(
                f"a parameter in the arguments of {found.name} takes no start or bounds"
            )
        for other in calls.values():
            if other.name == found.name and (len(other.arguments), *other[2:]) != (
                len(inputs),
                *found[2:],
            ):
                raise SemgpError(f"every use of {found.name} must have the same kind of arguments")
        leaf = Feature(function.name, level=len(calls))  # no column's feature has such a level
        calls[leaf] = found
        return (leaf,)

    if not any(isinstance(node, Unknown) for node in template.form):
        return template
    return replace(template, form=fold(template.form, lambda node: (node,), call), calls=calls)


def table_over(name: str, column: str, levels: Iterable[str], value: float = 0.0) -> Feature:
    levels = tuple(levels)
    return Feature(column, "table", Table(name, levels, (value,) * len(levels)))
