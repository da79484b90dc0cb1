"""Every call into the undocumented parts of Numba and llvmlite.

If a new release of either breaks semgp, the repair belongs here. In the functions that emit code,
`context` and `builder` are what Numba hands to an intrinsic, and values are LLVM values.
"""

import copy
import gc
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult, compile_result
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from semgp.jit.cache import digest, read_entry, write_entry
from semgp.jit.definitions import is_ours

# Linker name -> (dispatcher, argument types), for code that is called without being linked in.
_CALLED_BY_NAME: dict[str, tuple[Any, Any]] = {}


class _Fragment(JITCodeLibrary):
    """LLVM code that is optimised, and becomes machine code, only as a part of its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _FragmentCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Fragment(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        return super().compile_extra(function)._replace(entry_point=object())


class Dispatcher(CPUDispatcher):
    """What `numba.njit` makes, on our disk cache. `identity` keys the cache, and None skips it."""

    # Leaving out the wrapper through which Python calls a function halves its compile time.
    has_python_wrapper = True
    # Whether it may go without machine code of its own, which saves a sixth of the first compile.
    may_be_fragment = False

    def __init__(self, function: Callable[..., Any], identity: str | None, **options: Any) -> None:
        # A fast-math sum gets its order, and a seeded run its course, from being optimised alone.
        self.is_fragment = self.may_be_fragment and is_ours(function) and "fastmath" not in options
        wrappers = {"no_cfunc_wrapper": True, "no_cpython_wrapper": not self.has_python_wrapper}
        super().__init__(
            function,
            targetoptions={"nopython": True} | wrappers | options,
            pipeline_class=_FragmentCompiler if self.is_fragment else Compiler,
        )
        self.identity = identity
        if identity is not None:
            kind = _FragmentCache if self.is_fragment else _DiskCache
            self._cache = kind(digest(identity, self.has_python_wrapper, self.is_fragment))

    def compile(self, signature: Any) -> Any:
        # The compiler makes millions of objects, and collections would walk them again and again.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if was_collecting:
                gc.enable()

    def add_overload(self, result: Any) -> None:
        if not self.is_fragment:
            return super().add_overload(result)
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result

    def get_call_template(self, arguments: Any, named: Any) -> Any:
        # Numba would compile the function once more for each literal that it is called with.
        return super().get_call_template(tuple(map(types.unliteral, arguments)), named)

    def address(self, signature: Any) -> int:
        """Where the machine code for this signature starts, for `call_address`."""
        self.compile(signature)
        return _address_of(self.overloads[signature.args])

    def return_type(self, arguments: tuple[Any, ...]) -> Any:
        self.compile(arguments)
        return self.overloads[arguments].signature.return_type

    def can_return(self, arguments: tuple[Any, ...], wanted: Any) -> bool:
        """Whether Numba would convert the result to `wanted`, with or without loss."""
        return self.typingctx.can_convert(self.return_type(arguments), wanted) is not None


class CalledByName(Dispatcher):
    """Its callers hold only its linker name, where Numba would give each a copy of its code."""

    def add_overload(self, result: Any) -> None:
        super().add_overload(result)
        described, arguments = copy.copy(result.fndesc), tuple(result.signature.args)
        name = described.mangled_name = f"semgp_{digest(self.identity, str(arguments))}"
        binding.add_symbol(name, _address_of(result))
        _CALLED_BY_NAME[name] = self, arguments
        self.targetctx.remove_user_function(result.entry_point)
        self.targetctx.insert_user_function(result.entry_point, described, ())


def _address_of(result: Any) -> int:
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


class _DiskCache(NullCache):
    """Turns a dispatcher's compiled code into entries of our cache, and back."""

    def __init__(self, identity: str) -> None:
        self._identity = identity

    def _key(self, signature: Any, codegen: Any) -> str:
        tools = sys.version, numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
        return digest(self._identity, str(signature), codegen.magic_tuple(), tools)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        entry = read_entry(self._key(sig, target_context.codegen()))
        if entry is None:
            return None
        callees, stored = pickle.loads(entry)
        for callee, arguments in callees:
            callee.compile(arguments)
        # Loading needs the runtime only. A full refresh would add a fifth of a second.
        rtsys.initialize(target_context)
        return self._rebuild(target_context, *stored)

    def _reduce(self, result: Any) -> Any:
        return result._replace(type_annotation=None)._reduce()

    def _rebuild(self, context: Any, *stored: Any) -> Any:
        return CompileResult._rebuild(context, *stored)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        names = (each.name for each in cres.library._final_module.functions)
        callees = [_CALLED_BY_NAME[name] for name in names if name in _CALLED_BY_NAME]
        write_entry(self._key(sig, cres.codegen), dumps((callees, self._reduce(cres))))


class _FragmentCache(_DiskCache):
    def _reduce(self, result: Any) -> Any:
        described = copy.copy(result.fndesc)
        described.typemap = described.calltypes = None
        return result.library._final_module.as_bitcode(), described, result.signature

    def _rebuild(self, context: Any, *stored: Any) -> Any:
        bitcode, described, signature = stored
        library = _Fragment(context.codegen(), described.qualname)
        library._final_module, library._finalized = binding.parse_bitcode(bitcode), True
        return compile_result(
            entry_point=object(),
            library=library,
            fndesc=described,
            signature=signature,
            target_context=context,
        )


def represent_as(type_class: type, representation: Any) -> None:
    """Hold each value of these Numba types as one LLVM value of the type `representation`."""

    @register_model(type_class)
    class Model(models.PrimitiveModel):
        def __init__(self, manager: Any, numba_type: Any) -> None:
            super().__init__(manager, numba_type, representation)


