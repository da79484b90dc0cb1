"""Reverse-mode derivatives of a program's outputs with respect to its constants."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from semgp.evaluation.loops import NO_SCALAR, adjoint_loop, call_adjoint, call_fill, call_value
from semgp.evaluation.machine import Machine
from semgp.expressions.nodes import MAX_ARITY, NARROW, arity, constant, index_of, is_constant
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import inner, noinline
from semgp.jit.memory import aligned, start_of
from semgp.jit.structs import IntRows, Ints, Struct


class Tape(Struct):
    adjoints: Ints
    vectors: IntRows  # two per node
    # Per node: the address of its outputs, of its gradient, its subtree's start, and how many
    # of the wanted constants come before it.
    values: Ints
    gradients: Ints
    starts: Ints
    constants: Ints
    listed: IntRows  # a wide function's operands, and their gradients


def build_tape(
    machine: Machine, primitives: Sequence[Primitive], element: type, longest: int
) -> Tape:
    names = "values", "gradients", "starts", "constants"
    return Tape(
        adjoints=np.array([adjoint_loop(each, element) for each in primitives], np.int64),
        vectors=aligned((2 * longest, machine.stride // 8), np.int64),
        listed=np.zeros((2, MAX_ARITY), np.int64),
        **{name: np.zeros(longest + 1, np.int64) for name in names},
    )


@inner
def _arguments(program: np.ndarray, starts: np.ndarray, place: int) -> tuple[int, int, int]:
    """The roots of a function's arguments; the last stands in for those it does not have."""
    children, last = arity(program[place]), place - 1
    before = starts[last] - 1 if children > 1 else last
    if children == 3:
        return starts[before] - 1, before, last
    return before, last, last


@inner
def _list_arguments(tape: Any, program: np.ndarray, place: int) -> int:
    """For a wide function. Returns where its subtree starts."""
    start = place
    for argument in range(arity(program[place]) - 1, -1, -1):
        tape.listed[0, argument] = tape.values[start - 1]
        tape.listed[1, argument] = tape.gradients[start - 1]
        start = tape.starts[start - 1]
    return start


@noinline
def differentiate(
    machine: Any, tape: Any, program: np.ndarray, wanted: np.ndarray, scale: float
) -> int:
    """Returns the outputs' address. `wanted` holds the places of constants, in rising order.

    For each of them, `tape.gradients` then has the address of the derivative of `scale` times
    the outputs.
    """
    values, gradients, starts = tape.values, tape.gradients, tape.starts
    base, stride, count = start_of(tape.vectors), machine.stride, machine.count
    for place in range(len(program)):
        node = program[place]
        values[place], gradients[place] = base + 2 * place * stride, base + (2 * place + 1) * stride
        before = tape.constants[place]
        starts[place] = place
        tape.constants[place + 1] = before + (before < len(wanted) and wanted[before] == place)
        if is_constant(node):
            call_fill(machine.fill, (values[place], node, count))
        elif arity(node) == 0:
            values[place] = machine.columns + index_of(node) * stride
        else:
            a, b, c = _arguments(program, starts, place)
            starts[place], first = starts[a], values[a]
            if arity(node) > NARROW:
                starts[place], first = _list_arguments(tape, program, place), start_of(tape.listed)
            operands = values[place], first, values[b], values[c], count, NO_SCALAR
            call_value(machine.loops[index_of(node)], operands)
    call_fill(machine.fill, (gradients[len(program) - 1], constant(scale), count))
    for place in range(len(program) - 1, 0, -1):
        if arity(program[place]) and tape.constants[place] > tape.constants[starts[place]]:
            a, b, c = _arguments(program, starts, place)
            inputs = values[a], values[b], values[c], values[place]
            outputs = gradients[place], count, gradients[b], gradients[c]
            if arity(program[place]) > NARROW:
                _list_arguments(tape, program, place)
                inputs = start_of(tape.listed[0]), start_of(tape.listed[1]), 0, values[place]
            else:
                gradients[a] = gradients[place]
            call_adjoint(tape.adjoints[index_of(program[place])], inputs + outputs)
    return values[len(program) - 1]
