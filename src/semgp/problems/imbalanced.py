"""The 2019 paper's six tasks, from four UCI tables. `data/README.md` holds their credit."""

import csv
from functools import cache
from importlib.resources import files

import numpy as np

from semgp.problems.table import ClassificationProblem

# Table, the rare label, and the common label where it is not all the rest.
TASKS = {
    "ion": ("ionosphere", "b", None),
    "spect": ("spect", "0", None),
    "yeast1": ("yeast", "MIT", None),
    "yeast2": ("yeast", "ME3", None),
    "abal1": ("abalone", "18", "9"),
    "abal2": ("abalone", "19", None),
}
_SEXES = {"M": "1", "F": "2", "I": "3"}


@cache
def load_task(name: str) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Column names, features, and whether each row is of the rare class."""
    table, rare, common = TASKS[name]
    text = files("semgp.problems").joinpath("data", f"{table}.csv").read_text("utf-8")
    header, *rows = csv.reader(text.splitlines())
    rows = [row for row in rows if common is None or row[-1] in (rare, common)]
    X = np.array([[float(_SEXES.get(cell, cell)) for cell in row[:-1]] for row in rows])
    return header[:-1], X, np.array([row[-1] == rare for row in rows])


def imbalanced_task(name: str, split: int) -> ClassificationProblem:
    """Stratified halves, drawn with the seed `split`."""
    columns, X, y = load_task(name)
    rng, training = np.random.default_rng(split), np.zeros(len(y), bool)
    for members in (np.flatnonzero(y), np.flatnonzero(~y)):
        training[rng.permutation(members)[: (len(members) + 1) // 2]] = True
    held_out = X[~training], y[~training]
    return ClassificationProblem(
        X[training], y[training], name=name, columns=columns, held_out=held_out
    )
