"""Finding the header among the first rows, and holding the rest to its width."""

from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice, tee

from semgp.errors import SemgpError
from semgp.tables.layout import Grid, Row
from semgp.tables.notation import clean, is_date, is_gap, is_number

_SAMPLE_ROWS, _MOST_TITLES = 100, 40


def find_table(rows: Iterator[Row], header_line: int | None, notes: list[str]) -> Grid:
    rows, ahead = tee(rows)
    sample = list(islice((row for row in ahead if _is_filled(row[1])), _SAMPLE_ROWS))
    if not sample:
        raise SemgpError("the file is empty")
    cleaned = [[clean(cell) for cell in cells] for _, cells in sample]
    if header_line is None:
        start, has_header = _find_start(cleaned, [line for line, _ in sample])
    elif header_line == 0:
        start, has_header = 0, False
    else:
        start, has_header = sum(line < header_line for line, _ in sample), True
        if start == len(sample) or sample[start][0] != header_line:
            raise SemgpError(f"line {header_line} holds no header")
    if start:
        notes.append(f"skipped {sample[start][0] - 1} line(s) above the table")
    body = cleaned[start + has_header :]
    if has_header:
        names = _names(cleaned[start], body)
    else:
        width = max(_width(cells) for cells in body if len(cells) == len(body[0]))
        names = [f"x{place + 1}" for place in range(width)]
        notes.append(f"there is no header, so the columns are x1 to x{width}")
    first_line = sample[start][0] + has_header
    return Grid(names, dropwhile(lambda row: row[0] < first_line, rows), has_header)


def full_rows(grid: Grid, notes: list[str]) -> Iterator[Row]:
    """The rows that hold anything, each with one cell per column."""
    width, skipped = len(grid.names), 0
    for row in grid.rows:
        line, cells = row
        if not _is_filled(cells) and not len(cells) == width == 1:  # there, "" is a gap
            skipped += len(cells) > 1
        elif len(cells) == width:
            yield row
        elif len(cells) > width >= _width(cells):
            yield line, cells[:width]
        else:
            raise SemgpError(
                f"line {line} has {len(cells)} cell(s) where the table has {width} column(s); it "
                f"begins {cells[0]!r:.40}"
            )
    if skipped:
        notes.append(f"skipped {skipped:,} empty row(s)")


def _is_filled(cells: list[str]) -> bool:
    """A row of dashes is a ruled line, or says that the columns have no units."""
    return bool(cells and (cells[0].strip(" \t-") or "".join(cells).strip(" \t-")))


def _width(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _find_start(rows: list[list[str]], lines: list[int]) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header."""
    body = rows[len(rows) // 2 :][-10:]
    known = Counter(at for cells in body for at, cell in enumerate(cells) if not is_gap(cell))
    values = Counter(at for cells in body for at, cell in enumerate(cells) if _is_value(cell))
    numeric = {at for at in values if 2 * values[at] > known[at]}
    best, best_filled = None, 0
    for place, cells in enumerate(rows[:_MOST_TITLES]):
        filled = len(cells) if all(cells[1:]) else sum(map(bool, cells))  # an index has no name
        telling = [cells[at] for at in numeric if at < len(cells) and not is_gap(cells[at])]
        if telling and all(map(_is_value, telling)):
            if 2 * filled > len(known):
                numbered = cells == [str(at) for at in range(len(cells))] and len(cells) > 2
                return (place, numbered) if best is None else (best, True)
        elif 2 * filled > len(known):
            if best is not None and not telling:
                break  # with no numbers to go by, only its place marks the header
            # Of two like rows that touch, the second is read as data and refused, never skipped.
            if (
                filled > best_filled
                or filled == best_filled
                and lines[place] > lines[place - 1] + 1
            ):
                best, best_filled = place, filled
    return best or 0, True


def _names(header: list[str], body: list[list[str]]) -> list[str]:
    if body and all(_width(cells) == len(header) + 1 for cells in body):
        if len({cells[0] for cells in body}) < len(body) or len(header) == 1 or len(body) < 3:
            return header  # refused later, with its line
        header = ["", *header]  # R leaves the row names out of the header
    width = max(_width(cells[: len(header)]) for cells in [header, *body])
    names = [name or f"unnamed {place}" for place, name in enumerate(header[:width], 1)]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise SemgpError(f"{count} columns are named {name!r}; rename them")
    return names
