"""A study does only the runs that its folder lacks, and loses none."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import semgp
from semgp import SemgpError, Study, run_study
from semgp.cli import main
from semgp.studies import load_results

SMALL = {"population_size": 30, "generations": 3}
STUDY = Study(["even-3", "nguyen-1"], ["gp", "sis"], SMALL, runs=2)
PENALTY = 0.01


def runs_done(study, folder):
    seen = []
    assert run_study(study, folder, n_jobs=1, on_progress=lambda *_: seen.append(1)).failures.empty
    return len(seen) - 1


def test_only_missing_or_changed_runs_are_done(tmp_path):
    assert runs_done(STUDY, tmp_path) == 8
    assert runs_done(replace(STUDY, runs=3), tmp_path) == 4
    assert (
        runs_done(replace(STUDY, methods=["sis", {"name": "plain", "base": "gp"}]), tmp_path) == 0
    )
    assert set(load_results(tmp_path).runs["method"]) == {"sis", "plain"}
    assert (
        runs_done(replace(STUDY, methods=["sis", semgp.get_method("gp", max_depth=8)]), tmp_path)
        == 4
    )
    assert runs_done(replace(STUDY, problems=["even-3"], seed=2), tmp_path) == 2
    assert len(pd.read_csv(tmp_path / "earlier_runs.csv")) == 12 + 4 + 4 - 2
    assert runs_done(replace(STUDY, runs=3), tmp_path) == 0


def lean(pool):
    return pool.loss + PENALTY * pool.sizes


def test_a_changed_global_or_imported_helper_redoes_its_runs(tmp_path, monkeypatch):
    study = Study(["even-3"], ["gp", {"name": "lean", "base": "gp", "survival": lean}], SMALL, 2)
    assert [runs_done(study, tmp_path / "a") for _ in range(2)] == [4, 0]
    monkeypatch.setitem(globals(), "PENALTY", 0.5)
    assert runs_done(study, tmp_path / "a") == 2
    (tmp_path / "own.py").write_text(
        "import my_helper\ndef rule(pool): return my_helper.cost(pool)\n"
    )
    methods = 'methods = ["gp", {name = "own", base = "gp", survival = "rule"}]'
    (tmp_path / "s.toml").write_text(
        f'include = "own.py"\nproblems = ["even-3"]\nruns = 1\n{methods}'
    )
    for factor, count in (1, 2), (1, 0), (2, 1):
        (tmp_path / "my_helper.py").write_text(f"def cost(pool): return {factor} * pool.loss\n")
        assert runs_done(tmp_path / "s.toml", tmp_path / "b") == count


def test_a_file_names_a_table_and_a_measure(tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.uniform(1, 2, 80), "site": rng.choice(["a", "b"], 80)})
    table["effect"] = table["dose"] ** 2 + (table["site"] == "a") + rng.normal(0, 0.1, 80)
    table.assign(high=table["effect"] > 3.5).to_csv(tmp_path / "trial.csv", index=False)
    (tmp_path / "own.py").write_text(
        "def variety(result): return len(set(result.population.programs))"
    )
    (tmp_path / "s.toml").write_text("""
        include = "own.py"
        problems = [
            { file = "trial.csv", target = "effect", ignore = ["high"] },
            { file = "trial.csv", target = "high", name = "class", held_out = 0.5 },
        ]
        methods = ["generational", "slim", "nsga2"]
        measures = [{ name = "variety", higher_is_better = true }]
        settings = { population_size = 30, generations = 4, new_split = true }
        runs = 6
    """)
    assert (
        main(["study", str(tmp_path / "s.toml"), "--out", str(tmp_path / "out"), "--jobs", "1"])
        == 0
    )
    runs, results = pd.read_csv(tmp_path / "out/runs.csv"), load_results(tmp_path / "out")
    assert runs["test_loss"].notna().all() and runs["variety"].between(1, 30).all()
    assert "dose" in runs["formula"][0] and "Variety (variety)" in capsys.readouterr().out
    assert set(results.comparisons("test_loss")["test"]) == {"Wilcoxon signed-rank"}
    for name in "test_loss_final", "test_loss_by_generation", "variety_critical_difference":
        assert (tmp_path / "out/figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_a_solved_run_stays_in_its_curve(tmp_path):
    results = run_study(Study(["even-3"], ["gp"], {"generations": 60}, 8), tmp_path, n_jobs=1)
    curves = results.curves(("even-3", "generations=60", "gp"), "best_loss")
    assert (
        results.runs["generations_run"].nunique() > 2
        and curves.mean(axis=1).is_monotonic_decreasing
    )
    assert curves.iloc[-1].tolist() == results.runs["best_loss"].tolist()


@pytest.mark.parametrize("name", ["journal.jsonl", "study.json"])
@pytest.mark.parametrize("is_released", [False, True])
def test_a_damaged_folder_loads_or_gives_a_clear_error(
    name, is_released, tmp_path, request, monkeypatch
):
    if is_released:
        for path in (request.config.rootpath / "tests/released/0.1.0/study").iterdir():
            (tmp_path / path.name).write_bytes(path.read_bytes())
    else:
        run_study(STUDY, tmp_path, n_jobs=1)
    whole, sound, rng, refused = (
        (tmp_path / name).read_bytes(),
        load_results(tmp_path),
        random.Random(0),
        0,
    )
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        (tmp_path / name).write_bytes(damaged)
        try:
            results = load_results(tmp_path)
        except SemgpError:
            refused += 1
        else:
            assert len(results.summary("best_loss")) <= 4
            assert is_released or set(results.runs["best_loss"]) <= set(sound.runs["best_loss"])
    assert refused > 30
