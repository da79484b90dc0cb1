"""Exact recovery of deep equations, and of random waves and steps, with parts turned off."""

import time
import warnings

import numpy as np
import pandas as pd
from common import show
from joblib import Parallel, delayed

import semgp

ROWS, LARGEST_ERROR, MOST_NODES = 1000, 1e-8, 80
# Each letter is drawn anew for each table, and f and g give up to a cycle for every four rows.
SIGNALS = {
    "sine": "a * sin(f * t + p) + b",
    "damped": "a * exp(-b * t) * sin(f * t + p)",
    "two waves": "a * sin(f * t + p) + b * sin(g * t)",
    "wave on a trend": "a * sin(f * t + p) + b * t",
    "step": "where(t > s, a, -b)",
    "switch": "where(t > s, a * t^2, b * t - 5)",
    "staircase": "a * floor(t / w) + b",
}


def rows_of(equation, rng):
    """Those on which it is defined. A range is name:kind:low:high:sign."""
    X = pd.DataFrame()
    for name, kind, *ends, sign in (each.split(":") for each in equation["ranges"].split()):
        (low, high), shares = map(float, ends), rng.random(40 * ROWS)
        values = low * (high / low) ** shares if kind == "log" else low + (high - low) * shares
        signs = rng.choice({"pos": [1], "neg": [-1], "both": [1, -1]}[sign], len(values))
        X[name] = signs * (np.floor(values) if kind == "int" else values)
    y = eval(equation["formula"], dict(vars(np)), dict(X.items()))
    kept = np.flatnonzero((1e-38 < abs(y)) & (abs(y) < 3e38))[:ROWS]
    return X.iloc[kept], np.asarray(y)[kept]


def recover(equation, seconds, parts):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    (X, y), (X_new, y_new), started = (
        rows_of(equation, rng),
        rows_of(equation, rng),
        time.perf_counter(),
    )
    formula = (
        semgp.SymbolicRegressor(semgp.Auto(**parts), max_time=seconds, random_state=0)
        .fit(X, y)
        .formula_
    )
    is_close = np.mean(abs(formula.evaluate(X_new) / y_new - 1) < LARGEST_ERROR) >= 0.95
    return is_close and formula.size <= MOST_NODES, time.perf_counter() - started


def equations(data, seconds=4, variants=({}, {"grafting": False, "waves": False})):
    """Grafting was developed on Livermore2's even rows, so only its odd ones are used."""
    mixed = pd.read_csv(data / "equations" / "mixed.csv")
    suites = {
        "Livermore2": mixed[mixed.set == "Livermore2"][1::2],
        "phybench": mixed[mixed.set == "phybench"],
    }
    rows = []
    for name, suite in suites.items():
        for parts in variants:
            found = np.array(
                Parallel(-1)(
                    delayed(recover)(each, seconds, parts) for each in suite.to_dict("records")
                )
            )
            rows.append(
                {
                    "suite": name,
                    "off": ", ".join(parts),
                    "recovered": int(found[:, 0].sum()),
                    "of": len(found),
                }
            )
    show(f"Equations in {seconds} s", rows)


def find_signal(text, noise, seed, parts):
    """It is found if it is nearer the truth than half the noise, and at most 6 nodes longer."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, len(text)])
    rows = int(rng.choice([120, 400, 2000]))
    drawn = dict(zip("abpsw", rng.uniform([1, 0.2, 0, 1, 0.3], [4, 1, 3, 4, 1.2]), strict=True))
    drawn |= dict(zip("fg", 2 * np.pi * rng.uniform(5, rows / 4, 2) / 5, strict=True))
    X, new = (
        {"t": np.linspace(0, 5, rows) if seed % 2 else rng.uniform(0, 5, rows)},
        {"t": rng.uniform(0, 5, 2000)},
    )
    law = semgp.Formula.parse(text)
    y, truth = (law.evaluate(pd.DataFrame(each).assign(**drawn)) for each in (X, new))
    model = semgp.SymbolicRegressor(semgp.Auto(**parts), generations=5, random_state=seed)
    formula = model.fit(X, y + noise * y.std() * rng.normal(size=rows)).formula_
    error = np.quantile(abs(formula.evaluate(new) - truth), 0.9) / y.std()
    return error < max(1e-7, noise / 2) and formula.size <= law.size + 6


def signals(data, seeds=6, variants=({}, {"waves": False})):
    cases = [
        (name, noise, ", ".join(parts), seed, parts)
        for name in SIGNALS
        for noise in (0, 0.05)
        for parts in variants
        for seed in range(seeds)
    ]
    found = Parallel(-1)(
        delayed(find_signal)(SIGNALS[name], noise, seed, parts)
        for name, noise, _, seed, parts in cases
    )
    table = pd.DataFrame([each[:3] for each in cases], columns=["signal", "noise", "off"]).assign(
        found=found
    )
    show(
        f"Signals found, of {seeds}",
        table.pivot_table("found", "signal", ["off", "noise"], "sum", sort=False),
    )
