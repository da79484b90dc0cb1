"""What a user's function really is: its code, with the values and helpers that it reads.

Numba fixes a global's value when it compiles. So each use starts from a snapshot, and what was
compiled or computed before is used again only if the definition is the same.
"""

import dataclasses
import dis
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from semgp.jit.cache import digest

_PLAIN = type(None), bool, int, float, complex, str, bytes, range


@cache
def is_users_module(name: str) -> bool:
    """Whether it is neither semgp, Python's own nor an installed package."""
    package = name.partition(".")[0]
    if package == "semgp":
        return False
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    is_installed = "site-packages" in path or "dist-packages" in path
    return name == "__main__" or not (is_installed or package in sys.stdlib_module_names)


def is_ours(function: Callable[..., Any]) -> bool:
    return str(getattr(function, "__module__", "")).startswith("semgp.")


def as_users_function(value: Any) -> FunctionType | None:
    """The function, if it is a user's, without the compiled form that `numba.njit` gave it."""
    function = getattr(value, "py_func", value) if callable(value) else None
    if not isinstance(function, FunctionType):
        return None
    home = str(function.__module__)  # a study's included file runs under the name builtins
    return function if home == "builtins" or is_users_module(home) else None


def _is_users_namespace(value: Any) -> bool:
    return isinstance(value, ModuleType) and is_users_module(value.__name__)


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that it names, in the functions inside it too."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return list(dict.fromkeys([*code.co_names, *(name for names in inner for name in names)]))


def attributes_in(function: Any) -> set[str]:
    """The attributes that it or its helpers read."""
    functions = [function]
    rebuilt(function, lambda value: value, functions.append)
    steps = (step for each in functions for step in dis.get_instructions(each))
    return {step.argval for step in steps if step.opname == "LOAD_ATTR"}


def _captured(function: Any) -> list[Any]:
    values: list[Any] = []
    for cell in function.__closure__ or ():
        values.append(None)
        with suppress(ValueError):  # the enclosing function has yet to set it
            values[-1] = cell.cell_contents
    return values


def rebuilt(
    function: Any,
    convert: Callable[[Any], Any],
    wrap: Callable[[FunctionType], Any] = lambda helper: helper,
    done: dict[Any, Any] | None = None,
) -> Any:
    """A copy that reads `convert(value)` for each value, and calls such copies of its helpers."""
    done = {} if done is None else done
    names = names_in(function.__code__)

    def converted(value: Any) -> Any:
        if helper := as_users_function(value):
            return done[helper] if helper in done else wrap(rebuilt(helper, convert, wrap, done))
        if not _is_users_namespace(value):
            return convert(value)
        if (value, function) not in done:
            done[value, function] = stand_in = ModuleType(f"{value.__name__} as read")
            vars(stand_in).update({k: converted(vars(value)[k]) for k in names if k in vars(value)})
        return done[value, function]

    own = {"__name__": function.__globals__.get("__name__"), "__builtins__": __builtins__}
    cells = tuple(CellType() for _ in function.__closure__ or ())
    copy = FunctionType(function.__code__, own, function.__name__, function.__defaults__, cells)
    copy.__module__, copy.__qualname__ = function.__module__, function.__qualname__
    done[function] = wrap(copy)  # for a helper that calls itself
    for cell, value in zip(cells, _captured(function), strict=True):
        cell.cell_contents = converted(value)
    own |= {k: converted(function.__globals__[k]) for k in names if k in function.__globals__}
    return copy


def snapshot(function: Any) -> Any:
    """A copy that later changes to what the function reads do not reach."""
    return rebuilt(function, lambda value: value.copy() if isinstance(value, np.ndarray) else value)


def fingerprint_of(value: Any) -> str:
    """Equal in any process for equal definitions. A class may say what counts in `definition`."""
    return digest(_definition(value, {}))


def _definition(value: Any, seen: dict[int, Any], names: list[str] | None = None) -> Any:
    """`seen` keeps each object alive, so that no other can take its id."""
    if isinstance(value, _PLAIN + (np.generic,)):
        return value.item() if isinstance(value, np.generic) else value
    if id(value) in seen:
        return "itself"
    of = partial(_definition, seen=seen | {id(value): value}, names=names)
    if isinstance(value, np.ndarray):
        cells = of(value.tolist()) if value.dtype.kind == "O" else digest(value.tobytes())
        return value.shape, value.dtype.str, cells
    if isinstance(value, Mapping):
        return [(of(key), of(each)) for key, each in value.items()]
    if isinstance(value, list | tuple):
        return list(map(of, value))
    if isinstance(value, set | frozenset):
        return sorted(repr(of(each)) for each in value)
    if isinstance(value, CodeType):
        body = value.co_code, value.co_argcount, value.co_exceptiontable, value.co_names
        return *body, of(value.co_consts)
    if isinstance(value, ModuleType):
        own = vars(value) if _is_users_namespace(value) else {}
        return of({name: own[name] for name in names or () if name in own} or value.__name__)
    if function := as_users_function(value):
        names = names_in(function.__code__)
        read = {name: function.__globals__[name] for name in names if name in function.__globals__}
        defaults = function.__defaults__, function.__kwdefaults__, vars(function)
        return of([function.__code__, *defaults, _captured(function), read], names=names)
    return _of_object(value, of)


def _of_object(value: Any, of: Callable[[Any], Any]) -> Any:
    if isinstance(value, type):
        if not is_users_module(value.__module__) and value.__module__ != "builtins":
            return value.__qualname__
        kept = FunctionType, property, staticmethod, classmethod, tuple, *_PLAIN
        members = {k: v for k, v in vars(value).items() if isinstance(v, kept) and k[:2] != "__"}
        special = {k: v for k, v in vars(value).items() if k in ("__call__", "__init__")}
        return value.__name__, of(members | special), of(value.__bases__)
    if isinstance(value, partial):
        return of([value.func, value.args, value.keywords])
    if isinstance(value, MethodType):
        return of([value.__func__, value.__self__])
    if isinstance(value, property | staticmethod | classmethod):
        return of(value.fget if isinstance(value, property) else value.__func__)
    if hasattr(type(value), "definition"):
        return of(value.definition)
    if hasattr(value, "to_numpy"):  # a table or a column
        return of([list(getattr(value, "columns", ())), value.to_numpy()])
    if dataclasses.is_dataclass(value):
        return of(
            [type(value), {x.name: getattr(value, x.name) for x in dataclasses.fields(value)}]
        )
    home = type(value).__module__
    if is_users_module(home) or home.startswith("semgp.") and not hasattr(value, "py_func"):
        own = getattr(value, "__dict__", {})
        return of([type(value), {k: v for k, v in own.items() if not _is_cached(value, k)}])
    function = getattr(value, "py_func", value)
    if isinstance(function, FunctionType):
        return function.__qualname__, function.__module__.startswith("semgp.") or of(
            _shallow(function)
        )
    return getattr(value, "__name__", type(value).__name__)


def _shallow(function: FunctionType) -> list[Any]:
    """An installed package's function, without the others that it calls."""
    read = [*map(function.__globals__.get, names_in(function.__code__)), *_captured(function)]
    values = [each for each in read if isinstance(each, (*_PLAIN, np.ndarray))]
    return [function.__code__, function.__defaults__, values]


def _is_cached(owner: object, name: str) -> bool:
    return isinstance(getattr(type(owner), name, None), cached_property)
