"""A formula's `Uncertainty` in a model file."""

from types import NoneType
from typing import Any

from semgp.expressions.expression import Expression, expand, features_of
from semgp.expressions.parametric import Parametric
from semgp.expressions.parsing import parse
from semgp.expressions.printing import to_text
from semgp.model.fields import are_numbers, field, is_number, number, one_of, require
from semgp.model.model import Scatter, Uncertainty
from semgp.model.scatter import DISTRIBUTIONS, GRID

_HELD = "rounded", "fixed", "at bound", "undetermined"


def uncertainty_record(known: Uncertainty) -> dict[str, Any]:
    formula = known.formula
    return {
        "form": to_text(expand(formula.form)),
        "values": formula.scalars,
        "held": formula.held,
        "functions": {name: to_text(expand(each)) for name, each in formula.functions.items()},
        "errors": known.errors,
        "root": known.root,
        "freedom": known.freedom,
        "scatter": known.scatter and known.scatter._asdict(),
        "weighted_scatter": known.weighted_scatter and known.weighted_scatter._asdict(),
    }


def read_uncertainty(record: Any, columns: set[str]) -> Uncertainty:
    values, held, functions = (field(record, key, dict) for key in ("values", "held", "functions"))
    require(all(map(is_number, values.values())), "values")
    require(all(each in _HELD for each in held.values()), "held")
    form = _formula(field(record, "form", str), columns | set(values))
    found = {name: _formula(field(functions, name, str), columns) for name in functions}
    formula = Parametric(form, {name: float(each) for name, each in values.items()}, held, found)
    require(all(each.column in columns for each in features_of(formula.expression)), "form")
    errors, root = field(record, "errors", list), field(record, "root", list)
    require(are_numbers(errors, len(formula.names)), "errors")
    require(len(root) in (len(values), len(errors)), "root")
    require(all(type(each) is list and are_numbers(each, len(root[0])) for each in root), "root")
    scatters = (
        _scatter(field(record, key, dict, NoneType)) for key in ("scatter", "weighted_scatter")
    )
    return Uncertainty(formula, tuple(errors), tuple(map(tuple, root)), _freedom(record), *scatters)


def _formula(text: str, names: set[str]) -> Expression:
    expression = parse(text)
    require(all(each.column in names for each in features_of(expression)), "form")
    return expression


def _freedom(record: Any) -> float:
    require(number(record, "freedom") > 0, "freedom")
    return number(record, "freedom")


def _scatter(record: Any) -> Scatter | None:
    if record is None:
        return None
    require(are_numbers(field(record, "corrections", list), len(GRID)), "corrections")
    require(number(record, "dispersion") >= 0, "dispersion")
    return Scatter(
        one_of(record, "distribution", *DISTRIBUTIONS),
        number(record, "dispersion"),
        _freedom(record),
        number(record, "stretch"),
        tuple(record["corrections"]),
    )
