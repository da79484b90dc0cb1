"""The kernels behind `auto`, against least squares done the slow way."""

import naive
import numpy as np
import pytest
from searches import members, program

from semgp.auto import grammars
from semgp.auto.sums.breeding import best_use
from semgp.auto.sums.constants import tune
from semgp.auto.sums.guards import passes_guards
from semgp.auto.sums.problem import SumProblem, sums_method
from semgp.auto.sums.state import read_sum, refit, write_sum
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock, Pacer
from semgp.engine.search import Search
from semgp.expressions.primitives import PLOG, Primitive, get_primitives
from semgp.objectives.criteria import squared_criterion
from semgp.objectives.score import Score

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 2, (90, 3))
Y = X[:, 0] * X[:, 1] + np.exp(-1.5 * X[:, 2]) + 0.01 * RNG.normal(size=90)
START = "0 + x1 * 0 + x3 * 0"


def search_for(grammar=grammars.ADDITIVE, functions=grammars.FUNCTIONS, **guards):
    problem = SumProblem(
        Dataset(X, Y, naive.features(3)), [*get_primitives(functions), PLOG], grammar,
        squared_criterion(np.float32), Score(likelihood_scale=45, node_penalty=1.0),
        variables=range(3), logs=range(3), max_terms=5, **guards,
    )  # fmt: skip
    return Search(sums_method(12, 60, np.zeros(1, np.int64), 5), problem, 0)


def squared_error(*columns, rows=slice(None)):
    design = np.column_stack([np.ones(90), *columns])
    return (Y - design @ np.linalg.lstsq(design[rows], Y[rows])[0]) ** 2


def opened(text):
    search = search_for()
    total = search.runs[0].workspace.extra
    assert read_sum(total, program(search, text))
    return search, total, refit(total)


def test_weights_are_those_of_least_squares():
    search, total, deviance = opened(START)
    assert deviance == pytest.approx(squared_error(X[:, 0], X[:, 2]).sum(), rel=1e-4)
    outputs = naive.outputs(search.expression(write_sum(total), (1, 0)), X)
    assert ((outputs - Y) ** 2).sum() == pytest.approx(deviance, rel=1e-4)


@pytest.mark.parametrize("text, place", [("x1 * x2", 1), ("x2", 3)])
def test_the_best_use_of_a_term_equals_trying_each(text, place):
    search, total, deviance = opened(START)
    term = program(search, text)
    new, kept = naive.outputs(search.expression(term, (1, 0)), X), [X[:, 0], X[:, 2]]
    errors = [squared_error(new, kept[1]), squared_error(kept[0], new), squared_error(*kept, new)]
    costs = 45 * np.log(np.sum(errors, axis=1) / deviance) + len(term) + np.array([-1, -1, 3])
    assert costs.argmin() + 1 == place
    assert best_use(total, term, deviance, 50)[:2] == pytest.approx((costs.min(), place), rel=5e-3)


def test_the_score_is_the_leave_one_out_error():
    search, total, _ = opened(START)
    search.plant([write_sum(total)])
    search.fill(Pacer(Clock(), 1))
    errors = [squared_error(X[:, 0], X[:, 2], rows=np.arange(90) != i)[i] for i in range(90)]
    assert search.population.objectives[0, 0] == pytest.approx(np.mean(errors), rel=1e-3)


def test_tuning_finds_an_inner_constant():
    search, total, deviance = opened("0 + x1 * x2 * 0 + exp(-0.3 * x3) * 0")
    assert tune(total, 20, deviance) < 0.012
    assert total.terms[2, :1].view(float)[0] == pytest.approx(-1.5, abs=0.15)


@pytest.mark.parametrize("name", ["ADDITIVE", "SUMS", "FACTORS", "FREE_SUMS", "FREE_FACTORS"])
@pytest.mark.parametrize("functions", [grammars.FUNCTIONS, ("add", "mul", "exp")])
def test_every_grammar_breeds_valid_sums_of_the_functions_offered(name, functions):
    search = search_for(getattr(grammars, name), functions)
    search.runs[0].checking = True
    search.evolve(Clock(), 6)
    used = {node.name for each in members(search) for node in each if isinstance(node, Primitive)}
    assert used <= {*functions, "plog"} and search.best_loss < np.inf


@pytest.mark.parametrize(
    "text, passes",
    [
        ("x1 * log(x2)", True),
        ("1 / (x1 - 0.3)", True),
        ("1 / (x1 - 0.45)", False),  # a pole beside the rows
        ("1 / (1 - sin(x1))", False),  # one between them
        ("1 / (x1 - 0.399)", False),  # no pole, but far larger on the box than on the rows
        ("x1 ^ 13", False),
        ("max(x1, 1.97)", False),  # it varies on a row or two
        ("max(x1, 1.2)", True),
    ],
)
def test_the_guards(text, passes):
    box = np.tile([0.4, 2.1], (3, 1))
    for guards, expected in ({"box": box, "reach": 10, "support": 12}, passes), ({}, True):
        search = search_for(**guards)
        assert passes_guards(search.runs[0].workspace.extra, program(search, text), 0.0) == expected
