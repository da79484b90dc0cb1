import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

from semgp import Formula, SemgpError, SymbolicRegressor, load
from semgp.fitting import driver
from semgp.fitting.driver import Found
from semgp.model import building
from semgp.objectives.likelihoods import Huber


def quick(**settings):
    return SymbolicRegressor(**{"method": "nsga2", "generations": 10, "random_state": 0} | settings)


@pytest.fixture
def requests(monkeypatch):
    """Stands in for the search, and records what it is asked."""
    seen = []

    def search(data, settings, budget, *resuming):
        seen.append(settings)
        return Found([(data.features[0],)], 0, "size")

    monkeypatch.setattr(driver, "fit", search)
    return seen


@pytest.mark.parametrize("lazy_bytes", [0, 1 << 20])
def test_every_row_of_the_front_scores_as_it_says(table, noise, monkeypatch, lazy_bytes):
    monkeypatch.setattr(building, "_LAZY_BYTES", lazy_bytes)
    X, y, weights = table.to_numpy(), (table.a * table.b + noise / 9).to_numpy(), table.c.to_numpy()
    given = X.copy(), y.copy(), weights.copy()
    model = quick().fit(*given)
    for array in given:
        array[:] = 0
    assert model.front_["chosen"].sum() == 1 and len(model.front_) > 1
    for row in model.front_.itertuples():
        predicted = model.select(row.Index).predict(X)
        assert (str(model.formula_), model.formula_.size) == (row.formula, row.size)
        scorers = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
        expected = [score(y, predicted, sample_weight=weights) for score in scorers]
        assert [row.rmse, row.mae, row.r2] == pytest.approx(expected, abs=1e-12)
    with pytest.raises(SemgpError, match="the front has rows 0 to"):
        model.select(1000)


def test_a_saved_model_keeps_its_front_and_its_choice(table, noise, tmp_path):
    model = quick().fit(table, (table.a / table.b + noise / 9).rename("ratio")).select(1)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.front_, model.front_, check_exact=True)
    assert_array_equal(loaded.predict(table), model.predict(table))
    assert loaded.export("text").startswith("ratio = ")
    assert len(model.history_) >= 10 and loaded.history_.empty


def test_numpy_pandas_and_polars_give_one_result(table):
    y = table.a * table.b + table.c
    tables = table, table.to_numpy(), pl.from_pandas(table), pd.DataFrame(table.to_numpy())
    first, *others = (quick().fit(each, pl.Series(y)).predict(each) for each in tables)
    for other in others:
        assert_allclose(other, first, rtol=1e-12)


def test_weights_decide_which_rows_are_fitted(table):
    heavy = np.arange(300) % 2 == 0
    y = np.where(heavy, table.a, table.b)
    for light in 0, 1e-6:
        model = quick().fit(table, y, sample_weight=np.where(heavy, 1.5, light))
        assert_allclose(model.predict(table), table.a, atol=1e-3)


def test_a_starting_formula_is_used_with_this_table_s_fills(table):
    law = Formula.parse("a * a * b / (c + a * b * b)")
    y = law.evaluate(table.fillna({"a": 0}))
    table.loc[table.a.argsort()[149], "a"] = np.nan  # the median, so that filling it loses little
    model = quick(starting_formulas=[law], generations=1).fit(table, y)
    assert model.score(table, y) > 0.9999
    with pytest.raises(SemgpError, match="starting formula 'aa'"):
        quick(starting_formulas=["aa"]).fit(table, y)


def test_settings_reach_the_search(table, requests):
    SymbolicRegressor(
        functions=["add"], loss="huber", units={"a": "m"}, target_unit="m", max_size=9
    ).fit(table, table.a)
    (settings,) = requests
    assert (settings.method.functions, settings.objective, settings.max_size) == (
        ["add"],
        Huber(),
        9,
    )
    assert settings.structure.keywords == {"units": {"a": "m"}, "target_unit": "m"}
    with pytest.raises(SemgpError, match="column 'z'"):
        SymbolicRegressor(units={"z": "m"}).fit(table, table.a)


