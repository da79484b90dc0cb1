"""The interpreter: runs a program over one tile of rows, reusing the outputs of subtrees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from semgp.evaluation.elementwise import STEP_BYTES
from semgp.evaluation.loops import (
    LEFT_SCALAR,
    NO_SCALAR,
    RIGHT_SCALAR,
    call_fill,
    call_value,
    cost_of,
    fill_loop,
    value_loop,
)
from semgp.expressions.nodes import (
    HASH_BASE,
    NARROW,
    arity,
    extend_hash,
    index_of,
    is_constant,
)
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import inlined, inner, noinline
from semgp.jit.memory import CACHE_LINE, aligned, padded, pointer, start_of
from semgp.jit.random import scramble
from semgp.jit.structs import IntRows, Ints, Struct

# A cheaper subtree is recomputed in the first-level cache faster than it is fetched.
_WORTH_KEEPING = 3
_COLUMN, _REGISTER, _CONSTANT = 0, 1, 2


class Machine(Struct):
    """One thread's interpreter. Constants, columns and results all have its number type."""

    loops: Ints
    arities: Ints
    costs: Ints
    fill: int
    columns: int  # the address of the current tile's first column
    tile: int
    count: int  # elements in a vector
    stride: int  # bytes from one vector to the next
    registers: IntRows
    free: Ints  # addresses of registers; the last freed, and so the warmest, is taken first
    work: IntRows
    powers: Ints
    # A two-way associative store of subtree outputs; the less recently used of a pair gives way.
    kept: IntRows
    tags: IntRows  # (hash, when last used)
    clock: int
    computed: int  # function nodes really evaluated


