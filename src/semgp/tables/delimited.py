"""Text files to rows of cells.

DuckDB's sniffer is not used for this: it takes all that precedes a row with one cell too many
for a preamble and drops it in silence, and it cannot split on runs of spaces.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from semgp.errors import SemgpError
from semgp.tables.layout import Row
from semgp.tables.line_feed import LineFeed

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 20, 200
_SEPARATORS = "\t;|,"  # the comma is last, because it may be the decimal mark beside the others
_COMMA_DECIMAL = re.compile(r"-?\d+(,\d+)?")


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    with open(path, "rb", buffering=_SAMPLE_BYTES) as binary:
        assert isinstance(binary, io.BufferedReader)
        encoding = encoding or _encoding_of(binary.peek())
        try:
            with io.TextIOWrapper(binary, encoding) as text:
                yield text.readline().removeprefix("\ufeff")
                yield from text
        except (UnicodeError, LookupError) as error:
            raise SemgpError(f"not {encoding} text ({error}); name its --encoding") from None


def _encoding_of(sample: bytes) -> str:
    if len(sample) == _SAMPLE_BYTES:  # end it between characters, in UTF-8 and in UTF-16
        sample = sample[: sample.rfind(b"\n") & ~1]
    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100.0).best()
    if match is None or "\0" in str(match)[:64]:
        raise SemgpError("not UTF-8, UTF-16 or Windows text; if it is text, name its --encoding")
    return match.encoding


def split_lines(feed: LineFeed, separator: str | None) -> Iterator[Row]:
    feed.separator = separator or _separator_of(feed.peek(_SAMPLE_LINES))
    return split(feed, feed.separator)


def split(
    lines: Iterable[str], separator: str, first_line: int = 1, **dialect: object
) -> Iterator[Row]:
    """A space as the separator stands for any run of white space."""
    feed = lines if isinstance(lines, LineFeed) else None
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    ended = False

    def until_the_end() -> Iterator[str]:
        nonlocal ended
        yield from lines
        ended = True

    reader = csv.reader(until_the_end(), delimiter=separator, skipinitialspace=True, **dialect)  # type: ignore[arg-type]
    line = first_line
    try:
        for cells in reader:
            if ended:  # the reader looks past the last line only from inside quotes
                raise _OpenQuote(f"line {line}: a quotation mark is never closed")
            yield line, cells
            line = first_line + reader.line_num + (feed.bypassed if feed else 0)
    except csv.Error as error:
        raise _OpenQuote(f"line {line}: {error}; is a quotation mark left open?") from None


class _OpenQuote(SemgpError):
    pass


def _separator_of(sample: list[str]) -> str:
    lines = [line for line in sample if line.strip()]
    if lines and "," not in lines[0]:
        if all(_COMMA_DECIMAL.fullmatch(line.strip()) for line in lines[1:]) and len(lines) > 1:
            return "\t"  # a single column
    best = max(_SEPARATORS, key=lambda separator: _regularity(lines, separator))
    has_number = any(re.search(r"(^|\s)-?[\d.,]+(e\S+)?\s", line) for line in lines[-20:])
    if _regularity(lines, best) < 0.5 and has_number and _regularity(lines, " ") > 0.5:
        return " "
    return best


def _regularity(lines: list[str], separator: str) -> float:
    """The share of rows that have the usual number of cells, if that is more than one."""
    widths: Counter[int] = Counter()
    try:
        widths.update(len(cells) for _, cells in split(lines, separator))
    except _OpenQuote:
        pass  # the sample may end inside a cell
    if not widths:
        return 0.0
    count, width = max((count, width) for width, count in widths.items())
    return count / widths.total() if width > 1 else 0.0
