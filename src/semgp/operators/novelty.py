"""Variation that tries again if its child has been scored before, going by syntax alone."""

from typing import Any

import numpy as np

from semgp.expressions.nodes import hash_program
from semgp.jit.compile import inner
from semgp.operators.interface import cross, crossover, mutate, mutation
from semgp.operators.variation import subtree_crossover, subtree_mutation

_SLOTS = 1 << 17  # a newer program takes the slot of an older one with the same low bits
_NONE = np.zeros(0, np.int64)
_TRIALS = {"trials": (1, 1_000_000)}


def _remember(search: Any, options: Any) -> dict[str, np.ndarray]:
    """Between generations, so that threads only read the table and a seed fixes the result."""
    scored = options["scored"] if len(options["scored"]) else np.zeros(_SLOTS, np.int64)
    scored[search.population.keys & (_SLOTS - 1)] = search.population.keys
    return {"scored": scored}


@inner
def _is_new(scored: np.ndarray, program: np.ndarray) -> bool:
    key = hash_program(program)
    return scored[key & (len(scored) - 1)] != key


@crossover(prepare=_remember, limits=_TRIALS)
def new_children(
    run: Any,
    mother: Any,
    father: Any,
    base: Any = subtree_crossover,
    trials: int = 20,
    scored: Any = _NONE,
) -> Any:
    for _ in range(trials - 1):
        first, second = cross(run, base, mother, father)
        if _is_new(scored, first) and _is_new(scored, second):
            return first, second
    return cross(run, base, mother, father)


@mutation(prepare=_remember, limits=_TRIALS)
def new_mutant(
    run: Any, parent: Any, base: Any = subtree_mutation, trials: int = 20, scored: Any = _NONE
) -> Any:
    for _ in range(trials - 1):
        child = mutate(run, base, parent)
        if _is_new(scored, child):
            return child
    return mutate(run, base, parent)
