"""The command line, the estimator and the exports agree on the raw cells of messy tables."""

import csv
import os
from typing import NamedTuple

import export_runners as runners
import numpy as np
import pandas as pd
import pytest
from messy_tables import messy_table

import semgp
from semgp.cli import main
from semgp.model.exporting import recipe_of

TABLES = int(os.environ.get("SEMGP_TEST_TABLES", 16))
pytestmark = pytest.mark.filterwarnings("ignore")


class Case(NamedTuple):
    model: semgp.SymbolicRegressor
    cells: dict
    values: dict
    expected: np.ndarray


def predicted(model, data):
    assert main(["predict", str(model), str(data), "--out", f"{data}.out", "--overwrite"]) == 0
    with open(f"{data}.out") as file:
        return np.array([float(row["prediction"] or "nan") for row in csv.DictReader(file)])


def fitted_case(seed, folder):
    table, path = messy_table(seed), folder / "table.csv"
    table.save(path)
    fit = ["fit", str(path), "--target", "y", "--out", str(folder), "--holdout", "0", "--jobs", "1"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("semgp.report.write_report", lambda path, *_, **more: path.touch())
        assert main([*fit, "--generations", "2", "--functions", "add,sub,mul"]) == 0
    # New rows: one with a gap in each column, and one with nothing but gaps.
    for name, cells in table.cells.items():
        cells += ["" if blank in (name, None) else cells[0] for blank in [*table.values, None]]
    values = {
        name: [
            *own[:60],
            *(None if blank in (name, None) else own[0] for blank in [*table.values, None]),
        ]
        for name, own in table.values.items()
    }
    table.save(path)
    expected = predicted(folder / "model.json", path)
    assert len(expected) == 65 and np.isfinite(expected[:60]).all()
    table.save(path, slice(0, 1))  # alone, it proves neither a decimal mark nor an order of dates
    assert predicted(folder / "model.json", path) == pytest.approx(expected[:1])
    del table.cells["y"]
    return Case(semgp.load(folder / "model.json"), table.cells, values, expected)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    cases = [fitted_case(seed, tmp_path_factory.mktemp("fit")) for seed in range(TABLES)]
    assert np.mean([len(recipe_of(each.model.model_).columns) for each in cases]) > 3.8
    return cases


def check(cases, results):
    for seed, (case, result) in enumerate(zip(cases, results, strict=True)):
        note = f"seed {seed}: {[cells[0] for cells in case.cells.values()]}"
        np.testing.assert_allclose(np.array(result, float), case.expected, 1e-8, 1e-8, err_msg=note)


def test_estimator(cases):
    check(cases, [each.model.predict(pd.DataFrame(each.cells)) for each in cases])


def test_python(cases):
    check(cases, [runners.run_python([x.model.export("python")], x.cells)[0] for x in cases])


def test_c(cases, tmp_path):
    """C takes numbers as numbers, so this also shows that the cells were read as meant."""
    results = []
    for model, _, values, _ in cases:
        values = {name: [x if x == x else None for x in own] for name, own in values.items()}
        export = model.export("c", name="f0"), recipe_of(model.model_).columns
        results += runners.run_c([export], values, tmp_path)
    check(cases, results)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgresql"])
def test_sql(cases, dialect):
    with runners.database(dialect) as db:
        check(cases, [runners.run_sql(db, [x.model.export(dialect)], x.cells)[0] for x in cases])


def test_spreadsheet(cases, tmp_path):
    exports = [each.model.export("spreadsheet") for each in cases]
    check(cases, runners.run_spreadsheet(exports, [each.cells for each in cases], tmp_path))
