"""A Python module that needs only the standard library."""

import builtins
import keyword
import math
import re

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
    "_equals": """
def _equals(cell, level):
    text = str(cell) if isinstance(cell, str) else str(cell).removesuffix(".0")
    return float(not _is_gap(cell) and text == level)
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
_NAMES_IN_USE = {*dir(builtins), "datetime", "math", "scores"}


def to_python(recipe: Recipe, name: str = "predict") -> str:
    check_function_name(name, keyword.iskeyword(name) or name in _NAMES_IN_USE)
    writer = _PythonWriter()
    scores = [writer.write(score).text for score in recipe.scores]
    body = [f"{variable} = {value}" for variable, value in writer.steps.items()]
    undefined = "None" if recipe.labels else "NaN"
    summary = f'"""`row` maps column names to cells. Gives {undefined} where undefined."""'
    if not recipe.labels:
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
    for helper, source in _SUPPORT.items():
        if re.search(rf"\b{helper}\(", "".join(functions)):
            functions.append(source.strip())
    uses_dates = any(feature.kind == "days" for feature in recipe.features)
    imports = "import datetime\nimport math" if uses_dates else "import math"
    header = f"# Predicts {recipe.target!a} from {recipe.columns!a}.\n{imports}"
    return "\n\n\n".join([header, *functions]) + "\n"


def _function(signature: str, *body: str) -> str:
    return "\n    ".join([f"def {signature}:", *body])


class _PythonWriter(StatementWriter):
    formats = ("python",)

    def number(self, value: float) -> str:
        text = repr(float(value))
        return text if math.isfinite(value) else re.sub("inf|nan", r"math.\g<0>", text)

    def feature(self, feature: Feature) -> str:
        cell = f"row[{feature.column!a}]"
        if feature.kind == "missing":
            return f"float(_is_gap({cell}))"
        if feature.kind == "equals":
            return f"_equals({cell}, {feature.level!a})"
        fill = "" if feature.fill is None else f", {self.number(feature.fill)}"
        return f"_{feature.kind}({cell}{fill})"
