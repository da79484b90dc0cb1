import numpy as np
import pytest
from semgp.auto.grafting import Grafting
from semgp.auto.library import Library
from semgp.auto.sites import sites_in

from semgp import Formula
from semgp.auto.grammars import FUNCTIONS
from semgp.auto.method import Auto
from semgp.auto.transforms import IDENTITY
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import get_primitives
from semgp.objectives.likelihoods import Normal
from semgp.selection.choosing import ModelSelection
from semgp.settings import Settings

FEATURES = list(map(Feature, "abc"))


def table(law, rows):
    X = np.random.default_rng(0).uniform(0.5, 3, (rows, 3))
    return Dataset(X, Formula.parse(law).evaluate(dict(zip("abc", X.T, strict=True))), FEATURES)


def test_the_library_holds_its_subtrees_outputs_once_each_in_the_allowed_functions():
    data, functions = table("a", 40), get_primitives(["add", "mul", "sub", "sin"])
    library = Library(data, functions, np.random.default_rng(0))
    rows = np.arange(0, len(library.outputs), 17)
    subtrees = [library.subtree(row) for row in rows]
    expected = library.outputs[rows] * library.sizes[rows, None]
    np.testing.assert_allclose(data.evaluate(subtrees), expected, rtol=1e-6)
    assert {node for each in subtrees for node in each} == {*FEATURES, *functions}
    alike = abs(np.corrcoef(data.evaluate([library.subtree(row) for row in range(600)])))
    assert (alike > 1 - 1e-13).sum() == 600


def test_a_sites_errors_are_those_of_least_squares():
    data, functions = table("a * sin(b) + c / a", 40), get_primitives(FUNCTIONS)
    library = Library(data, functions, np.random.default_rng(0))
    sites = list(
        sites_in(Formula.parse("1.3 * a * log(b + 0.21) + 0.11").expression, data, functions)
    )
    assert any(each.transform is not IDENTITY for each in sites)
    for site in sites:
        for row in (20, 300, 4000):
            design = np.vstack([site.slope * library.outputs[row], site.design]).T
            rest = site.wanted - design @ np.linalg.lstsq(design, site.wanted)[0]
            if rest @ rest > 1e-3 * site.wanted @ site.wanted > 1e-9:  # within float32's reach
                found = site.errors_left(library)[row]
                assert found == pytest.approx(np.log(rest @ rest), abs=0.05)


@pytest.mark.parametrize(
    "law", ["1.7 * a * sin(b + c) + 0.3 * exp(a / c)", "c + 1.3 / (a * b + a + 2.1)"]
)
def test_grafting_alone_finds_a_nested_law(law):
    data = table(law, 300)
    settings = Settings(Auto(), Normal().adapted_to(data))
    selection, found = ModelSelection(data, settings, get_primitives(FUNCTIONS)), []
    for number in range(8):  # each round has rows and a library of its own
        found += Grafting(selection, [0, 1, 2], [number]).round(number, found[::-1], True, Clock())
    assert abs(data.evaluate(found) / data.y - 1).max(axis=1).min() < 1e-8
