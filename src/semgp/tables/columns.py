"""Turning a column's text into numbers, dates or categories, a chunk of rows at a time."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from semgp.data.cells import Categories, is_truth
from semgp.data.features import find_stray_word, is_named_like_an_id
from semgp.errors import SemgpError
from semgp.tables import notation
from semgp.tables.layout import Kind


@dataclass
class ColumnReader:
    """The first chunk that holds a value settles the kind, unless it was given."""

    name: str
    kind: Kind | None
    day_first: bool | None
    notes: list[str]
    gaps: Collection[str] = notation.GAPS  # in text

    def read(
        self, cells: Sequence[str], lines: Sequence[int], decimal_mark: Callable[[], str | None]
    ) -> Any:
        if self.kind in (None, "number"):
            numbers = plain_numbers(cells, decimal_mark)
            if numbers is not None:
                self.kind = self.kind if np.isnan(numbers).all() else "number"
                return numbers
        codes, distinct = pd.factorize(np.array(cells, object))
        column = Categories([notation.clean(text) for text in distinct], codes)
        if self.kind is None:
            if all(map(notation.is_gap, column.values)) and len(set(column.values) - {""}) < 2:
                return np.full(len(cells), np.nan)
            if all(is_truth(text) or text in self.gaps for text in column.values):
                # Left as written, for use as labels; as a feature they count as 1 and 0.
                return np.asarray(self._text(column), object)
            self.kind = self._kind_of(column, lines)
        if self.kind == "text":
            return self._text(column)
        if self.kind == "date":
            return self._dates(column, lines)
        return self._numbers(column, lines, decimal_mark())

    def _kind_of(self, column: Categories, lines: Sequence[int]) -> Kind:
        known = np.flatnonzero([not notation.is_gap(text) for text in column.values])
        texts, counts = [column.values[place] for place in known], column.counts()[known]
        if 2 * counts[[notation.is_date(text) for text in texts]].sum() > counts.sum():
            return "date"
        is_number = np.array([notation.is_number(text) for text in texts], bool)
        if is_number.all():
            return "number"
        if not is_named_like_an_id(self.name):
            if (place := find_stray_word(is_number, counts)) is not None:
                self._refuse(column, known[place], lines, "is not a number")
            if 2 * counts[is_number].sum() > counts.sum():
                self.notes.append(
                    f"{self.name!r} mixes numbers and words, and is read as categories"
                )
        return "text"

    def _text(self, column: Categories) -> pd.Categorical:
        texts = np.array([None if text in self.gaps else text for text in column.values], object)
        codes, levels = pd.factorize(texts)
        return pd.Categorical.from_codes(codes[column.codes], pd.Index(levels, dtype=object))

    def _numbers(self, column: Categories, lines: Sequence[int], mark: str | None) -> np.ndarray:
        numbers = np.full(len(column.values), np.nan)
        for place, text in enumerate(column.values):
            if notation.is_gap(text):
                continue
            number = notation.read_number(text, mark or ".")
            if mark is None and "," in text and notation.is_number(text):
                problem = "may have a decimal comma or a thousands comma (--decimal says which)"
                self._refuse(column, place, lines, problem)
            if number is None:
                other = f" with the file's decimal mark {mark!r}" * notation.is_number(text)
                self._refuse(column, place, lines, f"is not a number{other}")
            numbers[place] = number
        return numbers[column.codes]

    def _dates(self, column: Categories, lines: Sequence[int]) -> np.ndarray:
        if self.day_first is None:
            self.day_first = notation.find_day_first(column.values, self.name)
        dates = notation.read_dates(column.values, self.day_first)
        for place in np.flatnonzero(np.isnat(dates)):
            if not notation.is_gap(column.values[place]):
                self._refuse(column, place, lines, "is not a date")
        return dates[column.codes]

    def _refuse(
        self, column: Categories, place: Any, lines: Sequence[int], problem: str
    ) -> NoReturn:
        raise SemgpError(
            f"line {lines[column.row_of(place) - 1]}, column {self.name!r}: "
            f"{column.values[place]!r:.60} {problem}; "
            "correct or empty the cell, or fit with the column as --text"
        )


def plain_numbers(cells: Sequence[str], decimal_mark: Callable[[], str | None]) -> Any:
    """The quick way, for cells that are empty or that Python reads as they stand; else None."""
    joined = "\0".join(cells)
    if "_" in joined:
        return None
    if ("." in joined or "," in joined) and decimal_mark() == ",":
        if "." in joined or joined.count("\0") >= len(cells):
            return None
        cells = joined.replace(",", ".").split("\0")
    if "" in cells:
        cells = [cell or "nan" for cell in cells]
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None
