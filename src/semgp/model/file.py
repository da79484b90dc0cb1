"""model.json, as `docs/model-file.md` describes it."""

import json
import math
import os
from dataclasses import asdict, replace
from types import NoneType
from typing import Any

from semgp.data.dates import DATE_ORDERS, DATE_PARTS
from semgp.data.schema import KINDS, Column, Notation
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression
from semgp.model.document import (
    check_functions,
    formula_text,
    functions_record,
    read_document,
    read_formula,
    version_of,
    write_document,
)
from semgp.model.dynamics import DynamicsModel
from semgp.model.dynamics_file import is_dynamics, read_dynamics
from semgp.model.fields import are_numbers, distinct, field, number, one_of, require, texts
from semgp.model.model import Calibration, Candidate, Front, Model, OperatingPoint
from semgp.model.uncertainty_record import read_uncertainty, uncertainty_record

FORMAT, VERSION = "semgp-model", 3
_TEXT_FIELDS = "kind", "levels", "allows_gaps", "is_verbatim"
# Written only where they are not the default.
_LATER = "template", "knowledge", "bounds", "exposure", "unit_weight"
_SCORES = {
    "regression": ("rmse", "mae", "r2"),
    "classification": ("sensitivity", "specificity", "auc"),
}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    fields = {"task": model.task, "target": model.target, "columns": model.columns}
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        **fields,
        "named": model.named,
    }
    schema = {name: _column_record(column) for name, column in model.schema.items()}
    document |= {"classes": model.classes, "schema": schema}
    document |= {
        name: getattr(model, name)
        for name in _LATER
        if getattr(model, name) != getattr(Model, name)
    }
    if "bounds" in document:
        document["bounds"] = [each if math.isfinite(each) else None for each in model.bounds]
    document |= functions_record(_formulas_of(model))
    # One line to a formula: small, yet readable and fit for a diff.
    fronts = ",\n".join(_front_text(front, model) for front in model.fronts)
    head = ",\n".join(f' "{key}": {_dumped(value)}' for key, value in document.items())
    write_document(path, f'{{\n{head},\n "fronts": [\n{fronts}\n ]\n}}\n')


def load_model(path: str | os.PathLike[str]) -> Model:
    return read_document(path, _model)


def load_any_model(path: str | os.PathLike[str]) -> Model | DynamicsModel:
    return read_document(path, lambda x: read_dynamics(x) if is_dynamics(x) else _model(x))


def _dumped(value: Any) -> str:
    return json.dumps(value, allow_nan=False)


def _column_record(column: Column) -> dict[str, Any]:
    if column.kind == "text":
        return {name: getattr(column, name) for name in _TEXT_FIELDS}
    return {
        "kind": column.kind,
        "range": column.range,
        "notation": column.notation and asdict(column.notation),
    }


def _front_text(front: Front, model: Model) -> str:
    fields: dict[str, Any] = {"chosen": front.chosen, "trade_off": front.trade_off}
    if model.classes:
        fields |= {"positive": front.positive, "prevalence": front.prevalence}
    fields |= {"noise": front.noise, "remarks": front.remarks}
    fields |= {"rivals": list(map(formula_text, front.rivals))}
    fields |= {"starts": front.starts} if front.starts else {}
    records = [_record(each, model) for each in front.candidates]
    for record, known in zip(records, front.uncertainties, strict=False):
        record["uncertainty"] = known and uncertainty_record(known)
    lines = ",\n".join(f"   {_dumped(each)}" for each in records)
    return f'  {_dumped(fields)[:-1]}, "candidates": [\n{lines}\n  ]}}'


def _formulas_of(model: Model) -> list[Expression]:
    return [
        x
        for front in model.fronts
        for x in (*front.rivals, *(c.expression for c in front.candidates))
    ]


def _record(candidate: Candidate, model: Model) -> dict[str, Any]:
    scores = {key: each if math.isfinite(each) else None for key, each in candidate.scores.items()}
    record: dict[str, Any] = {"formula": formula_text(candidate.expression), "scores": scores}
    if model.classes:
        record |= {"threshold": candidate.threshold, "calibration": candidate.calibration._asdict()}
        record |= {"vote": candidate.is_vote, "curve": candidate.curve}
    return record


def _model(document: Any) -> Model:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SemgpError("it is not a semgp model")
    version = version_of(document, VERSION)
    for upgraded in (_from_version_1, _from_version_2)[version - 1 :]:
        document = upgraded(document)
    task = field(document, "task", str)
    require(task in _SCORES, "task")
    columns = distinct(document, "columns", str)
    classes = distinct(document, "classes", str, int, float, bool)
    require(len(classes) >= 2 if task == "classification" else not classes, "classes")
    require(len({isinstance(label, str) for label in classes}) < 2, "classes")
    fronts = tuple(_front(each, task, set(columns)) for each in field(document, "fronts", list))
    positives = [front.positive for front in fronts]
    expected = [list(range(len(classes)))] if len(classes) > 2 else [[0], [1]]
    require(positives in expected, "fronts")
    target, named = field(document, "target", str), field(document, "named", bool)
    schema = {name: _column(each) for name, each in field(document, "schema", dict).items()}
    model = Model(task, target, columns, fronts, classes, named, schema, **_later_fields(document))
    check_functions(document, _formulas_of(model))
    return model


