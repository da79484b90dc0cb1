"""Operators: plain functions, compiled once and called by kernels through typed pointers.

The engine is compiled against the pointer's type alone, so it stays in the disk cache whatever
is plugged in. An operator's options are data, held beside its address.
"""

from __future__ import annotations

import inspect
import numbers
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from semgp.errors import OperatorError, unknown
from semgp.jit.compile import Inner, identity_of, is_ours, specialise
from semgp.jit.definitions import attributes_in, fingerprint_of, rebuilt, snapshot
from semgp.jit.internals import call_address, call_c, convert, pack_tuple, unpack_tuple
from semgp.jit.memory import address_of
from semgp.jit.structs import (
    TableType,
    field_pointer,
    load_field,
    type_of_value,
    words_of,
    write_field,
)

# The table of a bound operator: its address, whether it has failed, then its options.
_FAILED, _OPTIONS = 1, 2
_SNAPSHOTS: dict[str, Callable[..., Any]] = {}  # by fingerprint


class Kind(TableType):
    """A role that operators can fill. As a decorator, it makes a function such an operator."""

    def __init__(self, role: str, returns: str, result: Any, **arguments: Any) -> None:
        self.role, self.returns, self.result = role, returns, result
        self.parameters, self.arguments = tuple(arguments), tuple(arguments.values())
        super().__init__(f"operator_{role}")

    def define(
        self,
        function: Callable[..., Any] | None = None,
        *,
        needs: tuple[str, ...] = (),
        prepare: Callable[..., Mapping[str, Any]] | None = None,
        limits: Mapping[str, tuple[float, float]] | None = None,
    ) -> Any:
        if function is None:
            return lambda later: self.define(later, needs=needs, prepare=prepare, limits=limits)
        title = f"{self.role} {function.__name__!r}"
        parameters = list(inspect.signature(function).parameters.values())
        options = {each.name: each.default for each in parameters[len(self.arguments) :]}
        if len(parameters) < len(self.arguments) or None in map(type_of_value, options.values()):
            raise OperatorError(
                f"{title} must take ({', '.join(self.parameters)}), then only options whose "
                "defaults are numbers, arrays or operators"
            )
        if not set(needs) <= {"semantics", "errors"}:
            raise OperatorError(f"{title} can need 'semantics' and 'errors', not {needs!r}")
        function.__qualname__ += ".function"  # where pickle finds it, once we take its name
        return Operator(self, function, options, needs, prepare, limits or {})


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """Call it with keyword arguments for a copy with other options."""

    kind: Kind
    function: Callable[..., Any]
    options: Mapping[str, Any]
    needs: tuple[str, ...]
    # (search, options) -> new option values; plain Python, run before each generation.
    prepare: Callable[..., Mapping[str, Any]] | None
    limits: Mapping[str, tuple[float, float]]

    @property
    def _numba_type_(self) -> Kind:
        return self.kind

    @property
    def definition(self) -> Any:
        return self.kind.role, self.function, self.options, self.needs, self.prepare

    @property
    def title(self) -> str:
        return f"{self.kind.role} {self.function.__name__!r}"

    def __call__(self, **options: Any) -> Operator:
        checked = {name: self._checked(name, value) for name, value in options.items()}
        return replace(self, options={**self.options, **checked})

    def _checked(self, name: str, value: Any) -> Any:
        if name not in self.options:
            raise unknown(f"option of {self.title}:", name, self.options)
        old = self.options[name]
        if isinstance(value, numbers.Integral if isinstance(old, int) else numbers.Real):
            number: Any = value
            value = type(old)(number) if isinstance(old, int | float) else value
        if type_of_value(value) != type_of_value(old):
            wanted = f"a {old.kind.role}" if isinstance(old, Operator) else type(old).__name__
            raise OperatorError(f"{self.title}: {name} must be {wanted}, not {value!r}")
        if name in self.limits and not self.limits[name][0] <= value <= self.limits[name][1]:
            low, high = self.limits[name]
            raise OperatorError(f"{self.title}: {name} must be from {low} to {high}, not {value}")
        return value

    @property
    def reads(self) -> set[str]:
        """Which of a population's `semantics` and `errors` a user's code looks at."""
        return (
            set()
            if is_ours(self.function)
            else attributes_in(self.function) & {"semantics", "errors"}
        )

    def walk(self) -> Iterator[Operator]:
        yield self
        for value in self.options.values():
            if isinstance(value, Operator):
                yield from value.walk()

    def __repr__(self) -> str:
        shown = (f"{k}={v!r}" for k, v in self.options.items() if not isinstance(v, np.ndarray))
        return f"{self.function.__name__}({', '.join(shown)})"

    def __deepcopy__(self, memo: Any) -> Operator:
        return self


