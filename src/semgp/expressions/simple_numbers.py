"""Numbers that a law is likely to hold: small fractions, perhaps times a power of pi."""

import math
from bisect import bisect_left
from typing import NamedTuple

SURPRISE_OF_ONE = 1.5
NUDGE = 1 + 1e-7  # keeps a start from being a simple number, which is never fitted


class Simple(NamedTuple):
    value: float
    numerator: int
    denominator: int
    pi_power: int
    surprise: float  # minus the log of how likely a constant is to be exactly this


def _table() -> list[Simple]:
    found = [Simple(0.0, 0, 1, 0, 1.0)]
    for power in (0, 1, -1, 2, -2):
        for top in range(1, 101 if power == 0 else 33):
            for bottom in range(1, 33):
                if math.gcd(top, bottom) == 1 and top * bottom <= (160 if power == 0 else 32):
                    surprise = SURPRISE_OF_ONE + 1.7 * math.log(top * bottom)
                    surprise += (2 + abs(power)) * (power != 0)
                    found.append(
                        Simple(top * math.pi**power / bottom, top, bottom, power, surprise)
                    )
    return sorted(found)


SIMPLE = _table()
_VALUES = [each.value for each in SIMPLE]


def between(low: float, high: float) -> list[Simple]:
    return SIMPLE[bisect_left(_VALUES, low) : bisect_left(_VALUES, high)]


def as_simple(value: float) -> Simple | None:
    """The simple number that equals the size of `value` but for rounding error."""
    size = abs(value)
    return next(iter(between(size * (1 - 1e-14), size * (1 + 1e-14) + 1e-300)), None)
