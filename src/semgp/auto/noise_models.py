"""Finding out which noise a table has: one archive for each kind, and the rule for which leads."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from semgp.auto import tuning
from semgp.auto.archive import Archive
from semgp.expressions.expression import Expression
from semgp.objectives.constants import free_places


def share_formulas(archives: Sequence[Archive], sums: Iterable[Expression]) -> None:
    """Fit the best formulas under every noise model, so that their scores can be compared."""
    is_small = archives[0].selection.data.rows <= tuning.SMALL_TABLE
    count, steps = (tuning.SHARED_FORMULAS, tuning.ROUGH_STEPS) if is_small else (1, 2)
    sources = [sums, *(each.formulas for each in archives)]
    shared = [each for source in sources for _, each in zip(range(count), source, strict=False)]
    for archive in archives:
        for formula in dict.fromkeys(shared):
            archive.refit(formula, steps)


def leading_place(
    archives: Sequence[Archive], beats_reference: Callable[[Expression], bool]
) -> int:
    """That of the archive with the best score. The first is under constant noise.

    A formula that is wrong leaves errors that look like another kind of noise, and following those
    costs accuracy. So short of an overwhelming lead or a much simpler law, the other kind's best
    formula must agree with least squares, and the reference model must not improve on it.
    """
    plain, data = archives[0].best, archives[0].selection.quick.data
    overwhelming = tuning.OVERWHELMING_NOISE_LEAD * data.rows * data.independence
    for place in sorted(range(len(archives)), key=lambda at: archives[at].best.cost):
        best = archives[place].best
        fits_well = archives[place].unexplained < tuning.NOISY
        is_telling = fits_well or archives[place].selection.objective.sets_rows_aside
        is_simpler_law = archives[place].unexplained < tuning.SURELY_A_LAW and len(
            best.expression
        ) < tuning.SIMPLER * len(plain.expression)
        if place == 0 or is_simpler_law or (is_telling and plain.cost - best.cost > overwhelming):
            return place
        formulas = plain.expression, best.expression
        squares = data.unit_weights * ((data.evaluate(formulas) - data.y) / data.spread) ** 2
        # Least squares can remove about as many of the largest errors as it has constants.
        excusable = np.sort(squares[1])[::-1][: 1 + max(len(free_places(f)) for f in formulas)]
        if squares[1].sum() - squares[0].sum() <= excusable.sum() and beats_reference(formulas[1]):
            return place
    return 0
