"""The model.json of differential equations, as `docs/model-file.md` describes it."""

import json
import os
from typing import Any

from semgp.expressions.expression import Expression, Feature, features_of
from semgp.expressions.parametric import Parametric
from semgp.model.document import (
    check_functions,
    formula_text,
    functions_record,
    read_formula,
    version_of,
    write_document,
)
from semgp.model.dynamics import DynamicsModel
from semgp.model.fields import are_numbers, distinct, field, number, one_of, require, texts

FORMAT, VERSION = "semgp-dynamics", 1
_STATUSES = "fitted", "fixed", "rounded", "at bound", "undetermined"


def save_dynamics(model: DynamicsModel, path: str | os.PathLike[str]) -> None:
    parameters = {
        name: {
            "value": value,
            "std_error": model.errors.get(name),
            "status": x.held.get(name, "fitted"),
        }
        for x in model.rates
        for name, value in x.scalars.items()
    }
    document = {
        "format": FORMAT,
        "version": VERSION,
        **{x: getattr(model, x) for x in ("time", "in_days", "states", "inputs", "held", "ranges")},
        "rates": [formula_text(each.form) for each in model.rates],
        "parameters": parameters,
        "rivals": [list(map(formula_text, each)) for each in model.rivals],
        **{x: getattr(model, x) for x in ("freedom", "knowledge", "remarks")},
        **functions_record(_formulas_of(model)),
    }
    write_document(path, json.dumps(document, allow_nan=False, indent=1) + "\n")


def is_dynamics(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def read_dynamics(document: dict[str, Any]) -> DynamicsModel:
    version_of(document, VERSION)
    states, inputs = distinct(document, "states", str), distinct(document, "inputs", str)
    columns, parameters = {*states, *inputs}, field(document, "parameters", dict)
    require(bool(states) and len(columns) == len(states) + len(inputs), "states")
    require(columns.isdisjoint(parameters), "parameters")
    values = {name: number(each, "value") for name, each in parameters.items()}
    statuses = {name: one_of(each, "status", *_STATUSES) for name, each in parameters.items()}
    errors = {
        k: number(v, "std_error")
        for k, v in parameters.items()
        if v.get("std_error", 0) is not None
    }

    def system(listed: Any, key: str, names: set[str]) -> tuple[Expression, ...]:
        found = tuple(read_formula(each, names) for each in texts({key: listed}, key))
        features = features_of(sum(found, ()))
        require(len(found) == len(states) and all(x == Feature(x.column) for x in features), key)
        return found

    rates = tuple(
        Parametric(form, own, {x: statuses[x] for x in own if statuses[x] != "fitted"})
        for form in system(document.get("rates"), "rates", {*columns, *parameters})
        for own in [{name: value for name, value in values.items() if Feature(name) in form}]
    )
    held, ranges = field(document, "held", list), field(document, "ranges", list)
    require(len(held) == len(inputs) and all(type(each) is bool for each in held), "held")
    require(len(ranges) == len(columns), "ranges")
    require(all(are_numbers(each, 2) and each[0] <= each[1] for each in ranges), "ranges")
    require(number(document, "freedom") > 0, "freedom")
    model = DynamicsModel(
        *(field(document, "time", str), states, inputs, rates, errors, number(document, "freedom")),
        tuple(held),
        tuple((float(low), float(high)) for low, high in ranges),
        field(document, "in_days", bool),
        tuple(system(each, "rivals", columns) for each in field(document, "rivals", list)),
        *(texts(document, "knowledge"), texts(document, "remarks")),
    )
    check_functions(document, _formulas_of(model))
    return model


def _formulas_of(model: DynamicsModel) -> list[Expression]:
    return [*model.expressions, *(rate for each in model.rivals for rate in each)]
