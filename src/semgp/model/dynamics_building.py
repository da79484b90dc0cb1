"""From the chosen system to a model: names for its constants, their errors, and remarks."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from semgp.dynamics.choosing import Chosen
from semgp.dynamics.rules import ranges_of
from semgp.dynamics.system import System, renamed, with_own_names
from semgp.dynamics.trajectories import Series
from semgp.expressions.expression import Expression, features_of
from semgp.expressions.parametric import Parametric
from semgp.model.dynamics import DynamicsModel
from semgp.settings import Settings
from semgp.templates.template import Range

_MOST_RIVALS = 3


def dynamics_model(
    chosen: Chosen,
    series: Series,
    settings: Sequence[Settings],
    time: str,
    in_days: bool,
    knowledge: Sequence[str],
) -> DynamicsModel:
    fit, ranges = chosen.fit, ranges_of(settings)
    pairs = enumerate(zip(fit.system.rates, settings, strict=True))
    system = System(tuple(x if own.template else _with_all_named(x, at) for at, (x, own) in pairs))
    errors = dict(zip(fit.system.free, np.sqrt(fit.covariance.diagonal()).tolist(), strict=True))
    held = {
        x: "undetermined"
        for x, is_vague in zip(fit.system.free, fit.is_vague, strict=True)
        if is_vague
    }
    held |= {x: "at bound" for x in system.free if system.values[x] in ranges.get(x, Range())[1:]}
    held |= {x: why for x, why in system.held.items() if x not in system.free}
    taken = {*ranges, *series.states, *series.inputs}
    fresh = (f"c{number}" for number in count(1) if f"c{number}" not in taken)
    names = {x: x if x in ranges else next(fresh) for x in system.values}
    rates = [
        replace(x, held={k: v for k, v in held.items() if k in x.scalars}) for x in system.rates
    ]
    return DynamicsModel(
        *(time, series.states, series.inputs),
        tuple(renamed(each, names) for each in rates),
        {names[x]: error for x, error in errors.items() if x not in held},
        max(1.0, float(fit.rows.sum()) - len(system.free)),
        series.held,
        tuple(map(tuple, series.ranges.tolist())),
        in_days,
        _distinct(chosen.rivals),
        tuple(knowledge),
        tuple(_remarks(chosen, series, {names[k]: v for k, v in held.items()})),
    )


def _with_all_named(rate: Parametric, state: int) -> Parametric:
    """Its simple numbers get names too, so that they are listed as rounded."""
    rest = with_own_names(
        Parametric.naming(rate.form, [x.column for x in features_of(rate.form)]), state, ()
    )
    values = {**rate.scalars, **rest.scalars}
    in_order = {x.column: values[x.column] for x in features_of(rest.form) if x.column in values}
    return Parametric(
        rest.form, in_order, {**dict.fromkeys(rest.scalars, "fixed"), **rest.held, **rate.held}
    )


def _distinct(systems: Collection[System]) -> tuple[tuple[Expression, ...], ...]:
    """Two that differ only in a rounded weight are one rival."""
    by_terms: dict[object, tuple[Expression, ...]] = {}
    for each in systems:
        by_terms.setdefault(tuple(map(frozenset, each.terms)), tuple(each.expressions))
    return tuple(by_terms.values())[:_MOST_RIVALS]


def _remarks(chosen: Chosen, series: Series, held: Mapping[str, str]) -> Iterator[str]:
    for at, state in enumerate(series.states):
        if series.is_still(at):
            yield f"{state!r} does not change along any trajectory."
        elif not any(chosen.fit.system.expressions[at]):
            yield f"No rate was found that explains {state!r} better than chance."
    if strays := [repr(x) for x, own in zip(series.states, chosen.strays, strict=True) if own]:
        yield (
            f"The equations miss something in {', '.join(strays)}, beyond measurement noise. "
            "A term, an input or a state may be missing, or there may be random disturbances."
        )
    for name, is_held in zip(series.inputs, series.held, strict=True):
        way = "to keep its last value" if is_held else "to vary smoothly"
        yield f"The input {name!r} is taken {way} between the times given."
    yield from (f"{name} ended at its bound." for name, why in held.items() if why == "at bound")
    if vague := [name for name, why in held.items() if why == "undetermined"]:
        yield f"These trajectories do not determine {', '.join(vague)}: other values fit as well."
    if chosen.rivals:
        yield "Other equations fit about as well. A run from another start may tell them apart."
