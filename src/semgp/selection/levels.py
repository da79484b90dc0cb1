"""A text column as one term: a table with an effect for each of its categories.

The effects are random effects. They are shrunk towards 0, the more so for a category of few rows,
by a variance that the evidence sets for each column.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from semgp.constraints import Bounded
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression, Feature, Table, substitute, tables_of
from semgp.expressions.primitives import MUL
from semgp.objectives.constants import free_places, slopes_at
from semgp.objectives.likelihoods import Normal, Objective
from semgp.selection.choosing import FINAL_ROWS, Scored, Scorer, choose
from semgp.selection.verdict import Verdict
from semgp.settings import Settings

LEAST_LEVELS, _MOST_LEVELS = 4, 1200  # in one table, and in all of them together
_STANDING_OUT = 2  # categories; if no more than these differ from the rest, indicators serve
_SCREENED, _SIGNIFICANT = 1.0, 2.5  # standard deviations above what chance gives
_ADJUSTED_COLUMNS, _BENT_COLUMNS, _KNOTS = 40, 10, (0.15, 0.4, 0.65, 0.85, 0.96)
_VARIANCE_STEPS, _NEWTON_STEPS, _REFITS, _SETTLED = 4, 3, 8, 0.01
_FACTORS_GAIN = 0.8  # effects multiply if that leaves less than this share of the squared error


class _Solution(NamedTuple):
    weights: np.ndarray  # of the dense columns
    effects: list[np.ndarray]
    scores: list[np.ndarray]  # each effect's distance from the median, in standard errors
    fitted: np.ndarray


def _solve(
    near: Dataset,
    dense: np.ndarray,
    tables: Sequence[Feature],
    slopes: np.ndarray,
    objective: Objective,
) -> _Solution:
    """Weighted least squares for `near.y`, with MacKay's updates of the tables' variances.

    `slopes` has a row for each table: what one unit of its effect adds on each row.
    """
    w, sizes = near.unit_weights, [len(each.level.levels) for each in tables]
    firsts, rows = np.cumsum([0, *sizes]), np.arange(near.rows)
    entries = np.array([near.categories[each.column].entries_in(each) for each in tables])
    cells = (
        (slopes * (entries >= 0)).ravel(),
        (np.tile(rows, len(tables)), (entries.clip(0) + firsts[:-1, None]).ravel()),
    )
    levels = sparse.csr_array(cells, shape=(near.rows, firsts[-1]))
    weighted, rooted = levels.multiply(w[:, None]).T.tocsr(), dense * np.sqrt(w)[:, None]
    across = weighted @ dense
    gram = np.block([[(weighted @ levels).toarray(), across], [across.T, rooted.T @ rooted]])
    moments, own = np.r_[weighted @ near.y, (w * near.y) @ dense], gram.diagonal().copy()
    spans = [slice(*each) for each in zip(firsts, firsts[1:], strict=False)]
    ridge = 1e-11 * own + 1e-300
    ridge[: firsts[-1]] = (
        np.repeat(
            [
                np.median(own[each]) / near.rows * size
                for each, size in zip(spans, sizes, strict=True)
            ],
            sizes,
        )
        + 1e-300
    )
    for _ in range(_VARIANCE_STEPS):
        root = lapack.dtrtri(np.linalg.cholesky(gram + np.diag(ridge)), lower=1)[0]
        solved, determined = root.T @ (root @ moments), 1 - ridge * (root**2).sum(axis=0)
        fitted = levels @ solved[: firsts[-1]] + dense @ solved[firsts[-1] :]
        noise = float(w @ (near.y - fitted) ** 2) / max(near.rows - determined.sum(), 1)
        noise = noise if objective.has_free_scale else 1 / cast(np.ndarray, near.weights).mean()
        for each in spans:
            wanted = (
                noise * max(determined[each].sum(), 1e-3) / (solved[each] @ solved[each] + 1e-300)
            )
            ridge[each] = np.clip(
                wanted, 1e-11 * own[each].max() + 1e-300, 1e6 * own[each].max() + 1e-300
            )
    effects = [solved[each] for each in spans]
    raw = [solved[x] * (1 + ridge[x] / (own[x] + 1e-300)) * (own[x] > 0) for x in spans]
    scores = [
        (x - np.median(x)) * np.sqrt(own[span] / (noise + 1e-20 * (x @ x) + 1e-300))
        for x, span in zip(raw, spans, strict=True)
    ]
    return _Solution(solved[firsts[-1] :], effects, scores, fitted)


def _excess(scores: np.ndarray, left_out: int = 0) -> float:
    """By how many standard deviations their squares pass what chance gives, without the largest."""
    squares = np.sort(scores[scores != 0] ** 2)[::-1][left_out:]
    return float((squares.sum() - len(squares)) / np.sqrt(2 * len(squares) + 1))


def _basis(data: Dataset) -> np.ndarray:
    """A constant, the columns and some bends in them, for the effects to be adjusted by."""
    standard = (data.X - data.X.mean(axis=0)) / (data.X.std(axis=0) + 1e-300)
    order = (-abs((data.y - data.mean) @ standard)).argsort(kind="stable")
    kept = standard[:, order[: min(_ADJUSTED_COLUMNS, data.rows // 8)]].astype(np.float64)
    bent = [each for each in kept.T if len(np.unique(each[:200])) > len(_KNOTS)]
    bent = bent[: min(_BENT_COLUMNS, data.rows // (16 * len(_KNOTS)))]
    bends = [np.maximum(each - knot, 0) for each in bent for knot in np.quantile(each, _KNOTS)]
    bends += [each**2 for each in bent] + [np.log(each - each.min() + 0.5) for each in bent]
    return np.column_stack([np.ones(data.rows), kept, *bends])


def with_level_tables(data: Dataset, settings: Settings, indicated: Sequence[str] = ()) -> Dataset:
    """With a table in place of the indicators of each column whose categories differ widely.

    The `indicated` columns keep their indicators, as do those that a starting formula names.
    """
    objective, sample = settings.objective, data.sample(FINAL_ROWS, 0)
    given = set(indicated) | {
        each.column
        for start in settings.starting_formulas
        for each in start
        if isinstance(each, Feature)
    }
    columns = [
        x
        for x, own in data.categories.items()
        if len(own.values) >= LEAST_LEVELS and x not in given
    ]
    if not columns or not np.ptp(sample.y):
        return data
    dense = _basis(sample.with_features([x for x in data.features if x.column not in columns]))
    kept, fitted = _tables_for(sample, dense, columns, objective)
    if objective.has_free_scale and not objective.has_link and sample.y.min() > 0:
        factors, logs = _tables_for(replace(sample, y=np.log(sample.y)), dense, columns, Normal())
        product = np.exp(logs) * sample.y.sum() / np.exp(logs).sum()
        errors = [sample.unit_weights @ (each - sample.y) ** 2 for each in (product, fitted)]
        if errors[0] < _FACTORS_GAIN * errors[1]:
            kept = [
                _holding(
                    x._replace(level=x.level._replace(name="factor"), fill=1.0),
                    np.exp(x.level.values),
                )
                for x in factors
            ]
    replaced = {each.column for each in kept}
    others = [x for x in data.features if x.column not in replaced or x.kind != "equals"]
    return data.with_features([*others, *kept])


def _tables_for(
    data: Dataset, dense: np.ndarray, columns: Sequence[str], objective: Objective
) -> tuple[list[Feature], np.ndarray]:
    """Those that are worth having, and the outputs of the model that they come from."""
    outputs = np.full(data.rows, objective.link(data.mean))
    tables = _screened(objective.linearised_at(outputs, data), dense, columns)
    is_curved = objective.has_link or not objective.has_free_scale
    for _ in range(0 if not tables else _NEWTON_STEPS if is_curved else 1):
        near = objective.linearised_at(outputs, data)
        found = _solve(near, dense, tables, np.ones((len(tables), data.rows)), objective)
        outputs = outputs + (found.fitted - outputs).clip(-2, 2) if is_curved else found.fitted
    kept = [
        _holding(table, found.effects[at])
        for at, table in enumerate(tables)
        if _excess(found.scores[at], min(_STANDING_OUT, len(table.level.levels) // 4))
        > _SIGNIFICANT
    ]
    return kept, outputs


def _screened(near: Dataset, dense: np.ndarray, columns: Sequence[str]) -> list[Feature]:
    """Empty tables for the columns that may matter, the likeliest first, up to the limit."""
    w, roots = near.unit_weights, np.sqrt(near.unit_weights)
    rooted = dense * roots[:, None]
    errors = near.y - dense @ np.linalg.lstsq(rooted.T @ rooted, (roots * near.y) @ rooted)[0]
    noise, excess = float(w @ errors**2) / near.rows + 1e-300, {}
    for column in columns:
        codes = near.categories[column].codes + 1
        sums, totals = (np.bincount(codes, each)[1:] for each in (w * errors, w))
        excess[column] = _excess(sums / np.sqrt(noise * totals + 1e-300))
    tables, room = [], _MOST_LEVELS
    for column in sorted(columns, key=lambda each: -excess[each]):
        levels = tuple(sorted(near.categories[column].values))
        if len(levels) <= room and (excess[column] > _SCREENED or len(columns) <= LEAST_LEVELS):
            tables.append(
                Feature(column, "table", Table("effect", levels, (0.0,) * len(levels)), 0.0)
            )
            room -= len(levels)
    return tables


def _holding(table: Feature, values: np.ndarray) -> Feature:
    return table._replace(level=table.level._replace(values=tuple(values.tolist())))


def with_tables_refitted(
    candidates: list[Scored], verdict: Verdict, data: Dataset, settings: Settings, clock: Clock
) -> list[Scored]:
    """The front, with each table fitted within its own formula.

    On a noisy table the other constants may be shrunk, so they and the costs stay as they are.
    """
    if not any(each.kind == "table" for each in data.features) or verdict.objective is None:
        return candidates
    objective, is_noisy = verdict.objective, verdict.optimism is not None
    front, sample = set(choose(candidates)[0]), data.sample(FINAL_ROWS, 0)
    misfit, refitted = Scorer(sample, objective, 1.0).misfit, list[Scored]()
    for each in sorted((x for x in candidates if x.expression in front), key=lambda x: x.cost):
        formula = best = each.expression
        if (
            tables_of(formula)
            and (objective.is_quadratic or objective.fits_the_mean)
            and not (refitted and clock.expired)
        ):
            before = least = objective.fitter(sample).deviance(formula)
            for step in range(1 if is_noisy else _REFITS):
                trial = _newton_step(
                    best, sample, objective, [] if is_noisy else free_places(best), step == 0
                )
                rows = sample.covering([trial])
                deviance = objective.fitter(rows).deviance(trial)
                is_safe = Bounded().accepts(trial, rows) or not Bounded().accepts(formula, data)
                # The first step may raise the deviance, by restoring shrinkage that a weight undid.
                if not (
                    deviance < least * (1 if step else 1.1)
                    and is_safe
                    and settings.accepts(trial, data)
                ):
                    break
                best, gain, least = trial, 1 - deviance / (least + 1e-300), deviance
                if gain < _SETTLED:
                    break
            if not is_noisy:
                constants = len(free_places(formula))
                each = each._replace(
                    cost=each.cost + misfit(least, constants) - misfit(before, constants),
                    deviance=least,
                )
        refitted.append(each._replace(expression=_without_factors(best)))
    return refitted


def _newton_step(
    formula: Expression, data: Dataset, objective: Objective, free: list[int], is_first: bool
) -> Expression:
    tables, rows = tables_of(formula), data.covering([formula])
    places = [at for at, node in enumerate(formula) if at in free or node in tables]
    outputs, slopes = slopes_at(formula, places, rows)
    by_table = np.array([slopes[[formula[at] == x for at in places]].sum(axis=0) for x in tables])
    centres = np.array([each.fill or 0.0 for each in tables])
    held = (rows.X[:, [rows.features.index(each) for each in tables]] - centres).T
    # A category whose entry is poor would be set aside whole, and never mended.
    near = rows if objective.sets_rows_aside and is_first else objective.linearised(rows, formula)
    near = replace(near, y=near.y - outputs + (by_table * held).sum(axis=0))
    try:
        found = _solve(near, slopes[[at in free for at in places]].T, tables, by_table, objective)
    except np.linalg.LinAlgError:  # some slope is undefined or huge
        return formula
    nodes = list(formula)
    for at, change in zip(free, found.weights.tolist(), strict=True):
        nodes[at] = cast(float, nodes[at]) + change
    return substitute(
        tuple(nodes),
        {
            x: (_holding(x, y + (x.fill or 0.0)),)
            for x, y in zip(tables, found.effects, strict=True)
        },
    )


def _without_factors(formula: Expression) -> Expression:
    """A table that stands once takes in the constant that multiplies it."""
    for table in tables_of(formula):
        at = formula.index(table)
        factor = formula[at - 1]
        if (
            at
            and formula.count(table) == 1
            and formula[at + 1 : at + 2] == (MUL,)
            and isinstance(factor, float)
            and not table.fill
        ):
            scaled = _holding(table, factor * np.array(table.level.values))
            formula = (*formula[: at - 1], scaled, *formula[at + 2 :])
    return formula
