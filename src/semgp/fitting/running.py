"""`run`: any method on any problem, and the `Result` that it returns."""

import math
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from semgp.auto.method import Auto
from semgp.checks import check_types, check_whole_number
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock, Pacer
from semgp.engine.method import Method
from semgp.engine.search import COUNTERS, Search
from semgp.errors import SemgpError
from semgp.fitting.driver import Budget, fit
from semgp.formula import Formula
from semgp.jit.threads import thread_count
from semgp.methods.catalogue import get_method
from semgp.objectives.catalogue import objective_of
from semgp.operators.survival import RankThenSpread
from semgp.pareto.areas import holdout_area, paper_hypervolume
from semgp.pareto.dominance import distinct_front
from semgp.problems.base import Problem
from semgp.problems.catalogue import get_problem
from semgp.problems.table import ClassificationProblem, RegressionProblem
from semgp.settings import Settings

_THRESHOLDS = 500


@dataclass(frozen=True, kw_only=True)
class Result:
    method: Method | Auto
    problem: str
    seed: int
    best: Formula
    best_loss: float
    solved: bool | None  # None where the problem has no such notion
    generations: int  # finished; a solved run ends in the generation that solved it
    nodes_evaluated: int
    evaluations: int
    # Trials per crossover, and the share of mates that Algorithm 1 took unchecked.
    mean_trials: float | None = None
    unchecked_share: float | None = None
    seconds: float
    interrupted: bool
    # The final distinct non-dominated programs, and their two objectives.
    front: list[Formula] = field(repr=False)
    front_objectives: np.ndarray = field(repr=False)
    columns: dict[str, list[float]] = field(repr=False)  # `history` as plain lists
    # For problems with held-out rows. The first measure chooses on those rows, as the paper does.
    paper_hypervolume: float | None = None
    holdout_area: float | None = None
    # Held-out (sensitivity, specificity) of each distinct point of the method's own first front.
    test_points: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def history(self) -> Any:
        """A DataFrame with one row per generation."""
        import pandas as pd

        return pd.DataFrame(self.columns)


def _measures(training_front: np.ndarray, own_front: np.ndarray) -> dict[str, Any]:
    """From test points: the training front's, by rising sensitivity, and the method's own."""
    return {
        "holdout_area": holdout_area(training_front),
        "paper_hypervolume": paper_hypervolume(own_front),
        "test_points": np.unique(own_front, axis=0),
    }


def run(
    method: str | Method | Auto,
    problem: str | Problem,
    seed: int = 0,
    *,
    max_time: float | None = None,
    n_jobs: int | None = None,
    new_split: bool = False,
    **settings: Any,
) -> Result:
    """Run once. `settings` go to `get_method`; `new_split` halves a 2019 task by the seed."""
    check_whole_number("seed", seed, 0, 2**64)
    check_types({"new_split": new_split}, {"true or false": ["new_split"]})
    chosen = get_method(method, **settings)
    task = get_problem(problem, split=seed if new_split else 0)
    steps = (
        math.inf if max_time is not None and "generations" not in settings else chosen.generations
    )
    if isinstance(chosen, Auto):
        return _run_auto(chosen, task, seed, thread_count(n_jobs), Budget(steps, max_time))
    search = Search(chosen, task, int(seed), thread_count(n_jobs))
    with Clock(max_time) as clock:
        search.evolve(clock, steps)
    seconds, members, front = clock.elapsed, search.population, search.front()
    counts = {name: search.count(name) for name in COUNTERS}
    crossovers, choices = counts["crossovers"], counts["mate_choices"]
    return Result(
        method=chosen,
        problem=task.name,
        seed=seed,
        best=Formula(search.expression(search.best_program, search.best_scaling)),
        best_loss=search.best_loss,
        solved=None if task.solved_below is None else search.solved,
        generations=search.generation,
        nodes_evaluated=counts["nodes_evaluated"],
        evaluations=counts["evaluations"],
        mean_trials=1 + counts["extra_trials"] / crossovers if crossovers else None,
        unchecked_share=counts["unchecked_mates"] / choices if choices else None,
        seconds=seconds,
        interrupted=clock.interrupted,
        front=[Formula(search.expression(search.program(i), members.scaling[i])) for i in front],
        front_objectives=members.objectives[front],
        columns=search.history,
        **(_held_out_measures(search, task.held_out, front) if task.held_out else {}),
    )


def _held_out_measures(search: Search, held_out: Problem, front: np.ndarray) -> dict[str, Any]:
    members, rule, own = search.population, search.method.survival, front
    if isinstance(getattr(rule, "rule", rule), RankThenSpread):
        own = np.flatnonzero(members.fitness[: members.count] < 1)
        own = own[np.unique(members.keys[own], return_index=True)[1]]
    slots = np.r_[front[::-1], own]
    scorer = Method(
        population_size=max(2, len(slots)),
        functions=search.method.functions,
        max_depth=search.method.max_depth,
        max_size=search.method.max_size,
        crossover_rate=1.0,
        memory=0,
    )
    scoring = Search(scorer, held_out, 0)
    scoring.plant([search.program(slot) for slot in slots])
    scoring.fill(Pacer(Clock(), 1))
    points = 1 - scoring.population.objectives[: len(slots)]
    return _measures(points[: len(front)], points[len(front) :])


def _run_auto(method: Auto, problem: Problem, seed: int, threads: int, budget: Budget) -> Result:
    """The default search takes a problem's table, so that studies can set it beside the others."""
    if not isinstance(problem, RegressionProblem | ClassificationProblem):
        raise SemgpError(f"auto needs a table of numbers, and {problem.name!r} is not one")
    data, objective = (
        Dataset(problem.X, problem.y, problem.features, problem.weights),
        objective_of(problem),
    )
    started = time.perf_counter()
    found = fit(data, Settings(method, objective, seed, threads), budget)
    seconds, measures, outputs = time.perf_counter() - started, {}, data.evaluate(found.front)
    losses = problem.losses(outputs, even_at=objective.link(data.mean))
    if isinstance(test := problem.held_out, ClassificationProblem):
        assert isinstance(problem, ClassificationProblem)
        # Its front of rates is one formula under the thresholds that training favours.
        chosen = outputs[found.chosen]
        levels = np.unique(np.quantile(chosen, np.linspace(0, 1, _THRESHOLDS), method="lower"))
        levels = levels[distinct_front(-problem.rates(chosen >= levels[:, None]))[::-1]]
        tested = Dataset(test.X, test.y, data.features).evaluate([found.front[found.chosen]])
        measures = _measures(*[test.rates(tested >= levels[:, None])] * 2)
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
