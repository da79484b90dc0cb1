"""Lexicase selection: filter the population by one case at a time, in random order."""

from typing import Any

import numpy as np

from semgp.jit.random import random_index
from semgp.operators.interface import selection


def _choose_cases(search: Any, options: Any) -> dict[str, np.ndarray]:
    members = search.population
    total = members.errors.shape[1]
    cases = search.rng.permutation(total)[: max(1, round(options["sample"] * total))]
    tolerances = np.zeros(total, np.float32)
    defined = np.flatnonzero(np.isfinite(members.loss[: members.count]))
    if options["epsilon"] and len(defined):
        errors = np.ascontiguousarray(members.errors[np.ix_(defined, cases)].T)
        with np.errstate(all="ignore"):
            deviations = np.abs(errors - np.median(errors, axis=1, keepdims=True))
            tolerances[cases] = np.nan_to_num(np.median(deviations, axis=1))
    return {"cases": cases, "tolerances": tolerances}


@selection(needs=("errors",), prepare=_choose_cases, limits={"sample": (0, 1)})
def lexicase(
    run: Any,
    mate: int,
    epsilon: bool = False,
    sample: float = 1.0,
    rivals: int = 0,
    cases: Any = np.empty(0, np.int64),  # noqa: B008
    tolerances: Any = np.empty(0, np.float32),  # noqa: B008
) -> Any:
    """With `epsilon`, errors within a case's median absolute deviation of the best pass too.

    `sample` is the share of cases drawn for each generation. A selection takes time in proportion
    to the population, unless `rivals` limits it to that many random members.
    """
    members, order = run.population, cases.copy()
    errors, pool, count = members.errors, np.empty(members.count, np.uint32), 0
    sampled = 0 < rivals < members.count
    for place in range(rivals if sampled else members.count):
        member = random_index(run, members.count) if sampled else place
        pool[count] = member
        count += members.loss[member] < np.inf
    if count == 0:
        return random_index(run, members.count)
    for used in range(len(order)):
        drawn = used + random_index(run, len(order) - used)
        case, order[drawn] = np.uint64(order[drawn]), order[used]
        lowest, kept, clones = np.float32(np.inf), 0, True
        for place in range(count):
            error = errors[pool[place], case]
            lowest = error if error < lowest else lowest
            clones &= members.signatures[pool[place]] == members.signatures[pool[0]]
        if clones:  # no further case could tell them apart
            break
        for place in range(count):
            pool[np.uint64(kept)] = pool[place]
            kept += not errors[pool[place], case] > lowest + tolerances[case]
        count = kept
    return np.int64(pool[random_index(run, count)])


epsilon_lexicase = lexicase(epsilon=True)
