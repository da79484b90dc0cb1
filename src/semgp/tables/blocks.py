"""Rows whose cells are still text, and which of those rows are data."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semgp.errors import SemgpError
from semgp.tables.header import Header, Row, filled_width, is_filled

_SUMMARY = re.compile(
    r"((grand |sub-?)?total[es]?|sum(me?|a)?|gesamt|totaal|mean|average)\W*", re.IGNORECASE
)
_COMMENTS_NOTE = "skipped the lines that begin with #, as comments"


class Block(NamedTuple):
    cells: pa.Table
    lines: np.ndarray

    def without(self, rows: np.ndarray) -> "Block":
        return Block(self.cells.filter(~rows), self.lines[~rows]) if rows.any() else self


class Grid(NamedTuple):
    header: Header
    blocks: Callable[[int], Iterator[Block]]  # of about so many rows each
    decimal: str | None
    is_comma_separated: bool = False


def to_block(rows: Iterable[Row], header: Header, notes: list[str]) -> Block:
    """Holds each row to the header's width."""
    width, kept, lines = len(header.names), [], []
    for line, cells in rows:
        if header.is_comment(cells):
            notes += [_COMMENTS_NOTE] * (_COMMENTS_NOTE not in notes)
            continue
        cells = header.without_comment(cells) or [""]  # in a single column, that is a gap
        if len(cells) == width or len(cells) > width >= filled_width(cells):
            kept.append(cells)
            lines.append(line)
        elif is_filled(cells):
            raise SemgpError(
                f"line {line} has {len(cells)} cell(s) where the table has {width} column(s); it "
                f"begins {cells[0]!r:.40}"
            )
    columns = {str(at): pa.array([row[at] for row in kept], pa.string()) for at in range(width)}
    return Block(pa.table(columns), np.array(lines, int))


def without_empty_rows(block: Block, notes: list[str], keep_gaps: bool) -> Block:
    """Ruled lines always go. Rows of gaps stay, if each row needs its prediction."""
    empty = np.ones(len(block.lines), bool)
    for column in block.cells.itercolumns():
        empty &= pc.binary_length(pc.ascii_rtrim(column, " \t-")).to_numpy() == 0
        if not empty.any():
            return block
    if keep_gaps or block.cells.num_columns == 1:
        return block.without(empty & np.asarray(pc.match_substring(block.cells[0], "--")))
    notes.append(f"skipped {empty.sum():,} empty row(s)")
    return block.without(empty)


def without_summary(block: Block, notes: list[str]) -> Block:
    """Without the last rows, if they bear a label such as Total that no other row has."""
    while len(block.lines) > 2:
        labels = (
            label
            for column in block.cells.columns[:3]
            if _SUMMARY.fullmatch((label := column[-1].as_py()).strip())
            and pc.index(column, label).as_py() == len(column) - 1
        )
        if (label := next(labels, None)) is None:
            break
        notes.append(f"skipped line {block.lines[-1]}, a row of totals labelled {label!r}")
        block = Block(block.cells[:-1], block.lines[:-1])
    return block


def ends_with_sums(columns: Iterable[Any]) -> bool:
    """Whether the last row adds up those above it, in most of the columns that it fills."""
    numeric = [column for column in columns if column.dtype.kind in "if" and len(column) > 3]
    filled = [column for column in numeric if not math.isnan(column[-1])]
    needed = 1 if len(filled) == 1 < len(numeric) else max(2, len(filled) / 2)
    spare = len(filled) - needed
    for column in filled:
        if spare < 0:
            break
        spare -= not _ends_with_sum(column)
    return spare >= 0


def _ends_with_sum(column: np.ndarray) -> bool:
    total, above = float(column[-1]), column[:-1]
    added = float(above.sum())
    added = float(np.nansum(above)) if math.isnan(added) else added  # nansum is much slower
    if not abs(added - total) < 1e-3 * abs(total):  # the cells may be rounded
        return False
    # In 0, 1, 0, 1 and in a series that doubles, the last value is the sum by nature.
    return bool(np.count_nonzero(above) > 2 and abs(above[-1] / total - 0.5) > 0.01)
