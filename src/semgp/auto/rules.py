"""What the default search holds every formula to, whatever the user's own constraints."""

from collections.abc import Collection

import numpy as np

from semgp.auto import tuning
from semgp.constraints import Bounded, Constraint, MaxSize, OnlyFunctions
from semgp.data.dataset import Dataset, spread_of
from semgp.expressions.primitives import Primitive
from semgp.objectives.score import LEAST_GAIN_PER_NODE
from semgp.selection.support import (
    FiniteParts,
    NoPoleBetweenRows,
    PartsActOnSeveralRows,
    SinesHaveCycles,
    points_between,
)
from semgp.settings import Settings


def rules_for(
    data: Dataset, settings: Settings, max_size: int, allowed: Collection[Primitive]
) -> list[Constraint]:
    sample = data.sample(tuning.SEARCH_ROWS, settings.seed)
    is_default = not (settings.max_size or settings.method.max_size)
    columns = len(data.features)
    is_short = data.rows <= tuning.SMALL_TABLE and columns <= tuning.ENUMERATED_COLUMNS
    paths = points_between(data) if is_short and columns > 1 else None
    beside = tuning.POLE_BESIDE_PENALTY + tuning.POLE_BESIDE_NATS / data.rows
    between = tuning.POLE_BETWEEN_PENALTY + tuning.POLE_BETWEEN_NATS / data.rows
    return [
        MaxSize(max_size, in_sympy_too=is_default),
        OnlyFunctions(set(allowed)),
        SinesHaveCycles(sample),
        FiniteParts(sample),
        *[PartsActOnSeveralRows()] * is_short,
        Bounded(True, beside, yields_to_exact_fit=True),
        NoPoleBetweenRows(paths, between),
    ]


def least_gain_for(data: Dataset, settings: Settings, max_size: int) -> float:
    """The share of the deviance that a node must remove to be worth reading."""
    # Whoever allows a longer formula than the default asks for accuracy.
    share = min(1.0, tuning.FREE_SCALE.max_size / max_size) ** 2
    if data.rows > tuning.SEARCH_ROWS and settings.objective.has_free_scale:
        # Where most of the error is noise, a small share of it is much of the signal.
        explained = _explained_by_a_line(data.sample(tuning.SEARCH_ROWS, settings.seed))
        share *= max(tuning.LEAST_SIGNAL, explained)
    return share * LEAST_GAIN_PER_NODE


def _explained_by_a_line(data: Dataset) -> float:
    """R², on the columns that move most with the target."""
    X, y = ((x - x.mean(axis=0, dtype=float)) / (spread_of(x) + 1e-300) for x in (data.X, data.y))
    X = X[:, (-abs(y @ X)).argsort(kind="stable")[: tuning.WIDE_TABLE]]
    return float(np.mean((X @ np.linalg.lstsq(X, y)[0]) ** 2))
