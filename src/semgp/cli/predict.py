"""`semgp predict`."""

import io
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from semgp.cli import options
from semgp.cli.terminal import say


def predict(
    model: Annotated[Path, Argument(help="A model.json.")],
    data: Annotated[Path, Argument(help="A table with the columns that the formula uses.")],
    out: Annotated[Path | None, Option(help="Write to this file, not standard output.")] = None,
    row: options.Row = None,
    interval: Annotated[
        float | None, Option(help="Add the ends of an interval at this level, such as 0.95.")
    ] = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = 1,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Apply a model to a table: CSV with one row per input row."""
    from semgp.cli.predictions import write_predictions
    from semgp.files import refuse_to_overwrite, replacing
    from semgp.model.file import load_model
    from semgp.model.selecting import select_row
    from semgp.tables.layout import Layout
    from semgp.tables.reading import TableFile

    if out is not None and not overwrite:
        refuse_to_overwrite(out, "--overwrite")
    fitted = load_model(model)
    fitted = fitted if row is None else select_row(fitted, row)
    table = TableFile(data, Layout(encoding, separator, decimal, day_first, header_line, sheet))
    if out is None:
        warnings = write_predictions(fitted, table, sys.stdout, jobs, interval)
        sys.stdout.flush()
    else:
        with replacing(out) as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            warnings = write_predictions(fitted, table, text, jobs, interval)
            text.detach()
    for note in table.notes:
        say(f"note: {note}")
    for warning in warnings:
        say(f"warning: {warning}")
