"""Checking the settings that say what a user knows of the formula, and putting them into words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from semgp.checks import check_number, check_types, check_whole_number
from semgp.constraints import Constraint, MaxInteraction, Monotone, Nesting
from semgp.data import Frame
from semgp.data.features import Choice
from semgp.errors import SemgpError, unknown
from semgp.expressions.primitives import get_primitive
from semgp.settings import Settings

NAMES = "monotone", "bounds", "required_columns", "max_interaction", "function_costs", "nesting"
_TYPES = {
    "a dict": ("monotone", "function_costs", "nesting"),
    "a list": ("bounds", "required_columns"),
}


def applied(given: Mapping[str, Any], settings: Settings, frame: Frame, choice: Choice) -> Settings:
    if all(given.get(name) is None for name in NAMES):
        return settings
    check_types(given, _TYPES)
    shapes: list[Constraint] = []
    if monotone := given["monotone"]:
        shapes.append(Monotone(_directions(monotone, frame, choice)))
    if given["max_interaction"] is not None:
        check_whole_number("max_interaction", given["max_interaction"], 1, 10_000)
        shapes.append(MaxInteraction(int(given["max_interaction"])))
    if nesting := given["nesting"]:
        shapes.append(
            Nesting({_name(outer): _limits(outer, own) for outer, own in nesting.items()})
        )
    required = [] if given["required_columns"] is None else list(given["required_columns"])
    for column in required:
        _check_column("required_columns", column, frame)
        is_text = column in choice.schema and choice.schema[column].kind == "text"
        if not is_text and all(each.column != column for each in choice.features):
            cause = next(
                (x for x in choice.notes if repr(column) in x), "the template does not read it"
            )
            raise SemgpError(f"{column!r} cannot be required: {cause}")
    costs = given["function_costs"] or {}
    for function, cost in costs.items():
        check_number(f"the cost of {function}", cost, 0, 1e6)
    return replace(
        settings,
        constraints=[*settings.constraints, *shapes],
        required_columns=required,
        bounds=_bounds(given.get("bounds")),
        function_costs={_name(function): float(cost) for function, cost in costs.items()},
    )


def own_constraints(given: Any) -> Sequence[Constraint]:
    constraints = () if given is None else given
    is_list = isinstance(constraints, Sequence)
    if not is_list or not all(isinstance(each, Constraint) for each in constraints):
        raise SemgpError("constraints must be a list of semgp.extend.Constraint objects")
    return constraints


def _name(function: Any) -> str:
    return get_primitive(function).name


def _check_column(setting: str, column: Any, frame: Frame) -> None:
    if column not in frame.columns:
        raise unknown(f"column in {setting}:", column, frame.columns)


def _directions(monotone: Mapping[str, Any], frame: Frame, choice: Choice) -> dict[str, int]:
    for column, direction in monotone.items():
        _check_column("monotone", column, frame)
        if not isinstance(direction, Real) or direction not in (1, 0, -1):
            raise SemgpError(f"monotone takes +1 or -1 for {column!r}, not {direction!r}")
        if direction and column in choice.schema and choice.schema[column].kind == "text":
            raise SemgpError(f"{column!r} holds categories, which have no order to be monotone in")
    return {column: int(direction) for column, direction in monotone.items() if direction}


def _limits(outer: Any, limits: Any) -> dict[str, int]:
    if not isinstance(limits, Mapping):
        raise SemgpError(f"nesting takes a dict for {outer!r}, as in {{'exp': {{'exp': 0}}}}")
    for inner, depth in limits.items():
        check_whole_number(f"the nesting of {inner} in {outer}", depth, 0, 1000)
    return {_name(inner): int(depth) for inner, depth in limits.items()}


def _bounds(given: Any) -> tuple[float, float]:
    if given is None:
        return -math.inf, math.inf
    if len(given) == 2 and all(each is None or isinstance(each, Real) for each in given):
        low, high = (
            math.inf * side if x is None else float(x)
            for x, side in zip(given, (-1, 1), strict=True)
        )
        if low < high:
            return low, high
    raise SemgpError(
        f"bounds is (low, high) with low below high, and None for no bound; not {given!r}"
    )


def sentences(settings: Settings) -> tuple[str, ...]:
    found, (low, high) = list[str](), settings.bounds
    for each in settings.constraints:
        if isinstance(each, Monotone):
            found += [
                f"It never {'falls' if x > 0 else 'rises'} as {name} rises."
                for name, x in each.directions.items()
            ]
        elif isinstance(each, MaxInteraction):
            found.append(
                f"Each of its terms reads at most {each.columns} column{'s' * (each.columns > 1)}."
            )
        elif isinstance(each, Nesting):
            found += [
                f"Within {outer}, {inner} "
                + (f"is nested at most {depth} deep." if depth else "never occurs.")
                for outer, limits in each.limits.items()
                for inner, depth in limits.items()
            ]
    found += [f"It is never below {low:g}."] * math.isfinite(low) + [
        f"It is never above {high:g}."
    ] * math.isfinite(high)
    found += [f"It reads {column}." for column in settings.required_columns]
    found += [
        f"Each {name} cost it {cost:g} nats." for name, cost in settings.function_costs.items()
    ]
    return tuple(found)
