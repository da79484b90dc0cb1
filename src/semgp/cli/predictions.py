"""Streaming a file through a model."""

import csv
import re
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np
import pandas as pd

from semgp.data import Frame, as_frame
from semgp.errors import SemgpError
from semgp.export.spreadsheet_text import safe_label
from semgp.model.model import Model
from semgp.model.predicting import Predictor, describe_undefined
from semgp.model.ranges import Outside, RangeCheck
from semgp.tables.layout import Kind
from semgp.tables.notation import clean
from semgp.tables.reading import TableFile

_KINDS: dict[str, Kind] = {"number": "number", "days": "date", "equals": "text"}
_ROUNDING_MARGIN = 1e-6  # of a range's width: float32 may have rounded its ends


def write_predictions(model: Model, table: TableFile, out: TextIO, jobs: int) -> list[str]:
    """Returns what the user should be warned of. An undefined row gets empty cells."""
    predictor, writer = Predictor(model), csv.writer(out, lineterminator="\n")
    labels = np.array([safe_label(label) for label in model.classes], object)
    shown = [front.positive for front in model.fronts] if model.classes else []
    header = ["prediction", *(f"probability_{model.classes[each]}" for each in shown)]
    warnings: list[str] = []
    rows = undefined_rows = first_undefined = 0
    range_check = RangeCheck(model, _ROUNDING_MARGIN)
    outside: dict[str, Outside] = {}
    for frame in _frames(model, table):
        outputs, undefined = predictor.outputs(frame, jobs)
        columns = outputs
        if model.classes:
            probabilities = predictor.probabilities(outputs).T[shown]
            columns = [labels[predictor.class_indices(outputs)], *probabilities]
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
        warnings = warnings or predictor.unseen_categories(frame)
    if not rows:
        writer.writerow(header)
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
    kinds: dict[str, Kind | None] = {}
    for column, kind, _, _ in model.features:
        if kinds.get(names[column]) is None:
            kinds[names[column]] = "text" if column in model.levels else _KINDS.get(kind)
    levels = {names[column]: model.levels[column] for column in names if column in model.levels}
    # A file's cells are trimmed, which a DataFrame's may not have been.
    untrimmed = {
        name: {clean(level): level for level in known if clean(level) not in known}
        for name, known in levels.items()
    }
    for chunk in table.chunks(kinds, levels):
        for name, spellings in untrimmed.items():
            if spellings:
                chunk[name] = chunk[name].astype(object).replace(spellings)
        columns = {column: chunk[name] for column, name in names.items()}
        yield as_frame(pd.DataFrame(columns, index=chunk.index, copy=False))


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
