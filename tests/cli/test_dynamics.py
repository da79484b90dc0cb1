import io
import json
import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
import sympy
from export_runners import database, need, run_spreadsheet, run_sql
from trajectories import trajectory

import semgp
from semgp.cli import main

T = np.arange(80) / 4
NAMES = {"x": "prey <b>", "y": 'it\'s */ "y"'}
ROW = {NAMES["x"]: [2.5], NAMES["y"]: [1.5], "u": [0.5]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rates = (
        tmp_path_factory.mktemp("dynamics"),
        {"x": "1.3*u - 0.7*y", "y": "1.1*x - 0.3*y"},
    )
    runs = [
        trajectory(rates, start, T, 0.01, at, u=np.sin).assign(t=T, u=np.sin(T), run=at, note="-")
        for at, start in enumerate([[3, 1], [-1, 2]])
    ]
    pd.concat(runs).rename(columns=NAMES).to_csv(folder / "data.csv", index=False)
    runs[1].rename(columns=NAMES).to_csv(folder / "one.csv", index=False)
    assert run(folder, "out", "--group", "run") == 0
    return folder


def run(folder, out, *more):
    columns = ["--time", "t", "--states", ",".join(NAMES.values()), "--inputs", "u"]
    return main(
        [
            "dynamics",
            f"{folder}/data.csv",
            *columns,
            "--out",
            f"{folder}/{out}",
            "--generations",
            "2",
            *more,
        ]
    )


def test_the_saved_model_is_whole(folder, tmp_path):
    model = semgp.load(folder / "out/model.json")
    assert [each.evaluate(ROW)[0] for each in model.equations_.values()] == pytest.approx(
        [-0.4, 2.3], abs=0.03
    )
    assert len(model.parameters_) == 4 and (model.parameters_.std_error < 0.01).all()
    model.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (folder / "out/model.json").read_text()
    assert pickle.loads(pickle.dumps(model)).model_ == model.model_
    with pytest.raises(semgp.SemgpError, match="exists already"):
        model.save(tmp_path / "again.json")


def test_a_damaged_model_is_refused(folder, tmp_path):
    document = json.loads((folder / "out/model.json").read_text())
    for key in document:
        for wrong in (None, [[]], {"a": 1}, 2.5)[: 3 if key == "freedom" else 4]:
            (tmp_path / "bad.json").write_text(json.dumps(document | {key: wrong}))
            with pytest.raises(semgp.SemgpError, match="cannot load the model"):
                semgp.load(tmp_path / "bad.json")


def test_the_report_has_each_state_and_the_phase_plane(folder):
    page = (folder / "out/report.html").read_text()
    courses, planes = page.split('id="courses"')[1].split('id="planes"')
    assert (courses.count("<svg"), planes.count("<svg")) == (2, 1)
    assert "prey &lt;b&gt;" in page and "prey <b>" not in page and "--group run" in page


def test_predict_simulates_from_the_first_row(folder, capsys):
    assert main(["predict", f"{folder}/out/model.json", f"{folder}/one.csv"]) == 0
    found, given = (
        pd.read_csv(io.StringIO(capsys.readouterr().out)),
        pd.read_csv(folder / "one.csv"),
    )
    assert found.to_numpy() == pytest.approx(given[["t", *NAMES.values()]].to_numpy(), abs=0.2)


def test_every_export_gives_the_rates(folder, tmp_path, capsys):
    def exported(to):
        assert main(["export", f"{folder}/out/model.json", "--to", to]) == 0
        return capsys.readouterr().out

    def module(to):
        exec(exported(to), names := {})
        return names["rates"]

    rates = [x.evaluate(ROW)[0] for x in semgp.load(folder / "out/model.json").equations_.values()]
    same = pytest.approx(rates, rel=1e-9)
    assert module("python")(0.0, [2.5, 1.5], lambda t: {"u": 0.5}) == same
    assert module("array")({name: np.array(x) for name, x in ROW.items()})[0].tolist() == same
    cells = {sympy.Symbol(name): x[0] for name, x in ROW.items()}
    assert [float(each.subs(cells)) for each in module("sympy").values()] == same
    assert exported("text").count("/dt = ") == exported("latex").count(r"\frac{d") == 2
    with database("sqlite") as connection:
        run_sql(connection, [], ROW)
        assert list(connection.execute(exported("sql")).fetchone()[-2:]) == same
    assert run_spreadsheet([exported("spreadsheet")], {"t": [0.0], **ROW}, tmp_path) == [
        [pytest.approx(rates[1])]
    ]
    caller = 'int main(void) { double x[] = {2.5, 1.5}, u[] = {0.5}, out[2]; rates(x, u, out); printf("%.17g %.17g", out[0], out[1]); }'  # noqa: E501
    (tmp_path / "rates.c").write_text(f"#include <stdio.h>\n{exported('c')}{caller}\n")
    subprocess.run(
        [need("gcc"), "-std=c99", "-Wall", "-Werror", "rates.c", "-lm"], cwd=tmp_path, check=True
    )
    assert list(map(float, subprocess.check_output([tmp_path / "a.out"]).split())) == same


def test_templates_from_the_command_line(folder, capsys):
    templates = ["--template", 'prey <b>=a*u - b*`it\'s */ "y"`', "--parameter", "a,b=0:"]
    assert (
        run(folder, "template", "--group", "run", *templates, "--require", f"{NAMES['y']}=prey <b>")
        == 0
    )
    assert semgp.load(folder / "template/model.json").parameters_.value["a"] == pytest.approx(
        1.3, rel=0.02
    )
    assert "R² of a simulation" in capsys.readouterr().out


@pytest.mark.parametrize(
    "out, options, message",
    [
        ("new", [], "look like separate runs"),
        ("out", ["--group", "run"], "exists already"),
        ("new", ["--group", "u"], "'u' is named twice"),
        ("new", ["--group", "run", "--states", "note"], "note"),
        ("new", ["--group", "run", "--template", "a*u"], "STATE=RATE"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(folder, capsys, out, options, message):
    assert run(folder, out, *options) == 1
    assert message in capsys.readouterr().err and not (folder / "new").exists()
