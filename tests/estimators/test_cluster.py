import pickle
import socket
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dask_clusters import running_cluster
from sklearn.base import clone

from semgp import Formula, SemgpError, SymbolicClassifier, SymbolicRegressor, cluster
from semgp.cli import main
from semgp.fitting import checkpoints, epochs

distributed = pytest.importorskip("distributed")
QUICK = {"population_size": 30, "random_state": 0, "functions": ["add", "mul", "div", "tanh"]}


class Killed(BaseException):
    pass


def kill():
    raise Killed


def at_share(share, act):
    return lambda done, _: done == share and act()


def in_this_process(folder, workers):
    """A cluster on loopback whose workers need not import semgp again."""
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=folder,
    )


@pytest.fixture
def address(tmp_path):
    with in_this_process(tmp_path / "dask", workers=2) as local:
        yield local.scheduler_address


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def y(table, noise):
    return table.a * np.tanh(table.b - table.c) + noise / 3


@pytest.fixture
def outcomes(monkeypatch):
    """(epoch, outcome) for each epoch that a worker of this process runs."""
    seen, run = [], epochs.run_epoch

    def noting(shared, message):
        rounds, outcome = run(shared, message)
        seen.append((pickle.loads(message), outcome))
        return rounds, outcome

    monkeypatch.setattr(epochs, "run_epoch", noting)
    return seen


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_killed_worker_changes_nothing_and_a_killed_scheduler_is_survived(table, y, tmp_path):
    model = SymbolicRegressor(generations=2, **QUICK)
    alone, texts = clone(model).fit(table, y), []
    with running_cluster(tmp_path, workers=2) as bare:
        model.set_params(scheduler=bare.address, warm_start=True)
        whole = clone(model).fit(table, y, on_progress=lambda _, text: texts.append(text))
        during_the_next_round = threading.Timer(0.05, bare.workers[0].kill)
        model.fit(table, y, on_progress=at_share(0.5, during_the_next_round.start))
        assert bare.workers[0].wait(5) and "best of 3 searches" in texts[-1]
        np.testing.assert_equal(model._states, whole._states)
        pd.testing.assert_frame_equal(model.front_, whole.front_, check_exact=True)
        model.set_params(warm_start=False)
        with pytest.warns(RuntimeWarning, match="scheduler .* was lost, so the fit goes on"):
            model.fit(table, y, on_progress=at_share(0.5, bare.scheduler.kill))
    pd.testing.assert_frame_equal(model.history_, alone.history_)
    assert model.score(table, y) > alone.score(table, y) - 0.02


def test_islands_differ_and_get_each_others_formulas(table, y, address, outcomes):
    SymbolicRegressor(generations=2, scheduler=address, **QUICK).fit(table, y)
    first, second = ({x.seed: (x, out) for x, out in each} for each in (outcomes[:2], outcomes[2:]))
    assert len(first) == 2 and first.keys() == second.keys()
    for sender, receiver in (tuple(first), tuple(first)[::-1]):
        best = first[sender][1].emigrants[0]
        assert any(np.array_equal(best, each) for each in second[receiver][0].immigrants)


def test_a_law_that_an_island_is_sent_comes_home_and_ends_the_fit(table, address, monkeypatch):
    law = Formula.parse("tanh(a * tanh(b / c) / (a * c + tanh(b * a))) / (b + a / c)")
    y, run = law.evaluate(table), epochs.run_epoch

    def sending_the_law(shared, message):
        epoch = pickle.loads(message)._replace(immigrants=[shared.encoded(law.expression)])
        return run(shared, pickle.dumps(epoch))

    monkeypatch.setattr(epochs, "run_epoch", sending_the_law)
    model = SymbolicRegressor(generations=9, scheduler=address, **QUICK).fit(table, y)
    assert model.predict(table) == pytest.approx(y, rel=1e-9)
    assert len(model.history_) == 2 and model.history_.unexplained.min() > 1e-12


