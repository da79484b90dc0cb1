"""SQL that gives NULL for an undefined row, and never aborts the query over one."""

import math
from collections.abc import Callable, Sequence
from itertools import count

from semgp.errors import SemgpError, unknown
from semgp.export.cells import CellReader
from semgp.export.recipe import FINITE, Label, Recipe
from semgp.export.sql_extremes import guard_extremes
from semgp.export.writer import Code, Writer, fill_in, in_built_ins, repeated_slots
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import Primitive

# An argument up to this long is repeated; a longer one is named, or nesting would double the text.
_LONGEST_REPEATED = 80


def to_sql(expression: Expression, dialect: str = "sqlite") -> str:
    """An expression to put in a SELECT list."""
    writer = _writer(dialect, Recipe([expression]))
    return writer.enclose(writer.finite(expression))


def to_query(recipe: Recipe, dialect: str = "sqlite", table: str = "data") -> str:
    """A query for every row of `table`, with a `prediction` column after the table's own."""
    writer = _writer(dialect, recipe)
    scores = [writer.finite(score) for score in recipe.scores]
    source = writer.identifier(table)
    if recipe.states:
        names = [writer.identifier(f"rate of {each}") for each in recipe.states]
        rates = (f"  {writer.enclose(x)} AS {name}" for x, name in zip(scores, names, strict=True))
        return ",\n".join(["SELECT *", *rates]) + f"\nFROM {source};\n"
    if not recipe.labels:
        prediction = scores[0]
    else:
        labels = [writer.label(label) for label in recipe.labels]
        if recipe.has_threshold:
            reached = f"{scores[0]} >= {writer.number(recipe.threshold)}"
            prediction = (
                f"CASE {reached} WHEN TRUE THEN {labels[1]} WHEN FALSE THEN {labels[0]} END"
            )
        else:
            names = [writer.new_name() for _ in scores]
            undefined = " OR ".join(f"{name} IS NULL" for name in names)
            highest = f"{writer.greatest}({', '.join(names)})"
            cases = " ".join(
                f"WHEN {name} = {highest} THEN {label}"
                for name, label in zip(names, labels, strict=True)
            )
            choice = f"CASE WHEN {undefined} THEN NULL {cases} END"
            prediction = writer.bind(dict(zip(names, scores, strict=True)), choice)
    return f"SELECT *,\n  {writer.enclose(prediction)} AS prediction\nFROM {source};\n"


