"""The tables that every study gets."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from semgp.studies.measures import Measure
from semgp.studies.results import Results
from semgp.studies.statistics import LEVEL

_CENTRES = {"rate": "Per cent of runs", "skewed": "Median"}


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns, from the left, name the row
    is_headline: bool = True


def mark(comparison: Any, p: float) -> str:
    """A suffix for a method that is significantly better or worse than its baseline."""
    return "" if p >= LEVEL else " (+)" if comparison.is_better else " (-)"


def measure_tables(results: Results, measure: str) -> Iterator[Table]:
    comparisons = results.comparisons(measure)
    yield _summary_table(results, measure, comparisons)
    if len(comparisons):
        yield _tests_table(results, measure, comparisons)


def failure_tables(results: Results) -> Iterator[Table]:
    if len(results.failures):
        columns = ["problem", "setting", "method", "error"]
        counts = results.failures.groupby(columns, sort=False).size()
        rows = [[*key, str(count)] for key, count in counts.items()]
        caption = "These runs are in no other table. Repeating the command tries them again."
        yield Table("failures", "Failed runs", caption, [*columns, "runs"], rows, 4)


def _row_names(results: Results, problem: str, setting: str) -> list[str]:
    return [problem, setting] if len(results.settings) > 1 else [problem]


def _summary_table(results: Results, measure: str, comparisons: Any) -> Table:
    marks = {row[:3]: mark(row, row.p_holm) for row in comparisons.itertuples(index=False)}
    texts: dict[tuple[str, str], dict[str, str]] = {}
    about = results.measure(measure)
    for row in results.summary(measure).itertuples(index=False):
        mean, low, high = _with_interval(
            about, row.median if about.kind == "skewed" else row.mean, row.low, row.high
        )
        interval = (
            f" [{low}{';' if ',' in high + low else ','} {high}]" if row.low <= row.high else ""
        )
        texts.setdefault(row[:2], {})[row.method] = mean + interval + marks.get(row[:3], "")
    rows = [
        [*_row_names(results, *block), *(cells.get(method, "") for method in results.methods)]
        for block, cells in texts.items()
    ]
    caption = (
        f"{_CENTRES.get(about.kind, 'Mean')}, with its 95% interval. "
        f"(+) and (-) mark results better and worse than {results.manifest['baseline']} at the 5% "
        "level, after Holm's correction over the table."
    )
    ranks, p = results.ranks(measure)
    if len(ranks) > 1 and len({problem for problem, _ in texts}) > 1:
        ranked = (f"{ranks[method]:.2f}" if method in ranks else "" for method in results.methods)
        rows.append([*_row_names(results, "mean rank", ""), *ranked])
        caption += " Rank 1 is best." + ("" if p is None else f" Friedman's test: p = {p:.2g}.")
    names = _row_names(results, "problem", "setting")
    title = f"{about.title} ({measure})"
    is_main = (
        about.higher_is_better
        or about.kind == "skewed"
        or measure in results.manifest["measures"]
        or measure == results.measures[0]
    )
    is_headline = is_main and not results.manifest["paper"]
    return Table(measure, title, caption, [*names, *results.methods], rows, len(names), is_headline)


def _tests_table(results: Results, measure: str, comparisons: Any) -> Table:
    names = [*_row_names(results, "problem", "setting"), "method", "test"]
    rows = [
        [
            *_row_names(results, row.problem, row.setting),
            row.method,
            row.test,
            _value(results.measure(measure), row.difference),
            f"{row.effect:.2f}",
            f"{row.p:.2g}",
            f"{row.p_holm:.2g}",
        ]
        for row in comparisons.itertuples(index=False)
    ]
    caption = (
        f"Each method against {results.manifest['baseline']}. The effect is the chance that one of "
        "its runs beats one of the baseline's, a tie counting half (Vargha and Delaney's A). "
        "Paired runs are compared only on the same split."
    )
    header = [*names, "difference", "effect", "p", "Holm's p"]
    return Table(
        f"{measure}_tests", f"Tests of {measure}", caption, header, rows, len(names), False
    )


def _with_interval(measure: Measure, centre: float, low: float, high: float) -> list[str]:
    """With enough digits to tell the three apart, and at least three."""
    ratio = abs(centre) / (high - low) if high > low else 1.0
    digits = min(8, max(3, math.ceil(math.log10(ratio)) + 1)) if 0 < ratio < math.inf else 3
    return [_value(measure, each, digits) for each in (centre, low, high)]


def _value(measure: Measure, value: float, digits: int = 3) -> str:
    if measure.kind in ("rate", "area"):
        return f"{100 * value:.0f}" if measure.kind == "rate" else f"{value:.3f}"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e10 else f"{value:.{digits}g}"
