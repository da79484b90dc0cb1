"""What ties a table's rows to each other, so that a random split would leak."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from semgp.data.cells import is_date, to_days, to_numbers
from semgp.data.frame import Frame
from semgp.errors import SemgpError

_DATE_NAME = re.compile(r"(?:.*[\W_])?(?:date|datetime|timestamp)", re.IGNORECASE)
_FEWEST_DATES = 5
# Late entries, or the start of another shop's series, do not undo a table's date order.
_MOST_STEPS_BACK = 0.05


@dataclass
class Dependence:
    groups: np.ndarray | None = None  # a label per row from 0; a group stays on one side
    # Other such labels, which cut across the groups as products do across customers.
    crossing: list[np.ndarray] = field(default_factory=list)
    times: np.ndarray | None = None  # a row may be scored only by a fit to earlier ones
    time_column: str = ""
    reasons: list[str] = field(default_factory=list)

    def group_by(self, frame: Frame, column: str) -> None:
        labels = frame.categories(column).codes.astype(np.int64)
        gaps = labels < 0  # an unknown patient is not one patient
        labels[gaps] = labels.max() + 1 + np.arange(gaps.sum())
        self._join(labels, f"rows that share a value of {column!r}")

    def group_copies(self, copies: np.ndarray | None) -> None:
        if copies is not None:
            surplus = len(copies) - copies.max() - 1
            self._join(
                copies, f"{surplus:,} rows repeat others more than chance explains, so copies"
            )

    def order_by(self, frame: Frame, column: str) -> None:
        times = _times(frame, column)
        if not np.isfinite(times).all():
            row = np.isfinite(times).argmin() + 1
            raise SemgpError(f"column {column!r}, row {row}: ordering needs a value in every row")
        if times.min() == times.max():
            raise SemgpError(f"column {column!r} is constant, so it cannot order the rows")
        self.times, self.time_column = times, column

    def find_date_order(self, frame: Frame, columns: Sequence[str]) -> None:
        for column in columns:
            is_number = frame.cells(column).dtype.kind in "iuf"
            if not (_DATE_NAME.fullmatch(column) if is_number else _holds_dates(frame, column)):
                continue
            times = _times(frame, column)
            steps = np.diff(times[np.isfinite(times)])
            fewer, more = sorted([(steps < 0).sum(), (steps > 0).sum()])
            if more + 1 >= _FEWEST_DATES and fewer <= _MOST_STEPS_BACK * more:
                # A row without a date cannot be shown to be late.
                self.times, self.time_column = np.nan_to_num(times, nan=-np.inf), column
                self.reasons.append(f"the table is in date order, by {column!r}")
                return

    def _join(self, labels: np.ndarray, subject: str) -> None:
        """Rows that either grouping ties, directly or through others, become one group."""
        sizes = np.bincount(labels)
        if sizes.max() == 1:
            return
        self.reasons.append(f"{subject} stay on one side of the split")
        if self.groups is not None:
            count, largest = self.groups.max() + 1, max(sizes.max(), np.bincount(self.groups).max())
            edges = np.ones(len(labels), bool), (self.groups, count + labels)
            graph = coo_array(edges, shape=(count + len(sizes),) * 2)
            joined = connected_components(graph, directed=False)[1][self.groups]
            if np.bincount(joined).max() > max(largest, len(labels) / 2):
                return self.crossing.append(labels)
            labels = joined
        self.groups = pd.factorize(labels)[0]


def _holds_dates(frame: Frame, column: str) -> bool:
    kind = frame.cells(column).dtype.kind
    return kind == "M" or kind == "O" and all(map(is_date, frame.categories(column).values))


def _times(frame: Frame, column: str) -> np.ndarray:
    cells = frame.cells(column)
    is_time = cells.dtype.kind == "m" or _holds_dates(frame, column)
    return (to_days if is_time else to_numbers)(cells, column)
