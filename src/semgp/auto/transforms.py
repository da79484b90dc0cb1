"""Target transforms under which a law becomes a short sum, and the way back from each.

Under a logarithm a product of powers is a sum, and under a square a root is gone.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from semgp.auto import tuning
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, Feature, fold, substitute
from semgp.expressions.primitives import ABS, ACOS, ADD, ASIN, DIV, EXP, LOG, MUL, NEG, PLOG, SQRT
from semgp.structures.base import Structure


class Transform(NamedTuple):
    apply: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], Any]
    # The way back is these nodes before and after an expression.
    before: Expression = ()
    after: Expression = ()
    suits: Callable[[np.ndarray], Any] = lambda y: True  # given the target as it is
    keeps_unit: bool = False  # whether the target may not be scaled first


IDENTITY = Transform(lambda y: y, np.ones_like)
SQUARE = Transform(np.square, lambda y: 2 * y, (), (SQRT,), lambda y: y.min() >= 0 or y.max() <= 0)
INVERSE = Transform(np.reciprocal, lambda y: y**-2, (1.0,), (DIV,))
SINE = Transform(np.sin, np.cos, (), (ASIN,), lambda y: 0.5 < np.abs(y).max() <= math.pi / 2, True)
COSINE = Transform(
    np.cos, np.sin, (), (ACOS,), lambda y: y.min() >= 0 and 0.5 < y.max() <= math.pi, True
)


def _may_be_a_logarithm(y: np.ndarray) -> bool:
    """Only on a small table: on a long one the grammars reach a logarithm by themselves."""
    return bool(len(y) <= tuning.SMALL_TABLE and 0.5 < np.ptp(y) < 15 and np.abs(y).max() < 100)


GROWTH = Transform(np.exp, np.exp, (), (LOG,), _may_be_a_logarithm, True)
DECAY = Transform(
    lambda y: np.exp(-y), lambda y: np.exp(-y), (), (LOG, NEG), _may_be_a_logarithm, True
)


class Transformed(Structure):
    """The target under a transform and then, if `is_product`, under a logarithm.

    It keeps at most `rows` of the rows on which all is defined, and none if too few are. Errors
    count as relative down to targets of the size `level`, and as absolute below it; a row's
    weight shrinks its absolute error. With `with_logs`, the logarithms of the columns are added
    as columns.
    """

    def __init__(
        self,
        data: Dataset,
        transform: Transform,
        *,
        is_product: bool,
        with_logs: bool,
        level: float,
        rows: int,
    ) -> None:
        self._transform, self._is_product = transform, is_product
        with np.errstate(all="ignore"):
            self._unit = 1.0 if transform.keeps_unit else float(np.abs(data.y).max())
            y, level = data.y / self._unit, np.divide(level, self._unit)
            transformed, slope = transform.apply(y), np.abs(transform.slope(y))
            target = np.log(np.abs(transformed)) if is_product else transformed
            slope = slope / np.abs(transformed) if is_product else slope
            weights = 1 / (slope**2 * (y**2 + level**2 / data.unit_weights))
            logs = np.log(np.abs(data.X, dtype=np.float64))
            logged = np.flatnonzero(np.isfinite(logs).mean(axis=0) > tuning.LEAST_LOGGABLE_SHARE)
            logged = logged if with_logs else logged[:0]
            usable = np.isfinite(target + weights + logs[:, logged].sum(axis=1)) & (weights > 0)
        kept = np.flatnonzero(usable)[:rows]
        if len(kept) < 2 * len(logged) + 4 or np.ptp(target[kept]) == 0:
            self.data = data.take(kept[:0])
            return
        logged = logged[logs[np.ix_(kept, logged)].std(axis=0) > 1e-6]
        logs, target, self._transformed = (
            logs[np.ix_(kept, logged)],
            target[kept],
            transformed[kept],
        )
        weights = np.minimum(weights[kept], tuning.HEAVIEST_ROW * np.median(weights[kept]))
        self._centre = float(np.average(target, weights=weights))
        self._spread = math.sqrt(np.average((target - self._centre) ** 2, weights=weights))
        # A number never has a level, so these cannot be mistaken for a column of the table.
        self.logs: dict[Feature, Expression] = {
            Feature(str(column), level="log"): (data.features[column], PLOG, -middle, ADD)
            for column, middle in zip(logged, logs.mean(axis=0).tolist(), strict=True)
        }
        X, y = np.c_[data.X[kept], logs - logs.mean(axis=0)], (target - self._centre) / self._spread
        self.data = Dataset(X, y, [*data.features, *self.logs], weights)

    def outer(self, inner: Expression) -> Expression:
        """The result has no `plog` left."""
        changing: list[Expression] = []

        def call(primitive: Any, *arguments: Expression) -> Expression:
            if primitive is not PLOG:
                return (*sum(arguments, ()), primitive)
            values = self.data.evaluate(arguments)[0]
            if values.min() < 0 < values.max():
                changing.append(arguments[0])
                return (*arguments[0], ABS, LOG)
            return (*arguments[0], LOG) if values.max() > 0 else (*arguments[0], -1.0, MUL, LOG)

        nodes = substitute((*inner, self._spread, MUL, self._centre, ADD), self.logs)
        nodes = fold(nodes, lambda node: (node,), call)
        if self._is_product:
            factors = list(dict.fromkeys(changing))[: tuning.MOST_SIGN_FACTORS]
            nodes = (*nodes, EXP, *self._sign(factors), MUL)
        return (*self._transform.before, *nodes, *self._transform.after, self._unit, MUL)

    def _sign(self, factors: list[Expression]) -> Expression:
        """The logarithm lost the sign. Find the factors whose signs multiply up to the target's."""
        signs, count = np.sign(self.data.evaluate(factors)), len(factors)
        choices = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
        agreement = np.array([signs[choice].prod(axis=0) @ self._transformed for choice in choices])
        best = int(np.abs(agreement).argmax())
        sign: Expression = (math.copysign(1.0, agreement[best]),)
        for factor, taken in zip(factors, choices[best], strict=True):
            sign += (*factor, MUL, *factor, ABS, DIV) if taken else ()
        return sign
