"""The kernels behind `auto`, against least squares done the slow way."""

import naive
import numpy as np
import pytest
from searches import members, program

from semgp.engine.budget import Clock, Pacer
from semgp.engine.search import Search
from semgp.evaluation.least_squares import criterion_for
from semgp.evaluation.losses import squared
from semgp.expressions.primitives import PLOG, Primitive, get_primitives
from semgp.methods.auto import grammars
from semgp.methods.auto.evolving import sums_method
from semgp.terms.improving import best_use
from semgp.terms.problem import Costing, TermProblem
from semgp.terms.sums import read_sum, refit, write_sum
from semgp.terms.tuning import tune

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 2, (90, 3))
Y = X[:, 0] * X[:, 1] + np.exp(-1.5 * X[:, 2]) + 0.01 * RNG.normal(size=90)
START = "0 + x1 * 0 + x3 * 0"


def search_for(grammar=grammars.CURVES, functions=grammars.FUNCTIONS):
    costing = Costing(criterion_for(squared, np.float32), sharpness=45, node_cost=1.0)
    offered = [*get_primitives(functions), PLOG]
    problem = TermProblem(
        X, Y, np.ones(90), naive.features(3), offered, grammar, costing,
        variables=range(3), logs=range(3), max_terms=5,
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
    assert best_use(total, term, deviance, 50) == pytest.approx((costs.min(), place), rel=5e-3)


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


@pytest.mark.parametrize("name", ["CURVES", "SUMS", "FACTORS", "FREE_SUMS", "FREE_FACTORS"])
@pytest.mark.parametrize("functions", [grammars.FUNCTIONS, ("add", "mul", "exp")])
def test_every_grammar_breeds_valid_sums_of_the_functions_offered(name, functions):
    search = search_for(getattr(grammars, name), functions)
    search.runs[0].checking = True
    search.evolve(Clock(), 6, lambda: None)
    used = {node.name for each in members(search) for node in each if isinstance(node, Primitive)}
    assert used <= {*functions, "plog"} and search.best_loss < np.inf
