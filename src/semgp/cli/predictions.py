"""Streaming a file through a model."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TextIO

import numpy as np
import pandas as pd

from semgp.data import Frame, as_frame
from semgp.data.schema import UNKNOWN_COLUMN, Notation
from semgp.errors import SemgpError
from semgp.export.spreadsheet_text import safe_label
from semgp.model.intervals import prediction_interval
from semgp.model.model import Model
from semgp.model.predicting import Predictor, describe_undefined, describe_unseen
from semgp.model.ranges import Outside, RangeCheck
from semgp.tables.layout import Kind
from semgp.tables.reading import TableFile

# By a column's kind or, if the model does not record that, by its feature's.
_KINDS: dict[str, Kind] = {"number": "number", "duration": "number", "date": "date", "days": "date"}
_KINDS |= {"text": "text", "equals": "text", "table": "text"}
_ROUNDING_MARGIN = 1e-6  # of a range's width: float32 may have rounded its ends


def write_predictions(
    model: Model, table: TableFile, out: TextIO, jobs: int, level: float | None = None
) -> list[str]:
    """Returns what the user should be warned of. An undefined row gets empty cells."""
    predictor, writer = Predictor(model), csv.writer(out, lineterminator="\n")
    labels = np.array([safe_label(label) for label in model.classes], object)
    shown = [front.positive for front in model.fronts] if model.classes else []
    header = ["prediction", *(f"probability_{model.classes[each]}" for each in shown)]
    header += ["low", "high"] * (level is not None)
    unseen: Counter[tuple[str, str]] = Counter()
    rows = undefined_rows = first_undefined = 0
    range_check = RangeCheck(model, _ROUNDING_MARGIN)
    outside: dict[str, Outside] = {}
    for frame in _frames(model, table):
        outputs, undefined = predictor.outputs(frame, jobs)
        columns = outputs
        if model.classes:
            probabilities = predictor.probabilities(outputs).T[shown]
            columns = [labels[predictor.class_indices(outputs)], *probabilities]
        if level is not None:
            columns = [*columns, *prediction_interval(model, frame, level).T]
        cells: list[list[Any]] = [column.tolist() for column in columns]
        for column in cells:
            for row in undefined.tolist():
                column[row] = ""
        if not rows:  # not before, so that an unusable table leaves no output at all
            writer.writerow(header)
        writer.writerows(zip(*cells, strict=True))
        if len(undefined) and not undefined_rows:
            first_undefined = rows + int(undefined[0])
        for feature, count, first in range_check.outside(frame):
            so_far = outside.get(feature.column, Outside(feature, 0, rows + first))
            outside[feature.column] = so_far._replace(rows=so_far.rows + count)
        rows, undefined_rows = rows + frame.rows, undefined_rows + len(undefined)
        unseen += predictor.unseen_categories(frame)
    if not rows:
        writer.writerow(header)
    warnings = describe_unseen(unseen)
    if undefined_rows:
        warnings.append(
            f"{describe_undefined(undefined_rows, first_undefined)}. They are left empty"
        )
    return warnings + [each.describe(model) for each in outside.values()]


def _frames(model: Model, table: TableFile) -> Iterator[Frame]:
    """Chunks with the columns that the model uses, read as it read them in training."""
    if not table.has_header:
        _name_by_position(model, table)
    names = {feature.column: table.find(feature.column) for feature in model.features}
    # A file's cells are trimmed, so they cannot be matched verbatim.
    schema = {c: replace(model.schema.get(c, UNKNOWN_COLUMN), is_verbatim=False) for c in names}
    kinds: dict[str, Kind | None] = {}
    for column, kind, _, _ in model.features:
        kinds[names[column]] = kinds.get(names[column]) or _KINDS.get(schema[column].kind or kind)
    levels = {names[column]: each.levels for column, each in schema.items()}
    trained = {names[column]: each.notation for column, each in schema.items() if each.notation}
    durations = [column for column, each in schema.items() if each.kind == "duration"]
    trained |= {names[column]: Notation(unit="h:m:s") for column in durations}
    for chunk in table.chunks(kinds, levels, trained):
        columns = {column: chunk[name] for column, name in names.items()}
        for column in durations:
            if columns[column].dtype.kind in "if":  # text gives them as hours
                columns[column] = pd.to_timedelta(columns[column], "h")
        yield as_frame(pd.DataFrame(columns, index=chunk.index, copy=False)).under(schema)


def _name_by_position(model: Model, table: TableFile) -> None:
    if all(re.fullmatch(r"x\d+", column) for column in model.columns):
        if len(table.names) == len(model.columns):  # the target's place is closed up
            table.names = list(model.columns)
            return
        if set(table.names) == {*model.columns, model.target}:
            return
    if model.features:
        raise SemgpError(
            f"{table.path} has no header, and its {len(table.names)} column(s) cannot be matched "
            f"to the model's; add a header that names {model.features[0].column!r} and the rest"
        )
