"""Breeding a sum: shake a parent, then greedily take the candidate terms that help most."""

from typing import Any

import numpy as np

from semgp.auto.sums.constants import tune
from semgp.auto.sums.guards import is_a_weak_sine, is_forbidden, overuses_a_table, passes_guards
from semgp.auto.sums.proposing import propose_term
from semgp.auto.sums.state import (
    CURVATURE,
    JOINT_NODES,
    NEGATIVE_GRADIENT,
    OTHER,
    SPARE,
    assess,
    drop_term,
    find_terms,
    open_sum,
    penalty_of,
    put_term,
    read_sum,
    refit,
    row_of,
    set_shrinkage,
    size_of,
    term_of,
    write_column,
    write_sum,
)
from semgp.auto.tuning import (
    DROP_CHANCE,
    EXTRA_NODES,
    FIRST_NODES,
    FIRST_NODES_SPAN,
    GROWTH_SPAN,
    LEAST_GAIN,
    LEAST_GROWTH,
    LEAST_NOVELTY,
    SWAP_TOLERANCE,
)
from semgp.evaluation.least_squares import dot, multiply
from semgp.jit.compile import inner, noinline
from semgp.jit.memory import copy_bytes, start_of
from semgp.jit.random import random_index, random_unit
from semgp.objectives.score import nats
from semgp.operators.interface import crossover, initialiser

_NO_NODES = np.empty(0, np.int64)
_RESOLUTION = 1e-4  # float32 cannot foresee a fall in deviance to less than this share
_MOST_DONORS = 64  # terms of each parent


@noinline
def best_use(total: Any, program: np.ndarray, deviance: float, room: int) -> Any:
    """The change in cost from adding a term, or from its best swap; its column; its weight's sign.

    Dot products with the present terms give each of these changes without a refit.
    """
    column, count, size = row_of(total.vectors, SPARE), total.machine.count, total.count
    spread = write_column(total, program, column)[1]
    if spread == 0:
        return np.inf, 0, 0.0
    overlaps, parts, inverse = total.scratch[0], total.scratch[1], total.equations.inverse
    own = total.rows * spread * spread
    if total.newton_steps > 1:
        multiply(row_of(total.vectors, OTHER), column, row_of(total.vectors, CURVATURE), count)
        own = dot(row_of(total.vectors, OTHER), column, count)
    for a in range(size):
        overlaps[a] = dot(column, row_of(total.weighted, a), count)
    slope, novel = dot(column, row_of(total.vectors, NEGATIVE_GRADIENT), count), own
    for a in range(size):
        part = 0.0
        for b in range(size):
            part += inverse[a, b] * overlaps[b]
        parts[a] = part
        novel -= part * overlaps[a]
    sign = slope
    is_new = novel > LEAST_NOVELTY * own
    novel = max(novel, 0.0) + LEAST_NOVELTY / 2 * own + total.shrinkage * spread * spread
    now, best, place = nats(total.score, deviance) - penalty_of(total, program), np.inf, 0
    if is_new and size <= total.max_terms and len(program) + JOINT_NODES <= room:
        after = nats(total.score, max(deviance - slope * slope / novel, _RESOLUTION * deviance))
        best, place = after - now, size
    for old in range(total.fixed, size):
        growth, share = len(program) - total.lengths[old], parts[old] / inverse[old, old]
        if growth <= room and (is_new or growth < 0):
            lost, regained = (
                total.beta[old] ** 2 / inverse[old, old],
                slope + total.beta[old] * share,
            )
            change = lost - regained * regained / (novel + parts[old] * share)
            if change < SWAP_TOLERANCE * deviance or growth < 0:
                after = nats(total.score, max(deviance + change, _RESOLUTION * deviance))
                if after - now - total.penalties[old] < best:
                    best, place, sign = after - now - total.penalties[old], old, regained
    return best, place, sign


@inner
def _settle(total: Any) -> float:
    assess(total)
    set_shrinkage(total)
    return refit(total)


