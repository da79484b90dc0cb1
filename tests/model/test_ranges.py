import warnings

import numpy as np
import pandas as pd
import pytest

import semgp
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Feature
from semgp.model.ranges import column_ranges


@pytest.fixture(scope="module")
def fitted():
    X = pd.DataFrame({"mass": np.linspace(1, 5, 40), "spare": np.cos(np.arange(40))})
    model = semgp.SymbolicRegressor(generations=2, random_state=0).fit(X, 3 * X["mass"])
    assert model.formula_.features == [Feature("mass")]
    return model


@pytest.mark.parametrize("rows", [3, 64, 5000])
@pytest.mark.parametrize("order", "CF")
def test_ranges_are_those_of_the_numbers_and_dates(rows, order):
    X = np.asarray(np.random.default_rng(0).normal(size=(rows, 3)), order=order)
    features = [Feature("a"), Feature("b", "equals", "x"), Feature("c", "days")]
    ranges = column_ranges(Dataset(X, np.zeros(rows), features))
    assert ranges == {"a": (min(X[:, 0]), max(X[:, 0])), "c": (min(X[:, 2]), max(X[:, 2]))}


@pytest.mark.parametrize("form", [pd.DataFrame, lambda table: pd.DataFrame(table).to_numpy()])
def test_rows_well_outside_are_warned_of_after_loading(fitted, form, tmp_path):
    fitted.save(tmp_path / "model.json")
    rows = form({"mass": [2.0] * 300 + [7, 0], "spare": 0.0})
    message = "'mass' is outside its training range, 1 to 5, on 2 row.s., first on row 301"
    with pytest.warns(semgp.ExtrapolationWarning, match=message) as caught:
        assert semgp.load(tmp_path / "model.json").predict(rows)[300] == pytest.approx(21)
    assert caught[0].filename == __file__


def test_a_hair_past_the_edge_and_an_unused_column_pass_quietly(fitted):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted.predict({"mass": [0.9, 5.2], "spare": [1e9, -1e9]})
    assert not caught
