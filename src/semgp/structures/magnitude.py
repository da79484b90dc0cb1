"""A target so large or small that squares of it, or of slopes, would be beyond float64."""

import math
from dataclasses import replace

import numpy as np

from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import DIV, MUL
from semgp.expressions.simplify import simplify
from semgp.objectives.likelihoods import Objective
from semgp.structures.base import Structure

_MOST_DIGITS = 140  # a square overflows at 154, and its sums and guards need the rest


def is_extreme(y: np.ndarray) -> bool:
    size = max(y.max(initial=0), -y.min(initial=0))
    return bool(size) and abs(math.log10(size)) > _MOST_DIGITS


class Rescaled(Structure):
    """The search sees the target over a power of ten, `within` any other structure."""

    def __init__(self, data: Dataset, within: Structure | None) -> None:
        self.within, self._unit = within, float(f"1e{math.floor(math.log10(abs(data.y).max()))}")
        self.data = replace(data, y=data.y / self._unit)
        if within:
            self.surrogate, self.keeps_form = within.surrogate, within.keeps_form

    def suits(self, objective: Objective, data: Dataset) -> bool:
        """Whether the best formula is the same in any unit, as a user's loss need not make it."""
        return objective.degree is not None or math.isclose(
            objective.adapted_to(data).unit, objective.adapted_to(self.data).unit * self._unit
        )

    def outer(self, inner: Expression) -> Expression:
        scaled = (self._unit, *inner, MUL)
        return self.within.outer(scaled) if self.within else scaled

    def inner(self, formula: Expression) -> Expression:
        scaled = self.within.inner(formula) if self.within else formula
        return simplify((*scaled, self._unit, DIV), self.data.positive_features, self.data.features)
