"""What an estimator offers once it holds a model, whether that was fitted or loaded."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from semgp.data import Frame, as_frame
from semgp.errors import SemgpError
from semgp.expressions.printing import outline
from semgp.files import refuse_to_overwrite
from semgp.fitting.checkpoints import State
from semgp.formula import Formula
from semgp.model.exporting import export_model
from semgp.model.file import save_model
from semgp.model.intervals import parameter_columns, parametric_of
from semgp.model.model import Model
from semgp.model.predicting import Predictor, describe_undefined, describe_unseen
from semgp.model.selecting import front_rows, select_row

if TYPE_CHECKING:
    import pandas as pd


class FittedEstimator(BaseEstimator):
    n_jobs: int | None

    @property
    def model_(self) -> Model:
        """The fitted model as plain data."""
        return self._fitted().model

    @property
    def formula_(self) -> Any:
        """The chosen Formula; with more than two classes, a dict of them by label."""
        return self._by_label(self._fitted().formulas)

    @property
    def parameters_(self) -> pd.DataFrame:
        """The chosen formula's constants by name, with standard errors and 95% intervals.

        The errors take the formula's form as given. `template_` shows where each name stands.
        """
        import pandas as pd

        tables = []
        for front in self.model_.fronts:
            columns = parameter_columns(front, self.model_)
            tables.append(pd.DataFrame(columns, pd.Index(columns.pop("name"), name="name")))
        return (
            tables[0]
            if len(tables) == 1
            else pd.concat(tables, keys=self.model_.classes, names=["class"])
        )

    @property
    def template_(self) -> Any:
        """The chosen formula as text, with names for its constants; by label, as in `formula_`."""
        return self._by_label(
            [outline(parametric_of(x, self.model_).form) for x in self.model_.fronts]
        )

    @property
    def unknown_functions_(self) -> Any:
        """What each unknown function of the template was found to be; by label, likewise."""
        found = (parametric_of(front, self.model_).functions for front in self.model_.fronts)
        return self._by_label([{name: Formula(x) for name, x in each.items()} for each in found])

    def _by_label(self, values: list[Any]) -> Any:
        return (
            values[0] if len(values) == 1 else dict(zip(self.model_.classes, values, strict=True))
        )

    @property
    def front_(self) -> pd.DataFrame:
        """One row per formula, with its scores on the training rows."""
        import pandas as pd

        return pd.DataFrame(front_rows(self.model_))

    @property
    def rivals_(self) -> Any:
        """Formulas that the rows cannot tell from the chosen one; by label, as in `formula_`."""
        return self._by_label([list(map(Formula, front.rivals)) for front in self.model_.fronts])

    @property
    def notes_(self) -> list[str]:
        """What the fit decided about the columns, and remarks on the chosen formula."""
        remarks = [each for front in self.model_.fronts for each in front.remarks]
        return [*self._column_notes, *remarks]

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
        """The whole model as text, sympy, latex, python, array, c, sql or spreadsheet."""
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
        self._column_notes: list[str] = []
        self._histories: list[dict[str, np.ndarray]] = []
        self._states: dict[str, list[State]] = {}  # by the key of the problem they belong to
        self.n_features_in_ = len(model.columns)
        if model.named:
            self.feature_names_in_ = np.array(model.columns, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _frame(self, X: Any) -> Frame:
        predictor = self._fitted()
        return predictor.frame(self._matched(as_frame(X), predictor.model))

    def _outputs(
        self, X: Any, must_be_defined: bool = False, frame: Frame | None = None
    ) -> list[np.ndarray]:
        """`frame` is that of `X`, if the caller has it already."""
        predictor = self._fitted()
        frame = frame or self._frame(X)
        outputs, undefined = predictor.outputs(frame, self.n_jobs)
        for text in describe_unseen(predictor.unseen_categories(frame)):
            warnings.warn(text, stacklevel=3)
        predictor.warn_of_extrapolation(frame, stacklevel=3)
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
            warnings.warn("the fit had no column names, so X is read by position", stacklevel=5)
        return frame if frame.columns is model.columns else frame.renamed(model.columns)
