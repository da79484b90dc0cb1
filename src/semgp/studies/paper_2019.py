"""Tables 4 and 5 of the 2019 paper, beside a study's own results."""

from collections.abc import Iterator

import numpy as np

from semgp.pareto.areas import best_points, paper_hypervolume
from semgp.studies.published import published
from semgp.studies.results import Cell, Results
from semgp.studies.tables import Table, mark

_TABLE_NUMBERS = {"nsga2": 4, "spea2": 5}
_MEASURES = ("paper_hypervolume", "holdout_area")


def families(results: Results) -> dict[str, list[str]]:
    """Each plain method with its variants. A method of one's own joins the first family."""
    plain = [name for name in _TABLE_NUMBERS if name in results.methods]
    grouped = {name: [name] for name in plain}
    for method in results.methods:
        if plain and method not in plain:
            grouped[next((each for each in plain if method.startswith(each)), plain[0])].append(
                method
            )
    return grouped


def merged_front(results: Results, cell: Cell) -> np.ndarray:
    """The paper's "Pareto optimal front": the best test points of all the runs together."""
    points = [point for each in results.cells.get(cell, []) for point in each["test_points"] or []]
    return best_points(np.array(points)) if points else np.empty((0, 2))


def tables(results: Results) -> Iterator[Table]:
    for plain, methods in families(results).items():
        yield _hypervolume_table(results, plain, methods)


def _hypervolume_table(results: Results, plain: str, methods: list[str]) -> Table:
    paper = published("2019").set_index(["problem", "method"])
    ours: dict[Cell, list[str]] = {}
    for measure in _MEASURES:
        tests = results.comparisons(measure, dict.fromkeys(methods, plain))
        marks = {row[:3]: mark(row, row.p_holm) for row in tests.itertuples(index=False)}
        for row in results.summary(measure).itertuples(index=False):
            if row.method in methods:
                text = _spread(row.mean, row.sd) + marks.get(row[:3], "")
                ours.setdefault(row[:3], []).append(text)
    rows = []
    for (problem, setting, method), (hypervolume, holdout) in ours.items():
        merged = f"{paper_hypervolume(merged_front(results, (problem, setting, method))):.3f}"
        their_mean = their_merged = ""
        if (problem, method) in paper.index:
            theirs = paper.loc[problem, method]
            their_mean = _spread(theirs["mean"], theirs["sd"])
            their_merged = f"{theirs['merged']:.3f}"
        name = f"{method}, {setting}" if len(results.settings) > 1 else method
        rows.append([problem, name, hypervolume, their_mean, merged, their_merged, holdout])
    caption = (
        "Mean ± standard deviation over runs, and the hypervolume of all runs' fronts merged. "
        f"(+) and (-) mark results better and worse than {plain} by Wilcoxon's test at the 5% "
        "level, after Holm's correction over the column. paper_hypervolume chooses programs on the "
        "test half, as the paper does; holdout_area chooses nothing there."
    )
    header = ["problem", "method", "paper_hypervolume", "paper", "merged", "paper", "holdout_area"]
    number = _TABLE_NUMBERS[plain]
    return Table(f"table_{number}", f"Table {number}: {plain}", caption, header, rows, 2)


def _spread(mean: float, sd: float) -> str:
    return f"{mean:.3f}" if np.isnan(sd) else f"{mean:.3f} ± {sd:.3f}"
