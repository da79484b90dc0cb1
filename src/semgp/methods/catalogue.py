"""Methods by name, and the plain settings that adjust them."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from semgp.auto.method import Auto
from semgp.engine.method import SETTINGS, Method
from semgp.errors import SemgpError, unknown
from semgp.jit.plugins import Operator
from semgp.methods.papers import PAPER_METHODS
from semgp.methods.recipes import RECIPES
from semgp.operators import (
    backpropagation,
    differences,
    lexicase,
    selection,
    semantic_variation,
    survival,
    trees,
    variation,
)
from semgp.pareto import dominance

METHODS = {method.name: method for method in (*PAPER_METHODS, *RECIPES)}  # the engine's own
_AUTO = Auto()
_MODULES = backpropagation, differences, lexicase, selection, semantic_variation, trees, variation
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
    for key in settings.keys() - {*SETTINGS, *_SHORTHANDS}:
        raise unknown("setting", key, [*SETTINGS, *_SHORTHANDS])
    roles = "initialiser", "selection", "crossover", "mutation", "replacement", "difference"
    changes = {k: _operator(v) if k in roles else v for k, v in settings.items() if k in SETTINGS}
    method = replace(method, **changes) if changes else method
    for key, apply in _SHORTHANDS.items():
        method = apply(method, settings[key]) if key in settings else method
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
    if not isinstance(method.survival, survival.RankThenSpread):
        raise SemgpError(f"{setting} applies to the nsga2 and spea2 methods, not {method.name!r}")
    return replace(method, survival=replace(method.survival, **changes))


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
    "remove_duplicates": _without_duplicates,
}
