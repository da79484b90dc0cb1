"""A C99 function that needs only the standard library."""

import math
import re

from semgp.data.schema import UNKNOWN_COLUMN
from semgp.export.c_names import is_reserved
from semgp.export.cells import reading_notes
from semgp.export.recipe import Recipe
from semgp.export.writer import StatementWriter, check_function_name
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import Primitive

_MEANINGS = {
    "number": "a number, NAN for a gap",
    "days": "days since 1970-01-01, NAN for a gap",
    "equals": "UTF-8 text, NULL for a gap",
    "missing": "NAN for a gap, any number otherwise",
}
# The bytes 302 and 240, in octal, are a no-break space.
_SAME_TEXT = r"""/* Whether the cell holds this text, apart from the spaces around it. */
static int NAME_holds(const char *cell, const char *text)
{
    int begun = 0;
    for (; cell && *cell; cell++) {
        const char next = cell[0] == '\302' && cell[1] == '\240' ? (cell++, ' ') : *cell;
        if (strchr(" \t\n\r", next) && (!begun || !*text)) continue;
        if (next != *text++) return 0;
        begun = 1;
    }
    return !*text;
}
"""


def to_c(recipe: Recipe, name: str = "predict") -> str:
    check_function_name(name, is_reserved(name))
    writer = _CWriter(recipe, name)
    scores = [writer.write(score).text for score in recipe.scores]
    parameters = [
        f"{'const char *' if kind == 'equals' else 'double '}{identifier}"
        for (_, kind), identifier in writer.parameters.items()
    ]
    body = [f"const double {variable} = {value};" for variable, value in writer.steps.items()]
    if recipe.states:
        return _with_helpers(writer, _rates_function(recipe, writer, body, scores))
    if recipe.labels:
        result = "const char *"
        body += _decision(recipe, writer, scores)
    else:
        result = "double "
        body += [f"const double result = {scores[0]};", "return isfinite(result) ? result : NAN;"]
    undefined = "NULL" if recipe.labels else "NAN"
    lines = [f"/* Returns {_string(recipe.target)}, or {undefined} where it is undefined."]
    notes = reading_notes(recipe)
    for (column, kind), identifier in writer.parameters.items():
        is_duration = (
            recipe.schema.get(column, UNKNOWN_COLUMN).kind == "duration" and kind == "days"
        )
        meaning = "a duration in days, NAN for a gap" if is_duration else _MEANINGS[kind]
        note = f"; it is {_string(notes[column])[1:-1]}" if column in notes else ""
        lines.append(f" * {identifier}: column {_string(column)}; {meaning}{note}")
    lines += [" * Do not compile with -ffast-math, which removes the checks for NAN. */"]
    lines += [f"{result}{name}({', '.join(parameters) or 'void'})", "{"]
    return _with_helpers(writer, [*lines, *(f"    {line}" for line in body), "}"])


def _with_helpers(writer: "_CWriter", function: list[str]) -> str:
    lines = ["#include <math.h>", "#include <string.h>", ""]
    lines += [_SAME_TEXT.replace("NAME", writer.name)] * writer.trims
    for helper, (arguments, value) in writer.helpers.items():
        declared = ", ".join(f"double {argument}" for argument in arguments)
        lines += [f"static double {helper}({declared}) {{ return {value}; }}", ""]
    return "\n".join([*lines, *function, ""])


def _rates_function(
    recipe: Recipe, writer: "_CWriter", steps: list[str], rates: list[str]
) -> list[str]:
    """Its arguments are arrays, as integrators have them."""
    arrays = {"states": recipe.states, "inputs": recipe.inputs}
    cells = {x: f"{array}[{at}]" for array, own in arrays.items() for at, x in enumerate(own)}
    body = [
        f"const double {own} = {cells[column]};" for (column, _), own in writer.parameters.items()
    ]
    body += [*steps, *(f"out[{at}] = {rate};" for at, rate in enumerate(rates))]
    parameters = [f"const double {array}[{len(own)}]" for array, own in arrays.items() if own]
    return [
        f"/* Writes each state's rate in {_string(recipe.target)} to `out`, in the same order.",
        *(f" * {cell}: {_string(column)}" for column, cell in cells.items()),
        " */",
        f"void {writer.name}({', '.join(parameters)}, double out[{len(rates)}])",
        "{",
        *(f"    {line}" for line in body),
        "}",
    ]


