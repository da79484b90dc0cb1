"""Finding the header among the first rows, and telling comments from rows."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from operator import not_

from semgp.data.cells import clean
from semgp.data.dates import is_date
from semgp.data.notation import is_gap, is_number, is_unit
from semgp.errors import SemgpError

Row = tuple[int, list[str]]  # the line number and the cells
_BARE_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?")
_TRAILING_COMMENT = re.compile(r"(?:^|\s)\s*#(?!N/A).*", re.DOTALL)


@dataclass
class Header:
    cells_per_row: int  # more than the names, if rows end with a separator
    # The places of the columns that near the top hold numbers or dates, and bare numbers.
    numeric: set[int] = field(default_factory=set)
    bare: dict[int, bool] = field(default_factory=dict)  # whether they are whole
    names: list[str] = field(default_factory=list)
    is_written: bool = True
    first_line: int = 1  # of the rows below it

    def is_comment(self, cells: list[str]) -> bool:
        """#FF0000 and #N/A may begin a row."""
        if not _starts_with_hash(cells):
            return False
        if len(cells) != self.cells_per_row or cells[0].split()[0] == "#":
            return True
        return not all(map(_is_value, self.telling_cells(cells)))

    def without_comment(self, cells: list[str]) -> list[str]:
        """A comment follows the last column. In text, as in Flat #2, there is none."""
        last = self.cells_per_row - 1
        return _cut_comment(cells, last + (last not in self.numeric))

    def telling_cells(self, cells: list[str]) -> list[str]:
        """Those that would be numbers or dates in a row of data."""
        return [x for at in self.numeric if at < len(cells) and not is_gap(x := cells[at].strip())]


def find_header(sample: list[Row], header_line: int | None, notes: list[str]) -> Header:
    rows = [row for row in sample if is_filled(row[1])]
    if not rows:
        raise SemgpError("the file is empty")
    header = _survey(last_rows(rows))
    if header_line:
        start = sum(line < header_line for line, _ in rows)
        if start == len(rows) or rows[start][0] != header_line:
            raise SemgpError(f"line {header_line} holds no header")
    elif header_line == 0:
        start = next((at for at, row in enumerate(rows) if not header.is_comment(row[1])), 0)
        header.is_written = False
    else:
        start, header.is_written = _find_start(rows, header)
    if start:
        notes.append(f"skipped {rows[start][0] - 1} line(s) above the table")
    below = (header.without_comment(c) for _, c in rows[start + 1 :] if not header.is_comment(c))
    if not header.is_written:
        body = [header.without_comment(rows[start][1]), *below]
        width = max(filled_width(cells) for cells in body if len(cells) == len(body[0]))
        header.names, header.first_line = [f"x{at + 1}" for at in range(width)], rows[start][0]
        notes.append(f"there is no header, so the columns are x1 to x{width}")
        return header
    header.names = _names(_as_names(rows[start][1], header), list(islice(below, 20)))
    if rows[start + 2 :] and _holds_units(rows[start + 1][1], header):
        start += 1
        notes.append(f"skipped line {rows[start][0]}, a row of units")
    header.first_line = line_after(rows[start])
    return header


def last_rows(rows: list[Row]) -> list[list[str]]:
    """A few rows that lie below any titles, without their comments."""
    filled = (cells for _, cells in reversed(rows) if is_filled(cells))
    last = list(islice((cells for cells in filled if not _starts_with_hash(cells)), 10))
    last = last or [cells for _, cells in rows[-10:]]
    return [
        _cut_comment(cells, 0)
        for cells in last[: 5 if len(last) > 8 else 3][: max(1, len(last) - 1)]
    ]


def line_after(row: Row) -> int:
    return row[0] + 1 + "".join(row[1]).count("\n")


def is_filled(cells: list[str]) -> bool:
    """A row of dashes is a ruled line, or says that the columns have no units."""
    return bool(cells and (cells[0].strip(" \t-") or "".join(cells).strip(" \t-")))


