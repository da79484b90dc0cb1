import naive
import numpy as np
import pytest
from scipy.optimize import least_squares

import semgp
from semgp.auto.enumeration.search import _ShapeFitter
from semgp.auto.enumeration.shapes import ROLES, WEIGHT, Shapes
from semgp.auto.enumeration.starts import Draws, fit_shapes
from semgp.data.dataset import Dataset
from semgp.expressions.expression import features_of
from semgp.expressions.nodes import decode, word_of
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.objectives.likelihoods import Normal

FUNCTIONS = tuple(get_primitives(semgp.Auto().functions))
RNG = np.random.default_rng(0)
X, NOISE = np.sort(RNG.uniform(0.3, 3, (30, 1)), axis=0), RNG.normal(size=30)


def is_open(word):
    return 0 < word <= len(ROLES)


def filled(shape, constants, columns=1, functions=FUNCTIONS):
    values = iter(constants)
    words = [word_of(float(next(values))) if is_open(word) else word for word in shape]
    return decode(np.array(words, np.int64), naive.features(columns), functions)


def fit_in_kernel(shapes, y, first=0):
    """Each shape's fitted formula, and the sum of squares that the kernel gives for it."""
    data = Dataset(X, y, naive.features(1))
    fitter = Normal().fitter(data)
    fitter.make_room(FUNCTIONS, 100, with_derivatives=True)
    words, ends = np.concatenate(shapes).astype(np.int64), np.cumsum(list(map(len, shapes)))
    roles, deviances = np.array([word * is_open(word) for word in words]), np.empty(len(shapes))
    fit_shapes(fitter.job, Draws(seed=0, rows=len(y)), words, roles, ends, first, deviances)
    formulas = [decode(each, data.features, FUNCTIONS) for each in np.split(words, ends[:-1])]
    return formulas, deviances * y.var()


def squared_error(formula, y):
    return np.sum((naive.outputs(formula, X) - y) ** 2)


@pytest.mark.parametrize("columns", [1, 2, 4])
def test_shapes_are_distinct_and_in_order_of_cost(columns):
    shapes, costs = zip(*Shapes(columns, FUNCTIONS).first(4000), strict=True)
    assert len(set(shapes)) == 4000 and list(costs) == sorted(costs)
    used = {each for shape in shapes for each in features_of(filled(shape, [1.5] * 99, columns))}
    assert used == set(naive.features(columns))


def test_the_list_is_the_same_however_it_is_asked_for():
    in_steps = Shapes(2, FUNCTIONS)
    assert [len(in_steps.first(count)) for count in (0, 300, 7)] == [0, 300, 7]
    assert in_steps.first(900) == Shapes(2, FUNCTIONS).first(900)


@pytest.mark.parametrize("names", [["add", "mul"], ["add", "mul", "div", "exp"]])
def test_shapes_use_only_the_functions_on_offer(names):
    functions = tuple(get_primitives(names))
    formulas = [filled(s, [1.5] * 99, 1, functions) for s, _ in Shapes(1, functions).first(200)]
    used = {node for each in formulas for node in each if isinstance(node, Primitive)}
    assert used == set(functions)


def test_the_kernel_reports_the_error_of_the_constants_that_it_writes():
    y = np.log(X[:, 0]) + 0.2 * NOISE
    formulas, errors = fit_in_kernel([shape for shape, _ in Shapes(1, FUNCTIONS).first(400)], y)
    fitted = np.flatnonzero(np.isfinite(errors))
    assert len(fitted) > 380
    assert errors[fitted] == pytest.approx([squared_error(formulas[at], y) for at in fitted], 1e-4)


def test_a_shape_with_only_weights_gets_the_least_squares_solution():
    y, listed = np.log(X[:, 0]) + 0.2 * NOISE, Shapes(1, FUNCTIONS).first(600)
    linear = [shape for shape, _ in listed if {w for w in shape if is_open(w)} == {WEIGHT}]
    assert len(linear) > 20
    for shape, error in zip(linear, fit_in_kernel(linear, y)[1], strict=True):
        terms = [naive.outputs(filled(shape, each), X) for each in np.eye(shape.count(WEIGHT))]
        design = np.transpose(terms)
        least = np.sum((design @ np.linalg.lstsq(design, y)[0] - y) ** 2)
        assert error == pytest.approx(least, rel=1e-4)


def test_the_starts_mostly_reach_the_fit_that_scipy_reaches_from_the_truth():
    rng, reached = np.random.default_rng(1), []
    for shape, _ in Shapes(1, FUNCTIONS).first(60):
        truth = rng.uniform(0.5, 1.5, sum(map(is_open, shape)))
        law = naive.outputs(filled(shape, truth), X)
        if np.isfinite(law).all():
            y = law + 0.03 * law.std() * NOISE
            best = least_squares(lambda c, s=shape, y=y: naive.outputs(filled(s, c), X) - y, truth)
            reached.append(fit_in_kernel([shape], y)[1][0] < 1.1 * 2 * best.cost)
    assert len(reached) > 50 and np.mean(reached) > 0.9


def test_a_shapes_fit_does_not_depend_on_its_batch():
    y, shapes = np.log(X[:, 0]) + 0.2 * NOISE, [s for s, _ in Shapes(1, FUNCTIONS).first(80)]
    assert fit_in_kernel(shapes, y)[0][50:] == fit_in_kernel(shapes[50:], y, first=50)[0]


@pytest.mark.parametrize(
    "law", ["14.2 * x1 / (0.7 + x1)", "3e9 * exp(-7.2 / x1)", "3.1 * sin(9.4 * x1 + 0.6) + 2"]
)
def test_the_best_shape_is_the_law_in_the_users_units(law):
    y = naive.outputs(semgp.Formula.parse(law).expression, X)
    fitter = _ShapeFitter(Dataset(X, y, naive.features(1)), FUNCTIONS, seed=0)
    found = fitter.fit_batch(0, 800)
    assert [each.cost for each in found] == sorted(each.cost for each in found)
    assert squared_error(fitter.formula(found[0]), y) < 1e-6 * y.var()
