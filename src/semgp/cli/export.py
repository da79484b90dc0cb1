"""`semgp export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from semgp.cli import options
from semgp.cli.terminal import say
from semgp.errors import SemgpError


def export(
    model: Annotated[Path, Argument(help="A model.json.")],
    to: Annotated[
        str, Option(help="text, sympy, latex, python, array, c, sql or spreadsheet.")
    ] = "text",
    output: Annotated[
        str, Option(help="prediction; with two classes, also probability or score.")
    ] = "prediction",
    row: options.Row = None,
    digits: Annotated[int | None, Option(help="Round the constants of text or LaTeX.")] = None,
    name: Annotated[str | None, Option(help="The name of the Python or C function.")] = None,
    dialect: Annotated[
        str | None, Option(help="sqlite (the default), duckdb or postgresql.")
    ] = None,
    table: Annotated[str | None, Option(help="The table that SQL reads; by default data.")] = None,
    columns_of: Annotated[
        Path | None, Option(help="A table laid out like the spreadsheet that gets the formula.")
    ] = None,
) -> None:
    """Print the whole model in another language."""
    from semgp.model.dynamics import DynamicsModel
    from semgp.model.exporting import export_model
    from semgp.model.file import load_any_model
    from semgp.model.selecting import select_row

    fitted, columns = load_any_model(model), None
    if row is not None:
        if isinstance(fitted, DynamicsModel):
            raise SemgpError("--row does not apply to differential equations")
        fitted = select_row(fitted, row)
    if columns_of is not None:
        from semgp.tables.layout import Layout
        from semgp.tables.reading import TableFile

        columns = TableFile(columns_of, Layout()).names
    text = export_model(
        fitted,
        to,
        output=output,
        digits=digits,
        name=name,
        dialect=dialect,
        table=table,
        columns=columns,
    )
    print(text, end="")
    if to == "spreadsheet":
        header = ", ".join(columns or fitted.columns)
        say(f"Paste this into row 2 of the first empty column. Row 1 must read: {header}")
