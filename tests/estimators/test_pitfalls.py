"""Ways in which symbolic regression libraries have let their users down."""

import pickle
import sqlite3
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score, recall_score

from semgp import Formula, SemgpError, SymbolicClassifier, SymbolicRegressor
from semgp.data import as_frame
from semgp.model.metrics import enough_digits


def regressor(**settings):
    return SymbolicRegressor(**{"generations": 10, "random_state": 0} | settings)


def test_default_settings_find_a_rare_class(table, rare):
    predicted = SymbolicClassifier(random_state=0).fit(table, rare).predict(table)
    assert recall_score(rare, predicted, average=None).min() > 0.8


def test_the_front_holds_distinct_useful_points(table, rare):
    front = SymbolicClassifier("nsga2", generations=10, random_state=0).fit(table, rare).front_
    points = front.sort_values("sensitivity")
    assert len(points) > 1
    assert (points["sensitivity"].diff()[1:] > 0).all() and (
        points["specificity"].diff()[1:] < 0
    ).all()


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_the_same_fit_in_any_units(table, unit):
    X, y = table * unit, (table.a * table.b + table.c) * unit
    assert SymbolicRegressor(random_state=0).fit(X, y).score(X, y) > 0.999999


def test_the_same_choice_in_any_units(table, noise):
    y = table.a * table.b + noise / 5
    plain, small = (regressor().fit(table, y * unit) for unit in (1, 0.001))
    assert_allclose(small.predict(table) * 1000, plain.predict(table), rtol=1e-4)


def test_a_large_offset_does_no_harm(table):
    X, y = table.assign(a=table.a + 1.7e9), 3 * table.a + table.b
    assert SymbolicRegressor(random_state=0).fit(X, y).score(X, y) > 0.9999


def test_a_constant_target_and_a_constant_column(table):
    assert str(regressor().fit(table, np.full(300, 5.0)).formula_) == "5"
    model = regressor().fit(table.assign(same=2.0), 2 * table.a + 4)
    assert not model.front_["formula"].str.contains("same").any()


@pytest.mark.parametrize(
    ("estimator", "X", "y", "message"),
    [
        (SymbolicRegressor, [[1, 2]], [1], "at least 2 rows"),
        (SymbolicClassifier, [[1], [2]], ["a", "a"], "only one class, 'a'"),
        (SymbolicRegressor, {"k": [1, 1]}, [1, 2], "no usable column: 'k'.*constant"),
    ],
)
def test_nothing_to_learn_from_is_an_error(estimator, X, y, message):
    with pytest.raises(SemgpError, match=message):
        estimator().fit(X, y)


@pytest.mark.parametrize("name", ["E", "I", "N", "pi", "lambda", "net weight", 'a"b'])
def test_awkward_names_survive(table, name):
    X = table.rename(columns={"a": name})
    model = regressor(generations=2).fit(X, 3 * table.a + 1)
    assert Formula.parse(str(model.formula_)) == model.formula_
    assert name in {symbol.name for symbol in model.formula_.to_sympy().free_symbols}
    database = sqlite3.connect(":memory:")
    X.to_sql("t", database)
    rows = database.execute(f"SELECT {model.formula_.to_sql()} FROM t").fetchall()
    database.close()
    assert_allclose(np.ravel(rows), model.predict(X), rtol=1e-9)


def test_the_printed_formula_means_the_same_on_an_income_scale(table):
    X, y = table.assign(a=table.a * 1e5), table.a / 7 + table.b / 1000
    model = regressor().fit(X, y)
    assert_array_equal(Formula.parse(str(model.formula_)).evaluate(X), model.predict(X))
    shown = model.formula_.format(enough_digits(model.formula_.expression, as_frame(X)))
    assert r2_score(model.predict(X), Formula.parse(shown).evaluate(X)) > 0.99999


@pytest.mark.parametrize("method", ["auto", "nsga2", "generational"])
def test_what_is_printed_is_plain_maths_and_nan_never_wins(table, noise, method):
    X = table - 2
    model = regressor(method=method, functions=["add", "mul", "div", "sqrt", "log"], generations=4)
    model.fit(X, np.sqrt(abs(X.a)) + noise / 9)
    for row in model.front_.itertuples():
        plain = eval(row.formula.replace("^", "**"), vars(np).copy(), dict(X.items()))
        assert np.isfinite(plain).all()
        assert_allclose(model.select(row.Index).predict(X), plain, rtol=1e-9)


def test_columns_are_matched_by_name(table):
    model = regressor().fit(table, table.a - 2 * table.c)
    expected = model.predict(table)
    assert_array_equal(model.predict(table[["c", "b", "a"]].assign(extra="text")), expected)
    with pytest.raises(SemgpError, match="column 'c'"):
        model.predict(table[["a", "b"]])
    with pytest.raises(SemgpError, match="X has 2 features"):
        model.predict(np.ones((1, 2)))


def test_text_gaps_and_a_read_only_target_work(table):
    X = table.assign(kind=np.where(table.b > 2, "big", "small"), c=table.c.where(table.a < 2.9))
    values = (table.a + 5 * (X.kind == "big") + 3 * X.c.isna()).to_numpy(copy=True)
    values.flags.writeable = False
    y = pd.Series(values, copy=False)
    assert SymbolicRegressor(random_state=0).fit(X, y).score(X, y) > 0.99


def test_a_pickle_is_small_and_predicts_alike_in_a_new_process(table, noise):
    model = regressor().fit(table, table.a * table.b + noise / 5)
    assert len(pickle.dumps(model)) < 30_000
    script = (
        "import pickle, sys; m, X = pickle.load(sys.stdin.buffer); print(m.predict(X).tolist())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((model, table))
    )
    assert printed.decode().strip() == str(model.predict(table).tolist())


@pytest.mark.parametrize("method", ["auto", "nsga2-sbcdo"])
def test_a_seed_fixes_the_result_on_any_number_of_threads(method):
    X = np.random.default_rng(0).normal(size=(5000, 4))
    y = np.sin(X[:, 0]) * X[:, 1] + X[:, 3] ** 3 / (2 + abs(X[:, 2]))
    one, two = (regressor(method=method, generations=3, n_jobs=n).fit(X, y).front_ for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_memory_does_not_grow_with_the_run(table, noise):
    def peak(generations):
        tracemalloc.start()
        regressor(method="nsga2", generations=generations).fit(table, noise)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(300) < 1.5 * peak(30)
