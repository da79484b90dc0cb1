"""Many programs as one list of calls to the primitives' loops, to be repeated on every tile.

On a long table this beats the interpreter: trees are walked once, a subtree that programs share is
computed once, and a register is reused as soon as its value is needed no more.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from semgp.evaluation.loops import LEFT_SCALAR, NO_SCALAR, RIGHT_SCALAR, call_fill, call_value
from semgp.evaluation.machine import Machine
from semgp.expressions.nodes import NARROW, arity, index_of, is_constant, symbol
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import entry_of, inlined, inner
from semgp.jit.memory import aligned, pointer, start_of
from semgp.jit.plugins import caller
from semgp.jit.random import scramble
from semgp.jit.structs import IntRows, Struct

# A value is a row: a node, its three operands' rows, and these.
_SCALAR, _LAST_USE, _IS_VECTOR, _PLACE, _VALUE_WORDS = 4, 5, 6, 7, 8
# A step is a row: a loop, the addresses of its three operands, `_SCALAR`, and these.
_OUT, _CELL, _STEP_WORDS = 5, 6, 7
_RESULT = symbol(2**20 - 1, 1)  # the node that hands a program's outputs to the caller
_FILL = -1  # in place of `_SCALAR`, for a step that repeats a constant
_IN_TILE = 1  # added to an address that counts from the start of the current tile


class Scheduler(Struct):
    """One thread's. An empty one schedules nothing, and leaves the programs to the interpreter."""

    machine: Machine
    registers: IntRows
    planner: int  # the address of `_plan`, which short tables never compile
    next_step: int  # its address, or 0 while there are no steps


_PLAN = types.int64[:, ::1](Scheduler._numba_type_, types.int64[::1], types.int64)
_call_plan = caller(_PLAN)


