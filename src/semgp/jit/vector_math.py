"""Branch-free exp, log, sin, cos, tanh and pow, which LLVM can vectorise.

Numba's wheels have no vector maths library, so a loop over `math.exp` stays scalar. Each
function here serves float32 and float64, with a polynomial as long as the type needs.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from semgp.jit.compile import inlined
from semgp.jit.internals import convert
from semgp.jit.memory import from_bits, to_bits

# Beyond this, sin and cos return NaN, and the caller falls back on the C library.
LARGEST_ANGLE = 1e14

_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469057e-4
_PI, _PI_LOW, _PI_LOWEST = math.pi, 1.2246467991473532e-16, -2.9947698097183397e-33
_TWO_THIRDS, _TWO_THIRDS_LOW = 2 / 3, 3.700743415417188e-17
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits


@intrinsic
def _like(typing: Any, model: Any, value: Any) -> Any:
    """`value` in the type of `model`; Numba would otherwise widen float32 to float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return convert(context, builder, values[1], value, model)

    return model(model, value), emit


@intrinsic
def _real(typing: Any, value: Any) -> Any:
    """A float as it is, and a whole number as a float64, as the functions of `math` take it."""
    real = value if isinstance(value, types.Float) else types.float64

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return convert(context, builder, values[0], value, real)

    return real(value), emit


@intrinsic
def _by_width(typing: Any, model: Any, single: Any, double: Any) -> Any:
    """The constant that suits `model`: `single` for 32 bits, `double` for 64."""
    place, chosen = (1, single) if model.bitwidth == 32 else (2, double)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return convert(context, builder, values[place], chosen, model)

    return model(model, single, double), emit


@intrinsic
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding, in the type of `a`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fma(*values)

    return a(a, a, a), emit


