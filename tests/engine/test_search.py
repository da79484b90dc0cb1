import _thread
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from searches import members, started

import semgp
from semgp.engine import budget
from semgp.engine.budget import Clock
from semgp.engine.evolution import add_row
from semgp.engine.search import Search
from semgp.engine.state import restore, state_of
from semgp.extend import RegressionProblem
from semgp.methods.catalogue import METHODS

SMALL = {"population_size": 41, "generations": 6}


@pytest.mark.parametrize("problem", ["ant", "even-4", "nguyen-9", "spect"])
@pytest.mark.parametrize("method", METHODS)
def test_any_method_runs_on_any_problem(method, problem):
    if method in ("gsgp", "slim") and problem in ("ant", "even-4"):
        with pytest.raises(semgp.SemgpError, match="needs a table of numbers"):
            semgp.run(method, problem, 1, **SMALL)
        return
    result = semgp.run(method, problem, 1, stop_when_solved=False, **SMALL)
    assert len(result.history) == 7
    if method in ("gp", "sis", "generational", "nsga2", "spea2-sbcdo", "moead"):
        assert result.evaluations == 41 * 7
    assert result.history.best_loss.is_monotonic_decreasing
    assert result.history.semantic_diversity.between(1 / 41, 1).all()


@pytest.mark.parametrize("method", ["generational", "nsga2-ssc", "spea2-sbcdo", "sis"])
def test_a_seed_fixes_the_result_on_any_number_of_threads(method, monkeypatch):
    monkeypatch.setattr(budget, "_WORTH_SHARING_SECONDS", 0)
    searches = [
        Search(semgp.get_method(method, **SMALL), semgp.get_problem("ion"), 5, n) for n in (1, 3)
    ]
    for search in searches:
        search.evolve(Clock(), 6)
    assert members(searches[0]) == members(searches[1])
    assert searches[0].history == searches[1].history
    assert members(started(method, "ion", 6, seed=6, **SMALL)) != members(searches[0])


@pytest.mark.parametrize("method", ["csb", "nsga2-sbcd"])
def test_memory_for_subtrees_changes_neither_result_nor_node_count(method):
    problem = semgp.get_problem("nguyen-3")
    plenty, little = (started(method, problem, 6, memory=each, **SMALL) for each in (10**8, 12_000))
    assert plenty.history == little.history
    assert plenty.runs[0].workspace.machine.computed < little.runs[0].workspace.machine.computed


def test_nodes_are_counted_for_every_program_bred():
    search = started("nsga2", "spect", population_size=40)
    first = search.population.sizes[:40].sum()
    assert search.count("nodes_evaluated") == first
    search.evolve(Clock(), 1)
    assert search.count("nodes_evaluated") == first + search.population.sizes[40:80].sum()


def test_diversity_is_the_share_of_distinct_outputs():
    search = started("sis", "even-4", 3, population_size=200)
    distinct = len(np.unique(search.population.semantics[:200], axis=0))
    assert search.history["semantic_diversity"][-1] == distinct / 200


def test_semantics_keeps_to_the_memory_budget():
    X = np.random.default_rng(0).random((20_000, 2))
    search = started(
        "nsga2-sbcdo", RegressionProblem(X, X[:, 0]), 2, population_size=200, memory=2**20
    )
    used = search.population.semantics.nbytes + search.runs[0].workspace.machine.kept.nbytes
    assert 2**19 < used <= 2**20


@pytest.mark.parametrize("method", ["gp", "generational", "nsga2", "spea2-sbcdo"])
def test_undefined_programs_rank_last(method):
    X = np.linspace(-1, 1, 21)[:, None]
    problem = RegressionProblem(X, X[:, 0] ** 2 + 5, functions=["sub", "div", "log", "sqrt"])
    search = started(method, problem, population_size=400, max_depth=3)
    undefined = np.isinf(search.population.loss[:400])
    assert undefined.mean() > 0.5 and np.isinf(search.population.fitness[:400][undefined]).all()
    search.evolve(Clock(), 5)
    best = semgp.Formula(search.expression(search.best_program, (1, 0)))
    assert np.isfinite(best.evaluate(X)).all()


