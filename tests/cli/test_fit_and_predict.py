import io
import signal
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import semgp
from semgp.cli import main
from semgp.fitting import driver
from semgp.tables import reading

YEAST = str(files("semgp.problems") / "data" / "yeast.csv")
QUICK = "--method nsga2 --generations 8".split()
FIT = ["fit", "costs.csv", "--target", "cost", "--out", "run", *QUICK]
PROGRAM = [sys.executable, "-c", "import sys, semgp.cli; sys.exit(semgp.cli.main())"]


@pytest.fixture(autouse=True)
def costs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(80), "age": rng.uniform(20, 60, 80).round(1)})
    table["smoker"] = rng.choice(["yes", "no"], 80)
    table["cost"] = table.age + 50 * (table.smoker == "yes") + rng.normal(size=80)
    table.to_csv("costs.csv", index=False)
    return table


@pytest.fixture
def no_report(monkeypatch):
    """The report takes far longer than these tiny searches."""
    monkeypatch.setattr("semgp.report.write_report", lambda *arguments, **options: None)


@pytest.fixture
def run(capsys):
    def run_command(*arguments, status=0):
        assert main(arguments) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run_command


def parsed(text):
    return pl.read_csv(io.StringIO(text), null_values="").to_pandas()  # exact to the last bit


def test_one_class_of_yeast_against_the_rest(run):
    options = "--target site --positive ME3 --method nsga2-sbcdo --generations 10 --out run"
    out, err = run("fit", YEAST, *options.split())
    assert "1,484 rows" in err and "'ME3' (163)" in err and "371 held out" in err
    assert "held-out rows" in out and "site is 'ME3' if score >= 0, else 'not ME3'" in out
    front = pd.read_csv("run/front.csv")
    (chosen,) = front.query("chosen").itertuples()
    assert min(chosen.held_out_sensitivity, chosen.held_out_specificity) > 0.7
    assert [line.split()[1] for line in out.splitlines() if line[:2] == "* "][0] == str(chosen.row)
    assert sorted(each.name for each in Path("run").iterdir()) == [
        "front.csv",
        "model.json",
        "report.html",
    ]
    predicted, model = (
        parsed(run("predict", "run/model.json", YEAST).out),
        semgp.load("run/model.json"),
    )
    assert predicted["prediction"].tolist() == model.predict(pd.read_csv(YEAST)).tolist()
    assert (
        predicted["probability_ME3"].tolist()
        == model.predict_proba(pd.read_csv(YEAST))[:, 0].tolist()
    )


