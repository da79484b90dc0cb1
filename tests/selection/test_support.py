import naive
import numpy as np
import pytest

from semgp.data.dataset import Dataset
from semgp.expressions.parsing import parse
from semgp.selection.support import (
    FiniteParts,
    NoPoleBetweenRows,
    PartsActOnSeveralRows,
    SinesHaveCycles,
    points_between,
    without_idle_parts,
)

RNG = np.random.default_rng(0)
# x1 runs from 0 to 1, x2 is positive, and x3 is a yes or no.
X = np.c_[np.linspace(0, 1, 40), RNG.uniform(2, 3, 40), np.arange(40) % 2]
NOISE = Dataset(X, RNG.normal(size=40), naive.features(3))


@pytest.mark.parametrize(
    "text, pruned",
    [
        ("max(x1, 1.0353) * x2", "1.0353 * x2"),
        ("min(x1, 7) + max(x1, x2)", "x1 + x2"),
        ("abs(x2) + abs(x1 - x2)", "x2 + -(x1 - x2)"),
        ("x1 + x2 / x2", "x1 + 1"),
        ("exp(min(max(x1, -1), 2))", "exp(x1)"),
    ],
)
def test_parts_that_never_act_are_taken_out(text, pruned):
    assert without_idle_parts(parse(text), NOISE) == parse(pruned)


@pytest.mark.parametrize("text", ["max(x1, 0.01)", "min(x1, x3)", "abs(x1 - 0.99)", "x1 / x2"])
def test_a_part_that_acts_on_any_row_stays(text):
    assert without_idle_parts(parse(text), NOISE) == parse(text)


def test_pruning_never_changes_an_output():
    rng, shortened = np.random.default_rng(1), 0
    for _ in range(200):
        formula = naive.random_expression(rng, ["add", "sub", "mul", "min", "max", "abs"], 3, 12)
        pruned = without_idle_parts(formula, NOISE)
        np.testing.assert_allclose(naive.outputs(pruned, X), naive.outputs(formula, X), atol=1e-12)
        shortened += len(pruned) < len(formula)
    assert shortened > 50


@pytest.mark.parametrize(
    "text, is_accepted",
    [
        ("1 / (1 + 1 / x2)", True),
        ("1 / (x1 - 0.5)", True),
        ("1 / (1 + 1 / x1)", False),
        ("exp(-x2 / (x3 - x3)^2)", False),
        ("tanh(log(x1))", False),
    ],
)
def test_no_part_may_pass_through_an_infinity(text, is_accepted):
    assert FiniteParts(NOISE).accepts(parse(text), NOISE) == is_accepted


@pytest.mark.parametrize(
    "text, is_accepted",
    [
        ("x1 * x2", True),
        ("sin(13.7 * x1)", True),
        ("sin(2.17 * x1)", False),
        ("cos(913.7 * x1)", False),
        ("sin(6.17 * x3)", False),
        ("sin(13.7 * x1) + cos(2.17 * x1)", False),
        ("sin(2 * x1)", False),
    ],
)
def test_a_sine_needs_a_cycle_that_the_rows_show(text, is_accepted):
    assert SinesHaveCycles(NOISE).accepts(parse(text), NOISE) == is_accepted


@pytest.mark.parametrize(
    "text, is_accepted",
    [
        ("x2 * sin(2 * x1)", True),
        ("x2 * sin(x1 / 2)", False),
        ("x2 * sin(2.0731 * x1)", False),
        ("x2 * sin(x3)", False),
    ],
)
def test_a_law_may_take_the_sine_of_a_plain_angle(text, is_accepted):
    data = Dataset(X, naive.outputs(parse(text), X) + 0.01 * NOISE.y, NOISE.features)
    assert SinesHaveCycles(data).accepts(parse(text), data) == is_accepted


@pytest.mark.parametrize(
    "text, is_accepted",
    [
        ("x1 + x2 + x3", True),
        ("exp(60 * x1)", True),
        ("x2 + max(x1, 0.7)", True),
        ("x2 + max(x1, 0.99)", False),
        ("x2 + min(x1, 0.99)", False),
        ("x1 + 2 + 900 * exp(-9000 * (x1 - 0.3333)^2)", False),
        ("x1 + 2 + 1e-170 * exp(400 * x1)", False),
    ],
)
def test_no_part_is_there_for_one_row_alone(text, is_accepted):
    assert PartsActOnSeveralRows().accepts(parse(text), NOISE) == is_accepted


@pytest.mark.parametrize(
    "text, is_accepted",
    [("1 / (x2 - x1)", True), ("log(x2 - x1)", True), ("1 / (x2 - x1 - 0.6137)", False)],
)
def test_a_pole_may_lie_in_a_corner_that_no_rows_surround(text, is_accepted):
    lower = np.linspace(0, 5, 40)
    data = Dataset(np.c_[lower, lower + X[:, 1] - 1.8], NOISE.y, naive.features(2))
    assert NoPoleBetweenRows(points_between(data)).accepts(parse(text), data) == is_accepted
    assert not NoPoleBetweenRows(None).accepts(parse(text), data)
