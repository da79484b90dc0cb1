"""What a study's figures share: a grid of panels, and each method's look."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from semgp.expressions.syntax import visible
from semgp.studies.results import Results
from semgp.studies.statistics import median_interval

# A method differs from the others in all three, so that a figure can be printed in grey.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9", "#777777"
_DASHES = "-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1))
_MARKERS = "os^Dvx+*P"
_PANEL = 2.9, 2.1  # inches
_MARKS_PER_LINE = 5


class Drawing(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure


def legend_names(methods: Sequence[str]) -> list[str]:
    return list(map(visible, methods))


def look_of(results: Results, method: str) -> dict[str, Any]:
    place = results.methods.index(method)
    choices = {"color": _COLOURS, "linestyle": _DASHES, "marker": _MARKERS}
    look = {name: each[place % len(each)] for name, each in choices.items()}
    return look | {"markersize": 4, "markerfacecolor": "none"}


def plot_curves(
    ax: Any, results: Results, problem: str, setting: str, methods: Sequence[str], name: str
) -> None:
    """The median over runs, in a band of its 95% interval."""
    drawn = []
    for place, method in enumerate(methods):
        runs, look = results.curves((problem, setting, method), name), look_of(results, method)
        rows = [
            (at, row[~np.isnan(row)]) for at, row in zip(runs.index, runs.to_numpy(), strict=True)
        ]
        points = [(at, np.median(row), *median_interval(row)) for at, row in rows if len(row)]
        x, middle, low, high = np.reshape(points, (-1, 4)).T
        every = max(1, len(x) // _MARKS_PER_LINE)
        ax.plot(x, middle, linewidth=1.1, markevery=(place % every, every), **look)
        ax.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
        drawn += middle.tolist()
    ax.set_title(visible(problem))
    ax.locator_params(nbins=4)
    ax.ticklabel_format(scilimits=(-3, 4), useOffset=False)
    use_logarithms_if_wide(ax, np.array(drawn))


def use_logarithms_if_wide(ax: Any, values: np.ndarray) -> None:
    positive = values[np.isfinite(values) & (values > 0)]
    if len(positive) and not (values <= 0).any() and positive.max() > 30 * positive.min():
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("")


def grid(rows: int, columns: int, height: float = _PANEL[1]) -> tuple[Figure, Any]:
    # Margins in inches, since an automatic layout takes seconds over this many panels.
    width, height = _PANEL[0] * columns + 1.2, height * rows + 1.2
    margins = {"left": 0.9 / width, "right": 1 - 0.3 / width, "wspace": 0.25, "hspace": 0.4}
    margins |= {"bottom": 0.6 / height, "top": 1 - 0.8 / height}
    figure = Figure((width, height))
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins)


def finish(figure: Figure, ax: Any, methods: Sequence[str], x: str, y: str) -> None:
    figure.supxlabel(x, fontsize="medium", y=0.1 / figure.get_figheight())
    figure.supylabel(y, fontsize="medium")
    if methods:
        figure.legend(ax.lines[: len(methods)], legend_names(methods), loc="upper center", ncols=4)