def pass_by_address(type_class: type) -> None:
    """Let Python pass such an object to a kernel, which gets its `address` as a pointer."""

    @unbox(type_class)
    def to_pointer(numba_type: Any, value: Any, c: Any) -> Any:
        address = c.pyapi.object_getattr_string(value, "address")
        untyped = c.pyapi.long_as_voidptr(address)
        c.pyapi.decref(address)
        return NativeValue(c.builder.bitcast(untyped, llvm_type_of(c.context, numba_type)))


def define_attributes(
    type_class: type,
    type_of: Callable[[Any, str], Any],
    load: Callable[..., Any],
    store: Callable[..., None],
) -> None:
    """Give these Numba types attributes whose names are not known in advance.

    `type_of(numba_type, name)` is None for no such attribute. The code is emitted by
    `load(context, builder, numba_type, value, name)` and
    `store(context, builder, signature, values, name)`.
    """

    @infer_getattr
    class Attributes(AttributeTemplate):
        key = type_class

        def generic_resolve(self, numba_type: Any, name: str) -> Any:
            return type_of(numba_type, name)

    lower_getattr_generic(type_class)(load)
    lower_setattr_generic(type_class)(store)


def dtype_of(numba_type: Any) -> np.dtype:
    return as_dtype(numba_type)


def llvm_type_of(context: Any, numba_type: Any) -> Any:
    return context.get_value_type(numba_type)


def convert(context: Any, builder: Any, value: Any, from_type: Any, to_type: Any) -> Any:
    return context.cast(builder, value, from_type, to_type)


def pack_tuple(context: Any, builder: Any, tuple_type: Any, items: Sequence[Any]) -> Any:
    return context.make_tuple(builder, tuple_type, items)


def unpack_tuple(builder: Any, packed: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, packed)


def array_data(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """A pointer to the array's first element."""
    return context.make_array(array_type)(context, builder, array).data


def borrowed_array(context: Any, builder: Any, array_type: Any, data: Any, shape: list[Any]) -> Any:
    """A C-contiguous array at the pointer `data`. It has no owner, and so no reference count."""
    element = context.get_data_type(array_type.dtype)
    item_size = context.get_constant(types.intp, context.get_abi_sizeof(element))
    strides = [item_size]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(array_type)(context, builder)
    start = builder.bitcast(data, element.as_pointer())
    populate_array(array, start, shape, strides, item_size, None)
    return array._getvalue()


def call_llvm_intrinsic(
    builder: Any, name: str, arguments: Sequence[Any], overloaded_on: Sequence[Any]
) -> None:
    """Call one that returns nothing. The arguments in `overloaded_on` choose among its variants."""
    shape = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
    variant = [each.type for each in overloaded_on]
    builder.call(builder.module.declare_intrinsic(name, variant, shape), arguments)


def call_kernel(
    context: Any, builder: Any, kernel: Any, arguments: Sequence[Any], argument_type: Any
) -> tuple[Any, Any]:
    """Call one that never raises, on values of one type. Gives the result and its type."""
    folded = tuple(kernel.fold_argument_types((argument_type,) * len(arguments), {})[1])
    kernel.compile(folded)
    result, values = kernel.overloads[folded], [*arguments, *[None] * len(folded)][: len(folded)]
    if isinstance(folded[-1], types.StarArgUniTuple):
        values[-1] = pack_tuple(context, builder, folded[-1], arguments[len(folded) - 1 :])
    context.add_linking_libs([result.library])
    _, value = context.call_internal_no_propagate(builder, result.fndesc, result.signature, values)
    return value, result.signature.return_type


@contextmanager
def counting(builder: Any, first: Any, last: Any, is_hot: bool) -> Iterator[Any]:
    """Emit a loop, and give its index. A turn takes four vectors if it is hot, or one value."""
    with cgutils.for_range(builder, last, first) as loop:
        yield loop.index
        latch = builder.block
    module, four_vectors = builder.module, ["llvm.loop.interleave.count", ir.IntType(32)(4)]
    hint = module.add_metadata(four_vectors if is_hot else ["llvm.loop.disable_nonforced"])
    own = ir.values.MDValue(module, [], str(len(module.metadata)))
    own.operands = own, hint
    latch.terminator.set_metadata("llvm.loop", own)


def keep_apart(access: Any, own: int, count: int) -> Any:
    """Promise that a load or store in vector `own` touches none of the `count` - 1 others."""
    module = access.module
    domain = module.add_metadata(["vectors"])
    scopes = [module.add_metadata([f"vector {each}", domain]) for each in range(count)]
    access.set_metadata("alias.scope", module.add_metadata([scopes.pop(own)]))
    access.set_metadata("noalias", module.add_metadata(scopes))
    return access


def call_c(builder: Any, address: Any, arguments: Sequence[Any]) -> Any:
    """Call a C function that takes and returns 64-bit whole numbers."""
    shape = ir.FunctionType(address.type, [each.type for each in arguments])
    return builder.call(builder.inttoptr(address, shape.as_pointer()), arguments)


def call_address(
    context: Any,
    builder: Any,
    address: Any,
    signature: Any,
    arguments: Sequence[Any],
    on_error: Callable[[], None] | None = None,
) -> Any:
    """Call compiled code at `address`, and give its result.

    If it raises, the code that `on_error` emits runs, and the exception passes on to our caller.
    Without `on_error` nothing is checked, so the callee must never raise.
    """
    convention, returned = context.call_conv, signature.return_type
    function = convention.get_function_type(returned, signature.args)
    callee = builder.inttoptr(address, function.as_pointer())
    status, result = convention.call_function(builder, callee, returned, signature.args, arguments)
    if on_error is not None:
        with builder.if_then(status.is_error, likely=False):
            on_error()
            convention.return_status_propagate(builder, status)
    return result
