"""A sum of terms opened up for editing, with each term's outputs at hand.

As a program it is `intercept, term, weight, *, +, term, weight, *, +` and so on. Here its
outputs are standardised columns, and column 0 is all ones.
"""

import math
from typing import Any

import numpy as np

from semgp.auto.sums.grammar import Proposer
from semgp.auto.tuning import NEWTON_HALVINGS, NEWTON_TOLERANCE
from semgp.evaluation.derivatives import Tape
from semgp.evaluation.intervals import IntervalRules
from semgp.evaluation.least_squares import NormalEquations, dot, multiply, solve
from semgp.evaluation.machine import Machine, execute
from semgp.evaluation.slopes import SlopeRules
from semgp.expressions.nodes import arity, constant, index_of, subtree_start, symbol, value_of
from semgp.jit.compile import inlined, inner, noinline, summing
from semgp.jit.memory import copy_bytes, pointer, start_of
from semgp.jit.plugins import invoke
from semgp.jit.structs import DoubleRows, Doubles, IntRows, Ints, SingleRows, Struct, viewer
from semgp.objectives.criteria import Criterion
from semgp.objectives.score import Score, nats

# Every term search lists these two primitives first.
PLUS, TIMES = symbol(0, 2), symbol(1, 2)
JOINT_NODES = 3  # a term's weight, its * and its +
OUTPUTS, CURVATURE, NEGATIVE_GRADIENT, SPARE, OTHER, MIXED = range(6)


class Guards(Struct):
    """What `guards.passes_guards` holds a term to."""

    reach: float  # how many times its span on the rows a term may have on the box; 0 lifts all
    support: float  # on how many rows, in effect, a term must vary
    power: int  # the node for `pow`, or -1; likewise the next two
    sine: int
    cosine: int
    box: DoubleRows
    rules: IntervalRules
    monotone: IntRows  # (terminal, 1 or -1) for each column that the sum must rise or fall in
    most_columns: int  # of the table, in one term; 0 is no limit
    column_of: Ints  # per terminal
    is_table: Ints  # per terminal; empty if none is a table of effects
    minus: int
    # Addresses of the checks that few searches need, or 0; see `guards.compile_checks`.
    allowed_sign: int
    bends_a_table: int
    overuses_a_table: int


class Sum(Struct):
    machine: Machine
    tape: Tape
    proposer: Proposer
    guards: Guards
    criterion: Criterion
    score: Score
    operator_costs: Doubles
    targets: int  # addresses
    sample_weights: int
    rows: int  # the sample weights add up to this
    newton_steps: int  # 1 where the criterion is quadratic
    ridge: float
    fixed: int  # the leading columns, the ones among them, that are never changed
    max_terms: int
    # If it has rows, the targets are those of this matrix times the outputs, as in a weak form.
    mixing: SingleRows

    count: int
    terms: IntRows
    lengths: Ints
    penalties: Doubles
    means: Doubles
    spreads: Doubles
    beta: Doubles  # the weights of the columns
    columns: SingleRows
    weighted: SingleRows  # the columns times the curvature
    vectors: SingleRows
    equations: NormalEquations  # of the weights, ridge included
    deviance: float
    shrinkage: float  # the ridge, in the deviance's unit

    tuning_equations: NormalEquations  # of the weights and the constants inside the terms
    tuned: IntRows  # (term, node, value before the step) of each of those constants
    tuned_count: int
    first_tuned: int  # the term whose constants come first, since `tuned` may not hold all
    scratch: DoubleRows
    intervals: DoubleRows
    slope_rules: SlopeRules


open_sum = viewer(Sum)


@inlined
def row_of(rows: np.ndarray, place: int) -> Any:
    return pointer(start_of(rows) + 4 * place * rows.shape[1], np.float32)


@inlined
def term_of(total: Any, place: int) -> np.ndarray:
    return total.terms[place][: total.lengths[place]]


@inner
def size_of(total: Any) -> int:
    size = 1
    for place in range(1, total.count):
        size += total.lengths[place] + JOINT_NODES
    return size


@inner
def penalty_of(total: Any, program: np.ndarray) -> float:
    """In nats, with the nodes that join it to the sum."""
    nodes = float(JOINT_NODES)
    for node in program:
        nodes += total.operator_costs[index_of(node)] if arity(node) else 1.0
    return total.score.node_penalty * nodes


@summing
def add_scaled(out: Any, values: Any, factor: float, count: int) -> None:
    scale = np.float32(factor)
    for i in range(count):
        out[i] += scale * values[i]


