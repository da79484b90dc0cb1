"""Checking what `DynamicsRegressor` is given, and turning it into numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from semgp.data import Frame, as_frame
from semgp.data.cells import is_date, to_days, to_numbers
from semgp.data.frame import as_cells
from semgp.errors import SemgpError
from semgp.estimators.inputs import check_alignment
from semgp.expressions.expression import Feature
from semgp.model.dynamics import DynamicsModel


class Runs(NamedTuple):
    """Trajectories as they were given."""

    runs: list[tuple[np.ndarray, np.ndarray]]  # the times; the states and then the inputs
    time: str
    in_days: bool
    states: tuple[str, ...]
    inputs: tuple[str, ...]


def read_runs(states: Any, t: Any, inputs: Any, model: DynamicsModel | None = None) -> Runs:
    """The columns are a `model`'s, or else those of the first trajectory."""
    has_times_each = _is_list(t) and np.ndim(t[0]) == 1
    is_listed = _is_list(states) and (has_times_each or _is_table(states[0]))
    tables = list(states) if is_listed else [states]
    if inputs is None or isinstance(inputs, str):
        inputs = [] if inputs is None else [inputs]
    are_named = isinstance(inputs, list | tuple) and all(isinstance(x, str) for x in inputs)
    has_inputs_each = _is_list(inputs) and not are_named
    times = _one_each(t, "t", len(tables), is_listed and has_times_each)
    drives = _one_each(inputs, "inputs", len(tables), is_listed and has_inputs_each)
    found: list[Runs] = []
    for number, (table, own_times, own_inputs) in enumerate(
        zip(tables, times, drives, strict=True), 1
    ):
        like = model or (found[0] if found else None)
        try:
            found.append(_read_run(table, own_times, own_inputs, are_named, like))
        except SemgpError as error:
            raise SemgpError(f"trajectory {number}: " * (len(tables) > 1) + str(error)) from None
    return found[0]._replace(runs=[each.runs[0] for each in found])


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple) and len(given) > 0


def _is_table(given: Any) -> bool:
    return isinstance(given, Mapping) or hasattr(given, "iloc") or np.ndim(given) == 2


def _one_each(given: Any, name: str, count: int, is_listed: bool) -> list[Any]:
    if is_listed and len(given) != count:
        raise SemgpError(f"there are {count} trajectories, but {name} lists {len(given)}")
    return list(given) if is_listed else [given] * count


def _read_run(
    table: Any, t: Any, inputs: Any, are_named: bool, like: DynamicsModel | Runs | None
) -> Runs:
    check_alignment(table, t=t, inputs=inputs)
    frame = drives = _frame(table, "x")
    names = tuple(inputs) if are_named else ()
    if not are_named:
        drives = _frame(inputs, "u")
        names = drives.columns
    time = t if isinstance(t, str) else getattr(t, "name", None)
    times, in_days = read_times(frame.cells(t) if isinstance(t, str) else t, like)
    # The time may be an input too, but it is never a state.
    own = tuple(x for x in frame.columns if x != time and not (are_named and x in names))
    if like is None:
        like = Runs([], time if isinstance(time, str) and time else "t", in_days, own, names)
        if not own or len({*own, *names}) < len(own) + len(names):
            raise SemgpError("there must be a state, and no two states or inputs may have one name")
    for name, each in (("states", frame), ("inputs", drives)):
        if each.rows != len(times):
            raise SemgpError(f"{name} has {each.rows:,} rows, but t has {len(times):,}")
    values = np.c_[numbers(frame, like.states), numbers(drives, like.inputs, like.time * in_days)]
    return Runs([(times, values)], like.time, in_days, like.states, like.inputs)


def _frame(table: Any, stem: str) -> Frame:
    """One column may come as a Series or a flat array. Columns without names are numbered."""
    if (
        not isinstance(table, Mapping)
        and not hasattr(table, "columns")
        and as_cells(table).ndim == 1
    ):
        name = getattr(table, "name", None)
        table = {name: table} if isinstance(name, str) else np.reshape(table, (-1, 1))
    frame = as_frame(table)
    return (
        frame
        if frame.named
        else frame.renamed([f"{stem}{at + 1}" for at in range(len(frame.columns))])
    )


def read_times(t: Any, like: DynamicsModel | Runs | None = None) -> tuple[np.ndarray, bool]:
    """As numbers, and whether those are days."""
    if t is None or (cells := as_cells(t)).ndim != 1:
        raise SemgpError("t must be one time for each row, or the name of their column")
    in_days = cells.dtype.kind in "mM" or bool(len(cells) and is_date(cells[0]))
    if in_days and like and not like.in_days:
        raise SemgpError("t holds dates, where the fit's times are plain numbers")
    times = (to_days(cells, "t") if in_days else to_numbers(cells, "t")).astype(np.float64)
    if not np.isfinite(times).all():
        raise SemgpError(f"the time is empty or infinite in row {np.isfinite(times).argmin() + 1}")
    return times, in_days


def numbers(frame: Frame, names: Sequence[str], dates: str = "") -> np.ndarray:
    """(rows, names), with NaN for a gap. A table without names is read by position."""
    if names and not frame.named:
        frame = frame.renamed(names)
    values = np.empty((frame.rows, len(names)))
    for at, name in enumerate(names):
        values[:, at] = frame.read(Feature(name, "days" if name == dates else "number"))
        if np.isinf(values[:, at]).any():
            raise SemgpError(f"{name!r} is infinite in row {np.isinf(values[:, at]).argmax() + 1}")
    return values


def read_start(start: Any, states: Sequence[str]) -> np.ndarray:
    if hasattr(start, "index") and hasattr(start, "to_dict") and np.ndim(start) == 1:
        start = (
            start.to_dict() if any(isinstance(x, str) for x in start.index) else start.to_numpy()
        )
    if not (isinstance(start, Mapping) or hasattr(start, "columns")):
        if np.size(start) != len(states):
            raise SemgpError(f"start must give a value for each of {', '.join(map(repr, states))}")
        start = np.reshape(start, (1, -1))
    values = numbers(as_frame(start), states)
    if len(values) != 1 or np.isnan(values).any():
        raise SemgpError("start must be one row, with a number for every state")
    return values[0]


def read_inputs(inputs: Any, times: np.ndarray, model: DynamicsModel) -> np.ndarray:
    """For a simulation: a row for each time. A single value holds throughout."""
    needed = [each for each in model.inputs if each != model.time]
    if not needed:
        if inputs is not None and not model.inputs:
            raise SemgpError("these equations have no inputs")
        return times[:, None][:, : len(model.inputs)]
    if inputs is None:
        raise SemgpError(f"these equations need the inputs {', '.join(map(repr, needed))}")
    if isinstance(inputs, Mapping):
        inputs = {k: np.full(len(times), v) if np.ndim(v) == 0 else v for k, v in inputs.items()}
    if (frame := _frame(inputs, "u")).rows != len(times):
        raise SemgpError(f"inputs has {frame.rows:,} rows, but t has {len(times):,}")
    columns = dict(zip(needed, numbers(frame, needed).T, strict=True)) | {model.time: times}
    return np.transpose([columns[each] for each in model.inputs])
