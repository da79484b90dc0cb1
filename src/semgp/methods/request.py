"""What an estimator asks of a search on a table, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import Primitive
from semgp.methods.catalogue import get_method


@dataclass(frozen=True)
class Request:
    # Finite values, (rows, features), float32 or float64, in the user's units. Never written to.
    X: np.ndarray
    # float64. In classification, 1 for the positive class and 0 for the rest.
    y: np.ndarray
    features: Sequence[Feature]
    task: Literal["regression", "classification"]
    seed: int
    weights: np.ndarray | None = None  # positive
    method: Any = "auto"  # a name or a Method
    functions: Sequence[str | Primitive] | None = None
    population_size: int | None = None
    generations: int | None = None
    max_size: int | None = None
    max_time: float | None = None
    # What the caller will spend on each formula of the front, to be set aside from `max_time`.
    seconds_per_formula: float = 0.0
    n_jobs: int | None = None
    loss: Any = "squared"  # "squared", "absolute", "huber" or a user's loss; regression only
    starting_points: Sequence[Expression] = ()  # over `features`
    units: Mapping[str, str] | None = None  # column -> unit, such as "kg*m/s^2"
    target_unit: str | None = None
    # A state to go on from. With `extend` it gets a whole new budget; without, what was left.
    state: dict[str, Any] | None = None
    extend: bool = False
    # Called often, with the share of the budget used and a short text about the best so far.
    on_progress: Callable[[float, str], None] | None = None
    # Called between steps, with a function that builds the current state when one is wanted.
    on_step: Callable[[Callable[[], dict[str, Any]]], None] | None = None

    def resolved_method(self) -> Any:
        """The Method or Auto, with the request's own limits in place of its defaults."""
        names = "population_size", "generations", "max_size", "functions"
        given = {name: value for name in names if (value := getattr(self, name)) is not None}
        return get_method(self.method, **given)


@dataclass(frozen=True)
class Found:
    """Distinct formulas in the user's units; in classification, 0 or more means positive."""

    front: list[Expression]
    chosen: int  # an index into `front`, picked on training rows
    # "size": the front trades error against size, and a classifier's output is the log-odds.
    # "rates": it trades sensitivity against specificity, and outputs have no scale.
    trade_off: Literal["size", "rates"]
    interrupted: bool = False
    # Flat: string keys to NumPy arrays or JSON values.
    state: dict[str, Any] = field(default_factory=dict)
    # Column name -> one value per generation.
    history: dict[str, list[float]] = field(default_factory=dict)
