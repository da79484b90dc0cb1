import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import semgp
from semgp import SemgpError, SymbolicClassifier, SymbolicRegressor


@pytest.fixture
def kinetics():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"S": rng.uniform(0.1, 10, 45), "enzyme": np.repeat(["A", "B", "C"], 15)})
    V = X.enzyme.map({"A": 2.0, "B": 3.5, "C": 7.0})
    return X, V * X.S / (1.3 + X.S) + rng.normal(0, 0.05, 45)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows", [12, 5000])
def test_values_and_errors_are_those_of_curve_fit(seed, rows):
    rng = np.random.default_rng(seed)
    x, sigma = rng.uniform(0, 8, rows), rng.uniform(0.02, 0.1, rows)

    def law(x, a, b, c):
        return a * np.exp(-b * x) + c * b

    y = law(x, *rng.uniform(0.5, 3, 3)) + sigma * rng.normal(size=rows)
    expected, covariance = curve_fit(law, x, y, [1, 1, 1], sigma, xtol=1e-14, ftol=1e-14)
    for parameters in (dict.fromkeys("abc", 1), list("abc")):
        model = SymbolicRegressor(template="a * exp(-b * x) + c * b", parameters=parameters)
        table = model.fit(pd.DataFrame({"x": x}), y, sigma=sigma).parameters_
        np.testing.assert_allclose(table.value, expected, rtol=1e-5)
        np.testing.assert_allclose(table.std_error, np.sqrt(covariance.diagonal()), rtol=1e-4)


def test_without_starts_it_finds_a_narrow_peak_and_a_wave_with_no_alias():
    x = np.arange(400.0, 600)
    y = 5 * np.exp(-(((x - 531) / 4) ** 2)) + np.sin(x / 3.1)
    template = "a * exp(-((x - m) / w)^2) + b * sin(x / p)"
    model = SymbolicRegressor(template=template, parameters=list("amwbp"), random_state=0)
    model.fit(pd.DataFrame({"x": x}), y)
    np.testing.assert_allclose(model.parameters_.value, [5, 531, 4, 1, 3.1], rtol=1e-7)


def test_terms_of_one_form_keep_the_order_of_their_starts():
    x = np.linspace(0, 300, 40)
    y = 0.4 + 2 * np.exp(-0.01 * x) - 1.5 * np.exp(-0.03 * x)
    for slow, fast in ("jk", "kj"):
        parameters = {"a": 50, "b": 100, "c": -100, slow: 1, fast: 2}
        model = SymbolicRegressor(template="a + b*exp(-j*x) + c*exp(-k*x)", parameters=parameters)
        values = model.set_params(random_state=0).fit(pd.DataFrame({"x": x}), y).parameters_.value
        assert [values[slow], values[fast]] == pytest.approx([0.01, 0.03])


def test_parameters_by_category(kinetics, tmp_path):
    X, y = kinetics
    model = SymbolicRegressor(template="V[enzyme] * S / (K + S)", parameters=["V", "K"]).fit(X, y)
    codes = np.repeat([0, 1, 2], 15)
    expected, covariance = curve_fit(
        lambda S, K, *V: np.array(V)[codes] * S / (K + S), X.S, y, [1] * 4
    )
    assert list(model.parameters_.index) == ["K", "V[A]", "V[B]", "V[C]"]
    np.testing.assert_allclose(model.parameters_.value, expected, rtol=1e-5)
    np.testing.assert_allclose(model.parameters_.std_error, covariance.diagonal() ** 0.5, rtol=1e-4)
    assert semgp.Formula.parse(str(model.formula_)) == model.formula_
    model.save(tmp_path / "model.json")
    assert semgp.load(tmp_path / "model.json").model_ == model.model_
    with pytest.warns(Warning):
        assert np.isnan(model.predict(X.assign(enzyme="D"))).all()


