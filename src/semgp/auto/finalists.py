"""The end of the default search: final constants and scores for the formulas that it found."""

import math
from collections.abc import Iterable, Sequence

from semgp.auto import tuning
from semgp.auto.archive import Archive
from semgp.auto.distillation import Distillation
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression
from semgp.selection.choosing import ModelSelection, Scored, best_of


def finalists(
    selection: ModelSelection, formulas: Iterable[Expression], is_rough: bool, clock: Clock
) -> list[Scored]:
    """Scored on the final rows, with their constants refitted there if they were `is_rough`.

    On a small table they all get their maximum-likelihood constants. The best formula must come
    first, since a deadline spares the others their refit.
    """
    is_small, scored = selection.data.rows <= tuning.SMALL_TABLE, list[Scored]()
    for formula in formulas:
        forms = [formula]
        if is_small and not (scored and clock.expired):
            forms = [selection.final.refit(formula, tuning.SMALL_TABLE_STEPS).expression]
        elif is_rough and not (scored and clock.expired):
            forms.insert(0, selection.final.refit(formula, tuning.FINAL_STEPS).expression)
        scored.append(best_of(selection.assess(selection.tidy(each)) for each in forms))
    return scored


def under_other_noise(archives: Sequence[Archive], leader: Archive, least: float) -> list[Scored]:
    """Possible rivals from the noise models that do not lead. None costs less than `least`."""
    if leader.selection.data.rows > tuning.SMALL_TABLE:
        return []
    scored = (
        each.selection.assess(formula)
        for each in archives
        if each is not leader
        for formula in each.formulas[: tuning.SHARED_FORMULAS]
    )
    return [each for each in scored if each.cost > least]


def distilled_finalists(
    selection: ModelSelection, distillation: Distillation, rival: Scored
) -> tuple[list[Scored], bool]:
    """The distilled formulas, and whether the best has constants that are shrunk.

    Their costs are shifted so that the best is ahead of `rival`, which is itself among them.
    """
    pairs = sorted(distillation.formulas(rival.expression), key=lambda pair: pair[0])
    scored = [(cost, selection.assess(selection.tidy(formula))) for cost, formula in pairs]
    scored = [(cost, each) for cost, each in scored if each.cost < math.inf]
    (least, best), is_shrunk = scored[0], scored[0][1].expression != rival.expression
    if is_shrunk and selection.data.rows <= tuning.SMALL_TABLE:
        fit = selection.final.refit(best.expression, tuning.SMALL_TABLE_STEPS)
        likeliest = selection.assess(selection.tidy(fit.expression))
        is_as_near = (
            distillation.cost(likeliest.expression, rival.expression) < least + tuning.SAME_FIT
        )
        if likeliest.cost < math.inf and (is_as_near or distillation.is_lab_table):
            scored[0], is_shrunk = (least, likeliest), False
    return [each._replace(cost=rival.cost - 1 + cost - least) for cost, each in scored], is_shrunk
