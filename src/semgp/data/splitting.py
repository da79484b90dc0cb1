"""Dividing a table's rows into those that a search sees and those that score it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from semgp.data.dependence import Dependence
from semgp.errors import SemgpError

DEFAULT_SHARE, DEFAULT_FOLDS = 0.25, 5
# With fewer independent rows than this held out, in all or of the rare class, a score is luck.
_FEWEST_HELD_OUT, _FEWEST_OF_RARE_CLASS = 20, 10
_FIRST_TRAINING_SHARE = 0.5  # of rows in time order, which no fold scores


class Fold(NamedTuple):
    """Indices of rows."""

    training: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class Split:
    folds: list[Fold]  # empty if no row is scored
    # If so, the model is fitted on every row, and each fold has a search of its own.
    is_cross_validated: bool
    summary: str
    reasons: list[str]


class Splitter:
    """`classes` holds an index per row, all 0 in regression; `gaps` a mask per column with any."""

    def __init__(
        self, classes: np.ndarray, gaps: list[np.ndarray], dependence: Dependence, seed: int
    ) -> None:
        self._classes, self._dependence, self._rows = classes, dependence, len(classes)
        self._class_sizes = np.bincount(classes)
        # A formula can fill a column's gaps, or predict a class, only if training saw one.
        self._needed = [*gaps, *(classes == each for each in range(len(self._class_sizes)))]
        groups = dependence.groups
        self._groups = np.arange(self._rows) if groups is None else groups
        self._sizes = np.bincount(self._groups)
        self._rng = np.random.default_rng(seed)
        self._order = self._rng.permutation(len(self._sizes))
        # A group's stratum is the rarest class that it holds.
        rarity = np.argsort(np.argsort(self._class_sizes, kind="stable"))
        self._strata = np.full(len(self._sizes), len(rarity))
        np.minimum.at(self._strata, self._groups, rarity[classes])

    def split(self, share: float | None, folds: int | None, uses_every_row: bool = False) -> Split:
        """With neither, rows are held out if the table is large enough, and else in turn."""
        if folds is not None:
            if folds > len(self._sizes):
                raise SemgpError(f"{folds} folds are too many for {self._units(len(self._sizes))}")
            return self._cross_validation(folds, [])
        if share == 0:
            return self._unscored([])
        if uses_every_row:
            return self._cross_validation(min(DEFAULT_FOLDS, len(self._sizes)), [])
        fold = self._hold_out(share or DEFAULT_SHARE)
        if shortfall := self._shortfall(fold, is_share_given=share is not None):
            return self._cross_validation(min(DEFAULT_FOLDS, len(self._sizes)), [shortfall])
        column, reasons = self._dependence.time_column, list(self._dependence.reasons)
        if unused := self._rows - len(fold.training) - len(fold.held_out):
            reasons.append(f"{unused:,} rows are in neither part, as they would tie the two")
        how = f", the latest by {column!r}" if column else " at random"
        summary = f"Training on {len(fold.training):,} rows, with {len(fold.held_out):,} held out"
        return Split([fold], False, summary + how, reasons)

    def split_at(self, training_rows: int, source: str) -> Split:
        """Train on the first rows, and score those of the others that are not tied to them."""
        is_training = np.arange(self._rows) < training_rows
        ties = self._groups, *self._dependence.crossing
        is_new = np.all([_unseen(labels, is_training) for labels in ties], axis=0)
        fold = Fold(np.flatnonzero(is_training), np.flatnonzero(is_new))
        reasons = list(self._dependence.reasons)
        if not is_new.any():
            raise SemgpError(
                f"no row of {source} is new: {'; '.join(reasons)}. "
                "Pass --no-leak-check, and no --group, to score them anyway"
            )
        if seen := self._rows - training_rows - len(fold.held_out):
            reasons.append(f"{seen:,} rows of {source} are tied to training rows, and not scored")
        summary = f"Training on {training_rows:,} rows, with {is_new.sum():,} held out in {source}"
        return Split([fold], False, summary, reasons)

    def _hold_out(self, share: float) -> Fold:
        """The same share of every stratum."""
        sizes, strata = self._sizes[self._order], self._strata[self._order]
        totals = np.bincount(strata, sizes)[strata]
        wanted = np.minimum(np.round(share * totals), totals - 1)
        fits = sizes <= wanted
        reached = pd.Series(sizes * fits).groupby(strata).cumsum().to_numpy()
        is_held = np.empty(len(sizes), bool)
        is_held[self._order] = fits & (reached - sizes / 2 < wanted)
        return self._fold(is_held, 1 - share, 1)

    def _cross_validation(self, count: int, reasons: list[str]) -> Split:
        dealt = self._order[np.argsort(self._strata[self._order], kind="stable")]
        turns, edges = np.argsort(dealt) % count, np.linspace(_FIRST_TRAINING_SHARE, 1, count + 1)
        folds = [self._fold(turns == turn, *edges[turn : turn + 2]) for turn in range(count)]
        folds = list(filter(self._is_usable, folds))
        reasons = [*self._dependence.reasons, *reasons]
        scored = {each for fold in folds for each in np.unique(self._classes[fold.held_out])}
        if len(scored) < min(2, len(self._class_sizes)):
            return self._unscored(
                [*reasons, "cross-validation is impossible too, so nothing is scored"]
            )
        summary = f"Training on all {self._rows:,} rows, and scoring by cross-validation"
        summary += f" in {len(folds)} fold(s)"
        if column := self._dependence.time_column:
            summary += f", each fitted on the rows before it by {column!r}"
        return Split(folds, True, summary, reasons)

    def _unscored(self, reasons: list[str]) -> Split:
        return Split([], False, f"Training on {self._rows:,} rows, with 0 held out", reasons)

    def _fold(self, is_held: np.ndarray, start: float, stop: float) -> Fold:
        """`is_held` has an entry per group. Rows in time order are held from `start` to `stop`."""
        groups, times = self._groups, self._dependence.times
        if times is None:
            for rows in self._needed:
                if is_held[groups[rows]].all():
                    is_held[groups[rows.argmax()]] = False
            training, held = ~is_held[groups], is_held[groups]
        else:
            early = times < _time_at(times, start)
            late = ~early & (times < _time_at(times, stop))
            # A group with rows on both sides of the date keeps those of one side only.
            training = early & (~is_held[groups] | _unseen(groups, late))
            held = late & _unseen(groups, training)
        for labels in self._dependence.crossing:  # likewise, each keeps its rows of one side
            stays_in_training = self._rng.random(labels.max() + 1) >= DEFAULT_SHARE
            training &= stays_in_training[labels] | _unseen(labels, held)
            held &= _unseen(labels, training)
        return Fold(np.flatnonzero(training), np.flatnonzero(held))

    def _is_usable(self, fold: Fold) -> bool:
        counts = np.bincount(self._classes[fold.training], minlength=len(self._class_sizes))
        return len(fold.held_out) > 0 and len(fold.training) >= 2 and bool(counts.all())

    def _shortfall(self, fold: Fold, is_share_given: bool) -> str | None:
        """Why holding out these rows would not do."""
        groups, classes = self._groups[fold.held_out], self._classes[fold.held_out]
        count = len(np.unique(groups))
        if count < (1 if is_share_given else _FEWEST_HELD_OUT):
            return f"holding rows out would leave only {self._units(count)} to score"
        if not self._is_usable(fold):
            return "holding rows out would leave too few rows of some class, or in all, to fit"
        # Of two classes, the rarer. One tiny class among many does not make the table small.
        by_size = np.argsort(self._class_sizes, kind="stable")
        rare = len(np.unique(groups[classes == by_size[(len(by_size) - 1) // 2]]))
        if rare < _FEWEST_OF_RARE_CLASS and not is_share_given:
            return f"holding rows out would leave only {self._units(rare)} of a rare class to score"
        return None

    def _units(self, count: int) -> str:
        return f"{count:,} {'row' if self._dependence.groups is None else 'group'}(s)"


def _unseen(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A mask of the rows whose label is on none of those in the mask `rows`."""
    return np.bincount(labels, rows)[labels] == 0


def _time_at(times: np.ndarray, share: float) -> float:
    """The time before which about this share of the rows lie, so that equal times stay together."""
    distinct, counts = np.unique(times, return_counts=True)
    if share == 1:
        return np.inf
    return float(distinct[1 + abs(np.cumsum(counts)[:-1] - share * len(times)).argmin()])
