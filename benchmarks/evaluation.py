"""`semgp.evaluate` beside Operon's `EvaluateTrees` and plain NumPy: one thread, float32."""

import numpy as np
import pyoperon
from common import best_time, show

import semgp

ARITHMETIC = ["+", "-", "*", "/"]
FUNCTION_SETS = {"+ - * /": ARITHMETIC, "with exp, sin, log": [*ARITHMETIC, "exp", "sin", "log"]}
COLUMNS, FORMULAS = 10, 1000


def random_text(rng, functions, size):
    if size <= 1:
        return (
            f"x{rng.integers(COLUMNS) + 1}" if rng.random() < 0.8 else f"{rng.uniform(0.1, 3):.3f}"
        )
    name = functions[rng.integers(len(functions))]
    if name not in ARITHMETIC:
        return f"{name}({random_text(rng, functions, size - 1)})"
    left = 1 + 2 * int(rng.integers(max(1, (size - 1) // 2)))
    parts = random_text(rng, functions, left), random_text(rng, functions, size - 1 - left)
    return f"({parts[0]} {name} {parts[1]})"


def measure(functions, rows, rng):
    texts = [random_text(rng, functions, int(rng.integers(5, 51))) for _ in range(FORMULAS)]
    X = np.asfortranarray(rng.uniform(0.1, 3, (rows, COLUMNS)), np.float32)
    formulas = [semgp.Formula.parse(text) for text in texts]

    dataset = pyoperon.Dataset(X)
    hashes = {f"x{each.Index + 1}": each.Hash for each in dataset.Variables}
    trees = [pyoperon.InfixParser.Parse(text, hashes) for text in texts]

    def with_operon():
        out = np.empty(FORMULAS * rows, np.float32)
        pyoperon.EvaluateTrees(trees, dataset, pyoperon.Range(0, rows), out, 1)
        return out.reshape(FORMULAS, rows)

    names = {f"x{place + 1}": X[:, place] for place in range(COLUMNS)}
    for name in ("exp", "sin", "log"):
        names[name] = lambda value, name=name: getattr(np, name)(value, dtype=np.float32)
    compiled = [compile(text, "formula", "eval") for text in texts]

    def with_numpy():
        out = np.empty((FORMULAS, rows), np.float32)
        for place, code in enumerate(compiled):
            try:
                out[place] = eval(code, names)
            except ZeroDivisionError:
                out[place] = np.nan
        return out

    def agreement(other):
        return np.isclose(ours[:, :2000], other[:, :2000], 1e-3, 1e-5, equal_nan=True).mean()

    ours = semgp.evaluate(formulas, X)
    seconds = best_time(lambda: semgp.evaluate(formulas, X), 3, 0.2)
    return {
        "rows": rows,
        "billion node-rows/s": sum(each.size for each in formulas) * rows / seconds / 1e9,
        "times Operon": best_time(with_operon, 2, 0.2) / seconds,
        "times NumPy": best_time(with_numpy, 2, 0.2) / seconds,
        "agree with Operon": agreement(with_operon()),
        "agree with NumPy": agreement(with_numpy()),
    }


def main():
    rng = np.random.default_rng(0)
    for title, functions in FUNCTION_SETS.items():
        with np.errstate(all="ignore"):
            rows = [measure(functions, rows, rng) for rows in (200, 1000, 10_000, 100_000)]
        show(f"evaluate, 1,000 formulas, {title}", rows, digits=4)
