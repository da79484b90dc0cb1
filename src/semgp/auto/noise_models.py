"""Finding out which noise a table has: one archive for each kind, and the rule for which leads."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from semgp.auto import tuning
from semgp.auto.archive import Archive
from semgp.data.dataset import spread_of
from semgp.expressions.expression import Expression, features_of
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
    costs accuracy. So short of plain evidence, the other kind's best formula must agree with least
    squares, and the reference model must not improve on it.
    """
    plain = archives[0]
    for place in sorted(range(len(archives)), key=lambda at: archives[at].best.cost):
        other = archives[place]
        if place and _only_approximates(other, plain):
            continue
        if place == 0 or _is_a_simpler_law(other, plain) or _is_overwhelming(other, plain):
            return place
        if _agrees_with_least_squares(other, plain) and beats_reference(other.best.expression):
            return place
    return 0


def _errors(archive: Archive) -> np.ndarray:
    data = archive.selection.quick.data
    errors = (data.evaluate([archive.best.expression])[0] - data.y) / data.spread
    return errors * np.sqrt(data.unit_weights)


def _is_a_simpler_law(other: Archive, plain: Archive) -> bool:
    is_simpler = len(other.best.expression) < tuning.SIMPLER * len(plain.best.expression)
    return is_simpler and other.unexplained < tuning.SURELY_A_LAW


def _is_overwhelming(other: Archive, plain: Archive) -> bool:
    data, objective = other.selection.quick.data, other.selection.objective
    lead = (plain.best.cost - other.best.cost) / (data.rows * data.independence)
    fits_well = objective.sets_rows_aside or other.unexplained < tuning.NOISY
    return fits_well and lead > tuning.OVERWHELMING_NOISE_LEAD


def _only_approximates(other: Archive, plain: Archive) -> bool:
    """Whether it is too long for a law, on a table of many columns that least squares fits well.

    Its largest errors are then likelier to be the hardest rows than to be noise.
    """
    is_wide = len(other.selection.data.features) > tuning.LAB_COLUMNS
    is_long = len(other.best.expression) > tuning.LONGEST_LAW
    return is_wide and is_long and plain.unexplained < tuning.NOISY


def _agrees_with_least_squares(other: Archive, plain: Archive) -> bool:
    """Least squares can remove about as many of the largest errors as it has constants."""
    squares = _errors(other) ** 2
    constants = max(len(free_places(each.best.expression)) for each in (other, plain))
    return bool(np.sort(squares)[::-1][1 + constants :].sum() <= (_errors(plain) ** 2).sum())


def leaves_noise(archive: Archive) -> bool:
    """Whether the best formula's errors look like noise, and not like what a wrong form leaves.

    A wrong form's errors have a long tail, or are alike on neighbouring rows.
    """
    scorer, formula = archive.selection.quick, archive.best.expression
    data = scorer.data.take(slice(tuning.NOISE_TEST_ROWS))
    if len(features_of(formula)) == 0:
        return False
    with np.errstate(all="ignore"):
        (outputs,) = data.evaluate([formula])
        errors = (data.y - outputs) * np.sqrt(
            data.unit_weights / scorer.objective.variance(outputs)
        )
        errors = (errors - errors.mean()) / spread_of(errors)
        ranks = data.with_features(features_of(formula)).X.argsort(axis=0).argsort(axis=0)
        neighbours = KDTree(ranks).query(ranks, 2)[1][:, 1]
        alike = np.mean(errors * errors[neighbours])
        return bool(np.mean(errors**4) < tuning.NOISE_KURTOSIS and alike < tuning.NOISE_ALIKE)
