"""Fitting a template that has only parameters, and refitting a starting formula in the same way."""

import math
from dataclasses import replace

import numpy as np

from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression, Feature, substitute, tables_of
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import POW
from semgp.objectives.likelihoods import Objective
from semgp.selection.choosing import Scored
from semgp.selection.verdict import Verdict
from semgp.settings import Settings
from semgp.templates.starts import Optimum, ParameterSearch
from semgp.templates.template import MOST_PARAMETERS, Range, Template, table_over

_NATS_TO_FREE = 4.0


def parametric_of(template: Template, data: Dataset) -> tuple[Parametric, list[Range]]:
    """With an entry in each table for each category of `data`, and a range for each value."""
    filled: dict[Feature, Expression] = {
        each: (
            table_over(each.level.name, each.column, sorted(data.categories[each.column].values)),
        )
        for each in tables_of(template.form)
    }
    formula = Parametric(substitute(template.form, filled), dict.fromkeys(template.scalars, 0.0))
    names = formula.names
    if len(names) > MOST_PARAMETERS:
        raise SemgpError(
            f"the template has {len(names):,} parameters, counting each category's; "
            f"{MOST_PARAMETERS} is the limit"
        )
    for name in template.ranges:
        if "[" in name and name not in names:
            raise SemgpError(
                f"the parameter {name!r} names a category that the table does not have"
            )
    ranges = list(map(template.range_of, names))
    if (free := sum(each.low < each.high for each in ranges)) > data.rows:
        raise SemgpError(
            f"the template has {free} free parameters, and there are only {data.rows} rows"
        )
    return formula, ranges


def with_bounds_marked(formula: Parametric, ranges: dict[str, Range]) -> Parametric:
    values = dict(zip(formula.names, formula.values, strict=True))
    held = {
        name: "fixed" if each.low == each.high else "at bound"
        for name, each in ranges.items()
        if values[name] in (each.low, each.high)
    }
    return replace(formula, held={**formula.held, **held})


def check_fitted(optimum: Optimum) -> None:
    if optimum.deviance == math.inf:
        raise SemgpError(
            "no values were found at which the template is defined on every row, and within what "
            "the loss allows; check its logarithms, roots and divisions, or give starts"
        )


def fit_template(data: Dataset, settings: Settings, clock: Clock) -> tuple[list[Scored], Verdict]:
    formula, ranges = parametric_of(settings.template, data)
    best = ParameterSearch(formula, ranges, data, settings.objective, settings.seed).best(clock)
    check_fitted(best)
    formula = with_bounds_marked(best.formula, dict(zip(formula.names, ranges, strict=True)))
    if not settings.accepts(formula.expression, data):
        raise SemgpError(
            "the template's best fit breaks a constraint; bound its parameters so that it cannot"
        )
    remarks = [f"{name} ended at its bound." for name, x in formula.held.items() if x == "at bound"]
    if vague := [x for x, own in zip(formula.names, best.variances, strict=True) if own == np.inf]:
        remarks.append(f"These rows do not determine {', '.join(vague)}: other values fit as well.")
    named = {formula.expression: formula}
    verdict = Verdict(settings.objective, remarks=tuple(remarks), named=named)
    return [Scored(0.0, best.deviance, formula.expression)], verdict


def refitted(start: Expression, data: Dataset, objective: Objective) -> Expression:
    """Pi belongs to its form, and so do a 1 and a whole exponent unless the rows object."""
    formula = Parametric.naming(start, {each.column for each in data.features})
    values, exponents = (
        formula.values,
        {x for at, x in formula.places.items() if start[at + 1 : at + 2] == (POW,)},
    )
    if not values or len(values) > min(MOST_PARAMETERS, data.rows):
        return start

    def fit(is_strict: bool) -> Optimum:
        ranges = [
            Range(x, x, x)
            if abs(x) == math.pi
            or is_strict
            and (abs(x) == 1 or at in exponents and (2 * x).is_integer())
            else Range(x)
            for at, x in enumerate(values)
        ]
        return ParameterSearch(formula, ranges, data, objective).nearest(np.array(values))

    plain, freed = fit(True), fit(False)
    gain = data.rows / 2 * math.log((plain.deviance + 1e-20) / (freed.deviance + 1e-20))
    best = freed if gain > _NATS_TO_FREE else plain
    return best.formula.expression if best.deviance < math.inf else start
