"""Success with 25,000 evaluations and depth 9, beside the 2013 methods and plain restarts."""

import numpy as np
import pandas as pd
from common import show
from joblib import Parallel, delayed

import semgp

PAPER = ["ant", "even-3", "even-4", "even-5", *(f"nguyen-{number}" for number in range(1, 12))]
# These had no part in choosing the methods' settings.
UNSEEN = ["mux-6", "mux-11", "nguyen-12", "keijzer-10", "keijzer-12"]
FAMILIES = {"ant": "semantic-ant", "even": "semantic-boolean", "mux": "semantic-boolean"}


def success(method, problem, runs):
    if method == "semantic":
        method = FAMILIES.get(problem.partition("-")[0], "semantic-real")
    results = (semgp.run(method, problem, seed, max_evaluations=25_000) for seed in range(runs))
    return 100 * np.mean([each.solved for each in results])


def main(runs=100):
    methods, problems = ["gp", "csb", "sis", "restarts", "semantic"], PAPER + UNSEEN
    rates = Parallel(-1)(delayed(success)(m, p, runs) for p in problems for m in methods)
    table = pd.DataFrame(
        np.reshape(rates, (len(problems), -1)), pd.Index(problems, name="problem"), methods
    )
    for reading, left_out in (("in order", "nguyen-11"), ("as printed", "nguyen-3")):
        table.loc[f"mean, rows read {reading}"] = table.loc[PAPER].drop(left_out).mean()
    show("Success, %", table)