@pytest.mark.usefixtures("no_report")
class TestFit:
    def test_it_says_what_it_read_and_chose(self, run, costs):
        costs.assign(cost=costs.cost.where(costs.id > 3)).to_csv("costs.csv", index=False)
        out, err = run(*FIT)
        assert "regression of 'cost'" in err and "left out 4 row(s)" in err
        assert err.count("'id' is left out") == 1
        assert "RMSE" in out and "cost = " in out and '(smoker = "' in out

    def test_held_out_rows_sway_nothing(self, run, costs, monkeypatch):
        seen = []
        monkeypatch.setattr("semgp.report.write_report", lambda *given, **_: seen.append(given[3]))
        run(*FIT)
        first, (X, y) = Path("run/model.json").read_text(), seen[0][:2]
        front = pd.read_csv("run/front.csv").query("chosen")
        assert front["held_out_r2"].item() == pytest.approx(
            semgp.load("run/model.json").score(X, y)
        )
        costs.loc[y.index, ["age", "cost"]] = -1.5
        costs.to_csv("costs.csv", index=False)
        run(*FIT, "--overwrite")
        assert Path("run/model.json").read_text() == first

    def test_ignore_task_and_three_classes(self, run, costs):
        costs.assign(cost=costs.age // 15).to_csv("costs.csv", index=False)
        assert (
            "of the held-out rows"
            in run(*FIT, "--task", "classification", "--ignore", "id,smoker").out
        )
        assert not pd.read_csv("run/front.csv")["formula"].str.contains("smoker").any()
        predicted = parsed(run("predict", "run/model.json", "costs.csv").out)
        assert list(predicted) == ["prediction", "probability_1", "probability_2", "probability_3"]

    def test_a_result_is_kept_unless_asked(self, run):
        run(*FIT)
        first = Path("run/model.json").read_text()
        assert "exists already; --overwrite" in run(*FIT, "--seed", "1", status=1).err
        assert Path("run/model.json").read_text() == first
        Path("run/checkpoint.npz").write_text("damaged")
        assert "not a readable checkpoint" in run(*FIT, "--seed", "1", status=1).err
        run(*FIT, "--seed", "1", "--overwrite")
        assert Path("run/model.json").read_text() != first

    def test_ctrl_c_saves_and_the_same_command_finishes(self, run):
        options = ["--generations", "400", "--population-size", "200"]
        with subprocess.Popen(
            [*PROGRAM, *FIT, *options], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
        ) as child:
            next(line for line in child.stderr if line.startswith("Searching"))
            child.send_signal(signal.SIGINT)
            assert "best so far" in child.stderr.read()
        assert child.returncode == 130
        assert len(semgp.load("run/model.json").front_)
        assert "Resumed" in run(*FIT, *options).err
        run(*FIT, *options, "--out", "unbroken")
        assert Path("run/model.json").read_text() == Path("unbroken/model.json").read_text()

    def test_a_protected_function_is_explained(self, run, costs):
        costs.assign(cost=costs.id % 7 / costs.age, id=costs.id % 7).to_csv(
            "costs.csv", index=False
        )
        assert "pdiv(a, b) is a / b, or a where b is 0" in run(*FIT, "--functions", "add,pdiv").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target cots", "did you mean 'cost'"),
        ("--method nsga", "did you mean 'nsga2'"),
        ("--task guess", "unknown task"),
        ("--ignore agee", "did you mean 'age'"),
        ("--ignore id,age,smoker", "no usable column"),
        ("--target smoker --positive yess", "did you mean 'yes'"),
        ("--target smoker --task regression", "is not a number"),
        ("--target smoker --loss huber", "--loss does not apply to classification"),
        ("--sensitivity 0.9", "--sensitivity does not apply to regression"),
        ("--holdout 1", "--holdout"),
        ("--folds 1", "--folds must be 2 or more"),
        ("--folds 3 --group smoker", "too many for 2 group(s)"),
        ("--folds 3 --holdout 0.2", "only one of"),
        ("--test costs.csv", "no row of costs.csv is new"),
        ("--group smokr", "did you mean 'smoker'"),
        ("--order-by smoker", "is not a number"),
        ("--sigma id", "row 1: 0 is not an error bar above 0"),
        ("--weight cost", "a column of their own"),
        ("--target smoker --sigma age", "--sigma applies to regression"),
        ("--population-size 0", "population_size"),
        ("--max-time 0", "max_time"),
        ("--functions add,sinn", "did you mean 'sin'"),
        ("--start age+", "cannot read the formula"),
        ("--unit kg", "COLUMN=UNIT"),
        ("--out costs.csv/run", "cannot write to the folder"),
        ("--seed many", "--seed"),
    ],
)
def test_a_mistake_gets_one_line_before_any_search(options, message, capsys, monkeypatch):
    monkeypatch.delattr(driver, "_advance")
    assert main([*FIT, *options.split()]) in (1, 2)
    out, err = capsys.readouterr()
    assert err.splitlines()[-1].startswith("error: ") and message in err.splitlines()[-1]
    assert not out and not Path("run").exists()


def test_a_missing_file(run):
    err = run("fit", "absent.csv", *FIT[2:], status=1).err
    assert err == "error: absent.csv: No such file or directory\n"


