"""The options of more than one command."""

from typing import Annotated

from typer import Option

Encoding = Annotated[str | None, Option(help="If the file is not UTF-8, UTF-16 or Windows-1252.")]
Separator = Annotated[str | None, Option(help="The character between cells, if unusual.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, '.' or ',', if ambiguous.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024, if ambiguous.")
]
HeaderLine = Annotated[int | None, Option(min=0, help="The line of column names; 0 for none.")]
Sheet = Annotated[str | None, Option(help="A workbook's sheet; by default the largest.")]
Jobs = Annotated[int, Option(help="Threads; -1 for every core.")]
Scheduler = Annotated[str | None, Option(help="The address of a Dask scheduler to run on.")]
Row = Annotated[int | None, Option(help="Use this row of front.csv, not the chosen formula.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing result.")]
