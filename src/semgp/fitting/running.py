"""`run`: any method on any problem."""

import math
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from semgp.auto.method import Auto
from semgp.checks import check_types, check_whole_number
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.evolution import COUNTERS, Evolution
from semgp.engine.members import Members
from semgp.engine.method import Method
from semgp.engine.search import Search
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression
from semgp.fitting.driver import Budget, fit
from semgp.fitting.result import Generation, Result, show_generation
from semgp.formula import Formula
from semgp.geometric.method import Geometric
from semgp.geometric.search import GeometricSearch
from semgp.jit.compile import is_ours
from semgp.jit.threads import thread_count
from semgp.methods.catalogue import get_method
from semgp.objectives.catalogue import objective_of
from semgp.pareto.areas import holdout_area, paper_hypervolume
from semgp.pareto.dominance import distinct_front
from semgp.problems.base import Problem
from semgp.problems.catalogue import get_problem
from semgp.problems.scoring import score_programs
from semgp.problems.table import ClassificationProblem, RegressionProblem
from semgp.settings import Settings

_THRESHOLDS = 500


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
    on_generation: Callable[[Generation], Any] | None = None,
    **settings: Any,
) -> Result:
    """Run once. `settings` go to `get_method`; `new_split` draws the held-out rows by the seed.

    `on_generation` may return a dict of columns for the history, or True to stop the run.
    """
    check_whole_number("seed", seed, 0, 2**64)
    given = {"new_split": new_split, "on_generation": on_generation}
    check_types(given, {"true or false": ["new_split"], "a function": ["on_generation"]})
    chosen, threads = get_method(method, **settings), thread_count(n_jobs)
    task = get_problem(problem, split=seed if new_split else None)
    has_other_end = max_time is not None or "max_evaluations" in settings
    steps = math.inf if has_other_end and "generations" not in settings else chosen.generations
    if isinstance(chosen, Auto):
        if on_generation is not None:
            raise SemgpError("auto has no single population to show to on_generation")
        return _run_auto(chosen, task, seed, threads, Budget(steps, max_time))
    _warn_of_idle_operators(chosen)
    kind: Any = GeometricSearch if isinstance(chosen, Geometric) else Search
    search: Evolution = kind(chosen, task, int(seed), threads)
    with Clock(max_time) as clock:
        search.evolve(
            clock,
            steps,
            partial(show_generation, search, on_generation, set()) if on_generation else bool,
        )
    seconds, best, (front, objectives) = clock.elapsed, search.best(), search.front_of()
    counts = {name: search.count(name) for name in COUNTERS}
    crossovers, choices = counts["crossovers"], counts["mate_choices"]
    return Result(
        method=chosen,
        problem=task.name,
        seed=seed,
        best=Formula(best),
        # On a class the geometric methods minimise the log loss, which is not the problem's.
        best_loss=task.loss_of(best) if kind is GeometricSearch else search.best_loss,
        test_loss=search.test_loss() if task.held_out else None,
        solved=None if task.solved_below is None else search.solved,
        generations=search.generation,
        nodes_evaluated=counts["nodes_evaluated"],
        evaluations=counts["evaluations"],
        mean_trials=1 + counts["extra_trials"] / crossovers if crossovers else None,
        unchecked_share=counts["unchecked_mates"] / choices if choices else None,
        failed_redraws=counts["failed_redraws"],
        seconds=seconds,
        interrupted=clock.interrupted,
        population=search.members(),
        front=list(map(Formula, front)),
        front_objectives=objectives,
        columns=search.history,
        **_held_out_measures(search, best),
    )


def _warn_of_idle_operators(method: Method) -> None:
    for role, reason in method.idle_roles().items():
        if not is_ours((operator := getattr(method, role)).function):
            warnings.warn(f"{operator.title} is never called, because {reason}", stacklevel=3)


def _held_out_measures(search: Evolution, best: Expression) -> dict[str, Any]:
    task, tested = search.problem, search.problem.held_out
    if not (isinstance(task, ClassificationProblem) and isinstance(tested, ClassificationProblem)):
        return {}
    if not isinstance(search, Search):
        return _measures_by_threshold(best, task, tested)
    members, front = search.population, search.front()
    own = np.flatnonzero(members.on_front[: members.count] == 1)
    own = own[np.unique(members.keys[own], return_index=True)[1]] if len(own) else front
    programs = [search.program(slot) for slot in np.r_[front[::-1], own]]
    points = 1 - score_programs(tested, programs, search.primitives, with_cases=False).objectives
    return _measures(points[: len(front)], points[len(front) :])


def _measures_by_threshold(
    formula: Expression, task: ClassificationProblem, tested: ClassificationProblem
) -> dict[str, Any]:
    """The front of rates is one formula under the thresholds that training favours."""
    outputs = task.evaluate([formula])[0]
    levels = np.unique(np.quantile(outputs, np.linspace(0, 1, _THRESHOLDS), method="lower"))
    levels = levels[distinct_front(-task.rates(outputs >= levels[:, None]))[::-1]]
    return _measures(*[tested.rates(tested.evaluate([formula]) >= levels[:, None])] * 2)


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
    measures: dict[str, Any] = {}
    seconds, outputs = time.perf_counter() - started, data.evaluate(found.front)
    even_at, best = objective.link(data.mean), found.front[found.chosen]
    losses, sizes = problem.losses(outputs, even_at), np.array(list(map(len, found.front)))
    if isinstance(tested := problem.held_out, RegressionProblem | ClassificationProblem):
        measures["test_loss"] = float(tested.losses(tested.evaluate([best]), even_at)[0])
        if isinstance(problem, ClassificationProblem) and isinstance(tested, ClassificationProblem):
            measures |= _measures_by_threshold(best, problem, tested)
    points = np.c_[losses, sizes]
    loss, limit = float(losses[found.chosen]), problem.solved_below
    last = {name: int(values[-1]) for name, values in found.history.items() if "eval" in name}
    return Result(
        method=method,
        problem=problem.name,
        seed=seed,
        best=Formula(best),
        best_loss=loss,
        solved=None if limit is None else loss < limit,
        generations=len(found.history.get("generation", ())),
        nodes_evaluated=last.get("nodes_evaluated", 0),
        evaluations=last.get("evaluations", 0),
        seconds=seconds,
        interrupted=found.interrupted,
        front=list(map(Formula, found.front)),
        population=Members(
            losses, points, losses, sizes, points[:, :0], found.front.copy, outputs.copy
        ),
        front_objectives=points,
        columns=found.history,
        **measures,
    )