def _later_fields(document: dict[str, Any]) -> dict[str, Any]:
    usual = {
        "template": "",
        "knowledge": [],
        "bounds": [None, None],
        "exposure": None,
        "unit_weight": None,
    }
    record = usual | document
    ends = field(record, "bounds", list)
    require(are_numbers([each or 0 for each in ends], 2), "bounds")
    bounds = tuple(
        side * math.inf if x is None else float(x) for x, side in zip(ends, (-1, 1), strict=True)
    )
    weight = None if record["unit_weight"] is None else number(record, "unit_weight")
    require(weight is None or weight > 0, "unit_weight")
    exposure = one_of(record, "exposure", None, *document["columns"])
    found = field(record, "template", str), texts(record, "knowledge"), bounds, exposure, weight
    return dict(zip(_LATER, found, strict=True))


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """The fields that it lacks are left empty."""
    fronts = field(document, "fronts", list)
    require(all(type(front) is dict for front in fronts), "fronts")
    empty = {"noise": "", "rivals": [], "remarks": []}
    return document | {"ranges": {}, "fronts": [front | empty for front in fronts]}


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """It matched categories verbatim, and took a gap for none of them."""
    ranges, levels = field(document, "ranges", dict), field(document, "levels", dict)
    schema = {
        name: {"kind": None, "range": ends, "notation": None} for name, ends in ranges.items()
    }
    for name, own in levels.items():
        schema[name] = dict(zip(_TEXT_FIELDS, ("text", own, True, True), strict=True))
    return document | {"schema": schema}


def _column(record: Any) -> Column:
    kind = one_of(record, "kind", None, *KINDS)
    if kind == "text":
        flags = {name: field(record, name, bool) for name in _TEXT_FIELDS[2:]}
        return Column(kind, levels=distinct(record, "levels", str), **flags)
    ends, written = (
        field(record, "range", list, NoneType),
        field(record, "notation", dict, NoneType),
    )
    require(ends is None or are_numbers(ends, 2) and ends[0] <= ends[1], "range")
    return Column(
        kind,
        ends and (float(ends[0]), float(ends[1])),
        None if written is None else _notation(written),
    )


def _notation(record: Any) -> Notation:
    return Notation(
        one_of(record, "decimal", None, ".", ","),
        field(record, "unit", str),
        one_of(record, "date_order", None, *DATE_ORDERS),
        one_of(record, "date_parts", "", *DATE_PARTS),
        texts(record, "shapes"),
        texts(record, "gaps"),
    )


def _front(record: Any, task: str, columns: set[str]) -> Front:
    listed = field(record, "candidates", list)
    candidates = tuple(_candidate(each, task, columns) for each in listed)
    chosen, trade_off = field(record, "chosen", int), field(record, "trade_off", str)
    require(0 <= chosen < len(candidates), "chosen")
    require(trade_off in ("size", "rates"), "trade_off")
    rivals = tuple(read_formula(text, columns) for text in texts(record, "rivals"))
    noise, remarks = field(record, "noise", str), texts(record, "remarks")
    front = Front(candidates, chosen, trade_off, noise=noise, rivals=rivals, remarks=remarks)
    starts = distinct({"starts": []} | record, "starts", int)
    require(all(0 <= each < len(candidates) for each in starts), "starts")
    known = (each["uncertainty"] for each in listed if "uncertainty" in each)
    uncertainties = tuple(
        None if each is None else read_uncertainty(each, columns) for each in known
    )
    front = replace(front, starts=starts, uncertainties=uncertainties)
    if task == "regression":
        return front
    prevalence = number(record, "prevalence")
    require(0 < prevalence < 1, "prevalence")
    return replace(front, positive=field(record, "positive", int), prevalence=prevalence)


def _candidate(record: Any, task: str, columns: set[str]) -> Candidate:
    expression = read_formula(field(record, "formula", str), columns)
    given = field(record, "scores", dict)
    scores = {
        name: math.nan if given.get(name, 0) is None else number(given, name)
        for name in _SCORES[task]
    }
    if task == "regression":
        return Candidate(expression, scores)
    line = field(record, "calibration", dict)
    scale = None if line.get("scale", 0) is None else number(line, "scale")
    calibration = Calibration(number(line, "slope"), number(line, "intercept"), scale)
    require(calibration.slope >= 0 and (scale is None or scale > 0), "calibration")
    curve = field(record, "curve", list)
    require(all(are_numbers(point, 3) for point in curve), "curve")
    points = tuple(OperatingPoint(*map(float, point)) for point in curve)
    threshold, is_vote = number(record, "threshold"), field(record, "vote", bool)
    return Candidate(expression, scores, threshold, calibration, points, is_vote)
