"""Intervals, tests and effect sizes for the measures of a study."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import stats


class Measure(NamedTuple):
    title: str
    higher_is_better: bool


MEASURES = {
    "solved": Measure("Success rate", True),
    "paper_hypervolume": Measure("Hypervolume, chosen on test rows", True),
    "holdout_area": Measure("Held-out area", True),
    "best_loss": Measure("Best training loss", False),
    "size": Measure("Size of the best program", False),
    "nodes_evaluated": Measure("Nodes evaluated", False),
}
LEVEL = 0.05


class Summary(NamedTuple):
    runs: int
    mean: float
    sd: float
    median: float
    low: float
    high: float


class Comparison(NamedTuple):
    difference: float
    effect: float
    test: str
    p: float


def summarise(measure: str, values: np.ndarray) -> Summary:
    """With Wilson's interval for a success rate, and Student's for any other mean."""
    count = len(values)
    with np.errstate(invalid="ignore", over="ignore"):
        mean, sd = values.mean(), values.std(ddof=1) if count > 1 else np.nan
        if measure == "solved":
            low, high = stats.binomtest(int(values.sum()), count).proportion_ci(1 - LEVEL, "wilson")
        else:
            margin = stats.t.ppf(1 - LEVEL / 2, count - 1) * sd / np.sqrt(count)
            ceiling = 1 if MEASURES[measure].higher_is_better else np.inf  # Those are areas.
            floor = -np.inf if measure == "best_loss" else 0
            low, high = np.clip([mean - margin, mean + margin], floor, ceiling)
        return Summary(count, mean, sd, float(np.median(values)), low, high)


def fisher(hits: int, count: int, other_hits: int, other_count: int) -> float:
    table = [[hits, count - hits], [other_hits, other_count - other_hits]]
    return float(stats.fisher_exact(table).pvalue)


def compare(
    measure: str, by_seed: Mapping[int, float], baseline: Mapping[int, float], paired: bool
) -> Comparison:
    """`paired` says that runs with one seed share their data, and so are not independent."""
    ours, theirs = np.array(list(by_seed.values())), np.array(list(baseline.values()))
    rank_sum = stats.mannwhitneyu(ours, theirs)
    larger = rank_sum.statistic / (len(ours) * len(theirs))  # Vargha and Delaney's A
    effect = larger if MEASURES[measure].higher_is_better else 1 - larger
    if measure == "solved":
        test, p = "Fisher", fisher(int(ours.sum()), len(ours), int(theirs.sum()), len(theirs))
    elif paired:
        pairs = [(value, baseline[seed]) for seed, value in by_seed.items() if seed in baseline]
        changes = [a - b for a, b in pairs if a != b]
        test, p = "Wilcoxon signed-rank", stats.wilcoxon(changes).pvalue if changes else 1.0
    else:
        test, p = "Wilcoxon rank-sum", rank_sum.pvalue
    difference = float(ours.mean()) - float(theirs.mean())
    return Comparison(difference, float(effect), test, 1.0 if np.isnan(p) else float(p))


def holm(p_values: np.ndarray) -> np.ndarray:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def friedman(measure: str, means: np.ndarray) -> tuple[list[float], float | None]:
    """For a row per problem and a column per method. The test needs three methods and two rows."""
    if not means.size:
        return [], None
    ranks = stats.rankdata(-means if MEASURES[measure].higher_is_better else means, axis=1)
    can_test = len(ranks) > 1 and ranks.shape[1] > 2 and np.ptp(ranks) > 0
    p = float(stats.friedmanchisquare(*ranks.T).pvalue) if can_test else None
    return ranks.mean(axis=0).tolist(), p
