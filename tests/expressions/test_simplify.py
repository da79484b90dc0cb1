import naive
import numpy as np
import pytest

from semgp.expressions.expression import Feature
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.expressions.printing import to_text
from semgp.expressions.simplify import simplify

NAMES = "add sub mul div add mul neg square sqrt exp log sin cos tanh abs max pdiv".split()


@pytest.mark.parametrize("thorough", [False, True])
def test_random_expressions_keep_their_values(thorough):
    rng = np.random.default_rng(int(thorough))
    X = np.c_[rng.uniform(0.5, 2, (40, 2)), rng.uniform(-2, 2, (40, 2))]
    for size in list(range(2, 22)) * 40:
        tree = naive.random_expression(rng, NAMES, 4, size)
        before, nudged = naive.outputs(tree, X), naive.outputs(tree, X * (1 + 1e-13))
        after = naive.outputs(simplify(tree, set(naive.features(2)), thorough=thorough), X)
        with np.errstate(all="ignore"):
            # Rows that pass through infinity, or that rounding alone would change, prove nothing.
            steady = np.abs(before - nudged) < 1e-10 * (1 + np.abs(before))
        steady &= naive.is_defined(tree, X)
        np.testing.assert_allclose(after[steady], before[steady], 1e-6, 1e-7, err_msg=to_text(tree))


@pytest.mark.parametrize(
    "text, expected",
    [
        ("a + a - b / b", "2 * a - 1"),
        ("exp(2 * log(a) - log(b))", "a^2 / b"),
        ("m * a^2 / 2 + m * b^2 / 2", "m * (a^2 + b^2) / 2"),
        ("a * b * (1 + c / (a * b))", "a * b + c"),
        ("sin(pi / 2 - c)", "cos(c)"),
        ("0.07957747154594767 * a", "a / (4 * pi)"),
        ("sqrt(a^2)", "a"),
        ("sqrt(c^2)", "sqrt(c^2)"),
        ("a * (b / a + 1) / c", "(a + b) / c"),
        ("c + log(0 - 1)", "c + log(0 - 1)"),
    ],
)
def test_worked_examples(text, expected):
    positive, order = {Feature("a"), Feature("b")}, map(Feature, "mabc")
    assert to_text(simplify(parse(text), positive, order, thorough=True)) == expected


def test_no_function_appears_that_was_not_asked_for():
    allowed = get_primitives(["add", "sub", "mul"])
    simpler = simplify(parse("0 - a * a * a * 0.5 - b * b"), functions=allowed)
    assert {node for node in simpler if isinstance(node, Primitive)} <= set(allowed)
