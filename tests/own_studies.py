"""A study with code of its own."""

import pandas as pd

OWN_CODE = """
import os
from dataclasses import replace

import numpy as np

import semgp
from semgp.jit.random import random_index
from semgp.operators.interface import selection
from semgp.problems.table import RegressionProblem


@selection
def smaller_of_some(run, mate, size=2):
    best = random_index(run, run.population.count)
    for _ in range(size):
        rival = random_index(run, run.population.count)
        if run.population.sizes[rival] < run.population.sizes[best]:
            best = rival
    return best


def fragile(pool):
    if pool.rng.random() < 0.125:
        raise RuntimeError("no luck")
    return pool.loss


def fatal(pool):
    os._exit(1)


mine = replace(semgp.get_method("gp"), selection=smaller_of_some)
x = np.linspace(-1, 1, 20)
cubic = RegressionProblem(x[:, None], x**3, name="cubic")
"""
OWN_STUDY = """
include = "own.py"
runs = {runs}
problems = ["even-3", "cubic"]
methods = [{methods}]
settings = {{ population_size = {size}, generations = 3 }}
"""


def own_study(folder, methods, runs=3, size=30):
    (folder / "own.py").write_text(OWN_CODE)
    (folder / "study.toml").write_text(OWN_STUDY.format(methods=methods, runs=runs, size=size))
    return folder / "study.toml"


def runs_in(folder):
    return pd.read_csv(folder / "runs.csv").drop(columns="seconds")