class _SqlWriter(CellReader, Writer):
    """PostgreSQL, which the other dialects depart from."""

    dialect = "postgresql"
    ignores_case = False
    greatest = "greatest"
    character = "chr"
    operations = {
        "lower": "lower({0})",
        "replace": "replace({0}, {1}, {2})",
        "join": "({0} || {1})",
        "find": "strpos({0}, {1})",
        "part": "split_part({0}, '/', {1} + 1)",
        "from_end": "substr(reverse(split_part({0}, {1}, 1)), 4, 1)",
        "first_three": "substr({0}, 1, 3)",
        "parse": "substring({0} FROM '^[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)"
        "(?:[eE][-+]?[0-9]+)?$')::float8",
        "if": "CASE WHEN {0} THEN {1} ELSE {2} END",
        "and": "{0} AND {1}",
        "or": "({0} OR {1})",
        "equal": "{0} = {1}",
        "is_iso": "{0} LIKE '____-__-__%'",
        # Only a time with an offset may be cast to one with a zone, or the session's would count.
        "iso_days": "CASE WHEN {0} ~ ':.*[-+Z]' THEN extract(epoch FROM {0}::timestamptz) "
        "ELSE extract(epoch FROM {0}::timestamp) END::float8 / 86400",
        "month_days": "(make_date(({0})::int, ({1})::int, 1) - DATE '1970-01-01')",
        "undefined": "NULL::float8",
    }

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe.schema)
        self._read: dict[object, tuple[str, str]] = {}  # what is read once: its name and its code
        self.formats = (self.dialect, "sql")
        taken: dict[bytes, str] = {}
        for column in recipe.columns:
            # The dialects that ignore case do so for ASCII letters only.
            twin = taken.setdefault(column.encode(errors="replace").lower(), column)
            if self.ignores_case and twin != column:
                raise SemgpError(
                    f"{self.dialect} cannot tell columns {twin!r} and {column!r} apart"
                )
        self._names = (f"_v{n}" for n in count(1) if f"_v{n}".encode() not in taken)

    def new_name(self) -> str:
        return next(self._names)

    def finite(self, expression: Expression) -> str:
        return self.write((*guard_extremes(in_built_ins(expression), self.dialect), FINITE)).text

    def apply(self, primitive: Primitive, template: str, arguments: Sequence[Code]) -> str:
        arguments, values = list(arguments), {}
        for slot in repeated_slots(template):
            if len(arguments[slot].text) > _LONGEST_REPEATED:
                name = self.new_name()
                values[name], arguments[slot] = arguments[slot].text, Code(name)
        body = fill_in(template, arguments)
        return self.bind(values, body) if values else body

    def bind(self, values: dict[str, str], body: str) -> str:
        # The offset stops the planner from pasting the values back into the body.
        named = ", ".join(f"{value} AS {name}" for name, value in values.items())
        return f"(SELECT {body} FROM (SELECT {named} OFFSET 0) AS bound)"

    def enclose(self, result: str) -> str:
        for name, value in reversed(self._read.values()):
            result = self.bind({name: value}, result)
        return result

    def let(self, value: str, body: Callable[[str], str]) -> str:
        name = self.new_name()
        return self.bind({name: value}, body(name))

    def once(self, feature: object, write: Callable[[], str]) -> str:
        if feature not in self._read:
            value = write()
            self._read[feature] = self.new_name(), value
        return self._read[feature][0]

    def string(self, text: str) -> str:
        return _quoted(text, "'")

    def text(self, column: str) -> str:
        text, char = f"coalesce(CAST({self.identifier(column)} AS TEXT), '')", self.character
        if self.record(column).is_verbatim:
            return self.once(column, lambda: f"CASE WHEN trim({text}) = '' THEN '' ELSE {text} END")
        spaces = f"' ' || {char}(9) || {char}(10) || {char}(13)"
        return self.once(column, lambda: f"trim(replace({text}, {char}(160), ' '), {spaces})")

    def is_among(self, column: str, words: Sequence[str]) -> str:
        text, listed = self.text(column), ", ".join(map(self.string, words))
        return f"{text} = {listed}" if len(words) == 1 else f"{text} IN ({listed})"

    def is_text(self, column: str) -> str:
        types = "'text', 'character varying', 'character'"
        return f"pg_typeof({self.identifier(column)})::text IN ({types})"

    def identifier(self, name: str) -> str:
        if not name:
            raise SemgpError("SQL has no empty names")
        return _quoted(name, '"')

    def label(self, label: Label) -> str:
        return self.string(label) if isinstance(label, str) else str(label).upper()

    def number(self, value: float) -> str:
        text = repr(float(value))
        return f"{text}::float8" if math.isfinite(value) else f"'{text}'::float8"

    def read_number(self, cell: str, fill: float | None) -> str:
        # By way of text, since a Boolean column cannot be cast to a float.
        truth = "WHEN 'true' THEN '1' WHEN 'false' THEN '0' WHEN '' THEN NULL"
        return self.filled(f"(CASE trim({cell}::text) {truth} ELSE {cell}::text END)::float8", fill)

    def read_days(self, cell: str, fill: float | None) -> str:
        return self.filled(f"(extract(epoch FROM {cell})::float8 / 86400)", fill)

    def filled(self, value: str, fill: float | None) -> str:
        return value if fill is None else f"coalesce(nullif({value}, 'NaN'), {self.number(fill)})"

    def typed(self, feature: Feature) -> str:
        read = self.read_days if feature.kind == "days" else self.read_number
        return read(self.identifier(feature.column), feature.fill)


class _DuckDbWriter(_SqlWriter):
    dialect = "duckdb"
    ignores_case = True
    operations = _SqlWriter.operations | {
        "parse": "TRY_CAST({0} AS DOUBLE)",
        "iso_days": "CASE WHEN regexp_matches({0}, ':.*[-+Z]') "
        "THEN epoch(TRY_CAST({0} AS TIMESTAMPTZ)) "
        "ELSE epoch(TRY_CAST({0} AS TIMESTAMP)) END / 86400",
    }

    def is_text(self, column: str) -> str:
        return f"typeof({self.identifier(column)}) = 'VARCHAR'"

    def bind(self, values: dict[str, str], body: str) -> str:
        # A subquery would become a join here, and lose the order of the rows.
        for name, value in values.items():
            body = f"list_transform([{value}], lambda {name}: {body})[1]"
        return body

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return super().number(value)
        text = repr(float(value))
        return text if "e" in text else f"{text}e0"  # Without an exponent it is a DECIMAL.

    def read_number(self, cell: str, fill: float | None) -> str:
        value = f"TRY_CAST({cell} AS DOUBLE)"
        if fill is None:
            return value
        is_gap = f"coalesce(trim({cell}::text), '') IN ('', 'nan', '-nan')"
        return f"CASE WHEN {is_gap} THEN {self.number(fill)} ELSE {value} END"


