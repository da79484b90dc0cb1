import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, xlogy
from sklearn.linear_model import GammaRegressor, PoissonRegressor
from sklearn.metrics import log_loss

from semgp import SemgpError, SymbolicClassifier, SymbolicRegressor
from semgp.objectives.families import Gamma, Poisson, Proportion


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (300, 2)), columns=["p", "q"])


@pytest.mark.parametrize(
    ("family", "naive"),
    [
        (Poisson(), lambda m, y: 2 * (xlogy(y, y / m) - y + m)),
        (Gamma(), lambda m, y: 2 * (y / m - 1 - np.log(y / m))),
        (Proportion(), lambda m, y: 2 * (xlogy(y, y / m) + xlogy(1 - y, (1 - y) / (1 - m)))),
    ],
)
def test_deviances_and_slopes_against_their_definitions(family, naive):
    rng = np.random.default_rng(0)
    means = rng.uniform(0.05, 0.95, 200)
    y = np.r_[rng.uniform(0.01, 0.99, 100), means[100:198] * 1.01, 1, 1 if family == Gamma() else 0]
    outputs = family.link(means)
    np.testing.assert_allclose(family.divergences(outputs, y), naive(means, y), rtol=1e-7)
    change = family.divergences(outputs + 1e-6, y) - family.divergences(outputs - 1e-6, y)
    np.testing.assert_allclose(family.derivatives(outputs, y)[0], -change / 4e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("loss", "peer"), [("poisson", PoissonRegressor), ("gamma", GammaRegressor)]
)
def test_a_log_linear_template_is_the_glm(X, loss, peer):
    size = np.random.default_rng(1).uniform(0.5, 4, 300)
    y = np.random.default_rng(2).poisson(size * np.exp(2 + X.p - X.q)) + 1
    model = SymbolicRegressor(loss=loss, template="exp(a + b*p + c*q)", parameters=list("abc"))
    glm = peer(alpha=0, tol=1e-10, solver="newton-cholesky").fit(X, y / size, size)
    values = model.fit(X, y, exposure=size).parameters_.value
    np.testing.assert_allclose(values, [glm.intercept_, *glm.coef_], rtol=1e-6)


def test_an_exposure_as_values_or_as_a_column(X):
    years = np.random.default_rng(1).uniform(0.5, 4, 300)
    rate = np.exp(X.p - 0.5 * X.q)
    y = np.random.default_rng(2).poisson(years * rate)
    model = SymbolicRegressor(loss="poisson", generations=4, random_state=0)
    per_year = model.fit(X, y, exposure=years).predict(X)
    assert np.median(abs(per_year / rate - 1)) < 0.06
    np.testing.assert_allclose(model.predict(X, exposure=years), per_year * years)
    ends = model.predict_interval(X, exposure=years)
    model.fit(X.assign(years=years), y, exposure="years")
    np.testing.assert_allclose(model.predict(X.assign(years=years)), per_year * years)
    assert (model.predict_interval(X.assign(years=years)) == ends).all()
    assert str(model.formula_).endswith("* years")


@pytest.mark.filterwarnings("ignore::semgp.ExtrapolationWarning")
@pytest.mark.parametrize("method", ["auto", "gp", "slim"])
@pytest.mark.parametrize("loss", ["poisson", "gamma", "proportion"])
def test_predictions_stay_in_the_targets_range(X, loss, method):
    y = np.random.default_rng(1).beta(4 * X.p, X.q**2)
    model = SymbolicRegressor(method, loss=loss, generations=4, random_state=0).fit(X, y)
    far = model.formula_.evaluate(X * 30 - 60)
    assert not (far < 0).any() and (loss != "proportion" or not (far > 1).any())
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.15)


def test_exact_data_gives_the_law(X):
    model = SymbolicRegressor(loss="proportion", random_state=0).fit(X, expit(2 * X.p - 3 * X.q))
    assert str(model.formula_) == "1 / (1 + exp(-(2 * p - 3 * q)))"


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_each_quantile_has_its_share_below(X, share):
    y = 3 * X.p + X.q * np.random.default_rng(1).normal(size=300)
    model = SymbolicRegressor(loss="quantile", quantile=share, generations=10, random_state=0)
    assert (y < model.fit(X, y).predict(X)).mean() == pytest.approx(share, abs=0.03)
    assert "p" in str(model.formula_).replace("exp", "")


def test_joint_calibration_beats_one_class_at_a_time(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2))
    y = (2 * X @ [[1, -1, 0, 0.3], [0, 0, 1.5, 0.3]] + rng.gumbel(size=(4000, 4))).argmax(axis=1)
    model = SymbolicClassifier(generations=0, max_size=9, random_state=0)
    joint = log_loss(y[2000:], model.fit(X[:2000], y[:2000]).predict_proba(X[2000:] * 0.9))
    monkeypatch.setattr("semgp.estimators.base.calibrated_jointly", lambda fronts, *_: fronts)
    assert joint < log_loss(y[2000:], model.fit(X[:2000], y[:2000]).predict_proba(X[2000:] * 0.9))


@pytest.mark.parametrize(
    ("settings", "shift", "exposure", "cause"),
    [
        ({"loss": "poisson"}, -2, None, "counts of 0 or more"),
        ({"loss": "gamma"}, -2, None, "above 0"),
        ({"loss": "proportion"}, 0, None, "between 0 and 1"),
        ({"loss": "squared"}, 0, 2.0, "an exposure needs"),
        ({"loss": "poisson"}, 0, 0.0, "above 0 wherever the target is"),
        ({"loss": "poisson"}, 0, "years", "lacks a column"),
        ({"quantile": 90}, 0, None, "between 0 and 1"),
        ({"loss": "gamma", "quantile": 0.5}, 0, None, "applies to loss='quantile'"),
    ],
)
def test_mistakes_are_named(X, settings, shift, exposure, cause):
    with pytest.raises(SemgpError, match=cause):
        SymbolicRegressor(**settings).fit(X, X.p + shift, exposure=exposure)
