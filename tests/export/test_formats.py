"""The exports that are read rather than run, and the options and refusals of all of them."""

import math
import re
import sqlite3
import subprocess
from random import Random
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sympy
from export_runners import need, run_python, run_spreadsheet
from random_formulas import AWKWARD_NAMES, random_expression

import semgp
from semgp import Formula, SemgpError
from semgp.export.c_names import is_reserved
from semgp.export.mathml import to_mathml
from semgp.export.symbolic import Level
from semgp.expressions.expression import Feature
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import CUSTOM
from semgp.model.exporting import FORMATS, export_model
from semgp.model.model import Calibration, Candidate, Front, Model


def classifier(*formulas, classes=("no", "yes")):
    candidates = [Candidate(parse(each), {}, 0.5, Calibration(2.0, -1.0)) for each in formulas]
    fronts = tuple(Front([each], 0, positive=1) for each in candidates)
    return Model("classification", "sick", ("a", "b"), fronts, classes)


def test_sympy_agrees_on_random_formulas():
    random = Random(4)
    table = pd.DataFrame(np.random.default_rng(0).uniform(0.1, 0.9, (5, len(AWKWARD_NAMES))))
    table.columns = AWKWARD_NAMES
    leaves = [*map(Feature, AWKWARD_NAMES), 2.0, -0.3, 1e-3, math.pi]
    compared = 0
    for _ in range(60):
        formula = Formula(random_expression(random, leaves, 3))
        expected, symbolic = formula.evaluate(table)[0], formula.to_sympy()
        assert {symbol.name for symbol in symbolic.free_symbols} <= set(AWKWARD_NAMES)
        if np.isfinite(expected):
            row = {sympy.Symbol(name): sympy.Float(table[name][0]) for name in table}
            assert float(symbolic.xreplace(row)) == pytest.approx(expected, rel=1e-9, abs=1e-9)
            compared += 1
    assert compared > 30


def test_sympy_keeps_clean_constants_and_survives_towers():
    x, e = sympy.symbols("x E")
    assert Formula.parse("2 * pi * x^2 / E").to_sympy() == 2 * sympy.pi * x**2 / e
    assert Formula.parse("9^9^9^9").to_sympy() == sympy.oo


def test_sympy_features_can_be_substituted_and_lambdified():
    symbolic = Formula.parse('fill(a, 7) + 10 * missing(a) + 100 * (b = "it\'s")').to_sympy()
    a, b = sympy.symbols("a b")
    assert symbolic.subs({a: sympy.nan, b: Level("it's")}) == 117
    assert symbolic.subs({a: 2, b: Level("no")}) == 2
    function = sympy.lambdify([a, b], symbolic)
    assert function(np.array([np.nan, 2]), np.array(["it's", "no"])).tolist() == [117, 2]


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (classifier('fill(a, 0) - b + (c = "x")'), ["no", "yes"]),
        (
            classifier(
                'a + (c = "y")', 'b + 2 * (c = "x") + 0.5', '3 * (c = "x") - a', classes="pqr"
            ),
            ["q", "p"],
        ),
        (classifier('2 * a - 3.1 * (c = "y")'), ["no", "yes"]),
        (classifier("a", "b", "min(a, 1.5)", classes=("p", "q", "r")), ["q", "p"]),
    ],
)
def test_sympy_script_holds_the_decision(model, labels):
    script = {}
    exec(export_model(model, "sympy"), script)
    a, b, c = sympy.symbols("a b c")
    rows = [{a: 1, b: 2, c: Level("y")}, {a: 3, b: 2, c: Level("y")}]
    assert [script["labels"][script["prediction"].subs(row)] for row in rows] == labels


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("(a + b) / 2 - -3 * c^2", r"\frac{a + b}{2} + 3 \cdot {c}^{2}"),
        ("a - (b - c)", r"a - \left(b - c\right)"),
        ("a * -b", r"a \cdot \left(-b\right)"),
        ("(-2)^(a + 1)", r"{\left(-2\right)}^{a + 1}"),
        ("1.5e-9^2", r"{\left(1.5 \times {10}^{-9}\right)}^{2}"),
        ("sqrt(abs(a)) * sin(b)", r"\sqrt{\left|a\right|} \cdot \operatorname{sin}\left(b\right)"),
        ("`a_b 5%$\\\\input`", r"\mathrm{a\_b\ 5\%\$\backslash{}input}"),
    ],
)
def test_latex(text, latex):
    formula = Formula.parse(text)
    assert formula.to_latex() == latex
    assert latex in formula._repr_latex_()


