"""Kernels that make a child's outputs from its parents', at a cost that history does not raise.

No tree is stored. A first tree or a block is known by its number, from which the same random
stream makes it again. That number is `generation * size + child` of the child that first had it.
"""

from typing import Any

import numpy as np

from semgp.engine.breeding import choose_member, new_program
from semgp.evaluation.loops import NO_SCALAR, call_value
from semgp.evaluation.machine import execute
from semgp.expressions.nodes import constant
from semgp.jit.compile import inlined, inner, kernel, noinline
from semgp.jit.memory import copy_bytes, pointer, start_of, to_bits
from semgp.jit.random import random_index, random_unit, scramble, seed_stream
from semgp.jit.structs import Doubles, IntRows, Ints, Struct
from semgp.operators.trees import random_tree
from semgp.problems.table_scoring import weighted_sum

# Stand-ins in a block's template. No program holds these words, which are NaNs.
TREE, STEP = -1, -2
NONE = -1
_BLOCK_STREAM = 1 << 40  # apart from the streams of selection


class Brood(Struct):
    """Arrays have the parents' rows and then the children's, which swap after each generation."""

    tiles: Ints  # their addresses; they hold the training rows, and then any held-out ones
    scored: Ints  # how many rows of each tile are for training
    columns: int  # of features, which the target and the weight follow
    loss_loop: int
    outputs: IntRows  # a vector for each tile, as words, since it may be of either float type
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
    join_loop: int  # adds a block, or multiplies by it
    undo_loop: int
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
            block[size] = (
                constant(np.float32(brood.step * random_unit(run))) if word == STEP else word
            )
            size += 1
    return block[:size]


@inlined
def _outputs(run: Any, brood: Any, row: int, tile: int) -> int:
    return start_of(brood.outputs[row]) + tile * run.workspace.machine.stride


@noinline
def _score(run: Any, brood: Any, row: int, like: Any) -> None:
    by_case, stride, loss = start_of(run.workspace.scratch), run.workspace.machine.stride, 0.0
    for tile, count in enumerate(brood.scored):
        if count:
            targets = brood.tiles[tile] + brood.columns * stride
            call_value(
                brood.loss_loop,
                (by_case, _outputs(run, brood, row, tile), targets, targets, count, NO_SCALAR),
            )
            loss += weighted_sum(
                pointer(by_case, like.dtype), pointer(targets + stride, like.dtype), count
            )
    brood.loss[row] = loss if abs(loss) < np.inf else np.inf
    run.evaluations += 1


@inner
def _copy_blocks(brood: Any, row: int, parent: int) -> None:
    brood.block_counts[row] = count = brood.block_counts[parent]
    copy_bytes(start_of(brood.blocks[row]), start_of(brood.blocks[parent]), 8 * count)


@noinline
def _copy(brood: Any, row: int, parent: int) -> None:
    copy_bytes(
        start_of(brood.outputs[row]), start_of(brood.outputs[parent]), 8 * brood.outputs.shape[1]
    )
    brood.loss[row], brood.nodes[row] = brood.loss[parent], brood.nodes[parent]


@noinline
def _apply(
    run: Any, brood: Any, row: int, parent: int, block: np.ndarray, sign: int, like: Any
) -> None:
    """The child has the block, or with a negative sign has it no longer."""
    count, loop = run.workspace.machine.count, brood.join_loop if sign > 0 else brood.undo_loop
    for tile in range(len(brood.tiles)):
        run.workspace.machine.columns = brood.tiles[tile]
        change, before = execute(run.workspace.machine, block), _outputs(run, brood, parent, tile)
        call_value(
            loop, (_outputs(run, brood, row, tile), before, change, change, count, NO_SCALAR)
        )
    brood.nodes[row] = brood.nodes[parent] + sign * (len(block) + 1)
    run.nodes_evaluated += len(block)
    _score(run, brood, row, like)


@noinline
def _mix(run: Any, brood: Any, row: int, first: int, second: int, share: float, like: Any) -> None:
    outputs, element = brood.outputs, like.dtype
    hers, his = (
        pointer(start_of(outputs[first]), element),
        pointer(start_of(outputs[second]), element),
    )
    mean = pointer(start_of(outputs[row]), element)
    for i in range(outputs.shape[1] * 8 // like.itemsize):
        mean[i] = share * hers[i] + (1 - share) * his[i]
    brood.nodes[row] = brood.nodes[first] + brood.nodes[second] + 5
    run.crossovers += 1
    _score(run, brood, row, like)


@kernel
def start_members(run: Any, breeder: Any, brood: Any, like: Any) -> None:
    """Here and below, `like` is an array of the outputs' number type."""
    machine = run.workspace.machine
    for child in range(breeder.size):
        row, tree = brood.children_at + child, first_tree(run, breeder, child)
        for tile in range(len(brood.tiles)):
            machine.columns = brood.tiles[tile]
            copy_bytes(
                _outputs(run, brood, row, tile),
                execute(machine, tree),
                machine.count * like.itemsize,
            )
        brood.nodes[row], brood.blocks[row, 0], brood.block_counts[row] = len(tree), child, 1
        run.nodes_evaluated += len(tree)
        _score(run, brood, row, like)


@kernel
def breed_members(
    run: Any, breeder: Any, brood: Any, elite: np.ndarray, like: Any, first: int, last: int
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
            _mix(run, brood, row, parent, brood.parents_at + origin[1], brood.shares[child], like)
        elif random_unit(run) >= brood.deflate_rate:
            block = block_of(run, breeder, brood, number)
            origin[2] = brood.nodes[parent] + len(block) < brood.most_nodes
            if not origin[2]:
                run.failed_redraws += 1
                _copy(brood, row, parent)
                continue
            _apply(run, brood, row, parent, block, 1, like)
            if brood.deflate_rate > 0:
                brood.blocks[row, count], brood.block_counts[row] = number, count + 1
        elif count == 1:  # the first tree always stays
            _copy(brood, row, parent)
        else:
            own, place = brood.blocks[row], 1 + random_index(run, count - 1)
            _apply(run, brood, row, parent, block_of(run, breeder, brood, own[place]), -1, like)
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
        members.signatures[slot] = scramble(to_bits(loss))  # equal losses have equal outputs
