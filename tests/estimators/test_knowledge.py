import numpy as np
import pandas as pd
import pytest

import semgp
from semgp import Formula, SemgpError, SymbolicClassifier, SymbolicRegressor
from semgp.constraints import Nesting, most_columns_in_a_term
from semgp.report import risk_score


def table(seed, rows=120):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform([0, -2, 1], [6, 2, 3], (rows, 3)), columns=["a", "b", "c"])
    return X, 2 * np.sin(X.a) + X.b * X.c + X.a / 3 + rng.normal(0, 0.5, rows)


def lines_along(X, column, rng):
    """Random lines through the whole box of the columns' ranges, 50 points to a line."""
    points = pd.DataFrame(
        rng.uniform(X.min(), X.max(), (200, X.shape[1])).repeat(50, 0), columns=X.columns
    )
    return points.assign(
        **{column: np.tile(np.linspace(X[column].min(), X[column].max(), 50), 200)}
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_formula_keeps_its_constraints_between_the_rows(seed):
    rng = np.random.default_rng(seed)
    X, y = table(seed, rng.choice([15, 120, 600]))
    column, sign = rng.choice(X.columns), int(rng.choice([-1, 1]))
    kinds = [{}, {"loss": "gamma"}, {"method": "gp"}, {"max_interaction": 1}]
    y, bounds = (np.exp(y / 3), (0.6, 2.5)) if seed % 4 == 1 else (y, (-1, 3))
    model = SymbolicRegressor(
        monotone={column: sign}, bounds=bounds, generations=4, random_state=seed, **kinds[seed % 4]
    )
    points = lines_along(X, column, rng)
    for text in [*model.fit(X, y).front_.formula, *map(str, model.rivals_)]:
        values = Formula.parse(text).evaluate(points).reshape(200, 50)
        assert (sign * np.diff(values) >= -1e-12).all()
        assert bounds[0] <= values.min() <= values.max() <= bounds[1]


def test_terms_read_one_column_each():
    model = SymbolicRegressor(max_interaction=1, generations=4, random_state=0).fit(*table(0))
    assert (
        max(most_columns_in_a_term(Formula.parse(x).expression) for x in model.front_.formula) == 1
    )
    assert most_columns_in_a_term(Formula.parse("2 * (a + b * c) + exp(a)").expression) == 2


def test_a_true_constraint_does_not_hide_a_law():
    X = table(0)[0]
    model = SymbolicRegressor(monotone={"a": 1, "c": -1}, bounds=(0, None), random_state=0)
    assert model.fit(X, 3 * X.a / (X.a + 2) / X.c).score(X, 3 * X.a / (X.a + 2) / X.c) > 1 - 1e-12


@pytest.mark.parametrize("monotone", [None, {"c": 1}, {"c": -1}])
def test_required_columns_appear_though_they_do_nothing(monotone):
    X = table(0)[0].assign(site=np.tile(list("xyz"), 40))
    y = X.a + np.random.default_rng(1).normal(0, 0.3, 120)
    model = SymbolicRegressor(
        required_columns=["c", "site"], monotone=monotone, generations=3, random_state=0
    ).fit(X, y)
    for text in model.front_.formula:
        assert {"c", "site"} <= {each.column for each in Formula.parse(text).features}
    assert model.score(X, y) > 0.95


def test_costs_and_nesting_steer_the_formula():
    X = table(0)[0][["a"]]
    y = 2 * np.sin(2 * X.a) + np.random.default_rng(0).normal(0, 0.2, 120)
    assert "sin" in str(SymbolicRegressor(generations=3, random_state=0).fit(X, y).formula_)
    dear = SymbolicRegressor(function_costs={"sin": 1e3, "cos": 1e3}, generations=3, random_state=0)
    assert not {"sin", "cos"} & set(map(str, dear.fit(X, y).formula_.expression))
    limits = {"exp": {"exp": 0}}
    model = SymbolicRegressor(nesting=limits, generations=5, random_state=0).fit(
        X, np.exp(-3 * np.exp(-X.a))
    )
    assert all(
        Nesting(limits).accepts(Formula.parse(x).expression, None) for x in model.front_.formula
    )
    assert not Nesting(limits).accepts(Formula.parse("exp(1 + sin(exp(a)))").expression, None)
    assert Nesting({"exp": {"exp": 1}}).accepts(
        Formula.parse("exp(exp(a) + exp(a))").expression, None
    )


def test_points_add_up_to_the_models_risk():
    X, y = table(0, 500)
    X["smoker"] = np.where(X.pop("c") > 2, "yes", "no")
    is_ill = y + (X.smoker == "yes") + np.random.default_rng(0).logistic(size=500) > 2
    model = SymbolicClassifier(monotone={"b": 1}, max_interaction=1, generations=5, random_state=0)
    score = risk_score(model.fit(X, is_ill), X)
    picks = score.points.groupby("column").nth(1)
    row = X[:1].assign(**dict(zip(picks.column, picks.value, strict=True)))
    expected = np.interp(picks.points.sum(), score.risks.points, score.risks.probability)
    assert model.predict_proba(row)[0, 1] == pytest.approx(expected, abs=0.05)
    ratio = score.odds_ratios.set_index("column").loc["smoker"]
    odds = [
        np.divide(*model.predict_proba(row.assign(smoker=x))[0, ::-1])
        for x in (ratio.value, ratio.against)
    ]
    assert ratio.low < ratio.odds_ratio == pytest.approx(odds[0] / odds[1])


def test_every_city_gets_an_effect_in_one_term(tmp_path):
    rng = np.random.default_rng(0)
    effects = pd.Series(rng.normal(size=46), [f"city {number}" for number in range(46)])
    X = pd.DataFrame({"x": rng.uniform(0, 3, 1500), "city": rng.choice(effects.index, 1500)})
    X["noise"] = rng.choice(list("abcdefgh"), 1500)
    y = X.city.map(effects) + X.x**2 + rng.normal(0, 0.3, 1500)
    model = SymbolicRegressor(generations=4, random_state=0).fit(X, y)
    assert model.formula_.size <= 10 and "noise" not in str(model.formula_)
    found = model.predict(pd.DataFrame({"x": 1.0, "city": effects.index}))
    assert np.std(found - effects) < 0.07
    model.save(tmp_path / "model.json")
    assert (semgp.load(tmp_path / "model.json").predict(X) == model.predict(X)).all()
    with pytest.warns(UserWarning, match="Atlantis"):
        new = model.predict(pd.DataFrame({"x": [1.0], "city": ["Atlantis"]}))
    assert new[0] == pytest.approx(found.mean(), abs=0.1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"monotone": {"z": 1}}, "unknown column in monotone"),
        ({"monotone": {"a": "up"}}, r"\+1 or -1"),
        ({"monotone": {"site": 1}}, "no order"),
        ({"monotone": ["a"]}, "must be a dict"),
        ({"bounds": (3, 1)}, "low below high"),
        ({"bounds": 0}, "must be a list"),
        ({"required_columns": ["flat"]}, "it is constant"),
        ({"max_interaction": 0}, "whole number"),
        ({"function_costs": {"sine": 2}}, "did you mean 'sin'"),
        ({"nesting": {"exp": 0}}, "takes a dict"),
        ({"template": "k * a", "parameters": ["k"], "monotone": {"a": -1}}, "breaks a constraint"),
    ],
)
def test_mistakes_are_named(settings, cause):
    X, y = table(0)
    with pytest.raises(SemgpError, match=cause):
        SymbolicRegressor(**settings).fit(X.assign(site=np.tile(["x", "y"], 60), flat=1), y)