def vector_length(rows: int, element: type) -> int:
    return padded(rows, STEP_BYTES // np.dtype(element).itemsize)


def vector_stride(count: int, element: type) -> int:
    """In elements. The extra line stops vectors from all falling in the same cache sets."""
    return count + CACHE_LINE // np.dtype(element).itemsize


def build_machine(
    primitives: Sequence[Primitive], element: type, count: int, longest: int, memory: int = 0
) -> Machine:
    """A machine for programs of up to `longest` nodes, keeping subtrees in `memory` bytes."""
    stride = vector_stride(count, element) * np.dtype(element).itemsize
    widest = max([NARROW, *(each.arity for each in primitives)])
    registers = aligned((longest // 2 + 2 + widest, stride // 8), np.int64)
    slots = 1 << (memory // stride).bit_length() >> 1 if memory >= 2 * stride else 0
    machine = Machine(
        loops=np.array([value_loop(each, element) for each in primitives], np.int64),
        arities=np.array([each.arity for each in primitives], np.int64),
        costs=np.array([0, *map(cost_of, primitives)], np.int64),
        fill=fill_loop(element),
        count=count,
        stride=stride,
        registers=registers,
        work=np.empty((10, longest + 4), np.int64),
        kept=aligned((slots, stride // 8), np.int64),
        tags=np.zeros((slots, 2), np.int64),
        powers=np.cumprod(np.r_[1, np.full(longest, HASH_BASE)])
        if slots
        else np.empty(0, np.int64),
    )
    machine.free = registers.ctypes.data + stride * np.arange(len(registers))
    return machine


@inlined
def _row(machine: Any, row: int) -> Any:
    return pointer(start_of(machine.work) + 8 * row * machine.work.shape[1], np.int64)


@inner
def _survey(machine: Any, program: np.ndarray) -> None:
    """Record each subtree's start, and running hashes and costs, with no branch to mispredict."""
    starts, hashes, spent = _row(machine, 0), _row(machine, 1), _row(machine, 2)
    stack, costs = _row(machine, 3), pointer(start_of(machine.costs), np.int64)
    top = hashed = total = hashes[0] = spent[0] = 0
    for place in range(len(program)):
        node = program[place]
        children = arity(node)
        stack[top + 1] = place
        top += 1 - children
        starts[place] = stack[top]
        hashed = hashes[place + 1] = extend_hash(hashed, node)
        total += costs[index_of(node) + 1 if children else 0]
        spent[place + 1] = total


@inlined
def _claim(machine: Any, key: int) -> int:
    """Where to keep a new output, or 0 if the running program is using both candidate slots."""
    tags = pointer(start_of(machine.tags), np.int64)
    slot = key & (len(machine.tags) - 2)
    slot += tags[2 * slot + 3] < tags[2 * slot + 1]
    if tags[2 * slot + 1] == machine.clock:
        return 0
    tags[2 * slot], tags[2 * slot + 1] = key, machine.clock
    return start_of(machine.kept) + slot * machine.stride


@inlined
def _recall(machine: Any, key: int) -> int:
    tags = pointer(start_of(machine.tags), np.int64)
    slot = key & (len(machine.tags) - 2)
    slot += tags[2 * slot + 2] == key
    if tags[2 * slot] != key:
        return 0
    tags[2 * slot + 1] = machine.clock
    return start_of(machine.kept) + slot * machine.stride


@inner
def _listed(machine: Any, bottom: int, top: int) -> int:
    """The address of a wide function's operands, which the stack holds in reverse."""
    values, listed = _row(machine, 4), _row(machine, 9)
    for place in range(top - bottom):
        listed[place] = values[top - 1 - place]
    return start_of(machine.work[9])


@noinline
def execute(machine: Any, program: np.ndarray) -> int:
    """The address of the program's outputs, valid until the next call.

    The walk goes from the root, so that a remembered subtree is skipped whole.
    """
    starts, hashes, spent = _row(machine, 0), _row(machine, 1), _row(machine, 2)
    values, kinds = _row(machine, 4), _row(machine, 5)
    waiting, keys, ready_at = _row(machine, 6), _row(machine, 7), _row(machine, 8)
    free, loops = pointer(start_of(machine.free), np.int64), machine.loops
    count, remembering = machine.count, len(machine.tags) > 0
    if remembering:
        _survey(machine, program)
        machine.clock += 1
    place, top, pending, taken = len(program) - 1, 0, 0, 0
    ready_at[0] = -1
    while place >= 0:
        node = program[np.uint64(place)]
        if arity(node) == 0:
            constant = is_constant(node)
            values[top] = node if constant else machine.columns + index_of(node) * machine.stride
            kinds[top] = _CONSTANT if constant else _COLUMN
        else:
            key = found = 0
            if remembering and spent[place + 1] - spent[starts[place]] >= _WORTH_KEEPING:
                power = machine.powers[np.uint64(place + 1 - starts[place])]
                before = np.int64(np.uint64(hashes[starts[place]]) * np.uint64(power))
                key = scramble(hashes[place + 1] - before + machine.tile) | 1
                found = _recall(machine, key)
            if found == 0:
                pending += 1
                waiting[pending], keys[pending], ready_at[pending] = node, key, top + arity(node)
                place -= 1
                continue
            values[top], kinds[top] = found, _COLUMN
            place = starts[place]
        place -= 1
        top += 1
        while top == ready_at[pending]:
            node, key = waiting[pending], keys[pending]
            pending -= 1
            children = arity(node)
            bottom = top - children
            scalar = NO_SCALAR
            for operand in range(bottom, top):
                if kinds[operand] == _CONSTANT:
                    held = children == 2 and scalar == NO_SCALAR
                    if held:
                        scalar = RIGHT_SCALAR if operand == bottom else LEFT_SCALAR
                    call_fill(machine.fill, (free[taken], values[operand], 1 if held else count))
                    values[operand], kinds[operand] = free[taken], _REGISTER
                    taken += 1
            out = _claim(machine, key) if key else 0
            kind = _COLUMN if out else _REGISTER
            out = out if out else free[taken]
            taken += kind
            second = values[top - 2 if children > 1 else bottom]
            first = values[top - 1] if children <= NARROW else _listed(machine, bottom, top)
            operands = out, first, second, values[bottom], count, scalar
            call_value(loops[np.uint64(index_of(node))], operands)
            machine.computed += 1
            for operand in range(bottom, top):
                if kinds[operand] == _REGISTER:
                    taken -= 1
                    free[taken] = values[operand]
            values[bottom], kinds[bottom], top = out, kind, bottom + 1
    if kinds[0] == _CONSTANT:
        call_fill(machine.fill, (free[0], values[0], count))
        return free[0]
    if kinds[0] == _REGISTER:
        free[0] = values[0]
    return values[0]