def test_latex_compiles_whatever_the_names(tmp_path):
    scripts = "".join(map(chr, [*range(1, 0x250), *range(0x370, 0x410), *range(0x2010, 0x2270)]))
    names = [
        *AWKWARD_NAMES,
        "α",
        "ΔT",
        "≥5",
        "m²",
        "CO₂",
        "体重",
        "😀",
        *map("".join, zip(*[iter(scripts)] * 8, strict=False)),
    ]
    blocks = [export_model(classifier("a", "b", "1", classes=("≥5", "é", "[x]")), "latex")]
    blocks += [Formula((Feature(name, "equals", name),)).to_latex() for name in names]
    body = "\n".join(rf"\[{block}\]" for block in blocks)
    page = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "page.tex").write_text(page, "utf-8")
    command = [need("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stdout[-800:]
    assert Formula.parse("α * ΔT").to_latex() == r"\mathrm{{\alpha}} \cdot \mathrm{{\Delta}T}"
    assert "体" in Formula.parse("体")._repr_latex_()


def test_c_refuses_every_name_that_its_headers_declare():
    command = [need("gcc"), "-E", "-P", "-"]
    headers = subprocess.check_output(
        command, input="#include <math.h>\n#include <string.h>", text=True
    )
    declared = set(re.findall(r"^extern [^(]*?\b([a-z]\w*) \(", headers, re.MULTILINE))
    assert len(declared) > 100 and not [name for name in declared if not is_reserved(name)]
    assert not any(map(is_reserved, ["predict", "risk", "stress", "strength", "total", "y2"]))


def test_cells_pasted_beside_the_target_give_no_answer(tmp_path):
    export = export_model(classifier("a", "b", "1", classes=("p", "q", "r")), "spreadsheet")
    table = {"a": [3, 0], "b": [0, 3]}
    results = run_spreadsheet([export] * 2, [table, table | {"sick": ["p", "q"]}], tmp_path)
    assert results == [["p", "q"], [None, None]]


def test_mathml_is_well_formed_and_names_stay_text():
    random = Random(5)
    for name in AWKWARD_NAMES:
        expression = random_expression(random, [Feature(name), Feature(name, "equals", name)], 3)
        page = ElementTree.fromstring(f"<p>{to_mathml(expression).replace('<wbr>', '')}</p>")
        assert name.replace("\n", "\\n") in "".join(page.itertext())
        assert page.find(".//b") is None


def test_text_and_latex_state_the_decision():
    model = classifier("a / 3.14159")
    assert export_model(model, "text", digits=2).splitlines() == [
        "score = a / 3.1",
        'sick = "yes" if score >= 0.5, otherwise "no"',
    ]
    assert r"\mathrm{score} \geq 0.5" in export_model(model, "latex")
    several = classifier("a", "b", "1", classes=(1, 2, 3))
    assert "score(2) = 2 * b - 1" in export_model(several, "text", digits=17)
    assert r"arg\,max" in export_model(several, "latex")


def test_probability_and_score():
    sources = [
        export_model(classifier("1 / a"), "python", output=o) for o in ("probability", "score")
    ]
    probability, score = run_python(sources, {"a": [0.5, 0.0]})
    np.testing.assert_allclose(probability, [1 / (1 + math.exp(-3)), np.nan])
    np.testing.assert_allclose(score, [2, np.nan])


def test_users_primitives_are_written_out_or_refused():
    @semgp.primitive
    def cubed(a):
        return a * a * a

    @semgp.primitive
    def ramp(a):
        return a if a > 0 else 0.0

    try:
        assert run_python([Formula.parse("cubed(a)").to_python()], {"a": [2]}) == [[8]]
        for to in set(FORMATS) - {"text", "latex"}:
            with pytest.raises(SemgpError, match="cannot export the function 'ramp'"):
                export_model(classifier("ramp(a)"), to)
    finally:
        del CUSTOM["cubed"], CUSTOM["ramp"]


def test_sqlite_makes_no_number_out_of_text_or_a_missing_column():
    connection = sqlite3.connect(":memory:")
    connection.executescript("CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('1.5'), (''), ('n/a')")
    query = f"SELECT {Formula.parse('2 * fill(a, 4)').to_sql()} FROM t"
    assert connection.execute(query).fetchall() == [(3.0,), (8.0,), (None,)]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        connection.execute(f"SELECT {Formula.parse('b').to_sql()} FROM t")
    connection.close()


def test_a_sheet_with_other_columns_gives_no_answer(tmp_path):
    formula = Formula.parse("a - b")
    exports = [formula.to_spreadsheet(["b", "a"]), formula.to_spreadsheet()]
    assert run_spreadsheet(exports, {"b": [1, 1], "a": [3, "n/a"]}, tmp_path) == [
        [2, None],
        [None] * 2,
    ]


@pytest.mark.parametrize(
    ("to", "options", "cause"),
    [
        ("pyton", {}, "did you mean 'python'"),
        ("sql", {"dialect": "postgres"}, "did you mean 'postgresql'"),
        ("sql", {"digits": 3}, "'digits' does not apply"),
        ("sqlite", {}, "cannot tell columns 'a' and 'A' apart"),
        ("python", {"name": "float"}, "cannot be the name"),
        ("c", {"name": "f(); g"}, "cannot be the name"),
        *(
            ("c", {"name": x}, "has a use for it")
            for x in "exp double y1 powf NAN main exit".split()
        ),
        ("spreadsheet", {}, "must include 'A'"),
        ("text", {"output": "odds"}, "unknown output"),
    ],
)
def test_refusals(to, options, cause):
    with pytest.raises(SemgpError, match=cause):
        export_model(classifier("a + A"), to, **options)
