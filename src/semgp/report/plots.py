"""Plots of a fitted estimator. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from sklearn.metrics import precision_recall_curve, roc_curve

from semgp.data.rows import Rows
from semgp.errors import SemgpError, unknown
from semgp.expressions.expression import Feature
from semgp.expressions.syntax import visible
from semgp.model.model import Model
from semgp.model.scoring import Outcome, frame_for, outcome_of
from semgp.report.curves import curve_features, curve_of, spans_decades
from semgp.report.effects import Effect, effect_of
from semgp.report.estimates import TITLES, Sample
from semgp.report.rows import model_of, ranks_of, some_of

_MOST_DOTS, _MOST_ERROR_BARS = 1500, 300
_FEWEST_BINS, _MOST_BINS, _RARE_ROWS_PER_BIN = 3, 10, 8
_GUIDE: dict[str, Any] = {"color": "0.6", "linewidth": 0.8, "linestyle": "--", "zorder": 0}
_RUG: dict[str, Any] = {"color": "0.3", "alpha": 0.4, "markersize": 6}
_CROWDED = {"markersize": 2, "alpha": 0.4}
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


def plot_curve(
    estimator: Any,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    column: str | None = None,
    sigma: Any = None,
) -> Axes:
    """The formula and its close rivals along a column, over the points with error bars `sigma`.

    Any other columns are held at a typical row, and each point keeps its distance from the curve.
    """
    model = _outcome(estimator, Rows(X, y, sigma=sigma), "regression")[0]
    features = {each.column: each for each in curve_features(model, frame_for(model, X))}
    if not features:
        raise SemgpError("a curve needs a column of numbers or dates")
    if column is not None and column not in features:
        raise unknown("numeric column of the formula", column, features)
    feature = features[column or next(iter(features))]
    return draw_curve(model, [Rows(X, y, sigma=sigma)], feature, _axes(ax))


def plot_fit(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Predicted against actual values."""
    return draw_fit(*_outcome(estimator, Rows(X, y), "regression"), _axes(ax))


