"""A sheet of a workbook as rows of cells."""

import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.etree import ElementTree

import python_calamine as calamine

from semgp.data.cells import level_text
from semgp.data.notation import find_decimal_mark, is_number
from semgp.errors import SemgpError, unknown
from semgp.tables.blocks import Grid, to_block
from semgp.tables.header import find_header, is_filled
from semgp.tables.layout import Layout

_SAMPLE_ROWS = 120
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(file: BinaryIO, layout: Layout, notes: list[str]) -> Grid:
    cells = _read_sheet(file, layout.sheet, notes)
    texts = [cell for row in cells for cell in row if isinstance(cell, str)]
    mark = layout.decimal or find_decimal_mark(texts)
    for text in texts:
        if mark is None and "," in text and is_number(text.strip()):
            raise SemgpError(f"the text cell {text!r} can be read in two ways; pass --decimal")
    rows = [(line, [_as_text(x, mark or ".") for x in row]) for line, row in enumerate(cells, 1)]
    sample = [row for row in rows if is_filled(row[1])][: _SAMPLE_ROWS + (layout.header_line or 0)]
    header = find_header(sample, layout.header_line, notes)
    block = to_block(rows[header.first_line - 1 :], header, notes)
    return Grid(header, lambda rows: iter([block]), mark)


def _read_sheet(file: BinaryIO, name: str | None, notes: list[str]) -> list[list[Any]]:
    """The named sheet, or else the largest visible one, since a cover sheet may come first."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise unknown("sheet", name, book.sheet_names)
        visible = calamine.SheetVisibleEnum.Visible
        names = [name] if name else [x.name for x in book.sheets_metadata if x.visible == visible]
        sheets = [_sheet(book, each) for each in names]
    except calamine.CalamineError as error:
        raise SemgpError(f"not a readable workbook: {error}") from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return []
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if len(sheets) > 1:
        notes.append(f"read the largest sheet, {sheet.name!r}; --sheet picks another")
    rows = sheet.to_python(skip_empty_area=False)
    try:
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        merged = list(_merged_in_ods(file, sheet.name))
    for (top, left), (bottom, right) in merged:
        for row in rows[top : bottom + 1]:
            # A title that spans the table must not look like a header.
            is_data = any(isinstance(cell, float | int) for cell in row)
            for place in range(left, min(1 + (right if is_data else left), len(row))):
                row[place] = rows[top][left]
    return rows


def _sheet(book: Any, name: str) -> Any:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged_in_ods(file: BinaryIO, name: str) -> Iterator[Any]:
    """The first and last cell of each range, which calamine does not give for this format."""
    with zipfile.ZipFile(file) as archive:
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    if b"-spanned=" not in content:
        return

    def count(element: ElementTree.Element, attribute: str) -> int:
        return int(element.get(f"{_ODS}number-{attribute}", 1))

    tables, top = ElementTree.fromstring(content).iter(f"{_ODS}table"), 0
    for row in next(x for x in tables if x.get(f"{_ODS}name") == name).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            rows, columns = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if rows * columns > 1:
                yield (top, left), (top + rows - 1, left + columns - 1)
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")


def _as_text(cell: Any, mark: str) -> str:
    """A typed number gets the mark of the text cells, so that it keeps its value."""
    return level_text(cell).replace(".", mark) if isinstance(cell, float) else str(cell)
