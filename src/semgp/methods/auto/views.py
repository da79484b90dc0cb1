"""Views of the target under which a law becomes a short sum, and the way back from each.

Under a logarithm a product of powers is a sum; under a square a root is gone.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from semgp.evaluation.batch import evaluate_columns
from semgp.expressions.expression import Expression, Feature, fold, substitute
from semgp.expressions.primitives import ABS, ACOS, ADD, ASIN, DIV, EXP, LOG, MUL, PLOG, SQRT


class Link(NamedTuple):
    apply: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], Any]
    # The way back is these nodes before and after an expression.
    before: Expression = ()
    after: Expression = ()
    suits: Callable[[np.ndarray], Any] = lambda y: True  # given the target as it is
    is_angle: bool = False


_SAME = Link(lambda y: y, np.ones_like)
_SQUARE = Link(np.square, lambda y: 2 * y, (), (SQRT,), lambda y: y.min() >= 0 or y.max() <= 0)
_INVERSE = Link(np.reciprocal, lambda y: y**-2, (1.0,), (DIV,))
_SINE = Link(np.sin, np.cos, (), (ASIN,), lambda y: 0.5 < np.abs(y).max() <= math.pi / 2, True)
_COSINE = Link(
    np.cos, np.sin, (), (ACOS,), lambda y: y.min() >= 0 and 0.5 < y.max() <= math.pi, True
)


class View(NamedTuple):
    name: str  # of its grammar
    link: Link
    max_terms: int

    @property
    def is_product(self) -> bool:
        """Whether the search is for the logarithm of the linked target."""
        return self.name.endswith("factors")

    @property
    def is_free(self) -> bool:
        """Whether exponents are tuned rather than drawn."""
        return self.name.startswith("free")


# In the order tried, over and over.
VIEWS = (
    View("factors", _SAME, 1),
    View("sums", _SAME, 4),
    View("free factors", _SAME, 1),
    View("factors", _SAME, 2),
    View("sums", _SQUARE, 5),
    View("free sums", _SAME, 3),
    View("sums", _INVERSE, 4),
    View("factors", _SINE, 1),
    View("factors", _SAME, 3),
    View("sums", _SAME, 2),
    View("free factors", _SAME, 2),
    View("factors", _COSINE, 2),
    View("free sums", _SQUARE, 3),
    View("sums", _SAME, 6),
)


class Viewed:
    """At most `rows` rows under a view, with the logarithms of the columns added if it needs them.

    Errors in `y` count as relative down to the size `level`, and as absolute below it.
    """

    def __init__(
        self,
        view: View,
        features: list[Feature],
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        level: float,
        rows: int,
    ) -> None:
        self.view, self.features = view, features
        with np.errstate(all="ignore"):
            self._unit = 1.0 if view.link.is_angle else float(np.abs(y).max())
            y, level = y / self._unit, np.divide(level, self._unit)
            linked, slope = view.link.apply(y), np.abs(view.link.slope(y))
            target = np.log(np.abs(linked)) if view.is_product else linked
            slope = slope / np.abs(linked) if view.is_product else slope
            weights, logs = weights / (slope**2 * (y**2 + level**2)), np.log(np.abs(X))
            has_log = np.flatnonzero(np.isfinite(logs).mean(axis=0) > 0.8)
            has_log = has_log if view.is_product or view.is_free else has_log[:0]
            usable = np.isfinite(target + weights + logs[:, has_log].sum(axis=1)) & (weights > 0)
        kept = np.flatnonzero(usable)[:rows]
        self.is_usable = len(kept) >= 2 * len(has_log) + 4 and np.ptp(target[kept]) > 0
        if not self.is_usable:
            return
        has_log = has_log[logs[np.ix_(kept, has_log)].std(axis=0) > 1e-6]
        logs, target, self._linked = logs[np.ix_(kept, has_log)], target[kept], linked[kept]
        self.weights = np.minimum(weights[kept], 20 * np.median(weights[kept]))
        self._centre = float(np.average(target, weights=self.weights))
        self._spread = math.sqrt(np.average((target - self._centre) ** 2, weights=self.weights))
        self.X = np.c_[X[kept], logs - logs.mean(axis=0)]
        self.y = (target - self._centre) / self._spread
        # A number never has a level, so these cannot be mistaken for a column of the table.
        self.logs: dict[Feature, Expression] = {
            Feature(str(column), level="log"): (features[column], PLOG, -middle, ADD)
            for column, middle in zip(has_log, logs.mean(axis=0).tolist(), strict=True)
        }

    def undo(self, found: Expression) -> Expression:
        """A formula for the viewed target, as one for the target itself, with no `plog` left."""
        changing: list[Expression] = []

        def call(primitive: Any, *arguments: Expression) -> Expression:
            if primitive is not PLOG:
                return (*sum(arguments, ()), primitive)
            values = evaluate_columns(arguments, self.features, self.X)[0]
            if values.min() < 0 < values.max():
                changing.append(arguments[0])
                return (*arguments[0], ABS, LOG)
            return (*arguments[0], LOG) if values.max() > 0 else (*arguments[0], -1.0, MUL, LOG)

        nodes = substitute((*found, self._spread, MUL, self._centre, ADD), self.logs)
        nodes = fold(nodes, lambda node: (node,), call)
        if self.view.is_product:
            nodes = (*nodes, EXP, *self._sign(list(dict.fromkeys(changing))[:8]), MUL)
        return (*self.view.link.before, *nodes, *self.view.link.after, self._unit, MUL)

    def _sign(self, factors: list[Expression]) -> Expression:
        """The logarithm lost the sign. Find the factors whose signs multiply up to the target's."""
        signs = np.sign(evaluate_columns(factors, self.features, self.X))
        choices = (np.arange(2 ** len(factors))[:, None] >> np.arange(len(factors)) & 1).astype(
            bool
        )
        agreement = np.array([signs[choice].prod(axis=0) @ self._linked for choice in choices])
        best = int(np.abs(agreement).argmax())
        sign: Expression = (math.copysign(1.0, agreement[best]),)
        for factor, taken in zip(factors, choices[best], strict=True):
            sign += (*factor, MUL, *factor, ABS, DIV) if taken else ()
        return sign