def build_scheduler(
    machine: Machine, primitives: Sequence[Primitive], longest: int, memory: int
) -> Scheduler:
    """For programs of up to `longest` nodes, keeping shared subtrees in `memory` bytes."""
    if any(each.arity > NARROW for each in primitives):
        return Scheduler()
    shape = max(longest + 1, memory // machine.stride), machine.stride // 8
    return Scheduler(
        machine=machine, registers=aligned(shape, np.int64), planner=entry_of(_plan, _PLAN)
    )


@inlined
def _row_for(values: np.ndarray, table: np.ndarray, oldest: int, new: int) -> int:
    """The first row from `oldest` on that has the node and the operands of row `new`."""
    operands = values[new, 1] << 32 ^ values[new, 2] << 8 ^ values[new, 3] << 44
    slot = scramble(values[new, 0] ^ operands) & (len(table) - 1)
    while table[slot] >= oldest:
        differences = 0
        for word in range(1 + NARROW):
            differences |= values[table[slot], word] ^ values[new, word]
        if differences == 0:
            return table[slot]
        slot = (slot + 1) & (len(table) - 1)
    table[slot] = new
    return new


@inlined
def _note_uses(values: np.ndarray, row: int) -> None:
    children = arity(values[row, 0])
    values[row, _SCALAR], values[row, _IS_VECTOR] = NO_SCALAR, children > 0
    for place in range(children - 1, -1, -1):
        operand = values[row, 1 + place]
        values[operand, _LAST_USE] = row
        if is_constant(values[operand, 0]):
            if children == 2 and values[row, _SCALAR] == NO_SCALAR:
                values[row, _SCALAR] = RIGHT_SCALAR if place else LEFT_SCALAR
            else:
                values[operand, _IS_VECTOR] = True


@inner
def _list_values(packed: np.ndarray, values: np.ndarray, table: np.ndarray, span: int) -> int:
    """Give a row to each distinct subtree within every `span` programs; return their number."""
    stack = np.empty(len(packed), np.int64)
    for slot in range(len(table)):
        table[slot] = -1
    start = count = oldest = programs = 0
    while start < len(packed):
        end, top = start + 1 + packed[start], 0
        oldest = oldest if programs % span else count
        for at in range(start + 1, end + 1):
            node = values[count, 0] = packed[at] if at < end else _RESULT
            top -= arity(node)
            for place in range(NARROW):
                values[count, 1 + place] = stack[top + place] if place < arity(node) else 0
            stack[top] = _row_for(values, table, oldest, count) if at < end else count
            if stack[top] == count:
                _note_uses(values, count)
                count += 1
            top += 1
        start, programs = end, programs + 1
    return count


@inner
def _write_steps(scheduler: Any, values: np.ndarray, count: int, steps: np.ndarray) -> bool:
    """False if the registers run out."""
    machine, free = scheduler.machine, np.empty(len(scheduler.registers), np.int64)
    for register in range(len(free)):
        free[register] = start_of(scheduler.registers) + register * machine.stride
    taken = at = 0
    for row in range(count):
        node, scalar = values[row, 0], values[row, _SCALAR]
        if not values[row, _IS_VECTOR]:
            values[row, _PLACE] = index_of(node) * machine.stride + _IN_TILE
            continue
        if taken == len(free):
            return False
        steps[at, 0] = 0 if node == _RESULT else machine.fill
        steps[at, _SCALAR], steps[at, _CELL] = _FILL if is_constant(node) else scalar, node
        if node != _RESULT:
            steps[at, _OUT] = values[row, _PLACE] = free[taken]
            taken += 1
            if arity(node):
                steps[at, 0] = machine.loops[index_of(node)]
        for place in range(arity(node)):
            operand = values[row, 1 + place]
            steps[at, 1 + place] = values[operand, _PLACE]
            if scalar == LEFT_SCALAR + place:
                steps[at, 1 + place] = start_of(steps) + 8 * (at * _STEP_WORDS + _CELL)
                call_fill(machine.fill, (steps[at, 1 + place], values[operand, 0], 1))
            if values[operand, _IS_VECTOR] and values[operand, _LAST_USE] == row:
                taken -= 1  # the last freed, and so the warmest, is taken first
                free[taken], values[operand, _LAST_USE] = values[operand, _PLACE], -1
        at += 1
    return True


@inner
def _plan(scheduler: Any, packed: np.ndarray, programs: int) -> np.ndarray:
    slots = 2
    while slots < 2 * len(packed):
        slots *= 2
    values, table = np.empty((len(packed), _VALUE_WORDS), np.int64), np.empty(slots, np.int64)
    steps, span = np.empty((len(packed), _STEP_WORDS), np.int64), programs
    # One program alone always fits.
    while not _write_steps(scheduler, values, _list_values(packed, values, table, span), steps):
        span = (span + 1) // 2
    return steps


@inlined
def plan_steps(scheduler: Any, packed: np.ndarray, programs: int) -> np.ndarray:
    """The steps for programs that are laid end to end, each after its length."""
    return _call_plan(scheduler.planner, (scheduler, packed, programs))


@inlined
def _located(address: int, columns: int) -> int:
    return address + (address & _IN_TILE) * (columns - _IN_TILE)


@inlined
def rewind(scheduler: Any, steps: np.ndarray) -> None:
    """Call it within the loop over tiles, so that Numba keeps `steps` until that loop ends."""
    scheduler.next_step = start_of(steps) if len(steps) else 0


@inner
def run_next(scheduler: Any) -> int:
    """The address of the next program's outputs, valid until the next call."""
    columns, count = scheduler.machine.columns, scheduler.machine.count
    while True:
        step = pointer(scheduler.next_step, np.int64)
        scheduler.next_step += 8 * _STEP_WORDS
        first = _located(step[1], columns)
        if step[0] == 0:
            return first
        if step[_SCALAR] == _FILL:
            call_fill(step[0], (step[_OUT], step[_CELL], count))
        else:
            second, third = _located(step[2], columns), _located(step[3], columns)
            call_value(step[0], (step[_OUT], first, second, third, count, step[_SCALAR]))
