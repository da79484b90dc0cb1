"""The noise models, against SciPy's densities and a general optimiser."""

import naive
import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.metrics import mean_gamma_deviance

from semgp import SemgpError
from semgp.data.dataset import Dataset
from semgp.expressions.parsing import parse
from semgp.objectives.constants import free_places
from semgp.objectives.likelihoods import Normal
from semgp.objectives.noise import HeavyTailed, Proportional, UnknownNoise

RNG = np.random.default_rng(0)
X = np.linspace(0.5, 9, 60)
NOISE, WILD = RNG.normal(size=60), RNG.standard_t(2, size=60)
LAW = 2.3 * np.exp(0.41 * X)
START = parse("2.11 * exp(0.437 * x1)")


def table(y, weights=None):
    return Dataset(X[:, None], y, naive.features(1), weights)


def fitted_outputs(objective, data):
    fit = objective.adapted_to(data).fitter(data).fit(START, free_places(START), 100)
    return data.evaluate([fit.expression])[0]


def likeliest_outputs(log_likelihood):
    """Over the law's two constants and the size of the noise."""

    def cost(point):
        return -log_likelihood(point[0] * np.exp(point[1] * X), np.exp(point[2]))

    options = {"xatol": 1e-9, "fatol": 1e-11, "maxfev": 5000}
    best = optimize.minimize(cost, [2.3, 0.41, -1.0], method="Nelder-Mead", options=options).x
    return best[0] * np.exp(best[1] * X)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_relative_deviance_is_the_gamma_deviance(sign):
    y, weights = LAW * (1 + 0.1 * NOISE), 1 + X
    deviance = Proportional().measure(sign * LAW, table(sign * y, weights), 2)[0]
    assert deviance == pytest.approx(60 * mean_gamma_deviance(y, LAW, sample_weight=weights))


def test_the_relative_deviance_keeps_its_digits_near_an_exact_fit():
    deviance = Proportional().measure(LAW, table(LAW * (1 + 1e-10 * NOISE)), 2)[0]
    assert deviance / 1e-20 == pytest.approx(NOISE @ NOISE, rel=1e-4)


def test_a_relative_fit_maximises_the_gamma_likelihood():
    y = LAW * (1 + 0.15 * NOISE)
    expected = likeliest_outputs(
        lambda mean, size: stats.gamma.logpdf(y, size**-2, scale=mean * size**2).sum()
    )
    assert fitted_outputs(Proportional(), table(y)) == pytest.approx(expected, rel=1e-3)
    assert fitted_outputs(Normal(), table(y)) != pytest.approx(expected, rel=1e-2)


def test_a_heavy_tailed_fit_maximises_students_likelihood():
    y = LAW + WILD + 40 * (np.arange(60) == 50)
    # Each fitted constant uses up a row, as in the unbiased estimate of a variance.
    expected = likeliest_outputs(
        lambda mean, size: stats.t.logpdf(y, 3, mean, size).sum() + 2 * np.log(size)
    )
    assert fitted_outputs(HeavyTailed(), table(y)) == pytest.approx(expected, rel=2e-3)
    assert fitted_outputs(Normal(), table(y)) != pytest.approx(expected, rel=2e-2)


def test_the_heavy_tailed_deviance_gives_normal_noise_the_same_likelihood():
    data = table(LAW + WILD)
    student = stats.t.fit(WILD, fdf=3, floc=0)
    variance = HeavyTailed().measure(LAW, data, 0)[0] * data.spread**2 / 60
    normal = -60 * stats.norm.entropy(scale=variance**0.5)
    assert normal == pytest.approx(stats.t.logpdf(WILD, *student).sum(), abs=0.01)


def test_outliers_are_listed_furthest_first():
    y = LAW + 0.3 * NOISE
    law = parse("2.3 * exp(0.41 * x1)")
    assert HeavyTailed().outliers(law, table(y)) == []
    y[[7, 31]] += [20, -50]
    assert HeavyTailed().outliers(law, table(y)) == [31, 7]


@pytest.mark.parametrize("objective", [Proportional(), HeavyTailed()])
def test_an_undefined_formula_has_an_infinite_deviance(objective):
    data = table(LAW + 0.1 * NOISE)
    assert objective.adapted_to(data).fitter(data).deviance(parse("log(x1 - 1) + 9")) == np.inf


@pytest.mark.parametrize("y", [LAW - LAW[0], LAW - 10])
def test_relative_errors_need_a_target_of_one_sign(y):
    with pytest.raises(SemgpError, match="never 0 and never changes sign"):
        Proportional().adapted_to(table(y))


@pytest.mark.parametrize(
    "data, may_be_relative",
    [
        (table(LAW), True),
        (table(-LAW), True),
        (table(LAW - 10), False),
        (table(LAW + 1e4), False),
        (table(LAW, 1 + X), False),
    ],
)
def test_relative_noise_is_considered_only_where_it_can_differ(data, may_be_relative):
    names = [each.name for each in UnknownNoise().alternatives(data)]
    assert names == ["constant", "heavy-tailed"] + ["relative"] * may_be_relative
