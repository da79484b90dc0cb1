"""The artificial ant which follows a trail of food on a torus."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from semgp.checks import check_whole_number
from semgp.errors import SemgpError
from semgp.expressions.logic import ANT_FUNCTIONS
from semgp.expressions.nodes import arity, index_of
from semgp.jit.compile import inner
from semgp.problems.simulation import SimulationProblem, simulator

SIDE, ACTIONS = 32, 600
_MOVE, _RIGHT, _LOOK = 0, 1, 3  # 2 turns left
# Row: the columns that hold a pellet.
TRAIL = {
    0: (1, 2, 3), 1: (3,), 2: (3, 25, 26, 27), 3: (3, 24, 29), 4: (3, 24, 29),
    5: (3, 4, 5, 6, 8, 9, 10, 11, 12, 21, 22), 6: (12, 29), 7: (12, 20), 8: (12, 20),
    9: (12, 20, 29), 10: (20,), 11: (12,), 12: (12, 29), 13: (12, 20), 14: (12, 20, 26, 27, 28),
    15: (17, 23), 17: (12,), 18: (12, 16, 24), 19: (12, 16, 27), 20: (12, 16), 21: (12, 16),
    22: (12, 26), 23: (12, 23), 24: (3, 4, 7, 8, 9, 10, 11, 16), 25: (1, 16), 26: (1, 16),
    27: (1, 8, 9, 10, 11, 12, 13, 14), 28: (1, 7), 29: (7,), 30: (2, 3, 4, 5),
}  # fmt: skip
_NO_CELLS, _NO_MOVES = np.empty(0, np.int32), np.empty((0, 4), np.int32)
_STEPS = (0, 1), (1, 0), (0, -1), (-1, 0)  # by heading: east, south, west, north


@inner
def _link(program: np.ndarray) -> Any:
    """Turn the tree into jumps: per node (action, next without food ahead, next with it)."""
    jumps = np.empty((len(program), 3), np.int32)
    starts, entries = np.empty(len(program), np.int32), np.empty(len(program), np.int32)
    for place in range(len(program)):
        node, first, start = program[place], place, place
        for _ in range(arity(node)):
            first = start - 1
            start = starts[first]
        is_sequence = arity(node) > 0 and index_of(node) > 0
        starts[place], entries[place] = start, entries[first] if is_sequence else place
    jumps[-1, 1] = entries[-1]  # the program repeats until time is up
    for place in range(len(program) - 1, -1, -1):
        node, after, child = program[place], jumps[place, 1], place - 1
        if arity(node) == 0:
            jumps[place, 0], jumps[place, 2] = index_of(node), after
        elif index_of(node) == 0:
            hungry, fed = child, starts[child] - 1
            jumps[hungry, 1] = jumps[fed, 1] = after
            jumps[place, 0], jumps[place, 1], jumps[place, 2] = _LOOK, entries[hungry], entries[fed]
        else:
            for _ in range(arity(node)):
                jumps[child, 1], after = after, entries[child]
                child = starts[child] - 1
    return jumps, entries[-1]


@simulator
def walk(
    program: Any,
    outputs: Any,
    errors: Any,
    pellet_at: Any = _NO_CELLS,
    ahead: Any = _NO_MOVES,
    start: int = 0,
) -> float:
    """Outputs are the headings (1 to 4) of the moves made; errors mark the pellets left."""
    jumps, place = _link(program)
    for pellet in range(len(errors)):
        errors[pellet] = 1
    heading = moves = actions = 0
    cell = start
    left = len(errors)
    while actions < len(outputs) and left > 0:
        action, facing = jumps[np.uint32(place), 0], ahead[np.uint32(cell), np.uint32(heading)]
        pellet = pellet_at[np.uint32(facing)]
        food = pellet > 0 and errors[np.uint32(pellet - 1)] > 0
        if action == _MOVE:
            cell, outputs[np.uint32(moves)] = facing, heading + 1
            moves += 1
            if food:
                errors[pellet - 1] = 0
                left -= 1
        elif action != _LOOK:
            heading = (heading + (1 if action == _RIGHT else 3)) & 3
        actions += action != _LOOK
        place = jumps[np.uint32(place), 2] if food else jumps[np.uint32(place), 1]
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
        super().__init__(
            walk(pellet_at=numbered, ahead=np.stack(ahead, axis=1).astype(np.int32), start=start),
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
