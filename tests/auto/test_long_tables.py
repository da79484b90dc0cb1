import numpy as np
import pytest

import semgp
from semgp.auto.racing import Race
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Feature
from semgp.fitting import driver
from semgp.objectives.likelihoods import Normal
from semgp.settings import Settings


def table(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4))
    y = np.tanh(X[:, 0] * X[:, 1]) + abs(X[:, 2]) + rng.normal(size=rows)
    return Dataset(X, y.round(3), list(map(Feature, "abcd")))


@pytest.mark.parametrize(
    "rows, samples", [(2000, [2000]), (6000, [1024, 6000]), (50_000, [1024, 4096, 16_384])]
)
def test_a_race_moves_to_more_rows_only_when_it_stalls(rows, samples):
    race = Race(table(rows), is_on=True)
    seen = [race.rows]
    while not race.is_over:
        assert not race.moves_on(0.5 ** len(seen), 1000)
        assert race.moves_on(0.5 ** len(seen), 1000)
        seen.append(race.rows)
    assert seen == samples


def test_a_race_resumes_to_the_same_result():
    task, states = (table(2500), Settings(semgp.Auto(), Normal()), driver.Budget(7)), []
    whole = driver.fit(*task, on_step=lambda build: states.append(build()))
    assert [states[at]["race"][0] for at in (0, 5)] == [0, 1]
    for state in (states[0], states[5]):
        resumed = driver.fit(*task, state=state)
        assert (resumed.front, resumed.history) == (whole.front, whole.history)


def test_a_long_skewed_target_keeps_its_mean():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (6000, 4))
    y = X[:, 0] * X[:, 1] * np.where(rng.random(6000) < 0.1, 3.0, 1.0) + rng.normal(size=6000)
    model = semgp.SymbolicRegressor(generations=4, random_state=0).fit(X, y)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.02)
