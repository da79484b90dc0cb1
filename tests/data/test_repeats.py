import numpy as np
import pytest

from semgp.data.repeats import repeat_labels


def coin(rng, rows, chance=0.5):
    return (rng.random(rows) < chance) * 1.0


def yes_no(rng):
    return coin(rng, (300, 4)), coin(rng, 300)


def truth_table(rng):
    X = coin(rng, (400, 5))
    return X, X.sum(axis=1) % 2


def one_hidden_cause(rng):
    cause = coin(rng, (1000, 1))
    return abs(cause - coin(rng, (1000, 25), 0.04)), abs(cause[:, 0] - coin(rng, 1000, 0.1))


def one_hot(rng):
    return np.hstack(np.eye(8)[rng.integers(8, size=(3, 800))]), coin(rng, 800, 0.03)


def relabelled_columns(rng):
    X = rng.integers(5, size=(300, 3)) * 1.0
    return np.hstack([X, 2 * X, X**2, X // 2]), coin(rng, 300, 0.05)


def nested_columns(rng):
    X = rng.integers(20, size=(200, 2)) * 1.0
    return np.hstack([X, X // 2, X // 5, X % 3]), (X.sum(axis=1) > 30) * 1.0


def facts_about_towns(rng):
    return rng.normal(size=(30, 6))[rng.integers(30, size=600)], coin(rng, 600, 0.05)


def rounded_replicates(rng):
    dose = np.repeat(2.0 ** np.arange(10), 4)
    return np.column_stack([dose, np.log(dose)]), (np.log(dose) + rng.normal(0, 0.05, 40)).round(1)


def rounded_measurements(rng):
    X = rng.normal(size=(3000, 2)).round(1)
    return X, (X.sum(axis=1) + rng.normal(0, 0.1, 3000)).round(1)


def many_zero_rows(rng):
    table = rng.normal(size=(200, 4)) * coin(rng, (200, 1))
    return table[:, 1:], table[:, 0]


@pytest.mark.parametrize(
    "draw",
    [
        yes_no,
        truth_table,
        one_hidden_cause,
        one_hot,
        relabelled_columns,
        nested_columns,
        facts_about_towns,
        rounded_replicates,
        rounded_measurements,
        many_zero_rows,
    ],
)
def test_chance_repeats_are_not_copies(draw):
    assert all(repeat_labels(*draw(np.random.default_rng(seed))) is None for seed in range(20))


@pytest.mark.parametrize(
    ("columns", "digits", "originals"),
    [
        (5, 9, np.tile(np.arange(60), 5)),
        (1, 9, np.tile(np.arange(60), 5)),
        (3, 9, np.tile(np.arange(8), 2)),
        (4, 1, np.r_[:300, :15]),
        (30, 0, np.r_[:200, np.random.default_rng(0).integers(20, size=150)]),
        (4, 9, np.r_[:200_000, :20_000]),
    ],
    ids=["each five times", "one column", "tiny", "a few", "oversampled", "long"],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_copies_share_a_label(columns, digits, originals, dtype):
    rng, rows = np.random.default_rng(0), originals.max() + 1
    X, y = rng.normal(size=(rows, columns)).round(digits).astype(dtype), coin(rng, rows)
    X[0, 0] = np.nan
    np.testing.assert_array_equal(repeat_labels(X[originals], y[originals]), originals)


def test_distinct_rows_have_no_labels():
    rng = np.random.default_rng(0)
    assert repeat_labels(rng.normal(size=(50_000, 3)), coin(rng, 50_000)) is None
