"""A sheet of a workbook as rows of cells."""

from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from semgp.errors import SemgpError, unknown
from semgp.frames.cells import level_text
from semgp.tables.layout import Row


def read_sheet(path: Path, sheet: str | None, notes: list[str]) -> Iterator[Row]:
    """The named sheet, or else the first that holds anything."""
    try:
        with open(path, "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        for name in book.sheet_names if sheet is None else [sheet]:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            if rows := cells.to_python(skip_empty_area=False):
                if sheet is None and len(book.sheet_names) > 1:
                    notes.append(f"read the sheet {name!r}; --sheet picks another")
                return enumerate((list(map(level_text, row)) for row in rows), 1)
    except CalamineError as error:
        raise SemgpError(f"not a readable workbook: {error}") from None
    return iter(())
