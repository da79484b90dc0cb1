import math

import numpy as np
import pytest

from semgp import Formula
from semgp.evaluation.slopes import stays_within
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import BUILT_IN

X, Y = FEATURES = [Feature("x"), Feature("y")]


def random_formula(rng, depth):
    if depth == 0:
        return [(X,), (X,), (Y,), (round(rng.normal(), 1),)][rng.integers(4)]
    function = rng.choice(list(BUILT_IN.values()))
    return (
        *(x for _ in range(function.arity) for x in random_formula(rng, rng.integers(depth))),
        function,
    )


def test_whatever_is_proved_holds_on_a_grid():
    rng, proved = np.random.default_rng(0), 0
    for _ in range(1500):
        formula, box = random_formula(rng, 3), np.sort(rng.normal(0.5, 1, (2, 2)))
        x, y = np.meshgrid(np.linspace(*box[0], 40), np.linspace(*box[1], 7))
        values = Formula(formula).evaluate({"x": x.ravel(), "y": y.ravel()}).reshape(x.shape)
        if X in formula and stays_within(formula, FEATURES, box, (0, math.inf), X):
            assert (np.diff(values) >= -1e-12 * abs(values).max()).all(), Formula(formula)
            proved += 1
        if stays_within(formula, FEATURES, box, (-1, 2)):
            assert -1 <= values.min() <= values.max() <= 2
    assert proved > 200


@pytest.mark.parametrize(
    ("text", "rises"),
    [
        ("x / (0.3 + x)", True),
        ("sqrt(x) * y", True),
        ("x - 0.04 * x^2", True),
        ("x - 0.06 * x^2", False),
        ("abs(x) + min(x, 3)^0.3", True),
        ("if_positive(x - 2, y + 1, 1)", True),
        ("if_positive(x - 2, y - 1, 1)", False),
        ("-1 / (x - 5)", False),
    ],
)
def test_usual_shapes(text, rises):
    box = np.array([[0.0, 10], [1, 2]])
    assert stays_within(Formula.parse(text).expression, FEATURES, box, (0, math.inf), X) == rises
