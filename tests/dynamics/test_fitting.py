import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from trajectories import LORENZ, PREY, assert_recovered, trajectory

import semgp

T = np.linspace(0, 25, 250)
SPRING = {"x": "v", "v": "-2.3*x - 0.35*v"}


def fit(*data, **settings):
    return semgp.DynamicsRegressor(**{"random_state": 0, "generations": 2} | settings).fit(*data)


@pytest.mark.parametrize("noise, tolerance", [(0, 1e-5), (0.01, 0.01)])
@pytest.mark.parametrize(
    "rates, start, t",
    [(PREY, [10, 5], T), (LORENZ, [-8, 7, 27], np.linspace(0, 8, 500))],
    ids=["prey", "Lorenz"],
)
def test_the_classic_systems_come_back_with_their_own_terms(rates, start, t, noise, tolerance):
    assert_recovered(fit(trajectory(rates, start, t, noise), t, generations=3), rates, tolerance)


def test_a_rational_rate_with_an_inner_constant():
    model = fit(trajectory({"c": "-2.5*c/(3.1 + c)"}, [15], T / 2), T / 2)
    c = np.array([0.1, 5, 40])
    assert model.equations_["c"].evaluate({"c": c}) == pytest.approx(-2.5 * c / (3.1 + c), rel=1e-4)


def test_uneven_shuffled_and_repeated_times_with_gaps():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 30, 200))
    table = pd.concat([trajectory(PREY, [10, 5], t, 0.02, seed).assign(t=t) for seed in (0, 1)])
    table = table[~table.t.between(12, 17)].sample(frac=0.8, random_state=0)
    table[["x", "y"]] = table[["x", "y"]].mask(rng.random((len(table), 2)) < 0.15)
    model = fit(table, "t", generations=3)
    assert_recovered(model, PREY, 0.03)
    assert model.score(table, "t") > 0.99
    assert fit(table.sort_values("t"), "t", generations=3).equations_ == model.equations_


def test_many_short_trajectories_share_their_equations():
    starts, t = np.random.default_rng(0).normal(size=(12, 2)), np.linspace(0, 2, 9)
    tables = [trajectory(SPRING, each, t, 0.01, at) for at, each in enumerate(starts)]
    assert_recovered(fit(tables, [t + at for at in range(12)]), SPRING, 0.05)


@pytest.mark.parametrize(
    "drive",
    [lambda t: np.sin(0.9 * t) + np.cos(t / 3), lambda t: np.floor(t / 3) % 3],
    ids=["smooth", "steps"],
)
def test_an_input_drives_the_fit_and_the_simulation(drive):
    rates, t = {"x": "1.7*u - 0.6*x"}, np.arange(200) / 8
    table = trajectory(rates, [1], t, u=drive)
    model = fit(table, t, {"u": drive(t)})
    assert_recovered(model, rates, 1e-3)
    assert model.simulate([1], t, {"u": drive(t)}).x.to_numpy() == pytest.approx(table.x, abs=1e-3)
    assert model.simulate([0], t, {"u": 0.6}).x.iloc[-1] == pytest.approx(1.7, rel=1e-3)
    with pytest.raises(semgp.SemgpError, match="need the inputs 'u'"):
        model.simulate([1], t)


def test_the_time_may_be_an_input():
    rates, t = {"x": "-0.3*t*x"}, np.linspace(0, 4, 60)
    table = pd.DataFrame({"x": 2 * np.exp(-0.15 * t**2)})
    model = fit(table.assign(t=t), "t", ["t"])
    assert_recovered(model, rates, 1e-4)
    exec(model.export("python"), module := {})
    assert module["rates"](2.0, [5.0]) == pytest.approx([-3], rel=1e-4)
    assert model.export("spreadsheet").startswith("=")
    assert model.simulate([2], t).x.to_numpy() == pytest.approx(table.x, rel=1e-4)


def test_dates_give_rates_per_day():
    days = pd.date_range("2024-01-01", periods=40, freq="12h")
    model = fit(pd.Series(5 * np.exp(-0.13 * np.arange(40) / 2), name="mass"), days)
    assert_recovered(model, {"mass": "-0.13*mass"}, 1e-5)
    assert model.simulate({"mass": 5}, days).index.equals(days)


@pytest.mark.parametrize("unit, time_unit", [(1e-12, 1e6), (1e15, 1e-9)])
def test_the_units_make_no_difference(unit, time_unit):
    model = fit(
        trajectory(PREY, [10, 5], T, 0.01) * unit, T * time_unit + 1e4 * time_unit, generations=3
    )
    rates = {k: f"({v.replace('x*y', f'x*y/{unit}')})/{time_unit}" for k, v in PREY.items()}
    assert_recovered(model, rates, 0.02)


def test_a_constant_state_has_no_rate_and_stands_in_no_other():
    model = fit(trajectory(SPRING, [1, 0], T).assign(k=3.7), T)
    assert_recovered(model, SPRING, 1e-4)
    assert str(model.equations_["k"]) == "0" and "'k' does not change" in model.notes_[0]
    assert str(fit(np.ones(20), np.arange(20)).equations_["x1"]) == "0"


def test_pure_noise_gets_no_dynamics():
    model = fit(np.random.default_rng(0).normal(5, 1, (100, 2)), np.arange(100))
    assert list(map(str, model.equations_.values())) == ["0", "0"]


