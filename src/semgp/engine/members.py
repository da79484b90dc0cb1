"""The population as Python code sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from semgp.expressions.expression import Expression
from semgp.formula import Formula


@dataclass(eq=False)
class Members:
    """A copy, with one row for each member. Programs and outputs are worked out when first read."""

    loss: np.ndarray
    objectives: np.ndarray
    fitness: np.ndarray  # what selection compares
    sizes: np.ndarray
    state: np.ndarray
    _expressions: Callable[[], Sequence[Expression]] = field(repr=False)
    _outputs: Callable[[], np.ndarray] = field(repr=False)

    @cached_property
    def programs(self) -> list[Formula]:
        return list(map(Formula, self._expressions()))

    @cached_property
    def outputs(self) -> np.ndarray:
        """An array (members, cases)."""
        return self._outputs()

    def __len__(self) -> int:
        return len(self.loss)

    def __repr__(self) -> str:
        return f"<population of {len(self)}>"

    def __getstate__(self) -> dict[str, object]:
        """Without the search, which holds compiled code."""
        worked_out = {"programs": self.programs, "outputs": self.outputs}
        return vars(self) | worked_out | {"_expressions": None, "_outputs": None}
