"""Constraints: conditions on a formula that its fit to the rows does not show."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from semgp.data.dataset import Dataset
from semgp.evaluation.intervals import bounds
from semgp.evaluation.slopes import stays_within
from semgp.expressions.expression import Expression, Feature, features_of, fold
from semgp.expressions.primitives import ADD, MUL, Primitive
from semgp.expressions.simplify import split_terms, symbolic_size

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


class Shape(Constraint):
    """What a user knows of the formula's shape. Under a link, it is that of the part inside."""


@dataclass(frozen=True)
class Monotone(Shape):
    """Never falling (+1) or never rising (-1) in each of these columns, on all of their ranges."""

    directions: Mapping[str, int]

    def signs(self, data: Dataset) -> dict[Feature, int]:
        return {
            each: self.directions[each.column]
            for each in data.features
            if each.column in self.directions and each.kind in ("number", "days")
        }

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        signs = {each: sign for each, sign in self.signs(data).items() if each in expression}
        terms = (
            [(weight, *term, MUL) for weight, term in split_terms(expression)[1]] if signs else []
        )

        def holds(part: Expression, feature: Feature) -> bool:
            limits = (0, math.inf) if signs[feature] > 0 else (-math.inf, 0)
            return stays_within(part, data.features, data.ranges, limits, feature)

        for feature in signs:
            # The proof is sharper term by term, but one term may make up for another.
            own = [each for each in terms if feature in each]
            if not all(holds(each, feature) for each in own):
                total = (*own[0], *(node for each in own[1:] for node in (*each, ADD)))
                if len(own) == 1 or not holds(total, feature):
                    return False
        # Splitting cancels a factor such as x / x, and with it a pole.
        return not signs or Bounded().accepts(expression, data)


@dataclass(frozen=True)
class MaxInteraction(Shape):
    """No term of the sum reads more than so many columns."""

    columns: int

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        return most_columns_in_a_term(expression) <= self.columns


def most_columns_in_a_term(expression: Expression) -> int:
    terms = split_terms(expression)[1]
    return max((len({each.column for each in features_of(term)}) for _, term in terms), default=0)


@dataclass(frozen=True)
class Nesting(Shape):
    """`limits[outer][inner]` is how deep `inner` may be nested within an `outer`."""

    limits: Mapping[str, Mapping[str, int]]

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        def call(primitive: Primitive, *parts: dict[str, int] | None) -> dict[str, int] | None:
            depths: dict[str, int] = {}
            for part in parts:
                if part is None:
                    return None
                depths |= {name: max(depth, depths.get(name, 0)) for name, depth in part.items()}
            limits = self.limits.get(primitive.name, {})
            if any(depths.get(name, 0) > most for name, most in limits.items()):
                return None
            return depths | {primitive.name: depths.get(primitive.name, 0) + 1}

        return fold(expression, lambda leaf: {}, call) is not None
