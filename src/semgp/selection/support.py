"""Keeping a formula to what its rows support."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from semgp.constraints import Bounded, Constraint
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, features_of, subtrees
from semgp.expressions.primitives import ABS, COS, DIV, LOG, MAX, MIN, MUL, NEG, POW, SIN, TAN
from semgp.expressions.simplify import split_terms
from semgp.objectives.constants import free_places

_LEAST_CYCLES, _LEAST_VALUES_PER_CYCLE, _LEAST_VALUES = 0.9, 2.2, 5
_LEAST_ROWS, _ROWS_FOR_TWO = 8, 20  # in a table, for one of its rows to be too few, and two
_COLUMN_SHARE, _TERM_SHARE = 0.9, 0.97
_LONE, _FULL_LEVERAGE = 5.0, 0.995  # the first in ranges of the other targets
# Which argument of each function, counted from 1, must stay clear of zero.
_CRITICAL: dict[object, int] = {DIV: 2, LOG: 1, POW: 1}
_POINTS_BETWEEN, _NEAREST_APPROACH = 512, 0.5  # the last as a share of the nearest on a row
_LEAST_RADIANS = 1.0  # over less, a sine only stands in for a low power
_LAW_LIKE = 0.05  # of the variance unexplained


def values_of_parts(expression: Expression, data: Dataset) -> np.ndarray:
    """An array (nodes, rows): the values of the subtree under each node."""
    starts = [each[0] for each in subtrees(expression)]
    return data.evaluate([expression[start : root + 1] for root, start in enumerate(starts)])


def without_idle_parts(expression: Expression, data: Dataset) -> Expression:
    """With each clamp that never acts, and each part that is constant on the rows, taken out."""
    values = values_of_parts(expression, data)
    lows, highs = values.min(axis=1).tolist(), values.max(axis=1).tolist()
    pruned: list[Expression] = []
    for root, (_, *arguments) in enumerate(subtrees(expression)):
        node = expression[root]
        whole: Expression = (*(part for each in arguments for part in pruned[each]), node)
        if lows[root] == highs[root] and math.isfinite(highs[root]):
            whole = (highs[root],)
        elif node is ABS and highs[arguments[0]] <= 0:
            whole = (*pruned[arguments[0]], NEG)
        elif node in (MIN, MAX, ABS):
            same = (
                pruned[each] for each in arguments if np.array_equal(values[each], values[root])
            )
            whole = next(same, whole)
        pruned.append(whole)
    return pruned[-1]


@dataclass(frozen=True)
class FiniteParts(Constraint):
    """No part is infinite on a row, as one can be while the whole is finite: 1 / (1 / 0) is 0."""

    rows: Dataset  # those of the table, or a sample

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        if Bounded().accepts(expression, data):
            return True
        return bool(np.isfinite(values_of_parts(expression, self.rows)).all())


@dataclass(frozen=True)
class PartsActOnSeveralRows(Constraint):
    """No term, column or clamp is there just for a row or two, which are likelier to be wrong."""

    yields_to_exact_fit: bool = True

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        if data.rows < _LEAST_ROWS or len(expression) == 1:
            return True
        middles = dict(zip(data.features, np.median(data.X, axis=0).tolist(), strict=True))
        frozen = [
            tuple(middles[column] if node == column else node for node in expression)
            for column in features_of(expression)
            if len(data.features) > 1
        ]
        terms = [(weight, *term, MUL) for weight, term in split_terms(expression)[1]]
        values = data.evaluate([expression, *frozen, *terms])
        outputs, without, own = values[0], values[1 : 1 + len(frozen)], values[1 + len(frozen) :]
        with np.errstate(all="ignore"):
            effects = own - np.median(own, axis=1, keepdims=True)
            few = 1 + (data.rows >= _ROWS_FOR_TWO)
            return not (
                _is_concentrated(outputs - without, outputs, 1, _COLUMN_SHARE)
                or _is_concentrated(effects, outputs, few, _TERM_SHARE)
                or _clamps_one_row(expression, data)
                or _bends_to_a_lone_target(expression, data)
            )


def _bends_to_a_lone_target(expression: Expression, data: Dataset) -> bool:
    """Whether a target far from all others has a constant to itself: a leverage of nearly 1."""
    lone, places = int(abs(data.y - np.median(data.y)).argmax()), free_places(expression)
    others = np.delete(data.y, lone)
    if not places or abs(data.y[lone] - np.median(others)) < _LONE * np.ptp(others):
        return False
    nudged = [
        (*expression[:at], cast(float, expression[at]) * (1 + 1e-7), *expression[at + 1 :])
        for at in places
    ]
    outputs, *changed = data.evaluate([expression, *nudged])
    slopes = ((np.array(changed) - outputs) / (abs(outputs) + 1e-300)).T
    if abs(outputs[lone] - data.y[lone]) > abs(data.y[lone]) / 2 or not np.isfinite(slopes).all():
        return False
    return bool((np.linalg.qr(slopes)[0][lone] ** 2).sum() > _FULL_LEVERAGE)


def _clamps_one_row(expression: Expression, data: Dataset) -> bool:
    roots = [at for at, node in enumerate(expression) if node in (ABS, MIN, MAX)]
    if not roots:
        return False
    values = values_of_parts(expression, data)
    passed = [np.count_nonzero(values[root] == values[root - 1]) for root in roots]
    return 1 in passed or data.rows - 1 in passed


def _is_concentrated(effects: np.ndarray, outputs: np.ndarray, rows: int, share: float) -> bool:
    """Whether so few rows hold that share of some part's squared effect on the outputs.

    Over several decades the largest row dominates by right, so the effect is taken relative to
    the output, and need only be most of the absolute one.
    """
    relative = effects / (abs(outputs) + abs(outputs - effects) + 1e-300)
    relative = np.arctanh(0.999 * relative)  # half the log of the ratio, where the sign stays
    squares = np.sort(np.array([relative, effects]) ** 2)
    shares = squares[..., -rows:].sum(axis=2) / squares.sum(axis=2)
    return bool(((shares[0] > share) & (shares[1] > 0.5)).any())


@dataclass(frozen=True)
class NoPoleBetweenRows(Constraint):
    """Bounded on the columns' ranges or, failing that, on straight paths between the rows.

    Columns that depend on each other, as when one is always below another, leave most of the box
    of their ranges empty.
    """

    paths: Dataset | None  # from `points_between`; None goes by the box alone
    penalty: float = math.inf
    yields_to_exact_fit: bool = True

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        if Bounded().accepts(expression, data):
            return True
        if self.paths is None or TAN in expression:
            return False
        values, parts = values_of_parts(expression, self.paths), subtrees(expression)
        if not np.isfinite(values).all():
            return False
        poles = [(at, node) for at, node in enumerate(expression) if node in _CRITICAL]
        critical = values[[parts[at][_CRITICAL[node]] for at, node in poles]]
        on_rows = critical[:, : data.rows]
        nearest = (critical * np.sign(on_rows[:, :1])).min(axis=1, initial=np.inf)
        return bool((nearest > _NEAREST_APPROACH * abs(on_rows).min(axis=1)).all())


def points_between(data: Dataset) -> Dataset:
    """The rows, and then random points on the lines between pairs of them."""
    rng = np.random.default_rng(0)
    first, second = rng.integers(data.rows, size=(2, _POINTS_BETWEEN))
    points = data.X[first] + rng.random((_POINTS_BETWEEN, 1)) * (data.X[second] - data.X[first])
    return replace(data.take(np.r_[: data.rows, first]), X=np.vstack([data.X, points]))


@dataclass(frozen=True)
class SinesHaveCycles(Constraint):
    """The angle of each sine covers a cycle, and is sampled finely enough to show it.

    An angle without fitted constants is let off in a formula that fits like a law.
    """

    rows: Dataset  # those of the table, or a sample
    yields_to_exact_fit: bool = True

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        if SIN not in expression and COS not in expression:
            return True
        roots = [at for at, node in enumerate(expression) if node in (SIN, COS)]
        parts, rows = subtrees(expression), self.rows
        angles = [expression[parts[root][0] : root] for root in roots]
        *values, outputs = rows.evaluate([*angles, expression])
        for angle, each in zip(angles, values, strict=True):
            cycles, distinct = np.ptp(each) / math.tau, len(np.unique(each))
            if (
                not _LEAST_CYCLES <= cycles <= distinct / _LEAST_VALUES_PER_CYCLE
                or distinct < _LEAST_VALUES
            ):
                errors = rows.unit_weights @ ((outputs - rows.y) / rows.spread) ** 2 / rows.rows
                is_plain = (
                    rows.rows >= _LEAST_ROWS
                    and not free_places(angle)
                    and np.ptp(each) > _LEAST_RADIANS
                )
                if not (is_plain and distinct >= _LEAST_VALUES and errors < _LAW_LIKE):
                    return False
        return True
