import math

import numpy as np
import pytest
from scipy import optimize, stats

from semgp.expressions.parsing import parse
from semgp.objectives.score import complexity, evidence


@pytest.mark.parametrize("scale", [0.0, 3.0])
def test_even_an_exact_fit_needs_a_row_to_spare(scale):
    costs = evidence(1e-20, 6.0, 6, np.arange(9), scale)
    assert np.isfinite(costs).tolist() == [True] * 6 + [False] * 3


@pytest.mark.parametrize("rows, constants", [(4, 2), (10, 1), (10, 4), (10**6, 30)])
def test_the_evidence_follows_its_formula(rows, constants):
    deviance, null = 0.03 * rows, 1.0 * rows
    noise, extra = deviance / (rows - constants), constants - 1
    occam = extra / 2 * math.log((null - deviance) / extra / noise) if extra else 0.0
    expected = rows / 2 * math.log(noise) + occam
    assert evidence(deviance, null, rows, constants, rows / 2) == pytest.approx(expected)


def test_with_known_noise_it_is_the_marginal_likelihood_under_the_best_prior():
    rng = np.random.default_rng(0)
    design = np.linalg.qr(rng.normal(size=(30, 3)))[0]
    y = design @ [6.0, -4.0, 3.0] + rng.normal(size=30)

    def cost(variance):
        covariance = np.eye(30) + variance * design @ design.T
        return -stats.multivariate_normal.logpdf(y, cov=covariance)

    least = optimize.minimize_scalar(cost, bounds=(0, 500)).fun
    null, deviance = y @ y, y @ y - np.sum((y @ design) ** 2)
    gain = evidence(null, null, 30, 1, 0.0) - evidence(deviance, null, 30, 4, 0.0)
    assert gain == pytest.approx(cost(0) - least)


@pytest.mark.parametrize("scale", [0.0, 10.0])
def test_a_constant_that_explains_nothing_only_costs(scale):
    for deviance in 2.0, 20.0:
        assert (np.diff(evidence(deviance, 20.0, 20, np.arange(1, 6), scale)) > 0).all()


def test_the_targets_unit_moves_every_score_alike():
    deviances, constants = np.array([9.0, 2.0, 0.1]), np.array([1, 2, 5])
    small, large = (evidence(unit * deviances, unit * 9, 12, constants, 6) for unit in (1, 1e30))
    assert large - small == pytest.approx([6 * math.log(1e30)] * 3)


@pytest.mark.parametrize(
    "plainer, other",
    [("a * b", "a * a"), ("exp(a)", "sin(a)"), ("a + 1", "a + 3 * pi"), ("a * b", "a * b + c")],
)
def test_what_is_rarer_in_laws_costs_more(plainer, other):
    assert complexity(parse(plainer)) < complexity(parse(other))
