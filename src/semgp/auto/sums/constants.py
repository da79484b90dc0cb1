"""Fitting the constants inside a sum's terms, with its weights refitted after each step."""

from typing import Any

import numpy as np

from semgp.auto.sums.guards import passes_guards
from semgp.auto.sums.state import (
    assess,
    centre_into,
    mixed,
    put_term,
    refit,
    row_of,
    solve_weights,
    term_of,
    write_equations,
)
from semgp.auto.tuning import LEAST_TUNING_DAMPING, TUNING_DAMPING, TUNING_TOLERANCE
from semgp.evaluation.derivatives import differentiate
from semgp.evaluation.least_squares import dot, levenberg_marquardt
from semgp.expressions.nodes import constant, is_constant, value_of
from semgp.jit.compile import inner, noinline
from semgp.jit.memory import pointer
from semgp.objectives.score import nats


@inner
def _linearise(total: Any) -> int:
    """Append a column of derivatives for each inner constant, and list it in `tuned`."""
    tuned, found, count = total.tuned, 0, total.machine.count
    sample_weights, places = (
        pointer(total.sample_weights, np.float32),
        np.empty(len(tuned), np.int64),
    )
    free = total.count - total.fixed
    for turn in range(free):
        term = total.fixed + (total.first_tuned - total.fixed + turn) % free
        program, wanted = term_of(total, term), 0
        for node in range(len(program)):
            if is_constant(program[node]) and found + wanted < len(tuned):
                places[wanted] = node
                wanted += 1
        if wanted:
            weight = total.beta[term] / total.spreads[term]
            differentiate(total.machine, total.tape, program, places[:wanted], weight)
        for node in places[:wanted]:
            slope = pointer(mixed(total, total.tape.gradients[node]), np.float32)
            # Centred, as the term's own column will be after the step.
            mean = dot(slope, sample_weights, count) / total.rows
            column = row_of(total.columns, total.count + found)
            if 0 < centre_into(column, slope, mean, 1.0, sample_weights, count) < np.inf:
                tuned[found, 0], tuned[found, 1], tuned[found, 2] = term, node, program[node]
                found += 1
    total.tuned_count = found
    for term in range(total.count):
        total.scratch[0, term] = total.beta[term]
    write_equations(total, total.count + found, total.tuning_equations)
    return total.count + found


@noinline
def _move(total: Any, share: float, to_beat: float) -> float:
    tuned, step, sound = total.tuned[: total.tuned_count], total.tuning_equations.step, True
    for at in range(len(tuned)):
        term = tuned[at, 0]
        change = share * step[total.count + at] if share else 0.0
        total.terms[term, tuned[at, 1]] = constant(value_of(tuned[at, 2]) + change)
        if at + 1 == len(tuned) or tuned[at + 1, 0] != term:
            sound &= put_term(total, term, term_of(total, term))
    for term in range(total.count):
        total.beta[term] = total.scratch[0, term]
    if share == 0:
        return assess(total)
    found = refit(total) if sound else np.inf
    for at in range(len(tuned) if found < to_beat else 0):
        is_new_term = at == 0 or tuned[at - 1, 0] != tuned[at, 0]
        term = tuned[at, 0]
        if is_new_term and not passes_guards(total, term_of(total, term), total.beta[term]):
            return np.inf
    return found


@inner
def _is_settled(total: Any, before: float, after: float) -> bool:
    return 0 <= nats(total.score, before) - nats(total.score, after) < TUNING_TOLERANCE


_minimise = levenberg_marquardt(
    _linearise, _move, _is_settled, TUNING_DAMPING, LEAST_TUNING_DAMPING
)


@noinline
def tune(total: Any, steps: int, deviance: float) -> float:
    """Improve on `deviance`, and return the new one."""
    deviance = _minimise(total, total.tuning_equations, steps, deviance)
    solve_weights(total)
    return deviance