def filled_width(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _starts_with_hash(cells: list[str]) -> bool:
    return bool(cells) and cells[0].lstrip().startswith("#")


def _cut_comment(cells: list[str], first_place: int) -> list[str]:
    if "#" in "".join(cells[first_place:]):
        for at, cell in enumerate(cells[first_place:], first_place):
            if match := _TRAILING_COMMENT.search(cell):
                if _is_value(before := cell[: match.start()].strip()) or before and is_gap(before):
                    return [*cells[:at], before]
                if not before and at and (first_place or cell == "#"):
                    return cells[:at]
    return cells


def _survey(body: list[list[str]]) -> Header:
    width = max((count, width) for width, count in Counter(map(len, body)).items())[1]
    header = Header(width)
    for at, cells in enumerate(zip(*(row for row in body if len(row) == width), strict=True)):
        known = [cell for cell in map(str.strip, cells) if not is_gap(cell)]
        if known and all(map(_BARE_NUMBER.fullmatch, known)):
            header.bare[at] = len(known) == len(cells) and "".join(known).replace("-", "").isdigit()
        if at in header.bare or 2 * sum(map(_is_value, known)) >= len(known) > 0:
            header.numeric.add(at)
    return header


def _find_start(rows: list[Row], header: Header) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header."""
    width = max(map(filled_width, last_rows(rows)))
    best, best_filled = None, 0
    fallback = None  # a comment that names the columns, or else a row that is too wide
    for place, (line, written) in enumerate(rows):
        is_comment = header.is_comment(written)
        cells = _as_names(written, header) if is_comment else header.without_comment(written)
        telling = header.telling_cells(cells)
        is_data = bool(telling) and all(map(_is_value, telling))
        cells = cells if is_data or is_comment else _as_names(written, header)
        named = list(dropwhile(not_, cells))  # an index has no name
        filled = len(cells) if named and all(named) else sum(map(bool, cells))
        if is_comment:
            if len(cells) == header.cells_per_row and (not is_data or _is_numbered(cells)):
                if fallback is None or not _holds_units(cells, header):
                    fallback = place
        elif 2 * filled <= width and not (is_data and len(cells) == header.cells_per_row):
            continue
        elif is_data:
            if best is None and (fallback is None or _is_numbered(cells)):
                return place, _is_numbered(cells)
            break
        elif filled_width(cells) > header.cells_per_row:
            fallback = place  # the rows below are then refused as too short
        elif best is not None and not telling:
            break  # with no numbers to go by, only its place marks the header
        # Of two like rows that touch, the second holds units, or is read as data and refused.
        elif filled > best_filled or filled == best_filled and line > line_after(rows[place - 1]):
            if best is None or best < place - 1 or not _holds_units(cells, header):
                best, best_filled = place, filled
    return (fallback or 0) if best is None else best, True


def _is_numbered(cells: list[str]) -> bool:
    """As pandas names columns: 0,1,2, after an empty cell if it writes the index."""
    names = cells[not cells[0] :]
    return names == list(map(str, range(len(names)))) and (len(names) > 2 or not cells[0])


def _holds_units(cells: list[str], header: Header) -> bool:
    telling = header.telling_cells(cells)
    units = sum(map(is_unit, telling))
    is_words = not any(_is_value(cell) for cell in telling if cell != "1")  # 1: a pure number
    return units > 0 and 2 * units >= len(telling) and is_words


def _as_names(cells: list[str], header: Header) -> list[str]:
    """Without a label in front, such as # or Data:"""
    names = list(map(clean, _cut_comment(cells, header.cells_per_row + _starts_with_hash(cells))))
    if len(names) == 1 < header.cells_per_row and names[0].startswith("#"):
        names = names[0].split()  # numpy.savetxt leaves the header's separator to its caller
    if len(names) > header.cells_per_row and (names[0] == "#" or names[0].endswith(":")):
        return names[1:]
    return [re.sub(r"^#+\s*(?!of )(?=[^#\s])", "", names[0]), *names[1:]]


def _names(header: list[str], body: list[list[str]]) -> list[str]:
    if body and all(filled_width(cells) == len(header) + 1 for cells in body):
        if len({cells[0] for cells in body}) < len(body) or len(header) == 1 or len(body) < 3:
            return header  # refused later, with its line
        header = ["", *header]  # R leaves the row names out of the header
    if not header[-1]:
        header = header[: max(filled_width(cells[: len(header)]) for cells in [header, *body])]
    names = [name or f"unnamed {place}" for place, name in enumerate(header, 1)]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise SemgpError(f"{count} columns are named {name!r}; rename them")
    return names
