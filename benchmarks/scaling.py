"""How fits scale: with semantics, population, rows, columns, threads and plug-ins."""

import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import best_time, show, synthetic

import semgp
from semgp.extend import (
    RegressionProblem,
    crossover,
    loss,
    mutation,
    primitive,
    random_index,
    random_node,
    random_tree,
    selection,
    splice,
    subtree,
)
from semgp.methods.catalogue import METHODS


def mean_seconds(method, problem, seeds=10, **settings):
    settings |= {"stop_when_solved": False}
    semgp.run(method, problem, **settings | {"generations": 1})
    return np.mean([semgp.run(method, problem, seed, **settings).seconds for seed in range(seeds)])


def cost_of_semantics():
    rows = []
    for problem in ("ant", "even-5", "nguyen-4", "nguyen-12"):
        plain = mean_seconds("gp", problem, 30)
        ratios = {name: mean_seconds(name, problem, 30) / plain for name in ("sis", "csb")}
        rows.append({"problem": problem, "gp seconds": plain} | ratios)
    show("Time, as a multiple of gp's", rows)
    rows = []
    for problem in ("ion", "yeast1", "abal2"):
        for name in ("nsga2", "spea2"):
            plain = mean_seconds(name, problem)
            forms = {
                f: mean_seconds(name + f, problem) / plain for f in ("-sbcd", "-sbcdo", "-ssc")
            }
            rows.append({"problem": problem, "method": name, "seconds": plain} | forms)
    show("Time, as a multiple of the plain method's", rows)


def population():
    X, y = synthetic(500, 6)
    rows = []
    for name in (*METHODS, "auto"):
        kind, target = semgp.SymbolicRegressor, y
        if name.startswith(("nsga2", "spea2")):
            kind, target = semgp.SymbolicClassifier, y > np.quantile(y, 0.85)
        sizes, generations = (
            ((10, 100, 200, 2000), 2) if name == "auto" else ((100, 1000, 2000, 20_000), 10)
        )
        models = [
            kind(name, population_size=n, generations=generations, random_state=0) for n in sizes
        ]
        seconds = [best_time(partial(model.fit, X, target), 1, 0.2) for model in models]
        small, large = seconds[1] / seconds[0], seconds[3] / seconds[2]
        rows.append({"method": name, "100 to 1,000": small, "2,000 to 20,000": large})
    show("Time for ten times the population (auto: a tenth of these sizes)", rows)


_LONG_FIT = """
import resource, sys, time, semgp
from common import synthetic
X, y = synthetic(int(sys.argv[1]), int(sys.argv[2]))
model = semgp.SymbolicRegressor(random_state=0)
semgp.SymbolicRegressor(generations=2, random_state=0).fit(X[:300], y[:300])
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
before, started = resident(), time.perf_counter()
model.fit(X, y)
seconds = time.perf_counter() - started
extra = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) - before
print(seconds, model.score(*synthetic(100_000, X.shape[1], 1)), extra / 2**20, extra / X.nbytes)
"""


def table_size():
    rows, names = [], ("seconds", "test R²", "extra MiB", "extra memory / data")
    shapes = [(10**power, 20) for power in range(2, 8)] + [(2000, 2), (2000, 100), (2000, 500)]
    for shape in shapes:
        command = [sys.executable, "-c", _LONG_FIT, *map(str, shape)]
        found = map(float, subprocess.check_output(command, cwd=Path(__file__).parent).split())
        rows.append({"rows": shape[0], "columns": shape[1], **dict(zip(names, found, strict=True))})
    show("The default fit on Friedman's function, where the best R² is 0.96", rows, 4)


def threads():
    rows = []
    for count, columns in ((200, 5), (100_000, 20)):
        X, y = synthetic(count, columns)
        formulas = semgp.SymbolicRegressor(generations=2, random_state=0).fit(X, y).front_.formula
        formulas = [semgp.Formula.parse(text) for text in formulas] * 10
        rare, few = y > np.quantile(y, 0.9), {"generations": 30, "random_state": 0}
        jobs = {
            "evaluate": lambda n, X=X, formulas=formulas: semgp.evaluate(formulas, X, n),
            "auto": lambda n, X=X, y=y: semgp.SymbolicRegressor(n_jobs=n, random_state=0).fit(X, y),
        }
        for name in ("generational", "nsga2-sbcdo", "sis"):
            jobs[name] = lambda n, name=name, X=X, rare=rare, few=few: semgp.SymbolicClassifier(
                name, n_jobs=n, **few
            ).fit(X, rare)
        row = {"rows": count}
        for name, job in jobs.items():
            one, two = (best_time(lambda n=n, job=job: job(n), 1, 1.0) for n in (1, 2))
            row[name] = one / two
        rows.append(row)
    show("Speed on two threads, as a multiple of one", rows)


@selection
def my_tournament(run, mate):
    best = random_index(run, run.population.count)
    for _ in range(4):
        rival = random_index(run, run.population.count)
        if run.population.fitness[rival] < run.population.fitness[best]:
            best = rival
    return best


@crossover
def my_crossover(run, mother, father):
    i, j = random_node(run, mother, 0.9), random_node(run, father, 0.9)
    return splice(mother, i, subtree(father, j)), splice(father, j, subtree(mother, i))


@mutation
def my_mutation(run, parent):
    return splice(parent, random_index(run, len(parent)), random_tree(run, 4, 0.5, 0.5))


def my_survival(pool):
    scores = pool.loss.copy()
    scores[np.argsort(scores[: pool.parents])[1:]] = np.inf
    return scores


@primitive
def my_exp(a):
    return np.exp(a)


@loss
def my_squared(prediction, target):
    return (prediction - target) ** 2


def plug_ins():
    X, y = synthetic(1000, 6)
    method = semgp.get_method("generational", mutation="subtree_mutation", generations=30)

    def problem(last="exp", chosen="squared"):
        functions = ["add", "sub", "mul", "div", last]
        return RegressionProblem(X, y, functions=functions, loss=chosen, scaled=True, dtype="f4")

    own = {"selection": my_tournament, "crossover": my_crossover}
    own |= {"mutation": my_mutation, "survival": my_survival}
    runs = {role: (replace(method, **{role: each}), problem()) for role, each in own.items()}
    runs |= {"primitive": (method, problem(my_exp)), "loss": (method, problem(chosen=my_squared))}
    plain = mean_seconds(method, problem())
    ratios = {role: mean_seconds(*each) / plain for role, each in runs.items()}
    show("Time with one's own part, as a multiple of the built-in's", [ratios])


def steady_memory():
    import resource

    X, y = synthetic(1000, 6)
    rows = []
    for name in ("auto", "nsga2-sbcdo"):
        sizes, started = {}, time.perf_counter()

        def note(share, text, sizes=sizes, started=started):
            with open("/proc/self/statm") as file:
                resident = int(file.read().split()[1]) * resource.getpagesize()
            sizes[10 * round((time.perf_counter() - started) / 10)] = resident / 2**20

        semgp.SymbolicRegressor(name, max_time=30).fit(X, y, on_progress=note)
        rows.append({"method": name} | {f"{at} s": size for at, size in sizes.items()})
    show("Resident MiB during a long fit", rows, 4)


def main():
    for job in (cost_of_semantics, population, table_size, threads, plug_ins, steady_memory):
        job()
