"""`semgp study` and `semgp reproduce`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from semgp.cli import options
from semgp.cli.terminal import say, show_progress
from semgp.errors import unknown

if TYPE_CHECKING:
    from semgp.studies import Study

_Out = Annotated[Path, Option(help="The folder for runs.csv, tables, figures and report.html.")]
_Runs = Annotated[int | None, Option(help="Seeds per problem and method, if not the study's own.")]
_Seed = Annotated[int | None, Option(help="The first seed, if not the study's own.")]
_Jobs = Annotated[int, Option(help="Processes; -1 for every core.")]


def study(
    file: Annotated[Path, Argument(help="A study, as TOML.")],
    out: _Out,
    runs: _Runs = None,
    seed: _Seed = None,
    jobs: _Jobs = -1,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare methods over problems, settings and seeds.

    Only the runs that the folder lacks are done, so a study can be resumed, changed or grown.
    """
    from semgp.studies import Study

    changes = {name: value for name, value in (("runs", runs), ("seed", seed)) if value is not None}
    _run(replace(Study.load(file), **changes), out, jobs, scheduler)  # type: ignore[arg-type]


def reproduce(
    paper: Annotated[str, Argument(help="2013, 2019, 2019-threshold or 2019-moead.")],
    out: _Out,
    runs: _Runs = None,
    seed: _Seed = None,
    jobs: _Jobs = -1,
    scheduler: options.Scheduler = None,
) -> None:
    """Rerun a paper's experiments, and show the results beside the published ones."""
    from semgp.studies.study import SHIPPED

    if paper not in SHIPPED:
        raise unknown("study", paper, SHIPPED)
    say(f"Running {SHIPPED[paper]}")
    study(SHIPPED[paper], out, runs, seed, jobs, scheduler)


def _run(plan: Study, out: Path, jobs: int, scheduler: str | None) -> None:
    from semgp.report import write_study_report
    from semgp.report.table_text import to_markdown
    from semgp.studies import run_study

    try:
        with show_progress("Running") as show:
            results = run_study(
                plan,
                out,
                n_jobs=jobs,
                scheduler=scheduler,
                on_progress=lambda done, total: show(done / total, f"{done:,} of {total:,} runs"),
            )
    except KeyboardInterrupt:
        say("Interrupted. Finished runs are saved, and the same command goes on from here")
        raise
    tables = write_study_report(results, out)
    print("\n".join(to_markdown(table) for table in tables if table.is_headline))
    say(f"Saved runs.csv, tables, figures and report.html in {out}")
    if len(results.failures):
        say(f"error: {len(results.failures):,} run(s) failed: {results.failures['error'].iloc[0]}")
        raise typer.Exit(1)
