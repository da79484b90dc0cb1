"""Whole fits beside Operon, gplearn and DEAP, at equal settings and on one thread."""

import operator
import random
import time
import warnings

import numpy as np
from common import show, synthetic
from sklearn.metrics import r2_score

import semgp
from semgp.problems.imbalanced import load_task

FUNCTIONS = "add", "sub", "mul", "div"
SEEDS = range(5)


def timed(make, X, y, seeds):
    """Mean seconds and mean training R² over the seeds."""
    seconds, scores = [], []
    for seed in seeds:
        started = time.perf_counter()
        model = make(seed).fit(X, y)
        seconds.append(time.perf_counter() - started)
        scores.append(r2_score(y, np.ravel(model.predict(X))))
    return np.mean(seconds), np.mean(scores)


def our_generational(seed):
    shape = {"population_size": 1000, "generations": 100, "max_size": 54}  # 50, and the scaling
    return semgp.SymbolicRegressor("generational", functions=FUNCTIONS, random_state=seed, **shape)


def operon(seed):
    from pyoperon.sklearn import SymbolicRegressor

    symbols = ",".join([*FUNCTIONS, "constant", "variable"])
    shape = {"population_size": 1000, "generations": 100, "max_length": 50}
    return SymbolicRegressor(symbols, n_threads=1, random_state=seed, **shape)


def gplearn(seed):
    from gplearn.genetic import SymbolicRegressor

    shape = {"population_size": 1000, "generations": 100, "tournament_size": 5}
    return SymbolicRegressor(function_set=FUNCTIONS, metric="mse", random_state=seed, **shape)


def generational(with_gplearn=True):
    rows = []
    for count in (200, 1000, 4000):
        X, y = synthetic(count, 10, dtype=np.float32)
        X, y = np.asfortranarray(X), y.astype(np.float32)
        our_generational(0).fit(X, y)
        seconds, score = timed(our_generational, X, y, SEEDS)
        their_seconds, their_score = timed(operon, X, y, SEEDS)
        row = {"rows": count, "seconds": seconds, "times Operon": their_seconds / seconds}
        row |= {"R²": score, "Operon's R²": their_score}
        if with_gplearn:
            row["times gplearn"] = timed(gplearn, X, y, SEEDS[:1])[0] / seconds
        rows.append(row)
    show("generational, 1,000 x 100, 50 nodes", rows)


def deap_nsga2(X, y, seed):
    """The 2019 settings, with NumPy primitives."""
    from deap import algorithms, base, creator, gp, tools

    primitives = gp.PrimitiveSet("main", X.shape[1])
    for function in (np.add, np.subtract, np.multiply):
        primitives.addPrimitive(function, 2)
    primitives.addPrimitive(lambda a, b: np.where(b == 0, a, a / b), 2, name="pdiv")
    creator.create("Rates", base.Fitness, weights=(1.0, 1.0))
    creator.create("Tree", gp.PrimitiveTree, fitness=creator.Rates)
    columns, toolbox = list(np.ascontiguousarray(X.T)), base.Toolbox()
    toolbox.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    grow = lambda pset, type_: gp.genGrow(pset, 0, 4)  # noqa: E731
    toolbox.register("mutate", gp.mutUniform, expr=grow, pset=primitives)
    for name in ("mate", "mutate"):
        toolbox.decorate(name, gp.staticLimit(operator.attrgetter("height"), 8))

    def scored(trees):
        for tree in trees:
            positive = gp.compile(tree, primitives)(*columns) >= 0
            tree.fitness.values = positive[y].mean(), 1 - positive[~y].mean()
        return trees

    random.seed(seed)
    trees = [creator.Tree(gp.genHalfAndHalf(primitives, 1, 5)) for _ in range(500)]
    population = tools.selNSGA2(scored(trees), 500)
    for _ in range(50):
        # selNSGA2 returns the best first, so the lowest of seven places wins a tournament.
        parents = [population[min(random.choices(range(500), k=7))] for _ in range(500)]
        children = scored(algorithms.varOr(parents, toolbox, 500, 0.6, 0.4))
        population = tools.selNSGA2(population + children, 500)


def nsga2(with_deap=True):
    rows, (_, yeast, rare) = [], load_task("yeast1")
    taken = np.random.default_rng(0).permutation(len(rare))
    tables = [(yeast[taken[:count]], rare[taken[:count]]) for count in (200, 988)]
    for count in (10_000, 100_000):
        X, y = synthetic(count, 8)
        tables.append((X, y > np.quantile(y, 0.9)))
    for X, y in tables:
        times = []
        for seed in (0, *SEEDS):
            started = time.perf_counter()
            semgp.SymbolicClassifier("nsga2", random_state=seed).fit(X, y)
            times.append(time.perf_counter() - started)
        rows.append({"rows": len(y), "seconds": np.mean(times[1:])})
        if with_deap:
            started = time.perf_counter()
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                deap_nsga2(X, y, 0)
            rows[-1]["times DEAP"] = (time.perf_counter() - started) / rows[-1]["seconds"]
    show("nsga2 at the 2019 settings", rows)


def main():
    generational()
    nsga2()
