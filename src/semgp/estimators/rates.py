"""From the parameters of a `DynamicsRegressor` to the settings of each state's rate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from semgp.auto.method import LARGEST_SIZE, Auto
from semgp.checks import check_types, check_whole_number
from semgp.data import as_frame
from semgp.data.features import named_features
from semgp.dynamics.trajectories import Series
from semgp.errors import SemgpError, unknown
from semgp.estimators import knowledge
from semgp.estimators.inputs import read_seed
from semgp.expressions.expression import Feature
from semgp.jit.threads import thread_count
from semgp.objectives.likelihoods import Normal
from semgp.settings import Settings
from semgp.structures.units import Dimensionless
from semgp.templates.template import Template, read_templates

_BY_STATE = "monotone", "required_columns"


def settings_of_rates(given: Mapping[str, Any], series: Series) -> list[Settings]:
    check_types(given, {"a dict": (*_BY_STATE, "units"), "text": ["time_unit"]})
    if (given["units"] is None) != (given["time_unit"] is None):
        raise SemgpError("units and time_unit must be given together")
    templates, by_state = _templates(given, series), {x: given[x] or {} for x in _BY_STATE}
    for name, own in (by_state | {"template": templates}).items():
        for state in own.keys() - set(series.states):
            raise unknown(f"state in {name}:", state, series.states)
    frame = as_frame(series.ranges.T, (*series.states, *series.inputs))
    choice, shared, found = named_features(frame, series.features, ()), _shared(given, series), []
    for state in series.states:
        settings = replace(shared, template=templates.get(state))
        if given["units"] is not None and state not in templates:
            unit = f"({given['units'].get(state) or 1})/({given['time_unit'] or 1})"
            structure = partial(Dimensionless, units=given["units"], target_unit=unit)
            settings = replace(settings, structure=structure)
        known = {**given, **{name: own.get(state) for name, own in by_state.items()}}
        found.append(knowledge.applied(known, settings, frame, choice))
    return found


def _shared(given: Mapping[str, Any], series: Series) -> Settings:
    if given["max_size"] is not None:
        check_whole_number("max_size", given["max_size"], 1, LARGEST_SIZE)
    # A rate oscillates with the time, if that is an input, but hardly ever with a state.
    method = Auto(distillation=False, waves=bool(series.inputs))
    return Settings(
        method if given["functions"] is None else replace(method, functions=given["functions"]),
        Normal(),
        read_seed(given["random_state"]),
        thread_count(given["n_jobs"]),
        given["max_size"],
        constraints=knowledge.own_constraints(given["constraints"]),
    )


def _templates(given: Mapping[str, Any], series: Series) -> dict[str, Template]:
    texts = given["template"] or {}
    if isinstance(texts, str) and len(series.states) == 1:
        texts = {series.states[0]: texts}
    if not isinstance(texts, Mapping):
        raise SemgpError("template maps states to their rates, as in {'x': 'a * x - b * x * y'}")
    if given["parameters"] is not None and not texts:
        raise SemgpError("parameters need a template")
    templates = read_templates(texts, given["parameters"], (*series.states, *series.inputs))
    for each in templates.values():
        if each.indices or any(x != Feature(x.column) for x in each.features):
            raise SemgpError(f"a rate reads only numbers, and {each.text!r} has categories or gaps")
    return templates


def sentences(states: Sequence[str], settings: Sequence[Settings]) -> Iterator[str]:
    """What was asked of the rates, in words."""
    for state, own in zip(states, settings, strict=True):
        form = [f"It has the form {own.template.text}."] if own.template else []
        if said := [*form, *knowledge.sentences(own)]:
            yield f"The rate of {state}: {' '.join(said)}"
