"""Kernels that make a child's outputs from its parents', at a cost that history does not raise.

No tree is stored. A first tree or a block is known by its number, from which the same random
stream makes it again. That number is `generation * size + child` of the child that first had it.
"""

from typing import Any

import numpy as np

from semgp.engine.breeding import choose_member, new_program
from semgp.evaluation.loops import NO_SCALAR, call_value
from semgp.evaluation.machine import execute
from semgp.evaluation.population import record_outputs
from semgp.expressions.nodes import constant
from semgp.jit.compile import inner, kernel, noinline, summing
from semgp.jit.memory import copy_bytes, pointer, start_of
from semgp.jit.random import random_index, random_unit, seed_stream
from semgp.jit.structs import Doubles, DoubleTiles, IntRows, Ints, Struct
from semgp.operators.trees import random_tree

# Stand-ins in a block's template. No program holds these words, which are NaNs.
TREE, STEP = -1, -2
NONE = -1
_BLOCK_STREAM = 1 << 40  # apart from the streams of selection


class Brood(Struct):
    """Arrays have the parents' rows and then the children's, which swap after each generation."""

    tiles: DoubleTiles  # the training tiles, then any held-out ones
    training_tiles: int
    cases: int
    loss_loop: int
    outputs: DoubleTiles  # (row, tile, case)
    loss: Doubles
    nodes: Doubles  # were the formula written out in full; crossover doubles it each generation
    # How each child was made: its parent, a second parent or NONE, and whether it has a new block.
    origins: IntRows
    shares: Doubles  # of the first parent, in a crossover
    # For SLIM, each member's first tree and blocks.
    blocks: IntRows
    block_counts: Ints
    parents_at: int
    children_at: int
    template: Ints
    step: float
    tree_depth: int
    leaf_rate: float
    multiplies: bool
    deflate_rate: float
    most_nodes: float


@noinline
def first_tree(run: Any, breeder: Any, number: int) -> np.ndarray:
    seed_stream(run, breeder.seed, 0, number)
    return new_program(run, breeder, number)


@noinline
def block_of(run: Any, breeder: Any, brood: Any, number: int) -> np.ndarray:
    seed_stream(run, breeder.seed, _BLOCK_STREAM, number)
    block, size = np.empty(2 * run.max_size + len(brood.template), np.int64), 0
    for word in brood.template:
        if word == TREE:
            tree = random_tree(run, brood.tree_depth, brood.leaf_rate, 0.0)
            copy_bytes(start_of(block) + 8 * size, start_of(tree), 8 * len(tree))
            size += len(tree)
        else:
            block[size] = constant(brood.step * random_unit(run)) if word == STEP else word
            size += 1
    return block[:size]


@inner
def _run(run: Any, brood: Any, tile: int, program: np.ndarray) -> Any:
    machine = run.workspace.machine
    machine.columns = start_of(brood.tiles[tile])
    return pointer(execute(machine, program), np.float64)


@summing
def _weighted_sum(values: Any, weights: Any, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i] * weights[i]
    return total


@noinline
def _score(run: Any, brood: Any, row: int) -> None:
    count, by_case, loss = run.workspace.machine.count, start_of(run.workspace.scratch), 0.0
    for tile in range(brood.training_tiles):
        outputs, targets = start_of(brood.outputs[row, tile]), start_of(brood.tiles[tile, -2])
        call_value(brood.loss_loop, (by_case, outputs, targets, targets, count, NO_SCALAR))
        loss += _weighted_sum(pointer(by_case, np.float64), brood.tiles[tile, -1], count)
    brood.loss[row] = loss if abs(loss) < np.inf else np.inf
    run.evaluations += 1


@inner
def _copy_blocks(brood: Any, row: int, parent: int) -> None:
    brood.block_counts[row] = count = brood.block_counts[parent]
    copy_bytes(start_of(brood.blocks[row]), start_of(brood.blocks[parent]), 8 * count)


@noinline
def _copy(brood: Any, row: int, parent: int) -> None:
    whole = 8 * brood.outputs.shape[1] * brood.outputs.shape[2]
    copy_bytes(start_of(brood.outputs[row]), start_of(brood.outputs[parent]), whole)
    brood.loss[row], brood.nodes[row] = brood.loss[parent], brood.nodes[parent]


