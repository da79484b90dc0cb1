"""The critical-difference diagram of Demšar (2006)."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from semgp.expressions.syntax import visible
from semgp.report.panels import Drawing
from semgp.studies.results import Results
from semgp.studies.statistics import LEVEL, critical_difference


def alike_groups(ranks: list[float], difference: float) -> list[tuple[int, int]]:
    """The first and last place of each longest run of sorted ranks within `difference`."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(at for at, other in enumerate(ranks) if other - rank < difference)
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups


def critical_difference_figures(results: Results, measure: str) -> Iterator[Drawing]:
    """One, if there are at least two methods and two problems."""
    table, p = results.problem_ranks(measure), results.ranks(measure)[1]
    if min(table.shape) < 2:
        return
    means, count = table.mean().sort_values(kind="stable"), table.shape[1]
    ranks, difference = means.tolist(), critical_difference(count, len(table))
    is_doubtful = p is not None and p >= LEVEL  # then no pair may be called different
    groups, left = alike_groups(ranks, count if is_doubtful else difference), (count + 1) // 2
    figure = Figure((6, 1.3 + 0.22 * (left + len(groups) / 2)), layout="constrained")
    ax, edge = figure.subplots(), 0.08 * (count - 1)
    for place, (name, rank) in enumerate(means.items()):
        is_left = place < left
        depth = 1 + len(groups) / 2 + (place if is_left else count - 1 - place)
        end = 1 - edge if is_left else count + edge
        ax.plot([rank, rank, end], [0, depth, depth], color="black", linewidth=0.8)
        label = f" {visible(str(name))} ({rank:.2f}) "
        ax.text(end, depth, label, ha="right" if is_left else "left", va="center")
    for level, (first, last) in enumerate(groups, 1):
        ax.plot([ranks[first], ranks[last]], [level / 2] * 2, color="black", linewidth=3.5)
    ax.set(xticks=range(1, count + 1), yticks=[], ylim=(left + len(groups) / 2 + 0.5, 0))
    ax.set_xlim(1 - edge, count + edge)
    ax.xaxis.tick_top()
    ax.spines[:].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, count))
    ax.set_title(f"Mean rank; the critical difference is {difference:.2f}")
    caption = (
        f"Over {len(table)} problems, with 1 the best. A bar joins methods that Nemenyi's test "
        "cannot tell apart at the 5% level."
    )
    caption += "" if p is None else f" Friedman's test: p = {p:.2g}."
    title = f"{results.measure(measure).title}, ranked"
    yield Drawing(f"{measure}_critical_difference", title, caption, figure)
