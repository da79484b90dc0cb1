"""Whether the default can be trusted on small tables: noisy laws, NIST's problems and real data."""

import itertools
import time
import warnings

import numpy as np
import pandas as pd
import sympy
from common import show
from scipy.optimize import least_squares
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import semgp
from semgp.objectives.constants import free_places

SIZES = 8, 15, 40
MEASURES = ["blunder", "form", "seconds"]
NOISE = 0.03
POOL_PER_ROW = 50
NEAR_CERTIFIED = 1.5
MOST_REAL_ROWS = 299


def timed_fit(X, y, seed, **settings):
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model = semgp.SymbolicRegressor(random_state=seed, **settings).fit(X, y)
    return model, time.perf_counter() - started


def warm_up():
    """So that no timed fit loads the kernels."""
    x = np.linspace(1, 2, 10)
    timed_fit(x[:, None], x + 0.1 * np.sin(99 * x), 0, generations=1)


class Curve:
    """A law with open constants, and the noise that an experiment would add to it."""

    def __init__(self, name, formula, parameters, ranges, noise):
        self.name, self.noise = name, noise
        self.truth = np.array(parameters.split(), float)
        self._ranges = [each.split(":")[:4] for each in ranges.split()]
        names = [*"abcd"[: len(self.truth)], *(each[0] for each in self._ranges)]
        symbols = {each: sympy.Symbol(each) for each in names}
        self._law = sympy.lambdify(list(symbols.values()), sympy.sympify(formula, symbols))

    def __call__(self, X, constants=None):
        return self._law(*(self.truth if constants is None else constants), *X.to_numpy().T)

    def draw(self, rows, rng):
        """Rows that are evenly spread over the first column, and a pool from which they came."""
        pool = pd.DataFrame()
        for name, kind, *ends in self._ranges:
            (low, high), shares = map(float, ends), rng.random(POOL_PER_ROW * rows)
            is_log = kind == "log"
            pool[name] = low * (high / low) ** shares if is_log else low + (high - low) * shares
        ordered = pool.sort_values(pool.columns[0])
        return ordered[POOL_PER_ROW // 2 :: POOL_PER_ROW].reset_index(drop=True), pool

    def sigma(self, X, pool):
        sizes = abs(self(X)) if self.noise == "relative" else np.full(len(X), self(pool).std())
        return NOISE * sizes

    def fitted(self, X, y, pool):
        """The constants found by someone who knows the form, the noise and where to start."""
        sigma = self.sigma(X, pool)

        def errors(shares):
            return (self(X, shares * self.truth) - y) / sigma

        start = np.ones(len(self.truth))
        return self.truth * least_squares(errors, start, xtol=1e-14, ftol=1e-14).x


def judge(formula, curve, X, y, pool):
    """Whether it is a blunder, and whether it has the law's form, on the pool between the rows.

    A blunder is undefined there, or further from the truth than both twice the noise and four
    times the fit of the true form. It has the form if other constants make the law match it.
    """
    between = pool[pool.ge(X.min()).all(axis=1) & pool.le(X.max()).all(axis=1)]
    outputs, truth, sigma = formula.evaluate(between), curve(between), curve.sigma(between, pool)

    def apart(first, second):
        return np.linalg.norm((first - second) / sigma) / np.sqrt(len(between))

    informed = apart(curve(between, curve.fitted(X, y, pool)), truth)
    if not apart(outputs, truth) <= max(2, 4 * informed):
        return {"blunder": True, "form": False}
    nearest = curve(between, curve.fitted(between, outputs, pool))
    return {"blunder": False, "form": bool(apart(outputs, nearest) < 1e-3)}


def lab_curves(data):
    table = pd.read_csv(data / "equations" / "lab_curves.csv", dtype=str)
    return [Curve(**row) for row in table.to_dict("records")]


def fit_curves(laws, sizes=SIZES, seeds=(0,), verbose=False, **settings):
    """One row per table."""
    warm_up()
    runs = []
    for curve, rows, seed in itertools.product(laws, sizes, seeds):
        rng = np.random.default_rng([seed, rows, *curve.name.encode()])
        X, pool = curve.draw(rows, rng)
        y = curve(X) + curve.sigma(X, pool) * rng.normal(size=rows)
        model, seconds = timed_fit(X, y, seed, **settings)
        verdict = judge(model.formula_, curve, X, y, pool)
        runs.append({"noise": curve.noise, "rows": rows, **verdict, "seconds": seconds})
        if verbose:
            word = next((key for key, holds in verdict.items() if holds), "near")
            print(f"{curve.name:20} {rows:3} {word:8} {model.formula_.format(4)[:150]}", flush=True)
    return pd.DataFrame(runs)


def curves(data, sizes=SIZES, seeds=(0, 1), **settings):
    runs = fit_curves(lab_curves(data), sizes, seeds, verbose=True, **settings)
    table = pd.concat([runs.groupby(each)[MEASURES].mean() for each in ("rows", "noise")])
    table.loc["all"] = runs[MEASURES].mean()
    title = f"Shares of {len(runs)} tables with {NOISE:.0%} noise, and seconds a fit"
    show(title, table.rename_axis("rows or noise"))


def nist(data, seed=0, **settings):
    """The error is the root of the sum of squares, on the rows that were fitted."""
    warm_up()
    rows = []
    for problem in pd.read_csv(data / "nist" / "index.csv").itertuples():
        X = pd.read_csv(data / "nist" / f"{problem.name}.csv")
        y = np.log(X.pop("y")) if problem.response == "log(y)" else X.pop("y")
        model, seconds = timed_fit(X, y, seed, **settings)
        squares = np.sum((model.formula_.evaluate(X) - y.to_numpy()) ** 2)
        rows.append(
            {
                "problem": problem.name,
                "rows": len(y),
                "error / certified": np.sqrt(squares / problem.certified_rss),
                "constants": len(free_places(model.formula_.expression)),
                "certified": len(problem.certified_parameters.split()),
                "noise": model.noise_,
                "seconds": seconds,
            }
        )
    table = pd.DataFrame(rows)
    show("NIST's problems", table)
    ratios = table["error / certified"]
    print(
        f"Within {NEAR_CERTIFIED} times the certified error: {(ratios <= NEAR_CERTIFIED).sum()} of "
        f"{len(table)}; by the sum of squares, {(ratios**2 <= NEAR_CERTIFIED).sum()}. "
        f"With more constants than are certified: {(table.constants > table.certified).sum()}."
    )


def real_tables(data):
    """Friedman's tables are simulated, and so are left out."""
    paths = [*sorted(data.glob("pmlb/*.csv.gz")), *sorted(data.glob("regression/*.csv"))]
    frames = {
        path.name.split(".")[0]: pd.read_csv(path, nrows=MOST_REAL_ROWS + 1)
        for path in paths
        if "_fri_" not in path.name
    }
    return {name: each for name, each in frames.items() if len(each) <= MOST_REAL_ROWS}


def real(data, seeds=(0,), **settings):
    warm_up()
    runs = []
    for (name, frame), seed in itertools.product(real_tables(data).items(), seeds):
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(float)
        for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
            model, seconds = timed_fit(X.iloc[train], y[train], seed, **settings)
            outputs = model.formula_.evaluate(X.iloc[test])
            # A row on which a formula is undefined counts as the training mean.
            outputs = np.where(np.isfinite(outputs), outputs, y[train].mean())
            ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 3, 25)))
            runs.append(
                {
                    "table": name,
                    "rows": len(y),
                    "semgp": r2_score(y[test], outputs),
                    "ridge": ridge.fit(X.iloc[train], y[train]).score(X.iloc[test], y[test]),
                    "nodes": model.formula_.size,
                    "seconds": seconds,
                }
            )
    table = pd.DataFrame(runs).groupby("table", sort=False).mean()
    table.insert(3, "difference", table.semgp - table.ridge)
    table.loc["mean"] = table.mean()
    show("Test R² over five folds", table)
