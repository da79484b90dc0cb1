"""Text with a separator, as blocks of cells.

Arrow splits every block in which each line is one full row. It cannot tell a row's line number,
so the csv module splits the other blocks, and the lines around the header.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from semgp.data.dates import is_date
from semgp.data.notation import is_unit, read_quantity
from semgp.errors import SemgpError
from semgp.tables.blocks import Block, Grid, to_block
from semgp.tables.header import Header, Row, find_header, last_rows, line_after
from semgp.tables.layout import Layout
from semgp.tables.source import decode

_SAMPLE_LINES, _MOST_SAMPLE_LINES = 80, 10_000
_SEPARATORS = "\t;|,"  # the comma is last, because it may be the decimal mark beside the others
_COMMA_DECIMAL = re.compile(r"-?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?")
_SPACED_COMMAS = re.compile(r"\s*(-?\d+(,\d+)?(\s+|$))+")
_SPACED_NUMBER = re.compile(r"(^|\s)[-+]?[\d.,]+([eE]\S+)?(\s|$)")
_EMPTY_LINE = b"\n\n", b"\n\r\n"
_MAY_BE_COMMENT = re.compile(rb"#(?<!\S#)(?!N/A)")


def read_delimited(text: BinaryIO, layout: Layout, notes: list[str]) -> Grid:
    following = (decode(line, layout.encoding) for line in iter(text.readline, b""))
    head = [next(following, "").removeprefix("\ufeff")]
    head += islice(following, _SAMPLE_LINES + (layout.header_line or 0))
    if all(line.lstrip()[:1] in "#" for line in head[-20::4]):  # the table has not begun
        head += islice(following, _MOST_SAMPLE_LINES)
    separator, sample = _split_sample(head, layout.separator)
    header = find_header(sample or list(_split(head, separator)), layout.header_line, notes)

    def blocks(rows: int) -> Iterator[Block]:
        line, size = header.first_line, rows * sum(map(len, head)) // len(head)
        start = "".join(head[line - 1 :]).encode()
        while lines := b"".join((start, text.read(size), text.readline())):
            while lines.endswith(_EMPTY_LINE) and (more := text.readline()):
                lines += more
            if lines.endswith(_EMPTY_LINE) or not lines.endswith(b"\n"):  # at the file's end
                lines = lines.rstrip(b"\r\n") + b"\n"
            start = b""
            if (cells := _split_full_rows(lines, separator, header)) is not None:
                yield Block(cells, np.arange(line, line := line + len(cells)))
            else:
                own = [decode(each, layout.encoding) for each in io.BytesIO(lines)]
                # The last row may go on past the block, inside quotes.
                split = list(_split(chain(own, following), separator, line, len(own)))
                line = line_after(split[-1])
                yield to_block(split, header, notes)

    return Grid(header, blocks, layout.decimal, separator == "," and len(header.names) > 1)


def _split_full_rows(lines: bytes, separator: str, header: Header) -> pa.Table | None:
    if b"#" in lines and _MAY_BE_COMMENT.search(lines):
        return None
    if has_quotes := b'"' in lines:
        is_open = lines.count(b'"', lines.rfind(b"\n", 0, -1) + 1) % 2
        if is_open or separator == " " or f'{separator} "'.encode() in lines:
            return None
    if separator == " ":
        lines = b"\n".join(b" ".join(line.split()) for line in lines.split(b"\n"))
    width = len(header.names)
    places = list(map(str, range(max(width, header.cells_per_row))))
    try:
        if not lines.isascii():  # the reader's own check goes cell by cell, and is slower
            pa.array([lines], pa.binary()).cast(pa.string())
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(lines),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(lines) + 1, column_names=places
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=has_quotes and '"'),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(places, pa.string())
            ),
        )
    except ValueError:
        return None
    if len(cells) != np.count_nonzero(np.frombuffer(lines, np.uint8) == ord("\n")):
        return None
    if any(cells[place].unique().to_pylist() != [""] for place in places[width:]):
        return None
    return cells.select(range(width))


def _split(
    lines: Iterable[str], separator: str, first_line: int = 1, enough: float = np.inf
) -> Iterator[Row]:
    """A space as the separator stands for any run of white space."""
    line, ended = first_line, False

    def prepared() -> Iterator[str]:
        nonlocal ended
        for number, text in enumerate(lines, first_line):
            if number == line and text.startswith("# "):  # a comment opens no quotation
                text = text.replace('"', "")
            text = text.replace("\r\n", "\n")
            yield text.replace("\t", " ").strip() + "\n" if separator == " " else text
        ended = True

    reader = csv.reader(prepared(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if ended:  # the reader looks past the last line only from inside quotes
                raise SemgpError(f"line {line}: a quotation mark is never closed")
            yield line, cells
            if reader.line_num >= enough:
                return
            line = first_line + reader.line_num
    except csv.Error as error:
        raise SemgpError(f"line {line}: {error}; is a quotation mark left open?") from None


def _is_one_cell(line: str) -> bool:
    """Such as 73 kg or 31 Jan 2024, in a file with one column."""
    quantity = read_quantity(line, ".") or read_quantity(line, ",")
    return is_date(line) or quantity is not None and is_unit(quantity[1]) and line.count(" ") == 1


def _split_sample(head: list[str], separator: str | None) -> tuple[str, list[Row]]:
    """The separator that gives the last rows one width, since prose may come before them."""
    samples: dict[str, list[Row]] = {}

    def regularity(separator: str) -> float:
        """The share of rows that have the usual number of cells, if that is more than one."""
        rows = samples[separator] = []
        with suppress(SemgpError):  # the sample may end inside a cell
            rows.extend(_split(head, separator))
        widths = Counter(map(len, last_rows(rows)))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return count / widths.total() if width > 1 else 0

    lines = [line for line in head if line.lstrip()[:1] not in "#"] or head
    last = "".join(lines[-10:])
    candidates = separator or [each for each in _SEPARATORS if each in last] or ","
    if not separator and "," not in lines[0] and lines[1:]:
        if all(_COMMA_DECIMAL.fullmatch(line.strip()) for line in lines[1:]):
            candidates = "\t"  # a single column
    scores = {each: regularity(each) for each in candidates}
    best = max(scores, key=scores.__getitem__)
    # Between numbers with decimal commas, the commas are as regular as the spaces.
    is_doubtful = scores[best] < 0.5 or best == "," and _SPACED_COMMAS.fullmatch(lines[-1])
    is_doubtful = is_doubtful and not all(
        _is_one_cell(line.strip()) for line in lines[1:][-10:] or lines
    )
    if not separator and is_doubtful and _SPACED_NUMBER.search(last) and regularity(" ") > 0.5:
        best = " "
    return best, samples[best]