def test_a_solved_run_stops_there():
    result = semgp.run("csb", "even-3", 0)
    assert result.solved and result.best_loss == 0 and result.evaluations < 25_500


def test_a_restart_follows_evaluations_without_gain_and_keeps_the_best():
    history = semgp.run(
        "gp", "even-5", population_size=20, generations=60, restart_after=100
    ).history
    restarts = history.index[history.crossovers.diff() == 0]
    assert len(restarts) >= 3 and np.diff(restarts).min() >= 6
    assert history.best_loss.is_monotonic_decreasing


@pytest.mark.parametrize("method", ["sis", "generational", "nsga2-sbcdo", "semantic-real"])
def test_a_restored_search_repeats_an_unbroken_one(method):
    whole, half = (started(method, "nguyen-12", each, **SMALL) for each in (10, 4))
    resumed = Search(half.method, half.problem, 0)
    restore(resumed, state_of(half))
    resumed.evolve(Clock(), 10)
    assert members(resumed) == members(whole) and resumed.history == whole.history


@pytest.mark.parametrize("method", ["gp", "nsga2"])
def test_ctrl_c_keeps_the_best_so_far(method):
    semgp.run(method, "abal2", generations=1)
    threading.Timer(0.3, _thread.interrupt_main).start()
    result = semgp.run(method, "abal2", generations=10**8)
    assert result.interrupted and result.best_loss < 0.5


def test_a_long_history_is_thinned():
    history = {"generation": list(range(10_000))}
    add_row(history, {"generation": 10_000})
    assert history["generation"] == list(range(0, 10_001, 2))


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"population_size": 1}, "population_size must be a whole number from 2"),
        ({"population": 9}, "did you mean 'population_size'"),
        ({"crossover_rate": 2}, "from 0 to 1"),
        ({"threshold": 1}, "applies to the -sbcd"),
        ({"selection": "subtree_mutation"}, "must be marked with @selection"),
        ({"selection": {"name": "tournament", "size": 0}}, "size must be from 1"),
        ({"selection": {"name": "tournament", "size": 2.5}}, "size must be int"),
        ({"population_size": 10**6, "max_depth": 30}, "over 8 GiB"),
        ({"max_time": 0}, "positive number of seconds"),
    ],
)
def test_impossible_settings_are_named(settings, message):
    with pytest.raises(semgp.SemgpError, match=message):
        semgp.run("gp", "nguyen-1", **settings)


def test_the_held_out_measures_are_recomputed_from_the_front():
    from semgp.pareto.areas import holdout_area

    result, test = semgp.run("nsga2-sbcdo", "yeast2", **SMALL), semgp.get_problem("yeast2").held_out
    names = [each.column for each in test.features]
    positive = semgp.evaluate(result.front[::-1], test.X.astype(np.float32), columns=names) >= 0
    points = np.c_[positive[:, test.y == 1].mean(axis=1), 1 - positive[:, test.y == 0].mean(axis=1)]
    assert result.holdout_area == pytest.approx(holdout_area(points))


def test_a_second_process_compiles_nothing_even_with_a_users_operator(tmp_path):
    (tmp_path / "script.py").write_text(
        "import semgp\n"
        "from numba.core import event\n"
        "from semgp.extend import random_index, selection\n"
        "@selection\n"
        "def anyone(run, mate):\n"
        "    return random_index(run, run.population.count)\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        "    result = semgp.run('nsga2', 'ion', generations=2, selection=anyone)\n"
        "print(result.best_loss, len(compiled.buffer))\n"
    )
    command = [sys.executable, str(tmp_path / "script.py")]
    first, second = (
        subprocess.check_output(command, env=os.environ, text=True).split() for _ in "12"
    )
    assert second == [first[0], "0"]
