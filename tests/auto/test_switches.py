import naive
import numpy as np
import pytest

import semgp
from semgp.auto.switches import best_switch
from semgp.data.dataset import Dataset

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(0, 2, (300, 3)), RNG.normal(size=300)
JUMP = np.where(X[:, 2] > 1.3, 2.7 * X[:, 0] + 4, -X[:, 1])


def switch(X, y):
    return best_switch(Dataset(X, y, naive.features(3)))


@pytest.mark.parametrize("unit, offset", [(1, 0), (1e30, 0), (1e-30, 0), (1, 1.7e9)])
def test_both_sides_and_the_threshold_are_found_in_any_units(unit, offset):
    moved = unit * X + offset
    outputs = naive.outputs(switch(moved, unit * JUMP), moved)
    assert outputs / unit == pytest.approx(JUMP, abs=1e-4)


def test_under_noise_each_side_reads_only_its_own_column():
    formula = switch(X, JUMP + 0.05 * NOISE)
    assert [formula.count(each) for each in naive.features(3)] == [1, 1, 1]
    assert naive.outputs(formula, X) == pytest.approx(JUMP, abs=0.05)


@pytest.mark.parametrize("y", [NOISE, X[:, 0] - X[:, 1], X[:, 0] + 0.1 * NOISE])
def test_without_a_jump_there_is_no_switch(y):
    assert switch(X, y) is None


def test_each_side_needs_rows_to_spare():
    assert switch(X[:8], JUMP[:8]) is None


def test_weights_that_differ_hugely_do_not_break_the_search_for_a_switch():
    x = np.linspace(0, 1, 200)
    weights = np.geomspace(1, 1e-24, 200)
    model = semgp.SymbolicRegressor(generations=1, random_state=0).fit(
        {"x": x}, np.exp(3 * x) + x, weights
    )
    assert model.score({"x": x}, np.exp(3 * x) + x, weights) > 0.99
