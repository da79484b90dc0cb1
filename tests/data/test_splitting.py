import numpy as np
import pandas as pd
import pytest

from semgp.data.plan import Roles, Wishes, plan_fit


def noise(rows, positives=None):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4)), columns=[*"abcy"])
    return table if positives is None else table.assign(y=np.arange(rows) < positives)


def split_of(table, roles=None, **wishes):
    return plan_fit(table, roles or Roles("y"), Wishes(**wishes)).split


def sides(table, column, split):
    assert split.folds
    return [[table[column].iloc[rows] for rows in fold] for fold in split.folds]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("positives", [None, 50])
def test_independent_rows_are_split_by_the_seed_s_permutation(seed, positives):
    """Released checkpoints belong to these rows."""
    table, order = noise(202, positives), np.random.default_rng(seed).permutation(202)
    classes = [order] if positives is None else [order[order < 50], order[order >= 50]]
    expected = np.concatenate([rows[: round(len(rows) / 4)] for rows in classes])
    (fold,) = split_of(table, seed=seed).folds
    assert fold.held_out.tolist() == sorted(expected)


@pytest.mark.parametrize(("rows", "positives"), [(3, None), (60, None), (600, 30)])
def test_a_small_table_has_every_row_scored_once(rows, positives):
    table = noise(rows, positives)
    split = split_of(table)
    assert split.is_cross_validated
    assert sorted(np.concatenate([fold.held_out for fold in split.folds])) == list(range(rows))
    assert positives is None or all(held.sum() == 6 for _, held in sides(table, "y", split))


def test_a_share_that_is_asked_for_is_held_out():
    (fold,) = split_of(noise(40), holdout=0.25).folds
    assert len(fold.held_out) == 10 and not split_of(noise(40), holdout=0).folds


def test_training_always_sees_every_class_and_a_gap():
    table = noise(30).assign(y=["lone"] + ["p", "q"] * 14 + ["p"])
    table.loc[7, "a"] = np.nan
    assert all({0, 7} <= set(fold.training) for fold in split_of(table).folds)


@pytest.mark.parametrize("folds", [None, 4])
@pytest.mark.parametrize(
    ("column", "roles"),
    [
        ("patient_id", Roles("y")),
        ("patient_id", Roles("y", ignore=("patient_id",))),
        ("ward", Roles("y", group="ward")),
    ],
)
def test_a_group_stays_on_one_side_and_is_no_feature(column, roles, folds):
    table = noise(600).assign(**{column: np.random.default_rng(1).integers(120, size=600)})
    plan = plan_fit(table, roles, Wishes(folds=folds))
    assert column not in plan.rows.X and len(set(plan.rows.groups)) == table[column].nunique()
    for training, held in sides(table, column, plan.split):
        assert not set(training) & set(held) and 100 < len(held) < 200


def test_copies_that_cut_across_groups_stay_on_one_side():
    table = pd.concat([noise(300), noise(150)]).assign(
        ward=np.random.default_rng(1).integers(9, size=450)
    )
    for training, held in sides(table, "a", split_of(table, Roles("y", group="ward"))):
        assert not set(training) & set(held)


def test_crossed_identifiers_are_both_new_in_the_scored_rows():
    users, items = np.random.default_rng(1).integers(30, size=(2, 900))
    table = noise(900).assign(user_id=users, item_id=items)
    for column in "user_id", "item_id":
        assert all(not set(a) & set(b) for a, b in sides(table, column, split_of(table)))


def test_a_single_positive_cannot_be_scored():
    assert not split_of(noise(30, positives=1)).folds


@pytest.mark.parametrize("rows", [40, 400])
@pytest.mark.parametrize("step", [1, -1])
def test_dates_are_scored_after_their_training(rows, step):
    table = noise(rows).assign(day=pd.date_range("2020", periods=rows // 4).repeat(4)[::step])
    parts = sides(table, "day", split_of(table))
    assert all(training.max() < held.min() for training, held in parts)
    assert parts[-1][1].max() == table["day"].max() and len(parts) == (5 if rows == 40 else 1)
    assert not split_of(table.sample(frac=1, random_state=0), holdout=0.25).reasons


def test_a_panel_is_scored_on_later_days_of_other_groups():
    table = noise(2000).assign(t=np.arange(2000) // 100, store_id=np.arange(2000) % 100)
    split = split_of(table, Roles("y", order_by="t"))
    ((early, late),), ((seen, new),) = sides(table, "t", split), sides(table, "store_id", split)
    assert early.max() < late.min() and not set(seen) & set(new)
    (fold,) = split_of(table, Roles("y", order_by="t"), leak_check=False).folds
    assert fold.held_out.tolist() == list(range(1500, 2000))
