"""Reading the files of `semgp fit`, and saying what will be done with them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from semgp.cli.terminal import say
from semgp.data.identifiers import is_named_like_an_id, names_individuals
from semgp.data.plan import Plan, Roles, TestTable, Wishes, plan_fit
from semgp.errors import SemgpError
from semgp.tables.reading import TableFile
from semgp.templates.template import read_template

_MOST_LISTED = 12


def prepare(
    file: TableFile,
    roles: Roles,
    text: list[str],
    wishes: Wishes,
    test: Path | None,
    template: Any = None,
) -> Plan:
    """`roles` and `text` name columns as the user typed them. `template` has its parameters too."""
    target = file.find(roles.target, "target column")
    sigma, weight, group, order_by, exposure = (name and file.find(name) for name in roles[1:6])
    roles = Roles(
        target, sigma, weight, group, order_by, exposure, tuple(file.find_all(roles.ignore))
    )
    if target in roles.ignore:
        raise SemgpError(f"the target {target!r} cannot be ignored")
    text = file.find_all(text)
    if template:
        read = read_template(
            template[0], template[1], [x for x in file.names if x not in roles.special]
        )
        named = tuple(dict.fromkeys([*(each.column for each in read.features), *read.indices]))
        unused = (x for x in file.names if x not in (*named, *roles.special, exposure))
        roles, text = roles._replace(ignore=tuple(unused), named=named), text + read.indices
        if not read.calls and test is None and wishes.holdout is None:
            wishes = replace(wishes, uses_every_row=True)
    table, notes = _read(file, roles, text)
    if target not in table:
        raise SemgpError(f"the target {target!r} is taken for an index; name it in the header")
    test_table = _read_test(TableFile(test, file.layout), roles, text, table) if test else None
    plan = plan_fit(table, roles, wishes, test_table)
    plan = replace(plan, notes=[*notes, *plan.notes])
    say(f"Read {len(table):,} rows and {len(file.names)} columns from {file.path}")
    for note in plan.notes:
        say(f"  {note}")
    say(f"Task: {_describe(plan.task, plan.rows.y)}; --task changes it")
    say(plan.split.summary)
    for reason in plan.split.reasons:
        say(f"  {reason}")
    return plan


def _read(file: TableFile, roles: Roles, text: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """With the ignored columns if they can be read, since they may show how rows are related."""
    ignore = [each for each in roles.ignore if each not in (*roles.special, roles.order_by)]
    if ignore and file.path.is_file():  # a pipe can be read only once
        with suppress(SemgpError):
            whole = TableFile(file.path, file.layout)
            table = whole.read([], text)
            return table, [n for n in whole.notes if not any(repr(each) in n for each in ignore)]
    ids = [each for each in ignore if is_named_like_an_id(each) or names_individuals(each)]
    ignore, text = [each for each in ignore if each not in ids], text + ids
    return file.read(ignore, text), file.notes


def _read_test(file: TableFile, roles: Roles, text: list[str], table: pd.DataFrame) -> TestTable:
    text = [each for each in text if each in file.names]
    roles = roles._replace(
        ignore=tuple(n for n in file.names if n in roles.ignore or n not in table)
    )
    test, _ = _read(file, roles, text)
    # Categories such as 007 and X may happen to be all numbers here.
    if codes := [n for n in table.select_dtypes("category") if n in test.select_dtypes("number")]:
        test, _ = _read(TableFile(file.path, file.layout), roles, text + codes)
    return TestTable(str(file.path), test)


def _describe(task: str, y: pd.Series) -> str:
    if task == "regression":
        return f"regression of {y.name!r}, which has {y.nunique():,} distinct value(s)"
    counts = list(y.value_counts().items())
    listed = ", ".join(f"{label!r} ({count:,})" for label, count in counts[:_MOST_LISTED])
    return f"classification of {y.name!r} into {listed}{', ...' * (len(counts) > _MOST_LISTED)}"
