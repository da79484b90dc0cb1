"""Users' own primitives."""

import math
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from semgp.errors import OperatorError
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import BUILT_IN, CUSTOM, Primitive

_SYNONYMS = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "power": "pow", "fabs": "abs"}
_SYNONYMS |= {"absolute": "abs", "minimum": "min", "maximum": "max"}


def primitive(
    function: Callable[..., Any] | None = None,
    *,
    derivative: Callable[..., Any] | None = None,
    interval: Callable[..., Any] | None = None,
) -> Any:
    """Make a function of one to three numbers usable in `functions=` and in formulas.

    If it is plain arithmetic over `math` or NumPy functions, with no branches, it is also
    written out in saved models and exports. `derivative(arguments..., result)` returns a tuple
    of partial derivatives; without it, finite differences are used. `interval` takes a pair
    (low, high) for each argument and returns the result's.
    """
    if function is None:
        return lambda later: primitive(later, derivative=derivative, interval=interval)
    name, arity = function.__name__, function.__code__.co_argcount
    if name in BUILT_IN or not name.isidentifier():
        raise OperatorError(f"primitive {name!r} needs a name of its own")
    if not 1 <= arity <= 3:
        raise OperatorError(f"primitive {name!r} must take one to three numbers, not {arity}")
    try:
        with np.errstate(all="ignore"):
            float(function(*(0.5, 0.25, 0.75)[:arity]))
    except (ArithmeticError, ValueError):
        pass  # the trial point may simply lie outside its domain
    except Exception as error:
        raise OperatorError(f"primitive {name!r} must return a number: {error}") from error
    function.__qualname__ += ".value"  # where pickle finds it, once we take its name
    expansion = _trace(function, arity)
    CUSTOM[name] = Primitive(name, arity, function, derivative, interval, expansion=expansion)
    return CUSTOM[name]


def with_maths(function: Callable[..., Any], replacements: Mapping[str, Any]) -> Any:
    """A copy of `function` in which the named functions of `math` and NumPy are replaced."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        value = names.get(name)
        if value is math or value is np:
            names[name] = stand_in = ModuleType(value.__name__)
            vars(stand_in).update(vars(value), **replacements)
        elif getattr(value, "__module__", None) == "math" or isinstance(value, np.ufunc):
            names[name] = replacements.get(value.__name__, value)  # type: ignore[union-attr]
    copy = FunctionType(function.__code__, names, closure=function.__closure__)
    copy.__module__ = function.__module__
    return copy


def _applying(name: str, reflected: bool = False) -> Callable[..., "_Traced"]:
    def apply(*arguments: Any) -> "_Traced":
        if len(arguments) != BUILT_IN[name].arity:
            raise TypeError(name)
        parts = [each.nodes if isinstance(each, _Traced) else (float(each),) for each in arguments]
        return _Traced((*sum(parts[::-1] if reflected else parts, ()), BUILT_IN[name]))

    return apply


class _Traced:
    """Stands in for a number, and records what is done to it."""

    def __init__(self, nodes: Expression) -> None:
        self.nodes = nodes

    __add__, __radd__ = _applying("add"), _applying("add", True)
    __sub__, __rsub__ = _applying("sub"), _applying("sub", True)
    __mul__, __rmul__ = _applying("mul"), _applying("mul", True)
    __truediv__, __rtruediv__ = _applying("div"), _applying("div", True)
    __pow__, __rpow__ = _applying("pow"), _applying("pow", True)
    __neg__, __abs__ = _applying("neg"), _applying("abs")

    def __bool__(self) -> bool:
        raise TypeError("a branch cannot be traced")

    def __eq__(self, other: object) -> bool:
        return bool(self)


def _trace(function: Callable[..., Any], arity: int) -> Expression | None:
    stand_ins = {name: _applying(name) for name in BUILT_IN}
    stand_ins |= {alias: stand_ins[name] for alias, name in _SYNONYMS.items()}
    traceable = with_maths(function, stand_ins)
    for name in ("min", "max"):
        traceable.__globals__.setdefault(name, stand_ins[name])
    try:
        result = traceable(*(_Traced((Feature(str(place)),)) for place in range(arity)))
    except (TypeError, AttributeError):
        return None
    return result.nodes if isinstance(result, _Traced) else None
