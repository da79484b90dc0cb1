"""Everything around the search: predicting, starting up, text, files, reports and studies."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from common import best_time, show, synthetic
from evaluation import FUNCTION_SETS, random_text
from sklearn.linear_model import LinearRegression

import semgp
from semgp.expressions.simplify import simplify


def predicting():
    rows = []
    for columns in (5, 20, 500):
        X, y = synthetic(2000, columns)
        model = semgp.SymbolicRegressor(generations=5, random_state=0).fit(X, y)
        linear, row = LinearRegression().fit(X, y), {"columns": columns}
        row |= {"nodes": model.formula_.size}
        one = [best_time(lambda m=each, X=X: m.predict(X[:1]), 2000) for each in (linear, model)]
        row["1 row, times LinearRegression"] = one[0] / one[1]
        names = sympy.symbols([f"x{place + 1}" for place in range(columns)])
        expression = model.formula_.to_sympy()
        expression = expression.xreplace({s: sympy.Symbol(s.name) for s in expression.free_symbols})
        in_numpy = sympy.lambdify(names, expression, "numpy")
        for order in "CF" if columns < 500 else "":
            long = np.asarray(synthetic(10**6, columns, 1)[0], order=order)
            np.testing.assert_allclose(model.predict(long), in_numpy(*long.T), atol=1e-8)
            theirs = best_time(lambda long=long, f=in_numpy: f(*long.T))
            ours = best_time(lambda long=long, model=model: model.predict(long))
            row[f"1M rows in {order} order, times NumPy"] = theirs / ours
        rows.append(row)
    show("predict", rows)


def in_new_python(code, **environment):
    command = [sys.executable, "-c", code]
    return lambda: subprocess.run(
        command, check=True, capture_output=True, env=os.environ | environment
    )


def starting_up():
    tiny = (
        "import numpy as np, semgp; X = np.random.default_rng(0).random((50, 3));"
        "semgp.SymbolicRegressor(generations=1, random_state=0).fit(X, np.sin(9 * X).sum(axis=1))"
    )
    imports = best_time(in_new_python("import sklearn.linear_model, numba"))
    row = {"imports, s": imports, "tiny fit / imports": best_time(in_new_python(tiny)) / imports}
    help_code = "import sys, semgp.cli; sys.argv = ['semgp', '--help']; semgp.cli.main()"
    row["--help / imports"] = best_time(in_new_python(help_code)) / imports
    for title, code in (
        ("auto", tiny.replace("generations=1", "generations=30")),
        ("nsga2", "import semgp; semgp.run('nsga2', 'ion')"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            in_new_python(code, SEMGP_CACHE_DIR=folder)()
            row[f"first {title} ever, s"] = time.perf_counter() - started
    show("Start-up", [row])


def text():
    rng = np.random.default_rng(0)
    texts = [random_text(rng, FUNCTION_SETS["with exp, sin, log"], 40) for _ in range(100)]
    formulas = [semgp.Formula.parse(each) for each in texts]
    symbolic = [sympy.sympify(each) for each in texts]

    def fresh(job, items):
        return lambda: (sympy.core.cache.clear_cache(), [job(each) for each in items])

    jobs = {
        "parse": (semgp.Formula.parse, texts, sympy.sympify, texts),
        "simplify": (lambda f: simplify(f.expression), formulas, sympy.factor_terms, symbolic),
        "to_latex": (semgp.Formula.to_latex, formulas, sympy.latex, symbolic),
        "to_c": (semgp.Formula.to_c, formulas, lambda e: sympy.ccode(e, strict=False), symbolic),
    }
    rows = []
    for name, (ours, our_items, theirs, their_items) in jobs.items():
        seconds = best_time(fresh(ours, our_items), 3)
        ratio = best_time(fresh(theirs, their_items), 2) / seconds
        rows.append({"job": name, "ms each": 10 * seconds, "times SymPy": ratio})
    show("Formulas of 40 nodes", rows)


def files():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "table.csv"), Path(folder, "run")
        for count, columns in ((100, 5), (10_000, 500), (1_000_000, 20)):
            X, y = synthetic(count, columns)
            table = pd.DataFrame(X.round(6)).add_prefix("c").assign(y=y.round(6))
            table.to_csv(path, index=False)
            row = {"rows": count, "columns": columns}
            row["read_table, s"] = best_time(lambda: semgp.read_table(path), 3)
            row["/ pandas.read_csv"] = row["read_table, s"] / best_time(
                lambda: pd.read_csv(path), 3
            )
            commands = {
                "fit": ["fit", path, "--target", "y", "--out", out, "--max-time", 1, "--overwrite"],
                "predict": ["predict", out / "model.json", path],
            }
            for name, words in commands.items():
                arguments = f"sys.argv[1:] = {list(map(str, words))}"
                code = f"import sys, semgp.cli; {arguments}; semgp.cli.main()"
                row[f"semgp {name}, s"] = best_time(in_new_python(code), 1)
            rows.append(row)
    show("Files; fit has one second of search, and writes its report", rows)


def studies():
    study = semgp.Study(["ion", "yeast1"], ["nsga2", "spea2-sbcdo"], runs=50)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        runs = semgp.run_study(study, folder, n_jobs=2).runs
        seconds = time.perf_counter() - started
    show(
        "A study of 200 runs on two processes",
        [{"seconds": seconds, "share spent searching": runs.seconds.sum() / 2 / seconds}],
    )


def main():
    for job in (predicting, starting_up, text, files, studies):
        job()
