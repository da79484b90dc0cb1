"""Methods by name, and the plain settings that adjust them."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from semgp.auto.method import Auto
from semgp.checks import check_whole_number
from semgp.engine.method import Method
from semgp.errors import SemgpError, unknown
from semgp.geometric.method import UNUSED, Geometric
from semgp.jit.plugins import Operator
from semgp.methods.later import LATER_METHODS
from semgp.methods.papers import PAPER_METHODS
from semgp.methods.recipes import RECIPES
from semgp.operators import (
    backpropagation,
    decomposition,
    differences,
    lexicase,
    novelty,
    selection,
    semantic_variation,
    survival,
    trees,
    variation,
)
from semgp.pareto import dominance

METHODS = {
    method.name: method for method in (*PAPER_METHODS, *LATER_METHODS, *RECIPES)
}  # the engine's own
_AUTO = Auto()
_MODULES = (
    backpropagation,
    decomposition,
    differences,
    lexicase,
    novelty,
    selection,
    semantic_variation,
    trees,
    variation,
)
OPERATORS = {
    name: value
    for module in _MODULES
    for name, value in vars(module).items()
    if isinstance(value, Operator)
}
_RANKS = {"count": dominance.dominator_count, "strength": dominance.dominator_strength}
_RANKS["fronts"] = dominance.front_number
_SPREADS = {"crowding": survival.objective_crowding, "neighbours": survival.nearest_neighbours}


def get_method(name: str | Method | Auto, /, **settings: Any) -> Any:
    """A method, with any of its fields or the shorthands in `docs/methods.md` changed.

    An operator may be given by name, or as a mapping of `name` and its options.
    """
    known = {"auto": _AUTO, **METHODS}
    method = name if isinstance(name, Method | Auto) else _named("method", name, known)
    if isinstance(method, Auto):
        for key in settings.keys() - vars(method).keys():
            raise unknown("setting of auto:", key, vars(method))
        return replace(method, **settings) if settings else method
    is_geometric = isinstance(method, Geometric)
    own = [each.name for each in fields(method) if not is_geometric or each.name not in UNUSED]
    known_settings = own if is_geometric else [*own, *_SHORTHANDS]
    for key in settings.keys() - set(known_settings):
        raise unknown(
            f"setting of {method.name}:" if is_geometric else "setting", key, known_settings
        )
    roles = "initialiser", "selection", "crossover", "mutation", "replacement", "difference"
    changes = {k: _operator(v) if k in roles else v for k, v in settings.items() if k in own}
    method = replace(method, **changes) if changes else method
    for key, apply in _SHORTHANDS.items():
        method = apply(method, settings[key]) if key in settings else method
    for role, reason in method.idle_roles().items():
        if role in settings:
            raise SemgpError(f"{method.name} would never call its {role}, because {reason}")
    return method


def _named(what: str, name: Any, known: Mapping[str, Any]) -> Any:
    if not isinstance(name, str) or name not in known:
        raise unknown(what, name, known)
    return known[name]


def _operator(value: Any) -> Any:
    if isinstance(value, str):
        return _named("operator", value, OPERATORS)
    if not isinstance(value, Mapping):
        return value
    options = {key: _operator(each) for key, each in value.items() if key != "name"}
    return _named("operator", value.get("name"), OPERATORS)(**options)


def _with_survival(method: Method, setting: str, **changes: Any) -> Method:
    rule: Any = method.survival
    if (
        not isinstance(rule, survival.RankThenSpread | decomposition.Decomposition)
        or not changes.keys() <= vars(rule).keys()
    ):
        family = "moead" if setting in ("neighbours", "most_replaced") else "nsga2 and spea2"
        raise SemgpError(f"{setting} applies to the {family} methods, not {method.name!r}")
    return replace(method, survival=replace(rule, **changes))


def _with_neighbours(method: Method, count: Any) -> Method:
    check_whole_number("neighbours", count, 1, 10**6)
    method = _with_survival(method, "neighbours", neighbours=count)
    is_its_own = method.selection.function is decomposition.neighbour.function
    return replace(method, selection=method.selection(size=count)) if is_its_own else method


def _with_most_replaced(method: Method, count: Any) -> Method:
    check_whole_number("most_replaced", count, 1, 10**6)
    return _with_survival(method, "most_replaced", most_replaced=count)


def _with_threshold(method: Method, threshold: Any) -> Method:
    if not (isinstance(threshold, numbers.Real) and float(threshold) >= 0):
        raise SemgpError(f"threshold must be a number from 0 up, not {threshold!r}")
    if getattr(method.survival, "distance", None) is None:
        raise SemgpError(f"threshold applies to the -sbcd and -sbcdo methods, not {method.name!r}")
    return _with_survival(method, "threshold", distance=survival.PivotDistance(float(threshold)))


def _without_duplicates(method: Method, wanted: Any) -> Method:
    rule = survival.WithoutDuplicates(method.survival or survival.best_of_all)
    return replace(method, survival=rule) if wanted else method


_SHORTHANDS: dict[str, Callable[[Method, Any], Method]] = {
    "threshold": _with_threshold,
    "rank": lambda m, v: _with_survival(m, "rank", rank=_named("rank", v, _RANKS)),
    "spread": lambda m, v: _with_survival(m, "spread", spread=_named("spread", v, _SPREADS)),
    "neighbours": _with_neighbours,
    "most_replaced": _with_most_replaced,
    "remove_duplicates": _without_duplicates,
}
