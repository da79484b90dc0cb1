"""Small and awkward tables, on which the default must choose the formula that a person would."""

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

from semgp import SymbolicClassifier, SymbolicRegressor
from semgp.expressions.primitives import Primitive

pytestmark = pytest.mark.filterwarnings("ignore::semgp.ExtrapolationWarning")


def fit(X, y, sample_weight=None, generations=8, seed=0):
    model = SymbolicRegressor(generations=generations, random_state=seed)
    return model.fit(pd.DataFrame(X), y, sample_weight)


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def functions_in(formula):
    return {node.name for node in formula.expression if isinstance(node, Primitive)}


def is_straight(model):
    outputs = model.predict({"x": np.linspace(0.5, 40, 9)})
    return outputs[-1] > outputs[0] and np.diff(outputs, 2) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_ten_rows_of_noise_give_a_constant_and_a_word_on_it(seed):
    model = fit(noise((10, 3), seed), noise(10, seed + 10))
    assert not model.formula_.features
    assert "No formula beats a constant" in " ".join(model.notes_)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows", [4, 5, 6, 7])
def test_a_few_rows_of_a_line_give_a_line(rows, seed):
    x = np.linspace(1, 10, rows)
    model = fit({"x": x}, (2.3 * x + 4.1) * (1 + 0.05 * noise(rows, seed)))
    assert is_straight(model), model.formula_


def test_six_planets_give_keplers_law():
    a = np.array([0.387, 0.723, 1.0, 1.524, 5.203, 9.537])
    model = fit({"a": a}, 365.25 * a**1.5 * (1 + 0.002 * noise(6)))
    assert model.formula_.size <= 6
    assert model.predict({"a": [30.0]}) == pytest.approx(365.25 * 30**1.5, rel=0.01)


def test_the_planets_distances_give_bodes_law_and_not_a_constant():
    n, distances = np.arange(7.0), [0.72, 1.0, 1.52, 2.77, 5.2, 9.54, 19.19]
    model = fit({"n": n}, distances)
    assert model.formula_.size <= 9
    assert model.predict({"n": n}) == pytest.approx(distances, rel=0.1)


def test_the_constants_are_those_of_least_squares():
    def law(x, top, rate):
        return top * (1 - np.exp(-rate * x))

    x = np.linspace(0.3, 9, 14)
    y = law(x, 213.8, 0.547) + 1.5 * noise(14)
    expected = law(x, *curve_fit(law, x, y, [200, 0.5])[0])
    model = SymbolicRegressor(loss="squared", generations=8, random_state=0).fit({"x": x}, y)
    assert model.predict({"x": x}) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_arrhenius_law_is_found_in_twelve_rows(is_weighted):
    T, between = np.linspace(280, 360, 12), np.linspace(280, 360, 50)
    y = np.exp(22 - 7200 / T) * (1 + 0.05 * noise(12))
    model = fit({"T": T}, y, y**-2 if is_weighted else None)
    assert model.formula_.size <= 8
    assert model.predict({"T": between}) == pytest.approx(np.exp(22 - 7200 / between), rel=0.07)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_power_law_is_right_over_four_decades(is_weighted):
    x = np.logspace(-1, 3, 80)
    y = 0.7 * x**1.5 * (1 + 0.02 * noise(80))
    model = fit({"x": x}, y, y**-2 if is_weighted else None)
    assert model.formula_.size <= 6
    assert model.predict({"x": x}) == pytest.approx(0.7 * x**1.5, rel=0.015)


@pytest.mark.parametrize(
    "rows, outlier", [(10, 0), (10, 9), (20, 7), (30, 0), (30, 29), (40, 39), (300, 100)]
)
def test_a_single_outlier_is_named_and_does_not_bend_the_line(rows, outlier):
    x = np.linspace(1, 9, rows)
    y = 2.3 * x + 4.1 + 0.3 * noise(rows)
    y[outlier] = 1000
    model = fit({"x": x}, y)
    assert is_straight(model), model.formula_
    assert model.predict({"x": x}) == pytest.approx(2.3 * x + 4.1, abs=0.4)
    assert f"1000 where x = {x[outlier]:.6g}" in " ".join(model.notes_)


