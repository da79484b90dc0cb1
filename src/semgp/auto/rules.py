"""What the default search holds every formula to, whatever the user's own constraints."""

from collections.abc import Collection

from semgp.auto import tuning
from semgp.constraints import Bounded, Constraint, MaxSize, OnlyFunctions
from semgp.data.dataset import Dataset
from semgp.expressions.primitives import Primitive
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
