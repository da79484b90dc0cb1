import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import recall_score, roc_auc_score

from semgp import Formula, SemgpError, SymbolicClassifier, load
from semgp.fitting import driver
from semgp.fitting.driver import Found

both_kinds_of_front = pytest.mark.parametrize("method", ["auto", "nsga2"])


def quick(method="nsga2", **settings):
    return SymbolicClassifier(method, generations=5, random_state=0, **settings)


def rates(model, X, y):
    """Sensitivity and specificity, from `predict`."""
    return recall_score(y, model.predict(X), labels=["fault", "ok"], average=None).tolist()


def chosen_rates(model):
    return model.front_.query("chosen")[["sensitivity", "specificity"]].to_numpy()[0].tolist()


@pytest.mark.parametrize(
    "labels", [(True, False), (0, 1), (7, -2), (1.0, 0.0), ("b", "a"), ("0", "1")], ids=str
)
def test_any_labels_and_the_rare_one_is_positive(table, rare, labels, tmp_path):
    y = np.where(rare == "fault", *labels)
    model = quick().fit(table, y)
    model.save(tmp_path / "model.json")
    for each in model, load(tmp_path / "model.json"):
        assert each.positive_class_ == labels[0]
        reached = each.formula_.evaluate(table) >= each.threshold_
        assert repr(each.predict(table).tolist()) == repr(np.where(reached, *labels).tolist())
        assert_array_equal(each.decision_function(table) > 0, each.predict(table) == max(labels))


@both_kinds_of_front
def test_every_row_of_the_front_scores_as_it_says(table, rare, method):
    model = quick(method).fit(table, rare)
    for row in model.front_.itertuples():
        model.select(row.Index)
        assert rates(model, table, rare) == pytest.approx([row.sensitivity, row.specificity])
        assert roc_auc_score(rare == "fault", model.formula_.evaluate(table)) == pytest.approx(
            row.auc
        )


@both_kinds_of_front
def test_probabilities_are_calibrated_on_new_rows(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 2))
    truth = 1 / (1 + np.exp(3 - 2 * X[:, 0]))
    model = quick(method).fit(X[:4000], (rng.random(8000) < truth)[:4000])
    probability = model.predict_proba(X[4000:])[:, 1]
    assert probability.mean() == pytest.approx(truth[4000:].mean(), abs=0.015)
    assert abs(probability - truth[4000:]).mean() < 0.06


def test_on_a_front_of_sizes_the_threshold_lies_at_the_base_rate(table, rare, monkeypatch):
    found = Found([(0.0,), Formula.parse("a - b + 100").expression], 1, "size")
    monkeypatch.setattr(driver, "fit", lambda *task: found)
    model = quick().fit(table, rare)
    at_threshold = {"a": [model.threshold_ - 100], "b": [0]}
    assert model.predict_proba(at_threshold)[0] == pytest.approx([0.05, 0.95])
    assert min(rates(model, table, rare)) > 0.85
    assert_allclose(model.select(0).predict_proba(table)[:, 0], 0.05)


@both_kinds_of_front
def test_the_operating_point_moves_without_a_search(table, rare, method, tmp_path, monkeypatch):
    quick(method).fit(table, rare).save(tmp_path / "model.json")
    at_fit = quick(method, specificity=0.99).fit(table, rare)
    monkeypatch.delattr(driver, "_advance")
    model = load(tmp_path / "model.json")
    assert chosen_rates(model.set_operating_point(specificity=0.99)) == chosen_rates(at_fit)
    for aim, place, least in ("specificity", 1, 0.99), ("sensitivity", 0, 1), ("specificity", 1, 1):
        reached = rates(model.set_operating_point(**{aim: least}), table, rare)
        assert reached[place] >= least
        assert reached == pytest.approx(chosen_rates(model))
    assert rates(model.set_operating_point(costs=(1, 1000)), table, rare)[0] == 1
    assert rates(model.set_operating_point(costs=(1000, 1)), table, rare)[1] == 1


@both_kinds_of_front
def test_a_vote_is_the_front_s_last_formula(table, rare, method, tmp_path):
    model = quick(method, vote=True).fit(table, rare)
    assert model.front_.iloc[-1][["vote", "chosen"]].all()
    assert rates(model, table, rare) == pytest.approx(chosen_rates(model))
    assert min(chosen_rates(model)) > 0.8
    model.set_operating_point(sensitivity=1).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.front_.iloc[-1][["vote", "chosen"]].all()
    assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))


@both_kinds_of_front
def test_more_than_two_classes(table, method, tmp_path):
    y = table.idxmax(axis=1)
    quick(method).fit(table, y).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert list(model.formula_) == model.front_.query("chosen")["class"].tolist() == list("abc")
    assert model.score(table, y) > 0.8
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)
    assert_array_equal(
        model.classes_[model.predict_proba(table).argmax(axis=1)], model.predict(table)
    )


def test_classes_share_max_time(table, monkeypatch):
    now = [0.0]

    def search(data, settings, budget, *resuming):
        now[0] += budget.seconds + 0.5
        return Found([(data.features[0],)], 0, "size")

    monkeypatch.setattr(driver, "fit", search)
    monkeypatch.setattr(driver, "perf_counter", lambda: now[0])
    SymbolicClassifier(max_time=900).fit(table, table.idxmax(axis=1))
    assert 890 < now[0] <= 900.5


def test_an_undefined_row_gets_no_label(table, rare):
    model, rows = quick().fit(table, rare), table[:2].copy()
    rows.iloc[1] = np.nan
    with pytest.raises(SemgpError, match="undefined on 1 row.*first on row 2"):
        model.predict(rows)
    with pytest.warns(RuntimeWarning):
        assert np.isnan(model.predict_proba(rows)).tolist() == [[False, False], [True, True]]


def test_the_positive_class_can_be_named(table, rare):
    assert quick(positive="ok").fit(table, rare.astype("category")).positive_class_ == "ok"


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"positive": "c"}, "abab", "unknown positive class 'c'"),
        ({"positive": "c"}, "abca", "fit on y == 'c'"),
        ({"sensitivity": 90}, "abab", "between 0 and 1"),
        ({"sensitivity": 0.9, "costs": (1, 2)}, "abab", "only one of"),
        ({"costs": (1, 0)}, "abab", "two positive numbers"),
        ({"specificity": 0.9}, "abca", "only to two classes"),
        ({}, ["a", None, "b", "a"], "first in row 2"),
        ({}, ["a", 1, "a", 1], "mix text"),
        ({}, [0.5, 1, 2, 3], "continuous"),
    ],
)
def test_bad_input_stops_before_the_search(settings, y, message, monkeypatch):
    monkeypatch.delattr(driver, "_advance")
    with pytest.raises(SemgpError, match=message):
        quick(**settings).fit(pd.DataFrame({"x": [1, 5, 2, 3]}), list(y))
