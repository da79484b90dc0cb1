import numpy as np
from numpy.testing import assert_allclose

import semgp
from semgp.operators.pool import Pool
from semgp.operators.survival import (
    ChildrenAndElite,
    PivotDistance,
    WithoutDuplicates,
    pivot_of,
)

# (TPR, TNR). Members 0 to 3 form the first front, and member 2 alone dominates 4.
RATES = np.array([(1.0, 0.0), (0.9, 0.4), (0.6, 0.5), (0.0, 1.0), (0.5, 0.45)])
# Against member 2, these differ by more than 0.5 on 1, 4, 0, 2 and 5 cases.
SEMANTICS = np.array(
    [[0.5, 0, 0, 0, 1], [1, 1, 1, -1, 0], [0, 0, 0, 0, 0], [0, 0, 0.2, 2, 2], [3, 3, 3, 3, 3]],
    np.float32,
)


def pool(**changes):
    rows = {"loss": 1 - RATES.mean(axis=1), "objectives": 1 - RATES, "semantics": SEMANTICS}
    rows |= {"sizes": np.array([5, 3, 9, 1, 7]), "signatures": np.arange(5), "errors": SEMANTICS}
    rows |= {"state": np.zeros((5, 1)), "on_front": np.full(5, -1), "nodes": np.zeros((5, 9), int)}
    rows |= {"parents_of": np.full((5, 2), -1)} | changes
    return Pool(
        rows.pop("count", 3), rows.pop("parents", 2), 1, np.random.default_rng(0), rows, False, None
    )


def ranks_and_room(method, **changes):
    scores = semgp.get_method(method).survival(pool(**changes))
    with np.errstate(divide="ignore"):
        return np.floor(scores).tolist(), 1 / (scores % 1) - 3


def test_the_pivot_has_the_largest_finite_crowding_distance():
    ranks, room = ranks_and_room("nsga2")
    assert ranks == [0, 0, 0, 0, 1]
    assert_allclose(room, [np.inf, 0.4 + 0.5, 0.9 + 0.6, np.inf, np.inf])
    assert pivot_of(1 - RATES, np.array(ranks)) == 2


def test_the_pivot_is_an_extreme_if_none_is_finite():
    assert pivot_of(1 - RATES, np.array([1, 1, 1, 0, 0])) in (3, 4)


def test_the_pivot_is_by_raw_distance_between_distinct_points():
    # The raw distances of the inner points are 0.57, 0.55 and 0.53; normalised, the last wins.
    points = np.array([[0, 0.1], [0.3, 0.09], [0.55, 0.08], [0.8, 0.04], [1, 0]])
    assert pivot_of(points, np.zeros(5, int)) == 1
    assert pivot_of(np.vstack([points, points[1], points[1]]), np.zeros(7, int)) == 1


def test_semantic_distance_counts_cases_beyond_the_threshold():
    ranks = np.array([0, 0, 0, 0, 1])
    assert PivotDistance(0.5)(pool(), ranks).tolist() == [1, 4, 0, 2, 5]
    assert PivotDistance(1.5)(pool(), ranks).tolist() == [0, 0, 0, 2, 5]


def test_sbcd_is_crowding_over_that_distance_within_a_rank():
    ranks, room = ranks_and_room("nsga2-sbcd")
    assert ranks == [0, 0, 0, 0, 1]
    assert_allclose(room, [(2 - 0) / 4, np.inf, np.inf, (4 - 1) / 4, np.inf])


def test_sbcdo_lifts_a_distant_member_into_the_first_front():
    ranks, room = ranks_and_room("spea2-sbcdo")
    assert ranks == [0, 0, 0, 0, 0]
    assert_allclose(room, [2 / 5, 3 / 5, np.inf, 3 / 5, np.inf])


def test_distance_cannot_save_an_undefined_member():
    objectives = np.vstack([1 - RATES[:4], [np.inf, np.inf]])
    ranks, _ = ranks_and_room("nsga2-sbcdo", objectives=objectives, loss=objectives.mean(axis=1))
    assert ranks == [0, 0, 0, 0, 4]


def test_only_the_elite_parents_survive():
    assert np.isinf(ChildrenAndElite(1)(pool())).tolist() == [True, False, False, False, False]


def test_of_semantic_duplicates_the_smallest_stays():
    scores = WithoutDuplicates()(pool(signatures=np.array([7, 7, 8, 9, 8]), loss=np.ones(5)))
    assert np.isinf(scores).tolist() == [True, False, True, False, False]
