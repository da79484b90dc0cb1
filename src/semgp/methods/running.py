"""`run`: any method on any problem."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from semgp.engine.budget import Clock, Pacer
from semgp.engine.method import Method, check_whole_number
from semgp.engine.search import COUNTERS, Search
from semgp.formula import Formula
from semgp.kernels.threads import thread_count
from semgp.methods.catalogue import get_method
from semgp.operators.survival import RankThenSpread
from semgp.pareto.areas import holdout_area, paper_hypervolume
from semgp.pareto.dominance import distinct_front
from semgp.problems.base import Problem
from semgp.problems.catalogue import get_problem


@dataclass(frozen=True)
class Result:
    method: Method
    problem: str
    seed: int
    best: Formula
    best_loss: float
    solved: bool | None  # None where the problem has no such notion
    generations: int  # finished; a solved run ends in the generation that solved it
    nodes_evaluated: int
    evaluations: int
    # Trials per crossover, and the share of mates that Algorithm 1 took unchecked.
    mean_trials: float | None
    unchecked_share: float | None
    seconds: float
    interrupted: bool
    # The final population's distinct non-dominated programs, and their two objectives.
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


def run(
    method: str | Method,
    problem: str | Problem,
    seed: int = 0,
    *,
    max_time: float | None = None,
    n_jobs: int | None = None,
    new_split: bool = False,
    **settings: Any,
) -> Result:
    """Run once. `settings` go to `get_method`; `new_split` redraws a 2019 task's halves per seed."""
    check_whole_number("seed", seed, 0, 2**64)
    chosen = get_method(method, **settings)
    task = get_problem(problem, split=seed if new_split else 0)
    search = Search(chosen, task, int(seed), thread_count(n_jobs))
    by_time = max_time is not None and "generations" not in settings
    with Clock(max_time) as clock:
        search.evolve(clock, math.inf if by_time else chosen.generations, lambda: None)
    seconds, members, front = clock.elapsed, search.population, final_front(search)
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


def final_front(search: Search) -> np.ndarray:
    """The slot of the smallest member at each non-dominated point."""
    members = search.population
    by_size = members.sizes[: members.count].argsort(kind="stable")
    return by_size[distinct_front(members.objectives[by_size])]


def _held_out_measures(search: Search, held_out: Problem, front: np.ndarray) -> dict[str, Any]:
    members, rule, own = search.population, search.method.survival, front
    if isinstance(getattr(rule, "rule", rule), RankThenSpread):
        own = np.flatnonzero(members.fitness[: members.count] < 1)
        own = own[np.unique(members.keys[own], return_index=True)[1]]
    slots = np.r_[front[::-1], own]
    limits = {"max_depth": search.method.max_depth, "max_size": search.method.max_size}
    scorer = Method(population_size=max(2, len(slots)), functions=search.method.functions, **limits)
    judge = Search(replace(scorer, crossover_rate=1.0, memory=0), held_out, 0)
    judge.plant([search.program(slot) for slot in slots])
    judge.fill(Pacer(Clock(), 1))
    points = 1 - judge.population.objectives[: len(slots)]
    return {
        "holdout_area": holdout_area(points[: len(front)]),
        "paper_hypervolume": paper_hypervolume(points[len(front) :]),
        "test_points": np.unique(points[len(front) :], axis=0),
    }
