"""A program: a postfix int64 array, one word per node.

A constant is its own float64 bit pattern. Other nodes borrow a sliver of the subnormal numbers
(around 1e-316), so a single array holds everything and a splice is three copies.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from semgp.errors import SemgpError
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import inlined, inner
from semgp.jit.memory import copy_bytes, from_bits, start_of, to_bits
from semgp.jit.random import scramble

PROGRAM = types.int64[::1]
MAX_ARITY = 15
# A function with more arguments is "wide": its loops take the address of a list of its operands.
NARROW = 3
# From the top: the mark, the arity's two low bits, its two high ones, and the index.
_SYMBOL, _INDEX = 1 << 24, (1 << 20) - 1
HASH_BASE = 0x2545F4914F6CDD1D


def symbol(index: int, arity: int = 0) -> int:
    """The node for terminal number `index` or, given its arity, for function number `index`."""
    return _SYMBOL | (arity & 3) << 22 | (arity & 12) << 18 | index


@inlined
def is_constant(node: int) -> bool:
    return node >> 24 != 1


@inlined
def arity(node: int) -> int:
    return node >> 22 & 3 | node >> 18 & 12 if node >> 24 == 1 else 0


@inlined
def index_of(node: int) -> int:
    """The place of a function or a terminal in the problem's list of them."""
    return node & _INDEX


@inlined
def constant(value: Any) -> int:
    bits = to_bits(np.float64(value))
    return 0 if bits >> 24 == 1 else bits


@inlined
def value_of(node: int) -> float:
    return from_bits(np.int64(node))


@inner
def subtree_start(program: np.ndarray, root: int) -> int:
    if not 0 <= root < len(program):
        raise IndexError("a node index is outside the program")
    place, open_branches = root, arity(program[root])
    while open_branches > 0 and place > 0:
        place -= 1
        open_branches += arity(program[np.uint64(place)]) - 1
    return place


@inner
def subtree(program: np.ndarray, root: int) -> np.ndarray:
    """A view of the subtree whose root is node `root`."""
    return program[subtree_start(program, root) : root + 1]


@inner
def splice(program: np.ndarray, root: int, branch: np.ndarray) -> np.ndarray:
    """A new program, with `branch` in place of the subtree at `root`."""
    if program.itemsize != 8 or branch.itemsize != 8:
        raise TypeError("a program is an array of int64")
    head = subtree_start(program, root)
    child = np.empty(head + len(branch) + len(program) - root - 1, np.int64)
    write_splice(child, program, head, branch)
    return child


@inlined
def write_splice(child: np.ndarray, program: np.ndarray, head: int, branch: np.ndarray) -> None:
    """Fill `child` with `head` nodes of the program, the branch, and the end of the program."""
    tail = len(child) - head - len(branch)
    copy_bytes(start_of(child), start_of(program), 8 * head)
    copy_bytes(start_of(child) + 8 * head, start_of(branch), 8 * len(branch))
    end = start_of(program) + 8 * (len(program) - tail)
    copy_bytes(start_of(child) + 8 * (len(child) - tail), end, 8 * tail)


@inner
def measure_depth(program: np.ndarray, scratch: np.ndarray) -> int:
    """The depth (the root is at 0), or -1 if this is no tree.

    `scratch` must be longer than the program by more than MAX_ARITY.
    """
    top, deepest, size = 0, 0, len(program)
    scratch[0] = 0
    for place in range(size - 1, -1, -1):
        if not 0 <= top <= place:
            return -1
        at = np.uint64(top)
        depth = scratch[at]
        deepest = depth if depth > deepest else deepest
        # Writing all three children's depths, needed or not, avoids an unpredictable branch.
        scratch[at] = scratch[at + np.uint64(1)] = scratch[at + np.uint64(2)] = depth + 1
        children = arity(program[np.uint64(place)])
        if children > NARROW:
            scratch[top : top + children] = depth + 1
        top += children - 1
    return deepest if top == -1 else -1


@inlined
def level_of(program: np.ndarray, place: int) -> int:
    """How many functions lie above a node."""
    level = later_branches = 0
    for later in range(place + 1, len(program)):
        later_branches += 1 - arity(program[np.uint64(later)])
        level += later_branches <= 0
        later_branches = max(later_branches, 0)
    return level


@inner
def is_tree(program: np.ndarray, arities: np.ndarray, terminals: int) -> bool:
    """Whether it is one whole tree, over so many terminals and functions with these arities."""
    waiting = 0
    for node in program:
        children, index = arity(node), index_of(node)
        if children > waiting or children and (index >= len(arities) or arities[index] != children):
            return False
        if children == 0 and not is_constant(node) and index >= terminals:
            return False
        waiting += 1 - children
    return waiting == 1


@inlined
def extend_hash(hashed: int, node: int) -> Any:
    """A polynomial hash, so that any subtree's comes from two prefixes in constant time."""
    return np.int64(np.uint64(hashed) * np.uint64(HASH_BASE) + np.uint64(scramble(node)))


@inner
def hash_program(program: np.ndarray) -> int:
    hashed = 0
    for node in program:
        hashed = extend_hash(hashed, node)
    return scramble(hashed)


def encode(
    expression: Expression, features: Sequence[Feature], primitives: Sequence[Primitive]
) -> np.ndarray:
    symbols: dict[Any, int] = {each: symbol(place) for place, each in enumerate(features)}
    symbols |= {each: symbol(place, each.arity) for place, each in enumerate(primitives)}
    words = [symbols.get(node) or word_of(node) for node in expression]
    return np.array(words, np.int64)


def word_of(number: Any) -> int:
    word: int = struct.unpack("q", struct.pack("d", number))[0]
    return 0 if word >> 24 == 1 else word


def check_program(
    program: np.ndarray, features: Sequence[Feature], primitives: Sequence[Primitive]
) -> None:
    """Kernels trust a program, so one from a file must be shown to be a tree over these nodes."""
    if not is_tree(program, np.array([each.arity for each in primitives]), len(features)):
        raise SemgpError("a stored program is not one whole tree of this search's functions")


def decode(
    program: np.ndarray, features: Sequence[Feature], primitives: Sequence[Primitive]
) -> Expression:
    words = zip(program.tolist(), program.view(np.float64).tolist(), strict=True)
    return tuple(
        number if word >> 24 != 1 else (primitives if word >> 20 & 15 else features)[word & _INDEX]
        for word, number in words
    )
