"""Fitting a shape's constants from many starts, each drawn to suit what the constant acts on."""

import math
from typing import Any

import numpy as np

from semgp.auto.enumeration.shapes import (
    CEILING,
    CENTRE,
    FREQUENCY,
    KEPT,
    MATCH,
    PHASE,
    POWER,
    RATE,
    WEIGHT,
)
from semgp.auto.tuning import (
    FREQUENCY_STARTS,
    JITTER,
    MOST_STARTS,
    SHAPE_STEPS,
    STARTS_PER_CONSTANT,
)
from semgp.evaluation.machine import execute
from semgp.expressions.nodes import constant, subtree_start
from semgp.jit.compile import inner, kernel, noinline
from semgp.jit.memory import copy_bytes, pointer, start_of
from semgp.jit.random import random_index, random_unit, seed_stream
from semgp.jit.structs import Struct
from semgp.objectives.constants import minimise, solve_linear


class Draws(Struct):
    stream: int
    seed: int
    rows: int


@inner
def _outputs(job: Any, root: int) -> Any:
    start = subtree_start(job.program, root)
    return pointer(execute(job.machine, job.program[start : root + 1]), np.float64)


@noinline
def _draw(job: Any, draws: Any, place: int, role: int) -> float:
    """A start for the constant at `place`, given the constants before it."""
    jitter, chance = math.exp(JITTER * (2 * random_unit(draws) - 1)), random_unit(draws)
    if role == POWER:
        return jitter if chance < 0.5 else -jitter
    if role == PHASE:
        return math.pi * chance
    row, other_row = random_index(draws, draws.rows), random_index(draws, draws.rows)
    values = _outputs(job, place - 1)
    value, other, low, high = values[row], values[other_row], np.inf, -np.inf
    for i in range(draws.rows):
        low, high = min(low, values[i]), max(high, values[i])
    if role == RATE:
        return (-jitter if chance < 0.6 else jitter) / (abs(value - other) or high - low)
    if role == CENTRE:
        return -value + (value - other) * chance / draws.rows
    if role == FREQUENCY:  # from half a cycle to about two rows a cycle
        return math.pi * (1 + (draws.rows - 1) * chance * random_unit(draws)) / (high - low)
    if role == MATCH:
        before = _outputs(job, subtree_start(job.program, place - 1) - 1)[row]
        return (jitter if chance < 0.75 else -jitter) * abs(before / value)
    # A shift keeps the sum clear of zero: on the scale of the values, or just past their ends.
    gap = 0.2 * jitter * jitter * (high - low)
    if role == CEILING or chance < 0.25:
        return -high - gap
    return gap - low if chance < 0.5 or low < 0 else jitter * value


@kernel
def fit_shapes(
    job: Any, draws: Any, words: Any, roles: Any, ends: Any, first: int, deviances: Any
) -> None:
    """Fit the shapes that end at `ends` within `words`, and write their constants there.

    `roles` runs beside `words`. `first` numbers the first shape, and so seeds the draws.
    """
    job.machine.columns, start = start_of(job.tiles[0]), 0
    best_start = np.empty(len(job.program), np.int64)
    for shape, end in enumerate(ends):
        size = job.size = end - start
        copy_bytes(start_of(job.program), start_of(words[start:]), 8 * size)
        job.free_count = job.linear_count = drawn = 0
        starts = 1
        for place in range(size):
            role = roles[start + place]
            if role:
                job.free[job.free_count], job.linear[job.linear_count] = place, place
                job.free_count += 1
                job.linear_count += role == WEIGHT
            if role and role != WEIGHT and role != KEPT:
                starts *= FREQUENCY_STARTS if role == FREQUENCY else STARTS_PER_CONSTANT
                drawn += 1
        seed_stream(draws, draws.seed, 0, first + shape)
        deviances[shape] = np.inf
        for _ in range(1 + (drawn > 1)):  # a second try finds a basin that the first missed
            least = np.inf
            for _ in range(min(starts, MOST_STARTS)):
                for place in job.free[: job.free_count]:
                    role = roles[start + place]
                    if role == KEPT:
                        job.program[place] = words[start + place]
                    elif role != WEIGHT:
                        job.program[place] = constant(_draw(job, draws, place, role))
                deviance = solve_linear(job)
                if deviance < least:
                    least = deviance
                    copy_bytes(start_of(best_start), start_of(job.program), 8 * size)
            if least < np.inf and job.free_count > job.linear_count:
                copy_bytes(start_of(job.program), start_of(best_start), 8 * size)
                least = minimise(job, job.equations, SHAPE_STEPS, least)
            if least < deviances[shape]:
                deviances[shape] = least
                copy_bytes(start_of(words[start:]), start_of(job.program), 8 * size)
        start = end
