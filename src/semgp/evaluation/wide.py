"""Loops for functions of more than three arguments, whose operands come as a list of addresses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from semgp.jit.internals import array_data, llvm_type_of, pack_tuple
from semgp.jit.memory import pointer

_STEP = 1e-7  # of a finite difference, relative to the argument


def _as_tuple(length: int) -> Any:
    @intrinsic
    def first_items(typing: Any, array: Any) -> Any:
        result = types.UniTuple(array.dtype, length)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data, index = (
                array_data(context, builder, array, values[0]),
                llvm_type_of(context, types.intp),
            )
            items = [builder.load(builder.gep(data, [index(at)])) for at in range(length)]
            return pack_tuple(context, builder, result, items)

        return result(array), emit

    return first_items


def value_template(value: Any, arity: int, element: type) -> Callable[..., None]:
    as_tuple = _as_tuple(arity)

    def loop(to: int, listed: int, second: int, third: int, count: int, scalar: int) -> None:
        out, operands, row = pointer(to, element), pointer(listed, np.int64), np.empty(arity)
        for i in range(count):
            for place in range(arity):
                row[place] = pointer(operands[place], element)[i]
            out[i] = value(*as_tuple(row))

    return loop


def adjoint_template(value: Any, arity: int, element: type) -> Callable[..., None]:
    """By finite differences. Each argument's gradient goes to the address that `slopes` lists."""
    as_tuple = _as_tuple(arity)

    def loop(
        listed: int, slopes: int, _: int, result: int, outer: int, count: int, b: int, c: int
    ) -> None:
        operands, gradients, row = (
            pointer(listed, np.int64),
            pointer(slopes, np.int64),
            np.empty(arity),
        )
        for i in range(count):
            for place in range(arity):
                row[place] = pointer(operands[place], element)[i]
            before, factor = value(*as_tuple(row)), pointer(outer, element)[i]
            for place in range(arity):
                held, step = row[place], _STEP * (abs(row[place]) + 1e-3)
                row[place] = held + step
                pointer(gradients[place], element)[i] = (
                    factor * (value(*as_tuple(row)) - before) / step
                )
                row[place] = held

    return loop


def exact_adjoint_template(derivative: Any, arity: int, element: type) -> Callable[..., None]:
    as_tuple = _as_tuple(arity + 1)

    def loop(
        listed: int, slopes: int, _: int, result: int, outer: int, count: int, b: int, c: int
    ) -> None:
        operands, gradients, row = (
            pointer(listed, np.int64),
            pointer(slopes, np.int64),
            np.empty(arity + 1),
        )
        for i in range(count):
            for place in range(arity):
                row[place] = pointer(operands[place], element)[i]
            row[arity], factor = pointer(result, element)[i], pointer(outer, element)[i]
            found = derivative(*as_tuple(row))
            for place in range(arity):
                pointer(gradients[place], element)[i] = factor * found[place]

    return loop