class Bound:
    """An operator compiled and ready for `invoke`."""

    def __init__(self, operator: Operator) -> None:
        self.operator, self.options = operator, dict(operator.options)
        option_types = tuple(map(type_of_value, self.options.values()))
        self._fields = dict(zip(self.options, _lay_out(option_types), strict=True))
        self._table = np.zeros(_OPTIONS + sum(map(words_of, option_types)), np.int64)
        self._table[0] = _compile(operator.kind, _current(operator.function), option_types)[1]
        self.address = address_of(self._table)
        self._numba_type_ = operator.kind
        self.update(self.options)

    def update(self, options: Mapping[str, Any]) -> None:
        for name, value in options.items():
            self.options[name] = Bound(value) if isinstance(value, Operator) else value
            write_field(self._table, *self._fields[name], self.options[name])

    def walk(self) -> Iterator[Bound]:
        """This operator and those among its options, innermost first."""
        for value in self.options.values():
            if isinstance(value, Bound):
                yield from value.walk()
        yield self

    @property
    def failed(self) -> bool:
        return bool(self._table[_FAILED])


def _current(function: Callable[..., Any]) -> Callable[..., Any]:
    """A user's function with the values that it reads now, and its helpers ready to compile."""
    if is_ours(function):
        return function
    key = fingerprint_of([function.__name__, function])
    if key not in _SNAPSHOTS:
        _SNAPSHOTS[key] = rebuilt(
            snapshot(function),
            lambda value: value,
            lambda helper: Inner(helper, None, boundscheck=True),
        )
    return _SNAPSHOTS[key]


def _lay_out(option_types: tuple[Any, ...]) -> list[tuple[int, Any]]:
    sizes = [words_of(each) for each in option_types]
    return [(_OPTIONS + sum(sizes[:place]), each) for place, each in enumerate(option_types)]


@cache
def _compile(
    kind: Kind, function: Callable[..., Any], option_types: tuple[Any, ...]
) -> tuple[Inner, int]:
    identity = identity_of(function)
    # Bounds checks turn a slip in a user's operator into an error with its name on it.
    body = Inner(function, identity, forceinline=True, boundscheck=not is_ours(function))

    @intrinsic
    def options_of(typing: Any, table: Any) -> Any:
        result = types.Tuple(option_types)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            fields = _lay_out(option_types)
            loaded = [load_field(context, builder, values[0], *each) for each in fields]
            return pack_tuple(context, builder, result, loaded)

        return result(table), emit

    def entry(table: Any, arguments: Any) -> Any:
        return body(*(arguments + options_of(table)))

    compiled = specialise(entry, identity, kind.name, str(option_types))
    title = f"{kind.role} {function.__name__!r}"
    try:
        if not is_ours(function):
            _check_result(kind, body, kind.arguments + option_types, title)
        return compiled, compiled.address(kind.result(kind, types.Tuple(kind.arguments)))
    except OperatorError:
        raise
    except Exception as error:
        raise OperatorError(f"{title} does not compile: {compile_problem(error)}") from error


def _check_result(kind: Kind, body: Inner, arguments: tuple[Any, ...], title: str) -> None:
    found = body.return_type(arguments)
    # Numba would silently truncate a float where an index is wanted.
    truncated = isinstance(kind.result, types.Integer) and not isinstance(found, types.Integer)
    if truncated or not body.can_return(arguments, kind.result):
        raise OperatorError(f"{title} must return {kind.returns}, not {found}")


def compile_problem(error: Exception) -> str:
    """The gist of one of Numba's long messages, with the line it points at."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = [each.strip() for each in text.splitlines() if each.strip()]
    gist = [each for each in lines if not each.startswith("Failed in")][:1]
    gist += [each.lstrip("> ") for each in lines if each.startswith(">>>")][:1]
    return " ".join(gist + re.findall(r"File \"[^\"]*\", (line \d+):", text)[:1])


def caller(signature: Any) -> Any:
    """An intrinsic `(address, (arguments...))` for kernels of one signature that never raise."""

    @intrinsic
    def call(typing: Any, address: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            unpacked = unpack_tuple(builder, values[1])
            return call_address(context, builder, values[0], signature, unpacked)

        return signature.return_type(types.int64, types.Tuple(signature.args)), emit

    return call


@intrinsic
def call_python(typing: Any, address: Any, first: Any, second: Any) -> Any:
    """Call a ctypes callback of two whole numbers, which takes the GIL for itself."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_c(builder, values[0], values[1:])

    return types.int64(types.int64, types.int64, types.int64), emit


@intrinsic
def invoke(typing: Any, operator: Any, *arguments: Any) -> Any:
    """Call an operator from a kernel. An exception passes through, and marks the operator.

    Arguments beyond those of its kind are left off.
    """
    packed = types.Tuple(operator.arguments)
    if len(arguments) < len(packed):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table = values[0]
        given = zip(unpack_tuple(builder, values[1]), arguments, packed, strict=False)
        converted = [convert(context, builder, *each) for each in given]
        return call_address(
            context,
            builder,
            builder.load(table),
            operator.result(operator, packed),
            [table, pack_tuple(context, builder, packed, converted)],
            on_error=lambda: _mark(context, builder, None, values),
        )

    return operator.result(operator, types.StarArgTuple.from_types(arguments)), emit


def _mark(context: Any, builder: Any, signature: Any, values: Any) -> None:
    builder.store(ir.IntType(64)(1), field_pointer(builder, values[0], _FAILED))


@intrinsic
def blame(typing: Any, operator: Any) -> Any:
    """Mark an operator as the cause of the exception that is about to be raised."""
    return types.void(operator), _mark
