"""`Formula` and `evaluate`: expressions as users hold them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from semgp.data import as_frame
from semgp.errors import SemgpError
from semgp.evaluation.batch import evaluate_packed, pack
from semgp.export import c, latex, python, spreadsheet, sql
from semgp.export.recipe import Recipe
from semgp.expressions import logic  # noqa: F401  (it makes the gates known to the parser)
from semgp.expressions.expression import Expression, Feature, features_of
from semgp.expressions.parsing import parse
from semgp.expressions.printing import to_text
from semgp.jit.threads import thread_count

if TYPE_CHECKING:
    import sympy


class Formula:
    """A formula over named columns. What it prints is what it computes."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    @classmethod
    def parse(cls, text: str) -> Formula:
        """Read ordinary maths, such as `x1 * sin(x2) + 3`, or whatever `str()` gave."""
        return cls(parse(text))

    @cached_property
    def _packed(self) -> bytes:
        return pack(self.expression)

    @property
    def features(self) -> list[Feature]:
        return features_of(self.expression)

    @property
    def size(self) -> int:
        """The number of nodes: every constant, column and operation counts as one."""
        return len(self.expression)

    def evaluate(self, X: Any, n_jobs: int | None = 1) -> np.ndarray:
        """One float64 value per row; NaN or infinite where the formula is undefined."""
        frame = as_frame(X)
        threads = thread_count(n_jobs)
        return evaluate_packed([self._packed], frame.read, frame.rows, np.float64, threads)[0]

    def format(self, digits: int | None = None) -> str:
        """As text, with constants rounded to `digits` significant digits if given."""
        return to_text(self.expression, digits)

    def to_sympy(self) -> sympy.Expr:
        """A SymPy expression, whose symbols carry the exact column names."""
        from semgp.export.symbolic import to_sympy

        return to_sympy(self.expression)

    def to_latex(self, digits: int | None = None) -> str:
        """LaTeX maths, without the surrounding dollar signs."""
        return latex.to_latex(self.expression, digits)

    def to_python(self, name: str = "predict") -> str:
        """The source of a module whose function takes one row, as a mapping of names to cells."""
        return python.to_python(Recipe([self.expression]), name)

    def to_c(self, name: str = "predict") -> str:
        """The source of a C99 function, with a parameter for each column in order of use."""
        return c.to_c(Recipe([self.expression]), name)

    def to_sql(self, dialect: str = "sqlite") -> str:
        """An expression for "sqlite", "duckdb" or "postgresql"; NULL where undefined."""
        return sql.to_sql(self.expression, dialect)

    def to_spreadsheet(self, columns: Sequence[str] | None = None) -> str:
        """A formula for row 2, under a header of `columns` (by default, those it uses)."""
        return spreadsheet.to_spreadsheet(Recipe([self.expression]), columns)

    def _repr_latex_(self) -> str | None:
        # A notebook shows the text instead, where the maths would be too wide to read.
        return rf"$\displaystyle {latex.to_mathjax(self.expression)}$" if self.size <= 300 else None

    def __str__(self) -> str:
        return self.format()

    def __repr__(self) -> str:
        return f"Formula.parse({self.format()!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.expression == other.expression

    def __hash__(self) -> int:
        return hash(self.expression)

    def __reduce__(self) -> tuple[Any, ...]:
        return Formula, (self.expression,)


def evaluate(
    formulas: Iterable[Formula | str],
    X: Any,
    n_jobs: int | None = 1,
    *,
    columns: Sequence[str] | None = None,
) -> np.ndarray:
    """Evaluate many formulas on a table: an array (formulas, rows), in X's float type.

    The columns of a plain array are `x1`, `x2` and so on, unless `columns` names them.
    """
    listed: list[Any] = [formulas] if isinstance(formulas, Formula | str) else list(formulas)
    try:
        packed = list(map(attrgetter("_packed"), listed))
    except AttributeError:
        packed = [_as_formula(each)._packed for each in listed]
    frame = as_frame(X, columns)
    element = np.dtype(frame.dtype).type
    return evaluate_packed(packed, frame.read, frame.rows, element, thread_count(n_jobs))


def _as_formula(value: object) -> Formula:
    if not isinstance(value, Formula | str):
        raise SemgpError(f"expected a Formula or its text, not {type(value).__name__}")
    return Formula.parse(value) if isinstance(value, str) else value