@summing
def centre_into(
    out: Any, values: Any, mean: float, scale: float, sample_weights: Any, count: int
) -> Any:
    """Write (values - mean) * scale, and return its weighted sum of squares."""
    shift, factor, squares = np.float32(mean), np.float32(scale), np.float32(0)
    for i in range(count):
        out[i] = (values[i] - shift) * factor
        squares += out[i] * out[i] * sample_weights[i]
    return squares


@noinline
def mixed(total: Any, address: int) -> int:
    """The address of those outputs as the targets see them, valid until the next call."""
    if len(total.mixing) == 0:
        return address
    values, out = pointer(address, np.float32), row_of(total.vectors, MIXED)
    for row in range(len(total.mixing)):
        out[row] = dot(row_of(total.mixing, row), values, total.machine.count)
    return start_of(total.vectors[MIXED])


@inner
def standardise(total: Any, program: np.ndarray, out: Any) -> tuple[float, float]:
    """Write a term's centred outputs; return their mean and deviation, 0 if it is of no use."""
    return _centred(total, execute(total.machine, program), out)


@inner
def write_column(total: Any, program: np.ndarray, out: Any) -> tuple[float, float]:
    """Likewise, as the targets see them."""
    return _centred(total, mixed(total, execute(total.machine, program)), out)


@noinline
def _centred(total: Any, address: int, out: Any) -> tuple[float, float]:
    values, count = pointer(address, np.float32), total.machine.count
    sample_weights = pointer(total.sample_weights, np.float32)
    mean = np.float64(np.float32(dot(values, sample_weights, count) / total.rows))
    spread = math.sqrt(centre_into(out, values, mean, 1.0, sample_weights, count) / total.rows)
    return mean, spread if 1e-4 * abs(mean) + 1e-15 < spread < 1e15 else 0.0


@noinline
def put_term(total: Any, place: int, program: np.ndarray) -> bool:
    """Set a term and its column. False if it is constant or undefined; the column is then junk."""
    copy_bytes(start_of(total.terms[place]), start_of(program), 8 * len(program))
    total.lengths[place], spare = len(program), row_of(total.vectors, SPARE)
    total.penalties[place] = penalty_of(total, program)
    total.means[place], total.spreads[place] = write_column(total, program, spare)
    scale, sample_weights = 1 / total.spreads[place], pointer(total.sample_weights, np.float32)
    centre_into(
        row_of(total.columns, place), spare, 0.0, scale, sample_weights, total.machine.count
    )
    return total.spreads[place] > 0


@noinline
def drop_term(total: Any, place: int) -> None:
    total.count -= 1
    last = total.count
    copy_bytes(start_of(total.terms[place]), start_of(total.terms[last]), 8 * total.lengths[last])
    width = 4 * total.machine.count
    copy_bytes(start_of(total.columns[place]), start_of(total.columns[last]), width)
    total.lengths[place], total.beta[place] = total.lengths[last], total.beta[last]
    total.penalties[place] = total.penalties[last]
    total.means[place], total.spreads[place] = total.means[last], total.spreads[last]


@inner
def find_terms(program: np.ndarray, spans: np.ndarray) -> int:
    """Write each term's (start, end), the last term first, and return how many there are."""
    end, count = len(program), 0
    while end > JOINT_NODES and count < len(spans):
        spans[count, 1] = end - JOINT_NODES
        end = spans[count, 0] = subtree_start(program, end - JOINT_NODES - 1)
        count += 1
    return count


@noinline
def read_sum(total: Any, program: np.ndarray) -> bool:
    """Open a program. Terms that are constant or undefined are left out, and make this False."""
    spans = total.proposer.spans
    total.count, total.beta[0], whole = 1, value_of(program[0]), True
    for term in range(find_terms(program, spans) - 1, -1, -1):
        place, end = total.count, spans[term, 1]
        if place <= total.max_terms and put_term(total, place, program[spans[term, 0] : end]):
            total.beta[place] = value_of(program[end]) * total.spreads[place]
            total.beta[0] += value_of(program[end]) * total.means[place]
            total.count += 1
        else:
            whole = False
    return whole


@inner
def write_sum(total: Any) -> np.ndarray:
    program, end, intercept = np.empty(size_of(total), np.int64), 1, total.beta[0]
    for place in range(1, total.count):
        length, weight = total.lengths[place], total.beta[place] / total.spreads[place]
        copy_bytes(start_of(program) + 8 * end, start_of(total.terms[place]), 8 * length)
        end += length + JOINT_NODES
        program[end - 3], program[end - 2], program[end - 1] = constant(weight), TIMES, PLUS
        intercept -= weight * total.means[place]
    program[0] = constant(intercept)
    return program


