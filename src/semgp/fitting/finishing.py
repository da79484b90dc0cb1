"""What a user asked of the finished formulas: columns that must appear, bounds, and their own."""

import math
from dataclasses import replace

from semgp.data.dataset import Dataset
from semgp.evaluation.slopes import stays_within
from semgp.expressions.expression import Expression, features_of
from semgp.expressions.primitives import ADD, MAX, MIN, MUL
from semgp.expressions.simplify import simplify
from semgp.objectives.constants import free_places
from semgp.selection.choosing import FINAL_ROWS, Scored, Scorer, form_of
from semgp.selection.verdict import Verdict
from semgp.settings import Settings
from semgp.templates.fitting import refitted

_TOKEN_WEIGHT = 1e-6  # in the target's deviations, for a column that can do no good


def lacking(formula: Expression, settings: Settings) -> list[str]:
    used = {each.column for each in features_of(formula)} if settings.required_columns else ()
    return [column for column in settings.required_columns if column not in used]


def with_required_columns(
    candidates: list[Scored], verdict: Verdict, data: Dataset, settings: Settings
) -> list[Scored]:
    """Each formula gets a linear term for each required column that it lacks."""
    if verdict.objective is None or not settings.required_columns:
        return candidates
    objective, sample, completed = verdict.objective, data.sample(FINAL_ROWS, 0), []
    for each in (each for each in candidates if each.cost < math.inf):
        columns, formula = lacking(each.expression, settings), each.expression
        added = [x for x in data.features if x.column in columns and x.kind != "missing"]
        # The indicators of one column add up to a constant.
        added = [
            x
            for x, after in zip(added, [*added[1:], None], strict=False)
            if x.kind != "equals"
            or (after and after.column == x.column)
            or sum(y.column == x.column for y in added) == 1
        ]
        if added:
            scorer = Scorer(sample.covering([formula, tuple(added)]), objective, 1.0)
            unit = _TOKEN_WEIGHT * objective.standard_scale(sample)[1]
            spans = [float(high - low) or 1.0 for low, high in sample.with_features(added).ranges]
            tokens = [
                (
                    *formula,
                    *(
                        x
                        for span, column in zip(spans, added, strict=True)
                        for x in (sign * unit / span, column, MUL, ADD)
                    ),
                )
                for sign in (1, -1)
            ]
            start = (*tokens[0], unit, ADD)
            free = (
                free_places(start)
                if verdict.optimism is None
                else [x for x in free_places(start) if x >= len(formula)]
            )
            forms = (scorer.fitter.fit(start, free).expression, *tokens)
            simple = (simplify(x, data.positive_features, data.features) for x in forms)
            allowed = (x for x in simple if not lacking(x, settings) and settings.accepts(x, data))
            if (whole := next(allowed, None)) is None:
                continue
            before, after = (scorer.fitter.deviance(x) for x in (formula, whole))
            change = scorer.cost(whole, after) - scorer.cost(formula, before)
            each = Scored(each.cost + change, after, whole)
        completed.append(each)
    return completed


def clamps_for(formula: Expression, data: Dataset, bounds: tuple[float, float]) -> Expression:
    """The nodes to follow a formula, for each bound that it is not proved to keep to."""
    low, high = bounds
    nodes: Expression = ()
    for limits, clamp in ((low, math.inf), (low, MAX)), ((-math.inf, high), (high, MIN)):
        if math.isfinite(clamp[0]):
            rows = data.covering([formula])
            nodes += (
                () if stays_within(formula, rows.features, rows.widened_ranges, limits) else clamp
            )
    return nodes


def clamped(
    candidates: list[Scored], verdict: Verdict, data: Dataset, bounds: tuple[float, float]
) -> tuple[list[Scored], Verdict]:
    if not any(map(math.isfinite, bounds)):
        return candidates, verdict

    def held(formula: Expression) -> Expression:
        if len(formula) == 1 and isinstance(formula[0], float) and formula not in verdict.named:
            return (min(max(formula[0], bounds[0]), bounds[1]),)
        return (*formula, *clamps_for(formula, data, bounds))

    named = [
        replace(x, form=(*x.form, *clamps_for(x.expression, data, bounds)))
        for x in verdict.named.values()
    ]
    return (
        [
            each._replace(expression=held(each.expression))
            for each in candidates
            if each.cost < math.inf
        ],
        replace(
            verdict, rivals=tuple(map(held, verdict.rivals)), named={x.expression: x for x in named}
        ),
    )


def with_kept_formulas(
    front: list[Expression], verdict: Verdict, data: Dataset, settings: Settings
) -> tuple[list[Expression], list[Expression]]:
    """The front with the user's own formulas in their places, and those formulas.

    One that breaks a constraint is left out.
    """
    front, kept = list(front), []
    for start in settings.kept_formulas:
        if verdict.objective is not None:
            start = refitted(start, data, verdict.objective.for_templates().prepared_for(data))
        if lacking(start, settings) or not settings.accepts(start, data):
            continue
        start = (*start, *clamps_for(start, data, settings.bounds))
        kept.append(next((each for each in front if form_of(each) == form_of(start)), start))
        if kept[-1] not in front:
            is_by_size = verdict.objective is not None
            front.insert(sum(len(x) <= len(start) or not is_by_size for x in front), start)
    return front, kept