@inner
def _prune(total: Any, deviance: float, limit: int) -> float:
    """Drop terms that do not pay for their nodes, and more if the sum is over `limit`."""
    while total.count > total.fixed:
        worst, lowest = 0, np.inf
        for term in range(total.fixed, total.count):
            lost = nats(
                total.score, deviance + total.beta[term] ** 2 / total.equations.inverse[term, term]
            )
            cost = lost - nats(total.score, deviance) - total.penalties[term]
            if is_forbidden(total, term_of(total, term), total.beta[term]):
                cost = -np.inf
            if not cost >= lowest:
                worst, lowest = term, cost
        if lowest > 0 and size_of(total) <= limit:
            break
        drop_term(total, worst)
        deviance = refit(total)
    return deviance


@noinline
def improve(run: Any, mother: Any, father: Any, candidates: int, rounds: int, steps: int) -> Any:
    total = open_sum(run.workspace.extra)
    donors, spans = (
        np.empty(len(mother) + len(father), np.int64),
        np.empty((2 * _MOST_DONORS, 2), np.int64),
    )
    copy_bytes(start_of(donors), start_of(mother), 8 * len(mother))
    copy_bytes(start_of(donors[len(mother) :]), start_of(father), 8 * len(father))
    hers = max(0, find_terms(mother, spans[:_MOST_DONORS]) - total.fixed + 1)
    his = max(0, find_terms(father, spans[hers : hers + _MOST_DONORS]) - total.fixed + 1)
    for term in range(hers, hers + his):
        spans[term, 0], spans[term, 1] = spans[term, 0] + len(mother), spans[term, 1] + len(mother)

    read_sum(total, mother)
    # A size of its own lets each child compete among its like, and so fills the whole front.
    growth = LEAST_GROWTH + GROWTH_SPAN * random_unit(run)
    limit = int(len(mother) * growth) + random_index(run, EXTRA_NODES)
    if hers == 0:
        limit = max(limit, len(mother) + FIRST_NODES + random_index(run, FIRST_NODES_SPAN))
    limit = min(limit, run.max_size)
    while total.count > total.fixed and random_unit(run) < DROP_CHANCE:
        drop_term(total, total.fixed + random_index(run, total.count - total.fixed))
    deviance, kept = _settle(total), np.empty(len(total.proposer.candidate), np.int64)
    total.first_tuned = total.fixed
    for turn in range(rounds):
        # The first pick is taken even at a loss, which tuning its constants may yet repay.
        best, place, length = np.inf if turn == 0 else -LEAST_GAIN, 0, 0
        room = max(0, limit - size_of(total))
        for _ in range(candidates):
            candidate = total.proposer.candidate[
                : propose_term(run, total, donors, spans[: hers + his])
            ]
            run.nodes_evaluated += len(candidate)
            if len(candidate):
                cost, column, sign = best_use(total, candidate, deviance, room)
                is_better = cost < best and not overuses_a_table(total, candidate, column)
                is_better = is_better and not is_a_weak_sine(total, candidate, column, cost)
                if is_better and passes_guards(total, candidate, sign):
                    best, place, length = cost, column, len(candidate)
                    copy_bytes(start_of(kept), start_of(candidate), 8 * length)
        if length == 0:
            break
        total.count, total.beta[place] = max(total.count, place + 1), 0.0
        total.first_tuned = total.first_tuned if turn else place
        put_term(total, place, kept[:length])
        deviance = refit(total)
    deviance = tune(total, steps, _settle(total))
    _prune(total, deviance, limit)
    return write_sum(total)


@crossover
def improve_sums(
    run: Any, mother: Any, father: Any, candidates: int = 60, rounds: int = 3, steps: int = 3
) -> Any:
    """Up to `rounds` picks, each the best of `candidates` terms; then `steps` of tuning."""
    first = improve(run, mother, father, candidates, rounds, steps)
    return first, improve(run, father, mother, candidates, rounds, steps)


@initialiser
def grow_sum(
    run: Any,
    slot: int,
    base: Any = _NO_NODES,
    candidates: int = 60,
    rounds: int = 3,
    steps: int = 3,
) -> Any:
    """Start from `base`, a sum of the fixed terms alone."""
    return improve(run, base, base, candidates, rounds, steps)
