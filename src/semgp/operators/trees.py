"""Random trees and random nodes."""

from typing import Any

import numpy as np

from semgp.expressions.nodes import arity, constant
from semgp.jit.compile import inner, noinline
from semgp.jit.random import random_index, random_normal, random_unit
from semgp.operators.interface import initialiser


@inner
def random_leaf(run: Any) -> int:
    if run.constant_rate > 0 and random_unit(run) < run.constant_rate:
        if len(run.constants):
            return constant(run.constants[random_index(run, len(run.constants))])
        return constant(np.float32(random_normal(run)))
    return run.terminals[random_index(run, len(run.terminals))]


@noinline
def random_tree(run: Any, depth: int, leaf_rate: float, root_leaf_rate: float) -> np.ndarray:
    """Grow to `depth` at most; a `leaf_rate` of 0 makes a full tree. The size limit holds."""
    full = float(max(run.widest, 3)) ** (max(depth, 0) + 1)
    nodes = np.empty(int(min(run.max_size, full)), np.int64)
    depths, waiting, place = run.scratch, 1, len(nodes)
    depths[0] = 0
    while waiting:  # from the root backwards, which is postfix order reversed
        waiting, place = waiting - 1, place - 1
        level, node = depths[waiting], run.functions[random_index(run, len(run.functions))]
        stops = level >= depth or random_unit(run) < (leaf_rate if level else root_leaf_rate)
        nodes[place] = random_leaf(run) if stops or waiting + arity(node) > place else node
        for _ in range(arity(nodes[place])):
            depths[waiting] = level + 1
            waiting += 1
    return nodes[place:]


@inner
def random_node(run: Any, program: np.ndarray, function_rate: float) -> int:
    """A node's index: a function with the given probability or, if that is negative, any node."""
    if function_rate < 0 or len(program) == 1:
        return random_index(run, len(program))
    wants_function = random_unit(run) < function_rate
    for _ in range(100 * len(program)):
        place = random_index(run, len(program))
        if (arity(program[place]) > 0) == wants_function:
            return place
    raise ValueError("random_node needs a whole tree")


@initialiser(limits={"min_depth": (0, 30), "max_depth": (0, 30)})
def ramped_half_and_half(run: Any, slot: int, min_depth: int = 2, max_depth: int = 6) -> Any:
    """Depths take turns; half the trees are full, and half stop at a leaf half the time."""
    depth = min_depth + slot // 2 % max(1, max_depth - min_depth + 1)
    return random_tree(run, min(depth, run.max_depth), 0.5 * (slot % 2), 0.0)
