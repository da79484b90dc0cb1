"""Every runnable export, run for real and compared with semgp's own results."""

import datetime
from random import Random

import export_runners as runners
import numpy as np
import pandas as pd
import pytest
from random_formulas import AWKWARD_NAMES, random_expression

from semgp.data.schema import Column
from semgp.expressions.expression import Feature, fold
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import MUL, POW, SQUARE
from semgp.formula import Formula
from semgp.model.exporting import export_model, recipe_of
from semgp.model.model import Calibration, Candidate, Front, Model

DIALECTS = ["sqlite", "duckdb", "postgresql"]
LEVELS = ["yes", "Yes", "it's", 'say "no"', "a\\b", "'); DROP TABLE data; --", "=A1", "é*/?", "3"]
ROWS = 14


def make_table():
    random = Random(0)
    table = {name: [round(random.uniform(-3, 3), 3) for _ in range(ROWS)] for name in AWKWARD_NAMES}
    start = datetime.datetime(2021, 3, 4, 5, 6, 7)
    return table | {
        "x": [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, 800.0, -800.0, 1e30, -1e-30, 3.0, 0.0, 400.0, -0.5],
        "count": [random.randint(-3, 9) for _ in range(ROWS)],
        "flag": [random.random() < 0.5 for _ in range(ROWS)],
        "gappy": [None if row % 4 == 1 else random.uniform(0, 2) for row in range(ROWS)],
        "kind": [None, *LEVELS, "unseen", None, "yes", "nan"],
        "day": [None] + [start.date() + datetime.timedelta(row * 40) for row in range(ROWS - 1)],
        "moment": [start + datetime.timedelta(hours=row * 7) for row in range(ROWS)],
    }


TABLE = make_table()
FRAME = pd.DataFrame(TABLE)


def model_of(*candidates, classes=(), positive=0):
    fronts = tuple(Front([each], 0, positive=positive) for each in candidates)
    task = "classification" if classes else "regression"
    return Model(
        task,
        'the "y" */',
        tuple(TABLE),
        fronts,
        classes,
        schema={"kind": Column("text", levels=(*LEVELS, "nan"))},
    )


def regression(formula):
    return model_of(Candidate(parse(formula) if isinstance(formula, str) else formula, {}))


def values_of(expression):
    return Formula(expression).evaluate(FRAME)


def expected_of(model):
    front = model.fronts[0]
    outputs = np.array([values_of(each.best.expression) for each in model.fronts])
    is_defined = np.isfinite(outputs).all(axis=0)
    if not model.classes:
        return np.where(is_defined, outputs[0], np.nan)
    if len(model.classes) == 2:
        places = np.where(outputs[0] >= front.best.threshold, front.positive, 1 - front.positive)
    else:
        places = np.argmax([values_of(each.best.log_odds) for each in model.fronts], axis=0)
    return [model.classes[at] if ok else None for at, ok in zip(places, is_defined, strict=True)]


def all_steps_finite(expression):
    """The rows on which nothing is infinite or undefined, and no power underflows."""
    finite = np.ones(ROWS, bool)

    def check(nodes):
        values = values_of(nodes)
        finite[~np.isfinite(values) | (values == 0) & (nodes[-1] in (POW, SQUARE))] = False
        return nodes

    fold(expression, lambda node: check((node,)), lambda f, *a: check((*sum(a, ()), f)))
    return finite


def is_well_conditioned(expression):
    """Whether a last-digit change in each step, as between two maths libraries, stays small."""
    exact = values_of(expression)

    def nudged(factor):
        return fold(expression, lambda n: (n,), lambda f, *a: (*sum(a, ()), f, factor, MUL))

    return all(
        np.allclose(exact, values_of(nudged(factor)), rtol=1e-10, atol=1e-10, equal_nan=True)
        for factor in (1 + 1e-14, 1 - 1e-14)
    )


def random_models(count):
    random = Random(3)
    leaves = [Feature(name) for name in [*AWKWARD_NAMES, "count", "count", "flag", "gappy"]]
    leaves += [Feature("kind", "equals", level) for level in LEVELS]
    leaves += [
        Feature("gappy", fill=-0.75),
        Feature("gappy", "missing"),
        Feature("kind", "missing"),
    ]
    leaves += [0.0, 1.0, 2.0, -3.0, 0.1, -2.5e-7, 123456.789, np.pi]
    expressions = (random_expression(random, leaves, random.randint(2, 5)) for _ in range(9999))
    usable = filter(is_well_conditioned, expressions)
    return [regression(next(usable)) for _ in range(count)]


