"""How each column was read in training, which is how `predict` and the exports read new cells."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from unicodedata import normalize

from semgp.data.cells import clean, is_truth, level_text, number_of
from semgp.data.notation import CURRENCIES, GAPS, is_gap, read_quantity

KINDS = "number", "date", "duration", "text"
_PLAIN_NUMBER = re.compile(r"[-+]?\d*\.?\d+")


@dataclass(frozen=True)
class Notation:
    """How a file wrote a column of numbers or dates."""

    decimal: str | None = None  # None if no cell showed it
    unit: str = ""  # such as kg, %, $ or h:m
    date_order: str | None = None  # for dates such as 01/02/2024, if training had any
    date_parts: str = ""  # as `dates.parts_of` gives them, unless all the dates were ISO
    shapes: tuple[str, ...] = ()  # of cells that were not bare numbers, with 9 for a run of digits
    gaps: tuple[str, ...] = ()  # the words that stood for a gap

    @property
    def is_plain(self) -> bool:
        """Whether every cell was a bare number with a decimal point, or empty."""
        return self.decimal != "," and not self.shapes and not self.gaps

    def allows(self, number: float, unit: str) -> bool:
        """Whether a new cell is on the scale of training's. One without a unit is taken to be."""
        if unit == self.unit or not (number or unit):
            return True
        if not unit:  # 15 beside 12% may be either, but a spreadsheet stores 12% as 0.12
            return ":" not in self.unit and (self.unit != "%" or abs(number) <= 1)
        return not self.unit and unit in CURRENCIES

    def number_in(self, cell: Any) -> float | None:
        """None if the cell is no number, or none that can be read in only one way."""
        if not isinstance(cell, str):
            return number_of(cell)
        if is_gap(text := clean(cell)):
            return math.nan
        quantity = read_quantity(text, self.decimal or ".")
        if quantity is None or (self.decimal is None and "," in text and "." not in text):
            return None
        return quantity[0] if self.allows(*quantity) else None


@dataclass(frozen=True)
class Column:
    """The default record is that of a formula without a model, which knows nothing of its table."""

    kind: Literal["number", "date", "duration", "text"] | None = None
    range: tuple[float, float] | None = None  # in days, for dates and durations
    notation: Notation | None = None  # None unless the column came from a file
    levels: tuple[str, ...] = ()
    allows_gaps: bool = True  # if not, a row with a gap in this text column is undefined
    is_verbatim: bool = False  # whether text is matched untrimmed, as model files 1 and 2 do

    @cached_property
    def gap_words(self) -> list[str]:
        """The trimmed cells that stand for a gap."""
        if self.kind == "text":
            return [""] if self.is_verbatim else sorted(GAPS.difference(self.levels))
        return sorted({"", "NaN", "nan", *(self.notation.gaps if self.notation else ())})

    def spellings(self, level: str) -> list[str]:
        """The trimmed cells that stand for a category."""
        if level not in self._spellings:  # the formula was written by hand
            return list(dict.fromkeys([level, *_respellings(level)]))
        return self._spellings[level]

    def level_of(self, cell: Any) -> str | None:
        """A cell's category, which may be a new one; None for a gap."""
        text = level_text(cell)
        if self.is_verbatim:
            return text
        text = clean(text)
        return (
            None if self.kind == "text" and text in self.gap_words else self._levels.get(text, text)
        )

    @cached_property
    def _levels(self) -> dict[str, str]:
        """By spelling. One that could stand for two categories stands for neither."""
        claims = defaultdict(set)
        for level in self.levels:
            for text in _respellings(level):
                claims[text].add(level)
        unique = {text: levels.pop() for text, levels in claims.items() if len(levels) == 1}
        return unique | {level: level for level in self.levels}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        found = {level: [level] for level in self.levels}
        for text, level in self._levels.items():
            found[level] += [text] * (text != level)
        return found


Schema = Mapping[str, Column]
UNKNOWN_COLUMN = Column()


def _respellings(level: str) -> list[str]:
    """What a category becomes in programs that take it for a number or a Boolean, such as 007."""
    text = clean(level)
    found = [text, normalize("NFD", text)]
    if is_truth(text):
        found += [text.lower(), text.title(), text.upper()]
    if is_truth(text) or _PLAIN_NUMBER.fullmatch(text):
        found += [level_text(number_of(text)), repr(number_of(text))]
    return found
