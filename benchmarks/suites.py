"""Exact recovery of suites of equations, and of random waves and steps."""

import warnings
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import show
from joblib import Parallel, delayed

import semgp

ROWS, LARGEST_ERROR, MOST_NODES = 1000, 1e-8, 80
DEEP = ["Livermore2", "phybench"]
ABLATIONS = {
    "everything": (),
    "no grafting": ({"grafting": False},),
    "a library of 100": ({}, {"semgp.auto.grafts.tuning.LIBRARY_SIZE": 100}),
    "no memory of behaviours": ({}, {"semgp.auto.grafts.tuning.VISIT_PENALTY": 0}),
}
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


def problem(equation, dummies=0):
    """Rows to fit, and fresh ones to check on. Dummies are columns of any size that do nothing."""
    rng = np.random.default_rng(0)
    tables, powers = (
        [rows_of(equation, rng), rows_of(equation, rng)],
        rng.integers(-32, 33, dummies),
    )
    for X, _ in tables:
        for at, power in enumerate(powers):
            X.insert(0, f"dummy{at}", 10.0 ** rng.uniform(power - 1, power + 1, len(X)))
    return tables


def is_recovered(outputs, y, size):
    return np.mean(abs(outputs / y - 1) < LARGEST_ERROR) >= 0.95 and size <= MOST_NODES


def recover(equation, seconds, dummies=0, parts=None, numbers=None):
    """`parts` are fields of `Auto`, and `numbers` replace tuned ones, by their full names."""
    warnings.simplefilter("ignore")
    (X, y), (X_new, y_new) = problem(equation, dummies)
    model = semgp.SymbolicRegressor(semgp.Auto(**parts or {}), max_time=seconds, random_state=0)
    with ExitStack() as stack:
        for name, value in (numbers or {}).items():
            stack.enter_context(patch(name, value))
        formula = model.fit(X, y).formula_
    return is_recovered(formula.evaluate(X_new), y_new, formula.size)


def load(data):
    """The search was developed on every other equation of each suite, and the rest are `unseen`."""
    mixed, srsd = (pd.read_csv(data / "equations" / f"{x}.csv") for x in ("mixed", "srsd"))
    table = pd.concat([mixed, srsd.assign(set="SRSD")], ignore_index=True)
    table["unseen"] = table.groupby("set").cumcount() % 2 == 1
    table["suite"] = table.set.where(table.set.isin([*DEEP, "SRSD"]), "others")
    return table


def recovered(table, *settings):
    return Parallel(-1)(delayed(recover)(each, *settings) for each in table.to_dict("records"))


def equations(data, seconds=10):
    table = load(data)
    mixed, srsd = table[table.suite != "SRSD"], table[table.suite == "SRSD"]
    runs = pd.concat(
        [
            mixed.assign(found=recovered(mixed, seconds)),
            srsd.assign(found=recovered(srsd, None)),
            srsd.assign(found=recovered(srsd, None, 3), suite="SRSD, 3 dummies"),
        ]
    )
    counts = runs.groupby(["suite", "unseen"]).found.agg(["sum", "size"])
    show(f"Equations in {seconds} s; SRSD in the default budget", counts)
    missed = runs[runs.suite.isin(DEEP) & runs.unseen & ~runs.found]
    found = sum(recovered(missed, 6 * seconds))
    print(f"Of the {len(missed)} deep, unseen misses, {6 * seconds} s finds {found}", flush=True)


def grafting(data, seconds=3):
    table = load(data).query("unseen and suite in @DEEP")
    rows = [
        {"search": name, "recovered": sum(recovered(table, seconds, 0, *changes))}
        for name, changes in ABLATIONS.items()
    ]
    show(f"Ablation on {len(table)} deep, unseen equations, {seconds} s", rows)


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
