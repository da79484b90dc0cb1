"""Running the default search on a problem, so that studies can set it beside other methods."""

import time
from typing import Any

import numpy as np

from semgp.errors import SemgpError
from semgp.evaluation.batch import evaluate_columns
from semgp.evaluation.losses import losses_of
from semgp.formula import Formula
from semgp.methods.auto.portfolio import auto_search
from semgp.methods.auto.settings import Auto
from semgp.methods.request import Request
from semgp.methods.result import Result, held_out_measures
from semgp.pareto.dominance import distinct_front
from semgp.problems.base import Problem
from semgp.problems.table import RegressionProblem, TableProblem


def _rates(outputs: np.ndarray, problem: TableProblem, thresholds: np.ndarray) -> np.ndarray:
    """(sensitivity, specificity) at each threshold."""
    raised, rare = outputs >= thresholds[:, None], problem.weights * problem.y
    common = problem.weights - rare
    return np.c_[raised @ rare / rare.sum(), ~raised @ common / common.sum()]


def run_auto(method: Auto, problem: Problem, seed: int, **options: Any) -> Result:
    if not isinstance(problem, TableProblem):
        raise SemgpError(f"auto needs a table of numbers, and {problem.name!r} is not one")
    numeric = isinstance(problem, RegressionProblem)
    options |= {"loss": problem.loss} if isinstance(problem, RegressionProblem) else {}
    task: Any = "regression" if numeric else "classification"
    started, table = time.perf_counter(), (problem.X, problem.y, problem.features)
    found = auto_search(Request(*table, task, seed, problem.weights, method, **options))
    seconds, measures = time.perf_counter() - started, {}
    outputs = evaluate_columns(found.front, problem.features, problem.X)
    if isinstance(problem, RegressionProblem):
        losses = losses_of(problem.loss, outputs, problem.y) @ problem.weights
    else:  # the outputs are log-odds, and the base rate weighs the two classes equally
        level = np.log([problem.weights @ problem.y / (problem.weights @ (1 - problem.y))])
        losses = np.array([1 - _rates(each, problem, level).mean() for each in outputs])
    if isinstance(test := problem.held_out, TableProblem):
        # Its front of rates is one formula under the thresholds that training favours.
        levels = np.unique(
            np.quantile(outputs[found.chosen], np.linspace(0, 1, 500), method="lower")
        )
        levels = levels[distinct_front(-_rates(outputs[found.chosen], problem, levels))[::-1]]
        tested = evaluate_columns([found.front[found.chosen]], problem.features, test.X)[0]
        measures = held_out_measures(*[_rates(tested, test, levels)] * 2)
    loss, limit = float(losses[found.chosen]), problem.solved_below
    last = {name: int(values[-1]) for name, values in found.history.items() if "eval" in name}
    return Result(
        method=method,
        problem=problem.name,
        seed=seed,
        best=Formula(found.front[found.chosen]),
        best_loss=loss,
        solved=None if limit is None else loss < limit,
        generations=len(found.history.get("generation", ())),
        nodes_evaluated=last.get("nodes_evaluated", 0),
        evaluations=last.get("evaluations", 0),
        seconds=seconds,
        interrupted=found.interrupted,
        front=list(map(Formula, found.front)),
        front_objectives=np.c_[losses, list(map(len, found.front))],
        columns=found.history,
        **measures,
    )
