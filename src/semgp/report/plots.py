"""Plots of a fitted estimator. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from sklearn.metrics import precision_recall_curve, roc_curve

from semgp.errors import SemgpError
from semgp.expressions.syntax import visible
from semgp.model.model import Model
from semgp.report.effects import Effect, effect_of
from semgp.report.estimates import TITLES
from semgp.report.rows import Outcome, frame_for, model_of, outcome_of, ranks_of, some_of

_MOST_DOTS = 1500
_GUIDE: dict[str, Any] = {"color": "0.6", "linewidth": 0.8, "linestyle": "--", "zorder": 0}
_RING: dict[str, Any] = {"s": 160, "facecolors": "none", "edgecolors": "black"}


def plot_front(estimator: Any, ax: Axes | None = None) -> Axes:
    """Every formula of the front by its training scores, with a ring round the chosen one."""
    model, ax = model_of(estimator), _axes(ax)
    names = ("size", "auc" if model.classes else "rmse")
    if model.fronts[0].trade_off == "rates":
        names = ("sensitivity", "specificity")
    dots: list[Any] = []
    for front in model.fronts:
        scores = [{"size": len(each.expression), **each.scores} for each in front.candidates]
        x, y = (np.array([each[name] for each in scores]) for name in names)
        ax.scatter(x[front.chosen], y[front.chosen], **_RING)
        dots.append(ax.scatter(x, y, s=36, gid=f"front-{len(dots)}", color=f"C{len(dots)}"))
    _name_classes(ax, model, dots)
    if names[0] == "size":
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    x_name, y_name = (TITLES.get(name, name) for name in names)
    return _labelled(ax, x_name, f"{y_name} on training rows")


def plot_fit(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Predicted against actual values."""
    model, outcome = _outcome(estimator, X, y, "regression")
    ax, rows = _axes(ax), some_of(len(outcome.truth), _MOST_DOTS)
    ax.plot(outcome.truth[rows], outcome.predicted[rows], ".", alpha=0.5)
    ends = [outcome.truth[rows].min(), outcome.truth[rows].max()]
    ax.plot(ends, ends, **_GUIDE)
    return _labelled(ax, f"actual {_short(model.target)}", "predicted")


def plot_residuals(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Actual minus predicted values, against predicted ones."""
    model, outcome = _outcome(estimator, X, y, "regression")
    ax, rows = _axes(ax), some_of(len(outcome.truth), _MOST_DOTS)
    ax.plot(outcome.predicted[rows], (outcome.truth - outcome.predicted)[rows], ".", alpha=0.5)
    ax.axhline(0, **_GUIDE)
    return _labelled(ax, f"predicted {_short(model.target)}", "actual − predicted")


def plot_roc(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """A ROC curve per formula, with a dot at the model's own decision."""
    ax = _plot_thresholds(estimator, X, y, ax, is_roc=True)
    ax.plot([0, 1], [0, 1], **_GUIDE)
    return _labelled(ax, "1 − specificity", "sensitivity")


def plot_precision_recall(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """A precision-recall curve per formula, with a dot at the model's own decision."""
    ax = _plot_thresholds(estimator, X, y, ax, is_roc=False)
    return _labelled(ax, "sensitivity (recall)", "precision")


def plot_confusion(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Counts by actual and predicted class, shaded by their share of the actual class."""
    model, outcome = _outcome(estimator, X, y, "classification")
    ax, names = _axes(ax), [_short(label, 12) for label in model.classes]
    columns = names if outcome.defined.all() else [*names, "undefined"]
    counts = np.zeros((len(names), len(columns)), int)
    np.add.at(counts, (outcome.truth, outcome.predicted), 1)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts >= (len(names) > 6)):
        colour = "white" if shares[row, column] > 0.6 else "black"
        place = column + 0.5, row + 0.5
        ax.text(*place, f"{counts[row, column]:,}", ha="center", va="center", color=colour)
    ax.set_xticks(np.arange(len(columns)) + 0.5, columns, parse_math=False, **_slant(columns))
    ax.set_yticks(np.arange(len(names)) + 0.5, names, parse_math=False)
    ax.set_ylim(len(names), 0)
    return _labelled(ax, "predicted", "actual")


def plot_effect(estimator: Any, X: Any, column: str, ax: Axes | None = None) -> Axes:
    """The mean prediction or probability on rows of X, as `column` alone is changed."""
    model = model_of(estimator)
    return draw_effect(model, effect_of(model, frame_for(model, X), column), _axes(ax))


def draw_effect(model: Model, effect: Effect, ax: Axes) -> Axes:
    if isinstance(effect.stops, list):
        names = [_short(stop, 12) for stop in effect.stops]
        lines = ax.plot(effect.means, "o")
        ax.set_xticks(range(len(names)), names, parse_math=False, **_slant(names))
        ax.set_xlim(-0.5, len(names) - 0.5)
    else:
        lines = ax.plot(effect.stops, effect.means, "o-" if len(effect.stops) < 8 else "-")
        if effect.stops.dtype.kind == "M":
            ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    _name_classes(ax, model, lines)
    meaning = f"mean {_short(model.target)}"
    if model.classes:
        positive = _short(model.classes[model.fronts[0].positive], 16)
        meaning = f"probability of {positive}" if len(model.fronts) == 1 else "probability"
    return _labelled(ax, _short(effect.column), meaning)


def _plot_thresholds(estimator: Any, X: Any, y: Any, ax: Axes | None, is_roc: bool) -> Axes:
    model, outcome = _outcome(estimator, X, y, "classification")
    ax, lines = _axes(ax), []
    for place, (front, output) in enumerate(zip(model.fronts, outcome.outputs, strict=True)):
        actual, called = outcome.truth == front.positive, outcome.predicted == front.positive
        curve: Any = ([], [])
        if actual.any() and not actual.all():
            ranks, sensitivity = ranks_of(output, actual), called[actual].mean()
            if is_roc:
                curve = roc_curve(actual, ranks)[:2]
                dot = (called | ~outcome.defined)[~actual].mean(), sensitivity
            else:
                curve = precision_recall_curve(actual, ranks)[1::-1]
                dot = sensitivity, actual[called].mean() if called.any() else np.nan
            ax.plot(*dot, "o", color=f"C{place}")
        lines += ax.plot(*curve, color=f"C{place}", drawstyle="default" if is_roc else "steps-post")
    _name_classes(ax, model, lines)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _outcome(estimator: Any, X: Any, y: Any, task: str) -> tuple[Model, Outcome]:
    model = model_of(estimator)
    if model.task != task:
        raise SemgpError(f"this plot is for {task}, and the model is for {model.task}")
    return model, outcome_of(model, X, y)


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots()[1]


def _short(name: object, most: int = 32) -> str:
    text = visible(str(name))
    return text if len(text) <= most else text[: most - 1] + "…"


def _slant(names: list[str]) -> dict[str, Any]:
    return {"rotation": 35, "ha": "right"} if len(names) * max(map(len, names)) > 30 else {}


def _labelled(ax: Axes, x: str, y: str) -> Axes:
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax


def _name_classes(ax: Axes, model: Model, artists: list[Any]) -> None:
    if len(model.fronts) > 1:
        legend = ax.legend(
            artists,
            [_short(label, 16) for label in model.classes],
            fontsize="x-small",
            frameon=True,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
