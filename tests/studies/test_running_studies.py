import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pandas as pd
import pytest
from own_studies import own_study, runs_in

import semgp
from semgp import SemgpError, Study, run_study
from semgp.cli import main
from semgp.studies import load_results

SMALL = {"population_size": 30, "generations": 3}
STUDY = Study(["even-3", "nguyen-1"], ["gp", "sis"], SMALL, runs=3, seed=5)


def test_each_row_is_the_run_that_its_seed_gives_on_any_number_of_processes(tmp_path):
    results = run_study(STUDY, tmp_path / "one", n_jobs=1)
    run_study(STUDY, tmp_path / "two", n_jobs=2)
    runs = runs_in(tmp_path / "one")
    pd.testing.assert_frame_equal(runs, runs_in(tmp_path / "two"))
    assert len(runs) == 12 and results.failures.empty
    row, alone = runs.iloc[-1], semgp.run("sis", "nguyen-1", 7, **SMALL)
    assert (row["problem"], row["method"], row["seed"]) == ("nguyen-1", "sis", 7)
    assert (row["nodes_evaluated"], row["formula"]) == (alone.nodes_evaluated, str(alone.best))
    assert json.loads((tmp_path / "one/study.json").read_text())["versions"]["numba"]
    summary = load_results(tmp_path / "two").summary("best_loss")
    pd.testing.assert_frame_equal(summary, results.summary("best_loss"))


def test_resuming_skips_finished_runs_and_repeats_a_torn_one(tmp_path):
    run_study(STUDY, tmp_path, n_jobs=1)
    whole, journal = runs_in(tmp_path), tmp_path / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    for expected in ([11, 12], [12]):
        seen = []
        run_study(STUDY, tmp_path, n_jobs=1, on_progress=lambda done, _, to=seen: to.append(done))
        assert seen == expected
        pd.testing.assert_frame_equal(runs_in(tmp_path), whole)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_command_resumes_to_the_same_rows(tmp_path, stop):
    study, out = own_study(tmp_path, '"gp", "mine"', runs=100, size=200), tmp_path / "out"
    launch = "import sys; from semgp.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", launch, "study", study, "--out", out, "--jobs", "2"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE) as process:
        while not (out / "runs.csv").exists() or (out / "runs.csv").read_text().count("\n") < 6:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        os.killpg(process.pid, stop)
        errors = process.stderr.read().decode()
    assert "Traceback" not in errors
    kept = {each["seconds"] for each in load_results(out).records}
    assert len(kept) >= 5
    assert kept <= set(run_study(study, out, n_jobs=1).runs["seconds"])
    assert run_study(study, tmp_path / "unbroken", n_jobs=1).failures.empty
    pd.testing.assert_frame_equal(runs_in(out), runs_in(tmp_path / "unbroken"))


def test_a_folder_with_other_results_is_refused(tmp_path):
    run_study(STUDY, tmp_path, n_jobs=1)
    before = (tmp_path / "runs.csv").read_text()
    (tmp_path / "study.json").unlink()
    with pytest.raises(SemgpError, match="other results"):
        run_study(STUDY, tmp_path)
    assert (tmp_path / "runs.csv").read_text() == before


def test_failed_runs_are_reported_and_the_others_go_on(tmp_path, capsys):
    study = own_study(
        tmp_path, '"gp", {name = "=shaky", base = "gp", survival = "fragile"}', runs=8
    )
    assert main(["study", str(study), "--out", str(tmp_path / "out"), "--jobs", "1"]) == 1
    runs, (output, errors) = runs_in(tmp_path / "out"), capsys.readouterr()
    failed = runs[runs["error"].notna()]
    assert 0 < len(failed) < 16 and set(failed["method"]) == {"'=shaky"} and len(runs) == 32
    assert "survival 'fragile' failed: RuntimeError: no luck" in errors
    assert "Failed runs" in output and "Failed runs" in (tmp_path / "out/report.html").read_text()


def test_a_run_that_kills_its_process_fails_alone(tmp_path):
    study = Study.load(
        own_study(tmp_path, '{name = "x", base = "gp", survival = "fatal"}, "gp"', 1)
    )
    results = run_study(replace(study, problems=["even-4"]), tmp_path / "out", n_jobs=2)
    assert results.runs["error"].fillna("").tolist() == ["it crashed its worker process", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('problems = ["even3"]\nmethods = ["gp"]', "did you mean 'even-3'"),
        ('problems = ["ant"]\nmethods = ["siss"]', "did you mean 'sis'"),
        ('problems = ["ant"]\nmethod = ["gp"]', "did you mean 'methods'"),
        ('problems = ["ant"]', "needs a list of methods"),
        ('problems = "ant"\nmethods = ["gp"]', "must be a list"),
        ('problems = ["ant"]\nmethods = ["gp", "gp"]', "more than one method"),
        ('problems = ["ant"]\nmethods = [{base = "gp"}]', "needs a name and a base"),
        ('problems = ["ant"]\nmethods = ["gp"]\nruns = 0', "runs must be"),
        ('problems = ["ant"]\nmethods = ["gp"]\nbaseline = "csb"', "unknown baseline"),
        ('problems = ["ant"]\nmethods = ["gp"]\nsettings = 3', "settings must be"),
        ('problems = ["ant"]\nmethods = ["gp"]\nsettings.generations = -1', "generations must be"),
        ('problems = ["ant"]\nmethods = ["gp"]\ninclude = "none.py"', "cannot include"),
        ("problems = [", "not valid TOML"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_is_written(tmp_path, capsys, text, cause):
    (tmp_path / "study.toml").write_text(text)
    assert main(["study", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_reproduce_names_the_studies_it_has(tmp_path, capsys):
    assert main(["reproduce", "1066", "--out", str(tmp_path)]) == 1
    assert "2019-threshold" in capsys.readouterr().err
