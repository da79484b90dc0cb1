"""From a file to the task, the training rows and the held-out rows of `semgp fit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from semgp.cli.messages import say
from semgp.data import as_frame
from semgp.data.cells import level_text, to_numbers
from semgp.data.features import choose_features, describe_twins
from semgp.errors import SemgpError, unknown
from semgp.tables.reading import TableFile

_TASKS = "regression", "classification"
_FEWEST_TO_SPLIT = 20

Rows = tuple[pd.DataFrame, pd.Series]


@dataclass(frozen=True)
class Job:
    task: str
    target: str
    positive: Any
    columns: tuple[str, ...]  # all but the target, ignored or not
    training: Rows
    held_out: Rows | None
    notes: list[str]


def prepare(
    file: TableFile,
    target: str,
    task: str | None,
    positive: str | None,
    ignore: list[str],
    text: list[str],
    holdout: float,
    seed: int,
) -> Job:
    if task is not None and task not in _TASKS:
        raise unknown("task", task, _TASKS)
    if not 0 <= holdout < 1:
        raise SemgpError(f"--holdout is a share from 0 to below 1, such as 0.25, not {holdout:g}")
    target = file.find(target, "target column")
    ignore, text = _listed(ignore, file), _listed(text, file)
    if target in ignore:
        raise SemgpError(f"the target {target!r} cannot be ignored")
    X = file.read(ignore, text)
    if target not in X:
        raise SemgpError(f"the target {target!r} is taken for an index; name it in the header")
    y = X.pop(target)
    if X.columns.empty:
        raise SemgpError(f"no usable column: there is only the target, {target!r}")
    if len(X) < 2:
        raise SemgpError("the table has one row; a fit needs at least 2")
    # On the whole table, so that an error names the file's own row.
    notes = [*file.notes, *choose_features(as_frame(X)).notes]
    if task is None:
        is_number = y.dtype.kind in "iuf" and y.nunique() != 2 and positive is None
        task = "regression" if is_number else "classification"
    y = _target_values(y, task)
    if gaps := int(y.isna().sum()):
        notes.append(f"left out {gaps:,} row(s) in which {target!r} is empty")
        X, y = X[y.notna()], y[y.notna()]
    label = None
    if task == "classification":
        if twins := describe_twins(map(level_text, y.unique()), target):
            notes.append(twins)
        y, label = _labels(y, positive)
    elif positive is not None:
        raise SemgpError("--positive applies to classification, not regression")
    if len(y) < _FEWEST_TO_SPLIT and holdout:
        notes.append(f"with under {_FEWEST_TO_SPLIT} rows, none is held out")
        holdout = 0
    held = _held_out(X, y if task == "classification" else None, holdout, seed)
    say(f"Read {len(y) + gaps:,} rows and {len(file.names)} columns from {file.path}")
    for note in notes:
        say(f"  {note}")
    say(f"Task: {_describe(task, y)}; --task changes it")
    say(f"Training on {(~held).sum():,} rows, with {held.sum():,} held out")
    columns = tuple(name for name in file.names if name != target)
    held_out = (X[held], y[held]) if held.any() else None
    return Job(task, target, label, columns, (X[~held], y[~held]), held_out, notes)


def _listed(options: list[str], file: TableFile) -> list[str]:
    """Each option is a column's name, or several with commas between."""
    names = [[option] if option in file.names else option.split(",") for option in options]
    return [file.find(name) for each in names for name in each]


def _target_values(y: pd.Series, task: str) -> pd.Series:
    if y.dtype.kind in "mM":
        raise SemgpError(f"the target {y.name!r} holds dates; it must hold numbers or classes")
    if y.isna().all():
        raise SemgpError(f"the target {y.name!r} is empty")
    if task == "classification":
        return y
    numbers = to_numbers(as_frame({"y": y}).cells("y"), str(y.name)).astype(np.float64)
    if np.isinf(numbers).any():
        raise SemgpError(
            f"the target {y.name!r} is infinite in row {np.isinf(numbers).argmax() + 1}"
        )
    return pd.Series(numbers, y.index, name=y.name)


def _labels(y: pd.Series, positive: str | None) -> tuple[pd.Series, Any]:
    if y.dtype.kind in "iuf":
        y = y.map(level_text) if (y % 1).any() else y.astype(np.int64)
    elif y.dtype.kind != "b":
        y = y.astype(object).map(level_text)
    if positive is None:
        return y, None
    labels = {level_text(label): label for label in y.drop_duplicates().tolist()}
    if positive not in labels:
        raise unknown(f"class of {y.name!r}:", positive, labels)
    if len(labels) <= 2:
        return y, labels[positive]
    return (y == labels[positive]).map({True: positive, False: f"not {positive}"}), positive


def _held_out(X: pd.DataFrame, labels: pd.Series | None, share: float, seed: int) -> np.ndarray:
    """A mask with the same share of every class."""
    order = np.random.default_rng(seed).permutation(len(X))
    groups = np.zeros(len(X), int) if labels is None else pd.factorize(labels)[0]
    shuffled = pd.Series(order).groupby(groups[order])
    sizes = shuffled.transform("size").to_numpy()
    held = np.empty(len(X), bool)
    held[order] = shuffled.cumcount().to_numpy() < np.minimum(np.round(share * sizes), sizes - 1)
    for column in X:  # a formula can fill a column's gaps only if training saw one
        gaps = X[column].isna().to_numpy()
        if gaps.any() and held[gaps].all():
            held[gaps.argmax()] = False
    return held


def _describe(task: str, y: pd.Series) -> str:
    if task == "regression":
        return f"regression of {y.name!r}, which has {y.nunique():,} distinct value(s)"
    counts = y.value_counts()
    listed = ", ".join(f"{label!r} ({count:,})" for label, count in list(counts.items())[:12])
    return f"classification of {y.name!r} into {listed}{', ...' * (len(counts) > 12)}"
