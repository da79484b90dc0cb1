"""The decorators through which every kernel is compiled."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

from semgp.jit.cache import digest, source_stamp
from semgp.jit.definitions import fingerprint_of
from semgp.jit.definitions import is_ours as is_ours
from semgp.jit.internals import CalledByName, Dispatcher

F = TypeVar("F", bound=Callable[..., Any])

# `fastmath=True` would also assume that NaN never occurs, and break every test for it.
_SUMMING = {"reassoc", "contract", "nsz"}


class Kernel(Dispatcher):
    """A compiled function that releases the GIL; `identity` keys its cache, None skips it."""

    def __init__(self, function: Callable[..., Any], identity: str | None, **options: Any) -> None:
        super().__init__(function, identity, nogil=True, error_model="numpy", **options)
        self._function, self._options = function, options

    def __reduce__(self) -> str:
        return self._function.__qualname__


class Inner(Kernel):
    """A kernel for other kernels to call. A call from Python compiles a second copy."""

    has_python_wrapper, may_be_fragment = False, True

    @cached_property
    def _wrapped(self) -> Kernel:
        return Kernel(self._function, self.identity, **self._options)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._wrapped(*arguments, **named)

    @cached_property
    def _standalone(self) -> Kernel:
        return _Standalone(self._function, self.identity, **self._options)

    def address(self, signature: Any) -> int:
        return Kernel.address(self._standalone if self.is_fragment else self, signature)


class _Standalone(Inner):
    """With machine code of its own, and so with an address."""

    may_be_fragment = False


class NoInline(_Standalone, CalledByName):
    """Compiled once. Numba would copy it into each caller, and optimise it again every time."""


def identity_of(function: Callable[..., Any]) -> str | None:
    """What a function's machine code depends on, or None where that cannot be told."""
    code = function.__code__
    if is_ours(function):
        return digest(
            source_stamp(function.__module__),
            code.co_qualname,
            code.co_firstlineno,
            code.co_argcount,
            [x.cell_contents for x in function.__closure__ or () if type(x.cell_contents) is float],
        )
    # A user's function is cached only if it reads nothing that could change behind our back.
    if function.__closure__ or any(isinstance(each, CodeType) for each in code.co_consts):
        return None
    # Loading imports the function's module, so that must be the same one, and importable.
    home = function.__globals__.get("__name__")
    if home not in sys.modules or not hasattr(sys.modules[home], "__file__"):
        return None
    used = [function.__globals__[name] for name in code.co_names if name in function.__globals__]
    if not all(_is_fixed(each) for each in used):
        return None
    seen = [getattr(each, "__name__", None) for each in used]
    # The bytecode shows neither an unused argument nor where a `try` block ends.
    body = code.co_code, code.co_argcount, code.co_exceptiontable, code.co_consts, code.co_names
    return digest(_package_stamp(), home, body, seen, fingerprint_of(function.__defaults__))


def _is_fixed(value: object) -> bool:
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    is_code = inspect.ismodule(value) or callable(value)
    return is_code and str(home).split(".")[0] in ("semgp", "math", "numpy")


@cache
def _package_stamp() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(sys.modules["numpy"].__version__, *(path.read_bytes() for path in sources))


def kernel(function: F) -> F:
    """For Python to call."""
    return cast(F, Kernel(function, identity_of(function)))


def inner(function: F) -> F:
    """For kernels to call."""
    return cast(F, Inner(function, identity_of(function)))


def noinline(function: F) -> F:
    """For kernels to call, and too large to gain from being inlined."""
    return cast(F, NoInline(function, identity_of(function)))


def inlined(function: F) -> F:
    """For kernels to call, and always inlined, so that a loop around it can be vectorised."""
    return cast(F, Inner(function, identity_of(function), forceinline=True))


def summing(function: F) -> F:
    """For kernels to call, with leave to reorder sums, so that they vectorise."""
    return cast(F, Inner(function, identity_of(function), fastmath=_SUMMING))


def entry_of(function: Callable[..., Any], signature: Any) -> int:
    """The address of an inner kernel. Callers that go through it are compiled without it."""
    return cast(Inner, function).address(signature)


def specialise(template: Callable[..., Any], *parts: object, **options: Any) -> Inner:
    """Compile a closure of ours. `parts` say what it captured; any None skips the cache."""
    identity = None if None in parts else digest(identity_of(template), parts)
    # Cached machine code is linked by name, so two closures of one template must not share it.
    template.__qualname__ = f"{template.__name__}_{identity or id(template)}"
    if options.pop("summing", False):
        options["fastmath"] = _SUMMING
    return Inner(template, identity, **options)
