"""Problems given as a table: a number to predict, or a rare class to find."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from semgp.checks import check_number
from semgp.errors import SemgpError
from semgp.evaluation.batch import evaluate_columns
from semgp.evaluation.loops import value_loop
from semgp.evaluation.losses import get_loss, losses_of, squared
from semgp.evaluation.machine import vector_length
from semgp.evaluation.population import Workspace
from semgp.evaluation.schedule import build_scheduler
from semgp.evaluation.tiles import tile_table
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.jit.plugins import Operator
from semgp.problems.base import Problem, vector_workspace
from semgp.problems.rows import Table, draw_test_rows, read_rows
from semgp.problems.table_scoring import score_errors, score_rates, table_outputs

# A tile this short stays in the first-level cache.
_TILE_ROWS = 1024


class TableProblem(Problem):
    # A table up to this long is one tile. Semantics is taken on the first tile, which for a
    # longer table is a random sample.
    whole_rows: float = 3072
    is_stratified = is_test = False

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
        held_out: tuple[Any, Any] | float | None = None,
    ) -> None:
        self.name, self.functions, self.element = (
            name,
            get_primitives(functions),
            np.dtype(dtype).type,
        )
        self.features, rows = read_rows(name, X, y, weights, columns)
        self._set_rows(rows)
        if isinstance(held_out, tuple | list) and len(held_out) == 2:
            self._hold_out(read_rows(name, *held_out, None, self.features)[1])
        elif held_out is not None:
            check_number("held_out, unless it is a pair (X, y),", held_out, 0, 1)
            self._divide(rows, held_out, 0)

    def _set_rows(self, rows: Table) -> None:
        self.rows, (self.X, self.y, self.weights), count = rows, rows, len(rows.y)
        self.cases = self.error_cases = count if count <= self.whole_rows else _TILE_ROWS
        self.count = vector_length(self.cases, self.element)
        self._order = np.random.default_rng(0).permutation(count) if count > self.cases else None
        vars(self).pop("tiles", None)

    def _hold_out(self, rows: Table) -> None:
        self.held_out = None
        tested = copy(self)
        tested._set_rows(rows)
        self.held_out, tested.is_test = tested, True

    def _divide(self, rows: Table, share: float, seed: int) -> None:
        is_test = draw_test_rows(self.name, rows.y, share, seed, self.is_stratified)
        self._set_rows(rows.take(~is_test))
        self._hold_out(rows.take(is_test))

    def split(self, seed: int) -> Self:
        if not isinstance(self.held_out, TableProblem):
            return super().split(seed)
        rows = Table(*map(np.concatenate, zip(self.rows, self.held_out.rows, strict=True)))
        (other := copy(self))._divide(rows, len(self.held_out.y) / len(rows.y), seed)
        return other

    def evaluate(self, expressions: Sequence[Expression]) -> np.ndarray:
        return evaluate_columns(expressions, self.features, self.X)

    def outputs_of(self, expressions: Callable[[], Sequence[Expression]]) -> np.ndarray:
        return self.evaluate(expressions())

    def loss_of(self, expression: Expression) -> float:
        return float(self.losses(self.evaluate([expression]))[0])

    def losses(self, outputs: np.ndarray, even_at: float = 0.0) -> np.ndarray:
        """The loss of each row of `outputs`; a class is predicted from `even_at` up."""
        raise NotImplementedError

    @cached_property
    def tiles(self) -> np.ndarray:
        return tile_table(self.X, self.y, self.weights, self.cases, self.element, self._order)

    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        workspace = vector_workspace(primitives, self.element, self.count, longest, memory)
        if len(self.y) > self.cases:
            workspace.scheduler = build_scheduler(workspace.machine, primitives, longest, memory)
        return workspace

    # Both use `replace`, since calling an operator would insist on its default's number type.
    def behaviour(self) -> Operator:
        return replace(table_outputs, options={"tiles": self.tiles})

    def _with(self, scorer: Operator, **more: Any) -> tuple[Operator, Operator]:
        options = {**scorer.options, "tiles": self.tiles, "cases": self.cases, **more}
        return replace(scorer, options=options), self.behaviour()


class RegressionProblem(TableProblem):
    """The loss is the weighted mean over rows, or with `summed` the total.

    The objectives are that loss and the program's size. `held_out` is a pair (X, y) of test rows,
    or the share of the rows to set aside.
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
        scaled: bool | None = None,
        held_out: tuple[Any, Any] | float | None = None,
        solved_below: float | None = None,
        dtype: Any = np.float64,
    ) -> None:
        self.loss, self.scaled, self.solved_below = get_loss(loss), scaled, solved_below
        self.summed = summed
        shared: dict[str, Any] = {"name": name, "columns": columns, "functions": functions}
        super().__init__(X, y, weights=weights, dtype=dtype, held_out=held_out, **shared)

    def _set_rows(self, rows: Table) -> None:
        super()._set_rows(rows)
        self.weights = self.weights if self.summed else self.weights / self.weights.sum()
        self.targets = self.tiles[0, -2, : self.cases].astype(np.float32)

    def as_scaled(self, wanted: bool) -> Self:
        if self.scaled is not None:
            return self
        (other := copy(self)).scaled = wanted
        return other

    def operators(self) -> tuple[Operator, Operator]:
        fits = 0 if not self.scaled else 1 if self.loss is squared else 2
        loop = value_loop(self.loss, self.element)
        return self._with(score_errors, loss_loop=loop, fits=fits)

    def losses(self, outputs: np.ndarray, even_at: float = 0.0) -> np.ndarray:
        with np.errstate(all="ignore"):
            found = losses_of(self.loss, outputs, self.y) @ self.weights
        return np.where(np.isfinite(found), found, np.inf)


class ClassificationProblem(TableProblem):
    """`y` is true for the rare class, which an output of 0 or more predicts.

    The objectives are 1 - sensitivity and 1 - specificity, and the loss is their mean.
    `held_out` is as in `RegressionProblem`.
    """

    is_stratified, trades_size = True, False

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        name: str = "table",
        columns: Sequence[str | Feature] | None = None,
        functions: Sequence[str | Primitive] = ("add", "sub", "mul", "pdiv"),
        weights: Any = None,
        held_out: tuple[Any, Any] | float | None = None,
        dtype: Any = np.float32,
    ) -> None:
        shared: dict[str, Any] = {"name": name, "columns": columns, "functions": functions}
        super().__init__(X, y, weights=weights, dtype=dtype, held_out=held_out, **shared)

    def _set_rows(self, rows: Table) -> None:
        super()._set_rows(rows)
        if set(np.unique(self.y)) != {0, 1}:
            raise SemgpError(f"problem {self.name!r} needs both classes in y, as true and false")
        self.weights = self.weights / self.weights.max()
        self.targets = 2 * self.tiles[0, -2, : self.cases].astype(np.float32) - 1

    def operators(self) -> tuple[Operator, Operator]:
        rare, common = float(self.weights @ self.y), float(self.weights @ (1 - self.y))
        # On held-out rows an undefined output just counts as the common class.
        return self._with(score_rates, rare=rare, common=common, strict=not self.is_test)

    def rates(self, predicted: np.ndarray) -> np.ndarray:
        """(sensitivity, specificity) for each row of `predicted`, which is true for the class."""
        rare = self.weights * self.y
        common = self.weights - rare
        return np.c_[predicted @ rare / rare.sum(), ~predicted @ common / common.sum()]

    def losses(self, outputs: np.ndarray, even_at: float = 0.0) -> np.ndarray:
        return 1 - self.rates(outputs >= even_at).mean(axis=1)
