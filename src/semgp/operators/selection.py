"""Tournaments. `mate` is the first parent's index, or -1 while that is being chosen."""

import math
from typing import Any

import numpy as np

from semgp.jit.compile import inlined, inner
from semgp.jit.random import random_index
from semgp.operators.interface import differ, selection

_SIZE = {"size": (1, 1_000_000)}


@inlined
def _contest(run: Any, size: int, sign: float) -> int:
    fitness, count = run.population.fitness, run.population.count
    best = random_index(run, count)
    for _ in range(size - 1):
        rival = random_index(run, count)
        best = rival if sign * fitness[np.uint64(rival)] < sign * fitness[np.uint64(best)] else best
    return best


@selection(limits=_SIZE)
def tournament(run: Any, mate: int, size: int = 7) -> int:
    return _contest(run, size, 1.0)


@selection(limits=_SIZE)
def negative_tournament(run: Any, mate: int, size: int = 7) -> int:
    """The loser, whom a child replaces in a steady-state search."""
    return _contest(run, size, -1.0)


@selection(needs=("semantics",), limits=_SIZE)
def semantic_tournament(run: Any, mate: int, size: int = 7) -> int:
    """Algorithm 1 of the 2013 paper, as printed: the first `best` is not checked."""
    if mate < 0:
        return _contest(run, size, 1.0)
    fitness, semantics = run.population.fitness, run.population.semantics
    best, unchecked = random_index(run, run.population.count), 1
    for _ in range(size):
        rival = random_index(run, run.population.count)
        # The paper nests these two tests the other way round; the cheap one goes first here.
        if fitness[rival] < fitness[best] and differ(run, semantics[mate], semantics[rival]):
            best, unchecked = rival, 0
    run.mate_choices += 1
    run.unchecked_mates += unchecked
    return best


@inner
def signed_rank_p(a: np.ndarray, b: np.ndarray) -> float:
    """Wilcoxon's two-sided p-value by the normal approximation, with zeros dropped."""
    gaps, count = np.empty(len(a), np.float64), 0
    for case in range(len(a)):
        gaps[count] = np.float64(a[case]) - b[case]
        count += abs(gaps[count]) > 0
    order = np.argsort(np.abs(gaps[:count]))
    signed = variance = 0.0
    first = 0
    for last in range(count):
        if last + 1 == count or abs(gaps[order[last + 1]]) != abs(gaps[order[last]]):
            rank = 1 + (first + last) / 2
            for tied in order[first : last + 1]:
                signed += math.copysign(rank, gaps[tied])
                variance += rank * rank
            first = last + 1
    return math.erfc(abs(signed) / math.sqrt(2 * variance)) if count else 1.0


@selection(needs=("errors",), limits=_SIZE | {"alpha": (0, 1)})
def statistical_tournament(run: Any, mate: int, size: int = 7, alpha: float = 0.05) -> int:
    """TS-S: the fitter wins if their errors differ significantly, and otherwise the smaller."""
    members = run.population
    best = random_index(run, members.count)
    for _ in range(size - 1):
        rival = random_index(run, members.count)
        wins = members.fitness[rival] < members.fitness[best]
        smaller = members.sizes[rival] < members.sizes[best]
        defined = members.loss[rival] < np.inf and members.loss[best] < np.inf
        if wins != smaller and defined:  # only then can the test change the outcome
            if signed_rank_p(members.errors[best], members.errors[rival]) >= alpha:
                wins = smaller
        best = rival if wins else best
    return best
