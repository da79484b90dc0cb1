"""`semgp fit`: its options."""

import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from semgp.cli import knowledge, options
from semgp.cli.terminal import INTERRUPTED
from semgp.errors import SemgpError

_Names = list[str] | None
_FOR_NUMBERS = "poisson", "gamma", "proportion", "quantile"  # even where the target has two values


def fit(
    context: typer.Context,
    data: Annotated[Path, Argument(help="CSV or similar text, a workbook, Parquet or ARFF.")],
    target: Annotated[str, Option(help="The column to predict.")],
    out: Annotated[Path, Option(help="The folder for model.json, front.csv and report.html.")],
    task: Annotated[str | None, Option(help="regression or classification.")] = None,
    positive: Annotated[
        str | None, Option(help="The class to find, against the rest; of two, the rarer.")
    ] = None,
    ignore: Annotated[_Names, Option(help="Columns to leave out.")] = None,
    text: Annotated[_Names, Option(help="Columns to read as categories.")] = None,
    sigma: Annotated[str | None, Option(help="A column of the target's error bars.")] = None,
    weight: Annotated[str | None, Option(help="A column of the rows' weights.")] = None,
    exposure: Annotated[
        str | None, Option(help="A column of what each count was counted over.")
    ] = None,
    holdout: Annotated[
        float | None, Option(help="The share of rows kept for scoring only; by default 0.25.")
    ] = None,
    folds: Annotated[int | None, Option(help="Cross-validate, and fit on every row.")] = None,
    test: Annotated[Path | None, Option(help="Score on this table, and fit on every row.")] = None,
    group: Annotated[
        str | None, Option(help="Rows that share this column stay on one side of the split.")
    ] = None,
    order_by: Annotated[str | None, Option(help="Score on the latest rows by this column.")] = None,
    leak_check: Annotated[
        bool, Option(help="Split with regard to copied rows, identifiers and date order.")
    ] = True,
    method: Annotated[str, Option(help="The search, such as nsga2-sbcdo.")] = "auto",
    seed: Annotated[int, Option(min=0, help="Fixes the held-out rows and the search.")] = 0,
    max_time: Annotated[float | None, Option(help="Seconds of search.")] = None,
    population_size: Annotated[int | None, Option(help="Formulas in each generation.")] = None,
    generations: Annotated[int | None, Option(help="How many to run.")] = None,
    max_size: Annotated[int | None, Option(help="The most nodes in a formula.")] = None,
    functions: Annotated[str | None, Option(help="Such as add,sub,mul,div,sin.")] = None,
    start: Annotated[_Names, Option(help="A formula to start from; may be repeated.")] = None,
    unit: Annotated[_Names, Option(help="COLUMN=UNIT, as in mass=kg; may be repeated.")] = None,
    loss: Annotated[
        str | None,
        Option(
            help="auto (the default), squared, absolute, huber, relative, "
            "poisson, gamma, proportion or quantile."
        ),
    ] = None,
    quantile: Annotated[
        float | None, Option(help="The share of targets below the formula.")
    ] = None,
    template: knowledge.Template = None,
    parameter: knowledge.Parameter = None,
    monotone: knowledge.Monotone = None,
    bounds: knowledge.Bounds = None,
    require: knowledge.Require = None,
    max_interaction: knowledge.MaxInteraction = None,
    function_cost: knowledge.FunctionCost = None,
    nesting: knowledge.Nesting = None,
    sensitivity: Annotated[float | None, Option(help="The least share of positives found.")] = None,
    specificity: Annotated[
        float | None, Option(help="The least share of negatives cleared.")
    ] = None,
    costs: Annotated[
        tuple[float, float] | None, Option(help="Of a false positive and of a false negative.")
    ] = None,
    vote: Annotated[bool, Option("--vote", help="Let the front's best formulas vote.")] = False,
    jobs: options.Jobs = -1,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Find formulas for one column of a table.

    If it is killed or interrupted, the same command goes on from where it was.
    """
    from semgp.cli.fit_folder import claim_folder

    if test and order_by or sum(each is not None for each in (holdout, folds, test)) > 1:
        raise SemgpError(
            "give only one of --holdout, --folds and --test, and --test without --order-by"
        )
    with claim_folder(out, overwrite) as folder:
        from semgp.cli.fit_data import prepare
        from semgp.data.plan import Roles, Wishes
        from semgp.tables.layout import Layout
        from semgp.tables.reading import TableFile

        table = TableFile(data, Layout(encoding, separator, decimal, day_first, header_line, sheet))
        roles = Roles(target, sigma, weight, group, order_by, exposure, tuple(ignore or ()))
        parameters = knowledge.parameters(parameter)
        if task is None and positive is None and (exposure or quantile or loss in _FOR_NUMBERS):
            task = "regression"
        wishes = Wishes(task, positive, holdout, folds, leak_check, seed)
        plan = prepare(table, roles, text or [], wishes, test, template and (template, parameters))
        target = table.find(target)

        from semgp.cli.fit_run import build_estimator, run_fit

        units = {table.find(name): each for name, each in knowledge.units(unit).items()}
        settings = {
            "method": method,
            "functions": None if functions is None else functions.replace(",", " ").split(),
            "population_size": population_size,
            "generations": generations,
            "max_size": max_size,
            "max_time": max_time,
            "n_jobs": jobs,
            "random_state": seed,
            "starting_formulas": start,
            "target_unit": units.pop(target, None),
            "units": units or None,
            "loss": loss,
            "quantile": quantile,
            "template": template,
            "parameters": parameters,
            "monotone": knowledge.directions(monotone, table.find),
            "bounds": knowledge.bounds(bounds),
            "required_columns": [table.find(each) for each in require] if require else None,
            "max_interaction": max_interaction,
            "function_costs": knowledge.costs(function_cost),
            "nesting": knowledge.nesting(nesting),
            "positive": plan.positive,
            "sensitivity": sensitivity,
            "specificity": specificity,
            "costs": costs,
            "vote": vote or None,
            "checkpoint": folder.checkpoint,
            "scheduler": scheduler,
        }
        command = shlex.join(["semgp", *_without_scheduler(context.obj or ())])
        columns = tuple(name for name in table.names if name != target)
        estimator = build_estimator(plan.task, settings)
        was_interrupted = run_fit(estimator, plan, columns, folder, command, overwrite)
    if was_interrupted:
        raise typer.Exit(INTERRUPTED)


def _without_scheduler(arguments: Sequence[str]) -> list[str]:
    """A report is made to be passed on, and whoever has the address can run code on the cluster."""
    return [
        each
        for before, each in pairwise(["", *arguments])
        if "--scheduler" not in (before, each.partition("=")[0])
    ]
