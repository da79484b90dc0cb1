"""Levenberg-Marquardt on the constants inside terms, and the check against poles."""

from typing import Any

import numpy as np

from semgp.evaluation.derivatives import differentiate
from semgp.evaluation.intervals import range_of
from semgp.evaluation.least_squares import dot
from semgp.expressions.nodes import constant, is_constant, value_of
from semgp.jit.compile import inner, noinline
from semgp.jit.memory import pointer
from semgp.terms.sums import (
    SPARE,
    assess,
    centre_into,
    nats,
    put_term,
    refit,
    row_of,
    solve,
    standardise,
    term_of,
)

_MAX_EXPONENT = 12


@noinline
def is_tame(total: Any, program: np.ndarray) -> bool:
    """Whether a term is defined all over the box, and stays near what it gives on the rows."""
    if total.reach == 0:
        return True
    for place in range(1, len(program)):
        # A huge power magnifies float32's rounding, and no one could read it.
        if program[place] == total.power and is_constant(program[place - 1]):
            if abs(value_of(program[place - 1])) > _MAX_EXPONENT:
                return False
    low, high = range_of(total.machine.loops, program, total.box, total.grid, total.ranges)
    centred = row_of(total.vectors, SPARE)
    spread = standardise(total, program, centred)[1]
    least = most = fourth_powers = 0.0
    for i in range(total.rows):
        value = centred[i] / spread
        least, most = value if value < least else least, value if value > most else most
        fourth_powers += value * value * value * value
    # A term that varies on a handful of rows fits their noise, and is wild just beyond them.
    is_supported = len(program) == 1 or total.rows * total.rows >= total.support * fourth_powers
    return is_supported and high - low <= total.reach * spread * (most - least)


@inner
def _add_derivatives(total: Any, places: np.ndarray) -> int:
    """Append a column per inner constant, and note its (term, node, bits) in `places`."""
    found, count = 0, total.machine.count
    priors = pointer(total.priors, np.float32)
    for term in range(total.fixed, total.count):
        program, traced = term_of(total, term), False
        for node in range(len(program)):
            if is_constant(program[node]) and found < len(places):
                if not traced:
                    weight = total.beta[term] / total.spreads[term]
                    traced = differentiate(total.machine, total.tape, program, weight) != 0
                slope = pointer(total.tape.gradients[node], np.float32)
                # Centred, as the term's own column will be after the step.
                mean = dot(slope, priors, count) / total.rows
                column = row_of(total.columns, total.count + found)
                if 0 < centre_into(column, slope, mean, 1.0, priors, count) < np.inf:
                    places[found, 0], places[found, 1], places[found, 2] = term, node, program[node]
                    found += 1
    return found


@inner
def _move(total: Any, places: np.ndarray, share: float) -> bool:
    """Set the constants and weights to their saved values plus `share` of the step."""
    step, saved, sound = total.steps[2], total.steps[3], True
    for at in range(len(places)):
        term = places[at, 0]
        change = share * step[total.count + at] if share else 0.0
        total.terms[term, places[at, 1]] = constant(value_of(places[at, 2]) + change)
        if at + 1 == len(places) or places[at + 1, 0] != term:
            sound &= put_term(total, term, term_of(total, term))
    for term in range(total.count):
        total.beta[term] = saved[term]
    return sound


@noinline
def tune(total: Any, steps: int, best: float) -> float:
    """Improve on the deviance `best`, and return the new one."""
    places, damping = np.empty((len(total.columns) - total.count, 3), np.int64), 1e-3
    for _ in range(steps):
        moving = places[: _add_derivatives(total, places)]
        if len(moving) == 0:
            return best
        solve(total, total.count + len(moving), damping)
        for column in range(total.count + len(moving)):
            total.steps[2, column], total.steps[3, column] = (
                total.steps[0, column],
                total.beta[column],
            )
        found = np.inf
        for share in (1.0, 0.3):
            found = refit(total) if _move(total, moving, share) else np.inf
            for at in range(len(moving) if found < best else 0):
                if at == 0 or moving[at - 1, 0] != moving[at, 0]:
                    found = found if is_tame(total, term_of(total, moving[at, 0])) else np.inf
            if found < best:
                damping = max(damping * (0.2 if share == 1 else 2.0), 1e-6)
                break
        if found < best:
            gain, best = nats(total, best) - nats(total, found), found
            if gain < 0.2:
                break
        else:
            _move(total, moving, 0.0)
            assess(total)
            damping *= 30
            if damping > 10:
                break
    solve(total, total.count, 0.0)
    return best
