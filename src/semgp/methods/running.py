"""`run`: any method on any problem."""

import math
from typing import Any

import numpy as np

from semgp.engine.budget import Clock, Pacer
from semgp.engine.method import Method, check_whole_number
from semgp.engine.search import COUNTERS, Search
from semgp.formula import Formula
from semgp.jit.threads import thread_count
from semgp.methods.auto.on_problem import run_auto
from semgp.methods.auto.settings import Auto
from semgp.methods.catalogue import get_method
from semgp.methods.result import Result, held_out_measures
from semgp.operators.survival import RankThenSpread
from semgp.problems.base import Problem
from semgp.problems.catalogue import get_problem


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
    chosen = get_method(method, **settings)
    task = get_problem(problem, split=seed if new_split else 0)
    by_time = max_time is not None and "generations" not in settings
    if isinstance(chosen, Auto):
        rounds = None if by_time else chosen.generations
        return run_auto(chosen, task, seed, max_time=max_time, n_jobs=n_jobs, generations=rounds)
    search = Search(chosen, task, int(seed), thread_count(n_jobs))
    with Clock(max_time) as clock:
        search.evolve(clock, math.inf if by_time else chosen.generations, lambda: None)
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
    judge = Search(scorer, held_out, 0)
    judge.plant([search.program(slot) for slot in slots])
    judge.fill(Pacer(Clock(), 1))
    points = 1 - judge.population.objectives[: len(slots)]
    return held_out_measures(points[: len(front)], points[len(front) :])
