"""A model's table of parameters, and its intervals for new observations."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import stdtrit

from semgp.data import Frame
from semgp.data.dataset import Dataset
from semgp.errors import SemgpError
from semgp.expressions.expression import Feature, features_of
from semgp.expressions.parametric import Parametric
from semgp.model.model import Front, Model
from semgp.model.scatter import bound_at
from semgp.model.uncertainty import slopes_of

CAVEAT = (
    "These errors take the formula's form as given. They do not allow for the chance that another "
    "form is the true one."
)
_CELLS_AT_ONCE = 200_000  # few enough to stay in the processor's cache


def parametric_of(front: Front, model: Model) -> Parametric:
    """The chosen formula, with names for its constants."""
    if front.uncertainty:
        return front.uncertainty.formula
    expression = front.best.expression
    return Parametric.naming(expression[: -2 if model.exposure else None], model.columns)


def parameter_columns(front: Front, model: Model, level: float = 0.95) -> dict[str, Any]:
    """`low` and `high` are the ends of a confidence interval."""
    formula, known = parametric_of(front, model), front.uncertainty
    errors = known.errors if known else [math.nan] * len(formula.names)
    return columns_of(formula, errors, known.freedom if known else math.inf, level)


def columns_of(
    formula: Parametric, given: Sequence[float], freedom: float, level: float = 0.95
) -> dict[str, Any]:
    """From these standard errors, which have so many degrees of `freedom`."""
    names, values, errors = formula.names, np.array(formula.values), np.array(given, float)
    held = [formula.held.get(name, "fitted") for name in names]
    errors[[each != "fitted" for each in held]] = math.nan
    errors[[each == "undetermined" for each in held]] = math.inf
    reach = errors * stdtrit(freedom, (1 + level) / 2)
    return {
        "name": names,
        "value": values,
        "std_error": errors,
        "low": values - reach,
        "high": values + reach,
        "rounded": np.array([each == "rounded" for each in held], bool),
        "status": held,
    }


def own_variances(
    front: Front, frame: Frame, origin: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen formula's values, and the variance that its constants' errors give each.

    With `origin`, it is the variance of each one's difference from that row's.
    """
    known = front.uncertainty
    assert known is not None
    formula, features = known.formula, features_of(known.formula.expression)
    root = np.array(known.root).reshape(len(known.root), -1 if known.root else 0)
    levels = {each.column: frame.levels(each.column) for each in formula.tables}
    data = Dataset(frame.matrix(features), np.zeros(frame.rows), features, categories=levels)
    means, variances = np.empty((2, frame.rows))
    step, errors = (
        _CELLS_AT_ONCE // (len(root) + 8) if origin is None else frame.rows,
        np.array([*known.errors, 0.0]),
    )
    for first in range(0, frame.rows, step):
        rows = slice(first, first + step)
        means[rows], slopes, apart = slopes_of(formula, data.take(rows), len(root))
        with np.errstate(all="ignore"):
            slopes = slopes if origin is None else slopes - slopes[:, [origin]]
            parts = root.T @ (slopes if np.isfinite(slopes.sum()) else np.nan_to_num(slopes))
            variances[rows] = np.einsum("kn,kn->n", parts, parts)
            for (entries, slope), table in zip(apart, formula.tables, strict=False):
                # A new category may have any of the effects that the known ones have.
                errors[-1] = np.std(table.level.values)
                own = slope * errors[entries]
                if origin is not None:
                    is_same = entries == entries[origin]
                    own = np.where(is_same, own - own[origin], np.hypot(own, own[origin]))
                variances[rows] += own**2
    return means, variances


def prediction_interval(
    model: Model,
    frame: Frame,
    level: float,
    weights: np.ndarray | None = None,
    exposure: np.ndarray | float | None = None,
) -> np.ndarray:
    """(rows, 2). `weights` are on the scale of the fit's `sample_weight / sigma^2`."""
    front = model.fronts[0]
    if isinstance(level, bool) or not (isinstance(level, Real) and 0 < level < 1):
        raise SemgpError(f"an interval's level is between 0 and 1, such as 0.95, not {level!r}")
    if model.classes:
        raise SemgpError("only a model of a number has intervals")
    if front.uncertainty is None or front.uncertainty.scatter is None:
        raise SemgpError(
            "this formula has no interval: it has as many constants as there were rows, or over "
            "500, or its target is beyond 1e±140, or it was fitted by a version of semgp before 0.3"
        )
    if weights is not None and model.unit_weight is None:
        raise SemgpError("the fit had no sigma or sample_weight, so a new row can have none")
    scatter, shares = front.uncertainty.scatter, np.ones(frame.rows)
    if weights is not None and model.unit_weight:
        scatter, shares = front.uncertainty.weighted_scatter or scatter, weights / model.unit_weight
    if exposure is None:
        exposure = frame.read(Feature(model.exposure)).astype(float) if model.exposure else 1.0
    means, variances = own_variances(front, frame)
    with np.errstate(divide="ignore"):
        ends = [
            bound_at(share, scatter, means, variances, shares, exposure)
            for share in ((1 - level) / 2, (1 + level) / 2)
        ]
    if not np.isfinite(model.bounds).any():
        return np.transpose(ends)
    with np.errstate(invalid="ignore"):
        limits = np.multiply.outer(np.maximum(exposure, 1e-300), model.bounds).T
    return np.clip(ends, *limits).T