@noinline
def _apply(run: Any, brood: Any, row: int, parent: int, block: np.ndarray, sign: float) -> None:
    """The child has the block, or with a negative sign has it no longer."""
    for tile in range(len(brood.tiles)):
        change, before = _run(run, brood, tile, block), brood.outputs[parent, tile]
        after = brood.outputs[row, tile]
        if not brood.multiplies:
            for i in range(len(after)):
                after[i] = before[i] + sign * change[i]
        elif sign > 0:
            for i in range(len(after)):
                after[i] = before[i] * change[i]
        else:
            for i in range(len(after)):
                after[i] = before[i] / change[i]
    brood.nodes[row] = brood.nodes[parent] + sign * (len(block) + 1)
    run.nodes_evaluated += len(block)
    _score(run, brood, row)


@noinline
def _mix(run: Any, brood: Any, row: int, first: int, second: int, share: float) -> None:
    for tile in range(len(brood.tiles)):
        hers, his, mean = (
            brood.outputs[first, tile],
            brood.outputs[second, tile],
            brood.outputs[row, tile],
        )
        for i in range(len(mean)):
            mean[i] = share * hers[i] + (1 - share) * his[i]
    brood.nodes[row] = brood.nodes[first] + brood.nodes[second] + 5
    run.crossovers += 1
    _score(run, brood, row)


@kernel
def start_members(run: Any, breeder: Any, brood: Any, first: int, last: int) -> None:
    for child in range(first, last):
        row, tree = brood.children_at + child, first_tree(run, breeder, child)
        for tile in range(len(brood.tiles)):
            found, outputs = _run(run, brood, tile, tree), brood.outputs[row, tile]
            for i in range(len(outputs)):
                outputs[i] = found[i]
        brood.nodes[row], brood.blocks[row, 0], brood.block_counts[row] = len(tree), child, 1
        run.nodes_evaluated += len(tree)
        _score(run, brood, row)


@kernel
def breed_members(
    run: Any, breeder: Any, brood: Any, elite: np.ndarray, first: int, last: int
) -> None:
    for child in range(first, last):
        seed_stream(run, breeder.seed, breeder.generation, child)
        run.child, row, origin = child, brood.children_at + child, brood.origins[child]
        origin[0] = (
            elite[child] if child < len(elite) else choose_member(run, breeder.selection, -1)
        )
        origin[1], origin[2], parent = NONE, False, brood.parents_at + origin[0]
        _copy_blocks(brood, row, parent)
        count, number = brood.block_counts[row], breeder.generation * breeder.size + child
        if child < len(elite):
            _copy(brood, row, parent)
        elif random_unit(run) < breeder.crossover_rate:
            origin[1] = choose_member(run, breeder.selection, origin[0])
            brood.shares[child] = random_unit(run)
            _mix(run, brood, row, parent, brood.parents_at + origin[1], brood.shares[child])
        elif random_unit(run) >= brood.deflate_rate:
            block = block_of(run, breeder, brood, number)
            origin[2] = brood.nodes[parent] + len(block) < brood.most_nodes
            if not origin[2]:
                run.failed_redraws += 1
                _copy(brood, row, parent)
                continue
            _apply(run, brood, row, parent, block, 1.0)
            if brood.deflate_rate > 0:
                brood.blocks[row, count], brood.block_counts[row] = number, count + 1
        elif count == 1:  # the first tree always stays
            _copy(brood, row, parent)
        else:
            own, place = brood.blocks[row], 1 + random_index(run, count - 1)
            _apply(run, brood, row, parent, block_of(run, breeder, brood, own[place]), -1.0)
            copy_bytes(start_of(own[place:]), start_of(own[place + 1 :]), 8 * (count - place - 1))
            brood.block_counts[row] = count - 1


@kernel
def take_over(members: Any, brood: Any) -> None:
    """Make the children the members."""
    brood.parents_at, brood.children_at = brood.children_at, brood.parents_at
    for slot in range(members.count):
        row = brood.parents_at + slot
        loss, size = brood.loss[row], brood.nodes[row]
        members.loss[slot] = members.fitness[slot] = members.objectives[slot, 0] = loss
        members.objectives[slot, 1], members.sizes[slot] = size, min(size, 2.0**40)
        record_outputs(members, slot, brood.outputs[row, 0], brood.cases)
