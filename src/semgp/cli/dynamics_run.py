"""The work of `semgp dynamics`, and that of `semgp predict` on its model."""

import warnings
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from semgp.cli.fit_folder import MODEL, REPORT, Folder
from semgp.cli.terminal import say, show_progress
from semgp.errors import SemgpError
from semgp.estimators.dynamics import DynamicsRegressor, series_for
from semgp.estimators.series import read_times
from semgp.export.spreadsheet_text import safe_label
from semgp.expressions.syntax import visible
from semgp.model.dynamics import DynamicsModel
from semgp.model.exporting import export_model
from semgp.model.simulating import r2_of
from semgp.tables.reading import TableFile


class Given(NamedTuple):
    tables: list[pd.DataFrame]  # one for each trajectory
    time: str
    inputs: list[str]
    notes: list[str]


def read_trajectories(
    file: TableFile, time: str, states: list[str], inputs: list[str], group: str | None
) -> Given:
    time, states, inputs = (
        file.find(time, "time column"),
        file.find_all(states),
        file.find_all(inputs),
    )
    labels = [file.find(group)] if group else []
    used = [*labels, time, *states, *(each for each in inputs if each != time)]
    if twice := [each for each in used if used.count(each) > 1]:
        raise SemgpError(
            f"{twice[0]!r} is named twice among the time, the states, the inputs and the group"
        )
    table = file.read(
        [x for x in file.names if x not in used],
        labels,
        [x for x in used[len(labels) :] if x != time],
    )
    if time not in table:
        raise SemgpError(f"the time {time!r} is taken for an index; name it in the header")
    read_times(table[time])  # so that an error gives the row of the whole table
    if labels and table[labels[0]].isna().any():
        raise SemgpError(f"{labels[0]!r} is empty in row {table[labels[0]].isna().argmax() + 1}")
    parts = [x for _, x in table.groupby(labels, observed=True, sort=False)] if labels else [table]
    count = f"{len(parts):,} trajectories" if len(parts) > 1 else "one trajectory"
    say(f"Read {len(table):,} rows from {file.path}, as {count}")
    for note in file.notes:
        say(f"  {note}")
    return Given([each[used[len(labels) :]] for each in parts], time, inputs, file.notes)


def run_dynamics(settings: dict[str, Any], given: Given, folder: Folder, command: str) -> bool:
    """Returns whether the search was interrupted."""
    estimator, data = DynamicsRegressor(**settings), (given.tables, given.time, given.inputs)
    with show_progress("Searching") as on_progress, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the fit was interrupted")
        estimator.fit(*data, on_progress=on_progress)

    from semgp.report.dynamics_page import digits_for, simulations_of, write_page

    model = estimator.model_
    simulations = simulations_of(model, series_for(model, *data))
    with folder.saving() as draft:
        estimator.save(draft / MODEL)
        write_page(draft / REPORT, model, simulations, command, given.notes)
    scores = (
        f"{x} {r2:.4g}" for x, r2 in zip(model.states, r2_of(simulations), strict=True) if r2 == r2
    )
    with suppress(BrokenPipeError):
        print(export_model(model, "text", digits=digits_for(model)))
        print(visible(f"R² of a simulation on this data: {', '.join(scores) or 'no state varies'}"))
        for line in (*model.remarks, *filter(None, {each.failure: 0 for each in simulations})):
            print(visible(line))
    say(f"Saved {folder.path / MODEL} and {REPORT}")
    if estimator.interrupted_:
        say("Interrupted: this is the best so far")
    return estimator.interrupted_


def write_simulation(model: DynamicsModel, file: TableFile, out: IO[str]) -> None:
    """From the states in the table's first row, through its times and under its inputs."""
    names = {file.find(each): each for each in model.columns}
    numbers = [own for own, each in names.items() if each != model.time]
    table = file.read([x for x in file.names if x not in names], numbers=numbers).rename(
        columns=names
    )
    start, inputs = (
        table[list(model.states)][:1],
        table if set(model.inputs) - {model.time} else None,
    )
    if np.isnan(start.to_numpy(float)).any():
        raise SemgpError("the first row is the start of the simulation, so it needs every state")
    path = DynamicsRegressor()._adopt(model).simulate(start, table[model.time], inputs)
    path.rename(columns=safe_label).to_csv(
        out, index_label=safe_label(model.time), lineterminator="\n"
    )
