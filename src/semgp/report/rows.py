"""Picking and ranking the rows that a figure or an estimate uses."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from semgp.model.model import Model


def model_of(fitted: Any) -> Model:
    return fitted if isinstance(fitted, Model) else fitted.model_


def some_of(count: int, most: int) -> np.ndarray:
    """Up to `most` row indices, the same ones every time."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def ranks_of(output: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """An undefined row is wrong at every threshold."""
    return rankdata(np.where(np.isfinite(output), output, np.where(is_positive, -np.inf, np.inf)))
