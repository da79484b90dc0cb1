"""Intervals, tests and effect sizes for the measures of a study."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import stats

from semgp.studies.measures import Measure

LEVEL = 0.05
LEAST_PROBLEMS = 3  # for Friedman's test; with two, no ranking of three methods is significant
_SHUFFLES = 20_000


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
    is_better: bool  # the direction that the same test finds


def median_interval(values: np.ndarray) -> np.ndarray:
    """Along the last axis, from the order of the values alone. Under six, it is their range."""
    ordered, count = np.sort(values), values.shape[-1]
    below = max(0, int(stats.binom.ppf(LEVEL / 2, count, 0.5)) - 1)
    return np.array([ordered[..., below], ordered[..., -1 - below]])


def summarise(measure: Measure, values: np.ndarray) -> Summary:
    """With Wilson's interval for a rate, the median's for a skewed loss, and else Student's."""
    count = len(values)
    with np.errstate(invalid="ignore", over="ignore"):
        mean, sd = values.mean(), values.std(ddof=1) if count > 1 else np.nan
        if measure.kind == "rate":
            low, high = stats.binomtest(int(values.sum()), count).proportion_ci(1 - LEVEL, "wilson")
        elif measure.kind == "skewed":
            low, high = median_interval(values) if count > 5 else (np.nan, np.nan)
        else:
            margin = stats.t.ppf(1 - LEVEL / 2, count - 1) * sd / np.sqrt(count)
            floor, ceiling = {"area": (0, 1), "count": (0, np.inf)}.get(
                measure.kind, (-np.inf, np.inf)
            )
            low, high = np.clip([mean - margin, mean + margin], floor, ceiling)
        return Summary(count, mean, sd, float(np.median(values)), low, high)


def fisher(hits: int, count: int, other_hits: int, other_count: int) -> float:
    table = [[hits, count - hits], [other_hits, other_count - other_hits]]
    return float(stats.fisher_exact(table).pvalue)


def compare(
    measure: Measure, by_seed: Mapping[int, float], baseline: Mapping[int, float], paired: bool
) -> Comparison:
    """`paired` says that runs with one seed share their data, and so are not independent."""
    ours, theirs = np.array(list(by_seed.values())), np.array(list(baseline.values()))
    rank_sum = stats.mannwhitneyu(ours, theirs)
    larger = rank_sum.statistic / (len(ours) * len(theirs))  # Vargha and Delaney's A
    test, p, lean = "Wilcoxon rank-sum", rank_sum.pvalue, larger - 0.5
    pairs = [(value, baseline[seed]) for seed, value in by_seed.items() if seed in baseline]
    if measure.kind == "rate":
        test, p = "Fisher", fisher(int(ours.sum()), len(ours), int(theirs.sum()), len(theirs))
    elif paired and pairs:
        changes = np.nan_to_num([a - b for a, b in pairs if a != b], posinf=1e300, neginf=-1e300)
        test, p = "Wilcoxon signed-rank", stats.wilcoxon(changes).pvalue if len(changes) else 1.0
        lean = stats.rankdata(abs(changes)) @ np.sign(changes)
        larger = 0.5 + np.sign(changes).sum() / len(pairs) / 2
    centre = np.median if measure.kind == "skewed" else np.mean
    difference, sign = (
        float(centre(ours)) - float(centre(theirs)),
        1 if measure.higher_is_better else -1,
    )
    p = 1.0 if np.isnan(p) else float(p)
    return Comparison(
        difference, float(0.5 + sign * (larger - 0.5)), test, p, bool(sign * lean > 0)
    )


def holm(p_values: np.ndarray) -> np.ndarray:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def ranks_of(measure: Measure, values: np.ndarray) -> np.ndarray:
    """Within each row; 1 is best."""
    return stats.rankdata(-values if measure.higher_is_better else values, axis=1)


def friedman(ranks: np.ndarray) -> float | None:
    """For a row per problem and a column per method.

    The p-value comes from shuffling each row, since the usual approximation needs many problems.
    """
    if len(ranks) < LEAST_PROBLEMS or ranks.shape[1] < 3:
        return None
    rng, sums = np.random.default_rng(0), np.zeros((_SHUFFLES, ranks.shape[1]))
    for row in ranks:
        sums += rng.permuted(np.tile(row, (_SHUFFLES, 1)), axis=1)
    as_extreme = (sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum() - 1e-9
    return float((1 + as_extreme.sum()) / (1 + _SHUFFLES))


def critical_difference(methods: int, problems: int) -> float:
    """Nemenyi's: the gap between two mean ranks that is significant at the 5% level."""
    quantile = stats.studentized_range.ppf(1 - LEVEL, methods, np.inf)
    return float(quantile * np.sqrt(methods * (methods + 1) / (12 * problems)))
