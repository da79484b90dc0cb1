from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import wilcoxon
from searches import prepare, select, started

from semgp.jit.random import random_index
from semgp.operators.differences import adaptive_distance, any_case, every_case, hamming
from semgp.operators.interface import differ
from semgp.operators.lexicase import lexicase
from semgp.operators.selection import signed_rank_p, statistical_tournament


def replay(search, count):
    """The members that the next selection will draw."""
    run, stream = search.runs[0], search.runs[0].stream
    draws = [random_index(run, search.population.count) for _ in range(count)]
    run.stream = stream
    return draws


def test_a_tournament_returns_the_fittest_drawn():
    search = started("gp", "nguyen-3", population_size=50)
    for _ in range(100):
        expected = min(replay(search, 7), key=lambda i: search.population.fitness[i])
        assert select(search) == expected


@pytest.mark.parametrize("problem, rule", [("nguyen-3", np.all), ("even-4", np.any)])
def test_semantic_tournament_is_algorithm_1(problem, rule):
    search = started("sis", problem, population_size=50)
    fitness, semantics, unchecked = search.population.fitness, search.population.semantics, 0
    for mate in list(range(50)) * 4:
        first, *rivals = replay(search, 8)
        best = first
        for rival in rivals:
            with np.errstate(all="ignore"):
                if rule(np.abs(semantics[mate] - semantics[rival]) > 0.01):
                    if fitness[rival] < fitness[best]:
                        best = rival
        unchecked += best == first
        assert select(search, mate) == best
    assert search.count("unchecked_mates") == unchecked


def test_algorithm_1_passes_over_a_fitter_twin_of_the_mate():
    search = started(
        "sis", "even-3", population_size=3, selection={"name": "semantic_tournament", "size": 60}
    )
    search.population.fitness[:3] = 0, 1, 2
    search.population.semantics[:3] = np.array([[0], [0], [1]])
    # Only the unchecked first draw can be a twin; the one different member never beats it.
    for _ in range(50):
        first = replay(search, 1)[0]
        assert select(search, 0) == first
        assert select(search, 2) == 0


@pytest.mark.parametrize(
    "rule, expected",
    [(every_case, False), (any_case, True), (hamming(cases=2), True), (hamming(cases=3), False)],
)
def test_rules_of_difference(rule, expected):
    a, b = np.zeros((2, 200), np.float32)
    b[[3, 90, 199]] = 1
    run = started("sis", "even-3", population_size=4, difference=rule)
    assert differ(run.runs[0], a, b) == expected
    assert differ(run.runs[0], a, a + 1)
    assert not differ(run.runs[0], a, a)


def test_the_adaptive_threshold_follows_the_population():
    search = started("sis", "nguyen-3", population_size=40, difference=adaptive_distance)
    rule, thresholds = search.runs[0].different, []
    for scale in (1, 0.01):
        search.population.semantics[:40] = scale * np.arange(40)[:, None]
        prepare(search, rule)
        thresholds.append(rule.options["threshold"] / scale)
    assert all(2 < each < 11 for each in thresholds)  # the true lower quartile is 6


@pytest.mark.parametrize("epsilon", [False, True])
def test_lexicase_picks_as_often_as_all_orders_of_cases_would(epsilon):
    search = started("gp", "even-2", population_size=7, selection=lexicase(epsilon=epsilon))
    errors = search.population.errors[:7]
    errors[:] = np.random.default_rng(3).integers(5, size=(7, 4))
    search.population.signatures[:7] = np.arange(7)
    prepare(search, search.breeder.selection)
    slack = np.median(np.abs(errors - np.median(errors, axis=0)), axis=0) * epsilon
    expected = np.zeros(7)
    for order in permutations(range(4)):
        pool = np.arange(7)
        for case in order:
            pool = pool[errors[pool, case] <= errors[pool, case].min() + slack[case]]
        expected[pool] += 1 / len(pool) / 24
    found = Counter(select(search) for _ in range(6000))
    np.testing.assert_allclose([found[i] / 6000 for i in range(7)], expected, atol=0.025)
    assert all(expected[i] > 0 for i in found)


def test_down_sampling_uses_only_the_drawn_cases():
    search = started("gp", "even-3", population_size=8, selection=lexicase(sample=0.25))
    search.population.errors[:8], search.population.signatures[:8] = 1 - np.eye(8), np.arange(8)
    prepare(search, search.breeder.selection)
    cases = set(search.breeder.selection.options["cases"].tolist())
    assert len(cases) == 2 and {select(search) for _ in range(100)} == cases


def test_the_signed_rank_test_equals_scipys():
    rng = np.random.default_rng(0)
    for _ in range(20):
        a, b = rng.integers(6, size=(2, 40)).astype(np.float32)
        assert signed_rank_p(a, b) == pytest.approx(wilcoxon(a, b, method="approx").pvalue)


def test_statistical_tournament_prefers_the_smaller_unless_errors_differ():
    search = started(
        "gp", "nguyen-3", 2, population_size=40, selection=statistical_tournament(size=2)
    )
    members = search.population
    for _ in range(300):
        a, b = replay(search, 2)
        key = members.fitness
        if np.isfinite(key[[a, b]]).all() and signed_rank_p(*members.errors[[a, b]]) >= 0.05:
            key = members.sizes
        assert select(search) == (b if key[b] < key[a] else a)