def test_a_classifier_resumes_with_its_islands_or_without(
    table, rare, address, outcomes, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoints.Checkpoint, "is_due", True)
    model, path = SymbolicClassifier(generations=2, scheduler=address, **QUICK), tmp_path / "state"
    whole = clone(model).fit(table, rare)
    with pytest.raises(Killed):
        model.set_params(checkpoint=path).fit(table, rare, on_progress=at_share(1.0, kill))
    stored, texts = path.read_bytes(), []
    assert address.encode() not in stored
    outcomes.clear()
    pd.testing.assert_frame_equal(model.fit(table, rare).front_, whole.front_, check_exact=True)
    assert len(outcomes) == 2 and all(epoch.state for epoch, _ in outcomes)
    path.write_bytes(stored)
    model.set_params(scheduler=None).fit(table, rare, on_progress=lambda _, x: texts.append(x))
    assert len(texts) == 1 and "best of 3 searches" in texts[0]


def test_a_worker_that_joins_a_timed_fit_gets_an_island(table, y, tmp_path):
    def grow_and_stop(share, text):
        local.scale(2)
        if "best of 3 searches" in text:
            raise Killed

    with in_this_process(tmp_path, workers=1) as local, pytest.raises(Killed):
        model = SymbolicRegressor(max_time=60, scheduler=local.scheduler_address, **QUICK)
        model.fit(table, y, on_progress=grow_and_stop)


def test_workers_that_fail_leave_the_result_of_this_machine(table, y, address, monkeypatch):
    def failing(shared, message):
        raise ImportError("No module named 'numba'")

    monkeypatch.setattr(epochs, "run_epoch", failing)
    model = SymbolicRegressor(generations=2, **QUICK)
    alone = clone(model).fit(table, y)
    with pytest.warns(RuntimeWarning, match="a worker cannot run this: No module named 'numba'"):
        model.set_params(scheduler=address).fit(table, y)
    pd.testing.assert_frame_equal(model.front_, alone.front_, check_exact=True)


def test_the_command_saves_no_address_and_scores_its_folds_without_the_cluster(
    table, y, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    table.assign(y=y).to_csv("data.csv", index=False)
    fit = SymbolicRegressor.fit
    with in_this_process(tmp_path / "dask", workers=1) as local:

        def then_losing_the_cluster(*arguments, **named):
            fit(*arguments, **named)
            local.close()
            monkeypatch.setattr(cluster, "CONNECTING_SECONDS", 0.2)

        monkeypatch.setattr(SymbolicRegressor, "fit", then_losing_the_cluster)
        address = local.scheduler_address
        search = "--generations 1 --population-size 30 --functions add,mul --folds 2"
        assert (
            main(f"fit data.csv --target y --out run --scheduler {address} {search}".split()) == 0
        )
    said = capsys.readouterr().err
    assert "best of 2 searches" in said and "remaining folds are fitted on this machine" in said
    assert "held_out_r2" in pd.read_csv("run/front.csv")
    assert f"--out run {search}" in Path("run/report.html").read_text("utf-8")
    assert not any(address.encode() in each.read_bytes() for each in Path("run").iterdir())


@pytest.mark.parametrize(
    "settings, message",
    [
        ({}, "cannot reach a Dask scheduler at tcp://127.0.0.1"),
        ({"method": "nsga2"}, "only with the method 'auto'"),
        ({"template": "f(a) * b"}, "template cannot be used with a scheduler"),
        ({"scheduler": 8786}, "scheduler must be text"),
    ],
)
def test_a_scheduler_that_cannot_serve_is_refused(
    settings, message, table, y, closed_port, monkeypatch
):
    monkeypatch.setattr(cluster, "CONNECTING_SECONDS", 0.2)
    with pytest.raises(SemgpError, match=message):
        SymbolicRegressor(**{"scheduler": closed_port} | settings).fit(table, y)


def test_a_scheduler_needs_dask(table, y, closed_port, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SemgpError, match=r"pip install 'semgp\[dask\]'"):
        SymbolicRegressor(scheduler=closed_port).fit(table, y)


def test_a_scheduler_needs_a_worker(table, y, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECTING_SECONDS", 1.0)
    with in_this_process(tmp_path, workers=0) as local:
        with pytest.raises(SemgpError, match="has no workers"):
            SymbolicRegressor(scheduler=local.scheduler_address).fit(table, y)