@inner
def _apply_criterion(total: Any, outputs: int) -> float:
    curvature, negative_gradient = (
        start_of(total.vectors[CURVATURE]),
        start_of(total.vectors[NEGATIVE_GRADIENT]),
    )
    rows = outputs, total.targets, total.sample_weights, curvature, negative_gradient
    return invoke(total.criterion, *rows, total.machine.count)


@noinline
def assess(total: Any) -> float:
    """Compute the outputs and the deviance's derivatives; return it with the ridge's share."""
    outputs, count, squares = row_of(total.vectors, OUTPUTS), total.machine.count, 0.0
    for i in range(count):
        outputs[i] = total.beta[0]
    for place in range(1, total.count):
        add_scaled(outputs, row_of(total.columns, place), total.beta[place], count)
        squares += total.beta[place] * total.beta[place]
    total.deviance = _apply_criterion(total, start_of(total.vectors[OUTPUTS]))
    penalised = total.deviance + total.shrinkage * squares
    return penalised if penalised < np.inf else np.inf


@inner
def set_shrinkage(total: Any) -> None:
    """A normal prior on the weights. It fades with estimated noise, so laws stay exact."""
    noise = total.deviance / total.rows if total.score.likelihood_scale else 1.0
    total.shrinkage = total.ridge * noise


@noinline
def write_equations(total: Any, size: int, equations: Any) -> None:
    """For the first `size` columns. Those past the terms are derivatives, and get no ridge."""
    count, matrix, slopes = total.machine.count, equations.matrix, equations.negative_gradient
    equations.undamped = total.count
    for a in range(size):
        column, weighted = row_of(total.columns, a), row_of(total.weighted, a)
        multiply(weighted, column, row_of(total.vectors, CURVATURE), count)
        for b in range(a + 1):
            matrix[a, b] = matrix[b, a] = dot(weighted, row_of(total.columns, b), count)
        slopes[a] = dot(column, row_of(total.vectors, NEGATIVE_GRADIENT), count)
        matrix[a, a] += 1e-6 * matrix[a, a] * (a < total.count) + 1e-30  # float32's rounding
        if 0 < a < total.count:
            matrix[a, a] += total.shrinkage
            slopes[a] -= total.shrinkage * total.beta[a]


@inner
def solve_weights(total: Any) -> None:
    write_equations(total, total.count, total.equations)
    solve(total.equations, total.count, 0.0)


@noinline
def refit(total: Any) -> float:
    """Fit the weights from where they are; return the deviance with the ridge's share."""
    best = assess(total)
    for _ in range(total.newton_steps):
        solve_weights(total)
        move, found = 1.0, np.inf
        for attempt in range(
            NEWTON_HALVINGS + 1
        ):  # halve a step that overshoots, and at last take it back
            for place in range(total.count):
                total.beta[place] += move * total.equations.step[place]
            found = assess(total)
            if found <= best * (1 + 1e-5):
                break
            move = -abs(move) * (0.5 if attempt < NEWTON_HALVINGS - 1 else 1.0)
        gain, best = nats(total.score, best) - nats(total.score, found), found
        if not gain > NEWTON_TOLERANCE:
            break
    return best


@inner
def left_out_deviance(total: Any) -> float:
    """The deviance with each row predicted by weights fitted without it (one Newton step)."""
    count, vectors = total.machine.count, total.vectors
    leverage, partial = row_of(vectors, SPARE), row_of(vectors, OTHER)
    for i in range(count):
        leverage[i] = 0
    for a in range(total.count):
        for i in range(count):
            partial[i] = 0
        for b in range(a + 1):
            factor = total.equations.inverse[a, b] * (1 if a == b else 2)
            add_scaled(partial, row_of(total.columns, b), factor, count)
        column = row_of(total.columns, a)
        for i in range(count):
            leverage[i] += partial[i] * column[i]
    outputs, curvature = row_of(vectors, OUTPUTS), row_of(vectors, CURVATURE)
    negative_gradient = row_of(vectors, NEGATIVE_GRADIENT)
    for i in range(count):
        rest = np.float32(1) - curvature[i] * leverage[i]
        rest = rest if rest > np.float32(1e-3) else np.float32(1e-3)
        partial[i] = outputs[i] - abs(leverage[i]) * negative_gradient[i] / rest
    return _apply_criterion(total, start_of(vectors[OTHER]))
