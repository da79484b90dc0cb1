"""Rules for when two semantics count as different."""

from typing import Any

import numpy as np

from semgp.jit.compile import inner, summing
from semgp.operators.interface import difference

_THRESHOLD = {"threshold": (0, np.inf)}
_STRIDE = 64  # cases compared between chances to stop early


@inner
def count_apart(a: np.ndarray, b: np.ndarray, threshold: float) -> Any:
    """The number of cases on which two semantics differ by more than `threshold`."""
    limit, count = np.float32(threshold), np.int32(0)
    for case in range(len(a)):
        count = np.int32(count + (abs(a[case] - b[case]) > limit))
    return count


@summing
def mean_distance(a: np.ndarray, b: np.ndarray) -> Any:
    total = np.float32(0)
    for case in range(len(a)):
        total += abs(a[case] - b[case])
    return total / len(a)


@difference(limits=_THRESHOLD)
def every_case(a: Any, b: Any, threshold: float = 0.01) -> bool:
    """The 2013 paper's rule for regression."""
    for first in range(0, len(a), _STRIDE):
        part = a[first : first + _STRIDE]
        if count_apart(part, b[first:], threshold) < len(part):
            return False
    return True


@difference(limits=_THRESHOLD | {"cases": (0, np.inf)})
def hamming(a: Any, b: Any, cases: int = 0, threshold: float = 0.0) -> bool:
    """More than `cases` cases differ. The defaults are the 2013 rule for parity and the ant."""
    for first in range(0, len(a), _STRIDE):
        cases -= count_apart(a[first : first + _STRIDE], b[first:], threshold)
        if cases < 0:
            return True
    return False


any_case = hamming(threshold=0.01)


@difference
def mean_between(a: Any, b: Any, low: float = 0.01, high: float = 0.5) -> bool:
    """Uy's semantic similarity: different, yet not by much."""
    return low <= mean_distance(a, b) <= high


def _follow_population(search: Any, options: Any) -> dict[str, float]:
    members = search.population.semantics[: search.population.count]
    a, b = members[search.rng.integers(len(members), size=(2, 64))]
    with np.errstate(all="ignore"):
        distances = np.abs(a - b).mean(axis=1)
    apart = distances[np.isfinite(distances) & (distances > 0)]
    return {"threshold": float(np.quantile(apart, options["quantile"])) if len(apart) else 0.0}


@difference(needs=("semantics",), prepare=_follow_population, limits={"quantile": (0, 1)})
def adaptive_distance(a: Any, b: Any, quantile: float = 0.25, threshold: float = 0.0) -> bool:
    """The mean distance exceeds a threshold that shrinks as the population converges.

    Each generation it becomes a quantile of the distances between unequal random members.
    """
    return mean_distance(a, b) > threshold
