import numpy as np
import pytest
from scipy import stats

from semgp.studies import Results, Study
from semgp.studies.published import published
from semgp.studies.statistics import compare, friedman, holm, summarise
from semgp.studies.study import SHIPPED
from semgp.studies.tables import measure_tables


def test_holm_worked_example():
    adjusted = holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, 0.04, 0.09, 0.025, 0.9])


def test_intervals():
    assert summarise("solved", np.zeros(10))[-2:] == pytest.approx((0, 0.2775), abs=1e-4)
    values = np.array([0.5, 0.6, 0.65, 0.7])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert summarise("holdout_area", values)[-2:] == pytest.approx(tuple(expected))
    assert np.isnan(summarise("size", np.ones(1)).low)


def test_effects_follow_the_direction_of_the_measure():
    low, high = dict(enumerate([1, 2, 3, 4])), dict(enumerate([4, 5, 6, 7]))
    assert compare("size", low, high, paired=False).effect == 15.5 / 16
    assert compare("holdout_area", low, high, paired=False).effect == 0.5 / 16


def test_pairing_finds_a_small_steady_gain():
    plain = dict(enumerate(np.linspace(0.5, 0.9, 10)))
    better = {seed: value + 0.001 * (seed + 1) for seed, value in plain.items()}
    assert compare("holdout_area", better, plain, paired=True).p == pytest.approx(2 / 2**10)
    assert compare("holdout_area", better, plain, paired=False).p > 0.5
    assert compare("holdout_area", plain, plain, paired=True).p == 1


def test_friedman():
    ranks, p = friedman("solved", np.array([[0.1, 0.5, 0.9]] * 4))
    assert ranks == [3, 2, 1] and p == pytest.approx(np.exp(-4))  # chi-squared is 8
    assert friedman("solved", np.zeros((4, 3))) == ([2, 2, 2], None)


def test_a_table_marks_only_what_survives_the_correction():
    hits = {"gp": 2, "good": 18, "borderline": 9}
    records = [
        {"problem": "p", "setting": "s", "method": method, "seed": seed, "solved": seed < count}
        for method, count in hits.items()
        for seed in range(20)
    ]
    records += [each | {"problem": "q"} for each in records]
    manifest = {"problems": ["p", "q"], "settings": ["s"], "methods": list(hits), "baseline": "gp"}
    results = Results(manifest | {"paper": None, "definition": {"methods": []}}, records)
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
