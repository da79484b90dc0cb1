import numpy as np
import pandas as pd
import pytest

from semgp import Auto, Formula, SemgpError, SymbolicRegressor
from semgp.auto.periodogram import strongest_peak


@pytest.mark.parametrize("seed", range(5))
def test_the_peak_is_that_of_a_direct_sum(seed):
    rng = np.random.default_rng(seed)
    x, frequency = rng.uniform(3, 9, 300), rng.uniform(5, 70)
    pulls = np.sin(frequency * x + rng.uniform(0, 6)) + rng.normal(0, 0.5, 300)
    peak = strongest_peak(x, pulls, np.ones(300), 100)
    direct = 2 * np.mean(pulls * np.exp(-1j * (peak.frequency * x + peak.phase - np.pi / 2)))
    assert peak.frequency == pytest.approx(frequency, abs=0.2)
    assert direct == pytest.approx(peak.amplitude, abs=0.03)


def fitted(law, noise, **settings):
    rng = np.random.default_rng(0)
    X, new = (pd.DataFrame({"t": rng.uniform(0, 8, 400)}) for _ in range(2))
    y = Formula.parse(law).evaluate(X)
    model = SymbolicRegressor(generations=1, random_state=0, **settings)
    model.fit(X, y + noise * y.std() * rng.normal(size=400))
    errors = abs(model.formula_.evaluate(new) - Formula.parse(law).evaluate(new)) / y.std()
    return model.formula_, np.quantile(errors, 0.95)


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(
    "law",
    [
        "1.7 * sin(71.3 * t + 0.3)",
        "1.3 * exp(-0.43 * t) * sin(23.1 * t + 0.2)",
        "1.1 * sin(9.7 * t) + 0.6 * sin(33.9 * t + 0.4) + 0.31 * t",
        "1.9 * floor(t / 1.25) + 0.7",
        "where(t > 3, 0.7 * t^2, 1.3 * t - 9.1)",
    ],
)
def test_waves_stairs_and_switches_are_found(law, noise):
    formula, error = fitted(law, noise)
    assert error < max(1e-8, noise / 2) and formula.size <= Formula.parse(law).size + 6


def test_noise_gets_no_wave_and_the_search_can_be_turned_off():
    assert fitted("t", 1.0)[0].size <= 5
    assert fitted("1.7 * sin(71.3 * t)", 0, method=Auto(waves=False))[1] > 0.5


@pytest.mark.parametrize("symbol", ["<", "<=", ">", ">="])
def test_where_takes_a_comparison(symbol):
    x = np.array([0.0, 1, 2, 3])
    formula = Formula.parse(f"1 + where(2 * x {symbol} x + 2, x^2, where(x > 0.5, -x, 7))")
    expected = 1 + np.where(eval(f"x {symbol} 2"), x**2, np.where(x > 0.5, -x, 7))
    assert formula.evaluate({"x": x}).tolist() == expected.tolist()
    for text in (f"x {symbol} 2", f"sin(x {symbol} 2)", f"where(x, x {symbol} 2, 1)"):
        with pytest.raises(SemgpError, match="test of a switch"):
            Formula.parse(text)
