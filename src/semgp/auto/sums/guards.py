"""The guards that keep wild terms out of a sum."""

from typing import Any

import numpy as np
from numba import types

from semgp.auto.sums.state import PLUS, SPARE, TIMES, Guards, Sum, row_of, standardise, term_of
from semgp.auto.tuning import (
    LARGEST_EXPONENT,
    LAW_LIKE,
    MOST_SUM_CYCLES,
    MOST_TABLE_USES,
)
from semgp.evaluation.intervals import range_of
from semgp.evaluation.slopes import slope_of
from semgp.expressions.nodes import PROGRAM, arity, index_of, is_constant, subtree, value_of
from semgp.jit.compile import entry_of, inner, noinline
from semgp.jit.memory import pointer
from semgp.jit.plugins import caller
from semgp.objectives.score import LEAST_SINE_GAIN, nats

_EITHER, _NEITHER = 0, 2
_SIGN = types.int64(Sum._numba_type_, PROGRAM)
_BENDS = types.boolean(Guards._numba_type_, PROGRAM)
_OVERUSES = types.boolean(Sum._numba_type_, PROGRAM, types.int64)
_call_sign, _call_bends, _call_overuses = map(caller, (_SIGN, _BENDS, _OVERUSES))


def compile_checks(guards: Guards) -> None:
    """Only those that these guards need, since they would add much to the first fit ever."""
    if guards.most_columns or len(guards.monotone):
        guards.allowed_sign = entry_of(_allowed_sign, _SIGN)
    if len(guards.is_table):
        guards.bends_a_table = entry_of(_bends_a_table, _BENDS)
        guards.overuses_a_table = entry_of(_overuses_a_table, _OVERUSES)


@inner
def _allowed_sign(total: Any, program: np.ndarray) -> int:
    """That of a weight under which the term keeps to the user's constraints."""
    guards, sign, columns = total.guards, _EITHER, 0
    for place in range(len(program) if guards.most_columns else 0):
        if arity(program[place]) == 0 and not is_constant(program[place]):
            own, is_new = guards.column_of[index_of(program[place])], True
            for node in program[:place]:
                if arity(node) == 0 and not is_constant(node):
                    is_new &= guards.column_of[index_of(node)] != own
            columns += is_new
    if columns > guards.most_columns:
        return _NEITHER
    for at in range(len(guards.monotone)):
        low, high = slope_of(total.slope_rules, program, guards.box, guards.monotone[at, 0])
        if low != 0 or high != 0:
            wanted = guards.monotone[at, 1] * (1 if low >= 0 else -1)
            if not (low >= 0 or high <= 0) or sign == -wanted:
                return _NEITHER
            sign = wanted
    return sign


@inner
def is_forbidden(total: Any, program: np.ndarray, weight: float) -> bool:
    check = total.guards.allowed_sign
    sign = _call_sign(check, (total, program)) if check else _EITHER
    return sign == _NEITHER or sign * weight < 0


@inner
def _bends_a_table(guards: Any, program: np.ndarray) -> bool:
    """Any function of one table is just another table, and far harder to read."""
    for root in range(len(program)):
        table, count = 0, 0
        for node in subtree(program, root) if arity(program[root]) else program[:0]:
            if arity(node) == 0 and not is_constant(node):
                is_same = guards.is_table[index_of(node)] and table in (0, node)
                table, count = node if is_same else -1, count + 1
        is_linear = count == 1 and program[root] in (PLUS, TIMES, guards.minus)
        if table > 0 and not is_linear:
            return True
    return False


@inner
def _overuses_a_table(total: Any, program: np.ndarray, replaced: int) -> bool:
    """Were it to take the place of that term. A reader must look a table up at each use."""
    for node in program:
        if arity(node) == 0 and not is_constant(node) and total.guards.is_table[index_of(node)]:
            uses = 0
            for term in range(total.count):  # the intercept's turn goes to the new term
                for other in term_of(total, term) if term else program:
                    uses += other == node and term != replaced
            if uses > MOST_TABLE_USES:
                return True
    return False


@inner
def overuses_a_table(total: Any, program: np.ndarray, replaced: int) -> bool:
    check = total.guards.overuses_a_table
    return check != 0 and _call_overuses(check, (total, program, replaced))


@inner
def _has_sine(guards: Any, program: np.ndarray) -> bool:
    for node in program:
        if node == guards.sine or node == guards.cosine:
            return True
    return False


@inner
def is_a_weak_sine(total: Any, program: np.ndarray, replaced: int, change: float) -> bool:
    """Model selection would take such a sine out, and with it all that was built around it."""
    guards = total.guards
    if (
        guards.reach == 0
        or total.deviance < LAW_LIKE * total.rows
        or not _has_sine(guards, program)
    ):
        return False
    if replaced < total.count and _has_sine(guards, term_of(total, replaced)):
        return False
    rest = (1 - LEAST_SINE_GAIN) * total.deviance
    return change > nats(total.score, rest) - nats(total.score, total.deviance)


@noinline
def _span_on_rows(total: Any, program: np.ndarray) -> tuple[float, float]:
    """The range of a term's outputs, and on how many rows they vary, in effect."""
    centred = row_of(total.vectors, SPARE)
    spread = standardise(total, program, centred)[1]
    weights = pointer(total.sample_weights, np.float32)
    least = most = fourth_powers = 0.0
    for i in range(total.rows):
        value = centred[i] / spread
        least, most = value if value < least else least, value if value > most else most
        fourth_powers += (weights[i] * value * value) ** 2
    return spread * (most - least), total.rows * total.rows / fourth_powers


@noinline
def passes_guards(total: Any, program: np.ndarray, weight: float) -> bool:
    """Whether a term is defined all over the box, and stays near what it gives on the rows."""
    guards = total.guards
    if is_forbidden(total, program, weight):
        return False
    if guards.bends_a_table and _call_bends(guards.bends_a_table, (guards, program)):
        return False
    if guards.reach == 0:
        return True
    for place in range(1, len(program)):
        # A huge power magnifies float32's rounding, and no one could read it.
        if program[place] == guards.power and is_constant(program[place - 1]):
            if abs(value_of(program[place - 1])) > LARGEST_EXPONENT:
                return False
        # On measured data a sine without a cycle is only a bend, which other functions give.
        if (
            program[place] in (guards.sine, guards.cosine)
            and total.deviance > LAW_LIKE * total.rows
        ):
            # As model selection does, it counts the cycles on the rows, not on the whole box.
            cycles = _span_on_rows(total, subtree(program, place - 1))[0] / (2 * np.pi)
            if not 1 <= cycles <= MOST_SUM_CYCLES:
                return False
    low, high = range_of(guards.rules, program, guards.box, total.intervals)
    if low != low:
        return False
    span, support = _span_on_rows(total, program)
    # A term that varies on a handful of rows fits their noise, and is wild just beyond them.
    return (len(program) == 1 or support >= guards.support) and high - low <= guards.reach * span