def test_help_loads_no_heavy_library():
    script = (
        "import sys, semgp.cli; semgp.cli.main(['--help']); semgp.cli.main(['fit', '--help']); "
        "print({'numba', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "predict" in printed and "--target" in printed and printed.endswith("set()\n")


class TestPredict:
    @pytest.fixture
    def model(self, costs):
        model = semgp.SymbolicRegressor("nsga2", generations=8, random_state=0)
        model.fit(costs[["age", "smoker"]], costs.cost).save("model.json")
        return model

    def test_it_streams_by_name_and_in_order(self, run, model, costs, monkeypatch):
        monkeypatch.setattr(reading, "CHUNK_CELLS", 0)
        rows = costs.sample(4500, replace=True, random_state=0)
        rows.iloc[:, ::-1].to_csv("new.csv", index=False, sep=";", decimal=",")
        rows.to_parquet("new.parquet")
        for name in "new.csv", "new.parquet":
            predicted = parsed(run("predict", "model.json", name).out)
            assert predicted["prediction"].tolist() == model.predict(rows).tolist()

    def test_rows_outside_the_training_range_are_counted(self, run, model, monkeypatch):
        monkeypatch.setattr(reading, "CHUNK_CELLS", 0)
        ages = np.where(np.isin(np.arange(5000), [2500, 4999]), 60.5, 30)
        pd.DataFrame({"age": ages, "smoker": "no"}).to_csv("new.csv", index=False)
        err = run("predict", "model.json", "new.csv").err
        assert "'age' is outside its training range" in err
        assert "on 2 row(s), first on row 2501" in err
        assert not run("predict", "model.json", "costs.csv").err

    def test_another_row_of_the_front(self, run, model, costs):
        assert not model.front_["chosen"][0]
        predicted = parsed(run("predict", "model.json", "costs.csv", "--row", "0").out)
        assert predicted["prediction"].tolist() == model.select(0).predict(costs).tolist()
        assert run("export", "model.json", "--row", "0").out == model.export("text")
        assert "rows 0 to" in run("export", "model.json", "--row", "999", status=1).err

    def test_undefined_rows_and_new_categories_are_reported(self, run, model):
        Path("new.csv").write_text("age,smoker\n30,no\n,yes\n30,maybe\n")
        out, err = run("predict", "model.json", "new.csv")
        assert parsed(out)["prediction"].isna().tolist() == [False, True, False]
        assert "undefined on 1 row(s), first on row 2" in err and "'maybe'" in err

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("smoker\nno\n", "column 'age'"),
            ("30,no\n", "no header"),
            ("age,smoker\nold,no\n", "line 2"),
        ],
    )
    def test_an_unusable_table_gives_no_output(self, run, model, text, message):
        Path("new.csv").write_text(text)
        out, err = run("predict", "model.json", "new.csv", status=1)
        assert not out and message in err

    def test_an_output_file_is_kept_unless_asked(self, run, model):
        command = "predict model.json costs.csv --out new.csv".split()
        run(*command)
        assert Path("new.csv").read_text() == run(*command[:3]).out
        assert "--overwrite" in run(*command, status=1).err

    def test_no_header_and_the_target_first(self, run, costs, no_report):
        costs[["cost", "age", "smoker"]].to_csv("costs.csv", index=False, header=False)
        costs[["age", "smoker"]].to_csv("new.csv", index=False, header=False)
        run(*FIT, "--target", "x1")
        whole, without = (
            run("predict", "run/model.json", f"{each}.csv").out for each in ("costs", "new")
        )
        assert whole == without and np.corrcoef(parsed(whole)["prediction"], costs.cost)[0, 1] > 0.9

    def test_labels_stay_text_and_categories_keep_their_spelling(self, run):
        X = pd.DataFrame({"code": [" 007", "NA", "x", "x"] * 10}, dtype="category")
        y = np.where(X.code == "x", "plain", "=1+1")
        semgp.SymbolicClassifier("nsga2", generations=3, random_state=0).fit(X, y).save(
            "model.json"
        )
        X[:3].to_csv("new.csv", index=False)
        out, err = run("predict", "model.json", "new.csv")
        assert parsed(out)["prediction"].tolist() == ["'=1+1", "'=1+1", "plain"] and not err
