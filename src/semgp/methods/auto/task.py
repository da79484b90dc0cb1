"""A request as the default search needs it: sampled, measured and checked."""

from functools import cached_property

import numpy as np

from semgp.engine.search import Search
from semgp.evaluation.least_squares import criterion_for, log_loss
from semgp.evaluation.losses import LOSSES, get_loss, huber, squared
from semgp.expressions.expression import Expression, expand
from semgp.expressions.primitives import ADD, MUL, Primitive, get_primitives
from semgp.expressions.simplify import simplify, symbolic_size
from semgp.jit.plugins import Operator
from semgp.jit.threads import thread_count
from semgp.methods.auto.settings import MAX_SIZES, Auto
from semgp.methods.conditioning import spread_of
from semgp.methods.request import Request

SEARCH_ROWS, JUDGE_ROWS = 4096, 32_768
_SYMPY_SLACK = 2  # it multiplies some constants out


class Task:
    """Long tables are sampled: the first `SEARCH_ROWS` are searched, and all kept ones judge."""

    def __init__(self, request: Request) -> None:
        self.request, self.features = request, list(request.features)
        self.settings: Auto = request.resolved_method()
        self.max_size = self.settings.max_size or MAX_SIZES[request.task]
        self.functions = get_primitives(self.settings.functions)
        # Weights need + and *, and what a starting formula uses may stay.
        given = (node for each in request.starting_points for node in (*each, *expand(each)))
        own = (node for node in given if isinstance(node, Primitive))
        self.allowed = list(dict.fromkeys([ADD, MUL, *self.functions, *own]))
        self.effort = np.zeros(2, np.int64)  # nodes and sums evaluated by searches that have ended
        self.threads, self.classifying = thread_count(request.n_jobs), request.task != "regression"
        rows, boost = _sample(request)
        self.X, self.y = request.X[rows].astype(np.float64, copy=False), request.y[rows]
        self.given_weights = (
            np.ones(len(rows)) if request.weights is None else request.weights[rows]
        )
        self.given_weights = self.given_weights / self.given_weights.mean()
        self.weights = self.given_weights * boost / (self.given_weights * boost).mean()
        self.ranges = _ranges(request.X)
        self.positive = {
            f for f, low in zip(self.features, self.ranges[:, 0], strict=True) if low > 0
        }
        self.loss = log_loss if self.classifying else get_loss(request.loss)
        self.centre = 0.0 if self.classifying else float(np.average(self.y, weights=self.weights))
        self.spread = (
            1.0 if self.classifying else float(spread_of(self.y)) or float(np.ptp(request.y))
        )
        self.huber_unit = self._linear_error() if self.loss is huber else 1.0

    def _linear_error(self) -> float:
        """A robust deviation of a linear fit's errors, as a share of the target's."""
        X, y = self.X[:SEARCH_ROWS], (self.y[:SEARCH_ROWS] - self.centre) / self.spread
        design = np.c_[np.ones(len(y)), (X - X.mean(axis=0)) / (spread_of(X) + 1e-300)]
        roots = np.ones(len(y))
        for _ in range(8):
            errors = np.abs(y - design @ np.linalg.lstsq(design * roots[:, None], y * roots)[0])
            roots = (errors + 1e-6) ** -0.5
        return float(np.median(errors)) + 1e-6

    def criterion(self, element: type, centre: float) -> Operator:
        """For outputs measured in `spread`, from `centre`."""
        if self.loss in LOSSES.values():
            return criterion_for(self.loss, element, 0.0, 1 / self.huber_unit)
        return criterion_for(self.loss, element, centre, self.spread)

    def sharpness(self, rows: int) -> float:
        """Nats per unit of log deviance; 0 where the deviance is a likelihood already."""
        return 0.0 if self.classifying else rows * (0.5 if self.loss is squared else 0.75)

    @cached_property
    def is_rounded(self) -> bool:
        """Whether the target has been through float32, or was written with few digits."""
        some = self.y[:50]
        with np.errstate(over="ignore"):
            single = self.request.X.dtype == np.float32 or (some.astype(np.float32) == some).all()
        return bool(single) or all(float(f"{each:.11g}") == each for each in some)

    @cached_property
    def box(self) -> np.ndarray:
        """The columns' ranges with a margin, which never crosses or reaches zero."""
        low, high = self.ranges.T
        margin = 0.1 * (high - low)
        below = np.where(low >= 0, np.maximum(low - margin, low / 2), low - margin)
        above = np.where(high <= 0, np.minimum(high + margin, high / 2), high + margin)
        switches = np.array([each.kind in ("equals", "missing") for each in self.features])
        return np.where(switches[:, None], self.ranges, np.c_[below, above])

    def admits(self, expression: Expression) -> bool:
        """The default size limit also holds as SymPy counts, which is how peers are compared."""
        size = 0 if self.settings.max_size else symbolic_size(expression) + _SYMPY_SLACK
        return max(size, len(expression)) <= self.max_size

    def account_for(self, search: Search) -> None:
        self.effort += effort_of(search)

    def simplify(self, expression: Expression, thorough: bool = False) -> Expression:
        return simplify(expression, self.positive, self.features, self.functions, thorough)


def effort_of(search: Search) -> tuple[int, int]:
    return search.count("nodes_evaluated"), search.count("evaluations")


def _sample(request: Request) -> tuple[np.ndarray, np.ndarray]:
    """Rows in random order, and how many of the table's rows each stands for."""
    rng, count = np.random.default_rng(request.seed), len(request.y)
    if request.task == "regression" or count <= SEARCH_ROWS:
        rows = rng.choice(count, min(count, JUDGE_ROWS), replace=False)
        return rows, np.ones(len(rows))
    rare, common = sorted((np.flatnonzero(request.y == label) for label in (0, 1)), key=len)
    kept = [
        rng.choice(each, min(len(each), JUDGE_ROWS // 2), replace=False) for each in (rare, common)
    ]
    # As many rare rows as there are, up to half, go among those that are searched.
    lead = min(len(kept[0]), SEARCH_ROWS // 2)
    rows = np.r_[
        kept[0][:lead], kept[1][: SEARCH_ROWS - lead], kept[0][lead:], kept[1][SEARCH_ROWS - lead :]
    ]
    is_rare = request.y[rows] == request.y[rare[0]]
    return rows, np.where(is_rare, len(rare) / len(kept[0]), len(common) / len(kept[1]))


def _ranges(X: np.ndarray) -> np.ndarray:
    """(low, high) per column."""
    fold = 64  # NumPy reduces a few long rows far faster than many short ones
    if X.flags.c_contiguous and len(X) > fold * fold:
        wide = X[: len(X) // fold * fold].reshape(-1, fold * X.shape[1])
        X = np.vstack([wide.min(axis=0), wide.max(axis=0), X[-fold:].ravel()]).reshape(
            -1, X.shape[1]
        )
    return np.c_[X.min(axis=0), X.max(axis=0)].astype(np.float64)
