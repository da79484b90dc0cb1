"""The files in `0.1.0` were written by that release, from its `table.csv`, and never change."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import semgp
from semgp.fitting import driver
from semgp.report import write_study_report
from semgp.studies import load_results

RELEASE = Path(__file__).parent / "0.1.0"
TABLE = pd.read_csv(RELEASE / "table.csv")
X = TABLE[["a", "b", "c", "site"]]


def resuming(method, target, tmp_path, **settings):
    kind = semgp.SymbolicRegressor if target == "amount" else semgp.SymbolicClassifier
    path = shutil.copy(RELEASE / f"checkpoint-{method}-{target}.npz", tmp_path)
    return kind(method, generations=10, random_state=0, checkpoint=path, **settings)


def test_a_search_of_trees_for_a_number_goes_on_from_its_population(tmp_path):
    model, shares = resuming("nsga2", "amount", tmp_path, population_size=40), []
    model.fit(X, TABLE["amount"], on_progress=lambda share, _: shares.append(share))
    assert len(shares) == 5 and len(model.history_) == 11


def test_a_search_of_trees_goes_on_exactly(tmp_path, target="state"):
    model, shares = resuming("nsga2", target, tmp_path, population_size=40), []
    model.fit(X, TABLE[target], on_progress=lambda share, _: shares.append(share))
    released = json.loads((RELEASE / "predictions.json").read_text())[f"nsga2 {target}"]
    expected = semgp.Formula.parse(released).evaluate(X)
    assert len(shares) == 5 and not list(tmp_path.iterdir())
    assert any(each == pytest.approx(expected) for each in semgp.evaluate(model.front_.formula, X))


@pytest.mark.parametrize("target, least", [("amount", 0.999), ("state", 0.85), ("grade", 0.8)])
def test_the_default_search_goes_on_from_its_formulas(target, least, tmp_path, monkeypatch):
    model, begun = resuming("auto", target, tmp_path), []
    with pytest.raises(semgp.SemgpError, match="other data or settings"):
        model.fit(X[1:], TABLE[target][1:])
    advance = driver._advance

    def only_the_stored_classes_stand_still(search, budget, *rest):
        begun.append(len(search.formulas()))
        return advance(search, driver.Budget(0) if begun[-1] else budget, *rest)

    monkeypatch.setattr(driver, "_advance", only_the_stored_classes_stand_still)
    assert model.fit(X, TABLE[target]).score(X, TABLE[target]) > least
    assert begun[0] > 3


def test_a_study_loads_reports_and_grows(tmp_path):
    folder = shutil.copytree(RELEASE / "study", tmp_path / "study")
    stored, journal = pd.read_csv(folder / "runs.csv"), (folder / "journal.jsonl").read_text()
    results = load_results(folder)
    assert sorted(results.runs.best_loss) == pytest.approx(sorted(stored.best_loss))
    write_study_report(results, folder)
    assert "spect" in (folder / "report.html").read_text("utf-8")
    settings = {"generations": 3, "population_size": 20}
    study = semgp.Study(["even-3", "spect"], ["gp", "nsga2"], settings, runs=3)
    grown = semgp.run_study(study, folder, n_jobs=1)
    assert len(grown.runs) == 12 and (folder / "journal.jsonl").read_text().startswith(journal)
    # nsga2 now removes duplicates where size is an objective, so only those runs were done again.
    assert grown.earlier_runs[["problem", "method"]].values.tolist() == [["even-3", "nsga2"]] * 2
    assert set(results.runs.seconds) <= {*grown.runs.seconds, *grown.earlier_runs.seconds}
    assert semgp.run_study(study, folder, n_jobs=1).records == grown.records
    again = semgp.run_study(study, tmp_path / "afresh", n_jobs=1).runs
    same = ["best_loss", "formula", "evaluations", "nodes_evaluated", "paper_hypervolume"]
    pd.testing.assert_frame_equal(again[same], grown.runs[same])
