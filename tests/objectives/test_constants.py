import naive
import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression

from semgp.data.dataset import Dataset
from semgp.evaluation.least_squares import normal_equations, solve
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import BUILT_IN
from semgp.objectives.constants import Fitter
from semgp.objectives.likelihoods import Bernoulli, Laplace, Normal

RNG = np.random.default_rng(0)
X, NOISE, WEIGHTS = RNG.uniform(0.1, 0.9, (700, 2)), RNG.normal(size=700), RNG.random(700)
WEIGHTS /= WEIGHTS.mean()


def fitter_for(y, objective=Normal, weights=WEIGHTS):
    return Fitter(
        Dataset(X, y, naive.features(2), weights), objective().criterion(np.float64, 0, 1)
    )


def fit(text, y, objective=Normal, weights=WEIGHTS):
    expression = parse(text)
    free = [at for at, node in enumerate(expression) if isinstance(node, float)]
    fitter = fitter_for(y, objective, weights)
    found = fitter.fit(expression, free, 100)
    return np.array([found.expression[at] for at in free]), found


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_derivative_equals_finite_differences(name):
    primitive = BUILT_IN[name]

    def tree(a, b):
        arguments = f"{a} * x1", f"{b} * x2"
        test = parse("x1 - x2") if primitive.arity == 3 else ()
        return (*test, *sum(map(parse, arguments[: primitive.arity]), ()), primitive)

    slopes = [
        (naive.outputs(tree(0.7 + da, 0.6 + db), X) - naive.outputs(tree(0.7 - da, 0.6 - db), X))
        / 2e-7
        for da, db in ((1e-7, 0), (0, 1e-7))[: primitive.arity]
    ]
    fitter, first = fitter_for(NOISE), tree(0.7, 0.6).index(0.7)
    for place, slope in zip((first, first + 3), slopes, strict=False):
        variance = fitter.fit(tree(0.7, 0.6), [place], 0).variances[0]
        assert 1 / variance == pytest.approx(WEIGHTS @ slope**2, rel=1e-6)
    if name == "floor":  # its slope is 0, so no step can help
        return
    truth = naive.outputs(tree(0.8, 0.6), X)  # and its sign, or no step would help
    fitter = fitter_for(truth)
    assert fitter.fit(tree(0.7, 0.6), [first]).expression[first] == pytest.approx(0.8)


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
    constants, _ = fit("1 * x1 + 1 * x2 + 1", y, Bernoulli)
    np.testing.assert_allclose(constants, [*expected.coef_[0], *expected.intercept_], atol=1e-3)


def test_the_absolute_loss_gives_the_median():
    constants, _ = fit("5", np.exp(NOISE), Laplace, np.ones(700))
    assert constants[0] == pytest.approx(np.median(np.exp(NOISE)), abs=0.02)


def test_linear_constants_are_solved_exactly_from_any_start():
    y = 3e9 * np.exp(-20 * X[:, 0]) + 7 * X[:, 1]
    found = fitter_for(y).fit(parse("1 * exp(-9 * x1) + 1 * x2"), [0, 1, 6], linear=[0, 6])
    assert [found.expression[at] for at in (0, 1, 6)] == pytest.approx([3e9, -20, 7])


def test_the_normal_equations_are_solved_as_by_numpy():
    equations, matrix = normal_equations(9), np.eye(9) + np.cov(RNG.normal(size=(9, 30)))
    equations.matrix[:], equations.negative_gradient[:], equations.undamped = matrix, NOISE[:9], 3
    solve(equations, 7, 0.5)
    damped = matrix[:7, :7] + np.diag(matrix.diagonal()[:7] * 0.5 * (np.arange(7) >= 3))
    np.testing.assert_allclose(equations.inverse[:7, :7], np.linalg.inv(damped), atol=1e-12)
    np.testing.assert_allclose(equations.step[:7], np.linalg.solve(damped, NOISE[:7]), atol=1e-12)