def test_the_error_of_a_numerical_derivative_is_not_modelled():
    def lorenz(_, state):
        x, y, z = state
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    t = np.arange(2000) * 0.002
    x, y, z = solve_ivp(lorenz, (0, t[-1]), [-8, 7, 27], t_eval=t, rtol=1e-10, atol=1e-10).y
    model = fit({"x": x, "y": y, "z": z}, np.gradient(x, t))
    assert model.formula_.size <= 7, model.formula_
    assert model.predict({"x": [1, 0], "y": [0, 1], "z": [9, 9]}) == pytest.approx([-10, 10], 1e-2)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_growing_wave_holds_past_the_rows(seed):
    t, later = np.linspace(0, 1, 500), np.linspace(1, 2, 100)
    model = fit({"t": t}, t * np.sin(24 * np.pi * t), generations=None, seed=seed)
    expected = later * np.sin(24 * np.pi * later)
    assert model.predict({"t": later}) == pytest.approx(expected, abs=1e-6), model.formula_


def test_a_switch_is_clean_and_exports_as_it_predicts():
    X, fresh = (
        pd.DataFrame(np.random.default_rng(seed).uniform(0, 2, (500, 3)), columns=list("abc"))
        for seed in (0, 1)
    )
    fresh = fresh[abs(fresh.c - 1) > 0.02]
    model = fit(X, X.a.where(X.c > 1, X.b), generations=None)
    assert "if_positive" in functions_in(model.formula_) and model.formula_.size <= 8
    assert model.predict(fresh) == pytest.approx(fresh.a.where(fresh.c > 1, fresh.b).to_numpy())
    exported = model.formula_.to_sympy()
    symbols = sorted(exported.free_symbols, key=str)
    assert sympy.lambdify(symbols, exported)(*fresh.to_numpy().T) == pytest.approx(
        model.predict(fresh)
    )


def test_prices_keep_rising_past_the_heaviest_stone():
    carats = np.exp(0.55 * noise(1500) - 0.3).clip(0.2, 5)
    prices = 19_000 * carats**2 / (3.5 + carats**2) * np.exp(0.2 * noise(1500, 1))
    model = fit({"carats": carats}, prices)
    assert not functions_in(model.formula_) & {"sin", "cos"}
    outputs = model.formula_.evaluate({"carats": np.linspace(0.3, 7, 30)})
    assert outputs.min() > 0 and outputs[-1] > outputs[7]


@pytest.mark.parametrize("seed", range(2))
def test_a_classifier_takes_no_sine_of_a_yes_or_no(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.random((250, 4)) < 0.4, rng.normal(size=(250, 2))]
    y = X @ [1.2, 0.9, -0.8, 0, 0.8, 0] + rng.logistic(size=250) > 2.8
    model = SymbolicClassifier(generations=5, random_state=0).fit(X, y)
    assert model.formula_.features and not functions_in(model.formula_) & {"sin", "cos"}


SATURATING = np.linspace(0.3, 25, 15)
RATES = 14.2 * SATURATING / (3.7 + SATURATING) + 0.1 * noise(15)


@pytest.mark.parametrize("x_unit, y_unit", [(1e30, 1e30), (1e-30, 1e-30), (1, 1e-3), (1e-6, -1)])
def test_the_same_curve_is_chosen_in_any_units(x_unit, y_unit):
    x, moved = SATURATING, x_unit * SATURATING
    outputs = fit({"x": moved}, y_unit * RATES, generations=3).predict({"x": moved}) / y_unit
    assert outputs == pytest.approx(fit({"x": x}, RATES, generations=3).predict({"x": x}), 2e-3)


def test_an_offset_in_the_column_does_no_harm():
    x = 1.7e9 + SATURATING
    assert fit({"x": x}, RATES).predict({"x": x}) == pytest.approx(RATES, abs=0.3)


def test_neither_the_order_of_the_rows_nor_threads_matter():
    model = SymbolicRegressor(generations=3, random_state=0, n_jobs=2)
    model.fit({"x": SATURATING[::-1]}, RATES[::-1])
    assert model.formula_ == fit({"x": SATURATING}, RATES, generations=3).formula_


def test_rivals_that_the_rows_cannot_tell_apart_are_shown():
    x = np.linspace(2, 4, 8)
    y = 3.1 * x**0.6 * (1 + 0.03 * noise(8))
    model = fit({"x": x}, y)
    assert model.rivals_ and model.formula_ not in model.rivals_
    assert "close rival" in " ".join(model.notes_)
    for rival in model.rivals_:
        assert rival.evaluate({"x": x}) == pytest.approx(y, rel=0.1)
