"""The whole model in the maths that `Formula.parse` reads."""

from semgp.export.cells import reading_notes
from semgp.export.recipe import Label, Recipe
from semgp.expressions.expression import expand
from semgp.expressions.printing import meanings, to_text
from semgp.expressions.syntax import column_text, quote, visible


def to_plain_text(recipe: Recipe, digits: int | None = None) -> str:
    formulas = [to_text(expand(score), digits) for score in recipe.scores]
    target = column_text(recipe.target)
    labels = [_label(label) for label in recipe.labels]
    if recipe.states:
        rates = (f"d{_name(each)}/d{_name(recipe.target)}" for each in recipe.states)
        lines = [f"{rate} = {text}" for rate, text in zip(rates, formulas, strict=True)]
    elif not labels:
        lines = [f"{target} = {formulas[0]}"]
    elif recipe.has_threshold:
        threshold = to_text((recipe.threshold,), digits)
        lines = [f"score = {formulas[0]}"]
        lines.append(f"{target} = {labels[1]} if score >= {threshold}, otherwise {labels[0]}")
    else:
        lines = [f"score({label}) = {text}" for label, text in zip(labels, formulas, strict=True)]
        lines.append(f"{target} = the class with the highest score")
    notes = [
        visible(f"{column_text(name)} is {note}.") for name, note in reading_notes(recipe).items()
    ]
    return "\n".join([*lines, *meanings(recipe.scores), *notes, ""])


def _name(column: str) -> str:
    return column if len(column) == 1 and column.isalpha() else f"({column_text(column)})"


def _label(label: Label) -> str:
    return quote(label, '"') if isinstance(label, str) else str(label)