@pytest.mark.parametrize(("wrap", "copies"), [(np.asarray, 0), (pd.DataFrame, 1)])
def test_fit_copies_a_table_at_most_once(requests, wrap, copies):
    X = np.random.default_rng(0).random((50_000, 40))
    table, y = wrap(X), X[:, 0].copy()
    quick().fit(table[:300], y[:300]).predict(table[:300])
    tracemalloc.start()
    quick().fit(table, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (copies + 0.3) * X.nbytes


def test_an_undefined_row_is_nan_with_a_warning(table):
    model = quick().fit(table, 2 * table.a)
    rows = table[:3].assign(a=[1, np.nan, np.inf])
    with pytest.warns(RuntimeWarning, match="undefined on 2 row.*first on row 2"):
        assert_allclose(model.predict(rows), [2, np.nan, np.nan], rtol=1e-5)


def test_an_unseen_category_equals_none_with_a_warning():
    X = pd.DataFrame({"smoker": ["yes", "no", "no"] * 5})
    model = quick().fit(X, 10 + 5 * (X.smoker == "yes"))
    assert '(smoker = "yes")' in str(model.formula_)
    with pytest.warns(UserWarning, match="'smoker' holds 'Yes'"):
        assert model.predict({"smoker": ["Yes", "yes"]}) == pytest.approx([10, 15])


def test_a_row_counter_is_left_out_and_not_needed_later(table):
    with pytest.warns(UserWarning, match="'id' is left out"):
        model = quick().fit(table.assign(id=range(300)), np.arange(300.0))
    assert "'id' is left out" in model.notes_[0]
    assert len(model.predict(table)) == 300


@pytest.mark.parametrize(
    ("settings", "y", "weights", "message"),
    [
        ({}, [1, np.nan, 3], None, "'y' is empty, NaN or infinite in 1 row.*row 2"),
        ({}, ["1", "b", "3"], None, "row 2: 'b' is not a number"),
        ({}, [1, 2], None, "X has 3 rows, but y has 2"),
        ({}, [1, 2, 3], [1, -1, 1], "not negative"),
        ({"random_state": "x"}, [1, 2, 3], None, "seed"),
        ({"method": "nsga"}, [1, 2, 3], None, "did you mean 'nsga2'"),
        ({"max_time": -1}, [1, 2, 3], None, "max_time"),
    ],
)
def test_bad_input_stops_before_the_search(requests, settings, y, weights, message):
    with pytest.raises(SemgpError, match=message):
        quick(**settings).fit([[1], [2], [4]], y, weights)
    assert not requests


@pytest.mark.parametrize("method", ["auto", "generational"])
def test_settings_may_be_numpy_integers_as_a_grid_search_passes_them(method):
    X = np.random.default_rng(0).uniform(1, 2, (40, 2))
    y, settings = (
        np.sin(5 * X).sum(axis=1),
        {"population_size": 20, "generations": 2, "max_size": 30},
    )
    plain, from_numpy = (
        SymbolicRegressor(method, random_state=0, **{k: kind(v) for k, v in settings.items()})
        for kind in (int, np.int64)
    )
    assert from_numpy.fit(X, y).formula_ == plain.fit(X, y).formula_


def noisy_law():
    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (200, 2))
    law = X[:, 0] * np.sin(X[:, 1]) ** 2 + 1
    return X, law, law + random.normal(0, 0.02, 200)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_fit_finishes_on_a_target_whose_square_is_beyond_float64(unit):
    X, law, y = noisy_law()
    model = SymbolicRegressor(generations=3, random_state=0).fit(X, y * unit)
    assert model.predict(X) / unit == pytest.approx(law, rel=2e-3)
    assert model.score(X, y * unit) == pytest.approx(metrics.r2_score(y, law), abs=1e-4)
    assert "sin(x2)^2" in str(model.formula_) and len(model.formula_.expression) <= 10
    with pytest.raises(SemgpError, match="target is beyond 1e±140"):
        model.predict_interval(X)


@pytest.mark.parametrize(
    "settings",
    [{"method": "nsga2", "loss": "huber"}, {"units": {"x1": "m"}, "target_unit": "m"}],
    ids=["huber", "units"],
)
def test_an_extreme_target_is_fitted_as_well_as_an_ordinary_one(settings):
    X, _, y = noisy_law()
    model = SymbolicRegressor(generations=1, random_state=0, **settings)
    ordinary, extreme = (model.fit(X, y * unit).front_.r2.max() for unit in (1, 1e200))
    assert extreme == pytest.approx(ordinary, abs=0.01)


def test_a_starting_formula_is_in_the_units_of_an_extreme_target():
    X, law, y = noisy_law()
    start = "1e-200 * (1.1 * x1 * sin(x2)^2 + 0.9)"
    model = SymbolicRegressor(generations=0, starting_formulas=[start], random_state=0)
    assert model.fit(X, y * 1e-200).predict(X) / 1e-200 == pytest.approx(law, rel=0.01)


def test_a_template_warns_of_an_extreme_target():
    X, _, y = noisy_law()
    with pytest.warns(RuntimeWarning, match="divide the target by a power of ten"):
        SymbolicRegressor(template="p * x1", parameters=["p"]).fit(X, y * 1e200)
