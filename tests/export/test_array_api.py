import numpy as np
import pandas as pd
import pytest

from semgp import SymbolicClassifier, SymbolicRegressor

TEMPLATE = (
    "V[site] * max(x, 1.5)^k / (exp(1) + sqrt(x)) + b * if_positive(x - 2, tanh(x), 1)"
    ' + plog(fill(z, 0)) + pdiv(2, x) * (kind = "a") + missing(z) + min(2, -x)^2'
)


@pytest.fixture
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(1, 3, 60), "z": np.tile([np.nan, 0, 2], 20)})
    X = X.assign(site=rng.choice(["north", "it's"], 60), kind=rng.choice(["a", "b"], 60))
    model = SymbolicRegressor(template=TEMPLATE, parameters={"V": 1, "k": 1, "b": 0})
    module = {}
    exec(model.fit(X, X.x**3).export("array"), module)
    columns = dict(X) | {name: module["encode"](name, X[name]) for name in ("site", "kind")}
    return model, X, module, columns


def test_numpy_gives_the_predictions_and_takes_other_constants(fitted):
    model, X, module, columns = fitted
    np.testing.assert_allclose(module["predict"](columns), model.predict(X))
    assert set(module["CONSTANTS"]) == {"V[site]", "k", "b"}
    moved = module["predict"](columns, {"b": module["CONSTANTS"]["b"] + 1}) - model.predict(X)
    np.testing.assert_allclose(moved, np.where(X.x > 2, np.tanh(X.x), 1))
    assert np.isnan(
        module["predict"](columns | {"site": module["encode"]("site", ["new"] * 60)})
    ).all()


def test_a_strict_array_library_runs_it(fitted):
    strict = pytest.importorskip("array_api_strict")
    model, X, module, columns = fitted
    np.testing.assert_allclose(
        np.from_dlpack(module["predict"](columns, xp=strict)), model.predict(X)
    )


def test_classifiers_give_log_odds_or_a_probability():
    X = np.random.default_rng(0).normal(size=(90, 1))
    for classes, output in (2, "probability"), (3, "prediction"):
        y = np.digitize(X[:, 0] + np.tile([0.5, -0.5], 45), [0.5, -0.5][: classes - 1])
        model, module = (
            SymbolicClassifier(generations=1, positive=None, random_state=0).fit(X, y),
            {},
        )
        exec(model.export("array", output=output), module)
        expected = (
            model.decision_function(X)
            if classes == 3
            else model.predict_proba(X)[:, model.positive_class_]
        )
        np.testing.assert_allclose(module["predict"]({"x1": X[:, 0]}), expected)
