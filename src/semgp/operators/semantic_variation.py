"""Crossover and mutation that try again until the semantics pass a test."""

from typing import Any

import numpy as np

from semgp.expressions.nodes import splice, subtree
from semgp.jit.compile import inlined
from semgp.jit.plugins import invoke
from semgp.operators.differences import mean_between
from semgp.operators.interface import (
    count_evaluation,
    cross,
    crossover,
    differ,
    mutate,
    mutation,
    outputs_of,
)
from semgp.operators.trees import random_node
from semgp.operators.variation import subtree_crossover, subtree_mutation

_TRIALS = {"trials": (1, 1_000_000)}


@inlined
def _count_pair(run: Any, first: Any, second: Any) -> None:
    count_evaluation(run, len(first))
    count_evaluation(run, len(second))


@crossover(limits=_TRIALS)
def different_children(
    run: Any, mother: Any, father: Any, base: Any = subtree_crossover, trials: int = 20
) -> Any:
    """CSB: both children must differ from both parents. The last trial is taken regardless."""
    parents = outputs_of(run, mother), outputs_of(run, father)
    for _ in range(trials - 1):
        children, accepted = cross(run, base, mother, father), True
        for child in children:
            if accepted:
                outputs = outputs_of(run, child)
                accepted = differ(run, outputs, parents[0]) and differ(run, outputs, parents[1])
        if accepted:
            return children
        run.extra_trials += 1
        _count_pair(run, children[0], children[1])
    return cross(run, base, mother, father)


@crossover(limits=_TRIALS)
def similar_children(
    run: Any,
    mother: Any,
    father: Any,
    base: Any = subtree_crossover,
    rule: Any = mean_between,
    trials: int = 20,
) -> Any:
    """The 2019 paper's SSC: `rule` must hold between each child and its own parent.

    If it fails in every trial, one more crossover is taken unchecked.
    """
    hers, his = outputs_of(run, mother), outputs_of(run, father)
    for _ in range(trials):
        first, second = cross(run, base, mother, father)
        if invoke(rule, outputs_of(run, first), hers):
            if invoke(rule, outputs_of(run, second), his):
                return first, second
        run.extra_trials += 1
        _count_pair(run, first, second)
    return cross(run, base, mother, father)


@crossover(limits=_TRIALS)
def similar_subtrees(
    run: Any,
    mother: Any,
    father: Any,
    rule: Any = mean_between,
    function_rate: float = 0.9,
    trials: int = 20,
) -> Any:
    """Uy's semantic similarity crossover: `rule` must hold between the swapped subtrees."""
    for trial in range(trials + 1):
        i, j = random_node(run, mother, function_rate), random_node(run, father, function_rate)
        given, taken = subtree(mother, i), subtree(father, j)
        if trial == trials:
            break
        _count_pair(run, given, taken)
        if invoke(rule, outputs_of(run, given), outputs_of(run, taken)):
            break
        run.extra_trials += 1
    return splice(mother, i, taken), splice(father, j, given)


# Uy's semantic-aware crossover only refuses to swap equivalent subtrees.
different_subtrees = similar_subtrees(rule=mean_between(high=np.inf))


@mutation(limits=_TRIALS)
def semantic_mutation(run: Any, parent: Any, base: Any = subtree_mutation, trials: int = 20) -> Any:
    """The child must differ from its parent. The last trial is taken regardless."""
    before = outputs_of(run, parent)
    for _ in range(trials - 1):
        child = mutate(run, base, parent)
        if differ(run, outputs_of(run, child), before):
            return child
        count_evaluation(run, len(child))
    return mutate(run, base, parent)
