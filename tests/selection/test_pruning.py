import naive
import numpy as np
import pytest

import semgp
from semgp.data.dataset import Dataset
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import BUILT_IN, SIN
from semgp.objectives.likelihoods import Normal
from semgp.selection.choosing import ModelSelection
from semgp.selection.pruning import pruned, without_weak_sines
from semgp.settings import Settings

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(1, 3, (400, 3)), RNG.normal(size=400)


def selection_for(y):
    settings = Settings(semgp.Auto(), Normal())
    return ModelSelection(Dataset(X, y, naive.features(3)), settings, list(BUILT_IN.values()))


def test_a_law_is_left_once_its_padding_is_cut():
    y = 3.71 * X[:, 0] / X[:, 1]
    padded = parse("3.69 * max(x1, 1.013) / x2 + 0.0113 * tanh(x3 * x1) + 0.00217 * x2^2")
    steps = list(pruned(selection_for(y), padded, refits=3))
    assert (np.diff([len(each) for each in (padded, *steps)]) < 0).all()
    assert any(len(each) == 5 and np.allclose(naive.outputs(each, X), y) for each in steps)


@pytest.mark.parametrize("height, is_kept", [(0.213, False), (1.37, True)])
def test_a_sine_stays_only_if_it_explains_much(height, is_kept):
    formula = parse(f"2.31 * x1 + {height} * sin(9.13 * x2)")
    left = without_weak_sines(selection_for(naive.outputs(formula, X) + NOISE), formula)
    assert (SIN in left) == (left == formula) == is_kept
    assert np.std(naive.outputs(left, X) - naive.outputs(formula, X)) < 0.2
