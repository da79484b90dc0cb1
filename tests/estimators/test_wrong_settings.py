"""Whatever a setting is given, it works or raises a SemgpError."""

import math
from contextlib import suppress

import numpy as np
import pytest

import semgp
from semgp.engine.budget import Clock
from semgp.engine.method import SETTINGS
from semgp.engine.search import Search
from semgp.engine.state import restore, state_of

WRONG = [
    True,
    -1,
    0.001,
    math.nan,
    10**30,
    "",
    "a",
    [],
    [None],
    {},
    {"x1": 1},
    np.ones(2),
    b"x",
    object(),
]
X = np.random.default_rng(0).uniform(1, 2, (30, 2))
Y = X[:, 0] * X[:, 1]
pytestmark = pytest.mark.filterwarnings("ignore")


def refusals(attempt, names):
    count = 0
    for name in names:
        for value in WRONG:
            try:
                attempt({name: value})
            except semgp.SemgpError:
                count += 1
    return count / len(names) / len(WRONG)


@pytest.mark.parametrize(
    ("kind", "y"), [(semgp.SymbolicRegressor, Y), (semgp.SymbolicClassifier, Y > 2)]
)
def test_estimators(kind, y, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = kind(generations=1).fit(X, y)
    assert (
        refusals(lambda x: kind(generations=1).set_params(**x).fit(X, y), kind().get_params()) > 0.8
    )
    for to, option in [
        ("text", "digits"),
        ("c", "name"),
        ("sql", "table"),
        ("spreadsheet", "columns"),
    ]:
        assert refusals(lambda x, to=to: model.export(to, **x), [option, "output"]) > 0.8


def test_methods():
    small = {"generations": 1, "population_size": 8}
    assert (
        refusals(lambda x: semgp.run("nsga2-sbcd", "even-3", **small | x), [*SETTINGS, "seed"])
        > 0.8
    )
    assert (
        refusals(lambda x: semgp.SymbolicRegressor(semgp.Auto(**x)).fit(X, Y), vars(semgp.Auto()))
        > 0.8
    )


def test_stored_programs_are_checked_before_a_kernel_runs_them():
    def new_search():
        return Search(
            semgp.get_method("generational", population_size=8), semgp.get_problem("even-3"), 0
        )

    (search := new_search()).step(Clock())
    rng, restored = np.random.default_rng(0), 0
    for _ in range(200):
        state = state_of(search)
        state["nodes"][rng.integers(len(state["nodes"]))] ^= 1 << rng.integers(26)
        with suppress(semgp.SemgpError):
            restore(new_search(), state)
            restored += 1
    assert 0 < restored < 100
