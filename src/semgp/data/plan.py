"""From a whole table to the plan of a fit: its task, its rows and how they are split."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from semgp.data.cells import level_text
from semgp.data.dependence import Dependence
from semgp.data.features import Choice, choose_features, describe_twins
from semgp.data.frame import as_frame
from semgp.data.identifiers import names_individuals, role_of
from semgp.data.repeats import repeat_labels
from semgp.data.rows import Rows
from semgp.data.splitting import Split, Splitter
from semgp.data.targets import TASKS, class_labels, guess_task, positive_numbers, target_values
from semgp.errors import SemgpError, unknown


class Roles(NamedTuple):
    """The columns that are more than features, or less. Those past `group` stay in the table."""

    target: str
    sigma: str | None = None
    weight: str | None = None
    group: str | None = None
    order_by: str | None = None
    exposure: str | None = None
    ignore: tuple[str, ...] = ()
    named: tuple[str, ...] = ()  # by a template, and so used whatever they look like

    @property
    def special(self) -> list[str]:
        return [each for each in (self.target, self.sigma, self.weight, self.group) if each]


@dataclass(frozen=True)
class Wishes:
    """What the user asked for; None leaves it to the table."""

    task: str | None = None
    positive: str | None = None
    holdout: float | None = None
    folds: int | None = None
    leak_check: bool = True
    seed: int = 0
    uses_every_row: bool = False  # for the kept model, so that the score must come from folds

    def __post_init__(self) -> None:
        if self.task is not None and self.task not in TASKS:
            raise unknown("task", self.task, TASKS)
        if self.holdout is not None and not 0 <= self.holdout < 1:
            raise SemgpError(
                f"--holdout is a share from 0 to below 1, such as 0.25, not {self.holdout:g}"
            )
        if self.folds is not None and self.folds < 2:
            raise SemgpError(f"--folds must be 2 or more, not {self.folds}")


class TestTable(NamedTuple):
    name: str
    table: pd.DataFrame


@dataclass(frozen=True)
class Plan:
    task: str
    positive: Any  # the positive class's label, if the user named one
    rows: Rows  # with those of any test table at the end
    split: Split
    notes: list[str]
    exposure: str | None = None

    @property
    def training(self) -> Rows:
        """The rows of the model that is kept."""
        if self.split.is_cross_validated or not self.split.folds:
            return self.rows
        return self.rows.take(self.split.folds[0].training)


def plan_fit(
    table: pd.DataFrame, roles: Roles, wishes: Wishes, test: TestTable | None = None
) -> Plan:
    """`table` may hold the ignored columns, which can still show how its rows are related."""
    if len(set(roles.special)) < len(roles.special) or roles.exposure in roles.special:
        raise SemgpError(
            "--target, --sigma, --weight, --exposure and --group each need a column of their own"
        )
    attrs = table.attrs
    X = table.drop(columns=[*roles.special, *roles.ignore], errors="ignore")
    if X.columns.empty:
        raise SemgpError(f"no usable column: there is only the target, {roles.target!r}")
    if len(X) < 2:
        raise SemgpError("the table has one row; a fit needs at least 2")
    # On the whole table, so that an error names the file's own row.
    choice = Choice() if roles.named else choose_features(as_frame(X), left_out=roles.exposure)
    notes, task = choice.notes, wishes.task or guess_task(table[roles.target], wishes.positive)
    if task == "regression" and wishes.positive is not None:
        raise SemgpError("--positive applies to classification, not regression")
    if task == "classification" and (roles.sigma or roles.exposure):
        option = "--sigma" if roles.sigma else "--exposure"
        raise SemgpError(f"{option} applies to regression, not classification; see --weight")
    table = _usable_rows(table, roles, task, notes)
    identifiers, own_rows = _identifiers(table, roles, choice, test is not None), len(table)
    if test is not None:
        table = _with_test_rows(table, test, roles, task, choice, notes)
    y, label = table[roles.target], None
    classes = np.zeros(len(y), int)
    if task == "classification":
        if twins := describe_twins(map(level_text, y.unique()), roles.target):
            notes.append(twins)
        y, label = class_labels(y, wishes.positive)
        classes, labels = pd.factorize(y)
        if test is not None and classes.max() > classes[:own_rows].max():
            raise SemgpError(
                f"{test.name} holds the class {labels.tolist()[-1]!r}, which training does not"
            )
    frame, dependence = as_frame(table), Dependence()
    if roles.group:
        dependence.group_by(frame, roles.group)
    if roles.order_by:
        dependence.order_by(frame, roles.order_by)
    if wishes.leak_check:
        for column in identifiers:
            dependence.group_by(frame, column)
        numbers = y.to_numpy() if task == "regression" else classes
        if not (roles.named or roles.exposure):  # replicates of a design are no copies
            dependence.group_copies(repeat_labels(frame.coded(choice.features), numbers))
        if not roles.order_by and test is None:
            dependence.find_date_order(frame, [each for each in table if each not in roles.special])
    gaps = [mask for column in X if (mask := table[column].isna().to_numpy()).any()]
    splitter = Splitter(classes, gaps, dependence, wishes.seed)
    if test is None:
        split = splitter.split(wishes.holdout, wishes.folds, wishes.uses_every_row)
    else:
        split = splitter.split_at(own_rows, test.name)
    # Dropped here, since in a part of the rows an identifier may pass for a category.
    X = table[[column for column in X if column not in choice.labels]]
    X.attrs = attrs
    weight, sigma = (
        table[each].to_numpy() if each else None for each in (roles.weight, roles.sigma)
    )
    return Plan(
        task, label, Rows(X, y, weight, sigma, dependence.groups), split, notes, roles.exposure
    )


def _usable_rows(table: pd.DataFrame, roles: Roles, task: str, notes: list[str]) -> pd.DataFrame:
    """Those with a target and some weight, and with these as numbers."""
    y = target_values(table[roles.target], task)
    numbers, kept = {roles.target: y}, y.notna().to_numpy()
    if not kept.all():
        notes.append(f"left out {(~kept).sum():,} row(s) in which {roles.target!r} is empty")
    for column in roles.named:
        if gaps := (kept & table[column].isna().to_numpy()).sum():
            notes.append(f"left out {gaps:,} row(s) in which {column!r} is empty")
            kept = kept & table[column].notna().to_numpy()
    if roles.exposure:
        numbers[roles.exposure] = sizes = positive_numbers(
            table[roles.exposure], kept, True, "an exposure"
        )
        if (is_idle := kept & (sizes == 0) & (y == 0).to_numpy()).any():
            notes.append(f"left out {is_idle.sum():,} row(s) in which {roles.exposure!r} is 0")
            kept = kept & ~is_idle
    if roles.weight:
        numbers[roles.weight] = positive_numbers(table[roles.weight], kept, may_be_zero=True)
        if weightless := (kept & (numbers[roles.weight] == 0)).sum():
            notes.append(f"left out {weightless:,} row(s) in which {roles.weight!r} is 0")
        if not (kept := kept & (numbers[roles.weight] > 0)).any():
            raise SemgpError(f"every weight in {roles.weight!r} is 0")
    if roles.sigma:
        numbers[roles.sigma] = positive_numbers(table[roles.sigma], kept, may_be_zero=False)
    table = table.copy(deep=False)
    for column, values in numbers.items():
        table[column] = values
    return table if kept.all() else table[kept]


def _identifiers(table: pd.DataFrame, roles: Roles, choice: Choice, has_test: bool) -> list[str]:
    """Those of individuals first. Ignoring a patient's number does not make visits independent."""
    frame = as_frame(table)
    ignored = [each for each in roles.ignore if each in table and each not in roles.special]
    found = choice.labels | {column: role_of(frame, column) for column in ignored}
    columns = [column for column, role in found.items() if role == "identifier"]
    if has_test:  # two files may each number their own rows from 1
        columns = [c for c in columns if names_individuals(c) or not table[c].dropna().is_unique]
    return sorted(columns, key=lambda column: not names_individuals(column))


def _with_test_rows(
    table: pd.DataFrame, test: TestTable, roles: Roles, task: str, choice: Choice, notes: list[str]
) -> pd.DataFrame:
    own_notes: list[str] = []
    with _naming(test.name):
        frame = as_frame(test.table)
        for column in roles.special:
            frame.cells(column)
        for feature in choice.features:  # fail now, not after the search
            frame.read(feature)
        rows = _usable_rows(test.table, roles, task, own_notes)
    notes += [f"in {test.name}, {note}" for note in own_notes]
    joined = pd.concat([table, rows[rows.columns.intersection(table.columns)]], ignore_index=True)
    return joined.astype(dict.fromkeys(table.select_dtypes("category"), "category"))


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except SemgpError as error:
        raise SemgpError(f"{source}: {error}") from None
