"""`DynamicsRegressor`."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from semgp.checks import check_whole_number
from semgp.constraints import Constraint
from semgp.dynamics import tuning
from semgp.dynamics.search import fit_system
from semgp.dynamics.trajectories import Series, series_of
from semgp.estimators.rates import sentences, settings_of_rates
from semgp.estimators.series import read_inputs, read_runs, read_start, read_times
from semgp.expressions.primitives import Primitive
from semgp.expressions.printing import outline
from semgp.files import refuse_to_overwrite
from semgp.fitting.driver import Budget, Progress
from semgp.formula import Formula
from semgp.model.dynamics import DynamicsModel
from semgp.model.dynamics_building import dynamics_model
from semgp.model.dynamics_file import save_dynamics
from semgp.model.exporting import export_model
from semgp.model.simulating import followed, r2_of, simulated

if TYPE_CHECKING:
    import pandas as pd


class DynamicsRegressor(BaseEstimator):
    """Finds the differential equations behind a time series: a formula for each state's rate.

    Parameters
    ----------
    functions : names such as "add" and "sin", or your own primitives.
    generations : rounds, in each of which every state's rate is searched for.
    max_size : the most nodes in one rate.
    max_time : seconds for the whole fit, in place of the default rounds.
    n_jobs : threads; -1 for every core.
    random_state : without `max_time`, a seed fixes the result on any number of threads.
    template : your own rates for some states, as in `{"S": "-b * S * I", "x": "v"}`.
    parameters : the templates', as a list, or as a dict of starts and (low, high) bounds.
    monotone, required_columns : for each state, as `SymbolicRegressor` takes them.
    max_interaction, function_costs, nesting, constraints : for every rate, likewise.
    units, time_unit : physical units to respect, as in `{"x": "m", "v": "m/s"}` and "s".

    Attributes
    ----------
    equations_ : a dict of each state's name and the `Formula` of its rate.
    parameters_ : a DataFrame of their constants, with errors that take their forms as given.
    template_ : like `equations_`, as text with those constants' names.
    rivals_ : other such dicts that the trajectories cannot tell from the chosen one.
    notes_ : remarks on the fit.
    interrupted_ : whether Ctrl-C cut the search short.
    """

    def __init__(
        self,
        *,
        functions: Sequence[str | Primitive] | None = None,
        generations: int | None = None,
        max_size: int | None = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        template: Mapping[str, str] | str | None = None,
        parameters: Sequence[str] | Mapping[str, Any] | None = None,
        monotone: Mapping[str, Mapping[str, int]] | None = None,
        required_columns: Mapping[str, Sequence[str]] | None = None,
        max_interaction: int | None = None,
        function_costs: Mapping[str, float] | None = None,
        nesting: Mapping[str, Mapping[str, int]] | None = None,
        constraints: Sequence[Constraint] | None = None,
        units: Mapping[str, str] | None = None,
        time_unit: str | None = None,
    ) -> None:
        self.functions = functions
        self.generations = generations
        self.max_size = max_size
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.template = template
        self.parameters = parameters
        self.monotone = monotone
        self.required_columns = required_columns
        self.max_interaction = max_interaction
        self.function_costs = function_costs
        self.nesting = nesting
        self.constraints = constraints
        self.units = units
        self.time_unit = time_unit

    def fit(
        self, states: Any, t: Any, inputs: Any = None, *, on_progress: Progress | None = None
    ) -> Self:
        """`states` is a table with a column for each state, and `t` has each row's time.

        `inputs` is a table of what drives the system from outside. `t` and `inputs` may also name
        columns of `states`. For several trajectories, pass lists of each. A gap is NaN.
        """
        given = read_runs(states, t, inputs)
        series = series_of(given.runs, given.states, given.inputs)
        settings = settings_of_rates(vars(self), series)
        rounds = self.generations
        if rounds is not None:
            check_whole_number("generations", rounds, 0, 10**9)
        usual = tuning.ROUNDS if self.max_time is None else math.inf
        budget = Budget(usual if rounds is None else rounds, self.max_time, on_progress=on_progress)
        chosen = fit_system(series, settings, budget)
        asked = list(sentences(series.states, settings))
        self._adopt(dynamics_model(chosen, series, settings, given.time, given.in_days, asked))
        self.interrupted_ = chosen.interrupted
        if self.interrupted_:
            warnings.warn("the fit was interrupted, and keeps the best so far", stacklevel=2)
        return self

    def simulate(self, start: Any, t: Any, inputs: Any = None) -> pd.DataFrame:
        """The states at the times `t`, from `start` at the first of them.

        `inputs` has a row for each time. It raises `semgp.IntegrationError` if the equations blow
        up or become undefined on the way.
        """
        import pandas as pd

        model = self.model_
        times = read_times(t, model)[0]
        path = simulated(
            model, read_start(start, model.states), times, read_inputs(inputs, times, model)
        )
        return pd.DataFrame(path, pd.Index(t, name=model.time), list(model.states))

    def score(self, states: Any, t: Any, inputs: Any = None) -> float:
        """The states' mean R², with each trajectory simulated from its likeliest start."""
        scores = r2_of(followed(self.model_, series_for(self.model_, states, t, inputs)))
        return float(np.mean(scores[~np.isnan(scores)])) if not np.isnan(scores).all() else math.nan

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the equations as JSON, for `semgp.load` and the command line."""
        if not overwrite:
            refuse_to_overwrite(Path(path), "overwrite=True")
        save_dynamics(self.model_, path)

    def export(self, to: str, **options: Any) -> str:
        """The equations as text, sympy, latex, python, array, c, sql or spreadsheet."""
        return export_model(self.model_, to, **options)

    @property
    def model_(self) -> DynamicsModel:
        """The fitted model as plain data."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("this DynamicsRegressor is not fitted yet; call fit first")
        return self._model

    @property
    def equations_(self) -> dict[str, Formula]:
        return dict(zip(self.model_.states, map(Formula, self.model_.expressions), strict=True))

    @property
    def rivals_(self) -> list[dict[str, Formula]]:
        model = self.model_
        return [dict(zip(model.states, map(Formula, each), strict=True)) for each in model.rivals]

    @property
    def template_(self) -> dict[str, str]:
        model = self.model_
        return {state: outline(x.form) for state, x in zip(model.states, model.rates, strict=True)}

    @property
    def parameters_(self) -> pd.DataFrame:
        import pandas as pd

        columns = self.model_.parameter_columns
        return pd.DataFrame(columns, pd.Index(columns.pop("name"), name="name"))

    @property
    def notes_(self) -> list[str]:
        return list(self.model_.remarks)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _adopt(self, model: DynamicsModel) -> Self:
        self._model = model
        return self


def series_for(model: DynamicsModel, states: Any, t: Any, inputs: Any = None) -> Series:
    """Trajectories of this model's states. Without `inputs`, those are columns of `states`."""
    runs = read_runs(states, t, inputs, model).runs
    return series_of(runs, model.states, model.inputs, model.held)