def test_numbered_experiments_with_frequencies_of_their_own():
    X = pd.DataFrame({"t": np.tile(np.linspace(0, 6, 50), 3), "run_id": np.repeat([1, 2, 3], 50)})
    y = 2 * np.sin(X.run_id.map({1: 1.1, 2: 4.2, 3: 9.3}) * X.t)
    model = SymbolicRegressor(
        template="a * sin(w[run_id] * t)", parameters=["a", "w"], random_state=0
    )
    values = model.fit(X, y).parameters_.value
    assert dict(values) == pytest.approx({"a": 2, "w[1]": 1.1, "w[2]": 4.2, "w[3]": 9.3})


def test_bounds_and_fixed_values(kinetics):
    parameters = {"V": None, "K": (2, 5), "c": (0.25, 0.25)}
    model = SymbolicRegressor(template="V * S / (K + S) + c", parameters=parameters).fit(*kinetics)
    assert model.parameters_.status.tolist() == ["fitted", "at bound", "fixed"]
    assert model.parameters_.value.tolist()[1:] == [2, 0.25]
    assert "K ended at its bound." in model.notes_


def test_redundant_parameters_are_named(kinetics):
    model = SymbolicRegressor(template="a * b * S + c", parameters=list("abc")).fit(*kinetics)
    assert np.isinf(model.parameters_.std_error).tolist() == [True, True, False]
    assert any("do not determine" in each for each in model.notes_)


def test_a_row_with_a_gap_is_left_out_and_not_filled(kinetics):
    X, y = kinetics
    model = SymbolicRegressor(template="V * S / (K + S)", parameters=["V", "K"], random_state=0)
    expected = model.fit(X[5:], y[5:]).parameters_.value
    with pytest.warns(UserWarning, match="left out 5 row"):
        model.fit(X.assign(S=X.S.mask(X.index < 5)), y)
    np.testing.assert_allclose(model.parameters_.value, expected)


def test_a_class_template_is_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 4, 300)})
    y = X.dose - 2.5 + rng.logistic(size=300) > 0
    model = SymbolicClassifier(template="b * (dose - m)", parameters=["b", "m"]).fit(X, y)
    expected = LogisticRegression(C=1e12, tol=1e-10).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("template", "parameters", "cause"),
    [
        ("V * S / (Km + S)", ["V", "K"], "'Km' in the template is neither"),
        ("V * S", ["V", "K"], "'K' is not in the template"),
        ("V * S", None, "neither a column nor a parameter"),
        ("V[enzyme] * S", [], "list 'V' among the parameters"),
        ("V[enzyme] * S + V", ["V"], "same index"),
        ("V[enzyme] * S", {"V": 1, "V[Z]": 2}, "category that the table does not have"),
        ("S * S", ["S"], "both a parameter and a column"),
        ("V * epx(S)", ["V"], "did you mean 'exp'"),
        ("V * sinh(S)", ["V"], "unknown function 'sinh'"),
        ("V(1 + S)", ["V"], "to multiply"),
        ("V * S", {"V": (3, 1)}, "low <= start <= high"),
        ("V * S", {"V": "1"}, "takes a start"),
        ("V * S", "V", "a list of names"),
        ("V * log(-S)", ["V"], "defined on every row"),
        ("V * enzyme", ["V"], "enzyme"),
        ("f(S / K)", ["K"], "arguments of the unknown function"),
        ("2 * S", None, "no parameter"),
        (None, ["V"], "need a template"),
    ],
)
def test_mistakes_are_named(kinetics, template, parameters, cause):
    with pytest.raises(SemgpError, match=cause):
        SymbolicRegressor(template=template, parameters=parameters).fit(*kinetics)


def test_a_starting_formula_stays_on_the_front_refitted(kinetics):
    X, y = kinetics[0][:15][["S"]], kinetics[1][:15]
    model = SymbolicRegressor(starting_formulas=["3 * S^0.7"], generations=4, random_state=0)
    front = model.fit(X, y).front_
    (row,) = front.index[front.start]
    expected = curve_fit(lambda S, a, b: a * S**b, X.S, y)[0]
    np.testing.assert_allclose(model.select(row).parameters_.value, expected, rtol=1e-4)
    assert front["size"].is_monotonic_increasing
