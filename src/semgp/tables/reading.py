"""`read_table`, and the reader beneath it that goes through a file in chunks."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semgp.errors import SemgpError, unknown
from semgp.tables.arff import read_arff
from semgp.tables.columns import ColumnReader, plain_numbers
from semgp.tables.delimited import read_lines, split_lines
from semgp.tables.header import find_table, full_rows
from semgp.tables.layout import Grid, Kind, Layout, Row
from semgp.tables.line_feed import LineFeed
from semgp.tables.notation import GAPS, clean, find_decimal_mark

CHUNK_CELLS = 100_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(
    path: str | os.PathLike[str],
    *,
    ignore: Sequence[str] = (),
    text: Sequence[str] = (),
    **layout: Any,
) -> pd.DataFrame:
    """Read CSV and its kin, a workbook, Parquet or ARFF. `attrs["notes"]` says what was skipped.

    `ignore` names columns to leave out, and `text` columns to keep as categories as written.
    Where the file is ambiguous, say more with `encoding`, `separator`, `decimal`, `day_first`,
    `header_line` (0 for none) or `sheet`.
    """
    return TableFile(Path(path), Layout(**layout)).read(ignore, text)


class TableFile:
    """A file whose header has been found. Its rows can be read once."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.notes: list[str] = []
        self._feed: LineFeed | None = None
        with self._naming_the_file():
            self._grid = self._open()
            if self._grid is None:
                from semgp.tables.parquet import parquet_columns

                self.names = parquet_columns(path)
            else:
                self.names = self._grid.names
        self.has_header = self._grid is None or self._grid.has_header

    def find(self, name: str, what: str = "column") -> str:
        """The file's own spelling of a name."""
        if name in self.names:
            return name
        for each in self.names:
            if clean(each) == clean(name):
                return each
        notes = "".join(f" ({note})" for note in self.notes)
        raise SemgpError(f"{self.path}: {unknown(what, name, self.names)}{notes}")

    def read(self, ignore: Sequence[str] = (), text: Sequence[str] = ()) -> pd.DataFrame:
        ignored, texts = (
            {self.find(name) for name in ([names] if isinstance(names, str) else names)}
            for names in (ignore, text)
        )
        kinds: dict[str, Kind | None] = {
            name: "text" if name in texts else None for name in self.names if name not in ignored
        }
        chunks = list(self.chunks(kinds, dict.fromkeys(texts, GAPS - {""})))
        if not chunks:
            raise SemgpError(f"{self.path}: there are no rows below the header")
        columns = {name: _joined([chunk[name] for chunk in chunks]) for name in kinds}
        table = pd.DataFrame(columns, copy=False)
        for name in texts - ignored:
            table[name] = table[name].astype("category")
        table.attrs["notes"] = self.notes
        return table

    def chunks(
        self, kinds: Mapping[str, Kind | None], levels: Mapping[str, Collection[str]]
    ) -> Iterator[pd.DataFrame]:
        """The columns in `kinds`. A word among a column's `levels` is never read as a gap."""
        size = max(2000, CHUNK_CELLS // max(1, len(self.names)))
        with self._naming_the_file():
            if self._grid is None:
                from semgp.tables.parquet import parquet_chunks

                yield from parquet_chunks(self.path, list(kinds), size)
                return
            readers = {
                self.names.index(name): ColumnReader(
                    name,
                    kind or self._grid.kinds.get(name),
                    self.layout.day_first,
                    self.notes,
                    GAPS.difference(levels.get(name, ())),
                )
                for name, kind in kinds.items()
            }
            self._decimal = self.layout.decimal or self._grid.decimal
            rows = full_rows(self._grid, self.notes)
            while chunk := list(islice(rows, size)):
                yield self._typed(chunk, readers)
                if self._feed is not None and len(chunk) == size:
                    yield from self._plain_chunks(self._feed, chunk, readers)

    def _plain_chunks(
        self, feed: LineFeed, last: list[Row], readers: Mapping[int, ColumnReader]
    ) -> Iterator[pd.DataFrame]:
        """Goes on for as long as the columns that held plain numbers in `last` still do."""
        width, comma, mark = len(self.names), self._decimal == ",", self._decimal
        by_column = enumerate(zip(*(cells for _, cells in last[-500:]), strict=True))
        numeric = {
            place
            for place, cells in by_column
            if (place not in readers or readers[place].kind == "number")
            and all(cell.strip() for cell in cells)
            and plain_numbers(cells, lambda: mark) is not None
        }
        line = last[-1][0] + 1 + "".join(last[-1][1]).count("\n")
        while columns := feed.take_block(len(last), width, numeric, comma):
            lines = range(line, line := line + len(columns[0]))
            cells = (cell for at in readers if at not in numeric for cell in columns[at])
            decimal_mark = self._decimal_finder(list(cells))
            typed = {
                reader.name: columns[place]
                if place in numeric
                else reader.read(columns[place].tolist(), lines, decimal_mark)
                for place, reader in readers.items()
            }
            yield pd.DataFrame(typed, index=pd.RangeIndex(len(lines)), copy=False)

    def _decimal_finder(self, cells: list[str]) -> Callable[[], str | None]:
        @cache
        def decimal_mark() -> str | None:
            if self._decimal is None:
                some = cells if "," in "".join(cells) else cells[:1000]
                self._decimal = find_decimal_mark(set(some))
            return self._decimal

        return decimal_mark

    def _typed(self, chunk: list[Row], readers: Mapping[int, ColumnReader]) -> pd.DataFrame:
        lines = [line for line, _ in chunk]
        cells, width = list(chain.from_iterable(row for _, row in chunk)), len(self.names)
        decimal_mark = self._decimal_finder(cells)
        columns = {
            reader.name: reader.read(cells[place::width], lines, decimal_mark)
            for place, reader in readers.items()
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(len(lines)), copy=False)

    def _open(self) -> Grid | None:
        suffix, layout = self.path.suffix.lower(), self.layout
        if suffix in (".parquet", ".pq"):
            return None
        if suffix in _WORKBOOKS:
            from semgp.tables.workbook import read_sheet

            rows = read_sheet(self.path, layout.sheet, self.notes)
            grid = find_table(rows, layout.header_line, self.notes)
            grid.decimal = "."
            return grid
        lines = read_lines(self.path, layout.encoding)
        if suffix == ".arff":
            return read_arff(lines)
        self._feed = LineFeed(lines)
        return find_table(split_lines(self._feed, layout.separator), layout.header_line, self.notes)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except SemgpError as error:
            raise SemgpError(f"{self.path}: {error}") from None


def _joined(parts: list[pd.Series]) -> pd.Series:
    kind = parts[-1].dtype  # chunks of nothing but gaps may precede it
    is_text = isinstance(kind, pd.CategoricalDtype)
    if is_text or kind.kind == "M":
        parts = [part.astype(object if is_text else kind) for part in parts]
    column = pd.concat(parts, ignore_index=True)
    if is_text:
        return column.astype("category")
    values = column.to_numpy()
    if (
        values.dtype == np.float64
        and (abs(values) < 2**53).all()
        and (values == values.round()).all()
    ):
        return column.astype(np.int64)
    return column
