"""What a model's report says of the chosen formulas' constants."""

import math
from typing import Any

from markupsafe import Markup

from semgp.export.mathml import to_mathml
from semgp.model.intervals import parameter_columns, parametric_of
from semgp.model.metrics import with_error
from semgp.model.model import Front, Model

_MOST_CONSTANTS = 200


def constants_of(front: Front, model: Model, digits: int | None) -> dict[str, Any] | None:
    """None for a formula with no constants, or with too many to list."""
    formula, columns = parametric_of(front, model), parameter_columns(front, model)
    if len(formula.scalars) > _MOST_CONSTANTS or not (formula.names or formula.functions):
        return None
    rows = list(rows_of_constants(columns).values())
    scalars, rest = rows[: len(formula.scalars)], iter(rows[len(formula.scalars) :])
    tables = [("Constant", dict(zip(formula.scalars, scalars, strict=True)), None)] * bool(scalars)
    for each in formula.tables:
        listed = {level: next(rest) for level in each.level.levels}
        other = "has no prediction" if each.fill is None else f"counts as {each.fill:g}"
        tables.append((f"{each.level.name} by {each.column}", listed, other))  # type: ignore[arg-type]
    return {
        "label": model.classes[front.positive] if len(model.fronts) > 1 else None,
        "maths": Markup(to_mathml(formula.form, digits)),
        "functions": {name: Markup(to_mathml(x, digits)) for name, x in formula.functions.items()},
        "tables": tables,
    }


def rows_of_constants(columns: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    """By name, as text: the value, its standard error and its interval."""
    keys = "name", "value", "std_error", "low", "high", "status"
    return {name: _cells(*rest) for name, *rest in zip(*map(columns.get, keys), strict=True)}


def _cells(value: float, error: float, low: float, high: float, status: str) -> tuple[str, ...]:
    if status != "fitted" or math.isnan(error):
        return with_error(value, math.nan), "", "" if status == "fitted" else status
    return (
        with_error(value, error),
        f"{error:.2g}",
        f"{with_error(low, error)} to {with_error(high, error)}",
    )
