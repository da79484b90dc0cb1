import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import semgp
from semgp.data.dataset import Dataset
from semgp.engine import budget
from semgp.engine.state import programs_in
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import Primitive
from semgp.fitting import driver
from semgp.objectives.likelihoods import Bernoulli
from semgp.settings import Settings
from semgp.structures.units import parse_unit

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.uniform(1, 4, (600, 4)), columns=list("abcd"))
NOISE = RNG.normal(size=600)


def fit(y, X=TABLE, **settings):
    return semgp.SymbolicRegressor(**{"random_state": 0} | settings).fit(X, y)


def truth(text):
    return semgp.Formula.parse(text).evaluate(TABLE)


@pytest.mark.parametrize(
    "law",
    [
        "3 * a + b",
        "a * b^2 / (4 * pi * c)",
        "a * b / (b + c)",
        "sqrt(a^2 + b^2)",
        "a * exp(-b / c)",
        "a * (1 - cos(b * c))",
    ],
)
def test_a_law_comes_back_exactly_and_ends_the_search(law):
    model = fit(truth(law))
    assert (model.formula_.to_sympy() - semgp.Formula.parse(law).to_sympy()).simplify() == 0
    assert len(model.history_) < 10


def test_a_constant_that_is_not_simple_keeps_all_its_digits():
    y = truth("1.23456789 * a / (0.987654321 + b)")
    np.testing.assert_allclose(fit(y).predict(TABLE), y, rtol=1e-12)


def test_under_noise_inner_constants_are_rounded():
    y = truth("a * (b + 2 * c) / d")
    formula = fit(y + 0.01 * y.std() * NOISE, generations=6).formula_
    assert np.ptp(formula.evaluate(TABLE) / y) < 1e-12


def test_pure_noise_gives_next_to_nothing():
    assert fit(NOISE, generations=6).predict(TABLE).std() < 0.2


@pytest.mark.parametrize("max_size", [1, 3, 9, 25])
def test_no_formula_passes_max_size(max_size):
    model = fit(truth("sin(a * b) + c / d") + 0.1 * NOISE, max_size=max_size, generations=2)
    assert model.front_["size"].max() <= max_size


@pytest.mark.parametrize("names", [["add", "mul"], ["add", "sub", "mul", "div", "pow"]])
def test_only_the_functions_asked_for_appear(names):
    model = fit(truth("a^3 * exp(-b) - d"), functions=names, generations=3)
    for text in model.front_.formula:
        used = {n.name for n in semgp.Formula.parse(text).expression if isinstance(n, Primitive)}
        assert used <= set(names)


def test_a_seed_fixes_the_result_on_two_threads(monkeypatch):
    monkeypatch.setattr(budget, "_WORTH_SHARING_SECONDS", 0)
    y = truth("tanh(a - b) * c") + 0.3 * NOISE
    assert fit(y, generations=3).formula_ == fit(y, generations=3, n_jobs=2).formula_


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_robust_losses_ignore_outliers(loss):
    y = truth("a * b + c")
    spoilt = y + 0.05 * NOISE + 80 * (np.arange(600) % 20 == 0)
    assert np.abs(fit(spoilt, loss=loss, generations=3).predict(TABLE) - y).mean() < 0.1


def test_a_starting_formula_has_its_constants_fitted():
    y = truth("sin(7.3 * a * b + c^2) * d")
    model = fit(y, starting_formulas=["sin(7.29 * a * b + c^2) * d"], generations=0)
    np.testing.assert_allclose(model.predict(TABLE), y, atol=1e-9)


def test_an_exact_law_keeps_a_sine_of_a_small_angle():
    law = "a / sin(b / 4)^2"
    assert str(fit(truth(law), starting_formulas=[law], generations=0).formula_) == law


def test_a_starting_formula_past_max_size_is_refused():
    with pytest.raises(semgp.SemgpError, match="has 5 nodes, and max_size is 3"):
        fit(NOISE, starting_formulas=["a * b + c"], max_size=3)


def test_a_law_is_found_among_many_columns():
    X = np.random.default_rng(1).uniform(1, 4, (500, 150))
    assert str(fit(X[:, 17] * X[:, 101] / X[:, 60], X).formula_) == "x18 * x102 / x61"


def test_a_sampled_rare_class_keeps_its_base_rate():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(60_000, 3))
    odds = 2 * X[:, 0] * X[:, 1] - 7
    y = rng.random(60_000) < 1 / (1 + np.exp(-odds))
    model = semgp.SymbolicClassifier(generations=1, random_state=0).fit(X, y)
    assert roc_auc_score(y, model.decision_function(X)) > roc_auc_score(y, odds) - 0.02
    assert np.median(model.formula_.evaluate(X)) == pytest.approx(-7, abs=0.6)


def test_units_are_read():
    assert parse_unit("N m / s^-1") == {"kg": 1, "m": 2, "s": -1}
    with pytest.raises(semgp.SemgpError, match="cannot read the unit 'm [+] s'"):
        parse_unit("m + s")


@pytest.mark.parametrize("method", ["auto", "nsga2"])
def test_with_units_every_formula_scales_as_its_unit_does(method):
    units = {"a": "m", "b": "m/s", "c": "s", "d": "kg"}
    y = truth("a + b * c") + 0.3 * NOISE + TABLE.d
    model = fit(y, units=units, target_unit="m", generations=2, method=method)
    converted = TABLE * [100, 100 / 60, 60, 7]
    for formula in map(semgp.Formula.parse, model.front_.formula):
        np.testing.assert_allclose(formula.evaluate(converted), 100 * formula.evaluate(TABLE))
    assert model.score(TABLE, y) > 0.8


def test_units_alone_can_give_the_law():
    units = {"a": "m", "b": "m/s^2"}
    model = fit(truth("2 * pi * sqrt(a / b)"), TABLE[["a", "b"]], units=units, target_unit="s")
    assert str(model.formula_) == "2 * pi * sqrt(a / b)"


def test_a_unit_that_cannot_be_reached_is_refused():
    with pytest.raises(semgp.SemgpError, match="has the unit 'kg'"):
        fit(NOISE, units={"a": "m"}, target_unit="kg")


def test_a_simple_truth_under_heavy_noise_stays_simple():
    model = fit(truth("a * b") + 1.5 * NOISE, generations=8)
    assert model.formula_.size <= 7 and {f.column for f in model.formula_.features} == {"a", "b"}


def test_distillation_resumes_to_the_same_result():
    y = (TABLE.a * TABLE.b - TABLE.c**2 / TABLE.d + 2 * NOISE > 6).to_numpy(float)
    data, states = Dataset(TABLE.to_numpy(), y, [Feature(c) for c in TABLE]), []
    task = data, Settings(semgp.Auto(), Bernoulli()), driver.Budget(8)
    whole = driver.fit(*task, on_step=lambda build: states.append(build()))
    assert programs_in(states[6], "distilled ")
    resumed = driver.fit(*task, state=states[6])
    assert (resumed.front, resumed.history) == (whole.front, whole.history)


def test_auto_runs_on_problems_and_in_studies(tmp_path):
    study = semgp.Study(["nguyen-1", "yeast2"], ["auto", "nsga2"], {"generations": 3}, runs=1)
    runs = semgp.run_study(study, tmp_path, n_jobs=1).runs.set_index(["method", "problem"])
    assert runs.solved["auto", "nguyen-1"] and runs.holdout_area["auto", "yeast2"] > 0.93
    with pytest.raises(semgp.SemgpError, match="auto needs a table"):
        semgp.run("auto", "ant")
