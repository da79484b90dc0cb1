"""`SymbolicRegressor`."""

import os
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from semgp.constraints import Constraint
from semgp.data import Frame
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
from semgp.model.intervals import prediction_interval
from semgp.model.model import Front
from semgp.objectives.catalogue import get_objective
from semgp.objectives.likelihoods import Objective
from semgp.structures.base import Structure
from semgp.structures.magnitude import is_extreme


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
    loss : "auto" finds out the kind of noise; or "squared", "relative", "absolute", "huber",
        "poisson", "gamma", "proportion", "quantile" or your own.
    quantile : the share of the targets that should fall below the formula, such as 0.9.
    template : your own formula, such as "V * S / (K + S)" or "f(T) * g(p, q)".
    parameters : the template's, as a list, or as a dict of starts and (low, high) bounds.
    monotone : +1 for each column that the formula must never fall in, and -1 for the reverse.
    bounds : (low, high) for the prediction; either may be None.
    required_columns : those that every formula must read.
    max_interaction : the most columns that one term may read.
    function_costs, nesting : as in `{"sin": 10}` and `{"exp": {"exp": 0}}`.
    starting_formulas : formulas, or their text, for the search to start from.
    units, target_unit : physical units to respect, as in `{"mass": "kg"}` and "m/s^2".
    constraints, structure : plug-ins that limit the formulas, or give their outer form.
    warm_start : make each `fit` go on from the last one.
    checkpoint : a file from which the same fit resumes after being killed.
    scheduler : the address of a Dask scheduler, each of whose workers then searches too.

    Attributes
    ----------
    formula_ : the chosen `Formula`, in your column names and units.
    front_ : a DataFrame of formulas that trade error against size; see `select`.
    parameters_ : a DataFrame of its constants, with errors that take its form as given.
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
        quantile: float | None = None,
        starting_formulas: Sequence[str | Formula] | None = None,
        units: Mapping[str, str] | None = None,
        target_unit: str | None = None,
        constraints: Sequence[Constraint] | None = None,
        structure: Callable[[Dataset, Objective], Structure] | None = None,
        template: str | None = None,
        parameters: Sequence[str] | Mapping[str, Any] | None = None,
        monotone: Mapping[str, int] | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        required_columns: Sequence[str] | None = None,
        max_interaction: int | None = None,
        function_costs: Mapping[str, float] | None = None,
        nesting: Mapping[str, Mapping[str, int]] | None = None,
        warm_start: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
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
        self.quantile = quantile
        self.starting_formulas = starting_formulas
        self.units = units
        self.target_unit = target_unit
        self.constraints = constraints
        self.structure = structure
        self.template = template
        self.parameters = parameters
        self.monotone = monotone
        self.bounds = bounds
        self.required_columns = required_columns
        self.max_interaction = max_interaction
        self.function_costs = function_costs
        self.nesting = nesting
        self.warm_start = warm_start
        self.checkpoint = checkpoint
        self.scheduler = scheduler

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sigma: Any = None,
        exposure: Any = None,
        groups: Any = None,
        on_progress: Progress | None = None,
    ) -> Self:
        """`sigma` holds the target's error bars, and `groups` a label shared by related rows.

        `exposure` is what each count was counted over, such as years or trials. If it names a
        column of `X`, the formula includes it. Otherwise the formula is for one unit of it.
        `on_progress` is called with the share of the budget used and a line of text.
        """
        started = perf_counter()
        inputs.check_alignment(
            X, y=y, sample_weight=sample_weight, sigma=sigma, exposure=exposure, groups=groups
        )
        values, target = inputs.read_target(y)
        rows = Rows(X, inputs.target_numbers(values, target), sample_weight, sigma, groups)
        is_rate = (
            exposure is not None
            and isinstance(self.loss, str)
            and self.loss == "auto"
            and self.quantile is None
        )
        objective = get_objective("poisson" if is_rate else self.loss, self.quantile)
        if exposure is not None and not objective.has_link:
            raise SemgpError("an exposure needs the loss 'poisson', 'gamma' or 'proportion'")
        sample, template = self._with_template(inputs.read_sample(rows, target, exposure))
        self._fit(sample, template, objective, started, on_progress, {0: sample.y})
        return self._warn_if_interrupted()

    def predict(self, X: Any, *, exposure: Any = None) -> np.ndarray:
        """In float64. A row on which the formula is undefined gets NaN, with a warning."""
        predicted = self._outputs(X)[0]
        return (
            predicted if exposure is None else predicted * self._exposure(self._frame(X), exposure)
        )

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        *,
        sigma: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> np.ndarray:
        """An array (rows, 2) of the ends between which a new observation falls with that chance.

        Without its `sigma` or `sample_weight`, the observation is like any one of the fit's.
        """
        frame = self._frame(X)
        predicted = self._outputs(X, frame=frame)[0]
        given = Rows(None, None, sample_weight, sigma)
        weights = inputs.read_weights(given, frame.rows)
        weights = None if weights is None else weights / inputs.least_sigma(given) ** 2
        ends = prediction_interval(
            self.model_,
            frame,
            level,
            weights,
            None if exposure is None else self._exposure(frame, exposure),
        )
        ends[np.isnan(predicted)] = np.nan
        return ends

    def _exposure(self, frame: Frame, given: Any) -> np.ndarray:
        if self.noise_ not in ("poisson", "gamma", "proportion"):
            raise SemgpError("this model's loss has no exposure")
        if column := self.model_.exposure:
            raise SemgpError(f"this model reads its exposure from the column {column!r}")
        return inputs.read_exposure(given, frame)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """R², in which a row without a prediction counts as predicted by the mean of `y`."""
        predicted = self.predict(X, exposure=exposure)
        if np.isnan(predicted).any():
            predicted[np.isnan(predicted)] = np.average(np.ravel(y), weights=sample_weight)
        if is_extreme(values := np.asarray(y, float)):
            y, predicted = values / abs(values).max(), predicted / abs(values).max()
        return float(r2_score(y, predicted, sample_weight=sample_weight))

    @property
    def noise_(self) -> str:
        """One of "constant", "relative" and "heavy-tailed", or the name of the loss."""
        return self.model_.fronts[0].noise

    def _front(self, found: Found, data: Dataset, positive: int, exposure: str | None) -> Front:
        return regression_front(found, data, thread_count(self.n_jobs), exposure)

    def _target_unit(self) -> str | None:
        if self.units and self.target_unit is None:
            raise SemgpError("units need a target_unit too; use '1' for a pure number")
        return self.target_unit
