"""Problems given as a table: a number to predict, or a rare class to find."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from semgp.errors import SemgpError
from semgp.evaluation.loops import value_loop
from semgp.evaluation.losses import get_loss, losses_of, squared
from semgp.evaluation.machine import vector_length
from semgp.evaluation.population import Workspace
from semgp.evaluation.tiles import tile_table
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.jit.plugins import Operator
from semgp.problems.base import Problem, vector_workspace
from semgp.problems.table_scoring import score_errors, score_rates, table_outputs

# A tile this short stays in the first-level cache.
_TILE_ROWS = 1024


class TableProblem(Problem):
    # A table up to this long is one tile. Semantics is taken on the first tile, which for a
    # longer table is a random sample.
    whole_rows: float = 3072

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        name: str,
        columns: Sequence[str | Feature] | None,
        functions: Sequence[str | Primitive],
        weights: Any,
        dtype: Any,
    ) -> None:
        self.X, self.y, self.name = np.asarray(X), np.asarray(y, np.float64), name
        if self.X.ndim != 2 or self.y.shape != self.X.shape[:1] or not self.X.size:
            raise SemgpError(f"problem {name!r} needs X as (rows, columns) and one y per row")
        names = columns or [f"x{place + 1}" for place in range(self.X.shape[1])]
        if len(names) != self.X.shape[1]:
            raise SemgpError(f"problem {name!r} needs one name for each column of X")
        self.features = [Feature(each) if isinstance(each, str) else each for each in names]
        self.functions = get_primitives(functions)
        self.weights = np.ones(len(self.y)) if weights is None else np.asarray(weights, np.float64)
        self.element, rows = np.dtype(dtype).type, len(self.y)
        self.cases = self.error_cases = rows if rows <= self.whole_rows else _TILE_ROWS
        self.count = vector_length(self.cases, self.element)
        self._order = np.random.default_rng(0).permutation(rows) if rows > self.cases else None

    @cached_property
    def tiles(self) -> np.ndarray:
        return tile_table(self.X, self.y, self.weights, self.cases, self.element, self._order)

    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        return vector_workspace(primitives, self.element, self.count, longest, memory)

    # Both use `replace`, since calling an operator would insist on its default's number type.
    def behaviour(self) -> Operator:
        return replace(table_outputs, options={"tiles": self.tiles})

    def _with(self, scorer: Operator, **more: Any) -> tuple[Operator, Operator]:
        options = {**scorer.options, "tiles": self.tiles, "cases": self.cases, **more}
        return replace(scorer, options=options), self.behaviour()


class RegressionProblem(TableProblem):
    """The loss is the weighted mean over rows, or with `summed` the total.

    The objectives are that loss and the program's size.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        name: str = "table",
        columns: Sequence[str | Feature] | None = None,
        functions: Sequence[str | Primitive] = ("add", "sub", "mul", "div"),
        weights: Any = None,
        loss: Any = "squared",
        summed: bool = False,
        scaled: bool = False,
        solved_below: float | None = None,
        dtype: Any = np.float64,
    ) -> None:
        super().__init__(
            X, y, name=name, columns=columns, functions=functions, weights=weights, dtype=dtype
        )
        self.loss, self.scaled, self.solved_below = get_loss(loss), scaled, solved_below
        self.weights = self.weights if summed else self.weights / self.weights.sum()
        self.targets = self.tiles[0, -2, : self.cases].astype(np.float32)

    def operators(self) -> tuple[Operator, Operator]:
        fits = 0 if not self.scaled else 1 if self.loss is squared else 2
        loop = value_loop(self.loss, self.element)
        return self._with(score_errors, loss_loop=loop, fits=fits)

    def losses(self, outputs: np.ndarray, even_at: float) -> np.ndarray:
        """The loss of each row of `outputs`, taken as they are."""
        return losses_of(self.loss, outputs, self.y) @ self.weights


class ClassificationProblem(TableProblem):
    """`y` is true for the rare class, which an output of 0 or more predicts.

    The objectives are 1 - sensitivity and 1 - specificity, and the loss is their mean.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        name: str = "table",
        columns: Sequence[str | Feature] | None = None,
        functions: Sequence[str | Primitive] = ("add", "sub", "mul", "pdiv"),
        weights: Any = None,
        held_out: tuple[Any, Any] | None = None,
        dtype: Any = np.float32,
    ) -> None:
        shared: dict[str, Any] = {"name": name, "columns": columns, "functions": functions}
        super().__init__(X, y, weights=weights, dtype=dtype, **shared)
        if set(np.unique(self.y)) != {0, 1}:
            raise SemgpError(f"problem {name!r} needs both classes in y, as true and false")
        self.weights = self.weights / self.weights.max()
        self.targets = 2 * self.tiles[0, -2, : self.cases].astype(np.float32) - 1
        # On held-out rows an undefined output just counts as the common class.
        self.strict = True
        if held_out is not None:
            self.held_out = ClassificationProblem(*held_out, dtype=dtype, **shared)
            self.held_out.strict = False

    def operators(self) -> tuple[Operator, Operator]:
        rare, common = float(self.weights @ self.y), float(self.weights @ (1 - self.y))
        return self._with(score_rates, rare=rare, common=common, strict=self.strict)

    def rates(self, predicted: np.ndarray) -> np.ndarray:
        """(sensitivity, specificity) for each row of `predicted`, which is true for the class."""
        rare = self.weights * self.y
        common = self.weights - rare
        return np.c_[predicted @ rare / rare.sum(), ~predicted @ common / common.sum()]

    def losses(self, outputs: np.ndarray, even_at: float) -> np.ndarray:
        """The loss of each row of `outputs`, if the class is predicted from `even_at` up."""
        return 1 - self.rates(outputs >= even_at).mean(axis=1)
