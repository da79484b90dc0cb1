"""What a structure provides."""

from abc import ABC, abstractmethod

from semgp.data.dataset import Dataset
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression
from semgp.objectives.likelihoods import Objective


class Structure(ABC):
    """An outer expression with one unknown part. It is built from a dataset and an objective.

    A search fits the unknown part to `data`, whose columns and target the structure may have
    changed, and `outer` completes what it finds to a formula for the original table.
    """

    data: Dataset
    # What the unknown part is fitted by, if the fit's own objective does not apply to `data`.
    # Whole formulas are then refitted and chosen by the fit's own, on the original table.
    surrogate: Objective | None = None
    # Whether what `outer` returns is final, or may be simplified as a whole.
    keeps_form: bool = False

    @abstractmethod
    def outer(self, inner: Expression) -> Expression: ...

    def inner(self, formula: Expression) -> Expression:
        """The inverse of `outer`, which only starting formulas need."""
        raise SemgpError(f"{type(self).__name__} cannot be used with starting formulas")
