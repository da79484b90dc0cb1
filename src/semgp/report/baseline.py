"""The linear model that a formula has to beat."""

import warnings

import numpy as np
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression

from semgp.data.features import choose_features
from semgp.data.screening import screen_categories
from semgp.model.model import Model
from semgp.model.scoring import Outcome, Trial, encode_target, frame_for
from semgp.report.rows import some_of

# It is fitted on a sample of a larger table, to keep the report quick.
_MOST_CELLS = 1_000_000


def linear_baseline(trial: Trial) -> tuple[Outcome, str]:
    """Its outcome on the held-out rows, and a phrase that describes it."""
    model = trial.model
    training, scored = (frame_for(model, each.X) for each in trial[1:])
    y = encode_target(model, trial.training.y, training.rows)
    truth = encode_target(model, trial.held_out.y, scored.rows)
    choice = choose_features(training)
    screen_categories(
        choice, training, [y == each for each in set(y)] if model.classes else [y], None
    )
    features = [each for each in choice.features if each.column in model.columns]
    rows, weights = _sample(
        model, y, trial.training.weights, max(1000, _MOST_CELLS // len(features))
    )
    X = training.take(rows).matrix(features).astype(float)
    centres = X.mean(axis=0)
    units = np.ptp(X, axis=0) + (np.ptp(X, axis=0) == 0)  # so that no square overflows
    spreads = ((X - centres) / units).std(axis=0)
    units *= spreads + (spreads == 0)
    linear = LogisticRegression() if model.classes else LinearRegression()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        linear.fit((X - centres) / units, y[rows], weights)
    outputs = np.tile(np.reshape(linear.intercept_, (-1, 1)), scored.rows)
    for feature, centre, unit, slopes in zip(
        features, centres, units, np.atleast_2d(linear.coef_).T, strict=True
    ):
        # A gap that training never had counts as the mean.
        outputs += np.outer(slopes, np.nan_to_num((scored.read(feature) - centre) / unit))
    name = "logistic regression" if model.classes else "least squares"
    name += " with balanced class weights" if len(model.classes) == 2 else ""
    name += f", on all {len(features):,} usable features"
    name += f" of {len(rows):,} sampled rows" if len(rows) < len(y) else ""
    if not model.classes:
        return Outcome(truth, [outputs[0]], outputs[0]), name
    if len(outputs) == 1:
        outputs = np.vstack([-outputs, outputs])
    by_class = np.zeros((len(model.classes), scored.rows))
    by_class[linear.classes_] = log_softmax(outputs, axis=0)
    ordered = [by_class[front.positive] for front in model.fronts]
    return Outcome(truth, ordered, linear.classes_[outputs.argmax(axis=0)]), name


def _sample(
    model: Model, y: np.ndarray, weights: np.ndarray | None, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of every class, weighted as the formula's own decision weighs the classes."""
    weights = np.ones(len(y)) if weights is None else weights
    classes = np.where(weights > 0, y if model.classes else 0, -1)
    groups = [np.flatnonzero(classes == each) for each in np.unique(classes[classes >= 0])]
    each_most = len(y) if len(y) <= most else max(1, most // len(groups))
    samples = [group[some_of(len(group), each_most)] for group in groups]
    totals = [1 if len(model.classes) == 2 else weights[group].sum() for group in groups]
    shares = np.concatenate(
        [
            total * weights[rows] / weights[rows].sum()
            for total, rows in zip(totals, samples, strict=True)
        ]
    )
    return np.concatenate(samples), shares / shares.mean()
