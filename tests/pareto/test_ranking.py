import moocore
import numpy as np
import pytest

from semgp.pareto.areas import holdout_area, paper_hypervolume
from semgp.pareto.dominance import distinct_front, dominator_count, dominator_strength, front_number
from semgp.pareto.spread import crowding, neighbour_room

# (TPR, TNR): A, B and C form the front, B dominates D, and all four dominate E.
RATES = np.array([(0.9, 0.3), (0.6, 0.6), (0.2, 0.9), (0.5, 0.5), (0.1, 0.2)])


def dominates(points):
    a, b = points[:, None], points[None]
    return (a <= b).all(axis=2) & (a < b).any(axis=2)


def test_ranks_of_a_worked_example():
    assert dominator_count(-RATES).tolist() == [0, 0, 0, 1, 4]
    assert front_number(-RATES).tolist() == [0, 0, 0, 1, 2]
    # The strengths are 1, 2, 1, 1 and 0.
    assert dominator_strength(-RATES).tolist() == [0, 0, 0, 2, 5]


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("count, levels", [(1, 2), (60, 4), (700, 30), (3300, 10**6), (3000, 90)])
def test_ranks_equal_all_pairs(width, count, levels):
    points = np.random.default_rng(count).integers(levels, size=(count, width)).astype(float)
    assert np.array_equal(
        front_number(points), moocore.pareto_rank(points) - moocore.pareto_rank(points).min()
    )
    points[::17] = np.inf
    matrix = dominates(points)
    assert np.array_equal(dominator_count(points), matrix.sum(axis=0))
    assert np.array_equal(dominator_strength(points), matrix.sum(axis=1) @ matrix)


def test_crowding_of_a_worked_example():
    points = np.array([(0.0, 10), (1, 6), (4, 5), (10, 0), (5, 9)])
    room = crowding(points, np.array([0, 0, 0, 0, 1]))
    np.testing.assert_allclose(room, [np.inf, 0.4 + 0.5, 0.9 + 0.6, np.inf, np.inf])


def test_crowding_equals_a_loop_over_ranks():
    rng = np.random.default_rng(0)
    points, ranks = rng.integers(20, size=(300, 2)).astype(float), rng.integers(9, size=300) * 7
    expected = np.zeros(300)
    for rank in set(ranks):
        for column in points.T:
            order = sorted(np.flatnonzero(ranks == rank), key=lambda i, column=column: column[i])
            expected[[order[0], order[-1]]] = np.inf
            for before, member, after in zip(order, order[1:], order[2:], strict=False):
                expected[member] += (column[after] - column[before]) / np.ptp(column[order])
    np.testing.assert_allclose(crowding(points, ranks), expected)


def test_truncation_equals_zitzlers_definition():
    x = np.r_[0, 1, np.random.default_rng(1).random(28)]
    points, alive = np.c_[x, 1 - x**2], list(range(30))
    distances = np.linalg.norm(points[:, None] - points[None], axis=2)
    while len(alive) > 10:
        alive.remove(min(alive, key=lambda i: sorted(distances[i, alive])))
    room = neighbour_room(points, np.zeros(30, int), 10)
    assert np.flatnonzero(room >= 0).tolist() == alive
    np.testing.assert_allclose(room[alive], np.sort(distances)[alive, 5])


def test_the_distinct_front_has_each_best_point_once():
    points = np.random.default_rng(2).integers(12, size=(200, 2)) + np.array([0, 0.0])
    points[:, 1] += 12 - points[:, 0]
    expected = np.unique(points[~dominates(points).any(axis=0)], axis=0)
    assert np.array_equal(points[distinct_front(points)], expected)


def test_the_two_areas_of_a_worked_example():
    assert paper_hypervolume(RATES) == pytest.approx(0.2 * 0.9 + 0.4 * 0.75 + 0.3 * 0.45)
    assert holdout_area(np.array([(0.5, 0.5)])) == 0.5
    # A point that steps back on the test rows takes area away.
    assert holdout_area(np.array([(0.8, 0.9), (0.6, 0.5)])) == pytest.approx(0.76 - 0.14 + 0.1)
