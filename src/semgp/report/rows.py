"""A model's outputs on rows whose target is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from semgp.data import Frame, as_frame
from semgp.data.cells import to_numbers
from semgp.data.frame import as_cells
from semgp.errors import SemgpError
from semgp.model.model import Model
from semgp.model.predicting import Predictor


def model_of(fitted: Any) -> Model:
    return fitted if isinstance(fitted, Model) else fitted.model_


def frame_for(model: Model, X: Any) -> Frame:
    frame = as_frame(X, model.columns)
    return (
        frame if model.named or model.columns[0] in frame.columns else frame.renamed(model.columns)
    )


def encode_target(model: Model, y: Any, rows: int) -> np.ndarray:
    """Numbers, or indices into the model's classes."""
    cells = np.asarray(as_cells(y)).reshape(-1)
    if len(cells) != rows:
        raise SemgpError(f"X has {rows:,} rows, but y has {len(cells):,}")
    if not model.classes:
        return to_numbers(cells, model.target).astype(float)
    codes, labels = pd.factorize(cells, use_na_sentinel=False)
    places = {label: place for place, label in enumerate(model.classes)}
    for label in labels.tolist():
        if label not in places:
            raise SemgpError(f"y holds {label!r}, which is not one of the model's classes")
    return np.array([places[label] for label in labels.tolist()])[codes]


def some_of(count: int, most: int) -> np.ndarray:
    """Up to `most` row indices, the same ones every time."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


@dataclass(frozen=True)
class Outcome:
    """What a predictor said about some rows, beside the truth."""

    truth: np.ndarray
    # One per front, NaN where undefined. In classification, higher is more like its class.
    outputs: list[np.ndarray]
    # A number, or the index of a class. NaN or -1 where undefined.
    predicted: np.ndarray

    @property
    def defined(self) -> np.ndarray:
        return np.isfinite(self.outputs[0])


def outcome_of(model: Model, X: Any, y: Any) -> Outcome:
    frame, predictor = frame_for(model, X), Predictor(model)
    outputs, undefined = predictor.outputs(frame)
    predicted = outputs[0]
    if model.classes:
        predicted = predictor.class_indices(outputs).astype(int)
        predicted[undefined] = -1
    return Outcome(encode_target(model, y, frame.rows), outputs, predicted)


def ranks_of(output: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """An undefined row is wrong at every threshold."""
    return rankdata(np.where(np.isfinite(output), output, np.where(is_positive, -np.inf, np.inf)))
