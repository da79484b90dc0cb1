"""What a fit is asked to find, apart from its rows and its budget."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from semgp.constraints import Constraint
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, expand
from semgp.expressions.primitives import Primitive
from semgp.objectives.likelihoods import Objective
from semgp.structures.base import Structure


@dataclass(frozen=True)
class Settings:
    method: Any  # an `Auto` or a `Method`
    objective: Objective
    seed: int = 0
    threads: int = 1
    max_size: int | None = None  # of a finished formula; None leaves it to the method
    starting_formulas: Sequence[Expression] = ()
    constraints: Sequence[Constraint] = ()
    structure: Callable[[Dataset, Objective], Structure] | None = None
    template: Any = None  # a `Template`
    kept_formulas: Sequence[Expression] = ()  # starting ones that stay on the front
    required_columns: Sequence[str] = ()
    bounds: tuple[float, float] = (-math.inf, math.inf)  # on the prediction
    function_costs: Mapping[str, float] = field(default_factory=dict)  # in nats, by name

    @property
    def starting_functions(self) -> list[Primitive]:
        """What the starting formulas use, which a search may keep whatever its own functions."""
        nodes = (node for each in self.starting_formulas for node in (*each, *expand(each)))
        return list(dict.fromkeys(node for node in nodes if isinstance(node, Primitive)))

    def accepts(self, formula: Expression, data: Dataset) -> bool:
        """Whether no constraint rules it out."""
        firm = (each for each in self.constraints if each.penalty == math.inf)
        return all(each.accepts(formula, data.covering([formula])) for each in firm)
