"""A fitted model in another language."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from semgp.checks import check_types, check_whole_number
from semgp.errors import SemgpError, unknown
from semgp.export import array_api, c, latex, python, spreadsheet, sql, text
from semgp.export.recipe import FINITE, Recipe
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import ADD, DIV, EXP, MUL, NEG
from semgp.model.dynamics import DynamicsModel
from semgp.model.intervals import parametric_of
from semgp.model.model import Candidate, Model

# Each format, and the options that apply to it.
FORMATS = {
    "text": ("digits",),
    "sympy": (),
    "latex": ("digits",),
    "python": ("name",),
    "array": ("name",),
    "c": ("name",),
    "sql": ("dialect", "table"),
    "spreadsheet": ("columns",),
}
OUTPUTS = ("prediction", "probability", "score")
_RUNNABLE = ("python", "c", "sql", "spreadsheet")


def export_model(
    model: Model | DynamicsModel,
    to: str,
    *,
    output: str = "prediction",
    digits: int | None = None,
    name: str | None = None,
    dialect: str | None = None,
    table: str | None = None,
    columns: Sequence[str] | None = None,
) -> str:
    """The whole model as source text in one of `FORMATS`; a dialect's name also means SQL.

    With two classes, `output` can ask for the positive class's "probability", or for the
    formula's "score", in place of the predicted label.
    """
    texts = {"to": to, "output": output, "name": name, "dialect": dialect, "table": table}
    check_types(texts, {"text": texts})
    if digits is not None:
        check_whole_number("digits", digits, 1, 100)
    if columns is not None and (isinstance(columns, str) or not isinstance(columns, Iterable)):
        raise SemgpError(f"columns must be a list of the sheet's headers, not {columns!r}")
    if to in sql.DIALECTS and dialect in (None, to):
        to, dialect = "sql", to
    if to not in FORMATS:
        raise unknown("export format", to, [*FORMATS, *sql.DIALECTS])
    given = {"digits": digits, "name": name, "dialect": dialect, "table": table, "columns": columns}
    options: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    for option in options:
        if option not in FORMATS[to]:
            raise SemgpError(f"the option {option!r} does not apply to the {to} export")
    if isinstance(model, DynamicsModel):
        if output != "prediction":
            raise SemgpError(f"differential equations have no {output} to export")
        recipe = Recipe(model.expressions, model.time, states=model.states, inputs=model.inputs)
        options = {"name": "rates"} | options if "name" in FORMATS[to] else options
        if to == "array":
            return array_api.to_array_api(recipe, model.rates, **options)
    elif to == "array":
        return array_api.to_array_api(*_trainable(model, output), **options)
    else:
        recipe = recipe_of(model, output, is_runnable=to in _RUNNABLE)
        recipe = recipe.guarded() if to in _RUNNABLE else recipe
    if to == "sympy":
        from semgp.export.symbolic import to_script

        return to_script(recipe)
    if to == "spreadsheet":
        return spreadsheet.to_spreadsheet(recipe, options.get("columns", model.columns)) + "\n"
    writers: dict[str, Callable[..., str]] = {
        "text": text.to_plain_text,
        "latex": latex.to_equations,
        "python": python.to_python,
        "c": c.to_c,
        "sql": sql.to_query,
    }
    return writers[to](recipe, **options)


def recipe_of(model: Model, output: str = "prediction", is_runnable: bool = False) -> Recipe:
    if output not in OUTPUTS:
        raise unknown("output", output, OUTPUTS)
    front = model.fronts[0]
    recipe = Recipe(
        [front.best.expression],
        model.target,
        schema=model.schema,
        required=model.required_categories,
    )
    if output != "prediction" and len(model.classes) != 2:
        raise SemgpError(f"only a model of two classes can export a {output}")
    if model.task == "regression":
        return recipe
    if output == "score":
        return replace(recipe, target=output)
    if output == "probability":
        odds_against = (*_log_odds(front.best, is_runnable), NEG, EXP)
        return replace(recipe, scores=[(1.0, 1.0, *odds_against, ADD, DIV)], target=output)
    if len(model.classes) == 2:
        labels = (model.classes[1 - front.positive], model.classes[front.positive])
        return replace(recipe, labels=labels, threshold=front.best.threshold)
    scores = [_log_odds(each.best, is_runnable) for each in model.fronts]
    return replace(recipe, scores=scores, labels=model.classes)


def _trainable(model: Model, output: str) -> tuple[Recipe, list[Parametric]]:
    """A label has no gradient, so a classifier gives its log-odds unless asked otherwise."""
    recipe, formulas = recipe_of(model, output), []
    for front in model.fronts:
        formula = parametric_of(front, model)
        form = (*formula.form, Feature(model.exposure), MUL) if model.exposure else formula.form
        if model.classes and output != "score":
            form = front.best.calibration.applied_to(form)
        form = (1.0, 1.0, *form, NEG, EXP, ADD, DIV) if output == "probability" else form
        formulas.append(replace(formula, form=form))
    return recipe, formulas


def _log_odds(candidate: Candidate, is_runnable: bool) -> Expression:
    # Calibration can turn an infinite output, which has no prediction, into a finite number.
    output = (*candidate.expression, FINITE) if is_runnable else candidate.expression
    return candidate.calibration.applied_to(output)
