"""The end of the default search: final constants and scores for the formulas that it found."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from semgp.auto import tuning
from semgp.auto.archive import Archive
from semgp.auto.distillation import Distillation
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression
from semgp.objectives.constants import free_places
from semgp.objectives.score import complexity
from semgp.selection.choosing import NEARLY_EXACT, ModelSelection, Scored, best_of
from semgp.selection.pruning import without_weak_sines
from semgp.selection.rounding import round_constants


def finalists(
    selection: ModelSelection, formulas: Iterable[Expression], is_rough: bool, clock: Clock
) -> list[Scored]:
    """Scored on the final rows, with their constants refitted there if they were `is_rough`.

    On a small table they all get their maximum-likelihood constants. The best formula must come
    first, since a deadline spares the others their refit.
    """
    is_small, scored = selection.data.rows <= tuning.SMALL_TABLE, list[Scored]()
    for formula in formulas:
        forms = [formula := without_weak_sines(selection, formula)]
        if is_small and not (scored and clock.expired):
            forms = [selection.final.refit(formula, tuning.SMALL_TABLE_STEPS).expression]
        elif is_rough and not (scored and clock.expired):
            forms.insert(0, selection.final.refit(formula, tuning.FINAL_STEPS).expression)
        best = best_of(selection.assess(selection.tidy(each)) for each in forms)
        # A refit may turn a weight against a constraint.
        is_lost = best.cost == math.inf and not selection.keeps_to_constraints(best.expression)
        scored.append(selection.assess(selection.tidy(formula)) if is_lost else best)
    return scored


def law_behind(candidates: Sequence[Scored], plain: ModelSelection) -> Expression | None:
    """A far shorter formula than the best, if all that the rest adds is a small, smooth error.

    Numerical derivatives and integrals have such errors. They are no noise, so every added term
    is significant, and none is part of the law. `plain` selects by least squares.
    """
    best, data, scorer = best_of(candidates).expression, plain.data, plain.final

    def unexplained(formula: Expression) -> float:
        return scorer.unexplained(scorer.fitter.deviance(formula))

    # Many constants can follow a smooth error further than a rounded target would allow.
    is_plain = len(free_places(best)) <= tuning.MOST_EXACT_CONSTANTS
    exact = NEARLY_EXACT if is_plain else tuning.EXACT_IN_FLOAT64
    if data.rows <= tuning.SMALL_TABLE or not exact < unexplained(best) < tuning.ALL_BUT_EXACT:
        return None

    def has_smooth_errors(formula: Expression) -> bool:
        signs = np.sign(data.evaluate([formula])[0] - data.y)
        return bool(np.mean(signs[1:] == signs[:-1]) >= tuning.SMOOTH_ERRORS)

    # A formula that is too long for a law may have followed the smooth error down to its noise.
    longest = tuning.MOST_EXACT_NODES if is_plain else tuning.LONGEST_LAW
    if not (is_smooth := has_smooth_errors(best)) and len(best) <= longest:
        return None
    for formula in sorted((each.expression for each in candidates), key=complexity):
        if (
            complexity(formula) < tuning.FAR_SHORTER * complexity(best)
            and unexplained(formula) < tuning.ALL_BUT_EXACT
            and (is_smooth or has_smooth_errors(formula))
        ):
            # Smooth errors make many rows worth no more than a few.
            rounded = round_constants(plain.on_sample(tuning.SMOOTH_ERROR_ROWS), formula)
            return plain.tidy(scorer.refit(rounded, tuning.FINAL_STEPS).expression)
    return None


def under_other_noise(archives: Sequence[Archive], leader: Archive, least: float) -> list[Scored]:
    """Possible rivals from the noise models that do not lead. None costs less than `least`."""
    if leader.is_exact or leader.selection.data.rows > tuning.SMALL_TABLE:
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

    Their costs are shifted so that the best is ahead of `rival`, which is itself among them, and
    as far ahead of a constant as the reference model is.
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
    constant = selection.assess(selection.final.constant)
    shift = min(rival.cost - 1, constant.cost - distillation.reference.gain) - least
    return [each._replace(cost=cost + shift) for cost, each in scored], is_shrunk
