"""`SymbolicClassifier`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from semgp.constraints import Constraint
from semgp.data.dataset import Dataset
from semgp.data.rows import Rows
from semgp.errors import SemgpError, unknown
from semgp.estimators import inputs
from semgp.estimators.base import SymbolicEstimator
from semgp.expressions.primitives import Primitive
from semgp.fitting.driver import Found, Progress
from semgp.formula import Formula
from semgp.jit.threads import thread_count
from semgp.model.building import class_front
from semgp.model.model import Front, Label, Model
from semgp.model.predicting import Predictor
from semgp.model.selecting import Aim, move_operating_point
from semgp.objectives.likelihoods import Bernoulli, Objective
from semgp.structures.base import Structure


class SymbolicClassifier(ClassifierMixin, SymbolicEstimator):
    """Finds a short formula that tells classes apart, however rare one of them is.

    With two classes, a row is positive if `formula_` reaches `threshold_`. With more, each class
    gets a formula against the rest, and the most probable class wins.

    Parameters
    ----------
    positive : the label of the positive class; by default the rarer one.
    sensitivity, specificity, costs : at most one of them; see `set_operating_point`.
    vote : predict by a vote of the front's best formulas, in place of a single one.

    The others are those of `SymbolicRegressor`.

    Attributes
    ----------
    classes_ : the sorted labels.
    positive_class_, threshold_ : with two classes.

    The others are those of `SymbolicRegressor`.
    """

    _TASK, _SCORING_SECONDS = "classification", 3.3e-8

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
        positive: Any = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
        costs: Sequence[float] | None = None,
        vote: bool = False,
        starting_formulas: Sequence[str | Formula] | None = None,
        units: Mapping[str, str] | None = None,
        constraints: Sequence[Constraint] | None = None,
        structure: Callable[[Dataset, Objective], Structure] | None = None,
        template: str | None = None,
        parameters: Sequence[str] | Mapping[str, Any] | None = None,
        monotone: Mapping[str, int] | None = None,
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
        self.positive = positive
        self.sensitivity = sensitivity
        self.specificity = specificity
        self.costs = costs
        self.vote = vote
        self.starting_formulas = starting_formulas
        self.units = units
        self.constraints = constraints
        self.structure = structure
        self.template = template
        self.parameters = parameters
        self.monotone = monotone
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
        groups: Any = None,
        on_progress: Progress | None = None,
    ) -> Self:
        """The arguments are as in `SymbolicRegressor.fit`."""
        started = perf_counter()
        aim = Aim(self.sensitivity, self.specificity, self.costs)
        inputs.check_alignment(X, y=y, sample_weight=sample_weight, groups=groups)
        values, target = inputs.read_target(y)
        classes, indices = inputs.target_classes(values, target)
        sample = inputs.read_sample(Rows(X, indices, sample_weight, groups=groups), target)
        sample, template = self._with_template(sample)
        totals = np.bincount(sample.y, sample.weights, len(classes))
        if not totals.all():  # every row of some class has zero weight
            sample = replace(sample, y=(np.cumsum(totals > 0) - 1)[sample.y])
            classes, totals = classes[totals > 0], totals[totals > 0]
        labels = [_as_label(each) for each in classes]
        if len(labels) < 2:
            raise SemgpError(f"the target {target!r} has only one class, {labels[0]!r}")
        aim.check_classes(len(labels))
        if self.monotone is not None and len(labels) > 2:
            raise SemgpError("monotone is about the risk of one class, so it needs two classes")
        targets = {at: (sample.y == at).astype(float) for at in self._positives(labels, totals)}
        self._fit(sample, template, Bernoulli(), started, on_progress, targets, labels)
        self.classes_ = classes
        if aim:
            self._predictor = Predictor(move_operating_point(self.model_, aim))
        return self._warn_if_interrupted()

    def predict(self, X: Any) -> np.ndarray:
        """A label per row. If the formula is undefined on any, this raises rather than guess."""
        outputs = self._outputs(X, must_be_defined=True)
        return self.classes_.take(self._predictor.class_indices(outputs))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, in which a row without a prediction counts as wrong."""
        outputs = self._outputs(X)
        is_right = self.classes_.take(self._predictor.class_indices(outputs)) == np.ravel(y)
        return float(np.average(is_right & np.isfinite(outputs[0]), weights=sample_weight))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, in the order of `classes_`; NaN on undefined rows."""
        return self._fitted().probabilities(self._outputs(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Above 0 where `classes_[1]` is predicted; with more classes, each one's log-odds."""
        return self._fitted().decisions(self._outputs(X))

    def set_operating_point(
        self,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
        costs: Sequence[float] | None = None,
    ) -> Self:
        """Trade misses against false alarms, on the training rows and with no new search.

        Give the least `sensitivity` or `specificity` that you need, or the `costs` of a false
        positive and of a false negative.
        """
        aim = Aim(sensitivity, specificity, costs)
        self._predictor = Predictor(move_operating_point(self.model_, aim))
        return self

    @property
    def positive_class_(self) -> Any:
        return self.classes_[self._only_front().positive]

    @property
    def threshold_(self) -> float:
        return self._only_front().best.threshold

    def _front(self, found: Found, data: Dataset, positive: int, exposure: str | None) -> Front:
        return class_front(found, data, thread_count(self.n_jobs), positive, self.vote)

    def _target_unit(self) -> str | None:
        return "1" if self.units else None

    def _only_front(self) -> Any:
        if len(self.model_.fronts) > 1:
            raise AttributeError("only a model of two classes has a positive class and a threshold")
        return self.model_.fronts[0]

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.classes_ = np.array(model.classes, object if type(model.classes[0]) is str else None)

    def _positives(self, labels: list[Label], totals: np.ndarray) -> Sequence[int]:
        if self.positive is None:
            return range(len(labels)) if len(labels) > 2 else [int(totals[1] <= totals[0])]
        if _as_label(self.positive) not in labels:
            raise unknown("positive class", self.positive, map(repr, labels))
        if len(labels) > 2:
            raise SemgpError(
                f"there are {len(labels)} classes; to set {self.positive!r} against the rest, fit "
                f"on y == {self.positive!r}"
            )
        return [labels.index(_as_label(self.positive))]


def _as_label(value: Any) -> Label:
    """A label as JSON can hold it."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    return value if isinstance(value, str | int | float) else str(value)
