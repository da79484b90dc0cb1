import math

import naive
import numpy as np
import pytest

import semgp
from semgp.evaluation.intervals import bounds
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import BUILT_IN

FEATURES = naive.features(2)
BOX = np.array([[0.1, 0.9], [0.1, 0.9]])


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_rule_holds_every_value_and_little_more(name):
    primitive, rng, proved = BUILT_IN[name], np.random.default_rng(0), 0
    width = max(2, primitive.arity)
    features = naive.features(width)
    expression = (*features[: primitive.arity], primitive)
    for _ in range(150):
        box = np.sort(rng.normal(size=(width, 2)) * rng.choice([0.3, 1, 5]), axis=1)
        box[1] = np.round(box[1, 0]) if name == "pow" and rng.random() < 0.5 else box[1]
        axes = [
            np.r_[np.linspace(*each, 61 if width == 2 else 5), np.clip(0, *each)] for each in box
        ]
        points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, width)
        values, (low, high) = naive.outputs(expression, points), bounds(expression, features, box)
        if math.isfinite(low):
            proved, slack = proved + 1, 1e-12 * max(-low, high)
            assert low - slack <= values.min() and values.max() <= high + slack
            assert high - low <= 1.02 * np.ptp(values) + slack
    assert proved > 20


@pytest.mark.parametrize(
    "text, is_bounded",
    [
        ("1 / (x1 - 0.4321)", False),
        ("1 / (x1 + x2)", True),
        ("log((x1 - 0.5)^2)", False),
        ("sqrt(x1 - x2)", False),
        ("1 / (1.1 + sin(9 * x1))", True),
        ("1 / (1 - sin(3 * x1))", False),
        ("1 / cos(9 * x1)", False),
        ("tan(2 * x1)", False),
        ("(x1 - 0.5)^-2", False),
        ("1 / (x1^2 - x1 + 0.3)", True),  # only once the box is cut into parts
        ("1 / (x1^2 - x1 + 0.25)", False),
        ("1 / (2 - 2)", False),
    ],
)
def test_poles_between_the_rows_are_found(text, is_bounded):
    assert math.isfinite(bounds(parse(text), FEATURES, BOX)[0]) == is_bounded


def test_a_users_primitive_goes_by_its_rule_its_definition_or_samples():
    @semgp.primitive(interval=lambda a: (-7.0, 7.0))
    def ruled(a):
        return a if a > 0 else 0.0

    @semgp.primitive
    def defined(a):
        return 1 / (1 - math.sin(3 * a))

    @semgp.primitive
    def sampled(a, b, c):
        return a if b > 0.5 else c

    x, y = FEATURES
    assert bounds((x, ruled), FEATURES, BOX) == (-7, 7)
    assert math.isnan(bounds((x, defined), FEATURES, BOX)[0])
    assert bounds((x, y, 2.0, sampled), FEATURES, BOX) == (0.1, 2)
