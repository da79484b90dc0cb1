"""Table II of the 2013 paper, beside a study's own results."""

import math
from collections.abc import Iterator
from statistics import fmean

from semgp.studies.published import published
from semgp.studies.records import Record
from semgp.studies.results import Results
from semgp.studies.statistics import fisher
from semgp.studies.tables import Table

_PUBLISHED_RUNS = 100
_AGREEMENT_LEVEL = 0.01
_ALIGNMENTS = {
    "as_printed": "rows as the paper labels them",
    "in_order": "rows F1 to F10 read as Nguyen-1 to 10",
}


def tables(results: Results) -> Iterator[Table]:
    for alignment in _ALIGNMENTS:
        yield _success_table(results, alignment)
    yield _cost_table(results)


def _budget(records: list[Record]) -> tuple[int, int]:
    return records[0]["population_size"], records[0]["generations"]


def _success_table(results: Results, alignment: str) -> Table:
    paper = published("2013")
    theirs = {
        (row[alignment], row["population_size"], row["generations"], row["method"]): row
        for row in paper.to_dict("records")
    }
    row_names = dict(zip(paper[alignment], paper["row"], strict=True))
    problems = [each for each in results.problems if each in row_names]
    rows, agreements = [], []
    rates: dict[str, list[float]] = {method: [] for method in results.methods}
    their_rates: dict[str, list[float]] = {method: [] for method in results.methods}
    for setting in results.settings:
        for problem in problems:
            cells, budget = [], ""
            for method in results.methods:
                records = results.cells.get((problem, setting, method))
                if not records:
                    cells += ["", ""]
                    continue
                budget = budget or "{} x {}".format(*_budget(records))
                solved_at = [each["generations_run"] for each in records if each["solved"]]
                rates[method].append(100 * len(solved_at) / len(records))
                cells.append(_cell(rates[method][-1], fmean(solved_at) if solved_at else None))
                match = theirs.get((problem, *_budget(records), method))
                if match is None:
                    cells.append("")
                    continue
                p = fisher(len(solved_at), len(records), match["success"], _PUBLISHED_RUNS)
                agreements.append(p >= _AGREEMENT_LEVEL)
                their_rates[method].append(match["success"])
                text = _cell(match["success"], match["generation"] if match["success"] else None)
                cells.append(text if agreements[-1] else f"{text} *")
            rows.append([budget, row_names[problem], problem, *cells])
    means = [each[method] for method in results.methods for each in (rates, their_rates)]
    rows.append(["mean", "", "", *(f"{fmean(each):.1f}" if each else "" for each in means)])
    caption = (
        "Per cent of runs solved, and in brackets the mean generation of success. "
        f"{sum(agreements)} of {len(agreements)} cells agree with the paper; * marks the others "
        f"(Fisher's test at the 1% level, on {results.manifest['definition']['runs']} runs a cell "
        f"against the paper's {_PUBLISHED_RUNS})."
    )
    header = [name for method in results.methods for name in (method, "paper")]
    title = f"Table II, {_ALIGNMENTS[alignment]}"
    return Table(
        f"table_2_{alignment}", title, caption, ["budget", "row", "problem", *header], rows, 3
    )


def _cell(rate: float, generation: float | None) -> str:
    return f"{rate:.0f}" if generation is None else f"{rate:.0f} ({generation:.1f})"


def _cost_table(results: Results) -> Table:
    def mean(problem: str, setting: str, method: str, name: str) -> float:
        records = results.cells.get((problem, setting, method), [])
        return fmean([each[name] for each in records if each[name] is not None] or [math.nan])

    rows = []
    for (problem, setting, method), records in results.cells.items():
        if method == "csb":
            nodes = [mean(problem, setting, each, "nodes_evaluated") for each in ("csb", "sis")]
            trials = mean(problem, setting, "csb", "mean_trials")
            unchecked = 100 * mean(problem, setting, "sis", "unchecked_share")
            values = f"{nodes[0] / nodes[1]:.1f}", f"{trials:.1f}", f"{unchecked:.0f}"
            budget = "{} x {}".format(*_budget(records))
            rows.append([problem, budget, *(each.replace("nan", "") for each in values)])
    caption = (
        "Means over runs. The last column is how often Algorithm 1 returned its first draw, whose "
        "semantics it never checks."
    )
    header = ["problem", "budget", "nodes, csb / sis", "csb trials", "sis unchecked, %"]
    return Table("cost_of_semantics", "The cost of semantics", caption, header, rows, 2)
