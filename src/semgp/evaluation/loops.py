"""Each primitive's scalar functions, compiled into loops over vectors.

Built-in and users' primitives take this one path, and each is compiled only when first used.
Vectors are passed as addresses, so the interpreter that calls the loops knows no number type.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from semgp.errors import OperatorError, SemgpError
from semgp.evaluation import wide
from semgp.evaluation.checking import check_compiled, trial_points
from semgp.evaluation.elementwise import LEFT_SCALAR as LEFT_SCALAR
from semgp.evaluation.elementwise import NO_SCALAR as NO_SCALAR
from semgp.evaluation.elementwise import RIGHT_SCALAR as RIGHT_SCALAR
from semgp.evaluation.elementwise import adjoint_body, value_body
from semgp.expressions.custom import Snapshot
from semgp.expressions.nodes import NARROW, value_of
from semgp.expressions.primitives import MAX, MIN, Primitive
from semgp.expressions.tracing import with_maths
from semgp.jit.cache import digest
from semgp.jit.compile import Inner, identity_of, inlined, is_ours, kernel, specialise
from semgp.jit.definitions import as_users_function, names_in
from semgp.jit.memory import address_of, pointer, start_of
from semgp.jit.plugins import caller, compile_problem
from semgp.jit.vector_math import EXACT, LIMITED_RANGE, VECTORISED

_VALUE = types.void(*[types.int64] * 6)
_ADJOINT = types.void(*[types.int64] * 8)
_FILL = types.void(*[types.int64] * 3)
call_value, call_adjoint, call_fill = caller(_VALUE), caller(_ADJOINT), caller(_FILL)
_INTERVAL = types.UniTuple(types.float64, 2)
_RULES = [_INTERVAL(*[_INTERVAL] * arity) for arity in (1, 2, 3)]
call_unary_rule, call_binary_rule, call_ternary_rule = map(caller, _RULES)

# As in a saved formula, an undefined argument makes these undefined.
_EXTREMES = {each.name: inlined(each.value) for each in (MIN, MAX) if each.value}
_COMPILED: list[Inner] = []  # an address is valid only while its kernel lives


def _scalar(primitive: Primitive, function: Any, vectorised: bool) -> Inner:
    source = identity_of(function)
    identity = source and digest(source, identity_of(_scalar), primitive.name, vectorised)
    replacements = (VECTORISED if vectorised else EXACT) | (
        _EXTREMES if primitive.expansion else {}
    )
    options = {"forceinline": True, "boundscheck": not is_ours(function)}
    copy = with_maths(function, replacements, lambda helper: Inner(helper, None, **options))
    copy.__qualname__ = f"{primitive.name}_{identity or id(copy)}"
    return Inner(copy, identity, **options)


def _value(primitive: Primitive, vectorised: bool) -> Inner:
    """A loop cannot pass an error on, so where a user's function raises one it is undefined."""
    value = _scalar(primitive, primitive.value, vectorised)
    if not isinstance(primitive, Snapshot) or primitive.expansion:
        return value

    def guarded(*arguments: Any) -> Any:
        try:
            return value(*arguments)
        except Exception:
            return np.float32(np.nan)

    return specialise(guarded, value.identity, forceinline=True)


def _calls_any(function: Any, names: frozenset[str]) -> bool:
    """Or may do so, through a helper."""
    own = names_in(function.__code__)
    has_helpers = function.__closure__ or any(
        as_users_function(function.__globals__.get(x)) for x in own
    )
    return bool(has_helpers) or not names.isdisjoint(own)


@kernel
def _run_loop(address: int, out: np.ndarray, operands: np.ndarray) -> None:
    """`operands` holds the address of each argument's vector."""
    first = operands[0] if len(operands) <= NARROW else start_of(operands)
    second = operands[1 % len(operands)]
    call_value(address, (start_of(out), first, second, operands[-1], len(out), NO_SCALAR))


def _address(loop: Inner, signature: Any, name: str) -> int:
    _COMPILED.append(loop)
    try:
        return loop.address(signature)
    except Exception as error:
        message = f"primitive {name!r} does not compile: {compile_problem(error)}"
        raise OperatorError(message) from error


def cost_of(primitive: Primitive) -> int:
    """Roughly how many additions a primitive takes."""
    called = primitive.value.__code__.co_names if primitive.value else ()
    return 6 if set(called) - {"abs"} else 1