def plot_residuals(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Actual minus predicted values, against predicted ones."""
    return draw_residuals(*_outcome(estimator, Rows(X, y), "regression"), _axes(ax))


def plot_roc(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """A ROC curve per formula, with a dot at the model's own decision."""
    return draw_roc(*_outcome(estimator, Rows(X, y), "classification"), _axes(ax))


def plot_precision_recall(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """A precision-recall curve per formula, with a dot at the model's own decision."""
    return draw_precision_recall(*_outcome(estimator, Rows(X, y), "classification"), _axes(ax))


def plot_confusion(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Counts by actual and predicted class, shaded by their share of the actual class."""
    return draw_confusion(*_outcome(estimator, Rows(X, y), "classification"), _axes(ax))


def plot_calibration(estimator: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """How often a class occurs against its predicted probability, with 95% intervals."""
    return draw_calibration(*_outcome(estimator, Rows(X, y), "classification"), _axes(ax))


def plot_effect(estimator: Any, X: Any, column: str, ax: Axes | None = None) -> Axes:
    """The mean prediction or probability on rows of X, as `column` alone is changed."""
    model = model_of(estimator)
    return draw_effect(model, effect_of(model, frame_for(model, X), column), _axes(ax))


def draw_curve(model: Model, parts: list[Rows], feature: Feature, ax: Axes) -> Axes:
    """`parts` are the training rows, and perhaps the held-out ones."""
    curve = curve_of(
        model, parts, feature, _MOST_DOTS if parts[0].sigma is None else _MOST_ERROR_BARS
    )
    ax.plot(curve.stops, curve.lines[0], color="black", linewidth=1.2, zorder=3)
    names = ["training", "held out"] if len(parts) > 1 else [None]
    for place, (x, y, sigma) in enumerate(curve.points):
        style: dict[str, Any] = {"markersize": 4, "alpha": 0.8} if len(x) < 100 else _CROWDED
        ax.errorbar(
            x, y, sigma, fmt="o", elinewidth=0.8, color=f"C{place}", label=names[place], **style
        )
    x, y = (np.concatenate([each[axis] for each in curve.points]) for axis in (0, 1))
    for values, set_scale, axis in (x, ax.set_xscale, ax.xaxis), (y, ax.set_yscale, ax.yaxis):
        if spans_decades(values):
            set_scale("log")
            axis.set_major_formatter("{x:g}")  # the default needs maths, which pages turn off
    if np.isfinite(y).any():  # a pole between the points must not flatten them
        low, high = ax.get_ylim()
        reach = np.ptp(y[np.isfinite(y)]) or np.inf
        ax.set_ylim(max(low, np.nanmin(y) - reach), min(high, np.nanmax(y) + reach))
    if curve.band is not None:
        bottom, top = ax.get_ylim()
        shade: dict[str, Any] = {"color": "0.5", "alpha": 0.18, "linewidth": 0, "gid": "band"}
        ax.fill_between(curve.stops, *curve.band.T, label="95% of new points", **shade)
        if ax.get_yscale() == "linear" and np.isfinite(curve.band).any():
            room = (top - bottom) / 4
            ax.set_ylim(
                np.clip(np.nanmin(curve.band), bottom - room, bottom),
                np.clip(np.nanmax(curve.band), top, top + room),
            )
    for place, line in enumerate(curve.lines[1:]):
        ax.plot(curve.stops, line, **_GUIDE, label=None if place else "close rivals")
    if ax.get_legend_handles_labels()[1]:
        ax.legend(fontsize="x-small")
    _mark_dates(ax, curve.stops)
    target = _short(model.target, 22) + ", adjusted" if curve.is_adjusted else _short(model.target)
    return _labelled(ax, _short(feature.column), target)


def draw_fit(model: Model, outcome: Outcome, ax: Axes) -> Axes:
    rows = some_of(len(outcome.truth), _MOST_DOTS)
    ax.plot(outcome.truth[rows], outcome.predicted[rows], ".", alpha=0.5)
    ends = [outcome.truth[rows].min(), outcome.truth[rows].max()]
    ax.plot(ends, ends, **_GUIDE)
    return _labelled(ax, f"actual {_short(model.target)}", "predicted")


def draw_residuals(model: Model, outcome: Outcome, ax: Axes) -> Axes:
    rows = some_of(len(outcome.truth), _MOST_DOTS)
    ax.plot(outcome.predicted[rows], (outcome.truth - outcome.predicted)[rows], ".", alpha=0.5)
    ax.axhline(0, **_GUIDE)
    return _labelled(ax, f"predicted {_short(model.target)}", "actual − predicted")


def draw_roc(model: Model, outcome: Outcome, ax: Axes) -> Axes:
    _draw_thresholds(model, outcome, ax, is_roc=True)
    ax.plot([0, 1], [0, 1], **_GUIDE)
    return _labelled(ax, "1 − specificity", "sensitivity")


def draw_precision_recall(model: Model, outcome: Outcome, ax: Axes) -> Axes:
    _draw_thresholds(model, outcome, ax, is_roc=False)
    return _labelled(ax, "sensitivity (recall)", "precision")


def draw_confusion(model: Model, outcome: Outcome, ax: Axes) -> Axes:
    names = [_short(label, 12) for label in model.classes]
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


def draw_calibration(model: Model, outcome: Outcome, ax: Axes) -> Axes:
    assert outcome.probabilities is not None
    sample, lines = Sample(outcome), []
    known = outcome.defined & (sample.weights > 0)
    for place, front in enumerate(model.fronts):
        chances, actual = outcome.probabilities[:, front.positive], outcome.truth == front.positive
        rare = min(len(np.unique(sample.groups[rows])) for rows in (actual, ~actual))
        count = np.clip(rare // _RARE_ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS)
        bins = np.searchsorted(_bin_edges(chances[known], count), chances)
        members = [known & (bins == each) for each in np.unique(bins[known])]
        x = [np.average(chances[rows], weights=sample.weights[rows]) for rows in members]
        shares, lows, highs = np.reshape(
            [sample.share(actual, rows) for rows in members], (-1, 3)
        ).T
        lines += ax.plot(x, shares, "o-", markersize=4, color=f"C{place}")
        ax.vlines(x, lows, highs, color=f"C{place}", linewidth=0.8, alpha=0.6)
    top = min(1.0, max(ax.get_xlim()[1], ax.get_ylim()[1]))  # a rare class needs only the corner
    ax.plot([0, top], [0, top], **_GUIDE)
    _name_classes(ax, model, lines)
    return _labelled(ax, "predicted probability", "observed share")


def draw_effect(model: Model, effect: Effect, ax: Axes) -> Axes:
    if isinstance(effect.stops, list):
        names = [_short(stop, 12) for stop in effect.stops]
        lines = ax.plot(effect.means, "o")
        ax.set_xticks(range(len(names)), names, parse_math=False, **_slant(names))
        ax.set_xlim(-0.5, len(names) - 0.5)
    else:
        lines = ax.plot(effect.stops, effect.means, "o-" if len(effect.stops) < 8 else "-")
        edge = ax.get_xaxis_transform()
        ax.plot(effect.rug, np.full(len(effect.rug), 0.02), "|", transform=edge, **_RUG)
        _mark_dates(ax, effect.stops)
    _name_classes(ax, model, lines)
    meaning = f"mean {_short(model.target)}"
    if model.classes:
        positive = _short(model.classes[model.fronts[0].positive], 16)
        meaning = f"probability of {positive}" if len(model.fronts) == 1 else "probability"
    return _labelled(ax, _short(effect.column), meaning)


def _draw_thresholds(model: Model, outcome: Outcome, ax: Axes, is_roc: bool) -> None:
    sample, lines = Sample(outcome), []
    for place, (front, output) in enumerate(zip(model.fronts, outcome.outputs, strict=True)):
        actual, called = outcome.truth == front.positive, outcome.predicted == front.positive
        curve: Any = ([], [])
        if actual.any() and not actual.all():
            ranks, sensitivity = ranks_of(output, actual), sample.share(called, actual).value
            if is_roc:
                curve = roc_curve(actual, ranks, sample_weight=outcome.weights)[:2]
                dot = sample.share(called | ~outcome.defined, ~actual).value, sensitivity
            else:
                curve = precision_recall_curve(actual, ranks, sample_weight=outcome.weights)[1::-1]
                dot = sensitivity, sample.share(actual, called).value
            ax.plot(*dot, "o", color=f"C{place}")
        lines += ax.plot(*curve, color=f"C{place}", drawstyle="default" if is_roc else "steps-post")
    _name_classes(ax, model, lines)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def _outcome(estimator: Any, rows: Rows, task: str) -> tuple[Model, Outcome]:
    model = model_of(estimator)
    if model.task != task:
        raise SemgpError(f"this plot is for {task}, and the model is for {model.task}")
    return model, outcome_of(model, rows)


def _bin_edges(chances: np.ndarray, count: int) -> np.ndarray:
    """Doubtful rows count for more, or a rare class would have all its bins but one near 0."""
    if not len(chances):
        return chances
    doubt = np.sqrt(chances * (1 - chances)) + 1e-9
    return np.quantile(chances, np.arange(1, count) / count, weights=doubt, method="inverted_cdf")


def _mark_dates(ax: Axes, stops: np.ndarray) -> None:
    if stops.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))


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
