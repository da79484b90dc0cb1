import numpy as np
import pandas as pd
import pytest

from semgp import SemgpError, SymbolicRegressor


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (150, 3)), columns=["T", "p", "q"])


def columns_of(formula):
    return {each.column for each in formula.features}


def test_a_product_of_two_functions(X):
    y = 2.3 * np.exp(-X["T"] / 1.7) * X.p / X.q
    model = SymbolicRegressor(template="f(T) * g(p, q)", random_state=0).fit(X, y)
    f, g = model.unknown_functions_.values()
    assert (columns_of(f), columns_of(g)) == ({"T"}, {"p", "q"})
    np.testing.assert_allclose(f.evaluate(X) * g.evaluate(X), y, rtol=1e-8)
    assert (model.parameters_.status == "fitted").sum() == 2


def test_one_function_used_twice_beside_a_parameter(X):
    model = SymbolicRegressor(template="f(p) - f(q) + a * T", parameters=["a"], random_state=0)
    model.fit(X, np.log(X.p / X.q) + 0.7 * X["T"])
    assert model.template_ == "log(p) - log(q) + a * T"
    assert model.parameters_.value["a"] == pytest.approx(0.7)


@pytest.mark.parametrize(("template", "parameters"), [("f[run](t)", None), ("f(t, k[run])", ["k"])])
def test_one_law_whose_constants_differ_by_experiment(template, parameters):
    X = pd.DataFrame({"t": np.tile(np.linspace(0.2, 5, 14), 4), "run": np.repeat(list("abcd"), 14)})
    rates = np.array([0.3, 0.55, 0.9, 1.4])
    y = 4.2 * np.exp(-rates.repeat(14) * X.t) + np.random.default_rng(0).normal(0, 0.01, 56)
    model = SymbolicRegressor(
        template=template, parameters=parameters, generations=4, random_state=0
    )
    table = model.fit(X, y).parameters_
    np.testing.assert_allclose(abs(table.value[table.index.str.endswith("]")]), rates, rtol=0.03)
    assert table.value.iloc[0] == pytest.approx(4.2, rel=0.01)


def test_it_goes_on_from_its_state_and_keeps_to_constraints(X):
    y = np.sin(2 * X["T"]) * 0.3 + X["T"] * X.p + np.random.default_rng(0).normal(0, 0.3, 150)
    model = SymbolicRegressor(
        template="f(T) * g(p)", monotone={"T": 1}, generations=4, warm_start=True, random_state=0
    )
    first = model.fit(X, y).score(X, y)
    assert model.fit(X, y).score(X, y) > first - 0.002 > 0.95
    assert (
        np.diff(model.predict(pd.DataFrame({"T": np.linspace(1.1, 3.9, 99), "p": 2}))) >= 0
    ).all()


def test_other_methods_are_refused(X):
    with pytest.raises(SemgpError, match="only by the method 'auto'"):
        SymbolicRegressor("gp", template="f(T)").fit(X, X.p)
