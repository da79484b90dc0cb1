import math

import naive
import numpy as np
import pytest

import semgp
from semgp.constraints import Bounded, MaxSize, OnlyFunctions
from semgp.data.dataset import Dataset
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import ADD, BUILT_IN, MUL
from semgp.expressions.printing import to_text
from semgp.objectives.likelihoods import Normal, Rates
from semgp.selection.choosing import ModelSelection, Scored, choose
from semgp.selection.rounding import round_constants
from semgp.settings import Settings

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(1, 3, (200, 2)), RNG.normal(size=200)


def selection_for(y, constraints=(), objective=Normal):
    data = Dataset(X, y, naive.features(2))
    return ModelSelection(
        data, Settings(semgp.Auto(), objective()), list(BUILT_IN.values()), constraints
    )


def chosen(selection, *texts):
    front, row = choose(selection.assess_all(list(map(parse, texts))))
    return to_text(front[row])


def test_a_term_must_earn_its_nodes():
    texts = "x1", "x1 + 0.1 * x2"
    assert chosen(selection_for(X[:, 0] + 0.1 * X[:, 1] + 0.1 * NOISE), *texts) == texts[1]
    assert chosen(selection_for(X[:, 0] + 0.1 * X[:, 1] + 3 * NOISE), *texts) != texts[1]


def test_the_constant_wins_on_noise():
    assert float(chosen(selection_for(NOISE), "0.01 * x1")) == pytest.approx(NOISE.mean())


@pytest.mark.parametrize(
    "constraint", [MaxSize(4), OnlyFunctions({ADD, MUL}), Bounded(with_margin=True)]
)
def test_a_constraint_rules_a_formula_out_however_well_it_fits(constraint):
    law, y = "sqrt(x1 - 1) + x2", np.sqrt(X[:, 0] - 1) + X[:, 1]
    assert chosen(selection_for(y), law, "x2 + 1") == law
    assert chosen(selection_for(y, [constraint]), law, "x2 + 1") == "x2 + 1"


def test_a_finite_penalty_yields_to_a_much_better_fit():
    law, y = "sqrt(x1 - 1) + x2", np.sqrt(X[:, 0] - 1) + X[:, 1]
    doubt = [Bounded(with_margin=True, penalty=0.7)]
    assert chosen(selection_for(y, doubt), law, "x2 + 1") == law
    assert chosen(selection_for(y + 0.5 * NOISE, doubt), law, "x2 + 1") == "x2 + 1"


def test_the_front_leaves_out_what_only_looks_better_than_the_chosen():
    def scored(cost, deviance, size):
        return Scored(cost, deviance, (float(cost),) * size)

    overfitted, ruled_out, dominated = scored(7, 1, 4), scored(math.inf, 0, 9), scored(8, 6, 3)
    kept = [scored(9, 9, 1), scored(6, 5, 2), scored(0, 2, 5), scored(5, 1, 8)]
    front, row = choose([overfitted, ruled_out, dominated, *kept[::-1]])
    assert (front, row) == ([each.expression for each in kept], 2)


def test_rates_choose_the_best_balanced_accuracy_and_then_the_shortest():
    selection = selection_for((X[:, 0] > 2.5).astype(float), objective=Rates)
    assert chosen(selection, "x1 - 2", "2 * (x1 - 2.5)", "x1 - 2.5", "x1 - 2.8") == "x1 - 2.5"


@pytest.mark.parametrize("exponent, is_rounded", [(1.5, True), (1.43, False)])
def test_a_constant_is_rounded_only_where_the_data_allows(exponent, is_rounded):
    selection = selection_for(0.37 * X[:, 0] ** exponent + 0.01 * NOISE)
    assert (1.5 in round_constants(selection, parse("x1^1.47"))) == is_rounded
