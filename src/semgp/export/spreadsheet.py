"""A formula for Excel, LibreOffice Calc or Google Sheets, with English function names."""

import math
import re
from collections.abc import Callable, Sequence

from semgp.data.schema import Schema
from semgp.errors import SemgpError
from semgp.export.cells import CellReader
from semgp.export.recipe import Label, Recipe
from semgp.export.writer import Code, Writer
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import Primitive

# Excel's limits.
_MAX_FORMULA = 8192
_MAX_COLUMNS = 16384
_MAX_LITERAL = 255
_MAX_NESTING = 18  # of operations; Excel nests 64 calls, and a form adds three at most
# A part this long moves to its own cell when the formula does not fit in one.
_PART_LENGTH = 1000


def to_spreadsheet(recipe: Recipe, columns: Sequence[str] | None = None) -> str:
    """The formula for row 2 of a sheet whose row 1 holds `columns`, from column A on.

    A model too long for one cell comes as several formulas separated by tabs, for the columns
    straight after the data; the last is the prediction. Rates come so too, one for each state.
    """
    columns = recipe.columns if columns is None else list(columns)
    for column in recipe.columns:
        if columns.count(column) != 1:
            raise SemgpError(f"the sheet's columns must include {column!r}, once")
    try:
        parts = [Recipe([each]) for each in recipe.scores] if recipe.states else [recipe]
        writers = (_SheetWriter(columns, recipe.schema, may_split=False) for _ in parts)
        cells = [
            cell
            for writer, part in zip(writers, parts, strict=True)
            for cell in writer.cells_for(part)
        ]
    except _TooLong:
        if recipe.states:
            raise SemgpError("a rate is too long for a cell of a spreadsheet") from None
        cells = _SheetWriter(columns, recipe.schema, may_split=True).cells_for(recipe)
    if len(columns) + len(cells) > _MAX_COLUMNS or max(map(len, cells)) >= _MAX_FORMULA:
        raise SemgpError("the model is too large for a spreadsheet")
    return "\t".join(f"={cell}" for cell in cells)


def column_letters(place: int) -> str:
    """A for 0, Z for 25, AA for 26."""
    higher, last = divmod(place, 26)
    return (column_letters(higher - 1) if higher else "") + chr(ord("A") + last)


class _TooLong(Exception):
    pass


