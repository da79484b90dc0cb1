import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pandas as pd
import pytest
from dask_clusters import running_cluster
from own_studies import own_study, runs_in

from semgp import SemgpError, Study, cluster, run_study

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
OPTIONS = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}


def test_a_cluster_gives_the_same_rows_with_own_operator_and_a_killed_worker(tmp_path):
    methods = (
        '"mine", {name = "wider", base = "gp", selection = {name = "smaller_of_some", size = 4}}'
    )
    study = own_study(tmp_path, methods, runs=40)
    run_study(study, tmp_path / "here", n_jobs=1)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", local_directory=tmp_path, **options) as local:
        victim = next(iter(local.workers.values())).pid

        def kill_midway(done, total):
            if done == 10:
                os.kill(victim, signal.SIGKILL)

        address = local.scheduler_address
        run_study(study, tmp_path / "there", scheduler=address, on_progress=kill_midway)
    pd.testing.assert_frame_equal(runs_in(tmp_path / "there"), runs_in(tmp_path / "here"))
    assert runs_in(tmp_path / "there")["error"].isna().all()


def test_a_local_module_travels_and_another_version_is_refused(tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def lean(pool):\n    return pool.loss + pool.sizes\n")
    with distributed.LocalCluster(local_directory=tmp_path / "dask", **OPTIONS) as local:
        monkeypatch.syspath_prepend(tmp_path)
        study = Study(
            ["even-3"], ["gp"], {"survival": __import__("only_here").lean, "generations": 1}, 2
        )
        assert run_study(study, tmp_path / "a", scheduler=local.scheduler_address).failures.empty
        monkeypatch.setattr("semgp.__version__", "9.9")
        with pytest.raises(
            SemgpError, match="a worker cannot run this: it has semgp .* Install semgp 9.9"
        ):
            run_study(study, tmp_path / "b", scheduler=local.scheduler_address)


@pytest.fixture
def bare_cluster(tmp_path):
    with running_cluster(tmp_path, workers=1) as bare:
        yield bare.address, bare.scheduler


def test_a_run_that_kills_every_worker_is_recorded(tmp_path, bare_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "NEXT_WORKER_SECONDS", 1.0)
    study = Study.load(own_study(tmp_path, '{name = "x", base = "gp", survival = "fatal"}', 1))
    results = run_study(
        replace(study, problems=["even-4"]), tmp_path / "out", scheduler=bare_cluster[0]
    )
    assert results.runs["error"].tolist() == ["the cluster lost all its workers"]


def test_a_lost_scheduler_gives_a_clear_error(tmp_path, bare_cluster):
    (address, scheduler), study = bare_cluster, Study(["even-5"], ["gp"], runs=500)
    with pytest.raises(SemgpError, match="connection to the Dask scheduler .* was lost"):
        run_study(
            study,
            tmp_path / "out",
            scheduler=address,
            on_progress=lambda done, _: done == 2 and scheduler.kill(),
        )
    assert len(runs_in(tmp_path / "out")) >= 2


def test_workers_end_when_their_parent_is_killed(tmp_path):
    study = "semgp.Study(['even-5'], ['gp'], runs=9999)"
    script = f"import semgp; semgp.run_study({study}, {str(tmp_path)!r}, n_jobs=2)"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as parent:
        while not (tmp_path / "runs.csv").exists() or len(runs_in(tmp_path)) < 2:
            assert parent.poll() is None
            time.sleep(0.1)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(children) >= 2
    _, alive = psutil.wait_procs(children, timeout=8)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