def _polynomial(coefficients: list[float], single_terms: int) -> Any:
    @intrinsic
    def horner(typing: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            used = coefficients[:single_terms] if x == types.float32 else coefficients
            total = ir.Constant(values[0].type, used[-1])
            for coefficient in used[-2::-1]:
                total = builder.fma(total, values[0], ir.Constant(values[0].type, coefficient))
            return total

        return x(x), emit

    return horner


# Taylor series: (exp(r) - 1) / r, (sin(r) - r) / r**3 in r**2, (atanh(s) - s) / s**3 in s**2.
_exp_series = _polynomial([1 / math.factorial(k + 1) for k in range(13)], 7)
_sin_series = _polynomial([(-1) ** (k + 1) / math.factorial(2 * k + 3) for k in range(10)], 5)
_log_series = _polynomial([1 / (2 * k + 3) for k in range(10)], 4)
_log_series_tail = _polynomial([1 / (2 * k + 5) for k in range(11)], 4)


@inlined
def _power_of_two(exponent: Any) -> Any:
    biased = exponent + _by_width(exponent, 127, 1023)
    return from_bits(_like(exponent, biased << _by_width(exponent, 23, 52)))


@inlined
def _split_exp(x: Any) -> Any:
    """(k, m) with exp(x) = 2**k * (1 + m)."""
    rounder = _by_width(x, 1.5 * 2.0**23, _ROUNDER)
    shifted = _fma(x, 1.4426950408889634, rounder)
    whole = shifted - rounder
    rest = _fma(whole, -_LN2_LOW, _fma(whole, -_LN2_HIGH, x))
    bits = to_bits(shifted)
    return _like(bits, bits - to_bits(rounder)), rest * _exp_series(rest)


@inlined
def _exp(given: Any) -> Any:
    x = _real(given)
    limit = _by_width(x, 110.0, 750.0)
    x = limit if x > limit else x
    x = -limit if x < -limit else x
    exponent, rest = _split_exp(x)
    # Two half steps reach subnormal results and overflow without a branch.
    half = _like(exponent, exponent >> 1)
    first = _power_of_two(half)
    return _fma(rest, first, first) * _power_of_two(_like(exponent, exponent - half))


@inlined
def _split_log(x: Any) -> Any:
    """(k, m) with x = 2**k * m, and m within a factor of the root of 2 from 1."""
    subnormal = x < _by_width(x, 2.0**-126, 2.0**-1022)
    bits = to_bits(x * _like(x, 2.0**60) if subnormal else x)
    width = _by_width(bits, 23, 52)
    exponent = _like(bits, bits - to_bits(_like(x, 0.7071067811865476))) >> width
    mantissa = from_bits(_like(bits, bits - (exponent << width)))
    whole = _like(x, np.int32(exponent)) - (_like(x, 60.0) if subnormal else _like(x, 0.0))
    return whole, mantissa


@inlined
def _natural_log(x: Any) -> Any:
    whole, mantissa = _split_log(x)
    ratio = (mantissa - _like(x, 1.0)) / (mantissa + _like(x, 1.0))
    twice, square = ratio + ratio, ratio * ratio
    series = _fma(twice * square, _log_series(square), twice)
    result = _fma(whole, _LN2_HIGH, _fma(whole, _LN2_LOW, series))
    result = result if x < _like(x, math.inf) else x
    edge = _like(x, -math.inf) if x == _like(x, 0.0) else _like(x, math.nan)
    return result if x > _like(x, 0.0) else edge


@inlined
def _log(x: Any, base: Any = None) -> Any:
    if base is None:
        return _natural_log(_real(x))
    return _natural_log(_real(x)) / _natural_log(_real(base))


@inlined
def _shifted_sine(given: Any, phase: float) -> Any:
    """sin(x + phase * pi). The angle is reduced in float64, whatever the type of x."""
    x, wide = _real(given), np.float64(given)
    shifted = _fma(wide, 1.0 / _PI, phase) + _ROUNDER
    turns = (shifted - _ROUNDER) - phase
    reduced = _fma(turns, -_PI_LOW, _fma(turns, -_PI, wide))
    if _by_width(x, 0.0, 1.0) > 0:
        reduced = _fma(turns, -_PI_LOWEST, reduced)
    rest = _like(x, from_bits(to_bits(reduced) ^ (to_bits(shifted) << 63)))
    square = rest * rest
    result = _fma(rest * square, _sin_series(square), rest)
    one = _like(x, 1.0)  # rounding must not leave the domain of a following asin or sqrt
    result = one if result > one else result
    result = -one if result < -one else result
    return result if abs(x) <= _like(x, LARGEST_ANGLE) else _like(x, math.nan)


@inlined
def _sin(x: Any) -> Any:
    return _shifted_sine(x, 0.0)


@inlined
def _cos(x: Any) -> Any:
    return _shifted_sine(x, 0.5)


@inlined
def _tan(x: Any) -> Any:
    return _shifted_sine(x, 0.0) / _shifted_sine(x, 0.5)


@inlined
def _tanh(given: Any) -> Any:
    x = _real(given)
    size = _like(x, 20.0) if abs(x) > _like(x, 20.0) else abs(x)
    exponent, rest = _split_exp(size + size)
    scale = _power_of_two(exponent)
    grown = _fma(rest, scale, scale - _like(x, 1.0))  # exp(2x) - 1, exact near zero
    return math.copysign(grown / (grown + _like(x, 2.0)), x)


@inlined
def _exact_sum(larger: float, smaller: float) -> Any:
    """The rounded sum, and what rounding lost."""
    total = larger + smaller
    return total, smaller - (total - larger)


@inlined
def _precise_power(a: float, b: float) -> float:
    """exp(b * log(a)), with the logarithm in two parts, since b magnifies its rounding error."""
    whole, mantissa = _split_log(a)
    above, lost = _exact_sum(1.0, mantissa)
    inverse = 1.0 / above
    ratio = (mantissa - 1.0) * inverse
    ratio_low = (_fma(-ratio, above, mantissa - 1.0) - ratio * lost) * inverse
    square = ratio * ratio
    cube = square * ratio
    cube_low = _fma(square, ratio, -cube) + _fma(ratio, ratio, -square) * ratio
    third = cube * _TWO_THIRDS
    low = _fma(cube, _TWO_THIRDS, -third) + cube * _TWO_THIRDS_LOW + cube_low * _TWO_THIRDS
    low += 2.0 * (ratio_low + square * (ratio_low + cube * _log_series_tail(square)))
    high, first = _exact_sum(ratio + ratio, third)
    high, second = _exact_sum(whole * _LN2_HIGH, high)
    high, third = _exact_sum(high, whole * _LN2_LOW)
    high, low = _exact_sum(high, low + first + second + third)
    is_ordinary = (a > 0.0) & (a < math.inf)
    high = high if is_ordinary else -math.inf if a == 0.0 else a
    product = b * high
    size = _exp(product)
    correction = _fma(b, high, -product) + b * low
    return _fma(size, correction, size) if is_ordinary & (abs(product) < 709.0) else size


@inlined
def _pow(base: Any, exponent: Any) -> Any:
    a, b = np.float64(base), np.float64(exponent)
    whole = b == np.floor(b)
    if _by_width(_real(base), 1.0, 0.0) > 0:
        size = _exp(b * _natural_log(abs(a)))
    else:
        size = math.sqrt(abs(a)) if b == 0.5 else _precise_power(abs(a), b)
    signed = math.copysign(size, a) if whole & (np.floor(0.5 * b) != 0.5 * b) else size
    result = math.nan if (a < 0.0) & (not whole) else signed
    # Small whole powers are products, so that 2^3 is exactly 8.
    count, square = abs(b), a * a
    product = square * square if count >= 4.0 else 1.0
    count = count - 4.0 if count >= 4.0 else count
    product *= square if count >= 2.0 else 1.0
    product *= a if (count == 1.0) | (count == 3.0) else 1.0
    product = 1.0 / product if b < 0.0 else product
    return _like(_real(base), product if whole & (abs(b) < 8.0) & (a == a) else result)


VECTORISED = {
    "exp": _exp,
    "log": _log,
    "sin": _sin,
    "cos": _cos,
    "tan": _tan,
    "tanh": _tanh,
    "pow": _pow,
    "power": _pow,
}
# Numba's own logarithm takes no base.
EXACT = {"log": _log}
LIMITED_RANGE = frozenset({"sin", "cos", "tan"})
