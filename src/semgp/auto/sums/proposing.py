"""Drawing a candidate term from a grammar."""

import math
from typing import Any

import numpy as np

from semgp.auto.sums.grammar import COMMANDS, NODE, RULE
from semgp.auto.sums.state import PLUS, SPARE, TIMES, row_of, standardise, term_of
from semgp.auto.tuning import (
    JITTER,
    REDRAW_CHANCE,
    TYPICAL_EXPONENT,
    TYPICAL_GAIN,
    TYPICAL_SHARE,
    TYPICAL_SHIFT,
    WHOLE_TERM_CHANCE,
)
from semgp.expressions.nodes import arity, constant, is_constant, subtree_start
from semgp.jit.compile import inner, noinline
from semgp.jit.memory import copy_bytes, start_of
from semgp.jit.random import random_index, random_unit

_OPEN, _CLOSE, _IT, _INSIDE, _TWIN, _TERM, _MIX, _DONOR, _PART, _X, _LOGS, _INVERSE = range(12)
_THRESHOLD, _SHIFT, _GAIN, _UNIT, _MATCH, _POWER = range(12, len(COMMANDS))


@inner
def _any_subtree(run: Any, program: np.ndarray, wrapper: int) -> tuple[int, int]:
    """The (start, end) of a subtree that is not a bare constant; often the whole."""
    last = len(program) - (program[-1] == wrapper)
    root = last - 1 if random_unit(run) < WHOLE_TERM_CHANCE else random_index(run, last)
    while is_constant(program[root]) and root < last - 1:
        root += 1
    return subtree_start(program, root), root + 1


@inner
def _suited_constant(run: Any, total: Any, command: int, candidate: np.ndarray) -> Any:
    """NaN if the last subtree is constant or undefined."""
    jitter = math.exp(JITTER * (2 * random_unit(run) - 1))
    signed = jitter if random_unit(run) < 0.5 else -jitter
    if command == _POWER:
        return TYPICAL_EXPONENT * signed
    start, centred = subtree_start(candidate, len(candidate) - 1), row_of(total.vectors, SPARE)
    mean, spread = standardise(total, candidate[start:], centred)
    if spread == 0:
        return np.nan
    if command == _THRESHOLD:
        return mean + centred[random_index(run, total.rows)]
    if command == _UNIT:
        return signed / (abs(mean + centred[random_index(run, total.rows)]) + 0.01 * spread)
    if command == _GAIN:
        return TYPICAL_GAIN * signed / spread
    if command == _SHIFT:
        lowest = np.float32(0)
        for i in range(total.rows):
            lowest = centred[i] if centred[i] < lowest else lowest
        return TYPICAL_SHIFT * jitter * jitter * spread - mean - lowest
    before = standardise(total, candidate[subtree_start(candidate, start - 1) : start], centred)[1]
    return TYPICAL_SHARE * signed * before / spread if before else np.nan


@noinline
def propose_term(run: Any, total: Any, donors: np.ndarray, spans: np.ndarray) -> int:
    """Write a term into `proposer.candidate` and return its length, or 0 if this draw failed.

    `spans` locates the parents' terms within `donors`.
    """
    proposer, free = total.proposer, total.count - total.fixed
    candidate, pending, words = proposer.candidate, proposer.pending, proposer.words
    source, start, end = candidate[:0], 0, 0
    size, waiting, what, value = 0, 0, RULE, 0
    while True:
        piece, node = candidate[:0], 0
        if what == RULE:
            recipe, drawn = proposer.rules[value], random_unit(run)
            while proposer.odds[recipe] < drawn and recipe + 1 < proposer.rules[value + 1]:
                recipe += 1
            for word in range(proposer.recipes[recipe + 1] - 1, proposer.recipes[recipe] - 1, -1):
                if waiting == len(pending):
                    return 0
                pending[waiting] = word
                waiting += 1
        elif what == NODE:
            node = value
        elif what == _X:
            node = proposer.variables[random_index(run, len(proposer.variables))]
        elif what >= _THRESHOLD:
            number = np.float32(_suited_constant(run, total, what, candidate[:size]))
            if not 0 < abs(number) < np.inf:
                return 0
            node = constant(number)
        elif what == _OPEN or what == _TERM or what == _MIX:
            if free < 1 + (what == _MIX):
                return 0
            chosen = total.fixed + random_index(run, free)
            piece = term_of(total, chosen)
            if what == _OPEN:
                source = piece
                start, end = _any_subtree(run, source, proposer.wrapper)
                piece = source[:start]
            elif what == _MIX:
                other = (
                    total.fixed + (chosen - total.fixed + 1 + random_index(run, free - 1)) % free
                )
                length = total.lengths[other]
                if size + len(piece) + length + 3 > len(candidate):
                    return 0
                copy_bytes(start_of(candidate[size:]), start_of(total.terms[other]), 8 * length)
                weight = total.beta[other] / total.spreads[other]
                candidate[size + length] = constant(
                    weight * total.spreads[chosen] / total.beta[chosen]
                )
                candidate[size + length + 1], node = TIMES, PLUS
                size += length + 2
        elif what == _CLOSE:
            piece = source[end:]
        elif what == _IT or what == _TWIN or what == _INSIDE:
            piece = source[start:end]
        elif what == _DONOR or what == _PART:
            if len(spans) == 0:
                return 0
            chosen = random_index(run, len(spans))
            piece = donors[spans[chosen, 0] : spans[chosen, 1]]
        elif what == _LOGS:
            if not 0 < 4 * len(proposer.logs) < len(candidate) - size:
                return 0
            for place, column in enumerate(proposer.logs):
                candidate[size], candidate[size + 1] = column, constant(2 * random_unit(run) - 1)
                candidate[size + 2], candidate[size + 3] = TIMES, PLUS
                size += 4 if place else 3
        elif what == _INVERSE and size + 2 <= len(candidate):
            first = subtree_start(candidate, size - 1)
            copy_bytes(
                start_of(candidate[first + 1 :]), start_of(candidate[first:]), 8 * (size - first)
            )
            candidate[first], node, size = constant(1.0), proposer.divide, size + 1
        else:
            return 0
        if what == _INSIDE or what == _PART:
            first, last = _any_subtree(run, piece, piece[-1] if len(piece) > 1 else 0)
            piece = piece[first:last]
        if size + len(piece) + (node != 0) > len(candidate):
            return 0
        copy_bytes(start_of(candidate[size:]), start_of(piece), 8 * len(piece))
        for place in range(size, size + len(piece) if what == _TWIN else 0):
            if arity(candidate[place]) == 0 and not is_constant(candidate[place]):
                if random_unit(run) < REDRAW_CHANCE:
                    candidate[place] = proposer.variables[
                        random_index(run, len(proposer.variables))
                    ]
        size += len(piece)
        if node != 0:
            candidate[size] = node
            size += 1
        if waiting == 0:
            return size
        waiting -= 1
        what, value = words[pending[waiting], 0], words[pending[waiting], 1]
