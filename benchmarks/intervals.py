"""How often `predict_interval` holds a new observation, with a new search for each table."""

import warnings

import numpy as np
import pandas as pd
from common import show, synthetic
from joblib import Parallel, delayed
from scipy.special import expit
from small_tables import Curve

import semgp

LEVELS, NEW_ROWS = (0.5, 0.8, 0.9, 0.95), 400


def from_curve(curve, rows, rng):
    X, pool = curve.draw(rows, rng)
    first = pool.columns[0]
    X = pd.concat([X, pool[pool[first].between(X[first].min(), X[first].max())][:NEW_ROWS]])
    return X, curve(X) + curve.sigma(X, pool) * rng.normal(size=len(X)), "auto"


def from_kind(kind, rows, rng):
    X, y = synthetic(rows + 4 * NEW_ROWS, 6, rng)
    signal = X @ rng.normal(size=6)
    if kind == "Friedman":
        return X, y, "auto"
    if kind == "linear, skewed noise":
        return X, 2 * signal + rng.gamma(3, 0.5, len(X)), "auto"
    mean = signal - signal.mean() + np.sin(3 * X[:, 0])
    draws = {
        "poisson": lambda: rng.poisson(rng.gamma(8, np.exp(1.5 + mean) / 8)),
        "gamma": lambda: rng.gamma(6, np.exp(mean)),
        "proportion": lambda: rng.beta(20 * expit(mean), 20 * expit(-mean)),
    }
    return X, draws[kind](), kind


def fitted(source, rows, seed):
    warnings.simplefilter("ignore")
    make = from_kind if isinstance(source, str) else from_curve
    X, y, loss = make(source, rows, np.random.default_rng(seed))
    y = np.asarray(y)
    return (
        semgp.SymbolicRegressor(loss=loss, random_state=seed).fit(X[:rows], y[:rows]),
        X[rows:],
        y[rows:],
    )


def covered(model, X, y):
    """A row without an interval counts as a miss."""
    ends = (model.predict_interval(X, level).T for level in LEVELS)
    return [100 * np.mean((low <= y) & (y <= high)) for low, high in ends]


def cases(data, tables):
    curves = [
        Curve(*each) for each in pd.read_csv(data / "equations" / "lab_curves.csv").to_numpy()
    ]
    yield from (
        ("lab curves", each, rows) for rows in (8, 15, 40) for each in curves * (tables // 6)
    )
    for kind in ("Friedman", "linear, skewed noise", "poisson", "gamma", "proportion"):
        yield from [(kind, kind, rows) for rows in (30, 200)] * tables


def trial(name, source, rows, seed):
    return name, rows, *covered(*fitted(source, rows, seed))


def main(data, tables=12, first_seed=1000):
    warnings.simplefilter("ignore")
    found = Parallel(-1)(
        delayed(trial)(*each, seed) for seed, each in enumerate(cases(data, tables), first_seed)
    )
    table = pd.DataFrame(found, columns=["tables", "rows", *LEVELS])
    show("Coverage at each level, %", table.groupby(["tables", "rows"], sort=False).mean())
    show("Over all tables", table[list(LEVELS)].agg(["mean", "sem"]).rename_axis("of"))
