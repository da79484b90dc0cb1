"""Figures 1 and 2 of each paper, from a study's own runs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from semgp.expressions.syntax import visible
from semgp.report.panels import Drawing, finish, grid, legend_names, look_of, plot_curves
from semgp.studies.paper_2019 import families, merged_front
from semgp.studies.results import Results

_STILL_GOING = "Medians and their 95% intervals, over the runs that were still going."


def figures_2013(results: Results) -> Iterator[Drawing]:
    shown = ("ant", "even-3", "even-4", "even-5", "nguyen-1", "nguyen-2", "nguyen-3")
    problems = [each for each in results.problems if each in shown] or results.problems
    for number, name, title, left_out in [
        (1, "nodes_evaluated", "nodes evaluated in each generation", ("gp",)),
        (2, "mean_trials", "trials for each crossover", ("gp", "sis")),
    ]:
        methods = [method for method in results.methods if method not in left_out]
        figure, axes = grid(len(problems), len(results.settings))
        for (row, column), ax in np.ndenumerate(axes):
            setting = results.settings[column]
            plot_curves(ax, results, problems[row], setting, methods, name)
            ax.set_title(visible(f"{problems[row]}, {setting}").replace("population_size", "size"))
        finish(figure, axes.flat[0], methods, "generation", title)
        yield Drawing(f"figure_{number}", f"Figure {number}: {title}", _STILL_GOING, figure)


def figures_2019(results: Results) -> Iterator[Drawing]:
    grouped, setting = families(results), results.settings[0]
    problems = [each for each in results.problems if each in ("ion", "spect", "abal2")]
    if not grouped or not problems:
        return
    figure, axes = grid(len(grouped), len(problems), height=2.8)
    for row, methods in zip(axes, grouped.values(), strict=True):
        for ax, problem in zip(row, problems, strict=True):
            for method in methods:
                front = merged_front(results, (problem, setting, method))
                _plot_points(ax, front, linewidth=0.7, **look_of(results, method))
            ax.set_title(problem)
        row[0].legend(row[0].lines, legend_names(methods), loc="lower left")
    finish(figure, None, [], "specificity", "sensitivity")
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

    figure, axes = grid(len(problems), len(variants), height=2.8)
    for (row, column), ax in np.ndenumerate(axes):
        labels = []
        for method, other in ((variants[column], plain), (plain, variants[column])):
            points = sorted(found(problems[row], method) - found(problems[row], other))
            look = look_of(results, method) | {"linestyle": "", "rasterized": True}
            _plot_points(ax, np.reshape(points, (-1, 2)), **look)
            labels.append(f"{visible(method)} only: {len(points):,}")
        ax.legend(ax.lines, labels, loc="lower left", frameon=True)
        ax.set_title(problems[row])
    finish(figure, None, [], "specificity", "sensitivity")
    caption = "Test points on the front of some run of one method, and of no run of the other."
    return Drawing("figure_2", "Figure 2: points found by one method alone", caption, figure)


def _plot_points(ax: Any, points: np.ndarray, **look: Any) -> None:
    ax.plot(points[:, 1], points[:, 0], **look)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
