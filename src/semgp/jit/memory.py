"""Raw memory and bit patterns, for kernels that serve several number types from one source."""

import ctypes
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from semgp.jit.internals import array_data, call_llvm_intrinsic, llvm_type_of

CACHE_LINE = 64

_BYTE_POINTER = ir.IntType(8).as_pointer()


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An uninitialised array starting on a cache line, so that no vector load straddles two."""
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    skip = -address_of(raw) % CACHE_LINE
    return raw[skip : skip + size].view(dtype).reshape(shape)


def address_of(array: np.ndarray) -> int:
    try:  # three times as quick as `ctypes.data`, for an array that is writable and in one piece
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return int(array.ctypes.data)


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@intrinsic
def pointer(typing: Any, address: Any, element: Any) -> Any:
    """An address as a pointer to `element` (a scalar type or dtype), indexed without checks."""
    result = types.CPointer(element.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], llvm_type_of(context, result))

    return result(types.int64, element), emit


@intrinsic
def start_of(typing: Any, array: Any) -> Any:
    """The address of a contiguous array's first element."""
    if array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = array_data(context, builder, array, values[0])
        return builder.ptrtoint(data, ir.IntType(64))

    return types.int64(array), emit


@intrinsic
def copy_bytes(typing: Any, target: Any, source: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to, origin = (builder.inttoptr(value, _BYTE_POINTER) for value in values[:2])
        operands, volatile = [to, origin, values[2]], ir.IntType(1)(0)
        call_llvm_intrinsic(builder, "llvm.memmove", [*operands, volatile], operands)

    return types.void(types.int64, types.int64, types.int64), emit


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Ask for a cache line without waiting for it. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flag = ir.IntType(32)
        reading, second_level, data = flag(0), flag(2), flag(1)
        line = builder.inttoptr(values[0], _BYTE_POINTER)
        call_llvm_intrinsic(builder, "llvm.prefetch", [line, reading, second_level, data], [line])

    return types.void(types.int64), emit


def _reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], llvm_type_of(context, signature.return_type))


@intrinsic
def to_bits(typing: Any, number: Any) -> Any:
    return types.Integer.from_bitwidth(number.bitwidth)(number), _reinterpret


@intrinsic
def from_bits(typing: Any, bits: Any) -> Any:
    return {32: types.float32, 64: types.float64}[bits.bitwidth](bits), _reinterpret


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), emit
