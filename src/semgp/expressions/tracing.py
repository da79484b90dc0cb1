"""Finding a user's function's definition in built-in primitives, by running it on stand-ins."""

import math
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import BUILT_IN
from semgp.jit.definitions import rebuilt

_SYNONYMS = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "power": "pow", "fabs": "abs"}
_SYNONYMS |= {"absolute": "abs", "minimum": "min", "maximum": "max"}


def with_maths(
    function: Callable[..., Any],
    replacements: Mapping[str, Any],
    wrap: Callable[[Any], Any] = lambda helper: helper,
) -> Any:
    """A copy in which the named functions of `math` and NumPy, and `min` and `max`, are replaced.

    The same goes for the helpers that it calls, each of which is then passed through `wrap`.
    """

    def replaced(value: Any) -> Any:
        if value is math or value is np:
            stand_in = ModuleType(value.__name__)
            vars(stand_in).update(vars(value), **replacements)
            return stand_in
        if getattr(value, "__module__", None) == "math" or isinstance(value, np.ufunc):
            return replacements.get(value.__name__, value)
        return value

    def wrapped(copy: Any) -> Any:
        for name in replacements.keys() & {"min", "max"}:
            copy.__globals__.setdefault(name, replacements[name])
        return wrap(copy)

    return rebuilt(function, replaced, wrapped)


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


def trace(function: Callable[..., Any], arity: int) -> Expression | None:
    """Over features named "0", "1" and so on; None if the function is more than arithmetic."""
    stand_ins = {name: _applying(name) for name in BUILT_IN}
    stand_ins |= {alias: stand_ins[name] for alias, name in _SYNONYMS.items()}
    stand_ins["log"] = _log
    # A handler could hide that a stand-in was refused, and so take a path that numbers do not.
    if function.__code__.co_exceptiontable:
        return None
    try:
        arguments = (_Traced((Feature(str(place)),)) for place in range(arity))
        result = with_maths(function, stand_ins)(*arguments)
    except Exception:
        return None
    return result.nodes if isinstance(result, _Traced) else None


def _log(value: Any, *base: Any) -> _Traced:
    logarithm = _applying("log")
    return logarithm(value) / logarithm(*base) if base else logarithm(value)
