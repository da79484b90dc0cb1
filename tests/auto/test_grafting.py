import numpy as np
import pandas as pd
import pytest

import semgp
from semgp import Formula
from semgp.auto.grafts.errors import geometric_fitter
from semgp.auto.grafts.library import small_subtrees, variations
from semgp.auto.grafts.needs import needs_of
from semgp.auto.grafts.products import Products
from semgp.auto.grafts.regressions import TRANSFORMS, Regressions, errors_left
from semgp.auto.grafts.rewriting import loosened, regrouped
from semgp.auto.grafts.search import Grafting
from semgp.auto.grafts.sites import Site, sites_in
from semgp.auto.grafts.sums import sparse_sum
from semgp.auto.grammars import FUNCTIONS
from semgp.auto.method import Auto
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.state import programs_in
from semgp.expressions.expression import Feature, subtrees
from semgp.expressions.primitives import ADD, get_primitives
from semgp.fitting import driver
from semgp.objectives.likelihoods import Normal
from semgp.selection.choosing import ModelSelection
from semgp.settings import Settings

FEATURES, ALL = list(map(Feature, "abc")), get_primitives(FUNCTIONS)
pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")


def parse(text):
    return Formula.parse(text).expression


def table(law, rows, low=0.5, high=3):
    X = np.random.default_rng(0).uniform(low, high, (rows, 3))
    return Dataset(X, Formula.parse(law).evaluate(dict(zip("abc", X.T, strict=True))), FEATURES)


def library_of(data, functions=ALL):
    return small_subtrees(data, functions, np.random.default_rng(0))


def test_a_library_holds_its_subtrees_outputs_once_each_in_the_allowed_functions():
    data, functions = table("a", 40), get_primitives(["add", "mul", "sub", "sin"])
    library = library_of(data, functions)
    rows = np.arange(0, len(library.values), 17)
    found = [library.subtree(row) for row in rows]
    np.testing.assert_allclose(data.evaluate(found), library.values[rows], rtol=1e-9, atol=1e-12)
    used = {node for each in found for node in each if not isinstance(node, float)}
    assert used == {*FEATURES, *functions}
    assert len(np.unique(library.values.round(8), axis=0)) == len(library.values)


def test_a_library_is_as_large_whatever_the_columns_units():
    tiny, plain = (library_of(table("a", 40, unit, 3 * unit)) for unit in (1e-15, 1))
    assert len(tiny.values) > len(plain.values) / 2


def test_the_variations_of_a_part_are_defined_and_hold_it():
    data, part = table("a", 40, -3, 3), parse("a * b + c")
    library = variations([part], data, ALL, np.random.default_rng(0))
    found = [library.subtree(row) for row in range(len(library.values))]
    np.testing.assert_allclose(data.evaluate(found), library.values, rtol=1e-9, atol=1e-12)
    assert any(str(Formula(each)).startswith("sqrt(a * b + c") for each in found)


def test_the_geometric_error_is_as_defined_and_ignores_a_few_wild_rows():
    data = table("2.5 * a", 100)
    data.y[:5] = 1e6
    fitter, formula = geometric_fitter(data, 1.0), parse("2.4 * a")
    squares = (data.evaluate([formula])[0] - data.y) ** 2
    expected = np.exp(np.log(squares + np.exp(np.log(squares).mean()) / 2).mean())
    assert fitter.deviance(formula) == pytest.approx(expected)
    assert fitter.fit(formula, [0]).expression[0] == pytest.approx(2.5, rel=1e-12)


def test_the_change_that_a_node_needs_removes_the_error():
    data, formula = table("1.7 + exp(a / (b + c^2))", 30), parse("1.7 + exp(a / (b + c))")
    needs, wanted = needs_of(formula, data), Feature("wanted")
    for node, (first, *_) in enumerate(subtrees(formula)):
        X = np.c_[data.X, needs.values[node] + needs.changes[node]]
        repaired = (*formula[:first], wanted, *formula[node + 1 :])
        outputs = Dataset(X, data.y, [*FEATURES, wanted]).evaluate([repaired])[0]
        np.testing.assert_allclose(outputs, data.y, rtol=1e-9)