@cache
def value_loop(primitive: Primitive, element: type) -> int:
    """The address of `(out, a, b, c, count, scalar)`. `out` must not overlap an operand."""
    if primitive.value is None:
        raise SemgpError(
            f"{primitive.name!r} has a meaning only in its problem; use that problem's `score`"
        )
    if primitive.current() is not primitive:
        return value_loop(primitive.current(), element)
    fast, exact = (_value(primitive, vectorised) for vectorised in (True, False))
    arity = primitive.arity
    is_limited = element is not np.int64 and _calls_any(primitive.value, LIMITED_RANGE)
    body = value_body(fast, exact if is_limited else None, arity, element)

    def loop(to: int, first: int, second: int, third: int, count: int, scalar: int) -> None:
        body((to, first, second, third, count, scalar))

    template = loop if arity <= NARROW else wide.value_template(exact, arity, element)
    address = _address(
        specialise(template, fast.identity, element.__name__), _VALUE, primitive.name
    )
    if isinstance(primitive, Snapshot) and element is np.float32:
        value_loop(primitive, np.float64)
    elif isinstance(primitive, Snapshot) and element is np.float64:
        points = trial_points(arity)
        _run_loop(
            address, found := np.empty(points.shape[1]), np.array(list(map(address_of, points)))
        )
        check_compiled(primitive, found)
    return address


def _finite_differences(value: Inner, arity: int) -> Callable[..., Any]:
    def slopes(*arguments: Any) -> Any:
        a, b, c = (arguments + arguments)[:3]
        a, b, c = np.float64(a), np.float64(b), np.float64(c)
        r = value(*(a, b, c)[:arity])
        da, db, dc = 1e-7 * (abs(a) + 1e-3), 1e-7 * (abs(b) + 1e-3), 1e-7 * (abs(c) + 1e-3)
        return (
            (value(*(a + da, b, c)[:arity]) - r) / da,
            (value(*(a, b + db, c)[:arity]) - r) / db,
            (value(*(a, b, c + dc)[:arity]) - r) / dc,
        )

    return slopes


@cache
def adjoint_loop(primitive: Primitive, element: type) -> int:
    """The address of `(a, b, c, result, gradient, count, gradient_b, gradient_c)`.

    One step of reverse-mode differentiation: `gradient` comes in as the result's and goes out
    as the first argument's.
    """
    arity = primitive.arity
    source = (
        _scalar(primitive, primitive.derivative, True)
        if primitive.derivative
        else _value(primitive, True)
    )

    if arity > NARROW:
        make = wide.exact_adjoint_template if primitive.derivative else wide.adjoint_template
        compiled = specialise(make(source, arity, element), source.identity, element.__name__)
        return _address(compiled, _ADJOINT, primitive.name)

    second_place, third_place = min(1, arity - 1), min(2, arity - 1)

    def as_tuple(*arguments: Any) -> Any:
        found = source(*arguments)
        return found[0], found[second_place], found[third_place]

    slopes = source
    if isinstance(primitive, Snapshot) or not primitive.derivative:
        template = as_tuple if primitive.derivative else _finite_differences(source, arity)
        slopes = specialise(template, source.identity, forceinline=True)
    body = adjoint_body(slopes, arity, element)

    def loop(
        first: int, second: int, third: int, result: int, to: int, count: int, to_b: int, to_c: int
    ) -> None:
        body((first, second, third, result, to, count, to_b, to_c))

    return _address(specialise(loop, slopes.identity, element.__name__), _ADJOINT, primitive.name)


@cache
def fill_loop(element: type) -> int:
    """The address of `(out, node, count)`, which repeats a constant."""
    packed = element is np.int64

    def loop(to: int, node: int, count: int) -> None:
        out = pointer(to, element)
        value = element(-(node != 0)) if packed else element(value_of(node))
        for i in range(count):
            out[i] = value

    return _address(specialise(loop, element.__name__), _FILL, "constant")


@cache
def interval_rule(primitive: Primitive) -> int:
    """The address of the primitive's interval rule, or 0 if it has none."""
    if primitive.interval is None:
        return 0
    rule = _scalar(primitive, primitive.interval, vectorised=False)
    return _address(rule, _RULES[primitive.arity - 1], primitive.name)
