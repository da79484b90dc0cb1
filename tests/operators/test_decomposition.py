"""MOEA/D against a naive version of its update."""

import numpy as np
import pytest

import semgp
from semgp.operators.decomposition import Decomposition, neighbourhoods, weight_vectors
from semgp.operators.pool import Pool
from semgp.pareto.dominance import distinct_front, dominator_count, dominator_strength, front_number


def dominates(points):
    return (points[:, None] <= points).all(axis=2) & (points[:, None] < points).any(axis=2)


def test_weights_are_even_and_neighbours_nearest():
    assert weight_vectors(5, 2)[:, 0].tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert len({tuple(each) for each in weight_vectors(500, 3)}) == 500
    assert weight_vectors(500, 3).sum(axis=1) == pytest.approx(1)
    assert sorted(neighbourhoods(9, 2, 3)[4]) == [3, 4, 5]


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_the_update_is_zhang_and_li_s(objectives):
    rng, count = np.random.default_rng(objectives), 30
    points = rng.random((2 * count, objectives))
    rows = {"objectives": points, "on_front": np.full(2 * count, -1)}
    found = Decomposition(neighbours=4)(Pool(count, count, 1, rng, rows, False, None))
    front, holders = points[~dominates(points).any(axis=0)], list(range(count))
    scaled = (points - points.min(axis=0)) / np.ptp(front, axis=0)
    weights = np.maximum(weight_vectors(count, objectives), 1e-6)
    for child in range(count):
        for member in neighbourhoods(count, objectives, 4)[child]:
            if max(weights[member] * scaled[count + child]) <= max(
                weights[member] * scaled[holders[member]]
            ):
                holders[member] = count + child
    assert found.rows.tolist() == holders != list(range(count))


@pytest.mark.parametrize("objectives", [1, 4, 7])
def test_ranks_take_any_number_of_objectives(objectives):
    points = np.random.default_rng(0).integers(0, 4, (150, objectives)).astype(float)
    beats = dominates(points)
    assert dominator_count(points).tolist() == beats.sum(axis=0).tolist()
    assert dominator_strength(points).tolist() == (beats.sum(axis=1) @ beats).tolist()
    fronts = front_number(points)
    assert all(fronts[at] == fronts[beats[:, at]].max(initial=-1) + 1 for at in range(150))
    assert (
        points[distinct_front(points)].tolist() == np.unique(points[fronts == 0], axis=0).tolist()
    )


@pytest.mark.parametrize("method", ["moead", "moead-sbcdo"])
def test_it_finds_a_front_of_classifiers(method):
    result = semgp.run(method, "yeast2", population_size=100, generations=30)
    assert result.holdout_area > 0.85 and len(result.front) > 3
    problem = semgp.get_problem("yeast2")
    model = semgp.SymbolicClassifier(method, generations=10, random_state=0).fit(
        problem.X, problem.y
    )
    assert model.front_["auc"].max() > 0.9
