"""The figures of a study: those that all get, and each paper's Figures 1 and 2."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from semgp.expressions.syntax import visible
from semgp.studies.paper_2019 import families, merged_front
from semgp.studies.results import Results
from semgp.studies.statistics import MEASURES

_CURVES = {
    "best_loss": "Best training loss",
    "mean_size": "Mean program size",
    "semantic_diversity": "Semantic diversity",
}
_STILL_GOING = "Means over the runs that were still going; a solved run stops."
_MARKERS = "os^Dvx+*"
_PANEL = 2.9, 2.1  # inches


class Drawing(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure


def interval_figure(results: Results, measure: str) -> Drawing:
    summary = results.summary(measure)
    figure = Figure((max(6, min(12, 0.16 * len(summary))), 2.6 * len(results.settings) + 0.8))
    figure.set_layout_engine("constrained")
    problems = list(dict.fromkeys(summary["problem"]))
    axes = figure.subplots(len(results.settings), squeeze=False)[:, 0]
    for ax, setting in zip(axes, results.settings, strict=True):
        for place, method in enumerate(results.methods):
            rows = summary[(summary["setting"] == setting) & (summary["method"] == method)]
            offset = 0.7 * ((place + 0.5) / len(results.methods) - 0.5)
            x = [problems.index(problem) + offset for problem in rows["problem"]]
            ax.vlines(x, rows["low"], rows["high"], color=f"C{place}")
            ax.plot(x, rows["mean"], markersize=4, linestyle="", **_look(results, method))
        ax.set_xticks(range(len(problems)), list(map(visible, problems)))
        ax.set(xlim=(-0.5, len(problems) - 0.5), ylabel=measure)
        ax.set_title(visible(setting) if len(results.settings) > 1 else "")
    figure.legend(axes[0].lines, _names(results.methods), loc="outside upper center", ncols=4)
    title = f"{MEASURES[measure].title}, by problem"
    return Drawing(measure, title, "Means with 95% intervals.", figure)


def history_figures(results: Results) -> Iterator[Drawing]:
    setting = results.settings[-1]
    caption = _STILL_GOING + (f" Settings: {setting}." if len(results.settings) > 1 else "")
    for name, title in _CURVES.items():
        columns = min(4, len(results.problems))
        figure, axes = _grid(math.ceil(len(results.problems) / columns), columns)
        for ax, problem in zip(axes.flat, results.problems, strict=False):
            _plot_curves(ax, results, problem, setting, results.methods, name)
        for ax in axes.flat[len(results.problems) :]:
            ax.set_visible(False)
        _finish(figure, axes.flat[0], results.methods, "generation", name)
        yield Drawing(f"{name}_by_generation", f"{title}, by generation", caption, figure)


def figures_2013(results: Results) -> Iterator[Drawing]:
    shown = ("ant", "even-3", "even-4", "even-5", "nguyen-1", "nguyen-2", "nguyen-3")
    problems = [each for each in results.problems if each in shown] or results.problems
    for number, name, title, left_out in [
        (1, "nodes_evaluated", "nodes evaluated in each generation", ("gp",)),
        (2, "mean_trials", "trials for each crossover", ("gp", "sis")),
    ]:
        methods = [method for method in results.methods if method not in left_out]
        figure, axes = _grid(len(problems), len(results.settings))
        for (row, column), ax in np.ndenumerate(axes):
            setting = results.settings[column]
            _plot_curves(ax, results, problems[row], setting, methods, name)
            ax.set_title(visible(f"{problems[row]}, {setting}").replace("population_size", "size"))
        _finish(figure, axes.flat[0], methods, "generation", title)
        yield Drawing(f"figure_{number}", f"Figure {number}: {title}", _STILL_GOING, figure)


def figures_2019(results: Results) -> Iterator[Drawing]:
    grouped, setting = families(results), results.settings[0]
    problems = [each for each in results.problems if each in ("ion", "spect", "abal2")]
    if not grouped or not problems:
        return
    figure, axes = _grid(len(grouped), len(problems), height=2.8)
    for row, methods in zip(axes, grouped.values(), strict=True):
        for ax, problem in zip(row, problems, strict=True):
            for method in methods:
                front = merged_front(results, (problem, setting, method))
                _plot_points(ax, front, linewidth=0.7, **_look(results, method))
            ax.set_title(problem)
        row[0].legend(row[0].lines, _names(methods), loc="lower left")
    _finish(figure, None, [], "specificity", "sensitivity")
    caption = "The non-dominated test points of all runs together."
    yield Drawing("figure_1", "Figure 1: merged fronts", caption, figure)
    plain, *variants = next(iter(grouped.values()))
    if variants:
        yield _exclusive_figure(results, problems, plain, variants)


def _exclusive_figure(
    results: Results, problems: list[str], plain: str, variants: list[str]
) -> Drawing:
    def found(problem: str, method: str) -> set[tuple[float, ...]]:
        records = results.cells.get((problem, results.settings[0], method), [])
        return {tuple(point) for each in records for point in each["test_points"] or []}

    figure, axes = _grid(len(problems), len(variants), height=2.8)
    for (row, column), ax in np.ndenumerate(axes):
        labels = []
        for method, other in ((variants[column], plain), (plain, variants[column])):
            points = sorted(found(problems[row], method) - found(problems[row], other))
            look = _look(results, method) | {"linestyle": "", "rasterized": True}
            _plot_points(ax, np.reshape(points, (-1, 2)), **look)
            labels.append(f"{visible(method)} only: {len(points):,}")
        ax.legend(ax.lines, labels, loc="lower left", frameon=True)
        ax.set_title(problems[row])
    _finish(figure, None, [], "specificity", "sensitivity")
    caption = "Test points on the front of some run of one method, and of no run of the other."
    return Drawing("figure_2", "Figure 2: points found by one method alone", caption, figure)


def _names(methods: Sequence[str]) -> list[str]:
    return list(map(visible, methods))


def _look(results: Results, method: str) -> dict[str, Any]:
    place = results.methods.index(method)
    return {"color": f"C{place}", "marker": _MARKERS[place % len(_MARKERS)]}


def _plot_points(ax: Any, points: np.ndarray, **look: Any) -> None:
    ax.plot(points[:, 1], points[:, 0], markersize=3.5, markerfacecolor="none", **look)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def _plot_curves(
    ax: Any, results: Results, problem: str, setting: str, methods: Sequence[str], name: str
) -> None:
    for method in methods:
        curve = results.curve((problem, setting, method), name)
        ax.plot(curve.index, curve.to_numpy(), color=_look(results, method)["color"])
    ax.set_title(visible(problem))
    ax.locator_params(nbins=4)
    ax.ticklabel_format(scilimits=(-3, 4), useOffset=False)


def _grid(rows: int, columns: int, height: float = _PANEL[1]) -> tuple[Figure, Any]:
    # Margins in inches, since an automatic layout takes seconds over this many panels.
    width, height = _PANEL[0] * columns + 1.2, height * rows + 1.2
    margins = {"left": 0.9 / width, "right": 1 - 0.3 / width, "wspace": 0.25, "hspace": 0.4}
    margins |= {"bottom": 0.6 / height, "top": 1 - 0.8 / height}
    figure = Figure((width, height))
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins)


def _finish(figure: Figure, ax: Any, methods: Sequence[str], x: str, y: str) -> None:
    figure.supxlabel(x, fontsize="medium", y=0.1 / figure.get_figheight())
    figure.supylabel(y, fontsize="medium")
    if methods:
        figure.legend(ax.lines, _names(methods), loc="upper center", ncols=4)
