"""Records of arrays and numbers that Python and kernels share through a single pointer.

Python owns the arrays and kernels only borrow them, so reading a field touches no reference
count. Numba's own structrefs count atomically, which threads would fight over.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, get_args, get_type_hints

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic

from semgp.jit.internals import (
    borrowed_array,
    convert,
    define_attributes,
    dtype_of,
    llvm_type_of,
    pass_by_address,
    represent_as,
)
from semgp.jit.memory import address_of

Ints = Annotated[np.ndarray, types.int64[::1]]
IntRows = Annotated[np.ndarray, types.int64[:, ::1]]
Doubles = Annotated[np.ndarray, types.float64[::1]]
DoubleRows = Annotated[np.ndarray, types.float64[:, ::1]]
DoubleTiles = Annotated[np.ndarray, types.float64[:, :, ::1]]
Singles = Annotated[np.ndarray, types.float32[::1]]
SingleRows = Annotated[np.ndarray, types.float32[:, ::1]]

_WORD = ir.IntType(64)
_SCALARS = {int: types.int64, bool: types.int64, float: types.float64}


class TableType(types.Type):
    """The Numba type of a pointer to a table of 64-bit words."""

    def __init_subclass__(cls) -> None:
        represent_as(cls, _WORD.as_pointer())


class StructType(TableType):
    def __init__(self, owner: type["Struct"]) -> None:
        self.owner = owner
        super().__init__(owner.__name__)

    @property
    def key(self) -> Any:
        return self.owner


def type_of_value(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return types.Array(from_dtype(value.dtype), value.ndim, "C")
    return _SCALARS.get(type(value)) or getattr(value, "_numba_type_", None)


def words_of(numba_type: Any) -> int:
    return 1 + numba_type.ndim if isinstance(numba_type, types.Array) else 1


def write_field(table: np.ndarray, offset: int, numba_type: Any, value: Any) -> None:
    writer_of(numba_type)(table, offset, value)


@cache
def writer_of(numba_type: Any) -> Callable[[np.ndarray, int, Any], None]:
    """Asking a Numba type what it is takes longer than the write, so it is asked once."""
    is_array, is_float = isinstance(numba_type, types.Array), numba_type == types.float64
    form = (dtype_of(numba_type.dtype), numba_type.ndim, True) if is_array else None

    def write_array(table: np.ndarray, offset: int, value: Any) -> None:
        if (value.dtype, value.ndim, value.flags.c_contiguous) != form:
            raise TypeError(f"expected {numba_type}, not {value.ndim}-D {value.dtype}")
        table[offset] = address_of(value)
        for place, length in enumerate(value.shape, offset + 1):
            table[place] = length

    def write_word(table: np.ndarray, offset: int, value: Any) -> None:
        (table.view(np.float64) if is_float else table)[offset] = getattr(value, "address", value)

    return write_array if is_array else write_word


def field_pointer(builder: Any, table: Any, offset: int, llvm_type: Any = _WORD) -> Any:
    return builder.bitcast(builder.gep(table, [_WORD(offset)]), llvm_type.as_pointer())


def load_field(context: Any, builder: Any, table: Any, offset: int, numba_type: Any) -> Any:
    def load(place: int, llvm_type: Any) -> Any:
        return builder.load(field_pointer(builder, table, place, llvm_type))

    if not isinstance(numba_type, types.Array):
        return load(offset, llvm_type_of(context, numba_type))
    shape = [load(offset + 1 + axis, _WORD) for axis in range(numba_type.ndim)]
    return borrowed_array(context, builder, numba_type, load(offset, _WORD.as_pointer()), shape)


class _Number:
    """Reads a field. Unlike a property, it gives way to a struct whose address was stored there."""

    def __init__(self, offset: int, is_float: bool) -> None:
        self._offset, self._is_float = offset, is_float

    def __get__(self, struct: Any, owner: type) -> Any:
        if struct is None:
            return self
        table = struct._table.view(np.float64) if self._is_float else struct._table
        return table.item(self._offset)


class Struct:
    """Subclass with annotated fields. Kernels may assign to numbers, and into arrays."""

    _layout: ClassVar[dict[str, tuple[int, Any]]]
    _writers: ClassVar[dict[str, tuple[int, Any]]]
    _words: ClassVar[int]
    _table: np.ndarray
    _numba_type_: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        cls._layout, cls._words, cls._numba_type_ = {}, 0, StructType(cls)
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if not name.startswith("_"):
                numba_type = get_args(hint)[1] if get_args(hint) else _SCALARS.get(hint)
                numba_type = numba_type or hint._numba_type_
                cls._layout[name] = cls._words, numba_type
                if isinstance(numba_type, types.Number):
                    setattr(cls, name, _Number(cls._words, numba_type == types.float64))
                cls._words += words_of(numba_type)
        cls._writers = {name: (at, writer_of(each)) for name, (at, each) in cls._layout.items()}

    def __init__(self, **fields: Any) -> None:
        # The spare cache line keeps two threads' counters apart.
        table = np.zeros(self._words + 8, np.int64)
        vars(self).update(_table=table, address=address_of(table))
        for name, value in fields.items():
            self.__setattr__(name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        offset, write = self._writers[name]
        write(self._table, offset, value)
        if hasattr(value, "address") or isinstance(value, np.ndarray):  # it must outlive the struct
            vars(self)[name] = value


def viewer(owner: type[Struct]) -> Any:
    """An intrinsic that takes the address of such a struct, and gives the struct."""

    @intrinsic
    def view(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], _WORD.as_pointer())

        return owner._numba_type_(types.int64), emit

    return view


def _field_type(struct: StructType, name: str) -> Any:
    return struct.owner._layout.get(name, (0, None))[1]


def _get(context: Any, builder: Any, struct: StructType, table: Any, name: str) -> Any:
    return load_field(context, builder, table, *struct.owner._layout[name])


def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    offset, numba_type = signature.args[0].owner._layout[name]
    if not isinstance(numba_type, types.Number):
        raise TypeError(f"a kernel can write into {name}, but not replace it")
    value = convert(context, builder, values[1], signature.args[1], numba_type)
    builder.store(value, field_pointer(builder, values[0], offset, value.type))


pass_by_address(StructType)
define_attributes(StructType, _field_type, _get, _set)
