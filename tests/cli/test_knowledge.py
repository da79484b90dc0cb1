import io

import numpy as np
import pandas as pd
import pytest
from export_runners import database, run_c, run_python, run_spreadsheet, run_sql

import semgp
from semgp.cli import main

_rng = np.random.default_rng(0)
TABLE = {
    "S": _rng.uniform(0.2, 9, 60).round(2).tolist(),
    "batch": ["<b>", "it's", "3"] * 20,
    "years": _rng.uniform(1, 3, 60).round(2).tolist(),
}
X = pd.DataFrame(TABLE)
RATE = X.batch.map({"<b>": 20, "it's": 35, "3": 70}) * X.S / (1.3 + X.S)


def fit(folder, y, *arguments):
    X.assign(y=y).to_csv(folder / "data.csv", index=False)
    return main(
        ["fit", f"{folder}/data.csv", "--target", "y", "--out", f"{folder}/out", *arguments]
    )


def test_a_template_with_an_exposure_from_the_file_to_every_export(tmp_path, capsys):
    options = ["--template", "V[batch]*S/(K+S)", "--parameters", "V,K=0:", "--exposure", "years"]
    assert fit(tmp_path, _rng.poisson(RATE * X.years), *options) == 0
    printed, page = capsys.readouterr().out, (tmp_path / "out/report.html").read_text()
    assert "V[it's]" in printed and "form as given" in printed and "Cross-validated" in printed
    assert 'id="band"' in page and "V by batch" in page and "Poisson" in page and "<b><" not in page

    assert (
        main(["predict", f"{tmp_path}/out/model.json", f"{tmp_path}/data.csv", "--interval", "0.9"])
        == 0
    )
    found, model = (
        pd.read_csv(io.StringIO(capsys.readouterr().out)),
        semgp.load(tmp_path / "out/model.json"),
    )
    np.testing.assert_allclose(found.prediction, RATE * X.years, rtol=0.15)
    np.testing.assert_allclose(found[["low", "high"]], model.predict_interval(X, 0.9))

    table = {
        name: [*cells, cells[0] if name != "batch" else "new"] for name, cells in TABLE.items()
    }
    results = [
        *run_python([model.export("python")], table),
        *run_c([(model.export("c", name="f0"), ["batch", "S", "years"])], table, tmp_path),
    ]
    for dialect in ("sqlite", "duckdb", "postgresql"):
        with database(dialect) as connection:
            results += run_sql(connection, [model.export(dialect)], table)
    results += run_spreadsheet([model.export("spreadsheet").strip()], table, tmp_path)
    for each in results:
        np.testing.assert_allclose(np.array(each, float), [*found.prediction, np.nan])
    prediction = model.formula_.to_sympy()
    assert float(prediction.subs({"S": 2, "years": 1, "batch": 3})) > 30
    assert r"\begin{cases}" in model.export("latex")


def test_constraints_and_the_points_table(tmp_path, capsys):
    options = [
        "--monotone",
        "S=+1",
        "--max-interaction",
        "1",
        "--require",
        "years",
        "--generations",
        "3",
    ]
    options += [
        "--function-cost",
        "sin=20",
        "--nesting",
        "exp:exp=0",
        "--holdout",
        "0",
        "--start",
        "S / 2 + years",
    ]
    assert fit(tmp_path, RATE + _rng.normal(0, 8, 60) > 35, *options) == 0
    page = (tmp_path / "out/report.html").read_text()
    for part in ('id="odds-ratios"', 'id="points"', "never falls as S rises", "It reads years"):
        assert part in page


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--template", "a * S"], "neither a column nor a parameter"),
        (["--template", "a * S", "--parameter", "a=x"], "needs a number"),
        (["--monotone", "S"], "COLUMN=+1"),
        (["--bounds", "0"], "LOW:HIGH"),
        (["--exposure", "y"], "a column of their own"),
        (["--quantile", "2"], "between 0 and 1"),
    ],
)
def test_mistakes_get_one_line(tmp_path, capsys, options, cause):
    assert fit(tmp_path, RATE, *options) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]
