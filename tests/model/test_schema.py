"""A model reads new cells as it read those of its training table."""

import csv
import sqlite3
import warnings

import numpy as np
import pandas as pd
import pytest
from export_runners import run_python, run_spreadsheet, run_sql
from sklearn.model_selection import GridSearchCV

import semgp
from semgp.cli import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit_file(text, **layout):
    with open("train.csv", "w", encoding="utf-8") as file:
        file.write(text)
    table = semgp.read_table("train.csv", **layout)
    return fit(table.drop(columns="y"), table["y"])


def fit(X, y):
    model = semgp.SymbolicRegressor(generations=3, random_state=0).fit(X, y)
    model.save("model.json", overwrite=True)
    return model


def predict(text, capsys, *options):
    """The predictions, or the error."""
    with open("new.csv", "w", encoding="utf-8") as file:
        file.write(text)
    status, said = main(["predict", "model.json", "new.csv", *options]), capsys.readouterr()
    return (
        said.err
        if status
        else [float(x or "nan") for (x,) in list(csv.reader(said.out.splitlines()))[1:]]
    )


def test_training_settles_only_what_a_new_file_leaves_open(capsys):
    fit_file("v;y\n" + "".join(f"{k}.234,5;{2 * k}.469\n" for k in range(1, 9)))
    assert predict("v\n1.234\n", capsys) == pytest.approx([2468])
    assert predict("v\n1.234\n1.5\n", capsys) == pytest.approx([2.468, 3])
    assert predict("v\n1.234\n", capsys, "--decimal", ".") == pytest.approx([2.468])
    assert "--decimal" in predict("w,v\n1,1.234\n", capsys)


@pytest.mark.parametrize(
    ("unit", "cell", "result"),
    [
        (" kg", "4", 8),
        (" kg", "4 g", "were in kg"),
        ("", "4%", "had no unit"),
        ("%", "4", "were in %"),
        ("%", "0.04", 8),
        ("", "$4", 8),
    ],
)
def test_a_new_cell_must_be_in_the_unit_of_training(unit, cell, result, capsys):
    model = fit_file("v,y\n" + "".join(f"{k}{unit},{2 * k}\n" for k in (3, 8, 1, 5, 9, 6)))
    if isinstance(result, str):
        assert result in predict(f"v\n{cell}\n", capsys)
        with pytest.raises(semgp.SemgpError, match="row 1"):
            model.predict({"v": [cell]})
    else:
        assert (
            predict(f"v\n{cell}\n", capsys) == model.predict({"v": [cell]}) == pytest.approx(result)
        )
        assert ("v is in kg." in model.export("text")) == (unit == " kg")


def test_booleans_codes_and_durations_mean_the_same_everywhere(tmp_path, capsys):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "flag": pd.Categorical(rng.random(40) < 0.3),
            "code": pd.Categorical(rng.choice(["007", "012", "100"], 40)),
            "wait": pd.to_timedelta(rng.integers(1, 90, 40), "h"),
        }
    )
    y = 3.0 * X["flag"].astype(float) + 10 * (X["code"] == "007") + X["wait"] / pd.Timedelta("1D")
    model = fit(X, y)
    assert predict(X.to_csv(index=False), capsys) == pytest.approx(y)
    typed = {"flag": X["flag"].tolist(), "code": X["code"].astype(int).tolist()}
    typed["wait"] = [each.to_pytimedelta() for each in X["wait"]]
    assert model.predict(pd.DataFrame(typed)) == pytest.approx(y)
    assert run_python([model.export("python")], typed)[0] == pytest.approx(y)
    assert run_spreadsheet([model.export("spreadsheet")], typed, tmp_path)[0] == pytest.approx(y)
    del typed["wait"]
    model = fit(X[["flag", "code"]], y := 3.0 * X["flag"].astype(float) + (X["code"] == "007"))
    assert run_sql(sqlite3.connect(":memory:"), [model.export("sql")], typed)[0] == pytest.approx(y)


def test_every_unseen_category_is_named_and_a_blank_is_undefined(capsys):
    fit({"sex": ["male", "female"] * 5}, [1.0, 3.0] * 5)
    assert predict("sex\nmale\n\nfemale\n", capsys) == pytest.approx([1, np.nan, 3], nan_ok=True)
    with open("new.csv", "w") as file:
        file.write("sex\nm\nMale\nm\n" + "male\n" * 500_000 + "late\n")
    assert main(["predict", "model.json", "new.csv", "--out", "out.csv"]) == 0
    assert "'m' (2 row(s)), 'Male' (1 row(s)), 'late' (1 row(s))" in capsys.readouterr().err


def test_a_column_that_no_formula_reads_is_not_stored():
    x = np.random.default_rng(0).normal(size=60)
    fit({"x": x, "seen by": ["Ada Quill", "Bo Reed", "Cy Stone"] * 20}, 2 * x)
    with open("model.json") as file:
        assert "Quill" not in file.read()


def test_of_many_categories_those_that_matter_are_kept():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"c{at}": rng.integers(900, size=20_000).astype(str) for at in range(3)})
    X = X.astype("category").assign(x=rng.normal(size=20_000))
    model = fit(X, X["x"] + 5 * (X["c1"] == "77"))
    assert str(model.formula_) in ('x + 5 * (c1 = "77")', '5 * (c1 = "77") + x')
    assert "of 2,700 categories, the search uses the 128" in model.notes_[0]


@pytest.mark.parametrize("kind", [semgp.SymbolicRegressor, semgp.SymbolicClassifier])
def test_one_gap_does_not_spoil_a_grid_search(kind):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = X[:, 0] * X[:, 1] if kind is semgp.SymbolicRegressor else X[:, 0] * X[:, 1] > 0
    X[7, 0] = np.nan
    with warnings.catch_warnings(action="ignore"):
        search = GridSearchCV(kind(generations=2, random_state=0), {"max_size": [1, 20]}, cv=2)
        assert search.fit(X, y).best_params_ == {"max_size": 20} and search.best_score_ > 0.9
