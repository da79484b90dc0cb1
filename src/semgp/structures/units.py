"""Physical units as a structure, by Buckingham's theorem.

Any law with dimensionless constants is a product of columns in the target's unit, times a function
of dimensionless products. So the search is given those products, and cannot break the rule.
"""

import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations, islice
from typing import Any

import numpy as np

from semgp.data.dataset import Dataset
from semgp.errors import SemgpError, unknown
from semgp.expressions.expression import Expression, Feature, fold, substitute
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import MUL, POW, Primitive
from semgp.objectives.likelihoods import Objective
from semgp.objectives.noise import UnknownNoise
from semgp.structures.base import Structure

# Any other name is a unit of its own: `km` does not convert to `m`, since that needs a constant.
_DERIVED = {
    "Hz": "1/s",
    "N": "kg*m/s^2",
    "Pa": "N/m^2",
    "J": "N*m",
    "W": "J/s",
    "C": "A*s",
    "V": "W/A",
    "F": "C/V",
    "ohm": "V/A",
    "S": "A/V",
    "Wb": "V*s",
    "T": "Wb/m^2",
    "H": "Wb/A",
    "rad": "1",
}
_MAX_GROUPS, _MAX_SUBSETS = 24, 20_000
Unit = dict[str, float]  # base unit -> exponent


def parse_unit(text: str) -> Unit:
    def leaf(node: float | Feature) -> Unit | float:
        if not isinstance(node, Feature):
            return node
        return parse_unit(_DERIVED[node.column]) if node.column in _DERIVED else {node.column: 1.0}

    def call(primitive: Primitive, *parts: Unit | float) -> Unit | float:
        first, last = parts[0], parts[-1]
        if all(isinstance(each, float) for each in parts) and primitive.value:
            return float(primitive.value(*parts))
        powers: dict[str, Any] = {
            "mul": (1, 1),
            "div": (1, -1),
            "square": (2,),
            "sqrt": (0.5,),
            "pow": (last,),
        }
        if primitive.name not in powers or (primitive is POW and not isinstance(last, float)):
            raise SemgpError("use only *, / and ^")
        total: Unit = {}
        for part, power in zip((first, last), powers[primitive.name], strict=False):
            for name, exponent in part.items() if isinstance(part, dict) else ():
                total[name] = total.get(name, 0.0) + exponent * power
        return total

    if not isinstance(text, str):
        raise SemgpError(f"a unit is text such as 'm/s', not {text!r}")
    try:
        unit = fold(parse(re.sub(r"(?<=\w) +(?=[^\W\d])", "*", text.strip()) or "1"), leaf, call)
    except (SemgpError, ArithmeticError) as error:
        raise SemgpError(f"cannot read the unit {text!r}: {error}") from None
    return unit if isinstance(unit, dict) else {}


class Dimensionless(Structure):
    """A prefactor times an unknown function of dimensionless groups of the columns.

    A column without a stated unit is dimensionless.
    """

    def __init__(
        self, data: Dataset, objective: Objective, units: Mapping[str, str], target_unit: str
    ) -> None:
        self._features, columns = data.features, [each.column for each in data.features]
        for name in units.keys() - set(columns):
            raise unknown("predictor in units:", name, columns)
        numeric = ("number", "days")
        texts = [units.get(f.column, "1") if f.kind in numeric else "1" for f in data.features]
        parsed = [parse_unit(each) for each in (*texts, target_unit)]
        bases = sorted({name for unit in parsed for name in unit}) or ["1"]
        table = np.array([[unit.get(name, 0.0) for unit in parsed] for name in bases])
        self._units, self._lowest = table[:, :-1], data.ranges[:, 0]
        self._nonzero = (data.X != 0).all(axis=0)
        groups = self._find_groups()
        self._prefactor = self._find_prefactor(table[:, -1], target_unit, bool(groups))

        values = data.evaluate([self._prefactor, *groups])
        scale, rows = values[0], values[0] != 0
        varying = np.flatnonzero(np.ptp(values[1:], axis=1))
        if not len(varying) and not objective.has_free_scale:
            raise SemgpError("no product of the columns is dimensionless, so none can classify")
        self._groups = {Feature(f"group {place}"): groups[place] for place in varying}
        # Dividing the target by the prefactor divides its errors too, which the weights undo.
        if objective.degree is None and self._prefactor != (1.0,):
            objective = self.surrogate = UnknownNoise()
        weights = data.unit_weights * np.abs(scale / np.abs(scale).max()) ** (objective.degree or 0)
        X = np.ascontiguousarray(values[1 + varying][:, rows].T)
        self.data = Dataset(X, data.y[rows] / scale[rows], list(self._groups), weights[rows])

    def outer(self, inner: Expression) -> Expression:
        return (*substitute(inner, self._groups), *self._prefactor, MUL)

    def inner(self, formula: Expression) -> Expression:
        raise SemgpError("units and starting formulas cannot be used together")

    def _subsets(self) -> list[tuple[int, ...]]:
        count, rank = self._units.shape[1], np.linalg.matrix_rank(self._units)
        every = (each for size in range(1, rank + 2) for each in combinations(range(count), size))
        return list(islice(every, _MAX_SUBSETS))

    def _product(self, subset: tuple[int, ...], exponents: np.ndarray) -> Expression | None:
        """None if it would be undefined on some row."""
        nodes: Expression = (1.0,)
        for column, value in zip(subset, exponents.tolist(), strict=True):
            power = float(Fraction(value).limit_denominator(12))
            if power < 0 and not self._nonzero[column]:
                return None
            if not power.is_integer() and self._lowest[column] < 0:
                return None
            nodes += (self._features[column], power, POW, MUL)
        return nodes

    def _find_groups(self) -> list[Expression]:
        """The dimensionless products from which no column could be left out, shortest first."""
        groups: list[Expression] = []
        for subset in self._subsets():
            _, strengths, directions = np.linalg.svd(self._units[:, subset])
            null = directions[-1]
            if (strengths > 1e-9).sum() == len(subset) - 1 and np.abs(null).min() > 1e-9:
                null = null / np.abs(null).min() * np.sign(null[0])
                product = self._product(subset, null) or self._product(subset, -null)
                groups += [product] if product else []
        return groups[: max(_MAX_GROUPS, len(self._features))]

    def _find_prefactor(self, wanted: np.ndarray, unit: str, has_groups: bool) -> Expression:
        if not wanted.any():
            return (1.0,)
        for subset in self._subsets():
            exponents = np.linalg.lstsq(self._units[:, subset], wanted)[0]
            reaches = np.allclose(self._units[:, subset] @ exponents, wanted, atol=1e-9)
            if reaches and (self._nonzero[list(subset)].all() or not has_groups):
                if product := self._product(subset, exponents):
                    return product
        raise SemgpError(
            f"no product of columns that are never zero has the unit "
            f"{unit!r}; add the missing physical constant as a column, "
            "or leave the units out"
        )
