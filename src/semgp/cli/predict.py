"""`semgp predict`."""

import io
import sys
from pathlib import Path
from typing import Annotated, TextIO

from typer import Argument, Option

from semgp.cli import options
from semgp.cli.terminal import say
from semgp.errors import SemgpError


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
    """Apply a model to a table: CSV with one row per input row.

    Differential equations are simulated from the first row, through the times of the others.
    """
    from semgp.cli.predictions import write_predictions
    from semgp.files import refuse_to_overwrite, replacing
    from semgp.model.dynamics import DynamicsModel
    from semgp.model.file import load_any_model
    from semgp.model.selecting import select_row
    from semgp.tables.layout import Layout
    from semgp.tables.reading import TableFile

    if out is not None and not overwrite:
        refuse_to_overwrite(out, "--overwrite")
    fitted = load_any_model(model)
    if not isinstance(fitted, DynamicsModel):
        fitted = fitted if row is None else select_row(fitted, row)
    elif row is not None or interval is not None:
        raise SemgpError("--row and --interval do not apply to differential equations")
    table = TableFile(data, Layout(encoding, separator, decimal, day_first, header_line, sheet))

    def write(text: TextIO) -> list[str]:
        if not isinstance(fitted, DynamicsModel):
            return write_predictions(fitted, table, text, jobs, interval)
        from semgp.cli.dynamics_run import write_simulation

        write_simulation(fitted, table, text)
        return []

    if out is None:
        warnings = write(sys.stdout)
        sys.stdout.flush()
    else:
        with replacing(out) as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            warnings = write(text)
            text.detach()
    for note in table.notes:
        say(f"note: {note}")
    for warning in warnings:
        say(f"warning: {warning}")