class _SqliteWriter(_SqlWriter):
    dialect = "sqlite"
    ignores_case = True
    greatest = "max"
    # Before version 3.46 the parser holds only 100 symbols, so steps follow each other.
    max_nesting = 8
    character = "char"
    operations = _SqlWriter.operations | {
        "find": "instr({0}, {1})",
        "part": "coalesce(json_extract('[' || replace(json_quote({0}), '/', '\",\"') || ']', "
        "'$[{1}]'), '')",
        "from_end": "substr('    ' || {0}, instr({0} || {1}, {1}), 1)",
        # The comparison turns the text into a number only if all of it is one.
        "parse": "(SELECT CAST(t AS REAL) FROM (SELECT {0} AS t) WHERE CAST(t AS REAL) = t)",
        # julianday counts milliseconds; rounding to them removes the error of its large offset.
        "iso_days": "round((julianday({0}) - 2440587.5) * 864e5) / 864e5",
        "month_days": "(julianday(printf('%04d-%02d-01', {0}, {1})) - 2440587.5)",
        "undefined": "NULL",
    }

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.steps: list[str] = []

    def bind(self, values: dict[str, str], body: str) -> str:
        named = ", ".join(f"{value} AS {name}" for name, value in values.items())
        select = f"*, {named} FROM step{len(self.steps)}" if self.steps else named
        self.steps.append(f"step{len(self.steps) + 1} AS (SELECT {select} LIMIT 1 OFFSET 0)")
        return body

    def let(self, value: str, body: Callable[[str], str]) -> str:
        name = self.new_name()
        self.bind({name: value}, "")
        return body(name)

    def once(self, feature: object, write: Callable[[], str]) -> str:
        if feature not in self._read:
            self._read[feature] = self.let(write(), str), ""
        return self._read[feature][0]

    def is_text(self, column: str) -> str:
        return f"typeof({self.identifier(column)}) = 'text'"

    def finish(self, code: Code) -> Code:
        if code.nesting < self.max_nesting:
            return code
        name = self.new_name()
        return Code(self.bind({name: code.text}, name))

    def enclose(self, result: str) -> str:
        if not self.steps:
            return result
        steps = ",\n    ".join(self.steps)
        return f"(WITH {steps}\n  SELECT {result} FROM step{len(self.steps)})"

    def identifier(self, name: str) -> str:
        # In double quotes, a misspelt column would silently be read as a string.
        return _quoted(name, "`")

    def number(self, value: float) -> str:
        return "NULL" if math.isnan(value) else repr(float(value)).replace("inf", "9e999")

    def read_number(self, cell: str, fill: float | None) -> str:
        # Any column can hold text, which a bare cast would turn into 0.
        value = f"CAST({cell} AS REAL)"
        return f"CASE {self._gap(cell, fill)}WHEN {cell} = {value} THEN {value} END"

    def read_days(self, cell: str, fill: float | None) -> str:
        value = self.operations["iso_days"].format(cell)
        return f"CASE {self._gap(cell, fill)}WHEN typeof({cell}) = 'text' THEN {value} END"

    def _gap(self, cell: str, fill: float | None) -> str:
        if fill is None:
            return ""
        return f"WHEN coalesce(trim({cell}), '') = '' THEN {self.number(fill)} "


DIALECTS = {each.dialect: each for each in (_SqliteWriter, _DuckDbWriter, _SqlWriter)}


def _writer(dialect: str, recipe: Recipe) -> _SqlWriter:
    if dialect not in DIALECTS:
        raise unknown("SQL dialect", dialect, DIALECTS)
    return DIALECTS[dialect](recipe)


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise SemgpError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, mark * 2) + mark
