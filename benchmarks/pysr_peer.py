"""semgp beside PySR, which needs Julia and so runs in an environment of its own.

PYSR_PYTHON names the command that starts that environment's Python. There this file is run as a
script, which imports no semgp.
"""

import os
import pickle
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

SECONDS = 10


def fit_with_pysr(X, y, X_new, seconds):
    """On one thread and in float64, with about semgp's functions, and room for the longest law."""
    from pysr import PySRRegressor

    model = PySRRegressor(
        binary_operators=["+", "-", "*", "/"],
        unary_operators=["square", "sqrt", "exp", "log", "sin", "cos", "tanh"],
        maxsize=50,
        model_selection="accuracy",
        niterations=10**6,
        timeout_in_seconds=seconds,
        precision=64,
        procs=0,
        multithreading=False,
        random_state=0,
        deterministic=True,
        update=False,
        progress=False,
        verbosity=0,
        temp_equation_file=True,
    )
    started = time.perf_counter()
    model.fit(np.array(X), np.array(y))
    spent = time.perf_counter() - started
    return model.predict(np.array(X_new)).tolist(), int(model.get_best().complexity), spent


def serve(path):
    warnings.simplefilter("ignore")
    tasks = pickle.loads(path.read_bytes())
    fit_with_pysr(*tasks[0], 1)  # Julia compiles for minutes, which is not counted
    path.write_bytes(pickle.dumps([fit_with_pysr(*each, SECONDS) for each in tasks]))


def by_pysr(tasks):
    """(outputs, size, seconds) for each (X, y, new X). Lists pass between versions of NumPy."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tasks"
        path.write_bytes(pickle.dumps([[np.asarray(x, float).tolist() for x in t] for t in tasks]))
        subprocess.run([*shlex.split(os.environ["PYSR_PYTHON"]), __file__, path], check=True)
        return pickle.loads(path.read_bytes())


def main(data):
    import suites
    from accuracy import ours, regression_tables
    from common import show
    from sklearn.metrics import r2_score
    from sklearn.model_selection import train_test_split

    import semgp

    if "PYSR_PYTHON" not in os.environ:
        return print("PySR is left out, since PYSR_PYTHON is not set")
    deep = suites.load(data).query("unseen and suite in @suites.DEEP")[::2]
    laws = [(*fitted, *new) for fitted, new in map(suites.problem, deep.to_dict("records"))]
    splits = (train_test_split(*each, random_state=0) for each in regression_tables(data).values())
    tables = [(X, y, X_new, y_new) for X, X_new, y, y_new in splits]
    theirs = by_pysr([each[:3] for each in laws + tables])
    found = zip(theirs, laws, strict=False)
    fit = ours(semgp.SymbolicRegressor, max_time=SECONDS)
    scores = {
        "PySR": (
            sum(suites.is_recovered(np.array(x[0]), law[3], x[1]) for x, law in found),
            [x[0] for x in theirs[len(laws) :]],
        ),
        "semgp": (sum(suites.recovered(deep, SECONDS)), [fit(*x[:3], 0)[0] for x in tables]),
    }
    rows = []
    for name, (count, outputs) in scores.items():
        r2 = [
            r2_score(y_new, np.where(np.isfinite(each), each, y.mean()))
            for each, (_, y, _, y_new) in zip(outputs, tables, strict=True)
        ]
        rows.append({"tool": name, "laws": count, "mean R²": np.mean(r2), "median": np.median(r2)})
    show(f"{len(laws)} deep equations and {len(tables)} tables, {SECONDS} s each", rows)
    print(f"PySR's fits took {np.mean([each[2] for each in theirs]):.1f} s on average")


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
