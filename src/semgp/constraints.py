"""Constraints: conditions on a formula that its fit to the rows does not show."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

from semgp.data.dataset import Dataset
from semgp.evaluation.intervals import bounds
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import Primitive
from semgp.expressions.simplify import symbolic_size

_SYMPY_SLACK = 2  # nodes; SymPy multiplies some constants out


class Constraint(ABC):
    """Accepts or rejects a formula, which is written in the user's columns and units."""

    # What a rejected formula pays, in nats per row. An infinite penalty rules it out.
    penalty: float = math.inf
    # Whether a formula that fits the rows exactly is let off.
    yields_to_exact_fit: bool = False

    @abstractmethod
    def accepts(self, expression: Expression, data: Dataset) -> bool: ...


@dataclass(frozen=True)
class MaxSize(Constraint):
    nodes: int
    in_sympy_too: bool = False  # which is how the sizes of different tools are compared

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        if len(expression) > self.nodes:
            return False
        return not self.in_sympy_too or symbolic_size(expression) + _SYMPY_SLACK <= self.nodes


@dataclass(frozen=True)
class OnlyFunctions(Constraint):
    allowed: Collection[Primitive]

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        return all(node in self.allowed for node in expression if isinstance(node, Primitive))


@dataclass(frozen=True)
class Bounded(Constraint):
    """Defined and finite on all of the columns' ranges, or on the ranges with their margin."""

    with_margin: bool = False
    penalty: float = math.inf
    yields_to_exact_fit: bool = False

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        box = data.widened_ranges if self.with_margin else data.ranges
        return math.isfinite(bounds(expression, data.features, box)[0])
