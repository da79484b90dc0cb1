"""What each option of a fit costs in time, on a short table and on a long one."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import best_time, show
from interfaces import in_new_python

import semgp

SIZES, ROUNDS = (200, 200_000), 5
TEMPLATE = {"template": "V * dose / (K + dose) + B * age", "parameters": ["V", "K", "B"]}
# The target, the estimator's settings, and the same for `semgp fit`.
OPTIONS = {
    "plain": ("y", {}, ""),
    "poisson": ("count", {"loss": "poisson"}, "--loss poisson"),
    "gamma": ("amount", {"loss": "gamma"}, "--loss gamma"),
    "proportion": ("share", {"loss": "proportion"}, "--loss proportion"),
    "quantile": ("y", {"quantile": 0.9}, "--quantile 0.9"),
    "monotone": ("y", {"monotone": {"dose": 1}}, "--monotone dose=+1"),
    "bounds": ("amount", {"bounds": (0, None)}, "--bounds 0:"),
    "max_interaction": ("y", {"max_interaction": 1}, "--max-interaction 1"),
    "nesting": ("y", {"nesting": {"tanh": {"tanh": 0}}}, "--nesting tanh:tanh=0"),
    "required_columns": ("y", {"required_columns": ["idle"]}, "--require idle"),
    "table of effects": ("by_site", {}, ""),
    "unknown functions": (
        "y",
        {"template": "f(dose) + g(age, mass)"},
        "--template f(dose)+g(age,mass)",
    ),
    "template": ("y", TEMPLATE, "--template V*dose/(K+dose)+B*age --parameter V,K,B"),
}
PREDICTORS = ["dose", "age", "mass", "idle"]


def table(rows):
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(rng.uniform(0.5, 5, (rows, 4)), columns=PREDICTORS)
    mean, sites = 6 * X.dose / (1.3 + X.dose) + np.sqrt(X.age * X.mass), rng.integers(30, size=rows)
    return X.assign(
        site=[f"site {each}" for each in sites],
        y=(y := mean + rng.normal(size=rows)),
        by_site=y + 2 * rng.normal(size=30)[sites],
        count=rng.poisson(mean),
        amount=rng.gamma(8, mean / 8),
        share=rng.beta(2 * mean, 8),
    ).round(4)


def columns_for(target):
    return PREDICTORS + ["site"] * (target == "by_site")


def fit(data, target, settings):
    model = semgp.SymbolicRegressor(generations=ROUNDS, random_state=0, **settings)
    return model.fit(data[columns_for(target)], data[target])


def command(data, target, words, folder):
    path = Path(folder) / "table.csv"
    data[[*columns_for(target), target]].to_csv(path, index=False)
    given = f"--target {target} --generations {ROUNDS} --jobs 1 --overwrite {words}".split()
    arguments = ["fit", str(path), "--out", str(Path(folder) / "run"), *given]
    return in_new_python(f"import sys, semgp.cli; sys.exit(semgp.cli.main({arguments}))")


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def fits():
    seconds = {}
    for rows in SIZES:
        data = table(rows)
        for name, (target, settings, words) in OPTIONS.items():
            if rows == SIZES[0]:
                fit(data, target, settings)  # to compile
            own = seconds.setdefault(name, {})
            own[f"Python, {rows}"] = timed(lambda x=(data, target, settings): fit(*x))
            with tempfile.TemporaryDirectory() as folder:
                own[f"command, {rows}"] = timed(command(data, target, words, folder))
    times = pd.DataFrame(seconds).T.rename_axis("option")
    times.iloc[1:] /= times.iloc[0]
    show(f"{ROUNDS} rounds: the plain fit in seconds, and the others as multiples of it", times)


def intervals(rows):
    """Beside a linear model of statsmodels with as many constants, which has less to do."""
    data = table(rows)
    X, model = data[PREDICTORS], fit(data, "y", {})
    design = np.random.default_rng(0).random((rows, len(model.parameters_)))
    peer = sm.OLS(data.y.to_numpy(), design).fit()
    seconds = best_time(lambda: model.predict_interval(X), at_least=0.2)
    theirs = best_time(lambda: peer.get_prediction(design).conf_int(obs=True), at_least=0.2)
    return {"rows": rows, "ms": 1000 * seconds, "/ statsmodels": seconds / theirs}


def main():
    warnings.simplefilter("ignore")
    fits()
    show("predict_interval", list(map(intervals, SIZES)))
