"""From the formulas that a search found to a scored front."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from semgp.data.dataset import Dataset
from semgp.data.features import Choice
from semgp.data.schema import Notation, Schema
from semgp.expressions.expression import Expression, features_of
from semgp.expressions.primitives import ADD, DIV, MUL, SUB, TANH
from semgp.fitting.driver import Found
from semgp.jit.threads import in_threads
from semgp.model.calibrating import calibrate, logit, output_at
from semgp.model.metrics import Ranking, regression_scores
from semgp.model.model import Calibration, Candidate, Front
from semgp.model.ranges import column_ranges
from semgp.objectives.constants import free_places
from semgp.selection.verdict import Verdict

# Thresholds kept for the chosen formula and for the others; they are most of a model's file.
_CHOSEN_POINTS, _OTHER_POINTS = 200, 20
_MOST_VOTERS = 15
_READ_ATTRS = {"decimal", "date_order", "notation", "gaps"}
_LEAST_SLOPE = 0.2  # of the calibration of a formula that is fitted as log-odds
# Up to this size, keeping a copy of the rows is cheaper than scoring formulas nobody may ask for.
_LAZY_BYTES = 1 << 21


def is_scored_lazily(data: Dataset) -> bool:
    return data.X.nbytes <= _LAZY_BYTES


def schema_of(
    founds: Sequence[Found], choice: Choice, data: Dataset, attrs: Mapping[str, Any]
) -> Schema:
    """Only of the columns that a formula reads, since the others may hold people's names.

    `attrs` is that of the table, in which `read_table` says how its file was written.
    """
    formulas = (each for found in founds for each in (*found.front, *found.verdict.rivals))
    used = {feature.column for each in formulas for feature in features_of(each)}
    ranges, schema = column_ranges(data), {}
    for name, column in choice.schema.items():
        if name in used:
            has_notation = column.kind in ("number", "date") and _READ_ATTRS <= attrs.keys()
            notation = _notation(name, attrs) if has_notation else None
            schema[name] = replace(column, range=ranges.get(name), notation=notation)
    return schema


def _notation(name: str, attrs: Mapping[str, Any]) -> Notation:
    own = attrs["notation"].get(name, {"unit": "", "date_parts": "", "shapes": ()})
    order, gaps = attrs["date_order"].get(name), tuple(attrs["gaps"])
    return Notation(
        attrs["decimal"], own["unit"], order, own["date_parts"], tuple(own["shapes"]), gaps
    )


def regression_front(found: Found, data: Dataset, threads: int) -> Front:
    def score(data: Dataset, row: int) -> Candidate:
        output = data.evaluate([found.front[row]])[0]
        return Candidate(found.front[row], regression_scores(output, data.y, data.weights))

    return _with_verdict(
        Front(_scored(len(found.front), score, data, threads), found.chosen), found
    )


def class_front(found: Found, data: Dataset, threads: int, positive: int, vote: bool) -> Front:
    prevalence, by_size = data.mean, found.trade_off == "size"

    def candidate(data: Dataset, expression: Expression, points: int, has_scale: bool) -> Candidate:
        is_log_odds = by_size and expression in found.front
        outputs = data.evaluate([expression])[0]
        ranking = Ranking(outputs, data.y == 1, data.weights)
        unseen = _left_out_ranking(expression, found.verdict) if is_log_odds else None
        calibration = calibrate(unseen or ranking, prevalence, bounded=not has_scale)
        if unseen and calibration.slope < _LEAST_SLOPE and len(expression) > 1:
            # With a handful of positives that estimate is rough, and must not erase the ranking.
            middle = float(np.nanmedian(outputs))
            calibration = Calibration(_LEAST_SLOPE, logit(prevalence) - _LEAST_SLOPE * middle)
        # Calling a row positive once it is likelier than the average row to be so gives the
        # best mean of sensitivity and specificity, however rare the class.
        threshold = output_at(calibration, prevalence) if has_scale else 0.0
        curve = (ranking.point(threshold), *(ranking.curve(points) if points else ()))
        return Candidate(expression, ranking.scores(threshold), threshold, calibration, curve)

    def score(data: Dataset, row: int) -> Candidate:
        others = _OTHER_POINTS if by_size else 0  # on a front of rates, each formula is a point
        points = _CHOSEN_POINTS if row == found.chosen else others
        return candidate(data, found.front[row], points, by_size)

    candidates, chosen = _scored(len(found.front), score, data, threads), found.chosen
    if vote:
        ballot = candidate(data, _vote(candidates, chosen), _CHOSEN_POINTS, has_scale=True)
        candidates, chosen = (*candidates, replace(ballot, is_vote=True)), len(candidates)
    front = Front(candidates, found.chosen, found.trade_off, positive, prevalence)
    return _with_verdict(front, found).choosing(chosen)


def _with_verdict(front: Front, found: Found) -> Front:
    verdict = found.verdict
    return replace(front, noise=verdict.noise, rivals=verdict.rivals, remarks=verdict.remarks)


def _left_out_ranking(expression: Expression, verdict: Verdict) -> Ranking | None:
    """Each row's log-odds as they would have been had the fit not seen that row."""
    if verdict.optimism is None:
        return None
    rows, optimism, freedom = verdict.optimism
    share = min(1.0, (len(free_places(expression)) - 1) / max(freedom - 1, 1))
    return Ranking(
        rows.evaluate([expression])[0] - max(share, 0) * optimism, rows.y == 1, rows.weights
    )


def _scored(
    count: int, score: Callable[[Dataset, int], Candidate], data: Dataset, threads: int
) -> Sequence[Candidate]:
    if is_scored_lazily(data):  # on a copy, since the user may change their arrays after the fit
        return _Lazy(count, partial(score, data.take(np.arange(data.rows))))
    candidates = _Lazy(count, partial(score, data))
    in_threads(lambda thread: [candidates[row] for row in range(thread, count, threads)], threads)
    return tuple(candidates)


def _vote(candidates: Sequence[Candidate], chosen: int) -> Expression:
    """The mean of soft votes from -1 to 1, by formulas that beat chance on both classes."""

    def weaker_rate(candidate: Candidate) -> float:
        return min(candidate.scores["sensitivity"], candidate.scores["specificity"])

    fit_to_vote = [each for each in candidates if weaker_rate(each) > 0.5] or [candidates[chosen]]
    voters = sorted(fit_to_vote, key=weaker_rate, reverse=True)[:_MOST_VOTERS]
    total: Expression = ()
    for voter in voters:
        slope, _, scale = voter.calibration
        margin = (*voter.expression, voter.threshold, SUB) if voter.threshold else voter.expression
        ballot = (1 / scale if scale else slope / 2 or 1.0, *margin, MUL, TANH)
        total = (*total, *ballot, ADD) if total else ballot
    return (*total, float(len(voters)), DIV)


class _Lazy(Sequence[Candidate]):
    """Scores each formula when it is first asked for, and pickles as a plain tuple."""

    def __init__(self, count: int, score: Callable[[int], Candidate]) -> None:
        self._rows, self._score = range(count), score
        self._scored: dict[int, Candidate] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        row = self._rows[index]
        if row not in self._scored:
            self._scored[row] = self._score(row)
        return self._scored[row]

    def __iter__(self) -> Iterator[Candidate]:
        return map(self.__getitem__, self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)
