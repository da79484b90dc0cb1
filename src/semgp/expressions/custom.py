"""Users' own primitives and losses."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np

from semgp.errors import OperatorError, unknown
from semgp.expressions.nodes import MAX_ARITY, NARROW
from semgp.expressions.primitives import BUILT_IN, CUSTOM, REPLACEABLE, Primitive
from semgp.expressions.tracing import trace
from semgp.jit.definitions import fingerprint_of, snapshot

_SNAPSHOTS: dict[str, Snapshot] = {}  # by fingerprint, so that each is compiled once


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot(Primitive):
    """A user's function with the values that it read when a fit began. Formulas hold these."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        functions = self.value, self.derivative, self.interval
        return _unpickled, (self.name, self.arity, cloudpickle.dumps(functions))


def _unpickled(name: str, arity: int, functions: bytes) -> Snapshot:
    return snapshot_of(name, arity, *cloudpickle.loads(functions))


def snapshot_of(name: str, arity: int, *functions: Any) -> Snapshot:
    """`functions` are the value and, if it has them, the derivative and the interval rule."""
    value, derivative, interval = (x and snapshot(x) for x in (*functions, None, None)[:3])
    assert value is not None
    key = fingerprint_of([name, arity, value, derivative, interval])
    if key not in _SNAPSHOTS:
        expansion = trace(value, arity)
        _SNAPSHOTS[key] = Snapshot(name, arity, value, derivative, interval, expansion=expansion)
    return _SNAPSHOTS[key]


@dataclass(frozen=True, eq=False, repr=False)
class UsersFunction(Primitive):
    """What the decorators give. Call it with keywords for a copy with other options."""

    options: Mapping[str, float] = field(default_factory=dict)

    def current(self) -> Snapshot:
        value = snapshot(self.value)
        value.__defaults__ = tuple(self.options.values())
        return snapshot_of(self.name, self.arity, value, self.derivative, self.interval)

    def __call__(self, **options: float) -> UsersFunction:
        for name, value in options.items():
            if name not in self.options:
                raise unknown(f"option of {self.name!r}:", name, self.options)
            if not isinstance(value, numbers.Real):
                raise OperatorError(f"{self.name!r}: {name} must be a number, not {value!r}")
        return replace(self, options={**self.options, **options})

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value}" for name, value in self.options.items())
        return f"{self.name}({shown})" if shown else self.name

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.current().__reduce_ex__(protocol)


def _plain(function: Any) -> FunctionType:
    """Without the compiled form that `numba.njit` gave it."""
    plain = getattr(function, "py_func", function)
    if not isinstance(plain, FunctionType):
        raise OperatorError(f"expected a function written in Python, not {function!r}")
    return plain


def primitive(
    function: Callable[..., Any] | None = None,
    *,
    derivative: Callable[..., Any] | None = None,
    interval: Callable[..., Any] | None = None,
) -> Any:
    """Make a function of 1 to 15 numbers usable in `functions=` and in formulas.

    If it is plain arithmetic over `math` or NumPy functions, with no branches, it is also
    written out in saved models and exports. `derivative(arguments..., result)` returns a tuple
    of partial derivatives; without it, finite differences are used. `interval` takes a pair
    (low, high) for each argument and returns the result's.
    """
    if function is None:
        return lambda later: primitive(later, derivative=derivative, interval=interval)
    function = _plain(function)
    name, arity = function.__name__, function.__code__.co_argcount
    if name in BUILT_IN.keys() - REPLACEABLE or not name.isidentifier():
        raise OperatorError(f"primitive {name!r} needs a name of its own")
    if not 1 <= arity <= MAX_ARITY:
        raise OperatorError(f"primitive {name!r} must take 1 to {MAX_ARITY} numbers, not {arity}")
    if interval and arity > NARROW:
        raise OperatorError(
            f"primitive {name!r} can have an interval rule only with up to {NARROW} arguments"
        )
    try:
        with np.errstate(all="ignore"):
            float(function(*((0.5, 0.25, 0.75) * arity)[:arity]))
    except (ArithmeticError, ValueError, LookupError, NameError, AssertionError):
        pass  # the trial point may lie outside its domain, or a global be set later
    except Exception as error:
        raise OperatorError(f"primitive {name!r} must return a number: {error}") from error
    CUSTOM[name] = UsersFunction(
        name, arity, function, derivative, interval, expansion=trace(function, arity)
    )
    return CUSTOM[name]


def loss(function: Callable[..., float]) -> Any:
    """Make a function of (prediction, target) usable as `loss=`.

    Further arguments, whose defaults must be numbers, are options: `pinball(level=0.9)`.
    """
    function = _plain(function)
    parameters = list(inspect.signature(function).parameters.values())
    options = {each.name: each.default for each in parameters[2:]}
    are_options = all(isinstance(each, numbers.Real) for each in options.values())
    if not 2 <= len(parameters) == function.__code__.co_argcount or not are_options:
        raise OperatorError(
            f"loss {function.__name__!r} must take (prediction, target), then only options whose "
            "defaults are numbers"
        )
    return UsersFunction(function.__name__, 2, function, options=options)
