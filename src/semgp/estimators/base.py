"""What the regressor and the classifier share."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from semgp.data import Frame, as_frame
from semgp.data.features import choose_features
from semgp.errors import SemgpError
from semgp.estimators import inputs
from semgp.estimators.checkpoints import Checkpoint, State, problem_key
from semgp.estimators.searches import Progress, run_searches
from semgp.expressions.expression import Expression, Feature
from semgp.files import refuse_to_overwrite
from semgp.formula import Formula
from semgp.jit.threads import thread_count
from semgp.methods.request import Request
from semgp.methods.searching import check
from semgp.model.building import Training, build_front
from semgp.model.exporting import export_model
from semgp.model.file import save_model
from semgp.model.model import Label, Model, Task
from semgp.model.predicting import Predictor, describe_undefined
from semgp.model.selecting import front_rows, select_row

if TYPE_CHECKING:
    import pandas as pd

# Roughly what scoring one formula takes, which is set aside from `max_time`.
_SCORING_SECONDS_PER_ROW = {"regression": 1.5e-8, "classification": 3.3e-8}
_PASSED_ON = "method functions population_size generations max_size max_time n_jobs".split()


class SymbolicEstimator(BaseEstimator):
    n_jobs: int | None
    random_state: Any
    starting_formulas: Sequence[str | Formula] | None
    units: Mapping[str, str] | None
    warm_start: bool
    checkpoint: str | os.PathLike[str] | None

    @property
    def model_(self) -> Model:
        """The fitted model as plain data."""
        return self._fitted().model

    @property
    def formula_(self) -> Any:
        """The chosen Formula; with more than two classes, a dict of them by label."""
        formulas = self._fitted().formulas
        if len(formulas) == 1:
            return formulas[0]
        return dict(zip(self.model_.classes, formulas, strict=True))

    @property
    def front_(self) -> pd.DataFrame:
        """One row per formula, with its scores on the training rows."""
        import pandas as pd

        return pd.DataFrame(front_rows(self.model_))

    @property
    def history_(self) -> pd.DataFrame:
        """One row per generation of the last fit; empty for a loaded model."""
        import pandas as pd

        classes = self.model_.classes
        parts = [pd.DataFrame(history) for history in self._histories]
        if len(parts) > 1:
            parts = [part.assign(**{"class": classes[at]}) for at, part in enumerate(parts)]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def select(self, row: int) -> Self:
        """Predict with another row of `front_` from now on."""
        self._predictor = Predictor(select_row(self.model_, row))
        return self

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the whole front as JSON, for `semgp.load` and the command line."""
        if not overwrite:
            refuse_to_overwrite(Path(path), "overwrite=True")
        save_model(self.model_, path)

    def export(self, to: str, **options: Any) -> str:
        """The whole model as text, sympy, latex, python, c, sql or spreadsheet."""
        return export_model(self.model_, to, **options)

    def __sklearn_is_fitted__(self) -> bool:
        return "_predictor" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fitted(self) -> Predictor:
        if "_predictor" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self._predictor

    def _adopt(self, model: Model) -> None:
        self._predictor = Predictor(model)
        self._histories: list[dict[str, np.ndarray]] = []
        self._states: dict[str, list[State]] = {}  # by the key of the problem they belong to
        self.n_features_in_ = len(model.columns)
        if model.named:
            self.feature_names_in_ = np.array(model.columns, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _fit(
        self,
        sample: inputs.Sample,
        task: Task,
        started: float,
        on_progress: Progress | None,
        classes: Sequence[Label] = (),
        positives: Sequence[int] = (0,),
        vote: bool = False,
        **settings: Any,
    ) -> None:
        """Search once for each index in `positives`; regression has one search and no classes."""
        frame, choice = sample.frame, choose_features(sample.frame)
        for text in choice.warnings:
            warnings.warn(text, stacklevel=3)
        starts = self._starting_points(choice.features, frame, classes, positives)
        X = frame.matrix(choice.features)
        order = inputs.search_order(X, sample.y)
        X, y = X[order], sample.y[order]
        settings |= {name: getattr(self, name) for name in _PASSED_ON}
        settings |= {"units": self._units(frame), "seed": _seed(self.random_state)}
        settings["weights"] = None if sample.weights is None else sample.weights[order]
        targets = [(y == each).astype(float) for each in positives] if classes else [y]
        requests = [
            Request(X, target, choice.features, task, starting_points=points, **settings)
            for target, points in zip(targets, starts, strict=True)
        ]
        check(requests[0])
        key = problem_key(requests) if self.warm_start or self.checkpoint else ""
        if self.warm_start and key in vars(self).get("_states", ()):
            pairs = zip(requests, self._states[key], strict=True)
            requests = [replace(each, state=state or None, extend=True) for each, state in pairs]
        checkpoint = None
        if self.checkpoint:
            is_seeded = self.random_state is not None
            checkpoint = Checkpoint(Path(self.checkpoint), key, requests[0], is_seeded)
        training = Training(X, choice.features, y, requests[0].weights, task)
        training = replace(training, threads=thread_count(self.n_jobs))
        if not training.is_scored_lazily:
            cost = len(y) * _SCORING_SECONDS_PER_ROW[task]
            requests = [replace(each, seconds_per_formula=cost) for each in requests]
        founds = run_searches(requests, perf_counter() - started, checkpoint, on_progress)
        fronts = tuple(
            build_front(
                found.front,
                found.chosen,
                found.trade_off,
                replace(training, y=target),
                positive,
                vote,
            )
            for found, target, positive in zip(founds, targets, positives, strict=True)
        )
        labels, levels = tuple(classes), choice.levels
        self._adopt(Model(task, sample.target, frame.columns, fronts, labels, frame.named, levels))
        self._histories = [{k: np.asarray(v) for k, v in each.history.items()} for each in founds]
        self._states = {key: [found.state for found in founds]} if self.warm_start else {}
        self.notes_, self.interrupted_ = choice.notes, founds[-1].interrupted

    def _warn_if_interrupted(self) -> Self:
        if self.interrupted_:
            warnings.warn("the fit was interrupted, and keeps the best so far", stacklevel=3)
        return self

    def _starting_points(
        self,
        features: list[Feature],
        frame: Frame,
        classes: Sequence[Label],
        positives: Sequence[int],
    ) -> list[list[Expression]]:
        """For each search: the user's formulas and, on a warm start, the last front."""
        given = inputs.read_starting_formulas(self.starting_formulas)
        earlier: dict[int, list[Expression]] = {}
        if self.warm_start and self.__sklearn_is_fitted__():
            model = self.model_
            if (model.columns, model.classes) != (frame.columns, tuple(classes)):
                raise SemgpError("warm_start needs the columns and classes of the last fit")
            # With units the search is over dimensionless products, which a formula is not.
            for front in () if self.units else model.fronts:
                earlier[front.positive] = [c.expression for c in front.candidates if not c.is_vote]
        return [
            [inputs.over_features(each, features, frame) for each in given + earlier.get(at, [])]
            for at in positives
        ]

    def _units(self, frame: Frame) -> Mapping[str, str] | None:
        if self.units is not None and not isinstance(self.units, Mapping):
            raise SemgpError("units must map column names to units, such as {'mass': 'kg'}")
        for column in self.units or ():
            frame.cells(column)
        return self.units

    def _outputs(self, X: Any, must_be_defined: bool = False) -> list[np.ndarray]:
        predictor = self._fitted()
        frame = self._matched(as_frame(X), predictor.model)
        outputs, undefined = predictor.outputs(frame, self.n_jobs)
        for text in predictor.unseen_categories(frame):
            warnings.warn(text, stacklevel=3)
        if len(undefined):
            text = describe_undefined(len(undefined), undefined[0])
            if must_be_defined:
                raise SemgpError(f"{text}. predict_proba gives NaN for such rows")
            warnings.warn(f"{text}. Those rows get NaN", RuntimeWarning, stacklevel=3)
        return outputs

    def _matched(self, frame: Frame, model: Model) -> Frame:
        """By name where both sides have names, and by position otherwise."""
        if frame.named and (model.named or set(model.columns) <= set(frame.columns)):
            return frame
        if len(frame.columns) != len(model.columns):
            raise SemgpError(
                f"X has {len(frame.columns)} features, but {type(self).__name__} is expecting "
                f"{len(model.columns)} features as input"
            )
        if frame.named:
            warnings.warn("the fit had no column names, so X is read by position", stacklevel=4)
        return frame if frame.columns is model.columns else frame.renamed(model.columns)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**63:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    raise SemgpError(f"the seed must be a whole number from 0 to 2^63 - 1, not {random_state!r}")
