"""Grafts that are products of powers, found by regressing logarithms on logarithms.

Any powers of the columns come free, and so do the powers of a few of the library's subtrees.
"""

import math
from collections.abc import Iterator

import numpy as np

from semgp.auto.grafts import tuning
from semgp.auto.grafts.library import Library
from semgp.auto.grafts.regressions import hold_weight
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import EXP, MUL, POW, SQRT
from semgp.expressions.simple_numbers import NUDGE

_TINY = 1e-300


def _logs(values: np.ndarray) -> np.ndarray:
    """Centred. A zero counts as a little less than the smallest of its row."""
    logs = np.log(abs(values))
    if not np.isfinite(logs).all():
        least = np.where(np.isfinite(logs), logs, 700).min(axis=-1, keepdims=True)
        logs = np.where(np.isfinite(logs), logs, least - 1)
    return logs - logs.mean(axis=-1, keepdims=True)


class Products:
    def __init__(self, library: Library, columns: int) -> None:
        self._library, self._columns, self._rows = library, columns, library.irreducible
        self._basis = np.linalg.qr(_logs(library.values[:columns]).T)[0].astype(np.float32)
        logs = _logs(library.values[self._rows]).astype(np.float32)
        rest = logs - logs @ self._basis @ self._basis.T
        sizes = np.linalg.norm(rest, axis=1, keepdims=True)
        self._units = rest * (sizes > 1e-3) / (sizes + 1e-30)
        self._handicaps = (tuning.HANDICAP * library.costs[self._rows]).astype(np.float32)

    def near(self, needed: np.ndarray) -> Iterator[Expression]:
        """A product with as many of the library's subtrees as help, and with one fewer."""
        target = _logs(needed)
        chosen = [*range(self._columns), *self._best_factors(target)]
        for count in range(max(self._columns, len(chosen) - 1), len(chosen) + 1):
            if product := self._product(chosen[:count], needed, target):
                yield product

    def _best_factors(self, target: np.ndarray) -> Iterator[int]:
        rest = (target - target @ self._basis @ self._basis.T).astype(np.float32)
        novelty, picked = np.ones(len(self._units), np.float32), list[np.ndarray]()
        while len(picked) < tuning.MOST_FACTORS and len(novelty) and rest @ rest > 1e-8:
            gains = (self._units @ rest) ** 2 / (np.maximum(novelty, 1e-3) * (rest @ rest))
            costs = np.log(np.maximum(1 - gains, 1e-4)) + self._handicaps
            if not costs[row := int(costs.argmin())] < 0:
                return
            unit = self._units[row] - sum((self._units[row] @ each) * each for each in picked)
            picked.append(unit := unit / (np.linalg.norm(unit) + 1e-30))
            rest, novelty = rest - (rest @ unit) * unit, novelty - (self._units @ unit) ** 2
            yield int(self._rows[row])

    def _product(
        self, rows: list[int], needed: np.ndarray, target: np.ndarray
    ) -> Expression | None:
        """None if no such product has about the signs that are needed."""
        values, factors = self._library.values[rows], list(map(self._library.subtree, rows))
        is_positive = values.min(axis=1) > 0
        powers = _powers(_logs(values), target, is_positive, [x[-1] is EXP for x in factors])
        if not (np.isfinite(powers).all() and powers.any() and abs(powers).max() < 1e6):
            return None
        # Half powers of factors that change sign share one root, if their signs allow it.
        in_root = ~is_positive & (powers % 1 != 0)
        signs = np.sign(values[in_root]).prod(axis=0)
        if signs.min() != signs.max():
            powers[in_root], in_root[:] = np.rint(powers[in_root]), False
        own_signs = np.sign(values[~in_root & (powers % 2 == 1)]).prod(axis=0)
        agreement = float(np.mean(own_signs * np.sign(needed)))
        ratios = np.log(abs(needed) + _TINY) - powers @ np.log(abs(values) + _TINY)
        middle = np.sort(ratios)[len(ratios) // 2]
        if not (abs(agreement) > tuning.LEAST_SIGN_AGREEMENT and abs(middle) < 600):
            return None

        def raised(is_taken: np.ndarray, times: int) -> Expression:
            taken = np.flatnonzero(is_taken).tolist()
            return sum(((*factors[at], times * powers.item(at), POW, MUL) for at in taken), ())

        root = (float(signs[0]), *raised(in_root, 2), SQRT, MUL) if in_root.any() else ()
        weight = math.copysign(math.exp(middle), agreement) * NUDGE
        return (weight, *raised(~in_root & (powers != 0), 1), *root)


def _powers(
    logs: np.ndarray, target: np.ndarray, is_positive: np.ndarray, is_growth: list[bool]
) -> np.ndarray:
    """Whole or half, unless a positive factor's is clearly neither. An exponential's is a rate."""
    design, weights = np.vstack([logs, np.ones(len(target))]), np.ones(len(target))
    for _ in range(3):  # rows on which some other term is the larger count for less
        inverse = np.linalg.inv(design * weights @ design.T + 1e-9 * np.eye(len(design)))
        powers = inverse @ (design * weights @ target)
        squares = (target - powers @ design) ** 2
        noise = float(np.sort(squares)[len(squares) // 2]) + 1e-20
        weights = 1 / (1 + squares / (2 * noise))
    left = list(range(len(logs)))
    while left:  # round the surest first, and let the others follow
        at = left.pop(int(inverse.diagonal()[left].argmin()))
        power, error = powers[at], (3 * noise * abs(inverse[at, at])) ** 0.5
        whole, half = np.rint(power), np.rint(2 * power) / 2
        simple = whole if abs(power - whole) < min(tuning.NEAR_WHOLE + error, 0.5) else half
        is_neither = is_positive[at] and abs(power - simple) > tuning.NEAR_SIMPLE + 4 * error
        if not (is_neither or (is_growth[at] and abs(power) > 3 * error)):
            hold_weight(powers, inverse, at, simple)
    return powers[:-1]
