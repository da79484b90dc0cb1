import numpy as np
import pandas as pd
import pytest

from semgp import SemgpError, SymbolicClassifier, SymbolicRegressor

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(1, 5, (20, 2)), RNG.normal(size=20)
Y = X[:, 0] + 0.2 * NOISE


def fit(X, y, *weights, kind=SymbolicRegressor, **given):
    return kind(generations=3, random_state=0).fit(X, y, *weights, **given)


@pytest.mark.parametrize("weight", [10, 0.1, 1e-200])
def test_equal_weights_are_no_weights(weight):
    formula = fit(X, Y, np.full(20, weight)).formula_
    assert formula == fit(X, Y).formula_ and formula.size <= 5


@pytest.mark.parametrize("scale", [7, 1e-150, 1e150])
@pytest.mark.parametrize("kind, y", [(SymbolicRegressor, Y), (SymbolicClassifier, Y + NOISE > 3)])
def test_the_scale_of_the_weights_changes_nothing(kind, y, scale):
    weights = 1.0 + np.arange(20) % 3
    plain, scaled = (fit(X, y, each * weights, kind=kind).formula_ for each in (1, scale))
    assert scaled.size == plain.size
    assert scaled.evaluate(X) == pytest.approx(plain.evaluate(X), rel=1e-4)


def test_copies_of_the_rows_are_no_more_evidence():
    assert fit(np.tile(X, (5, 1)), np.tile(Y, 5)).formula_ == fit(X, Y).formula_


@pytest.mark.parametrize("levels", [(0.0, 1.0), (1.0, 2.0)])
def test_two_levels_that_repeat_exactly_are_both_fitted(levels):
    x = np.repeat(levels, 20)[:, None]
    y = 2.37 * x[:, 0] + 1.11
    assert fit(x, y).predict(x) == pytest.approx(y)


def test_error_bars_give_the_weighted_least_squares_line():
    x, sigma = X[:, :1], np.where(np.arange(20) % 2, 0.02, 2.0)
    y = 2.37 * x[:, 0] + 4.13 + sigma * NOISE
    expected = np.polyval(np.polyfit(x[:, 0], y, 1, w=1 / sigma), x[:, 0])
    assert fit(x, y, sigma=sigma).predict(x) == pytest.approx(expected, rel=1e-6)
    assert fit(x, y, sigma**-2).predict(x) == pytest.approx(expected, rel=1e-6)


def test_error_bars_and_weights_multiply():
    sigma, weights = 0.1 * X[:, 1], 1.0 + np.arange(20) % 3
    y = 2.37 * X[:, 0] + 0.1 * NOISE
    both, one = fit(X, y, weights, sigma=sigma), fit(X, y, weights / sigma**2)
    assert both.predict(X) == pytest.approx(one.predict(X), rel=1e-6)


@pytest.mark.parametrize("decades", [4, 12, 30])
def test_error_bars_over_many_decades_count_on_every_row(decades):
    x = np.linspace(0, 1, 20)[:, None]
    law = 3.7 * 10.0 ** (-decades * x[:, 0])
    model = fit(x, law * (1 + 0.03 * NOISE), sigma=0.03 * law)
    assert model.predict(x) / law == pytest.approx(np.ones(20), abs=0.04), model.formula_


@pytest.mark.parametrize(
    "given, message",
    [
        ({"sigma": np.zeros(20)}, "sigma must be finite and above 0"),
        ({"sigma": np.full(20, np.nan)}, "sigma must be finite and above 0"),
        ({"sigma": np.ones(19)}, "sigma has shape"),
        ({"sigma": ["wide"] * 20}, "sigma must hold one number"),
        ({"groups": np.ones(19)}, "groups has shape"),
        ({"groups": ["a", "b", None, "c"] * 5}, "groups is empty in row 3"),
    ],
)
def test_bad_error_bars_and_groups_are_refused(given, message):
    with pytest.raises(SemgpError, match=message):
        fit(X, Y, **given)


def visits(seed):
    """Twenty patients seen twelve times, whose columns barely change, and a number for each."""
    rng, patient = np.random.default_rng(seed), np.repeat(np.arange(20), 12)
    X = rng.normal(size=(20, 3))[patient] + 0.02 * rng.normal(size=(240, 3))
    return X, rng.normal(size=20)[patient] + 0.02 * rng.normal(size=240), patient


@pytest.mark.parametrize("kind", [SymbolicRegressor, SymbolicClassifier])
def test_with_groups_a_formula_does_not_learn_who_is_who(kind):
    X, y, patient = visits(1)
    y = y > 0 if kind is SymbolicClassifier else y
    alone, grouped = (fit(X, y, kind=kind, groups=each).formula_ for each in (None, patient))
    assert alone.size > 20 and grouped.size <= 13


def test_with_groups_a_real_effect_is_still_found():
    X, y, patient = visits(1)
    model = fit(X, 3 * X[:, 0] + 0.5 * y, groups=[f"patient {each}" for each in patient])
    assert [each.column for each in model.formula_.features] == ["x1"]
    assert np.std(model.predict(X) - 3 * X[:, 0]) < 0.3


def test_groups_of_one_row_change_nothing():
    assert fit(X, Y, groups=np.arange(20)).formula_ == fit(X, Y).formula_


@pytest.mark.parametrize("name", ["y", "sample_weight", "sigma", "groups"])
def test_a_series_in_another_order_than_the_table_is_refused(name):
    X = pd.DataFrame({"x": np.linspace(1, 2, 12)})
    given = {"y": 3 * X.x} | {name: (3 * X.x)[::-1]}
    with pytest.raises(SemgpError, match=f"{name} has the same index as X in another order"):
        SymbolicRegressor(generations=1).fit(X, **given)


def test_a_series_with_an_index_of_its_own_is_matched_by_position():
    X = pd.DataFrame({"x": np.linspace(1, 2, 12)}, index=range(100, 112))
    model = SymbolicRegressor(generations=1).fit(X, pd.Series(3 * X.x.to_numpy()))
    assert str(model.formula_) == "3 * x"
