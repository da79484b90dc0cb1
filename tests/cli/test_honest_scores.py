"""Tables on which a random split, or a careless score, would flatter the formula."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import semgp
from semgp.cli import main
from semgp.expressions.parsing import parse

LUCKY_AUC = 0.7  # about two standard errors above 0.5, on 40 independent rows


@pytest.fixture
def reports(monkeypatch):
    """The arguments of each report, which would take far longer to draw than these searches."""
    seen = []
    monkeypatch.setattr("semgp.report.write_report", lambda *given, **named: seen.append(given))
    return seen


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys, reports):
    """Gives the chosen row of front.csv, and all that was printed."""
    monkeypatch.chdir(tmp_path)

    def run(table, options="", status=0):
        if not isinstance(table, str):
            table.to_csv("table.csv", index=False)
            table = "table.csv"
        command = f"fit {table} --target y --out run --generations 2 --jobs 1 {options}"
        assert main(command.split()) == status, capsys.readouterr().err
        return pd.read_csv("run/front.csv").query("chosen").iloc[0], "".join(capsys.readouterr())

    return run


@pytest.fixture
def fits(monkeypatch):
    """The arguments of each call of the regressor's `fit`."""
    seen, fit = [], semgp.SymbolicRegressor.fit

    def recording(self, **arguments):
        seen.append(arguments)
        return fit(self, **arguments)

    monkeypatch.setattr(semgp.SymbolicRegressor, "fit", recording)
    return seen


def noise(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=[*"abcde"])
    return table.assign(y=rng.integers(2, size=rows))


def line(rows, seed=0):
    table = noise(rows, seed)
    return table[["a", "b"]].assign(y=3 * table.a + 0.3 * table.c)


def test_copies_of_noise(fit):
    chosen, printed = fit(pd.concat([noise(60)] * 5))
    assert chosen.held_out_auc < LUCKY_AUC and "240 rows repeat others" in printed


@pytest.mark.parametrize("options", ["", "--ignore patient_id"])
def test_visits_of_patients(fit, options):
    patients = noise(40).assign(patient_id=range(40))
    visits = pd.concat([patients] * 6).assign(e=noise(240, 1).e.to_numpy())
    chosen, printed = fit(visits, options)
    assert chosen.held_out_auc < LUCKY_AUC and "share a value of 'patient_id'" in printed
    assert "patient_id" not in "".join(pd.read_csv("run/front.csv").formula.astype(str))


@pytest.mark.parametrize("name", ["shuffled.parquet", "joined.csv"])
def test_the_index_of_pandas(fit, name):
    table = noise(400).assign(y=np.arange(400) < 60)
    table.sample(frac=1, random_state=0).to_parquet("shuffled.parquet")
    pd.concat([rows.reset_index(drop=True) for _, rows in table.groupby("y")]).to_csv("joined.csv")
    assert fit(name)[0].held_out_auc < LUCKY_AUC
    assert set(semgp.load("run/model.json").model_.ranges) == set("abcde")


def test_a_drifting_series_is_scored_on_its_last_days(fit):
    table = line(400).assign(day=pd.date_range("2020", periods=400))
    table["y"] += 6 * np.sin(np.arange(400) / 70)
    chosen, printed = fit(table)
    later = table[300:]
    predicted = semgp.Formula.parse(chosen.formula).evaluate(later)
    assert chosen.held_out_r2 == pytest.approx(r2_score(later.y, predicted))
    assert "the latest by 'day'" in printed
    assert fit(table, "--no-leak-check --overwrite")[0].held_out_r2 > chosen.held_out_r2


def test_undefined_rows_count_against(fit):
    table = line(120).assign(a=np.linspace(9, -0.5, 120), t=range(120))
    table["y"] = np.log(abs(table.a))
    chosen, printed = fit(table, "--order-by t --ignore t --start log(a)")
    defined = table[90:].query("a > 0")
    assert r2_score(defined.y, semgp.Formula.parse(chosen.formula).evaluate(defined)) > 0.99
    assert chosen.held_out_r2 < 0 and "undefined on 7 held-out row(s)" in printed


def test_a_small_table_is_fitted_whole_and_searched_again_in_each_fold(fit, fits):
    chosen, printed = fit(line(30).assign(ward=np.arange(30) // 2), "--group ward")
    assert [len(each["y"]) for each in fits] == [30] + [24] * 5
    assert [len(set(each["groups"])) for each in fits] == [15] + [12] * 5
    assert 0.9 < chosen.held_out_r2 < chosen.r2 and f"R2 {chosen.held_out_r2:.3f}" in printed
    assert sorted(each.name for each in Path("run").iterdir()) == ["front.csv", "model.json"]


def test_cross_validation_goes_on_after_ctrl_c(fit, fits, monkeypatch):
    recording = semgp.SymbolicRegressor.fit

    def interrupted(self, **arguments):
        if len(fits) == 2:
            raise KeyboardInterrupt
        return recording(self, **arguments)

    with monkeypatch.context() as patch:
        patch.setattr(semgp.SymbolicRegressor, "fit", interrupted)
        assert "held_out_r2" not in fit(line(30), "--folds 3", status=130)[0]
    resumed, _ = fit(line(30), "--folds 3")
    assert len(fits) == 4 and resumed.equals(fit(line(30), "--folds 3 --overwrite")[0])


def test_a_test_file_is_scored_without_rows_that_training_saw(fit):
    table, new = line(50).assign(id=range(50)), line(20, seed=1)
    pd.concat([new, table[:9]]).assign(id=range(29)).to_csv("test.csv", index=False)
    chosen, printed = fit(table, "--test test.csv")
    predicted = semgp.Formula.parse(chosen.formula).evaluate(new)
    assert chosen.held_out_r2 == pytest.approx(r2_score(new.y, predicted))
    assert "Training on 50 rows" in printed and "9 rows of test.csv are tied" in printed


def test_error_bars_and_weights_count_in_the_fit_and_the_scores(fit, fits, reports):
    table = line(120).assign(error=np.tile([0.1, 0.3, 50], 40), share=np.arange(120) % 5)
    table["y"] += table.error * noise(120, 1).a
    chosen, printed = fit(table, "--sigma error --weight share")
    assert list(fits[0]["X"]) == ["a", "b"] and "24 row(s) in which 'share' is 0" in printed
    held = table.loc[reports[0][3].y.index]
    predicted = semgp.Formula.parse(chosen.formula).evaluate(held)
    expected = r2_score(held.y, predicted, sample_weight=held.share / held.error**2)
    assert chosen.held_out_r2 == pytest.approx(expected) and expected > 0.9


def test_remarks_and_rivals_are_printed(fit, monkeypatch):
    adopt = semgp.SymbolicRegressor._adopt

    def with_a_rival(self, model):
        front = replace(model.fronts[0], rivals=(parse("3 * sin(a)"),), remarks=("It was close.",))
        adopt(self, replace(model, fronts=(front,)))

    monkeypatch.setattr(semgp.SymbolicRegressor, "_adopt", with_a_rival)
    printed = fit(line(100))[1]
    assert "\nIt was close.\n" in printed and "\n  3 * sin(a)\n" in printed