def test_a_sites_errors_are_those_of_least_squares():
    data, formula = table("a * sin(b) + c / a", 40), parse("1.3 * a * log(b + 0.21) + 0.11")
    library, at = library_of(data), Regressions(formula, needs_of(formula, data), np.ones(40)).at
    sites, checked = sites_in(formula), 0
    regressions = [*map(at, sites), *(at(site, each) for site in sites for each in TRANSFORMS)]
    regressions = list(filter(None, regressions))
    for each, found in zip(regressions, errors_left(regressions, [library])[0], strict=True):
        for row in (20, 300, 4000):
            design = np.vstack([each.design[0] * library.outputs[row], each.design]).T
            rest = each.wanted - design @ np.linalg.lstsq(design, each.wanted)[0]
            if rest @ rest > 1e-3 * each.wanted @ each.wanted > 1e-9:  # within float32's reach
                assert found[row] == pytest.approx(np.log(rest @ rest), abs=0.05)
                checked += 1
    assert checked > 30


def test_a_sparse_sum_has_just_the_laws_terms():
    data, formula = table("1.3 * sqrt(a) + 2.6 * a - 0.7 * b / a + 0.2 * b * c", 96), (0.1,)
    library = library_of(data)
    regression = Regressions(formula, needs_of(formula, data), np.ones(96)).at(Site(0, ADD))
    rows = sparse_sum(regression, library.values[:100], library.costs[:100], 0.1)
    assert {str(Formula(library.subtree(x))) for x in rows} == {"sqrt(a)", "a", "b / a", "b * c"}


def test_a_product_keeps_the_signs_of_its_factors():
    data = table("-2.2 * a^3 * (1 + b) / c^2", 96, -3, 3)
    products = list(Products(library_of(data), 3).near(data.y))
    assert abs(data.evaluate(products) / data.y - 1).max(axis=1).min() < 1e-6


@pytest.mark.parametrize(
    "text", ["a - (b - c) / (a / (b * c)) - 2 * (a + 1 - b) * c", "1 / a / sin(1 - b - c) - exp(c)"]
)
def test_rewriting_keeps_the_outputs(text):
    data, rng = table(text, 20), np.random.default_rng(0)
    forms = {regrouped(parse(text), rng) for _ in range(50)}
    assert len(forms) > 5
    np.testing.assert_allclose(data.evaluate(list(forms)) / data.y, 1, rtol=1e-9)
    np.testing.assert_allclose(
        data.evaluate(list(map(loosened, forms))), [data.y] * len(forms), atol=1e-3
    )


@pytest.mark.parametrize(
    "law",
    [
        "1.7 * a * sin(b + c) + 0.3 * exp(a / c)",
        "c + 1.3 / (a * b + a + 2.1)",
        "b - c^2 + 0.6 * sqrt((a + c) / (a * b^3))",
    ],
)
def test_grafting_alone_finds_a_nested_law(law):
    data = table(law, 300)
    search = Grafting(ModelSelection(data, Settings(Auto(), Normal().adapted_to(data)), ALL), 0)
    rounds = (search.grow(10, [0, 1, 2], [], Clock()) for _ in range(30))
    assert any(np.allclose(data.evaluate([x])[0], data.y, 1e-9, 0) for each in rounds for x in each)


def test_a_small_term_beside_a_huge_one_is_found():
    X = pd.DataFrame({"x": np.random.default_rng(0).uniform(-60, 60, 500)})
    y = 21.38 * (1 - np.exp(-0.61 * X.x))
    model = semgp.SymbolicRegressor(random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-9)


def test_grafting_resumes_to_the_same_result():
    data, states = table("sin(a * b + exp(c / a)) / (c + log(1 + a * b^2))", 200), []
    task = data, Settings(Auto(), Normal()), driver.Budget(6)
    whole = driver.fit(*task, on_step=lambda build: states.append(build()))
    assert programs_in(states[3], "grafted ")
    resumed = driver.fit(*task, state=states[3])
    assert (resumed.front, resumed.history) == (whole.front, whole.history)
