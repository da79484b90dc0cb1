"""Three checks beside the reproduction of the 2019 paper."""

import numpy as np
from common import show
from sklearn.metrics import roc_auc_score

import semgp
from semgp.extend import ClassificationProblem
from semgp.problems.imbalanced import TASKS


def spect_with_the_wrong_label(runs=50):
    """The original file has the label first, so taking its last column gives F22."""
    true = semgp.get_problem("spect")
    halves = [(np.c_[h.y == 0, h.X[:, :-1]], h.X[:, -1] == 1) for h in (true, true.held_out)]
    problem = ClassificationProblem(*halves[0], held_out=halves[1])
    means = {
        method: np.mean(
            [semgp.run(method, problem, seed).paper_hypervolume for seed in range(runs)]
        )
        for method in ("nsga2", "nsga2-sbcdo")
    }
    show("paper_hypervolume on Spect, with F22 as the label", [means])


def effect_of_the_split(splits=10, runs=10):
    rows = []
    for name in TASKS:
        problems = [semgp.get_problem(name, split) for split in range(splits)]
        areas = [
            [semgp.run("nsga2", p, s).paper_hypervolume for s in range(runs)] for p in problems
        ]
        rows.append({"task": name, "range of means": np.ptp(np.mean(areas, axis=1))})
    show(f"nsga2's mean paper_hypervolume over {splits} splits", rows)


def votes(splits=20):
    methods = {name: semgp.get_method(name) for name in ("nsga2", "nsga2-sbcdo")}
    methods["nsga2 without duplicates"] = semgp.get_method("nsga2", remove_duplicates=True)
    rows = []
    for label, method in methods.items():
        scores = []
        for problem in (
            semgp.get_problem(name, split) for name in TASKS for split in range(splits)
        ):
            model = semgp.SymbolicClassifier(method, vote=True, random_state=0)
            outputs = model.fit(problem.X, problem.y).formula_.evaluate(problem.held_out.X)
            scores.append(roc_auc_score(problem.held_out.y, np.nan_to_num(outputs)))
        rows.append({"method": label, "test AUC": np.mean(scores)})
    show("A vote over the training front", rows)


def main():
    spect_with_the_wrong_label()
    effect_of_the_split()
    votes()
