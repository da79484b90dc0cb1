"""The link of a count, an amount or a proportion, which keeps predictions in the target's range."""

import math
from collections.abc import Collection
from dataclasses import replace

from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import ADD, SUB, Primitive
from semgp.expressions.simplify import simplify
from semgp.objectives.families import Family, Proportion
from semgp.structures.base import Structure


class Linked(Structure):
    """The search is for the logarithm of the mean, or for its log-odds."""

    # Moving a logarithm out through `exp` would let the formula go negative beyond the rows.
    keeps_form = True

    def __init__(
        self, data: Dataset, family: Family, functions: Collection[Primitive] | None
    ) -> None:
        self._family, self._functions = family, functions
        unit = 1.0 if isinstance(family, Proportion) else data.mean
        self.data, self._shift = replace(data, y=data.y / unit), math.log(unit)
        independence = data.independence * family.evidence_per_row(self.data)
        self.data = replace(self.data, independence=independence)

    def _simplified(self, expression: Expression) -> Expression:
        data = self.data
        return simplify(expression, data.positive_features, data.features, self._functions)

    def outer(self, inner: Expression) -> Expression:
        whole = self._family.formula_for(self._simplified((*inner, self._shift, ADD)))
        return self._simplified(whole) if len(inner) == 1 and isinstance(inner[0], float) else whole

    def inner(self, formula: Expression) -> Expression:
        return self._simplified((*self._family.output_for(formula), self._shift, SUB))
