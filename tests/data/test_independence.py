import numpy as np
import pytest

from semgp.data.independence import independence

GROUPS = np.repeat(np.arange(2000), 5)


@pytest.mark.parametrize("correlation", [0.0, 0.25, 0.6, 1.0])
def test_it_is_one_over_the_design_effect(correlation):
    rng = np.random.default_rng(0)
    shared, own = rng.normal(size=2000)[GROUPS], rng.normal(size=10_000)
    y = correlation**0.5 * shared + (1 - correlation) ** 0.5 * own
    assert independence(y, GROUPS) == pytest.approx(1 / (1 + 4 * correlation), rel=0.06)


def test_labels_order_and_units_do_not_matter():
    rng = np.random.default_rng(1)
    y, order = rng.normal(size=2000)[GROUPS] + rng.normal(size=10_000), rng.permutation(10_000)
    for unit in 1e-200, 1e200:
        moved = independence(unit * (y[order] + 7), 3 * GROUPS[order] + 11)
        assert moved == pytest.approx(independence(y, GROUPS))


@pytest.mark.parametrize(
    "y, groups",
    [
        ([1, 2, 3, 4], [0, 0, 0, 0]),
        ([1, 2, 3, 4], [0, 1, 2, 3]),
        ([5, 5, 5, 5], [0, 0, 1, 1]),
        ([1, -1, 1, -1], [0, 0, 1, 1]),
    ],
)
def test_without_a_sign_of_likeness_a_row_is_worth_one(y, groups):
    assert independence(np.array(y, float), np.array(groups)) == 1
