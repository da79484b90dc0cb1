"""Code that reads a raw cell as the model's schema says, built from a few operations on text.

A cell in a form that training did not have is undefined, and never read as something else.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from string import ascii_letters, digits

from semgp.data.dates import FIRST_SHORT_YEAR, SERIAL_OF_1970
from semgp.data.notation import CURRENCIES
from semgp.data.schema import UNKNOWN_COLUMN, Column, Notation, Schema
from semgp.export.recipe import Recipe
from semgp.expressions.expression import Feature

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"


class CellReader(ABC):
    """`operations` holds a template for each of these, whose arguments are code:

    lower, replace(text, old, new), join(a, b), find(text, part) from 1 or else 0, part(text, n)
    from 0 between slashes, from_end(text, end) which is the fourth character before `end`,
    first_three, parse(text) which is undefined unless it is a bare number, if(test, a, b),
    and(a, b), or(a, b), equal(a, b), is_iso(text), iso_days(text), month_days(year, month)
    and undefined.
    """

    operations: Mapping[str, str]
    hours_per_typed_unit = 1  # where a time of day can be stored as a number

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    @abstractmethod
    def number(self, value: float) -> str: ...

    @abstractmethod
    def string(self, text: str) -> str: ...

    @abstractmethod
    def text(self, column: str) -> str:
        """The cell as text, trimmed unless the column is verbatim. A gap is empty."""

    @abstractmethod
    def is_among(self, column: str, words: Sequence[str]) -> str: ...

    @abstractmethod
    def is_text(self, column: str) -> str: ...

    @abstractmethod
    def typed(self, feature: Feature) -> str:
        """A number or a date from a cell that holds one as such, with the feature's fill."""

    @abstractmethod
    def let(self, value: str, body: Callable[[str], str]) -> str:
        """`body` gets a name for the value, or the value itself."""

    def once(self, feature: Feature, write: Callable[[], str]) -> str:
        """A chance to read a long-winded feature in one place, and to give its name."""
        return write()

    def record(self, column: str) -> Column:
        return self.schema.get(column, UNKNOWN_COLUMN)

    def feature(self, feature: Feature) -> str:
        column = self.record(feature.column)
        if feature.kind in ("equals", "missing"):
            is_level = feature.kind == "equals"
            words = column.spellings(str(feature.level)) if is_level else column.gap_words
            return self._do("if", self.is_among(feature.column, words), 1.0, 0.0)
        if column.notation is None or (feature.kind == "number" and column.notation.is_plain):
            return self.typed(feature)
        return self.once(feature, lambda: self._written(feature, column))

    def _do(self, operation: str, *arguments: str | float) -> str:
        code = (each if isinstance(each, str) else self.number(each) for each in arguments)
        return self.operations[operation].format(*code)

    def _written(self, feature: Feature, column: Column) -> str:
        notation, text = column.notation, self.text(feature.column)
        assert notation is not None
        typed = self.typed(feature._replace(fill=None))
        if feature.kind == "days":
            value = self.typed_or_text_date(feature.column, typed, self._date(text, notation))
        elif ":" in notation.unit:
            has_colon = f"{self._find(text, ':')} > 0"
            hours = f"{typed} * {self.hours_per_typed_unit}"
            value = self._do("if", has_colon, self._hours(text, notation), hours)
        else:
            value = self._do(
                "if", self.is_text(feature.column), self._number(text, notation), typed
            )
        gap = self._do("undefined") if feature.fill is None else feature.fill
        return self._do("if", self.is_among(feature.column, column.gap_words), gap, value)

    def typed_or_text_date(self, column: str, typed: str, from_text: str) -> str:
        """In most languages a date turns into ISO text, and so needs no way of its own."""
        return from_text

    def _find(self, text: str, part: str) -> str:
        return self._do("find", text, self.string(part))

    def _replaced(self, text: str, replacements: Mapping[str, str]) -> str:
        for old, new in replacements.items():
            text = self._do("replace", text, self.string(old), self.string(new))
        return text

    def _only_if(self, tests: Sequence[str], value: str) -> str:
        test = tests[0]
        for other in tests[1:]:
            test = self._do("and", test, other)
        return self._do("if", test, value, self._do("undefined"))

    def _number(self, text: str, notation: Notation) -> str:
        written, mark = "".join(notation.shapes), notation.decimal or "."
        group = "." if mark == "," else ","
        truths = {
            x: str(int(x.lower() == "true"))
            for x in notation.shapes
            if x.lower() in ("true", "false")
        }
        dropped = (
            [notation.unit + "s", notation.unit] if len(notation.unit) > 2 else [notation.unit]
        )
        dropped = [*filter(None, dropped), *(x for x in CURRENCIES + ")'’ \u202f" if x in written)]
        signs = {sign: "-" for sign in "(−" if sign in written}

        def value(bare: str) -> str:
            if mark == "." and group not in written:
                return self._do("parse", bare)
            number = self._do(
                "parse",
                self._replaced(bare, {group: ""} | {",": "."} if mark == "," else {group: ""}),
            )
            # 1.5 is not fifteen: a mark between thousands has three digits after it.
            placed = self._do(
                "equal", self._do("from_end", bare, self.string(mark)), self.string(group)
            )
            absent = self._do("equal", self._find(bare, group), "0")
            return self._only_if([self._do("or", absent, placed)], number)

        def signed(bare: str) -> str:
            if not any(shape.endswith("-") for shape in notation.shapes):
                return value(bare)
            is_negative = f"{self._find(self._do('join', bare, self.string('/')), '-/')} > 0"
            return self._do(
                "if", is_negative, f"-({value(self._replaced(bare, {'-': ''}))})", value(bare)
            )

        number = self.let(self._replaced(text, truths | dict.fromkeys(dropped, "") | signs), signed)
        if notation.unit != "%":
            return number
        return self.let(
            number,
            lambda bare: self._do(
                "if",
                f"{self._find(text, '%')} > 0",
                f"{bare} / {self.number(100)}",
                self._only_if([f"abs({bare}) <= 1"], bare),
            ),
        )

    def _part(self, text: str, place: int, is_optional: bool = False) -> str:
        part = self._do("part", text, str(place))
        return self._do("parse", self._do("join", self.string("0"), part) if is_optional else part)

    def _time(self, text: str, parts: str, first: int, notation: Notation) -> str:
        """The hours that `parts` gives from its part `first` on; `text` tells AM from PM."""
        hours, minutes, seconds = (
            self._part(parts, first + at, is_optional=True) for at in range(3)
        )
        if _has_half_days(notation):
            am, pm = (f"{self._find(self._do('lower', text), each)} > 0" for each in ("am", "pm"))
            hours = self.let(
                hours,
                lambda hour: self._do(
                    "if",
                    self._do("equal", hour, "12"),
                    self._do("if", am, 0.0, hour),
                    self._do("if", pm, f"{hour} + 12", hour),
                ),
            )
        is_last = self._do("equal", self._do("part", parts, str(first + 3)), self.string(""))
        return self._only_if([is_last], f"{hours} + {minutes} / 60 + {seconds} / 3600")

    def _hours(self, text: str, notation: Notation) -> str:
        has_days = any("day" in shape for shape in notation.shapes)
        words = dict.fromkeys(("am", "pm") * _has_half_days(notation), "")
        if has_days:
            words |= {"days": "/", "day": "/", ",": "", "+": ""}
            text = self._do(
                "if",
                f"{self._find(text, 'day')} > 0",
                text,
                self._do("join", self.string("0/"), text),
            )

        def hours(parts: str) -> str:
            days = f"24 * {self._part(parts, 0)} + " if has_days else ""
            return f"({days}{self._time(text, parts, int(has_days), notation)})"

        return self.let(self._replaced(self._do("lower", text), words | {" ": "", ":": "/"}), hours)

    def _date(self, text: str, notation: Notation) -> str:
        order, other = notation.date_parts, self._do("undefined")
        if order == "serial":
            other = self._do("parse", self._replaced(text, {",": "."}))
            other = f"{other} - {SERIAL_OF_1970}"
        elif order:
            words = dict.fromkeys(("am", "pm") * _has_half_days(notation), "")
            marks = set("".join(notation.shapes)).difference(ascii_letters, digits, "/")
            words |= {"q": "/" * (order == "yq")} if "q" in order else {}
            words |= dict.fromkeys(sorted(marks), "/") | {"//": "/"}
            parts = self._replaced(self._do("lower", text), words)
            other = self.let(parts, lambda parts: self._days(text, parts, notation))
        return self._do("if", self._do("is_iso", text), self._do("iso_days", text), other)

    def _days(self, text: str, parts: str, notation: Notation) -> str:
        order = notation.date_parts
        if "q" in order:
            month = f"(3 * {self._part(parts, order.index('q'))} - 2)"
        elif any("Jan" in shape for shape in notation.shapes):
            name = self._do("first_three", self._do("part", parts, str(order.index("m"))))
            place = self._do(
                "find",
                self.string(f" {_MONTHS} "),
                self._do("join", self.string(" "), self._do("join", name, self.string(" "))),
            )
            month = f"(({place} + 3) / {self.number(4)})"
        else:
            month = self._part(parts, order.index("m"))
        day = self._part(parts, order.index("d")) if "d" in order else "1"
        if any(":" in shape for shape in notation.shapes):
            time, tests = f" + {self._time(text, parts, len(order), notation)} / 24", []
        else:
            time, tests = (
                "",
                [self._do("equal", self._do("part", parts, str(len(order))), self.string(""))],
            )

        def days(year: str, month: str, day: str) -> str:
            century = self._do(
                "if",
                f"{year} < {FIRST_SHORT_YEAR % 100}",
                "2000",
                self._do("if", f"{year} < 100", "1900", "0"),
            )
            ranges = [
                f"abs({month} - 6.5) < 6",
                f"abs({day} - 16) < 16",
                f"abs({year} - 5000) <= 5000",
            ]
            first = self._do("month_days", f"{year} + {century}", month)
            return self._only_if([*ranges, *tests], f"{first} + {day} - 1{time}")

        year = self._part(parts, order.index("y"))
        return self.let(
            year, lambda y: self.let(month, lambda m: self.let(day, lambda d: days(y, m, d)))
        )


def _has_half_days(notation: Notation) -> bool:
    return any(shape.lower().endswith(("am", "pm")) for shape in notation.shapes)


def reading_notes(recipe: Recipe) -> dict[str, str]:
    """For each column whose values are not simply its cells' numbers, what they are."""
    notes = {}
    for name in dict.fromkeys(each.column for each in recipe.features if each.kind == "number"):
        notation = recipe.schema.get(name, UNKNOWN_COLUMN).notation
        if unit := notation and notation.unit:
            fraction = "a fraction, so 12% is 0.12"
            notes[name] = fraction if unit == "%" else f"in {'hours' if ':' in unit else unit}"
    return notes
