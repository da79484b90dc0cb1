"""Telling the columns that only name or number the rows from those that measure something.

Values alone cannot tell a row counter from time in whole steps, so the name has a say.
"""

import re
from typing import Literal

import numpy as np

from semgp.data.cells import is_date, level_text, number_of
from semgp.data.frame import Frame

# Rows that share an identifier are about the same thing. Rows that share a counter are not.
Role = Literal["index", "counter", "identifier"]

_MOST_KINDS = 12  # up to this many values, a `region_id` is a category rather than an identity
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uid|uuid|key)$|^id[\W_])|[a-z](?:ID|Id)$")
_SUFFIX = r"[\W_]*(?:id|no|nr|num|number|index|code|name)?\W*"
_INDEX_NAME = re.compile(r"\s*|unnamed 1|Unnamed: 0(?:\.\d+)*|__index_level_\d+__|level_\d")
_INDIVIDUAL_NAME = re.compile(
    r"(?:patient|pat|subject|subj|usubj|participant|person|individual|respondent|user|customer|"
    rf"client|student|donor|animal|mouse|rat|mrn){_SUFFIX}",
    re.IGNORECASE,
)
_UNIT_NAME = re.compile(rf"(?:sample|specimen|case){_SUFFIX}|name", re.IGNORECASE)
_COUNTER_NAME = re.compile(
    r"\W*|unnamed\W*\d*|(?:index|idx|instant|row|rowid|rownames|record|obs|observation|serial|"
    rf"entry|line|counter|sl|sr){_SUFFIX}|(?:no|nr|num|number|s\W?no)\W*",
    re.IGNORECASE,
)


def is_named_like_an_id(column: str) -> bool:
    return _ID_NAME.search(column) is not None


def names_individuals(column: str) -> bool:
    return _INDIVIDUAL_NAME.fullmatch(column) is not None


def role_of(frame: Frame, column: str) -> Role | None:
    """None for a column that may be a measurement."""
    is_index, is_counter = _INDEX_NAME.fullmatch(column), _COUNTER_NAME.fullmatch(column)
    is_id = is_named_like_an_id(column) or names_individuals(column) or _UNIT_NAME.fullmatch(column)
    if not frame.named or not (is_index or is_counter or is_id):
        return None
    labels, rows = _labels(frame, column)
    if len(labels) < 2:
        return None
    is_whole = labels.dtype.kind != "U"
    if is_index:
        return "index" if is_whole or len(labels) <= _MOST_KINDS else "identifier"
    if is_id:
        is_coded = is_whole or all(re.search(r"\d", label) for label in labels[:_MOST_KINDS])
        # Two values under `patient` are yes and no, and a few words under `subject` are topics.
        most = 2 if names_individuals(column) and is_coded else _MOST_KINDS
        return "identifier" if len(labels) > min(most, max(2, rows / 2)) else None
    if not is_whole or len(frame.columns) == 1:  # alone, it is the position in a sequence
        return None
    # Tables that were joined count from the start more than once.
    is_dense = labels[0] in (0, 1) and len(labels) > max(
        2 * _MOST_KINDS, 0.7 * labels[-1], rows / 10
    )
    return "counter" if is_dense or len(labels) == rows else None


def _labels(frame: Frame, column: str) -> tuple[np.ndarray, int]:
    """The distinct whole numbers or texts, and the rows with one. Fractions and dates are not."""
    cells, none = frame.cells(column), (np.empty(0), 0)
    if cells.dtype.kind in "mM":
        return none
    if cells.dtype.kind in "biuf":
        known = cells[np.isfinite(cells)]
        labels, rows = np.unique(known), len(known)
    else:
        categories = frame.categories(column)
        numbers, rows = list(map(number_of, categories.values)), int(categories.counts().sum())
        if any(map(is_date, categories.values)):
            return none
        if None in numbers:
            return np.array(list(map(level_text, categories.values))), rows
        labels = np.sort(np.array(numbers, float))
    return none if labels.dtype.kind == "f" and (labels != labels.round()).any() else (labels, rows)
