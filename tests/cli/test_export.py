import numpy as np
import pandas as pd
import pytest
from export_runners import database, run_python, run_sql

import semgp
from semgp.cli import main

_rng = np.random.default_rng(0)
TABLE = {
    "net weight": [None if row % 7 == 0 else float(_rng.uniform(1, 9)) for row in range(90)],
    "smoker": [str(each) for each in _rng.choice(["yes", "no", "it's rare"], 90)],
}
X = pd.DataFrame(TABLE)
RISK = X["net weight"].fillna(9) + 4 * (X["smoker"] == "yes")


@pytest.fixture(scope="module", params=[1, 2])
def saved(request, tmp_path_factory):
    labels = np.array(["low", "it's high", "top"])[np.digitize(RISK, [7, 10][: request.param])]
    model = semgp.SymbolicClassifier("nsga2", population_size=80, generations=6, random_state=0)
    path = tmp_path_factory.mktemp("export") / "model.json"
    model.set_params(vote=request.param == 1).fit(X, labels).save(path)
    return str(path), model.predict(X).tolist()


def test_exports_of_a_saved_model_predict_as_it_does(saved, capsys):
    path, expected = saved
    assert main(["export", path, "--to", "python"]) == 0
    assert run_python([capsys.readouterr().out], TABLE) == [expected]
    for dialect in ("sqlite", "duckdb"):
        assert main(["export", path, "--to", "sql", "--dialect", dialect]) == 0
        with database(dialect) as connection:
            assert run_sql(connection, [capsys.readouterr().out], TABLE) == [expected]


def test_a_spreadsheet_formula_follows_a_files_layout(saved, tmp_path, capsys):
    X.assign(a=1, b=2)[["a", "b", *TABLE]].to_csv(tmp_path / "sheet.csv", index=False)
    arguments = ["--to", "spreadsheet", "--columns-of", str(tmp_path / "sheet.csv")]
    assert main(["export", saved[0], *arguments]) == 0
    output, hint = capsys.readouterr()
    assert "$C2" in output and "$A2" not in output and "a, b, net weight, smoker" in hint


def test_an_unknown_format_gets_one_line(saved, capsys):
    assert main(["export", saved[0], "--to", "latx"]) == 1
    assert capsys.readouterr() == (
        "",
        "error: unknown export format 'latx'; did you mean 'latex'?\n",
    )
