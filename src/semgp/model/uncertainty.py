"""Standard errors of a formula's constants, and the scatter of the rows about it.

The formula is linearised in its constants, and its form is taken as given.
"""

import math
from dataclasses import replace

import numpy as np

from semgp.data.dataset import Dataset
from semgp.data.independence import independence
from semgp.expressions.expression import features_of
from semgp.expressions.parametric import Parametric
from semgp.model.model import Scatter, Uncertainty
from semgp.model.scatter import scatter_of
from semgp.objectives.constants import slopes_at
from semgp.objectives.likelihoods import Objective
from semgp.structures.magnitude import is_extreme

MOST_CONSTANTS = 500
_RANK_TOLERANCE, _SHARE_IN_NULL_SPACE = 1e-11, 1e-5
_SCATTERED_ROWS = 4096
_WELL_CONDITIONED = 1e-7  # the least eigenvalue of a scaled Gram matrix that keeps enough digits


def slopes_of(
    formula: Parametric, data: Dataset, joint: int
) -> tuple[np.ndarray, np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """The outputs, and their derivatives by the first `joint` values, as an array (values, rows).

    For each table past those, it gives each row's place in `values`, or -1, and its derivative.
    """
    expression, places = formula.expression, formula.places
    rows = data.with_features(features_of(expression))
    outputs, by_place = slopes_at(expression, list(places), rows)
    if not formula.tables and len(places) == joint and list(places.values()) == list(range(joint)):
        return outputs, by_place, []
    slopes, apart = np.zeros((joint, data.rows)), []
    for start in dict.fromkeys(places.values()):
        total = by_place[[each == start for each in places.values()]].sum(axis=0)
        leaf = next(formula.form[at] for at, each in places.items() if each == start)
        if leaf not in formula.tables:
            slopes[start] = total
            continue
        entries = data.categories[leaf.column].entries_in(leaf)
        if start < joint:
            known = np.flatnonzero(entries >= 0)
            slopes[start + entries[known], known] = total[known]
        else:
            apart.append((np.where(entries >= 0, start + entries, -1), total))
    return outputs, slopes, apart


def uncertainty_of(
    formula: Parametric, data: Dataset, objective: Objective, share: float, search_freedom: float
) -> Uncertainty | None:
    """`data` is that `share` of the rows. `search_freedom` is what finding the form used up.

    A table that a search made has shrunk entries, and each is given an error of its own.
    """
    names, is_random = formula.names, any(each.fill is not None for each in formula.tables)
    joint = len(formula.scalars) if is_random else len(names)
    if joint > MOST_CONSTANTS or is_extreme(data.y):  # whose variance float64 cannot hold
        return None
    means, slopes, apart = slopes_of(formula, data, joint)
    with np.errstate(all="ignore"):
        weights = data.unit_weights / (objective.variance(means) + 1e-300)
        free = [at for at, name in enumerate(names[:joint]) if name not in formula.held]
        rooted = (slopes if len(free) == joint else slopes[free]) * np.sqrt(weights)
        if not math.isfinite(rooted.sum() + means.sum()):
            return None
    root, is_vague = _root_of_inverse(rooted)
    information = np.zeros(len(names))
    for entries, slope in apart:
        information += np.bincount(entries + 1, weights * slope**2, len(names) + 1)[1:]
    used = share * (root.shape[1] + np.count_nonzero(information))
    spare = data.rows - used
    if spare < 1:
        return None
    worth = 1.0
    if data.groups is not None:  # a class's formula gives the log-odds, and any other the mean
        residuals = data.y - (means if objective.has_free_scale else objective.mean(means))
        worth = independence(residuals * np.sqrt(data.unit_weights), data.groups)
    with np.errstate(all="ignore"):
        dispersion = objective.dispersion(means, data) * (
            data.rows / spare if objective.has_free_scale else 1
        )
    factor = math.sqrt(dispersion * share / worth) if dispersion >= 0 else math.inf
    if factor == math.inf:
        return None
    whole = np.zeros((joint, root.shape[1]))
    whole[free] = factor * root
    errors = factor / np.sqrt(np.where(information > 0, information, np.inf))
    errors[:joint] = np.hypot.reduce(whole, axis=1, initial=0.0)
    vague = [free[at] for at in np.flatnonzero(is_vague)] + [
        at for at in range(joint, len(names)) if not information[at]
    ]
    errors[vague] = 0.0
    formula = replace(formula, held={**formula.held, **{names[at]: "undetermined" for at in vague}})
    freedom = max(1.0, worth * spare / share)
    found = Uncertainty(formula, tuple(errors.tolist()), tuple(map(tuple, whole.tolist())), freedom)
    if not objective.has_free_scale:
        return found

    def scatter(is_weighted: bool) -> Scatter:
        some = np.arange(0, data.rows, -(-data.rows // _SCATTERED_ROWS))
        leverages = share * ((root.T @ rooted[:, some]) ** 2).sum(axis=0)
        for entries, slope in apart:
            leverages += (
                share * (weights * slope**2)[some] / np.append(information, np.inf)[entries[some]]
            )
        rows = data.take(some)
        rows = rows if is_weighted else replace(rows, weights=rows.exposure)
        return scatter_of(
            rows, means[some], leverages, objective, spare / data.rows, freedom, search_freedom
        )

    is_even = data.weights is None or (
        data.exposure is not None and np.ptp(data.weights / data.exposure) == 0
    )
    return replace(
        found, scatter=scatter(False), weighted_scatter=None if is_even else scatter(True)
    )


def _root_of_inverse(rooted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R with R R' = the pseudo-inverse of A A', and which rows of A the others could stand for."""
    if not len(rooted):
        return np.empty((0, 0)), np.empty(0, bool)
    with np.errstate(all="ignore"):
        sizes = np.sqrt(np.einsum("pr,pr->p", rooted, rooted))
        gram = np.nan_to_num(rooted @ rooted.T / np.outer(sizes, sizes), posinf=0, neginf=0)
    if np.linalg.eigvalsh(gram)[0] > _WELL_CONDITIONED:
        triangle = np.linalg.cholesky(gram).T * sizes
    else:
        triangle = np.linalg.qr(rooted.T, "r")
    sizes = np.hypot.reduce(triangle, axis=0) + 1e-300
    _, values, vectors = np.linalg.svd(triangle / sizes)
    rank = np.count_nonzero(values > _RANK_TOLERANCE)
    is_vague = abs(vectors[rank:]).max(axis=0, initial=0) > _SHARE_IN_NULL_SPACE
    return vectors[:rank].T / values[:rank] / sizes[:, None], is_vague
