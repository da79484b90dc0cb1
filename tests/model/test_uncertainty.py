import numpy as np
import pandas as pd
import pytest
from scipy import stats

import semgp
from semgp import SemgpError, SymbolicRegressor


def test_a_line_has_the_textbook_interval():
    x, new = np.arange(1.0, 9), np.array([1, 4.5, 8.5])
    y = 2 * x + stats.norm.ppf(np.array([5, 2, 7, 4, 1, 8, 3, 6]) / 9)
    line = stats.linregress(x, y)
    noise = np.sqrt(((y - line.intercept - line.slope * x) ** 2).sum() / 6)
    reach = stats.t.ppf(0.95, 6) * noise * np.sqrt(1 + 1 / 8 + (new - 4.5) ** 2 / 42)
    model = SymbolicRegressor(template="a * x1 + b", parameters=["a", "b"]).fit(x[:, None], y)
    expected = line.intercept + line.slope * new + np.outer([-1, 1], reach)
    np.testing.assert_allclose(model.predict_interval(new[:, None], 0.9), expected.T)
    low = line.slope - stats.t.ppf(0.975, 6) * line.stderr
    assert model.parameters_.loc["a", ["std_error", "low"]].tolist() == pytest.approx(
        [line.stderr, low]
    )


def test_a_discovered_formula_marks_its_rounded_constants(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": np.geomspace(0.4, 30, 12)})
    model = SymbolicRegressor(generations=3, random_state=0)
    table = model.fit(X, 365.2 * X.a**1.5 * rng.normal(1, 0.01, 12)).parameters_
    assert model.template_ == "c1 * a^c2"
    assert table.rounded.tolist() == [False, True] and np.isnan(table.std_error["c2"])
    assert table.low["c1"] < 365.2 < table.high["c1"]
    ends = model.predict_interval(X)
    assert np.ptp(ends[-1]) > 100 * np.ptp(ends[0])  # since the noise is relative
    model.save(tmp_path / "model.json")
    loaded = semgp.load(tmp_path / "model.json")
    assert loaded.parameters_.equals(table) and (loaded.predict_interval(X) == ends).all()
    assert len(loaded.select(0).parameters_) == 1


NOISES = {
    "auto": lambda rng, mean: mean + rng.exponential(size=len(mean)),
    "absolute": lambda rng, mean: mean + rng.standard_t(2, len(mean)),
    "quantile": lambda rng, mean: mean + rng.normal(size=len(mean)),
    "poisson": lambda rng, mean: rng.negative_binomial(mean, 0.3),
    "gamma": lambda rng, mean: rng.gamma(3, mean),
    "proportion": lambda rng, mean: rng.beta(mean, 8),
}


@pytest.mark.parametrize("loss", NOISES)
def test_coverage_under_each_kind_of_noise(loss):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (9000, 1))
    y = NOISES[loss](rng, 4 * X[:, 0])
    model = SymbolicRegressor(
        loss=loss, template="a * x1^b + c", parameters={"a": 0.1, "b": 1, "c": 0.1}
    )
    model.set_params(quantile=0.8 if loss == "quantile" else None).fit(X[:2000], y[:2000])
    for level in (0.5, 0.8, 0.95):
        low, high = model.predict_interval(X[2000:], level).T
        assert ((low <= y[2000:]) & (y[2000:] <= high)).mean() == pytest.approx(level, abs=0.03)


def test_standard_errors_of_a_median_match_the_spread_over_tables():
    rng, X = np.random.default_rng(0), np.linspace(0, 1, 200)[:, None]
    model = SymbolicRegressor(loss="absolute", template="a * x1 + b", parameters={"a": 1, "b": 0})
    slopes = pd.DataFrame(
        model.fit(X, rng.normal(size=200)).parameters_.loc["a"] for _ in range(150)
    )
    assert slopes.std_error.mean() == pytest.approx(slopes.value.std(), rel=0.2)


def test_a_new_rows_error_bar_sets_its_width():
    rng, X = np.random.default_rng(0), np.linspace(0, 1, 400)[:, None]
    sigma = np.tile([0.1, 1.0], 200)
    model = SymbolicRegressor(template="a * x1", parameters=["a"])
    model.fit(X, X[:, 0] + sigma * rng.normal(size=400), sigma=sigma)
    widths = np.ptp(model.predict_interval(X[:2], sigma=[0.1, 3.0]), axis=1)
    np.testing.assert_allclose(widths, [0.392, 11.76], rtol=0.12)
    with pytest.raises(SemgpError, match="had no sigma"):
        model.fit(X, X[:, 0] + sigma).predict_interval(X, sigma=1.0)
    with pytest.raises(SemgpError, match="between 0 and 1"):
        model.predict_interval(X, 95)


def test_rows_of_a_group_count_for_less():
    rng, groups = np.random.default_rng(0), np.arange(200) // 10
    X, y = rng.random((200, 1)), rng.normal(size=20)[groups] + rng.normal(0, 0.1, 200)
    model = SymbolicRegressor(template="a + 0 * x1", parameters=["a"])
    plain = model.fit(X, y).parameters_.std_error["a"]
    assert model.fit(X, y, groups=groups).parameters_.std_error["a"] / plain == pytest.approx(
        10**0.5, rel=0.05
    )
