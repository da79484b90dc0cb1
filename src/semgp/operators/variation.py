"""Crossover and mutation that look at syntax alone."""

from typing import Any

import numpy as np

from semgp.expressions.nodes import (
    arity,
    constant,
    is_constant,
    level_of,
    measure_depth,
    splice,
    subtree,
    value_of,
    write_splice,
)
from semgp.jit.compile import inner
from semgp.jit.memory import start_of
from semgp.jit.plugins import invoke
from semgp.jit.random import random_index, random_normal, random_unit
from semgp.operators.interface import blank_program, crossover, mutation
from semgp.operators.trees import random_leaf, random_node, random_tree

ANY_NODE = -1.0


@inner
def _has_room_below(run: Any, member: np.ndarray, place: int, branch: np.ndarray) -> bool:
    """Much quicker than measuring the whole child, whose other nodes are known to fit."""
    if len(branch) == 1:
        return True
    room = run.max_depth - level_of(member, place)
    return len(branch) - 1 <= room or measure_depth(branch, run.scratch) <= room


@crossover(limits={"function_rate": (ANY_NODE, 1)})
def subtree_crossover(run: Any, mother: Any, father: Any, function_rate: float = 0.9) -> Any:
    """Swap two subtrees. `function_rate` is 0.9 for Koza's 90/10 rule, or `ANY_NODE`."""
    for _ in range(50):  # redrawing here saves building children that would be too long
        i, j = random_node(run, mother, function_rate), random_node(run, father, function_rate)
        given, taken = subtree(mother, i), subtree(father, j)
        growth = len(taken) - len(given)
        if len(mother) + growth <= run.max_size and len(father) - growth <= run.max_size:
            break
    first, second = (
        blank_program(run, len(mother) + growth),
        blank_program(run, len(father) - growth),
    )
    write_splice(first, mother, i + 1 - len(given), taken)
    write_splice(second, father, j + 1 - len(taken), given)
    if not run.checking:
        run.checked = start_of(first)
        run.do_checked_fit = (
            max(len(first), len(second)) <= run.max_size
            and _has_room_below(run, mother, i, taken)
            and _has_room_below(run, father, j, given)
        )
    return first, second


@mutation(limits={"depth": (0, 30)})
def subtree_mutation(run: Any, parent: Any, depth: int = 4) -> Any:
    """Replace any subtree with a grown one."""
    return splice(parent, random_index(run, len(parent)), random_tree(run, depth, 0.5, 0.5))


@mutation
def point_mutation(run: Any, parent: Any) -> Any:
    """Redraw one node among those of its arity."""
    child, place = parent.copy(), random_index(run, len(parent))
    if arity(parent[place]) == 0:
        child[place] = random_leaf(run)
        return child
    while True:
        child[place] = run.functions[random_index(run, len(run.functions))]
        if arity(child[place]) == arity(parent[place]):
            return child


@mutation
def constant_mutation(run: Any, parent: Any, step: float = 0.3) -> Any:
    """Add normal noise to one constant, if there is any: `step` times its size, or near that."""
    child, seen, chosen = parent.copy(), 0, -1
    for place in range(len(parent)):
        if is_constant(parent[place]):
            seen += 1
            chosen = place if random_index(run, seen) == 0 else chosen
    if chosen >= 0:
        old = value_of(parent[chosen])
        child[chosen] = constant(np.float32(old + step * (abs(old) + 0.1) * random_normal(run)))
    return child


@mutation(limits={"rate": (0, 1)})
def either_mutation(
    run: Any,
    parent: Any,
    first: Any = subtree_mutation,
    second: Any = point_mutation,
    rate: float = 0.5,
) -> Any:
    """Apply `first` with probability `rate`, otherwise `second`."""
    return invoke(first if random_unit(run) < rate else second, run, parent)
