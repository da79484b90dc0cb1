"""`SymbolicRegressor`."""

import os
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from semgp.constraints import Constraint
from semgp.data.dataset import Dataset
from semgp.data.rows import Rows
from semgp.errors import SemgpError
from semgp.estimators import inputs
from semgp.estimators.base import SymbolicEstimator
from semgp.expressions.primitives import Primitive
from semgp.fitting.driver import Found, Progress
from semgp.formula import Formula
from semgp.jit.threads import thread_count
from semgp.model.building import regression_front
from semgp.model.model import Front
from semgp.objectives.catalogue import get_objective
from semgp.objectives.likelihoods import Objective
from semgp.structures.base import Structure


class SymbolicRegressor(RegressorMixin, SymbolicEstimator):
    """Finds a short formula for a number.

    Parameters
    ----------
    method : a method's name, or a `Method`.
    functions : names such as "add" and "sin", or your own primitives.
    population_size, generations, max_size : None leaves each to the method.
    max_time : seconds for the fit, in place of the method's default budget.
    n_jobs : threads; -1 for every core.
    random_state : without `max_time`, a seed fixes the result on any number of threads.
    loss : "auto" finds out the kind of noise; or "squared", "relative", "absolute", "huber"
        or your own.
    starting_formulas : formulas, or their text, for the search to start from.
    units, target_unit : physical units to respect, as in `{"mass": "kg"}` and "m/s^2".
    constraints, structure : plug-ins that limit the formulas, or give their outer form.
    warm_start : make each `fit` go on from the last one.
    checkpoint : a file from which the same fit resumes after being killed.

    Attributes
    ----------
    formula_ : the chosen `Formula`, in your column names and units.
    front_ : a DataFrame of formulas that trade error against size; see `select`.
    noise_ : the noise model that the formula was chosen under.
    rivals_ : formulas that the rows cannot tell from the chosen one.
    history_ : a DataFrame with one row per generation.
    notes_ : what was decided about the columns, and remarks on the chosen formula.
    interrupted_ : whether Ctrl-C cut the search short.
    """

    _TASK, _SCORING_SECONDS = "regression", 1.5e-8

    def __init__(
        self,
        method: Any = "auto",
        *,
        functions: Sequence[str | Primitive] | None = None,
        population_size: int | None = None,
        generations: int | None = None,
        max_size: int | None = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        loss: Any = "auto",
        starting_formulas: Sequence[str | Formula] | None = None,
        units: Mapping[str, str] | None = None,
        target_unit: str | None = None,
        constraints: Sequence[Constraint] | None = None,
        structure: Callable[[Dataset, Objective], Structure] | None = None,
        warm_start: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> None:
        self.method = method
        self.functions = functions
        self.population_size = population_size
        self.generations = generations
        self.max_size = max_size
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.loss = loss
        self.starting_formulas = starting_formulas
        self.units = units
        self.target_unit = target_unit
        self.constraints = constraints
        self.structure = structure
        self.warm_start = warm_start
        self.checkpoint = checkpoint

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sigma: Any = None,
        groups: Any = None,
        on_progress: Progress | None = None,
    ) -> Self:
        """`sigma` holds the target's error bars, and `groups` a label shared by related rows.

        `on_progress` is called with the share of the budget used and a line of text.
        """
        started = perf_counter()
        inputs.check_alignment(X, y=y, sample_weight=sample_weight, sigma=sigma, groups=groups)
        values, target = inputs.read_target(y)
        rows = Rows(X, inputs.target_numbers(values, target), sample_weight, sigma, groups)
        sample = inputs.read_sample(rows, target)
        self._fit(sample, get_objective(self.loss), started, on_progress, {0: sample.y})
        return self._warn_if_interrupted()

    def predict(self, X: Any) -> np.ndarray:
        """In float64. A row on which the formula is undefined gets NaN, with a warning."""
        return self._outputs(X)[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², in which a row without a prediction counts as predicted by the mean of `y`."""
        predicted = self.predict(X)
        if np.isnan(predicted).any():
            predicted[np.isnan(predicted)] = np.average(np.ravel(y), weights=sample_weight)
        return float(r2_score(y, predicted, sample_weight=sample_weight))

    @property
    def noise_(self) -> str:
        """One of "constant", "relative" and "heavy-tailed", or the name of the loss."""
        return self.model_.fronts[0].noise

    def _front(self, found: Found, data: Dataset, positive: int) -> Front:
        return regression_front(found, data, thread_count(self.n_jobs))

    def _target_unit(self) -> str | None:
        if self.units and self.target_unit is None:
            raise SemgpError("units need a target_unit too; use '1' for a pure number")
        return self.target_unit