def _decision(recipe: Recipe, writer: "_CWriter", scores: list[str]) -> list[str]:
    labels = ", ".join(_string(str(label)) for label in recipe.labels)
    lines = [f"static const char *const labels[] = {{{labels}}};"]
    if recipe.has_threshold:
        return lines + [
            f"const double score = {scores[0]};",
            f"return isfinite(score) ? labels[score >= {writer.number(recipe.threshold)}] : NULL;",
        ]
    return lines + [
        "const double scores[] = {",
        *(f"    {score}," for score in scores),
        "};",
        "int best = 0;",
        f"for (int each = 0; each < {len(scores)}; each++) {{",
        "    if (!isfinite(scores[each])) return NULL;",
        "    if (scores[each] > scores[best]) best = each;",
        "}",
        "return labels[best];",
    ]


class _CWriter(StatementWriter):
    formats = ("c",)

    def __init__(self, recipe: Recipe, name: str) -> None:
        super().__init__()
        self.name, self.schema, self.trims = name, recipe.schema, False
        self.parameters: dict[tuple[str, str], str] = {}  # (column, kind) -> identifier
        kinds: dict[str, list[str]] = {}
        for feature in recipe.features:
            kinds.setdefault(feature.column, []).append(feature.kind)
        for column, used in kinds.items():
            # A gap shows in the column's own value, so it needs a parameter only when alone.
            alone = (
                "equals" if self.schema.get(column, UNKNOWN_COLUMN).kind == "text" else "missing"
            )
            for kind in [kind for kind in dict.fromkeys(used) if kind != "missing"] or [alone]:
                self.parameters[column, kind] = self._identifier(column)

    def _identifier(self, column: str) -> str:
        # The prefix keeps clear of keywords, macros and the functions of math.h.
        stem = "in_" + "_".join(re.findall("[A-Za-z0-9]+", column))[:40]
        return f"{stem}__{len(self.parameters) + 1}" if stem in self.parameters.values() else stem

    def helper_name(self, primitive: Primitive) -> str:
        return f"{self.name}_{primitive.name}"

    def number(self, value: float) -> str:
        if math.isfinite(value):
            return repr(float(value))
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"

    def feature(self, feature: Feature) -> str:
        kind: str = feature.kind
        if kind == "missing":
            kind = next(kind for column, kind in self.parameters if column == feature.column)
        cell = self.parameters[feature.column, kind]
        if kind == "equals":
            return f"({self._test_of_text(feature, cell)} ? 1.0 : 0.0)"
        if feature.kind == "missing":
            return f"(isnan({cell}) ? 1.0 : 0.0)"
        if feature.fill is None:
            return cell
        return f"(isnan({cell}) ? {self.number(feature.fill)} : {cell})"

    def _test_of_text(self, feature: Feature, cell: str) -> str:
        column, level = self.schema.get(feature.column, UNKNOWN_COLUMN), str(feature.level)
        if feature.kind == "equals" and column.is_verbatim:
            return f"{cell} && !strcmp({cell}, {_string(level)})"
        self.trims = True
        words = column.spellings(level) if feature.kind == "equals" else column.gap_words
        return " || ".join(f"{self.name}_holds({cell}, {_string(word)})" for word in words)


def _string(text: str) -> str:
    """A literal that is also safe in a comment: no quote, trigraph or `*/` survives in it."""
    return '"{}"'.format(
        "".join(
            chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?*' else f"\\{byte:03o}"
            for byte in text.encode(errors="surrogatepass")
        )
    )
