"""The figures that every study gets."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from semgp.expressions.syntax import visible
from semgp.report.panels import (
    Drawing,
    finish,
    grid,
    legend_names,
    look_of,
    plot_curves,
    use_logarithms_if_wide,
)
from semgp.studies.results import Results

_CURVES = {
    "best_loss": "Best training loss",
    "test_loss": "Held-out loss of the best program",
    "mean_size": "Mean program size",
    "semantic_diversity": "Semantic diversity",
}
_NOT_DRAWN = "generation", "nodes_evaluated", "mean_trials"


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
            ax.vlines(x, rows["low"], rows["high"], color=look_of(results, method)["color"])
            ax.plot(x, rows["mean"], **look_of(results, method) | {"linestyle": ""})
        ax.set_xticks(range(len(problems)), list(map(visible, problems)))
        ax.set(xlim=(-0.5, len(problems) - 0.5), ylabel=measure)
        ax.set_title(visible(setting) if len(results.settings) > 1 else "")
    figure.legend(axes[0].lines, legend_names(results.methods), loc="outside upper center", ncols=4)
    title = f"{results.measure(measure).title}, by problem"
    return Drawing(measure, title, "Means with 95% intervals.", figure)


def _panels(problems: Sequence[str]) -> tuple[Figure, list[Any]]:
    columns = min(4, len(problems))
    figure, axes = grid(math.ceil(len(problems) / columns), columns)
    for ax in axes.flat[len(problems) :]:
        ax.set_visible(False)
    return figure, list(axes.flat[: len(problems)])


def _last_setting(results: Results) -> tuple[str, str]:
    """The settings that a figure shows, and a sentence that says so."""
    setting = results.settings[-1]
    return setting, f" Settings: {setting}." if len(results.settings) > 1 else ""


def final_figure(results: Results, measure: str) -> Drawing:
    (setting, remark), samples = _last_setting(results), results.samples(measure)
    problems = list(dict.fromkeys(problem for problem, _, _ in samples))
    (figure, axes), rng = _panels(problems), np.random.default_rng(0)
    for ax, problem in zip(axes, problems, strict=True):
        runs = [
            np.array(list(samples.get((problem, setting, x), {}).values())) for x in results.methods
        ]
        finite = [each[np.isfinite(each)] for each in runs]
        for place, (method, values) in enumerate(zip(results.methods, finite, strict=True)):
            look = look_of(results, method) | {"linestyle": "", "markersize": 3, "alpha": 0.6}
            ax.plot(place + 1 + rng.uniform(-0.2, 0.2, len(values)), values, **look)
        ax.boxplot(
            finite, showfliers=False, widths=0.6, medianprops={"color": "black", "linewidth": 1.5}
        )
        counts = (len(every) - len(shown) for every, shown in zip(runs, finite, strict=True))
        ax.set_xticks(
            range(1, len(runs) + 1), [f"{count} inf" if count else "" for count in counts]
        )
        ax.set_title(visible(problem))
        use_logarithms_if_wide(ax, np.concatenate(finite))
    finish(figure, axes[0], results.methods, "", measure)
    caption = f"A point for each run, with the median and the quartiles.{remark}"
    return Drawing(
        f"{measure}_final", f"{results.measure(measure).title} of each run", caption, figure
    )


def history_figures(results: Results) -> Iterator[Drawing]:
    setting, remark = _last_setting(results)
    caption = f"Medians and their 95% intervals. A run that has ended keeps its last value.{remark}"
    shown: dict[str, dict[str, None]] = {}  # the problems that have each curve
    for (problem, own_setting, _), records in results.cells.items():
        for name in records[0]["curves"] if own_setting == setting else ():
            shown.setdefault(name, {})[problem] = None
    for name in (each for each in shown if each not in _NOT_DRAWN):
        figure, axes = _panels(problems := list(shown[name]))
        for ax, problem in zip(axes, problems, strict=True):
            plot_curves(ax, results, problem, setting, results.methods, name)
        finish(figure, axes[0], results.methods, "generation", visible(name))
        stem, title = re.sub(r"\W", "_", name)[:60], _CURVES.get(name, name)
        yield Drawing(f"{stem}_by_generation", f"{title}, by generation", caption, figure)
