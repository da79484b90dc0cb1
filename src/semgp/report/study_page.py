"""A study's tables, figures and report."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from semgp.files import replacing
from semgp.report import paper_figures, ranks_figure, study_figures
from semgp.report.pages import page_style, pdf_of, render, svg_of
from semgp.report.panels import Drawing
from semgp.report.table_text import to_latex, to_markdown
from semgp.studies import paper_2013, paper_2019
from semgp.studies.folder import write_text
from semgp.studies.results import Results
from semgp.studies.tables import Table, failure_tables, measure_tables

_PAPERS = {
    "2013": (paper_2013.tables, paper_figures.figures_2013),
    "2019": (paper_2019.tables, paper_figures.figures_2019),
}


def write_study_report(results: Results, out: str | PathLike[str]) -> list[Table]:
    """Write report.html, tables/ (Markdown, LaTeX) and figures/ (SVG, PDF). Returns the tables."""
    folder, parts = Path(out), list[Any]()
    for name in ("tables", "figures"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for suffix in ("md", "tex"):  # of an earlier attempt, whose failed runs may now have passed
        (folder / "tables" / f"failures.{suffix}").unlink(missing_ok=True)
    with page_style():
        for part in _parts(results):
            if isinstance(part, Table):
                write_text(folder / "tables" / f"{part.name}.md", to_markdown(part))
                write_text(folder / "tables" / f"{part.name}.tex", to_latex(part))
                parts.append(part)
            else:
                svg = svg_of(part.figure)
                write_text(folder / "figures" / f"{part.name}.svg", svg)
                with replacing(folder / "figures" / f"{part.name}.pdf") as file:
                    file.write(pdf_of(part.figure))
                parts.append({"title": part.title, "caption": part.caption, "svg": svg})
    definition = results.manifest["definition"]
    page = render(
        "study.html",
        manifest=results.manifest,
        parts=parts,
        finished=len(results.runs) - len(results.failures),
        planned=len(results.problems) * len(definition["methods"]) * definition["runs"],
    )
    write_text(folder / "report.html", page)
    return [part for part in parts if isinstance(part, Table)]


def _parts(results: Results) -> Iterator[Table | Drawing]:
    yield from failure_tables(results)
    if not results.cells:
        return
    for make in _PAPERS.get(results.manifest["paper"], ()):
        yield from make(results)
    for measure in results.measures:
        yield from measure_tables(results, measure)
        kind = results.measure(measure).kind
        if kind in ("rate", "area"):  # the others differ too much in scale to share axes
            yield study_figures.interval_figure(results, measure)
        elif kind != "count":
            yield study_figures.final_figure(results, measure)
        if kind != "count":
            yield from ranks_figure.critical_difference_figures(results, measure)
    yield from study_figures.history_figures(results)
