"""`read_table`, and the reader beneath it that can also go through a file in chunks."""

import os
import re
import struct
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from semgp.data.cells import clean
from semgp.data.notation import GAPS
from semgp.data.schema import Notation
from semgp.errors import SemgpError, unknown
from semgp.tables.arff import read_arff
from semgp.tables.blocks import Block, Grid, ends_with_sums, without_empty_rows, without_summary
from semgp.tables.casting import as_integers_if_whole
from semgp.tables.columns import ColumnReader
from semgp.tables.delimited import read_delimited
from semgp.tables.layout import Kind, Layout
from semgp.tables.source import UNPACKING_ERRORS, as_utf8, decode, open_bytes
from semgp.tables.typed import FORMATS, TypedTable, in_memory
from semgp.tables.workbook import read_workbook

CHUNK_CELLS = 200_000
_WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
# An index has the second name if pandas read it as a column and saved it again.
_INDEX_NAME = re.compile(r"unnamed \d+|Unnamed: \d+(\.\d+)?")


def read_table(
    path: str | os.PathLike[str],
    *,
    ignore: Sequence[str] = (),
    text: Sequence[str] = (),
    numbers: Sequence[str] = (),
    **layout: Any,
) -> pd.DataFrame:
    """Read CSV and its kin, a workbook, Parquet, Feather, Stata, JSON lines or ARFF.

    `ignore` names columns to leave out, `text` columns to keep as categories as written, and
    `numbers` columns to read as numbers. Where the file is ambiguous, say more with `encoding`,
    `separator`, `decimal`, `day_first`, `date_order`, `header_line` (0 for none) or `sheet`.

    `attrs["notes"]` says what was skipped. `attrs` also holds `decimal`, `date_order` and `text`
    as they were settled, to pass on when reading more rows of the same kind. An estimator takes
    these from the table, with `notation` and `gaps`, so that its model reads new cells alike.
    """
    return TableFile(Path(path), Layout(**layout)).read(ignore, text, numbers)


