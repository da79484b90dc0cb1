"""Scoring a model on rows whose target is known, held out once or in folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from semgp.data import Frame, as_frame
from semgp.data.cells import to_numbers
from semgp.data.frame import as_cells
from semgp.data.rows import Rows
from semgp.errors import SemgpError
from semgp.formula import Formula
from semgp.model.calibrating import logit
from semgp.model.metrics import held_out_scores
from semgp.model.model import Front, Model
from semgp.model.predicting import Predictor
from semgp.model.selecting import front_rows


class Trial(NamedTuple):
    """A model, the rows that it was fitted to, and those that score it."""

    model: Model
    training: Rows
    held_out: Rows


@dataclass(frozen=True)
class Outcome:
    """What a predictor said about some rows, beside the truth."""

    truth: np.ndarray
    # One per front, NaN where undefined. In classification, higher is more like its class.
    outputs: list[np.ndarray]
    # A number, or the index of a class. NaN or -1 where undefined.
    predicted: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    probabilities: np.ndarray | None = None  # (rows, classes)

    @property
    def defined(self) -> np.ndarray:
        return np.isfinite(self.outputs[0])


def frame_for(model: Model, X: Any) -> Frame:
    frame = as_frame(X, model.columns)
    if not model.named and model.columns[0] not in frame.columns:
        frame = frame.renamed(model.columns)
    return frame.under(model.schema)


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


def outcome_of(model: Model, rows: Rows) -> Outcome:
    frame, predictor = frame_for(model, rows.X), Predictor(model)
    truth = encode_target(model, rows.y, frame.rows)
    for name in ("sample_weight", "sigma", "groups"):
        if getattr(rows, name) is not None and np.shape(getattr(rows, name)) != truth.shape:
            raise SemgpError(f"{name} must have one value for each of the {frame.rows:,} rows")
    outputs, undefined = predictor.outputs(frame)
    predicted, probabilities = outputs[0], None
    if model.classes:
        predicted = predictor.class_indices(outputs).astype(int)
        predicted[undefined] = -1
        probabilities = predictor.probabilities(outputs)
    groups = None if rows.groups is None else np.asarray(rows.groups)
    return Outcome(truth, outputs, predicted, rows.weights, groups, probabilities)


def held_out_outcome(trials: Sequence[Trial]) -> Outcome:
    """The held-out rows of every trial, each as its own trial's model predicts it."""
    outcomes = [outcome_of(trial.model, trial.held_out) for trial in trials]
    if len(trials) > 1 and trials[0].model.classes:
        # Folds' formulas have scales of their own, and their classes slightly different shares.
        for at, (model, _, _) in enumerate(trials):
            log_odds = Predictor(model).log_odds(outcomes[at].outputs)
            evidence = log_odds - [logit(front.prevalence) for front in model.fronts]
            outcomes[at] = replace(outcomes[at], outputs=list(evidence.T))
    return pooled(outcomes, trials)


def pooled(outcomes: Sequence[Outcome], trials: Sequence[Trial]) -> Outcome:
    """One outcome from that of each trial's held-out rows."""

    def joined(parts: Sequence[Any], name: str) -> Any:
        values = [getattr(part, name) for part in parts]
        return None if values[0] is None else np.concatenate(values)

    held_out = [trial.held_out for trial in trials]
    rows = Rows(None, None, *(joined(held_out, name) for name in Rows._fields[2:]))
    outputs = list(np.hstack([each.outputs for each in outcomes]))
    truth, predicted = joined(outcomes, "truth"), joined(outcomes, "predicted")
    probabilities = joined(outcomes, "probabilities")
    return Outcome(truth, outputs, predicted, rows.weights, rows.groups, probabilities)


def candidate_scores(
    model: Model, front: Front, row: int, frame: Frame, outcome: Outcome
) -> dict[str, float]:
    """One formula's scores on the rows of `frame`, of which `outcome` holds the truth."""
    candidate = front.candidates[row]
    output = Formula(candidate.expression).evaluate(frame)
    return _scores(model, front, output, candidate.threshold, outcome)


def scored_front(model: Model, trials: Sequence[Trial]) -> pd.DataFrame:
    """`front_`, with held-out scores.

    Cross-validation scores the way of choosing a formula, so only chosen rows get its scores.
    """
    table = pd.DataFrame(front_rows(model))
    if not trials:
        return table
    outcome = held_out_outcome(trials)
    if trials[0].model is model:
        frame = frame_for(model, trials[0].held_out.X)
        records = [
            candidate_scores(model, front, row, frame, outcome)
            for front in model.fronts
            for row in range(len(front.candidates))
        ]
        scores = pd.DataFrame(records)
    else:
        records = [
            _out_of_fold_scores(model, at, trials, outcome) for at in range(len(model.fronts))
        ]
        scores = pd.DataFrame(records, table.index[table["chosen"]])
    scores = scores.astype({"undefined_rows": "Int64"}).add_prefix("held_out_")
    formulas = table.pop("formula")
    return table.join(scores).assign(formula=formulas)


def _out_of_fold_scores(
    model: Model, at: int, trials: Sequence[Trial], outcome: Outcome
) -> dict[str, float]:
    front = model.fronts[at]
    scores = _scores(model, front, outcome.outputs[at], 0.0, outcome)
    if not model.classes:
        return scores
    margins = [
        Formula(best.expression).evaluate(frame_for(trial.model, trial.held_out.X)) - best.threshold
        for trial in trials
        for best in [trial.model.fronts[at].best]
    ]
    return _scores(model, front, np.concatenate(margins), 0.0, outcome) | {"auc": scores["auc"]}


def _scores(
    model: Model, front: Front, output: np.ndarray, threshold: float, outcome: Outcome
) -> dict[str, float]:
    truth = outcome.truth == front.positive if model.classes else outcome.truth
    scores = held_out_scores(output, truth, outcome.weights, threshold)
    return scores | {"undefined_rows": int((~np.isfinite(output)).sum())}
