"""Deciding, from a training table, which features a search may use."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from unicodedata import normalize

import numpy as np

from semgp.data.cells import Categories, is_date, number_of, stray
from semgp.data.frame import Frame
from semgp.data.identifiers import Role, is_named_like_an_id, role_of
from semgp.data.schema import Column
from semgp.errors import SemgpError
from semgp.expressions.expression import Feature

MAX_COLUMNS = 10_000
MAX_CATEGORIES = 1_000
MAX_FEATURES = 20_000

_LABEL_NOTES = {
    "index": "it is a saved index",
    "counter": "it only numbers the rows",
    "identifier": "it is an identifier",
}
_RECORDS, _DURATION = {"number": Column("number"), "days": Column("date")}, Column("duration")
_TEXT = Column("text")
_LOCAL_NOTATION = re.compile(r"[-+$€£ ]*\d[\d.,/ ]*[%$€£]?")  # 1,5 or 12% or 01/02/2024


@dataclass
class Choice:
    features: list[Feature] = field(default_factory=list)
    schema: dict[str, Column] = field(default_factory=dict)
    labels: dict[str, Role] = field(default_factory=dict)  # columns that only name the rows
    # Everything that was decided for the user, and the part of it that may be a surprise.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        self.notes.append(text)
        self.warnings.append(text)


def choose_features(frame: Frame, left_out: str | None = None) -> Choice:
    if len(frame.columns) > MAX_COLUMNS:
        raise SemgpError(
            f"the table has {len(frame.columns):,} columns; {MAX_COLUMNS:,} is the limit"
        )
    choice = Choice()
    # One pass in memory order, where a pass per column would read a wide array many times.
    finite = frame.array is not None and frame.array.dtype.kind == "f" and _is_finite(frame.array)
    for column in frame.columns:
        if column == left_out:
            continue
        cells = frame.cells(column)
        kind = cells.dtype.kind if isinstance(cells, np.ndarray) else "O"
        if role := role_of(frame, column):
            choice.labels[column] = role
            choice.warn(f"{column!r} is left out: {_LABEL_NOTES[role]} (rename it to use it)")
        elif kind in "biufmM":
            _add_number(
                choice, frame, Feature(column, "days" if kind in "mM" else "number"), finite
            )
        elif str(cells.dtype) == "category":
            _add_categories(choice, column, frame.levels(column))
        else:
            _add_objects(choice, frame, column)
        if len(choice.features) > MAX_FEATURES:
            raise SemgpError(
                f"the columns and their categories make over {MAX_FEATURES:,} features"
            )
    if not choice.features:
        raise SemgpError(f"no usable column: {'; '.join(choice.notes[:5])}")
    return choice


def named_features(frame: Frame, features: Iterable[Feature], indices: Iterable[str]) -> Choice:
    """Just those that a template names, whatever they look like. `indices` are read as text."""
    choice = Choice(list(features))
    for each in choice.features:
        is_duration = frame.cells(each.column).dtype.kind == "m"
        if each.kind in _RECORDS:
            choice.schema[each.column] = _DURATION if is_duration else _RECORDS[each.kind]
    for column in [*indices, *(each.column for each in choice.features if each.kind == "equals")]:
        if choice.schema.get(column, _TEXT).kind != "text":
            raise SemgpError(f"the template reads {column!r} both as a number and as categories")
        levels = tuple(sorted(frame.levels(column).values))
        choice.schema[column] = Column("text", levels=levels, allows_gaps=False)
    return choice


def find_stray_word(is_number: np.ndarray, counts: np.ndarray) -> int | None:
    """Among a column's distinct values, a word that does not belong with the numbers.

    Categories such as 2, 3, 4 and "5 or more" have few numbers, and words that are common.
    """
    numbers, words = counts[is_number].sum(), counts[~is_number].sum()
    words_are_rare = words < numbers and words <= max(2, numbers / 10)
    numbers_are_varied = is_number.sum() > max(12, 2 * (~is_number).sum())
    return int(is_number.argmin()) if words and (words_are_rare or numbers_are_varied) else None


def describe_twins(levels: Iterable[str], column: str) -> str | None:
    """A warning, if two categories look like one that was typed in two ways."""
    spellings: dict[str, str] = {}
    for level in levels:
        first = spellings.setdefault(normalize("NFKC", level).casefold().strip(" ."), level)
        if first != level:
            return f"{column!r} has both {first!r} and {level!r}, as separate categories"
    return None


def _is_finite(values: np.ndarray) -> bool:
    """False may also mean that the sum overflowed."""
    with np.errstate(all="ignore"):
        return bool(np.isfinite(values.sum()))


def _add_objects(choice: Choice, frame: Frame, column: str) -> None:
    categories = frame.categories(column)
    is_number = np.array([number_of(value) is not None for value in categories.values], bool)
    counts = categories.counts()
    if is_number.all():
        return _add_number(choice, frame, Feature(column))
    if 2 * counts[[is_date(value) for value in categories.values]].sum() > counts.sum():
        return _add_number(choice, frame, Feature(column, "days"))
    if not is_named_like_an_id(column):
        if (place := find_stray_word(is_number, counts)) is not None:
            advice = "a number; correct it, or give the column the type `category`"
            raise stray(categories, place, column, advice)
        if 2 * counts[is_number].sum() > counts.sum():
            choice.warn(f"{column!r} mixes numbers and words, and is read as categories")
        elif all(_LOCAL_NOTATION.fullmatch(str(value)) for value in categories.values):
            choice.warn(f"{column!r} looks like numbers or dates, but is text; see read_table")
    _add_categories(choice, column, frame.levels(column))


def _add_number(choice: Choice, frame: Frame, feature: Feature, finite: bool = False) -> None:
    column = feature.column
    values = known = frame.read(feature)
    choice.schema[column] = (
        _DURATION
        if feature.kind == "days" and frame.cells(column).dtype.kind == "m"
        else _RECORDS[feature.kind]
    )
    if not finite and not _is_finite(values):
        if np.isinf(values).any():
            row = np.isinf(values).argmax() + 1
            raise SemgpError(f"column {column!r}, row {row}: the value is infinite")
        known = values[~np.isnan(values)]
    gaps = len(values) - len(known)
    if not len(known):
        choice.notes.append(f"{column!r} is left out: it is empty")
    elif not ((known[:64] != known[0]).any() or (known != known[0]).any()):
        if gaps:
            choice.features.append(Feature(column, "missing"))
        else:
            choice.notes.append(f"{column!r} is left out: it is constant")
    elif gaps:
        # A value that occurs keeps a 0/1 column at 0 or 1, and prints as short as the data.
        fill = float(np.quantile(known, 0.5, method="lower"))
        choice.features += [feature._replace(fill=fill), Feature(column, "missing")]
        choice.notes.append(f"{column!r} has {gaps:,} gap(s), filled with its median")
    else:
        choice.features.append(feature)
        if frame.named and len(frame.columns) > 1 and _counts_rows(values):
            choice.warn(f"{column!r} rises like a row counter, and is used; drop it if it is one")


def _counts_rows(values: np.ndarray) -> bool:
    """Allows for skipped numbers, since some rows may have been held out."""
    if len(values) < 10 or not 0 <= values[0] <= 10 or values[-1] > 3 * len(values):
        return False
    return all((np.diff(part) > 0).all() and not (part % 1).any() for part in (values[:64], values))


def _add_categories(choice: Choice, column: str, categories: Categories) -> None:
    counts = dict(zip(categories.values, categories.counts().tolist(), strict=True))
    known = sum(counts.values())
    has_gaps = known < len(categories.codes)
    if len(counts) + has_gaps < 2:
        choice.notes.append(f"{column!r} is left out: it is {'constant' if counts else 'empty'}")
        return
    if len(counts) == known > 2 or len(counts) > max(20, known / 2):
        choice.labels[column] = "identifier"
        choice.warn(f"{column!r} is left out: its text differs from row to row, like an identifier")
        return
    if len(counts) > MAX_CATEGORIES:
        raise SemgpError(
            f"column {column!r} has {len(counts):,} categories; {MAX_CATEGORIES:,} is the limit. "
            "Group them or leave the column out"
        )
    levels = sorted(counts)
    choice.schema[column] = Column("text", levels=tuple(levels), allows_gaps=has_gaps)
    if twins := describe_twins(levels, column):
        choice.warn(twins)
    if len(levels) == 2 and not has_gaps:  # one says it all; a tie goes to "yes", not "no"
        levels = [min(reversed(levels), key=counts.__getitem__)]
    choice.features += [Feature(column, "equals", level) for level in levels]
    if has_gaps:
        choice.features.append(Feature(column, "missing"))
