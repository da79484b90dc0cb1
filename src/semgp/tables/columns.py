"""Turning columns of text into numbers, dates or categories."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from semgp.data import dates
from semgp.data.cells import Categories, clean, is_truth
from semgp.data.features import find_stray_word
from semgp.data.identifiers import is_named_like_an_id
from semgp.data.notation import (
    CURRENCIES,
    GAPS,
    find_decimal_mark,
    is_gap,
    is_number,
    is_unit,
    read_quantity,
    shape_of,
)
from semgp.data.schema import Notation
from semgp.errors import SemgpError
from semgp.tables.blocks import Block
from semgp.tables.casting import cast_dates, cast_numbers
from semgp.tables.layout import Kind

_SAMPLE = 200  # of a column's distinct values, to judge its kind by
_PADDED_CODE = re.compile(r"0\d*[1-9]\d*")
_BEGINS_AS_NUMBER = re.compile(r"[-+<>≤≥~]? ?\d|PT?\d")


@dataclass
class ColumnReader:
    """What one block settles, such as a column's kind or the decimal mark, holds for the next."""

    kinds: dict[str, Kind | None]
    levels: Mapping[str, Collection[str]]  # words that are never gaps in a column
    decimal: str | None
    date_orders: dict[str, str | None]
    notes: list[str]
    # How a model's training file wrote each column, which settles what this file leaves open.
    trained: Mapping[str, Notation] = field(default_factory=dict)
    is_comma_separated: bool = False
    units: dict[str, str] = field(default_factory=dict)
    gaps: set[str] = field(default_factory=set)  # the words for a gap among numbers and dates
    _shapes: dict[str, set[str]] = field(default_factory=dict)
    _date_parts: dict[str, str] = field(default_factory=dict)

    def read(self, block: Block, bare: Mapping[str, bool]) -> dict[str, Any]:
        """`bare` has the columns that hold bare numbers near the top, and whether whole ones."""
        self._cells, self._lines = block
        self._has_mark = False
        numeric = [name for name, kind in self.kinds.items() if kind in (None, "number")]
        likely = [name for name in numeric if name in bare and self._may_be_bare(name)]
        if self.decimal is None and (
            usual := next((x.decimal for x in self.trained.values() if x.decimal), None)
        ):
            self.decimal = self._decimal_like(usual, numeric)
        if self.decimal is None and "," in "".join(self._top(likely[:5], 2)):
            top = self._top(likely[:10], 10)  # spares a pass with the wrong mark
            self.decimal = None if "." in "".join(top) else find_decimal_mark(top)
        columns = self._cast_numbers([name for name in likely if bare[name]])
        columns |= self._cast_numbers([name for name in likely if not bare[name]])
        for name in self.kinds.keys() - likely:
            columns |= self._cast_other(name)
        rest = {name: self._distinct(name) for name in self.kinds if name not in columns}
        if self.decimal is None:
            cells = (cell for name in numeric if name in rest for cell in rest[name].values)
            if commas := list(islice((x for x in cells if "," in x and _quantity(x)), _SAMPLE)):
                self.decimal = find_decimal_mark(commas + self._top(numeric, _SAMPLE))
                if self.decimal == ",":  # which changes what 1.234 means
                    return self.read(block, bare)
        for name, column in rest.items():
            columns[name] = self._interpret(name, column, likely)
        self.decimal = self.decimal or ("." if self._has_mark else None)
        return {name: columns[name] for name in self.kinds}

    def notations(self) -> dict[str, dict[str, Any]]:
        """Fields of `Notation` as JSON, for each column that held more than bare numbers."""
        return {
            name: {
                "unit": self.units.get(name, ""),
                "date_parts": self._date_parts.get(name, ""),
                "shapes": sorted(shapes),
            }
            for name, shapes in self._shapes.items()
        }

    def _may_be_bare(self, name: str) -> bool:
        """Whether bare numbers in this column need no second look."""
        unit = self.trained[name].unit if name in self.trained else ""
        return not dates.is_date_name(name) and unit != "%" and ":" not in unit

    def _decimal_like(self, usual: str, numeric: list[str]) -> str | None:
        """The mark that the cells prove, or else that of training."""
        marked = (
            pc.filter(cells, pc.match_substring_regex(cells, "[.,]"))
            for cells in map(self._cells.column, numeric)
        )
        cells = [
            x for each in marked for x in each.unique()[: 5 * _SAMPLE].to_pylist() if not is_gap(x)
        ]
        if (mark := find_decimal_mark(cells)) or not cells:
            return mark
        if usual == "," and self.is_comma_separated and "," not in "".join(cells):
            raise SemgpError(
                f"{cells[0]!r} can be read in two ways: training had decimal commas, but this file "
                "is separated by commas; pass --decimal"
            )
        return usual

    def _record(self, name: str, shapes: Iterable[str], cells: list[str]) -> None:
        self.gaps.update(filter(is_gap, cells))
        self._shapes.setdefault(name, set()).update(x for x in shapes if not is_gap(x))

    def _top(self, names: list[str], rows: int) -> list[str]:
        return [cell for name in names for cell in self._cells[name][:rows].to_pylist()]

    def _cast_numbers(self, names: list[str]) -> dict[str, Any]:
        """Those of the columns that hold bare numbers."""
        if not names:
            return {}
        cells = self._cells.select(names)
        cast = cast_numbers(cells, self.decimal or ".")
        if cast is None and len(names) > 1:
            half = len(names) // 2
            return self._cast_numbers(names[:half]) | self._cast_numbers(names[half:])
        if cast is None:
            trimmed = pa.table([pc.ascii_trim_whitespace(cells[0])], names)
            cast = cast_numbers(trimmed, self.decimal or ".")
        if cast is None:
            return {}
        self._has_mark |= cast[1]
        self.gaps |= cast[2]
        return dict(zip(names, cast[0], strict=True))

    def _cast_other(self, name: str) -> dict[str, Any]:
        """The column, if it holds ISO dates, or bare numbers that gaps hid from the header."""
        kind, first = self.kinds[name], self._cells[name][0].as_py()
        if kind in (None, "date") and dates.is_date(first):
            cast = cast_dates(self._cells[name])
            return {} if cast is None else {name: cast}
        is_hidden = kind in (None, "number") and is_gap(first) and self._may_be_bare(name)
        return self._cast_numbers([name] * is_hidden)

    def _distinct(self, name: str) -> Categories:
        encoded = self._cells[name].dictionary_encode().combine_chunks()
        values = list(map(clean, encoded.dictionary.to_pylist()))
        return Categories(values, np.asarray(encoded.indices))

    def _interpret(self, name: str, column: Categories, numeric: list[str]) -> Any:
        gaps = GAPS.difference(self.levels.get(name, ()))
        if self.kinds[name] is None:
            if all(map(is_gap, column.values)) and len(set(column.values) - {""}) < 2:
                return np.full(len(column.codes), np.nan)
            if all(is_truth(text) or text in gaps for text in column.values):
                # Left as written, for use as labels; as a feature they count as 1 and 0.
                self._record(name, column.values, column.values)
                return np.asarray(_as_categories(column, gaps), object)
            self.kinds[name] = self._kind_of(name, column)
            if self.kinds[name] == "text" and "NA" in column.values:
                if any(pc.index(self._cells[each], "NA").as_py() >= 0 for each in numeric):
                    self.notes.append(f"NA in {name!r} is a gap, as among the numbers; see --text")
                else:
                    self.notes.append(f"NA in {name!r} is a category; for a gap, empty the cell")
                    gaps -= {"NA"}
        if self.kinds[name] == "text":
            return _as_categories(column, gaps)
        return (self._dates if self.kinds[name] == "date" else self._numbers)(name, column)

    def _kind_of(self, name: str, column: Categories) -> Kind:
        spread = range(0, len(column.values), 1 + len(column.values) // _SAMPLE)
        known = [place for place in spread if not is_gap(column.values[place])]
        texts = [column.values[place] for place in known]
        if not any(is_number(text) or _BEGINS_AS_NUMBER.match(text) for text in texts):
            if not any(map(dates.is_date, texts[:5])):
                return "text"
        counts = column.counts()[known]
        if 2 * counts[list(map(dates.is_date, texts))].sum() > counts.sum():
            return "date"
        are_numbers = np.array(list(map(is_number, texts)), bool)
        if dates.is_date_name(name) and all(map(dates.is_serial, texts)):
            self.notes.append(f"the numbers in {name!r} are read as a spreadsheet's dates")
            return "date"
        if are_numbers.all() and (code := next(filter(_PADDED_CODE.fullmatch, column.values), "")):
            self.notes.append(f"{name!r} has codes such as {code!r}, and is read as categories")
            return "text"
        if is_named_like_an_id(name):
            return "number" if all(is_number(x) or is_gap(x) for x in column.values) else "text"
        if are_numbers.all() or _are_quantities(texts):
            return "number"
        if (place := find_stray_word(are_numbers, counts)) is not None:
            self._refuse(name, column, known[place], "is not a number")
        if 2 * counts[[bool(_BEGINS_AS_NUMBER.match(x)) for x in texts]].sum() > counts.sum():
            self.notes.append(f"{name!r} mixes numbers and words, and is read as categories")
        return "text"

    def _numbers(self, name: str, column: Categories) -> np.ndarray:
        numbers, mark = np.full(len(column.values), np.nan), self.decimal
        for place, text in enumerate(column.values):
            if is_gap(text):
                continue
            quantity = read_quantity(text, mark or ".")
            if quantity is None:
                other = f" with the file's decimal mark {mark or '.'!r} (--decimal changes it)"
                self._refuse(name, column, place, f"is not a number{other * is_number(text)}")
            if not mark and "," in text and ":" not in text and not find_decimal_mark([text]):
                problem = "may have a decimal comma or a thousands comma (--decimal says which)"
                self._refuse(name, column, place, problem)
            numbers[place], unit = quantity
            self._has_mark |= "." in text
            if name in self.trained and not self.trained[name].allows(*quantity):
                usual = self.trained[name].unit
                others = f"were in {usual}" if usual else "had no unit"
                self._refuse(name, column, place, f"is not like the training cells, which {others}")
            if numbers[place] or unit:  # zero is the same in any unit
                self._hold_to_one_unit(name, column, place, unit)
        self._record(name, map(shape_of, column.values), column.values)
        return numbers[column.codes]

    def _hold_to_one_unit(self, name: str, column: Categories, place: int, unit: str) -> None:
        if name not in self.units and unit not in "%" + CURRENCIES:
            reading = "hours" if ":" in unit else f"numbers, in {unit}"
            self.notes.append(f"{name!r} is read as {reading}")
        usual = self.units.setdefault(name, unit)
        if unit != usual:
            if unit + usual not in list(CURRENCIES):  # $12 beside 15 is plain enough
                others = f"are in {usual}" if usual else "have no unit"
                self._refuse(name, column, place, f"is not like the cells above, which {others}")
            self.units[name] = unit + usual

    def _dates(self, name: str, column: Categories) -> np.ndarray:
        usual = self.trained[name].date_order if name in self.trained else None
        order = self.date_orders[name] or dates.find_date_order(column.values, name, usual)
        self.date_orders[name], first = order, dates.FIRST_SHORT_YEAR
        note = f"the two-digit years in {name!r} are read as {first} to {first + 99}"
        if note not in self.notes and any(map(dates.has_short_year, column.values)):
            self.notes.append(note)
        values = dates.read_dates(column.values, order)
        for place in np.flatnonzero(np.isnat(values)):
            if not is_gap(column.values[place]):
                self._refuse(name, column, place, "is not a date")
        sample = column.values[:: 1 + len(column.values) // _SAMPLE]
        parts = Counter(filter(None, (dates.parts_of(text, order) for text in sample)))
        self._date_parts[name] = max(parts, key=parts.__getitem__, default="")
        self._record(name, map(dates.date_shape_of, sample), column.values)
        return values[column.codes]

    def _refuse(self, name: str, column: Categories, place: Any, problem: str) -> NoReturn:
        raise SemgpError(
            f"line {self._lines[column.row_of(place) - 1]}, column {name!r}: "
            f"{column.values[place]!r:.60} {problem}; "
            "correct or empty the cell, or fit with the column as --text"
        )


def _quantity(text: str) -> tuple[float, str] | None:
    return read_quantity(text, ".") or read_quantity(text, ",")


def _are_quantities(texts: list[str]) -> bool:
    """73 kg and 3 rooms are; 1st, 4G and 5A beside 5K are not."""
    quantities = list(filter(None, map(_quantity, texts)))
    units = {unit for _, unit in quantities if unit}
    signs = len(units) == 1, all(map(is_unit, units)), all(" " in text for text in texts)
    return len(quantities) == len(texts) and sum(signs) >= 2


def _as_categories(column: Categories, gaps: Collection[str]) -> pd.Categorical:
    levels = sorted(set(column.values).difference(gaps))
    places = dict(zip(levels, range(len(levels)), strict=True))
    codes = np.array([places.get(text, -1) for text in column.values], np.int32)
    index = pd.Index(levels, dtype=object)
    return pd.Categorical.from_codes(codes.take(column.codes), index, validate=False)
