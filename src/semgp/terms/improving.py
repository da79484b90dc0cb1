"""Breeding a sum: shake a parent, then greedily take the drafted terms that help most."""

from typing import Any

import numpy as np

from semgp.evaluation.least_squares import dot, multiply
from semgp.jit.compile import inner, noinline
from semgp.jit.memory import copy_bytes, start_of
from semgp.jit.random import random_index, random_unit
from semgp.operators.interface import crossover, initialiser
from semgp.terms.drafting import draft_term
from semgp.terms.sums import (
    JOINT_NODES,
    OTHER,
    PULLS,
    SPARE,
    WEIGHTS,
    assess,
    drop_term,
    find_terms,
    nats,
    open_sum,
    price_of,
    put_term,
    read_sum,
    refit,
    row_of,
    set_shrinkage,
    size_of,
    standardise,
    write_sum,
)
from semgp.terms.tuning import is_tame, tune

_NO_NODES = np.empty(0, np.int64)


@noinline
def best_use(total: Any, program: np.ndarray, deviance: float, room: int) -> tuple[float, int]:
    """The change in cost from adding a term or swapping it for one, whichever is best, and the
    column it would take. One product with each column gives all of these in closed form."""
    column, count, size = row_of(total.vectors, SPARE), total.machine.count, total.count
    spread = standardise(total, program, column)[1]
    if spread == 0:
        return np.inf, 0
    overlaps, parts, inverse = total.steps[0], total.steps[1], total.inverse
    own = total.rows * spread * spread
    if total.newton_steps > 1:
        multiply(row_of(total.vectors, OTHER), column, row_of(total.vectors, WEIGHTS), count)
        own = dot(row_of(total.vectors, OTHER), column, count)
    for a in range(size):
        overlaps[a] = dot(column, row_of(total.weighted, a), count)
    pull, novel = dot(column, row_of(total.vectors, PULLS), count), own
    for a in range(size):
        part = 0.0
        for b in range(size):
            part += inverse[a, b] * overlaps[b]
        parts[a] = part
        novel -= part * overlaps[a]
    is_new = novel > 2e-5 * own
    novel = max(novel, 0.0) + 1e-5 * own + total.shrinkage * spread * spread
    now, best, place = nats(total, deviance) - price_of(total, program), np.inf, 0
    if is_new and size <= total.max_terms and len(program) + JOINT_NODES <= room:
        after = nats(total, max(deviance - pull * pull / novel, 1e-4 * deviance))
        best, place = after - now, size
    for old in range(total.fixed, size):
        growth, share = len(program) - total.lengths[old], parts[old] / inverse[old, old]
        if growth <= room and (is_new or growth < 0):
            lost, regained = (
                total.beta[old] ** 2 / inverse[old, old],
                pull + total.beta[old] * share,
            )
            change = lost - regained * regained / (novel + parts[old] * share)
            if change < 0.02 * deviance or growth < 0:
                after = nats(total, max(deviance + change, 1e-4 * deviance))
                if after - now - total.prices[old] < best:
                    best, place = after - now - total.prices[old], old
    return best, place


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
            lost = nats(total, deviance + total.beta[term] ** 2 / total.inverse[term, term])
            cost = lost - nats(total, deviance) - total.prices[term]
            if not cost >= lowest:
                worst, lowest = term, cost
        if lowest > 0 and size_of(total) <= limit:
            break
        drop_term(total, worst)
        deviance = refit(total)
    return deviance


@noinline
def improve(run: Any, mother: Any, father: Any, drafts: int, rounds: int, steps: int) -> Any:
    total = open_sum(run.workspace.extra)
    gifts, spans = np.empty(len(mother) + len(father), np.int64), np.empty((128, 2), np.int64)
    copy_bytes(start_of(gifts), start_of(mother), 8 * len(mother))
    copy_bytes(start_of(gifts[len(mother) :]), start_of(father), 8 * len(father))
    hers = max(0, find_terms(mother, spans[:64]) - total.fixed + 1)
    his = max(0, find_terms(father, spans[hers : hers + 64]) - total.fixed + 1)
    for term in range(hers, hers + his):
        spans[term, 0], spans[term, 1] = spans[term, 0] + len(mother), spans[term, 1] + len(mother)

    read_sum(total, mother)
    # A size of its own lets each child compete among its like, and so fills the whole front.
    limit = min(
        run.max_size, int(len(mother) * (0.85 + 0.5 * random_unit(run))) + random_index(run, 12)
    )
    limit = (
        max(limit, min(run.max_size, len(mother) + 4 + random_index(run, 40)))
        if hers == 0
        else limit
    )
    while total.count > total.fixed and random_unit(run) < 0.45:
        drop_term(total, total.fixed + random_index(run, total.count - total.fixed))
    deviance, kept = _settle(total), np.empty(len(total.drafter.draft), np.int64)
    for turn in range(rounds):
        # The first pick is taken even at a loss, which tuning its constants may yet repay.
        best, place, length = np.inf if turn == 0 else -0.01, 0, 0
        room = max(0, limit - size_of(total))
        for _ in range(drafts):
            draft = total.drafter.draft[: draft_term(run, total, gifts, spans[: hers + his])]
            run.nodes_evaluated += len(draft)
            if len(draft):
                cost, column = best_use(total, draft, deviance, room)
                if cost < best and is_tame(total, draft):
                    best, place, length = cost, column, len(draft)
                    copy_bytes(start_of(kept), start_of(draft), 8 * length)
        if length == 0:
            break
        total.count, total.beta[place] = max(total.count, place + 1), 0.0
        put_term(total, place, kept[:length])
        deviance = refit(total)
    deviance = tune(total, steps, _settle(total))
    _prune(total, deviance, limit)
    return write_sum(total)


@crossover
def improve_sums(
    run: Any, mother: Any, father: Any, drafts: int = 60, rounds: int = 3, steps: int = 3
) -> Any:
    """Up to `rounds` picks, each the best of `drafts` terms; then `steps` of tuning."""
    first = improve(run, mother, father, drafts, rounds, steps)
    return first, improve(run, father, mother, drafts, rounds, steps)


@initialiser
def grow_sum(
    run: Any, slot: int, base: Any = _NO_NODES, drafts: int = 60, rounds: int = 3, steps: int = 3
) -> Any:
    """Start from `base`, a sum of the fixed terms alone."""
    return improve(run, base, base, drafts, rounds, steps)
