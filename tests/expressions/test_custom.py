import math
import pickle
import types

import numpy as np
import pytest

import semgp


def power_of_two(a):
    return math.pow(2, a) if a > 0 else 0.0


def in_bits(a):
    return math.log(a, 2) + math.sin(a) if a > 0 else 0.0


def with_whole_numbers(a):
    return a * math.exp(1) + math.log(3) + math.cos(2) * math.tanh(1) if a > 0 else math.pow(2, -1)


@pytest.mark.parametrize("element", [np.float32, np.float64])
@pytest.mark.parametrize("function", [power_of_two, in_bits, with_whole_numbers])
def test_a_compiled_primitive_computes_what_its_python_function_does(function, element):
    X = np.array([[-1.0], [0.5], [1.5], [2.5]], element)
    formula = semgp.Formula.parse(f"{semgp.primitive(function).name}(x1)")
    expected = [function(float(each)) for each in X[:, 0]]
    assert semgp.evaluate([formula], X)[0] == pytest.approx(
        expected, rel=10 * float(np.finfo(element).eps)
    )


SCALE, LEVEL, TABLE = 2.0, 0.5, np.arange(100.0)
CONFIG = types.ModuleType("my_settings")
CONFIG.factor = 1.0
COLUMN = np.linspace(0.5, 3, 40)[:, None]


def scaled(a):
    return CONFIG.factor * a


def test_a_fit_takes_the_present_values_and_keeps_them(tmp_path, monkeypatch):
    @semgp.primitive
    def bent(a):
        return math.sin(scaled(SCALE * a))

    monkeypatch.setitem(globals(), "SCALE", 3.0)
    CONFIG.factor = 0.5
    y = np.sin(1.5 * COLUMN[:, 0])
    model = semgp.SymbolicRegressor(functions=["add", bent], random_state=0).fit(COLUMN, y)
    assert str(model.formula_) == "bent(x1)"
    CONFIG.factor = 7.0
    model.save(tmp_path / "model.json")
    for each in (model, semgp.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert each.predict(COLUMN) == pytest.approx(y)
    assert semgp.evaluate("bent(x1)", COLUMN)[0] == pytest.approx(np.sin(21 * COLUMN[:, 0]))


@semgp.loss
def pinball(prediction, target, level=-1.0):
    error, share = target - prediction, LEVEL if level < 0 else level
    return share * error if error > 0 else (share - 1) * error


def test_a_loss_reads_the_present_global_or_its_option(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (400, 1))
    y = 3 * X[:, 0] + rng.normal(0, 0.3, 400)

    def share_below(loss):
        model = semgp.SymbolicRegressor(loss=loss, generations=2, random_state=0)
        return np.mean(y < model.fit(X, y).predict(X))

    for level in (0.9, 0.1):
        monkeypatch.setitem(globals(), "LEVEL", level)
        assert share_below(pinball) == pytest.approx(level, abs=0.03)
    assert share_below(pickle.loads(pickle.dumps(pinball(level=0.7)))) == pytest.approx(
        0.7, abs=0.03
    )
    with pytest.raises(semgp.SemgpError, match="did you mean 'level'"):
        pinball(levle=0.3)


def below_zero(prediction, target):
    return (prediction - target) ** 2 - 50


def poisson(prediction, target):
    return prediction - target * math.log(prediction)


def least_elsewhere(prediction, target):
    return (prediction - target - 1) ** 2 - 1


@pytest.mark.parametrize("method", ["auto", "generational"])
@pytest.mark.parametrize(("loss", "shift"), [(below_zero, 0), (poisson, 0), (least_elsewhere, 1)])
def test_a_loss_may_go_below_zero(loss, shift, method):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 6, (400, 2))
    model = semgp.SymbolicRegressor(method, loss=semgp.loss(loss), generations=4, random_state=0)
    error = model.fit(X, rng.poisson(X[:, 0] * X[:, 1])).predict(X) - X[:, 0] * X[:, 1] - shift
    assert np.abs(error).mean() < 0.5  # half of the shift


def test_a_loss_without_a_minimum_is_refused():
    with pytest.raises(semgp.SemgpError, match="falls without end"):
        semgp.SymbolicRegressor(loss=semgp.loss(lambda p, t: -p * t)).fit(COLUMN, COLUMN[:, 0])


def test_under_units_a_loss_sees_the_target():
    @semgp.loss
    def long_runs_only(prediction, target):
        return (prediction - target) ** 2 if target > 50 else 0.0

    rng = np.random.default_rng(0)
    X = {"v": rng.uniform(1, 10, 200), "t": rng.uniform(1, 10, 200)}
    product = X["v"] * X["t"]
    y = np.where(product > 30, 2.3, 1.5) * product
    units = {"units": {"v": "m/s", "t": "s"}, "target_unit": "m"}
    model = semgp.SymbolicRegressor(loss=long_runs_only, random_state=0, **units).fit(X, y)
    assert model.predict(X) == pytest.approx(2.3 * product, rel=1e-4)


@pytest.mark.parametrize("name", ["gain", "power", "unit", "x", "BASIS"])
def test_a_primitive_may_be_named_like_a_word_of_the_grammar(name, monkeypatch):
    def function(a):
        return a * a if a > 1.5 else -a

    function.__name__ = name
    monkeypatch.setattr("semgp.expressions.custom.CUSTOM", {})
    model = semgp.SymbolicRegressor(functions=["add", semgp.primitive(function)], random_state=0)
    assert str(model.fit(COLUMN, list(map(function, COLUMN[:, 0]))).formula_) == f"{name}(x1)"


def test_a_primitive_that_compiles_to_something_else_is_refused():
    @semgp.primitive
    def careful(a, b):
        try:
            return a / b
        except Exception:
            return 1.0

    with pytest.raises(semgp.OperatorError, match=r"careful\(-2.5, 0\) is 1 in Python, but -inf"):
        semgp.evaluate("careful(x1, x1)", COLUMN)


def test_a_primitive_is_undefined_where_python_would_raise():
    @semgp.primitive
    def looked_up(a):
        if a == 5:
            raise ValueError
        return TABLE[int(a)]

    @semgp.primitive
    def clipped(a):
        return max(0.0, math.log(a))

    X = np.array([[3.0], [5.0], [1e9], [-1.0]])
    found = semgp.evaluate(["looked_up(x1)", "clipped(x1)"], X)
    assert np.isnan(found).tolist() == [[False, True, True, False], [False, False, False, True]]


def test_powers_are_right_to_the_last_digits():
    rng = np.random.default_rng(0)
    a = np.exp(rng.normal(0, 1, 50_000) * rng.choice([1e-8, 0.3, 3, 100], 50_000))
    b = rng.uniform(-700, 700, 50_000) * rng.choice([1e-3, 1], 50_000) / np.log(a)
    found, wanted = semgp.evaluate("x1^x2", np.c_[a, b])[0], np.array(list(map(math.pow, a, b)))
    assert (np.abs(found - wanted) / np.spacing(wanted)).max() <= 3
    assert semgp.evaluate("x1^0.5", [[25.0]]) == 5
