"""The artificial ant which follows a trail of food on a torus."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from semgp.checks import check_whole_number
from semgp.errors import SemgpError
from semgp.expressions.logic import ANT_FUNCTIONS
from semgp.expressions.nodes import arity, index_of
from semgp.jit.compile import inlined, inner
from semgp.jit.memory import pointer, start_of
from semgp.problems.simulation import SimulationProblem, simulator

SIDE, ACTIONS = 32, 600
_MOVE, _LOOK = 0, 0  # places among the terminals, and among the functions
# Each node's words: where its subtree starts; its action; the subtree's first action; and the one
# that follows the subtree. The last two are pairs: without food ahead, and with it.
_START, _ACTION, _ENTRY, _NEXT, _WORDS = 0, 1, 2, 4, 6
# Row: the columns that hold a pellet.
TRAIL = {
    0: (1, 2, 3), 1: (3,), 2: (3, 25, 26, 27), 3: (3, 24, 29), 4: (3, 24, 29),
    5: (3, 4, 5, 6, 8, 9, 10, 11, 12, 21, 22), 6: (12, 29), 7: (12, 20), 8: (12, 20),
    9: (12, 20, 29), 10: (20,), 11: (12,), 12: (12, 29), 13: (12, 20), 14: (12, 20, 26, 27, 28),
    15: (17, 23), 17: (12,), 18: (12, 16, 24), 19: (12, 16, 27), 20: (12, 16), 21: (12, 16),
    22: (12, 26), 23: (12, 23), 24: (3, 4, 7, 8, 9, 10, 11, 16), 25: (1, 16), 26: (1, 16),
    27: (1, 8, 9, 10, 11, 12, 13, 14), 28: (1, 7), 29: (7,), 30: (2, 3, 4, 5),
}  # fmt: skip
_NO_POSES, _PELLET = np.empty(0, np.int32), 3
_STEPS = (0, 1), (1, 0), (0, -1), (-1, 0)  # by heading: east, south, west, north


@inner
def _link(program: np.ndarray, jumps: Any) -> None:
    """Turn the tree into jumps from one action to the next. Looking takes no time, so has none."""
    for place in range(len(program)):
        node, first, start = program[place], place, place
        for _ in range(arity(node)):
            first = start - 1
            start = jumps[first * _WORDS + _START]
        own = place * _WORDS
        jumps[own + _START], jumps[own + _ACTION] = start, index_of(node)
        jumps[own + _ENTRY] = jumps[own + _ENTRY + 1] = own
        hungry = place - 1 if arity(node) and index_of(node) == _LOOK else first
        jumps[own + _ENTRY] = jumps[hungry * _WORDS + _ENTRY]
        jumps[own + _ENTRY + 1] = jumps[first * _WORDS + _ENTRY + 1]
    root = (len(program) - 1) * _WORDS
    _lead(jumps, root, root + _ENTRY)  # the program repeats until time is up
    for place in range(len(program) - 1, -1, -1):
        node, child, after = program[place], place - 1, place * _WORDS + _NEXT
        for _ in range(arity(node)):
            _lead(jumps, child * _WORDS, after)
            after = after if index_of(node) == _LOOK else child * _WORDS + _ENTRY
            child = jumps[child * _WORDS + _START] - 1


@inlined
def _lead(jumps: Any, node: int, pair: int) -> None:
    jumps[node + _NEXT], jumps[node + _NEXT + 1] = jumps[pair], jumps[pair + 1]


@simulator
def walk(program: Any, outputs: Any, errors: Any, poses: Any = _NO_POSES, start: int = 0) -> float:
    """Outputs are the headings (1 to 4) of the moves made; errors mark the pellets left.

    `poses` has four words for each cell and heading: where the words for the pose after each of
    the three actions start, and the number of the pellet ahead.
    """
    table = np.empty(len(program) * _WORDS, np.int32)
    _link(program, pointer(start_of(table), np.int32))
    for pellet in range(len(errors)):
        errors[pellet] = 1
    pose, moves, left = start, 0, len(errors)
    root = (len(program) - 1) * _WORDS
    hungry, fed = table[root + _ENTRY], table[root + _ENTRY + 1]
    for _ in range(len(outputs)):
        # There is no branch on the action, which the processor could not predict.
        jumps, around = pointer(start_of(table), np.int32), pointer(start_of(poses), np.int32)
        pellet, place = around[pose + _PELLET], hungry
        if errors[np.uint32(max(pellet - 1, 0))] * np.float32(pellet) > 0:
            place = fed
            if jumps[place + _ACTION] == _MOVE:
                errors[np.uint32(pellet - 1)] = 0
                left -= 1
        action, hungry, fed = jumps[place + _ACTION], jumps[place + _NEXT], jumps[place + _NEXT + 1]
        outputs[np.uint32(moves)] = ((pose >> 2 & 3) + 1) * (action == _MOVE)
        moves += action == _MOVE
        pose = around[pose + action]
        if left == 0:
            break
    return float(left)


class AntProblem(SimulationProblem):
    """The loss is the number of pellets left after `steps` moves and turns.

    `trail` is a grid that is true where there is food, or text with a line for each row, in which
    `#` is food and `S` the start. Without one it is the Santa Fe trail. The ant starts facing east,
    by default in the top left corner.
    """

    def __init__(self, trail: Any = None, steps: int = ACTIONS, *, name: str = "ant") -> None:
        check_whole_number("steps", steps, 1, 10**6)
        food, start = _grid_of(trail)
        food.flat[start] = False
        if not food.any():
            raise SemgpError(f"the trail of problem {name!r} has no food")
        rows, columns = np.indices(food.shape).reshape(2, -1)
        ahead = [
            np.ravel_multi_index((rows + down, columns + across), food.shape, "wrap")
            for down, across in _STEPS
        ]
        numbered = (food.cumsum() * food.ravel()).astype(np.int32)  # 0 for none, else from 1
        facing = np.stack(ahead, axis=1).ravel()
        cell, heading = np.divmod(np.arange(len(facing)), 4)
        after = 4 * np.c_[facing, cell, cell] + (heading[:, None] + [0, 1, 3]) % 4
        poses = np.c_[4 * after, numbered[facing]].astype(np.int32).ravel()
        super().__init__(
            walk(poses=poses, start=16 * start),
            name=name,
            terminals=("move", "right", "left"),
            functions={each.name: each.arity for each in ANT_FUNCTIONS},
            cases=steps,
            error_cases=int(food.sum()),
            solved_below=0.5,
        )


def _grid_of(trail: Any) -> tuple[np.ndarray, int]:
    """Where there is food, and the cell to start from."""
    if trail is None:
        trail = [[column in TRAIL.get(row, ()) for column in range(SIDE)] for row in range(SIDE)]
    lines: Sequence[Any] = trail.split() if isinstance(trail, str) else list(trail)
    if len(set(map(len, lines))) != 1:
        raise SemgpError("a trail needs rows of equal length")
    cells = np.array([list(line) for line in lines])
    if cells.dtype.kind != "U":
        return cells.astype(bool), 0
    for mark in set(cells.flat) - set("#.S"):
        raise SemgpError(f"a trail is drawn with #, . and S, not {str(mark)!r}")
    return cells == "#", int((cells == "S").argmax())