EDGES = [
    *(f"{name}(x)" for name in "sqrt log plog exp asin acos atan tanh abs".split()),
    *(f"{name}({a})" for name in ("min", "max") for a in ("1, log(x)", "sqrt(x), 1")),
    "1 / x", "x / x", "count / 2", "1 / 2", "pdiv(3, x)", "pdiv1(3, x)", "x^0.5", "x^-1", "x^3",
    "x^x", "x^(1/3)", "-x^2", "x - -2", "-(-(-3))", "1 / (1 + 2 / x)", "1 / (1 + exp(-x))",
    "exp(log(x))", "atan(1 / -x)", "tanh(x^-3)", "exp(x) * exp(x)", "exp(-x)^2", "exp(-x) / exp(x)",
    "sin(1 / (x * 0))", "((((x^2)^2)^2)^2)^2", "cos(exp(1000 + x^2))", "7", "x + inf", "x * nan",
    "min(x, inf)", "days(day) - 18700", "fill(days(day), 5) + missing(day)", "days(moment) - 18690",
    "flag * 2", 'missing(kind) + 2 * (kind = "nan")', "missing(kind)",
    "log(x)^0", "1^sqrt(x)", "(x / x)^0",
    " + ".join(["0.5 * E"] * 500), "pdiv(E, 1 + " * 25 + "I" + ")" * 25,
    "sqrt(1 + " * 100 + "E^2" + ")" * 100,
]  # fmt: skip


def classifiers():
    first, second = parse("E * I + log(count)"), parse('(kind = "yes") - 1 / count')
    binary = Candidate(first, {}, 0.25, Calibration(2.0, -1.0, 3.0))
    tamed = Candidate(second, {}, calibration=Calibration(1.5, 0.2, 0.5))
    plain = Candidate(parse("N"), {})
    return [
        model_of(binary, classes=(LEVELS[5], LEVELS[6]), positive=0),
        model_of(binary, classes=(3, 7), positive=1),
        model_of(binary, classes=(False, True), positive=1),
        model_of(Candidate(parse("count"), {}, 2.0), classes=(0.5, 1.5), positive=1),
        model_of(
            plain, tamed, plain, Candidate(parse("E"), {}), classes=tuple(LEVELS[2:5] + ["é"])
        ),
    ]


@pytest.fixture(scope="module")
def models():
    return [*map(regression, EDGES), *classifiers(), *random_models(80)]


def check(models, results, may_fail_inside=False, as_text=False):
    for model, result in zip(models, results, strict=True):
        expected, note = expected_of(model), str(Formula(model.fronts[0].best.expression))[:300]
        if model.classes:
            assert result == [
                str(each) if as_text and each is not None else each for each in expected
            ]
            continue
        result = np.array(result, float)
        if may_fail_inside and np.isnan(result).any():
            excused = np.isnan(result) & ~all_steps_finite(model.fronts[0].best.expression)
            expected = np.where(excused, np.nan, expected)
        np.testing.assert_allclose(result, expected, rtol=1e-9, atol=1e-9, err_msg=note)


def test_python(models):
    check(models, runners.run_python([export_model(each, "python") for each in models], TABLE))


def test_c(models, tmp_path):
    exports = [
        (export_model(model, "c", name=f"f{place}"), recipe_of(model).columns)
        for place, model in enumerate(models)
    ]
    check(models, runners.run_c(exports, TABLE, tmp_path), as_text=True)


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    with runners.database(request.param) as connection:
        yield request.param, connection


def test_sql(models, database):
    dialect, connection = database
    queries = [export_model(each, "sql", dialect=dialect) for each in models]
    check(models, runners.run_sql(connection, queries, TABLE))


def test_spreadsheet(models, tmp_path):
    exports = [export_model(each, "spreadsheet") for each in models]
    assert any("\t" in each for each in exports)
    results = runners.run_spreadsheet(exports, TABLE, tmp_path)
    check(models, results, may_fail_inside=True)
