import naive
import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression

from semgp.evaluation.fitting import Fitter
from semgp.evaluation.least_squares import criterion_for, invert_in_place, log_loss
from semgp.evaluation.losses import absolute, squared
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import BUILT_IN

RNG = np.random.default_rng(0)
X, NOISE, WEIGHTS = RNG.uniform(0.1, 0.9, (700, 2)), RNG.normal(size=700), RNG.random(700)


def fit(text, y, loss=squared, weights=WEIGHTS):
    expression = parse(text)
    free = [at for at, node in enumerate(expression) if isinstance(node, float)]
    fitter = Fitter(X, y, weights, naive.features(2), criterion_for(loss, np.float64))
    found = fitter.fit(expression, free, 100)
    return np.array([found.expression[at] for at in free]), found


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_derivative_equals_finite_differences(name):
    primitive = BUILT_IN[name]

    def tree(a, b):
        arguments = f"{a} * x1", f"{b} * x2"
        return (*sum(map(parse, arguments[: primitive.arity]), ()), primitive)

    slopes = [
        (naive.outputs(tree(0.7 + da, 0.6 + db), X) - naive.outputs(tree(0.7 - da, 0.6 - db), X))
        / 2e-7
        for da, db in ((1e-7, 0), (0, 1e-7))[: primitive.arity]
    ]
    fitter = Fitter(X, NOISE, WEIGHTS, naive.features(2), criterion_for(squared, np.float64))
    for place, slope in zip((0, 3), slopes, strict=False):
        variance = fitter.fit(tree(0.7, 0.6), [place], 0).variances[0]
        assert 1 / variance == pytest.approx(WEIGHTS @ slope**2, rel=1e-6)
    truth = naive.outputs(tree(0.8, 0.6), X)  # and its sign, or no step would help
    fitter = Fitter(X, truth, WEIGHTS, naive.features(2), criterion_for(squared, np.float64))
    assert fitter.fit(tree(0.7, 0.6), [0]).expression[0] == pytest.approx(0.8)


def test_levenberg_marquardt_finds_scipys_minimum():
    y = 3 * np.exp(-2 * X[:, 0]) / (X[:, 1] + 0.3) + 0.05 * NOISE
    constants, found = fit("1 * exp(1 * x1) / (x2 + 1)", y)

    def errors(c):
        return np.sqrt(WEIGHTS) * (c[0] * np.exp(c[1] * X[:, 0]) / (X[:, 1] + c[2]) - y)

    expected = least_squares(errors, [3, -2, 0.3])
    np.testing.assert_allclose(constants, expected.x, rtol=1e-5)
    assert found.deviance == pytest.approx(2 * expected.cost)


def test_the_log_loss_gives_logistic_regression():
    y = (4 * X[:, 0] - 2 + NOISE > 0).astype(float)
    expected = LogisticRegression(C=1e9, tol=1e-9).fit(X, y, WEIGHTS)
    constants, _ = fit("1 * x1 + 1 * x2 + 1", y, log_loss)
    np.testing.assert_allclose(constants, [*expected.coef_[0], *expected.intercept_], atol=1e-3)


def test_the_absolute_loss_gives_the_median():
    constants, _ = fit("5", np.exp(NOISE), absolute, np.ones(700))
    assert constants[0] == pytest.approx(np.median(np.exp(NOISE)), abs=0.02)


def test_inversion_equals_numpys():
    matrix = np.eye(9) + np.cov(RNG.normal(size=(9, 30)))
    found = matrix.copy()
    invert_in_place(found, 7)
    np.testing.assert_allclose(found[:7, :7], np.linalg.inv(matrix[:7, :7]), atol=1e-12)


@pytest.mark.parametrize(
    "text, bounded",
    [
        ("1 / (x1 - 0.4321)", False),
        ("1 / (x1 + x2)", True),
        ("log((x1 - 0.5)^2)", False),
        ("sqrt(x1 - x2)", False),
        ("1 / (1.1 + sin(9 * x1))", True),
        ("1 / cos(9 * x1)", False),
    ],
)
def test_intervals_find_poles_between_the_rows(text, bounded):
    fitter = Fitter(X, NOISE, WEIGHTS, naive.features(2), criterion_for(squared, np.float64))
    assert fitter.is_bounded(parse(text), np.array([[0.1, 0.9], [0.1, 0.9]])) == bounded
