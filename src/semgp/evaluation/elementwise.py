"""The bodies of the loops that apply a scalar function to vectors, written as LLVM code.

A search needs dozens of these loops. Written in Python, each would pass through all of Numba's
compiler, and LLVM would give it tests for overlapping vectors and several kinds of remainder.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic

from semgp.jit.internals import (
    call_kernel,
    convert,
    counting,
    keep_apart,
    llvm_type_of,
    unpack_tuple,
)

# Four 512-bit vectors: what one turn of a compiled loop takes, so that none has a remainder.
STEP_BYTES = 256
# Which operand of a two-argument loop is one number rather than a vector.
NO_SCALAR, LEFT_SCALAR, RIGHT_SCALAR = 0, 1, 2

_WORD, _FLAG = ir.IntType(64), ir.IntType(1)


class _Vectors:
    """Emits reads and writes. A vector that is written must overlap none of the others."""

    def __init__(self, context: Any, builder: Any, element: type, addresses: Sequence[Any]) -> None:
        self.context, self.builder, self.element = context, builder, from_dtype(np.dtype(element))
        self.llvm_type = llvm_type_of(context, self.element)
        self._starts = [builder.inttoptr(each, self.llvm_type.as_pointer()) for each in addresses]
        self._step = STEP_BYTES // np.dtype(element).itemsize

    def read(self, vector: int, row: Any) -> Any:
        value = self.builder.load(self.builder.gep(self._starts[vector], [row], inbounds=True))
        return keep_apart(value, vector, len(self._starts))

    def write(self, vector: int, row: Any, value: Any, value_type: Any) -> Any:
        value = convert(self.context, self.builder, value, value_type, self.element)
        place = self.builder.gep(self._starts[vector], [row], inbounds=True)
        keep_apart(self.builder.store(value, place), vector, len(self._starts))
        return value

    def call(self, function: Any, arguments: Sequence[Any]) -> tuple[Any, Any]:
        return call_kernel(self.context, self.builder, function, arguments, self.element)

    def whole_steps(self, count: Any) -> Any:
        return self.builder.and_(count, _WORD(-self._step))

    def each_row(self, first: Any, last: Any, body: Callable[[Any], None], is_hot: bool) -> None:
        with counting(self.builder, first, last, is_hot) as row:
            body(row)


def value_body(fast: Any, exact: Any, arity: int, element: type) -> Any:
    """An intrinsic of `((out, a, b, c, count, scalar))`.

    `exact`, unless it is None, takes over where `fast` gives NaN for want of range.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, *operands, count, scalar = unpack_tuple(builder, values[0])
        vectors = _Vectors(context, builder, element, [*operands[:arity], out])
        with builder.goto_entry_block():
            gave_up = builder.alloca(_FLAG)
        builder.store(_FLAG(0), gave_up)

        def is_held(operand: int) -> Any:
            return builder.icmp_signed("==", scalar, _WORD(LEFT_SCALAR + operand))

        def apply(function: Any, held: dict[int, Any] | None, row: Any) -> None:
            """`held` has the operands that are one number; with None, `scalar` says which."""
            rows = [row] * arity
            if held is None and arity == 2:
                rows = [builder.select(is_held(each), _WORD(0), row) for each in range(arity)]
            arguments = [(held or {}).get(at) or vectors.read(at, rows[at]) for at in range(arity)]
            result = vectors.write(arity, row, *vectors.call(function, arguments))
            if exact is not None and function is fast:
                builder.store(builder.or_(builder.load(gave_up), has_failed(row, result)), gave_up)

        def has_failed(row: Any, result: Any) -> Any:
            is_undefined = builder.fcmp_unordered("uno", result, result)
            if arity == 2:
                return is_undefined
            first = vectors.read(0, row)
            zero = builder.fsub(first, first)  # if that is finite
            return builder.and_(is_undefined, builder.fcmp_ordered("ord", zero, zero))

        def redo(row: Any) -> None:
            with builder.if_then(has_failed(row, vectors.read(arity, row))):
                apply(exact, None, row)

        def run_whole_steps(holdable: Sequence[int]) -> None:
            if not holdable:
                return vectors.each_row(_WORD(0), whole, partial(apply, fast, {}), True)
            with builder.if_else(is_held(holdable[0])) as (then, otherwise):
                with then:
                    held = {holdable[0]: vectors.read(holdable[0], _WORD(0))}
                    vectors.each_row(_WORD(0), whole, partial(apply, fast, held), True)
                with otherwise:
                    run_whole_steps(holdable[1:])

        whole = vectors.whole_steps(count)
        run_whole_steps((0, 1) if arity == 2 else ())
        vectors.each_row(whole, count, partial(apply, fast, None), False)
        if exact is not None:
            with builder.if_then(builder.load(gave_up), likely=False):
                vectors.each_row(_WORD(0), count, redo, False)

    return _taking_words(emit)


def adjoint_body(slopes: Any, arity: int, element: type) -> Any:
    """An intrinsic of `((a, b, c, result, gradient, count, gradient_b, gradient_c))`.

    `slopes(arguments..., result)` gives a tuple that starts with the partial derivatives.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        *operands, result, gradient, count, second, third = unpack_tuple(builder, values[0])
        addresses = [*operands[:arity], result, *(gradient, second, third)[:arity]]
        vectors = _Vectors(context, builder, element, addresses)

        def apply(row: Any) -> None:
            *arguments, outer = (vectors.read(each, row) for each in range(arity + 2))
            found, found_types = vectors.call(slopes, arguments)
            outer = convert(context, builder, outer, vectors.element, types.float64)
            for place, slope in enumerate(unpack_tuple(builder, found)[:arity]):
                slope = convert(context, builder, slope, found_types[place], types.float64)
                vectors.write(arity + 1 + place, row, builder.fmul(outer, slope), types.float64)

        whole = vectors.whole_steps(count)
        vectors.each_row(_WORD(0), whole, apply, True)
        vectors.each_row(whole, count, apply, False)

    return _taking_words(emit)


def _taking_words(emit: Callable[..., None]) -> Any:
    @intrinsic
    def body(typing: Any, words: Any) -> Any:
        return types.void(words), emit

    return body
