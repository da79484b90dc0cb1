"""Keeping a formula to what its rows support."""

import math
from dataclasses import dataclass

import numpy as np

from semgp.constraints import Bounded, Constraint
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, features_of, subtrees
from semgp.expressions.primitives import ABS, COS, MAX, MIN, NEG, SIN
from semgp.objectives.constants import free_places

_LEAST_CYCLES, _LEAST_VALUES_PER_CYCLE, _LEAST_VALUES = 0.9, 2.2, 5
# One row's share of a column's squared effect, as it is and relative to the output.
_ONE_ROW_SHARES, _LEAST_ROWS = np.array([[0.5], [0.95]]), 8
_LAW_LIKE = 0.05  # of the variance unexplained


def _values_of_parts(expression: Expression, data: Dataset) -> np.ndarray:
    starts = [each[0] for each in subtrees(expression)]
    return data.evaluate([expression[start : root + 1] for root, start in enumerate(starts)])


def without_idle_parts(expression: Expression, data: Dataset) -> Expression:
    """With each clamp that never acts, and each part that is constant on the rows, taken out."""
    values = _values_of_parts(expression, data)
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
        return bool(np.isfinite(_values_of_parts(expression, self.rows)).all())


@dataclass(frozen=True)
class ColumnsActOnSeveralRows(Constraint):
    """No column is in the formula just to explain one row, which is likelier to be a mistake."""

    yields_to_exact_fit: bool = True

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        if len(data.features) == 1 or data.rows < _LEAST_ROWS:
            return True
        middles = dict(zip(data.features, np.median(data.X, axis=0).tolist(), strict=True))
        frozen = [
            tuple(middles[column] if node == column else node for node in expression)
            for column in features_of(expression)
        ]
        outputs = data.evaluate([expression, *frozen])
        with np.errstate(all="ignore"):
            effects = outputs[1:] - outputs[0]
            # Over several decades the largest row dominates by right, but not in relative terms.
            squares = np.array([effects, effects / (abs(outputs[1:]) + abs(outputs[0]))]) ** 2
            return (
                not (squares.max(axis=2) > _ONE_ROW_SHARES * squares.sum(axis=2)).all(axis=0).any()
            )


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
                if free_places(angle) or distinct < _LEAST_VALUES or not errors < _LAW_LIKE:
                    return False
        return True