def test_a_seed_fixes_the_result_on_any_number_of_threads():
    table, model = (
        trajectory(PREY, [10, 5], T, 0.1),
        semgp.DynamicsRegressor(random_state=3, generations=1),
    )
    assert (
        model.fit(table, T).equations_ == clone(model).set_params(n_jobs=2).fit(table, T).equations_
    )


def test_a_short_time_limit_still_gives_equations_that_can_be_simulated():
    model = fit(trajectory(PREY, [10, 5], T, 0.05), T, generations=None, max_time=0.05)
    assert np.isfinite(model.simulate([10, 5], T[:20]).to_numpy()).all()


def test_templates_share_their_parameters_and_leave_other_states_to_the_search():
    rates = {"S": "-0.9*S*I", "I": "0.9*S*I - 0.23*I", "R": "0.23*I"}
    table = trajectory(rates, [0.97, 0.03, 0], T, 0.03)
    model = fit(table, T, template={"S": "-b*S*I", "I": "b*S*I - g*I"}, parameters=["b", "g"])
    assert_recovered(model, rates, 0.03)
    found = model.parameters_
    assert list(found.index) == ["b", "g", "c1"] and model.template_["I"] == "b * S * I - g * I"
    assert (abs(found.value[:2] - [0.9, 0.23]) < 4 * found.std_error[:2]).all()


def test_a_template_may_be_known_bounded_or_undetermined():
    table = trajectory(SPRING, [1, 0], T, 0.02)
    model = fit(
        table,
        T,
        template={"x": "v", "v": "-a*b*x - c*v"},
        parameters={"a": None, "b": None, "c": (0, 0.3)},
    )
    assert str(model.equations_["x"]) == "v"
    assert list(model.parameters_.status) == ["undetermined", "undetermined", "at bound"]
    assert model.parameters_.value[:2].prod() == pytest.approx(2.3, rel=0.02)


def test_a_template_may_have_an_unknown_function():
    rates = {"x": "v", "v": "-1.7*x**3 - 0.21*v"}
    model = fit(
        trajectory(rates, [2, 0], T), T, template={"x": "v", "v": "f(x) - c*v"}, parameters=["c"]
    )
    assert_recovered(model, rates, 1e-3)


def test_constraints_hold_even_against_the_data():
    table = trajectory(PREY, [10, 5], T, 0.02)
    model = fit(
        table,
        T,
        max_interaction=1,
        monotone={"y": {"x": -1}},
        required_columns={"y": ["x"]},
        max_size=15,
        functions=["add", "sub", "mul"],
        generations=1,
    )
    x, y = (each.to_sympy() for each in model.equations_.values())
    assert x.diff("x", "y").expand() == y.diff("x", "y").expand() == 0
    assert all(each.size <= 15 for each in model.equations_.values())
    rates = model.equations_["y"].evaluate({"x": np.linspace(1, 10, 20), "y": np.full(20, 3)})
    assert (np.diff(rates) <= 0).all() and rates[0] > rates[-1]


def test_units_make_the_constants_pure_numbers():
    rates = {"angle": "spin", "spin": "-9.81/2*sin(angle)"}
    table = trajectory(rates, [2, 0], T / 2).assign(g=9.81, L=2.0, t=T / 2)
    model = fit(
        table, "t", ["g", "L"], units={"spin": "1/s", "g": "m/s^2", "L": "m"}, time_unit="s"
    )
    assert_recovered(model, {"angle": "spin", "spin": "-g*sin(angle)/L"}, 1e-4)


@pytest.mark.parametrize(
    "data, settings, message",
    [
        ((np.arange(5.0), np.arange(5)), {}, r"'x1' is given at 5 time\(s\), and at least 8"),
        ((np.arange(20.0), np.zeros(20)), {}, "given at 1 time"),
        (([np.ones((9, 1)), np.ones((3, 1))], [np.arange(9), np.arange(3)]), {}, "in trajectory 2"),
        (([np.ones((9, 1))] * 2, [np.arange(9)] * 3), {}, "2 trajectories, but t lists 3"),
        (([{"a": T}, {"b": T}], T), {}, "trajectory 2: .*lacks a column"),
        ((np.r_[np.exp(-T / 9), 2 * np.exp(-T / 9)], np.r_[T, T]), {}, "look like separate runs"),
        ((T, T[1:]), {}, "states has 250 rows, but t has 249"),
        ((T, np.r_[T[:-1], np.nan]), {}, "time is empty or infinite in row 250"),
        ((np.r_[np.inf, T[1:]], T), {}, "'x1' is infinite in row 1"),
        (({"a": ["one"] * 250}, T), {}, "'one' is not a number"),
        ((T, None), {}, "one time for each row"),
        ((np.ones((250, 13)), T), {}, "12 is the limit"),
        (({"x": T}, T, {"x": T}), {}, "one name"),
        (({"x": T}, T), {"template": {"y": "x"}}, "unknown state in template"),
        (
            ({"x": T}, T),
            {"template": "a * x", "parameters": ["a", "b"]},
            "'b' is not in the template",
        ),
        (({"x": T - 9}, T), {"template": "a * log(x)", "parameters": ["a"]}, "defined"),
        (({"x": T}, T), {"monotone": {"x": 1}}, "must be a dict"),
        (({"x": T}, T), {"units": {"x": "m"}}, "time_unit"),
        (({"x": T}, T), {"max_time": -1}, "max_time"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(data, settings, message):
    with pytest.raises(semgp.SemgpError, match=message):
        fit(*data, **settings)
