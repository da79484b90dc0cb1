"""Keeping the features of text columns in proportion to the table's size."""

from collections.abc import Sequence

import numpy as np

from semgp.data.features import Choice
from semgp.data.frame import Frame

# A formula of the default size has room for about 25 categories.
_MOST_INDICATORS = 128
_MOST_CELLS = 10_000_000  # of those indicators, on a long table
_LEAST_PER_COLUMN = 4


def screen_categories(
    choice: Choice, frame: Frame, targets: Sequence[np.ndarray], weights: np.ndarray | None
) -> None:
    """Keep those categories as features whose rows differ most from the rest in a target."""
    indicators = [each for each in choice.features if each.kind == "equals"]
    columns = dict.fromkeys(each.column for each in indicators)
    allowed = max(
        min(_MOST_INDICATORS, _MOST_CELLS // frame.rows), _LEAST_PER_COLUMN * len(columns)
    )
    if len(indicators) <= allowed:
        return
    weights = np.ones(frame.rows) if weights is None else weights / weights.max()
    deviations = [_weighted_deviations(np.asarray(each, float), weights) for each in targets]
    gains: dict[tuple[str, str | None], float] = {}
    for column in columns:
        levels, codes = frame.levels(column)
        inside = np.bincount(codes + 1, weights, len(levels) + 1)[1:]
        sums = np.array([np.bincount(codes + 1, each, len(levels) + 1)[1:] for each in deviations])
        # The fall in squared error from giving the category a mean of its own.
        falls = (sums**2).max(axis=0) / (inside * (1 - inside / weights.sum()) + 1e-300)
        gains.update(zip(((column, level) for level in levels), falls.tolist(), strict=True))
    ranked = sorted(indicators, key=lambda each: -gains[each.column, each.level])
    dropped = set(ranked[allowed:])
    choice.features = [each for each in choice.features if each not in dropped]
    choice.notes.append(
        f"of {len(indicators):,} categories, the search uses the {allowed} that differ most in "
        "the target"
    )


def _weighted_deviations(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From the mean, in standard deviations."""
    centred = y - np.average(y, weights=weights)
    centred /= np.abs(centred).max() or 1.0
    return weights * centred / (np.average(centred**2, weights=weights) ** 0.5 or 1.0)
