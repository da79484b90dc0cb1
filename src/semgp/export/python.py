"""A Python module that needs only the standard library."""

import builtins
import keyword
import math
import re
from collections.abc import Callable, Sequence

from semgp.data.schema import Schema
from semgp.export.cells import CellReader
from semgp.export.recipe import Recipe
from semgp.export.writer import StatementWriter, check_function_name
from semgp.expressions.expression import Feature

# Each is included only if the code before it calls it.
_SUPPORT = {
    "_number": """
def _number(cell, fill=math.nan):
    truth = {"true": 1, "false": 0}
    return fill if _is_gap(cell) else float(truth.get(str(cell).strip().lower(), cell))
""",
    "_days": """
def _days(cell, fill=math.nan):
    if _is_gap(cell):
        return fill
    if isinstance(cell, datetime.timedelta):
        return cell / datetime.timedelta(days=1)
    moment = datetime.datetime.fromisoformat(str(cell))
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp() / 86400
""",
    "_month_days": """
def _month_days(year, month):
    return (datetime.date(int(year), int(month), 1) - datetime.date(1970, 1, 1)).days
""",
    "_parse": """
def _parse(text):
    is_bare = re.fullmatch(r"[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?", text)
    return float(text) if is_bare else math.nan
""",
    "_trimmed": """
def _trimmed(cell):
    return _text(cell).replace("\\xa0", " ").strip()
""",
    "_text": """
def _text(cell):
    return "" if _is_gap(cell) else str(cell)
""",
    "_is_gap": """
def _is_gap(cell):
    if isinstance(cell, str):
        return not cell.strip()
    return str(cell) in ("None", "nan", "NaN", "NaT", "<NA>")
""",
    "_power": """
def _power(a, b):
    if math.isnan(a) or math.isnan(b):
        return math.nan
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b % 1:
            return math.nan
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf
""",
}
# A function with one of these names would hide something that the module itself uses.
_NAMES_IN_USE = {*dir(builtins), "datetime", "math", "re", "scores"}


def to_python(recipe: Recipe, name: str = "predict") -> str:
    check_function_name(name, keyword.iskeyword(name) or name in _NAMES_IN_USE)
    writer = (_RateWriter if recipe.states else _PythonWriter)(recipe.schema)
    scores = [writer.write(score).text for score in recipe.scores]
    body = [f"{variable} = {value}" for variable, value in writer.steps.items()]
    undefined = "None" if recipe.labels else "NaN"
    summary = f'"""`row` maps column names to cells. Gives {undefined} where undefined."""'
    if recipe.states:
        summary = '"""For solve_ivp. `inputs(t)` maps the name of each input to its value then."""'
        states = f"zip({list(recipe.states)!a}, map(float, states))"
        time = f", **{{{recipe.target!a}: t}}" * (recipe.target in recipe.inputs)
        row = f"row = dict({states}{time}) | dict(inputs(t) if inputs else {{}})"
        listed = "return [", *(f"    {each}," for each in scores), "]"
        functions = [_function(f"{name}(t, states, inputs=None)", summary, row, *body, *listed)]
    elif not recipe.labels:
        body += [f"result = {scores[0]}", "return result if math.isfinite(result) else math.nan"]
        functions = [_function(f"{name}(row)", summary, *body)]
    else:
        labels = ascii(list(recipe.labels))
        choice = "values.index(max(values))"
        if recipe.has_threshold:
            choice = f"values[0] >= {writer.number(recipe.threshold)}"
        functions = [
            _function(
                f"{name}(row)",
                summary,
                "values = scores(row)",
                f"return {labels}[{choice}] if all(map(math.isfinite, values)) else None",
            ),
            _function("scores(row)", *body, "return [", *(f"    {each}," for each in scores), "]"),
        ]
    for helper, (parameters, value) in writer.helpers.items():
        functions.append(_function(f"{helper}({', '.join(parameters)})", f"return {value}"))
    functions += [_function(f"{reader}(row)", *lines) for reader, lines in writer.readers.values()]
    for helper, source in _SUPPORT.items():
        if re.search(rf"\b{helper}\(", "".join(functions)):
            functions.append(source.strip())
    modules = (x for x in ("datetime", "math", "re") if re.search(rf"\b{x}\.", "".join(functions)))
    imports = "\n".join(f"import {module}" for module in modules)
    header = f"# {recipe.summary(recipe.columns)}\n{imports}"
    return "\n\n\n".join([header, *functions]) + "\n"


def _function(signature: str, *body: str) -> str:
    return "\n    ".join([f"def {signature}:", *body])


class _PythonWriter(CellReader, StatementWriter):
    formats = ("python",)
    operations = {
        "lower": "{0}.lower()",
        "replace": "{0}.replace({1}, {2})",
        "join": "({0} + {1})",
        "find": "({0}.find({1}) + 1)",
        "part": "({0} + '/' * {1}).split('/')[{1}]",
        "from_end": "{0}.split({1})[0][-4:-3]",
        "first_three": "{0}[:3]",
        "parse": "_parse({0})",
        "if": "({1} if {0} else {2})",
        "and": "{0} and {1}",
        "or": "({0} or {1})",
        "equal": "{0} == {1}",
        "is_iso": r"re.match(r'\d{{4}}-\d\d-\d\d', {0})",
        "iso_days": "_days({0})",
        "month_days": "_month_days({0}, {1})",
        "undefined": "math.nan",
    }

    def __init__(self, schema: Schema) -> None:
        CellReader.__init__(self, schema)
        StatementWriter.__init__(self)
        self.readers: dict[Feature, tuple[str, list[str]]] = {}  # a function's name and lines
        self._lines: list[str] = []

    def number(self, value: float) -> str:
        text = repr(float(value))
        return text if math.isfinite(value) else re.sub("inf|nan", r"math.\g<0>", text)

    def string(self, text: str) -> str:
        return ascii(text)

    def text(self, column: str) -> str:
        if self._lines:
            return "text"
        return f"{'_text' if self.record(column).is_verbatim else '_trimmed'}(row[{column!a}])"

    def is_among(self, column: str, words: Sequence[str]) -> str:
        text = self.text(column)
        return f"{text} == {words[0]!a}" if len(words) == 1 else f"{text} in {tuple(words)!a}"

    def is_text(self, column: str) -> str:
        return f"isinstance(row[{column!a}], str)"

    def typed(self, feature: Feature) -> str:
        fill = "" if feature.fill is None else f", {self.number(feature.fill)}"
        return f"_{feature.kind}(row[{feature.column!a}]{fill})"

    def let(self, value: str, body: Callable[[str], str]) -> str:
        if value.isalnum():
            return body(value)
        name = f"step{len(self._lines)}"
        self._lines.append(f"{name} = {value}")
        return body(name)

    def once(self, feature: Feature, write: Callable[[], str]) -> str:
        if feature not in self.readers:
            self._lines = [f"text = {self.text(feature.column)}"]
            result = f"return {write()}"
            self.readers[feature] = f"_read{len(self.readers) + 1}", [*self._lines, result]
            self._lines = []
        return f"{self.readers[feature][0]}(row)"


class _RateWriter(_PythonWriter):
    """An integrator gives plain numbers, and calls too often for more."""

    def typed(self, feature: Feature) -> str:
        return f"row[{feature.column!a}]"