class _SheetWriter(CellReader, Writer):
    formats = ("spreadsheet",)
    separator = ""
    hours_per_typed_unit = 24
    operations = {
        "lower": "LOWER({0})",
        "replace": "SUBSTITUTE({0},{1},{2})",
        "join": "({0}&{1})",
        "find": "IFERROR(FIND({1},{0}),0)",
        "part": 'TRIM(MID(SUBSTITUTE({0},"/",REPT(" ",99)),99*{1}+1,99))',
        "from_end": 'MID("    "&{0},FIND({1},{0}&{1}),1)',
        "first_three": "LEFT({0},3)",
        # VALUE expects the decimal mark of the reader's own language.
        "parse": 'VALUE(SUBSTITUTE({0},".",MID(1/2,2,1)))',
        "if": "IF({0},{1},{2})",
        "and": "AND({0},{1})",
        "or": "OR({0},{1})",
        "equal": "{0}={1}",
        "is_iso": 'AND(MID({0},5,1)="-",MID({0},8,1)="-",LEN({0})>9)',
        "iso_days": '(SUBSTITUTE(SUBSTITUTE({0},"T"," "),"Z","")-DATE(1970,1,1))',
        "month_days": "(DATE({0},{1},1)-DATE(1970,1,1))",
        "undefined": "NA()",
    }

    def __init__(self, columns: Sequence[str], schema: Schema, may_split: bool) -> None:
        super().__init__(schema)
        self._read: dict[object, str] = {}
        self.letters = {column: column_letters(place) for place, column in enumerate(columns)}
        self.first_free, self.may_split = len(columns), may_split
        self.cells: list[str] = []

    def cells_for(self, recipe: Recipe) -> list[str]:
        result = self._decision(recipe, [self.write(score) for score in recipe.scores])
        # Cells are found by position, so a sheet laid out differently must give no answer.
        checks = [f"EXACT(${self.letters[name]}$1,{_text(name)})" for name in recipe.columns]
        if checks:
            layout = Code(checks[0])
            for check in checks[1:]:
                layout = self.finish(Code(f"{layout.text}*{check}"))
            result = f"IF({layout.text},{result},NA())"
        if self.cells:  # they refer to each other, and so must be pasted where they expect to be
            result = f"IF(COLUMN()={self.first_free + len(self.cells) + 1},{result},NA())"
        if len(result) >= _MAX_FORMULA and not self.may_split:
            raise _TooLong
        return [*self.cells, result]

    def _decision(self, recipe: Recipe, scores: list[Code]) -> str:
        labels = [_label(label) for label in recipe.labels]
        if not labels:
            return scores[0].text
        if recipe.has_threshold:
            return f"IF({scores[0].text}>={self.number(recipe.threshold)},{labels[1]},{labels[0]})"
        if not self.may_split:
            raise _TooLong
        references = [self._own_cell(score).text for score in scores]
        span = f"{references[0]}:{references[-1]}"
        return f"CHOOSE(MATCH(MAX({span}),{span},0),{','.join(labels)})"

    def _own_cell(self, code: Code) -> Code:
        self.cells.append(code.text)
        return Code(f"{column_letters(self.first_free + len(self.cells) - 1)}2")

    def finish(self, code: Code) -> Code:
        if self.may_split:
            is_large = len(code.text) > _PART_LENGTH or code.nesting > _MAX_NESTING
            return self._own_cell(code) if is_large else code
        if len(code.text) >= _MAX_FORMULA or code.nesting > _MAX_NESTING:
            raise _TooLong
        return code

    def function_name(self, primitive: Primitive) -> str:
        return primitive.name.upper()

    def number(self, value: float) -> str:
        return repr(float(value)).removesuffix(".0").upper() if math.isfinite(value) else "NA()"

    def string(self, text: str) -> str:
        return _text(text)

    def text(self, column: str) -> str:
        cell, record = self._cell(column), self.record(column)
        if not self._is_tidied(column):
            text = f'IF(TRIM({cell})="","",{cell})'
        else:
            text = f'TRIM(CLEAN(SUBSTITUTE({cell},"\xa0"," ")))'
        if record.gap_words != [""] and record.kind is not None:  # #N/A is a gap too
            text = f'IFERROR({text},"")'
        return self.once(column, lambda: text)

    def _is_tidied(self, column: str) -> bool:
        """TRIM also shortens inner runs of spaces, which may be what tells categories apart."""
        record = self.record(column)
        return not record.is_verbatim and len(set(map(_tidied, record.levels))) == len(
            record.levels
        )

    def is_among(self, column: str, words: Sequence[str]) -> str:
        text, is_tidied = self.text(column), self._is_tidied(column)
        tests = [f"EXACT({text},{_text(_tidied(x) if is_tidied else x)})" for x in words]
        return tests[0] if len(tests) == 1 else f"OR({','.join(dict.fromkeys(tests))})"

    def is_text(self, column: str) -> str:
        return f"ISTEXT({self._cell(column)})"

    def typed(self, feature: Feature) -> str:
        cell = self._cell(feature.column)
        is_date = feature.kind == "days" and self.record(feature.column).kind != "duration"
        # The product turns TRUE into 1 and a word into an error. An empty cell would count as 0.
        value = f"{cell}-DATE(1970,1,1)" if is_date else f"{cell}*1"
        gap = "NA()" if feature.fill is None else self.number(feature.fill)
        return f'IF(TRIM({cell})="",{gap},{value})'

    def typed_or_text_date(self, column: str, typed: str, from_text: str) -> str:
        return f"IF(ISNUMBER({self._cell(column)}),{typed},{from_text})"

    def let(self, value: str, body: Callable[[str], str]) -> str:
        return body(self._own_cell(Code(value)).text if self.may_split else value)

    def once(self, feature: object, write: Callable[[], str]) -> str:
        if feature not in self._read:
            self._read[feature] = self.let(write(), str)
        return self._read[feature]

    def _cell(self, column: str) -> str:
        return f"${self.letters[column]}2"


def _tidied(text: str) -> str:
    """What CLEAN and TRIM leave."""
    return re.sub(" +", " ", re.sub(r"[\x00-\x1f]", "", text)).strip(" ")


def _label(label: Label) -> str:
    return _text(label) if isinstance(label, str) else str(label).upper()


def _text(text: str) -> str:
    """A string, with tabs and line breaks spelled out so that it can be pasted."""
    # Half the limit, since a quote is doubled and some characters count twice.
    pieces = re.findall(rf"[\x00-\x1f]|[^\x00-\x1f]{{1,{_MAX_LITERAL // 2}}}", text) or [""]
    return "&".join(
        f"CHAR({ord(piece)})" if "" < piece < " " else '"{}"'.format(piece.replace('"', '""'))
        for piece in pieces
    )
