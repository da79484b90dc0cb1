import naive
import numpy as np
import pytest

from semgp.auto import transforms
from semgp.auto.transforms import Transformed
from semgp.data.dataset import Dataset
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import ADD, MUL, PLOG
from semgp.structures.scaling import Scaled

X = np.random.default_rng(0).uniform(1, 2, (80, 2))


def table(law, columns=X):
    return Dataset(columns, naive.outputs(parse(law), columns), naive.features(2))


def least_squares_sum(data, terms):
    design = np.c_[np.ones(data.rows), data.evaluate(terms).T]
    intercept, *weights = np.linalg.lstsq(design, data.y)[0].tolist()
    pairs = zip(weights, terms, strict=True)
    return (intercept, *(node for weight, term in pairs for node in (*term, weight, MUL, ADD)))


@pytest.mark.parametrize(
    "name, is_product, law, terms",
    [
        ("IDENTITY", False, "3 * x1 * x2 - 5", ["x1 * x2"]),
        ("IDENTITY", True, "-7 * x1^1.3 / x2", []),
        ("IDENTITY", True, "x2 * (x1 - 1.5)", ["plog(x1 - 1.5)"]),  # its sign changes
        ("SQUARE", False, "sqrt(x1^2 + 4 * x2)", ["x1^2", "x2"]),
        ("INVERSE", False, "1 / (x1 + 2 / x2)", ["x1", "1 / x2"]),
        ("SINE", True, "asin(0.45 * x1 / x2)", []),
        ("COSINE", True, "acos(0.2 * x1 * x2)", []),
    ],
)
def test_a_transform_makes_its_law_linear_and_leads_back(name, is_product, law, terms):
    data, transform = table(law), getattr(transforms, name)
    assert transform.suits(data.y)
    seen = Transformed(
        data, transform, is_product=is_product, with_logs=is_product, level=0.1, rows=50
    )
    found = seen.outer(least_squares_sum(seen.data, [*map(parse, terms), *zip(seen.logs)]))
    assert seen.data.rows == 50 and PLOG not in found
    np.testing.assert_allclose(data.evaluate([found])[0], data.y, rtol=1e-9)


@pytest.mark.parametrize("name, law", [("SQUARE", "x1 - 1.5"), ("SINE", "x1"), ("COSINE", "-x1")])
def test_a_transform_that_has_no_way_back_does_not_suit(name, law):
    assert not getattr(transforms, name).suits(table(law).y)


def test_weights_make_errors_relative_to_the_original_target():
    data = table("exp(x1)")
    seen = Transformed(data, transforms.SQUARE, is_product=False, with_logs=False, level=0, rows=80)
    assert np.ptp(seen.data.weights * data.y**4) < 1e-9 * (seen.data.weights * data.y**4).max()


def test_too_few_defined_rows_give_no_table():
    data = table("max(x1 - 1.97, 0)")
    seen = Transformed(data, transforms.IDENTITY, is_product=True, with_logs=True, level=1, rows=80)
    assert seen.data.rows == 0


@pytest.mark.parametrize("sparingly", [False, True])
def test_scaling_and_its_inverse_keep_a_formulas_values(sparingly):
    law = "1e-20 * x1 * (x2 - 1700000000)"
    data = table(law, X * [1e30, 1] + [0, 1.7e9])
    scaled = Scaled(data, data.mean, data.y.std(), sparingly)
    inner = scaled.inner(parse(law))
    assert np.abs(scaled.data.X).max() < 10
    np.testing.assert_allclose(scaled.data.evaluate([inner])[0], scaled.data.y, atol=1e-5)
    np.testing.assert_allclose(data.evaluate([scaled.outer(inner)])[0], data.y, rtol=1e-6)
