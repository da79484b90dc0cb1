"""A sheet of a workbook as rows of cells."""

from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from semgp.data.cells import level_text
from semgp.errors import SemgpError, unknown
from semgp.tables.layout import Row


def read_sheet(path: Path, name: str | None, notes: list[str]) -> Iterator[Row]:
    """The named sheet, or else the largest, since a cover sheet may come first."""
    try:
        with open(path, "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise unknown("sheet", name, book.sheet_names)
        names = book.sheet_names if name is None else [name]
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in names]
    except CalamineError as error:
        raise SemgpError(f"not a readable workbook: {error}") from None
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        return iter(())
    largest = max(filled, key=lambda sheet: sheet.height * sheet.width)
    if len(filled) > 1:
        notes.append(f"read the largest sheet, {largest.name!r}; --sheet picks another")
    rows = largest.to_python(skip_empty_area=False)
    return enumerate((list(map(level_text, row)) for row in rows), 1)
