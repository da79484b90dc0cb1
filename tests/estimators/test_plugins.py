"""A user's objective, structure and constraint, through every kind of search."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import semgp
from semgp import extend

METHODS = pytest.mark.parametrize("method", ["auto", "generational", "gp"])
EXP = semgp.Formula.parse("exp(x)").expression[-1]


def quick(method, **settings):
    return semgp.SymbolicRegressor(method, generations=4, random_state=0, **settings)


@dataclass(frozen=True)
class Avoids(extend.Constraint):
    column: str

    def accepts(self, expression, data):
        return all(each.column != self.column for each in semgp.Formula(expression).features)


class Exponential(extend.Structure):
    def __init__(self, data, objective):
        self.data = replace(data, y=np.log(data.y))

    def outer(self, inner):
        return (*inner, EXP)


@extend.loss
def upper_quartile(prediction, target):
    return max(0.75 * (target - prediction), 0.25 * (prediction - target))


@dataclass(frozen=True)
class UpperQuartile(extend.Objective):
    loss: object = upper_quartile
    degree = 1.0

    def likelihood_scale(self, rows):
        return float(rows)


@METHODS
def test_a_constraint_steers_the_search_and_holds_on_the_whole_front(table, noise, method):
    y = table.a * table.b + 0.01 * noise
    table["copy"] = table.a + 0.03 * noise[::-1]
    model = quick(method, constraints=[Avoids("a")]).fit(table, y)
    used = {f.column for text in model.front_.formula for f in semgp.Formula.parse(text).features}
    assert "a" not in used and model.score(table, y) > 0.98


@METHODS
def test_a_structure_gives_every_formula_its_outer_form(table, method):
    y = np.exp(table.a * table.b - table.c)
    model = quick(method, structure=Exponential).fit(table, y)
    assert model.formula_.expression[-1] is EXP or "exp(" in str(model.formula_)
    assert np.corrcoef(np.log(model.predict(table)), np.log(y))[0, 1] > 0.99


def test_a_constraint_sees_the_formula_with_its_structure(table):
    units = {"a": "m", "b": "m", "c": "m"}
    model = quick("auto", units=units, target_unit="m", constraints=[Avoids("c")])
    assert {each.column for each in model.fit(table, table.sum(axis=1)).formula_.features} == {
        "a",
        "b",
    }


@METHODS
def test_an_objective_decides_what_is_fitted(table, noise, method):
    y = table.a + noise / 5
    assert np.mean(
        y < quick(method, loss=UpperQuartile()).fit(table, y).predict(table)
    ) == pytest.approx(0.75, abs=0.03)


def test_what_cannot_work_is_named(table):
    class Never(extend.Constraint):
        def accepts(self, expression, data):
            return False

    for settings, message in (
        ({"constraints": [Never()]}, "no formula was found that meets"),
        ({"constraints": ["a > 0"]}, "list of semgp.extend.Constraint"),
        ({"structure": Exponential, "starting_formulas": ["a"]}, "with starting formulas"),
        ({"structure": Exponential, "target_unit": "1"}, "cannot be used together"),
    ):
        with pytest.raises(semgp.SemgpError, match=message):
            quick("auto", **settings).fit(table, table.a)
