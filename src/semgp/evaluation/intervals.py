"""The range of a program over a box of inputs, to catch poles between and beside the rows.

Each primitive's own loop is run on a grid over its arguments' ranges. The grid holds the ends and
the point nearest zero, which is where poles and turning points of the primitives lie.
"""

from typing import Any

import numpy as np

from semgp.evaluation.loops import NO_SCALAR, call_value
from semgp.expressions.nodes import arity, index_of, is_constant, value_of
from semgp.jit.compile import noinline
from semgp.jit.memory import start_of

GRID = 64


@noinline
def range_of(loops: Any, program: Any, box: Any, grid: Any, stack: Any) -> tuple[float, float]:
    """(low, high), or NaNs if some step may be undefined.

    `box` has (low, high) per terminal; `grid` is (4, GRID) in the loops' number type.
    """
    top = 0
    for node in program:
        children = arity(node)
        top -= children
        if is_constant(node):
            low = high = value_of(node)
        elif children == 0:
            low, high = box[index_of(node), 0], box[index_of(node), 1]
        else:
            bits = 6 // children
            last = (1 << bits) - 1
            for argument in range(children):
                low, high = stack[top + argument, 0], stack[top + argument, 1]
                nearest_zero = low if low > 0 else high if high < 0 else 0.0
                for point in range(GRID):
                    tick = point >> bits * argument & last
                    value = low + (high - low) * tick / (last - 1)
                    grid[argument, point] = value if tick < last else nearest_zero
            a, b, c = start_of(grid[0]), start_of(grid[1]), start_of(grid[2])
            call_value(loops[index_of(node)], (start_of(grid[3]), a, b, c, GRID, NO_SCALAR))
            low, high = np.inf, -np.inf
            for value in grid[3]:
                if not abs(value) < np.inf:
                    return np.nan, np.nan
                low, high = value if value < low else low, value if value > high else high
        stack[top, 0], stack[top, 1] = low, high
        top += 1
    return stack[0, 0], stack[0, 1]
