"""The cells of one column as numbers, days or categories."""

import datetime
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from semgp.errors import SemgpError
from semgp.expressions.expression import Feature

_TRUTH = {"true": 1.0, "false": 0.0}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")


class CellTypeError(SemgpError, TypeError):
    """A cell holds something that is neither a number, text nor a date."""


class Categories(NamedTuple):
    """A column as its distinct values, so that each of them is interpreted only once."""

    values: list[Any]
    codes: np.ndarray  # -1 for a gap

    def spread(self, per_value: Any, gap: Any) -> np.ndarray:
        return np.append(per_value, gap)[self.codes]

    def entries_in(self, table: Feature) -> np.ndarray:
        """Each row's place among the table's levels, or -1."""
        places = {level: place for place, level in enumerate(table.level.levels)}
        return self.spread([places.get(each, -1) for each in self.values], -1).astype(np.intp)

    def look_up(self, table: Feature) -> np.ndarray:
        other = np.nan if table.fill is None else table.fill
        return np.append(table.level.values, other)[self.entries_in(table)]

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def row_of(self, place: int) -> int:
        return int(np.argmax(self.codes == place)) + 1


def categorise(cells: Any, column: str) -> Categories:
    """Blank text is a gap, as it is in a file."""
    import pandas as pd

    try:
        codes, distinct = pd.factorize(cells)
    except TypeError as error:
        raise CellTypeError(
            f"column {column!r}: each argument must be a string, a date or a number ({error})"
        ) from None
    values = distinct.tolist()
    kept = np.array([not isinstance(each, str) or bool(each.strip()) for each in values], bool)
    if kept.all():
        return Categories(values, codes)
    renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
    return Categories([values[place] for place in np.flatnonzero(kept)], renumbered[codes])


def clean(text: str) -> str:
    """Without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def level_text(value: Any) -> str:
    """A category's name. One gap turns pandas' 3 into 3.0, and both must match "3"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def number_of(value: Any) -> float | None:
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    if not isinstance(value, str) or "_" in value:  # Python would read the code 1_2 as twelve
        return None
    try:
        return float(value)
    except ValueError:
        return _TRUTH.get(value.strip().lower())


def is_truth(text: str) -> bool:
    return text.lower() in _TRUTH


def is_date(value: Any) -> bool:
    if isinstance(value, str):
        return _ISO_DATE.fullmatch(value) is not None
    return isinstance(value, datetime.date | np.datetime64)


def to_numbers(
    cells: Any, column: str, read: Callable[[Any], float | None] = number_of
) -> np.ndarray:
    """Floats, with NaN for gaps; the cells themselves if they are floats already."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.char in "fd" and cells.dtype.isnative:
            return cells
        if cells.dtype.kind in "biuf":
            return cells.astype(np.float64)
        if cells.dtype.kind in "mM":
            raise SemgpError(f"column {column!r} holds dates, where numbers are needed")
    categories = categorise(cells, column)
    numbers = list(map(read, categories.values))
    if None in numbers:
        raise stray(categories, numbers.index(None), column, "a number")
    return categories.spread(np.array(numbers, float), np.nan)


def to_days(cells: Any, column: str) -> np.ndarray:
    """Days since 1970-01-01, in UTC where a time zone is given; a duration's length in days."""
    if not isinstance(cells, np.ndarray) or cells.dtype.kind not in "mM":
        import pandas as pd

        categories = categorise(cells, column)
        dates = [value if is_date(value) else None for value in categories.values]
        parsed = pd.to_datetime(dates, utc=True, format="ISO8601", errors="coerce")
        if parsed.hasnans:
            raise stray(categories, int(parsed.isna().argmax()), column, "a date like 2024-01-31")
        cells = categories.spread(parsed.tz_convert(None).to_numpy(), np.datetime64("NaT"))
    if cells.dtype.kind == "M":
        cells = cells - np.datetime64("1970-01-01")
    return cells / np.timedelta64(1, "D")


def stray(categories: Categories, place: int, column: str, expected: str) -> SemgpError:
    value, row = categories.values[place], categories.row_of(place)
    return SemgpError(f"column {column!r}, row {row}: {value!r:.60} is not {expected}")
