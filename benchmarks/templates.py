"""Templates on NIST's 27 problems and on a long table, beside scipy.optimize.curve_fit."""

import contextlib
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import best_time, show
from scipy.optimize import curve_fit

import semgp

SEEDS, LONG = 5, 100_000
# A formula, its true values and its starts.
LONG_CASES = [
    ("b1 * exp(-b2 * x) + b3", [3, 0.5, 1], [1, 1, 0.5]),
    ("b1 * x / (b2 + x)", [3, 0.5], [1, 1]),
    ("b1 / (1 + exp(b2 - b3 * x))", [70, 2.6, 0.7], [100, 1, 1]),
    ("b1 * exp(-((x - b2) / b3)**2) + b4 * x", [5, 4, 0.8, 0.2], [3, 4.5, 1, 0]),
]


def names_for(values):
    return [f"b{number + 1}" for number in range(len(values))]


def ours(template, X, y, starts, seed=0):
    parameters = dict(zip(names_for(starts), starts, strict=True))
    return semgp.SymbolicRegressor(template=template, parameters=parameters, random_state=seed).fit(
        X, y
    )


def function_of(template, X, values):
    columns = f"({', '.join(X)},)"
    return eval(
        f"lambda X, {', '.join(names_for(values))}: [{template} for {columns} in [X]][0]",
        dict(vars(np)),
    )


def theirs(function, X, y, starts):
    with contextlib.suppress(RuntimeError):
        return curve_fit(function, X, y, starts, maxfev=10_000)[0]


def digits(found, certified):
    return 0.0 if found is None else -np.log10(np.max(abs(found / certified - 1)) + 1e-16)


def timings(template, X, y, starts):
    peer = partial(
        theirs, function_of(template, X, starts), X.to_numpy().T.copy(), np.asarray(y), starts
    )
    own = partial(ours, template, X, y, starts)
    return best_time(own), best_time(lambda: own().parameters_), best_time(peer), peer()


def nist(data):
    for problem in pd.read_csv(data / "nist" / "index.csv").itertuples():
        X = pd.read_csv(data / "nist" / f"{problem.name}.csv")
        y = X.pop("y") if problem.response == "y" else np.log(X.pop("y"))
        values, errors, *starts = (
            np.array(each.split(), float)
            for each in (
                problem.certified_parameters,
                problem.certified_sd,
                problem.start1,
                problem.start2,
            )
        )
        unaided = (ours(problem.model, X, y, [None] * len(values), seed) for seed in range(SEEDS))
        found = np.mean(
            [
                ((each.predict(X) - y) ** 2).sum() < 1.001 * problem.certified_rss + 1e-24
                for each in unaided
            ]
        )
        for start in starts:
            table = ours(problem.model, X, y, start).parameters_
            seconds, _, its_seconds, its_values = timings(problem.model, X, y, start)
            yield {
                "problem": problem.name,
                "digits": digits(table.value, values),
                "of errors": digits(table.std_error, errors),
                "curve_fit's": digits(its_values, values),
                "ms": 1e3 * seconds,
                "its ms": 1e3 * its_seconds,
                "found with no start": found,
            }


def main(data):
    warnings.simplefilter("ignore")
    table = pd.DataFrame(nist(data))
    show("NIST, from each start", table)
    ratios = table["ms"] / table["its ms"]
    print(
        f"Time over curve_fit's: {table['ms'].sum() / table['its ms'].sum():.2f} in all, "
        f"{ratios.median():.1f} in the median, {ratios.max():.1f} at worst"
    )
    rng, rows = np.random.default_rng(0), []
    X = pd.DataFrame({"x": rng.uniform(0, 10, LONG)})
    for template, values, starts in LONG_CASES:
        y = function_of(template, X, values)(X.to_numpy().T, *values) + rng.normal(0, 0.1, LONG)
        seconds, with_errors, its_seconds, _ = timings(template, X, y, starts)
        rows.append(
            {
                "template": template,
                "times as fast": its_seconds / seconds,
                "with parameters_": its_seconds / with_errors,
            }
        )
    show(f"{LONG:,} rows", rows)
