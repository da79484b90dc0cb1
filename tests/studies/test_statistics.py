import numpy as np
import pytest
from scipy import stats

from semgp.report.ranks_figure import alike_groups
from semgp.studies import Results, Study
from semgp.studies.measures import MEASURES
from semgp.studies.published import published
from semgp.studies.statistics import (
    compare,
    critical_difference,
    friedman,
    holm,
    median_interval,
    summarise,
)
from semgp.studies.study import SHIPPED
from semgp.studies.tables import measure_tables


def test_holm_worked_example():
    adjusted = holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, 0.04, 0.09, 0.025, 0.9])


def test_intervals():
    assert summarise(MEASURES["solved"], np.zeros(10))[-2:] == pytest.approx((0, 0.2775), abs=1e-4)
    values = np.array([0.5, 0.6, 0.65, 0.7])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert summarise(MEASURES["holdout_area"], values)[-2:] == pytest.approx(tuple(expected))
    assert np.isnan(summarise(MEASURES["size"], np.ones(1)).low)


def test_effects_follow_the_direction_of_the_measure():
    low, high = dict(enumerate([1, 2, 3, 4])), dict(enumerate([4, 5, 6, 7]))
    assert compare(MEASURES["size"], low, high, paired=False).effect == 15.5 / 16
    assert compare(MEASURES["holdout_area"], low, high, paired=False).effect == 0.5 / 16


def test_pairing_finds_a_small_steady_gain():
    plain = dict(enumerate(np.linspace(0.5, 0.9, 10)))
    better = {seed: value + 0.001 * (seed + 1) for seed, value in plain.items()}
    assert compare(MEASURES["holdout_area"], better, plain, paired=True).p == pytest.approx(
        2 / 2**10
    )
    assert compare(MEASURES["holdout_area"], better, plain, paired=False).p > 0.5
    assert compare(MEASURES["holdout_area"], plain, plain, paired=True).p == 1


def test_the_direction_is_that_of_the_paired_test():
    plain = dict(enumerate(np.linspace(0.5, 0.9, 30)))
    mostly_better = {seed: value + 0.001 if seed < 27 else 0.1 for seed, value in plain.items()}
    found = compare(MEASURES["holdout_area"], mostly_better, plain, paired=True)
    assert found.p < 0.01 and found.is_better and found.difference < 0
    assert found.effect == pytest.approx(0.9)


def test_friedman_is_exact_and_needs_three_problems():
    # All four rows agree in 6 of the 6^4 ways to order them.
    assert friedman(np.array([[3, 2, 1]] * 4)) == pytest.approx(6 / 6**4, rel=0.3)
    assert friedman(np.full((4, 3), 2.0)) == 1
    assert friedman(np.array([[3, 2, 1]] * 2)) is None


def test_the_critical_difference_is_that_of_demsar_s_example():
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    assert alike_groups([1.9, 2.0, 2.9, 3.2], 1.25) == [(0, 2), (1, 3)]


def test_the_interval_of_a_median_covers_it():
    low, high = median_interval(np.random.default_rng(0).standard_cauchy((4000, 30)))
    assert 0.95 < np.mean((low < 0) & (0 < high)) < 0.97


def test_large_values_are_written_out_and_told_apart():
    records = [
        {"problem": "p", "setting": "s", "method": "gp", "seed": seed, "best_loss": loss}
        for seed, loss in enumerate([2850.0, 2860.0, 2870.0, 2856.0])
    ]
    manifest = {"problems": ["p"], "settings": ["s"], "methods": ["gp"], "baseline": "gp"}
    results = Results(manifest | {"paper": None, "measures": {}}, records)
    assert next(measure_tables(results, "best_loss")).rows == [["p", "2,859 [2,846; 2,872]"]]


def test_a_table_marks_only_what_survives_the_correction():
    hits = {"gp": 2, "good": 18, "borderline": 9}
    records = [
        {"problem": "p", "setting": "s", "method": method, "seed": seed, "solved": seed < count}
        for method, count in hits.items()
        for seed in range(20)
    ]
    records += [each | {"problem": "q"} for each in records]
    manifest = {"problems": ["p", "q"], "settings": ["s"], "methods": list(hits), "baseline": "gp"}
    results = Results(
        manifest | {"paper": None, "measures": {}, "definition": {"methods": []}}, records
    )
    assert results.comparisons("solved")["p"][1] < 0.05
    assert next(measure_tables(results, "solved")).rows[1:] == [
        ["q", "10 [3, 30]", "90 [70, 97] (+)", "45 [26, 66]"],
        ["mean rank", "3.00", "1.00", "2.00"],
    ]


def test_shipped_studies_have_the_papers_size_and_cover_their_tables():
    studies = {name: Study.load(path) for name, path in SHIPPED.items()}
    assert len(studies["2019"].tasks) == 2400
    assert len(studies["2013"].tasks) == 15 * 9 * 100
    table = published("2013")
    assert {*table["as_printed"], *table["in_order"]} == set(studies["2013"].problems)
    assert table.query("method == 'sis' and population_size == 500")["success"].sum() == 389
    assert set(published("2019")["method"]) == set(studies["2019"].methods)
