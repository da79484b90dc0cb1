"""`semgp dynamics`: its options."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from semgp.cli import knowledge, options
from semgp.cli.terminal import INTERRUPTED

_Names = list[str] | None


def dynamics(
    context: typer.Context,
    data: Annotated[Path, Argument(help="CSV or similar text, a workbook, Parquet or ARFF.")],
    time: Annotated[str, Option(help="The column of times, as numbers or dates.")],
    states: Annotated[list[str], Option(help="The columns whose rates are wanted, as in A,B.")],
    out: Annotated[Path, Option(help="The folder for model.json and report.html.")],
    inputs: Annotated[_Names, Option(help="Columns that drive the system from outside.")] = None,
    group: Annotated[
        str | None, Option(help="Rows that share this column are one trajectory.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Fixes the search.")] = 0,
    max_time: Annotated[float | None, Option(help="Seconds of search, for all the states.")] = None,
    generations: Annotated[int | None, Option(help="How many rounds to run.")] = None,
    max_size: Annotated[int | None, Option(help="The most nodes in one rate.")] = None,
    functions: Annotated[str | None, Option(help="Such as add,sub,mul,div,sin.")] = None,
    template: Annotated[
        _Names, Option(help='STATE=RATE, as in "S=-b*S*I"; may be repeated.')
    ] = None,
    parameter: knowledge.Parameter = None,
    monotone: Annotated[
        _Names, Option(help="STATE:COLUMN=+1 if that rate never falls in it, or -1.")
    ] = None,
    require: Annotated[
        _Names, Option(help="STATE=COLUMN, for a column that the rate must read.")
    ] = None,
    max_interaction: knowledge.MaxInteraction = None,
    function_cost: knowledge.FunctionCost = None,
    nesting: knowledge.Nesting = None,
    unit: Annotated[_Names, Option(help="COLUMN=UNIT, for the time too; may be repeated.")] = None,
    jobs: options.Jobs = 1,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Find the differential equations behind a time series."""
    from semgp.cli.fit_folder import claim_folder

    with claim_folder(out, overwrite, resumes=False) as folder:
        from semgp.cli.dynamics_run import read_trajectories, run_dynamics
        from semgp.tables.layout import Layout
        from semgp.tables.reading import TableFile

        table = TableFile(data, Layout(encoding, separator, decimal, day_first, header_line, sheet))
        find = table.find
        given = read_trajectories(table, time, states, inputs or [], group)
        units = {find(name): each for name, each in knowledge.units(unit).items()}
        templates = knowledge.by_state(template, "--template", "=", "STATE=RATE", find)
        required = knowledge.by_state(require, "--require", "=", "STATE=COLUMN", find)
        signs = knowledge.by_state(monotone, "--monotone", ":", "STATE:COLUMN=+1 or -1", find)
        settings = {
            "functions": None if functions is None else functions.replace(",", " ").split(),
            "generations": generations,
            "max_size": max_size,
            "max_time": max_time,
            "n_jobs": jobs,
            "random_state": seed,
            "template": {state: texts[-1] for state, texts in templates.items()},
            "parameters": knowledge.parameters(parameter),
            "monotone": {state: knowledge.directions(own, find) for state, own in signs.items()},
            "required_columns": {state: list(map(find, own)) for state, own in required.items()},
            "max_interaction": max_interaction,
            "function_costs": knowledge.costs(function_cost),
            "nesting": knowledge.nesting(nesting),
            "time_unit": units.get(given.time),
            "units": {k: v for k, v in units.items() if k != given.time or k in given.inputs}
            if units
            else None,
        }
        command = shlex.join(["semgp", *(context.obj or ())])
        was_interrupted = run_dynamics(settings, given, folder, command)
    if was_interrupted:
        raise typer.Exit(INTERRUPTED)