class TableFile:
    """A file whose header has been found. Its rows can be read once."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.notes: list[str] = []
        files = ExitStack()
        self._close = weakref.finalize(self, files.close)  # some callers want only the names
        with self._naming_the_file():
            self._source = source = self._open(files)
        self.names = source.header.names if isinstance(source, Grid) else source.names
        self.has_header = not isinstance(source, Grid) or source.header.is_written

    def find(self, name: str, what: str = "column") -> str:
        """The file's own spelling of a name."""
        if name in self.names:
            return name
        for each in self.names:
            if clean(each) == clean(name):
                return each
        notes = "".join(f" ({note})" for note in self.notes)
        raise SemgpError(f"{self.path}: {unknown(what, name, self.names)}{notes}")

    def find_all(self, listed: Sequence[str]) -> list[str]:
        """Each entry is a column's name, or several with commas between."""
        names = [[each] if each in self.names else each.split(",") for each in listed]
        return [self.find(name) for each in names for name in each]

    def read(
        self, ignore: Sequence[str] = (), text: Sequence[str] = (), numbers: Sequence[str] = ()
    ) -> pd.DataFrame:
        """The whole table, in which any row may prove a column's kind, mark or date order."""
        ignored, texts, numeric = (
            {self.find(name) for name in ([names] if isinstance(names, str) else names)}
            for names in (ignore, text, numbers)
        )
        for name in takewhile(_INDEX_NAME.fullmatch, self.names[:-1]):
            if name not in ignored | texts | numeric:
                self.notes.append(f"{name!r} is left out, as an index; name the column to use it")
                ignored.add(name)
        kinds: dict[str, Kind | None] = {
            name: "text" if name in texts else "number" if name in numeric else None
            for name in self.names
            if name not in ignored
        }
        reader = self._column_reader(kinds, dict.fromkeys(texts, GAPS - {""}))
        with self._naming_the_file():
            if isinstance(self._source, Grid):
                table = self._read_grid(self._source, reader)
            else:
                table = next(self._source.chunks(list(kinds), None))
                table = table.astype(dict.fromkeys(texts - ignored, "category"))
                kinds |= dict.fromkeys(table.select_dtypes("category"), "text")
                for name in filter(None, table.index.names):
                    self.notes.append(f"{name!r} is pandas' index, and so not a column")
            if not len(table):
                raise SemgpError("there are no rows below the header")
        self._close()
        table.attrs = {
            "notes": self.notes,
            "decimal": reader.decimal,
            "date_order": {name: order for name, order in reader.date_orders.items() if order},
            "text": [name for name, kind in kinds.items() if kind == "text"],
            "notation": reader.notations(),
            "gaps": sorted(reader.gaps - {""}),
        }
        return table

    def chunks(
        self,
        kinds: Mapping[str, Kind | None],
        levels: Mapping[str, Collection[str]],
        trained: Mapping[str, Notation],
    ) -> Iterator[pd.DataFrame]:
        """The columns in `kinds`. A word among a column's `levels` is never read as a gap.

        Where the cells can be read in two ways, they are read as `trained` says.
        """
        with self._naming_the_file():
            if not isinstance(self._source, Grid):
                yield from self._source.chunks(list(kinds), self._chunk_rows())
                return
            reader = self._column_reader(dict(kinds), levels)
            reader.trained, reader.is_comma_separated = trained, self._source.is_comma_separated
            for block, following in pairwise(
                chain(self._source.blocks(self._chunk_rows()), [None])
            ):
                assert block is not None
                block = without_empty_rows(block, self.notes, keep_gaps=True)
                block = without_summary(block, self.notes) if following is None else block
                if rows := len(block.lines):
                    columns = self._read_block(self._source, block, reader)
                    yield pd.DataFrame(columns, pd.RangeIndex(rows), copy=False)

    def _read_grid(self, grid: Grid, reader: ColumnReader) -> pd.DataFrame:
        blocks = list(grid.blocks(self._chunk_rows()))
        if not blocks:
            return pd.DataFrame()
        cells, lines = zip(*blocks, strict=True)
        block = Block(pa.concat_tables(cells), np.concatenate(lines))
        block = without_summary(without_empty_rows(block, self.notes, keep_gaps=False), self.notes)
        if not (rows := len(block.lines)):
            return pd.DataFrame()
        columns = self._read_block(grid, block, reader)
        if ends_with_sums(columns.values()):
            self.notes.append(f"skipped line {block.lines[-1]}, a row of totals")
            rows -= 1
            columns = {name: _without_last(column) for name, column in columns.items()}
        columns = {name: as_integers_if_whole(column) for name, column in columns.items()}
        return pd.DataFrame(columns, pd.RangeIndex(rows), copy=False)

    def _read_block(self, grid: Grid, block: Block, reader: ColumnReader) -> dict[str, Any]:
        bare = {
            name: grid.header.bare[at]
            for at, name in enumerate(self.names)
            if at in grid.header.bare
        }
        return reader.read(Block(block.cells.rename_columns(self.names), block.lines), bare)

    def _column_reader(
        self, kinds: dict[str, Kind | None], levels: Mapping[str, Collection[str]]
    ) -> ColumnReader:
        decimal = self._source.decimal if isinstance(self._source, Grid) else None
        orders = {name: self.layout.date_order_of(name) for name in kinds}
        return ColumnReader(kinds, levels, decimal, orders, self.notes)

    def _chunk_rows(self) -> int:
        return max(1000, CHUNK_CELLS // max(1, len(self.names)))

    def _open(self, files: ExitStack) -> Grid | TypedTable:
        file, suffix = open_bytes(self.path, files)
        if suffix in FORMATS:
            return FORMATS[suffix](file)
        if suffix in _WORKBOOKS:
            return read_workbook(file, self.layout, self.notes)
        text = files.enter_context(as_utf8(file, self.layout.encoding))
        if suffix == ".arff":
            return in_memory(read_arff(decode(text.read(), self.layout.encoding)))
        return read_delimited(text, self.layout, self.notes)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except SemgpError as error:
            raise SemgpError(f"{self.path}: {error}") from None
        except UnicodeError as error:
            raise SemgpError(f"{self.path}: {error}; name its --encoding, such as cp1252") from None
        except (ValueError, struct.error, pa.ArrowException, *UNPACKING_ERRORS) as error:
            if getattr(error, "errno", None):  # the system's own words are clear
                raise
            reason = str(error).partition("\n")[0]
            raise SemgpError(
                f"{self.path}: not a readable {self.path.suffix or 'text'} file: {reason}"
            ) from error


def _without_last(column: Any) -> Any:
    is_text = isinstance(column, pd.Categorical)
    return column[:-1].remove_unused_categories() if is_text else column[:-1]
