"""From the formulas that a search found to a scored front."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from semgp.data.dataset import Dataset
from semgp.data.features import Choice
from semgp.data.schema import Notation, Schema
from semgp.expressions.expression import Expression, Feature, features_of
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import ADD, DIV, MUL, SUB, TANH
from semgp.fitting.driver import Found
from semgp.jit.threads import in_threads
from semgp.model.calibrating import calibrate, calibrate_jointly, logit, output_at
from semgp.model.metrics import Ranking, regression_scores
from semgp.model.model import Calibration, Candidate, Front, Uncertainty
from semgp.model.ranges import column_ranges
from semgp.model.uncertainty import uncertainty_of
from semgp.objectives.constants import free_places
from semgp.objectives.likelihoods import Normal
from semgp.objectives.score import complexity
from semgp.selection.verdict import Verdict

# Thresholds kept for the chosen formula and for the others; they are most of a model's file.
_CHOSEN_POINTS, _OTHER_POINTS = 200, 20
_MOST_VOTERS, _CALIBRATED_ROWS = 15, 20_000
_READ_ATTRS = {"decimal", "date_order", "notation", "gaps"}
_LEAST_SLOPE = 0.2  # of the calibration of a formula that is fitted as log-odds
# Up to this size, keeping a copy of the rows is cheaper than scoring formulas nobody may ask for.
_LAZY_BYTES = 1 << 21
_FORMULAS_PER_SIZE, _MOST_SIZES = 20, 8  # and a long front, such as one of rates, is worth more
_KEPT_CELLS, _LEAST_KEPT_ROWS = 1 << 20, 4096  # of a larger table, for the standard errors
_FREEDOM_PER_NAT, _FREEDOM_PER_CHOICE = 0.05, 0.35  # set by simulation
T = TypeVar("T")


def is_scored_lazily(data: Dataset, formulas: int = 0) -> bool:
    return data.X.nbytes <= _LAZY_BYTES * min(max(1, formulas // _FORMULAS_PER_SIZE), _MOST_SIZES)


def schema_of(
    founds: Sequence[Found],
    choice: Choice,
    data: Dataset,
    attrs: Mapping[str, Any],
    exposure: str | None = None,
) -> Schema:
    """Only of the columns that a formula reads, since the others may hold people's names.

    `attrs` is that of the table, in which `read_table` says how its file was written.
    """
    formulas = (each for found in founds for each in (*found.front, *found.verdict.rivals))
    used = {feature.column for each in formulas for feature in features_of(each)}
    ranges, schema = column_ranges(data), {}
    for name, column in choice.schema.items():
        if name in used or name == exposure:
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


def regression_front(
    found: Found, data: Dataset, threads: int, exposure: str | None = None
) -> Front:
    """`exposure` names a column that multiplies every formula."""

    def score(data: Dataset, row: int) -> Candidate:
        output, y, weights = data.evaluate([found.front[row]])[0], data.y, data.weights
        if (size := data.exposure) is not None:
            output, y, weights = output * size, y * size, data.unit_weights / size
        return Candidate((*found.front[row], *factor), regression_scores(output, y, weights))

    data, factor = _own_copy(data, found), (Feature(exposure), MUL) if exposure else ()
    front = _with_verdict(
        Front(_scored(len(found.front), score, data, threads), found.chosen), found, data
    )
    return replace(front, rivals=tuple((*each, *factor) for each in front.rivals))


def class_front(found: Found, data: Dataset, threads: int, positive: int, vote: bool) -> Front:
    data = _own_copy(data, found)
    prevalence, by_size = data.mean, found.trade_off == "size"

    def candidate(data: Dataset, expression: Expression, points: int, has_scale: bool) -> Candidate:
        is_log_odds = by_size and expression in found.front
        outputs = data.evaluate([expression])[0]
        ranking = Ranking(outputs, data.y == 1, data.weights)
        left_out = _left_out(expression, found.verdict) if is_log_odds else None
        unseen = left_out and Ranking(left_out[1], left_out[0].y == 1, left_out[0].weights)
        calibration = calibrate(unseen or ranking, prevalence, bounded=not has_scale)
        if expression in found.verdict.named:  # the user's own parameters give the log-odds
            calibration = Calibration()
        elif unseen and calibration.slope < _LEAST_SLOPE and len(expression) > 1:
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
    return _with_verdict(front, found, data).choosing(chosen)


def _own_copy(data: Dataset, found: Found) -> Dataset:
    """For scoring later, since the user may change their arrays after the fit."""
    return _copied(data) if is_scored_lazily(data, len(found.front)) else data


def _with_verdict(front: Front, found: Found, data: Dataset) -> Front:
    verdict, formulas = found.verdict, found.front
    front = replace(front, rivals=verdict.rivals, remarks=verdict.remarks, starts=found.starts)
    if (objective := verdict.objective) is None:
        return front
    rows, taken = data.rows, {each.column for each in data.features}
    if not is_scored_lazily(data):
        used = [x for x in features_of(sum(formulas, ())) if x in data.features]
        kept = max(_LEAST_KEPT_ROWS, _KEPT_CELLS // (len(used) + 2))
        data = _copied(data.sample(kept, 0).with_features(used))

    def uncertainty(row: int) -> Uncertainty | None:
        named = verdict.named.get(formulas[row])
        formula = named or Parametric.naming(formulas[row], taken)
        searched = (
            formula.functions.values() if named else [formulas[row]] * (row not in found.starts)
        )
        chosen = sum(_search_freedom(each, len(taken)) for each in searched)
        some = data if row == found.chosen else data.sample(_LEAST_KEPT_ROWS, 0)
        return uncertainty_of(
            formula,
            some,
            objective if type(objective) is Normal else objective.prepared_for(some),
            some.rows / rows,
            chosen,
        )

    return replace(front, noise=objective.name, uncertainties=_Lazy(len(formulas), uncertainty))


def _search_freedom(formula: Expression, columns: int) -> float:
    """The degrees of freedom that were used up in choosing its form, and each column in it."""
    choices = sum(isinstance(node, Feature) for node in formula) * math.log(max(columns, 1))
    return _FREEDOM_PER_NAT * complexity(formula) + _FREEDOM_PER_CHOICE * choices


def _copied(data: Dataset) -> Dataset:
    return replace(data, X=data.X.copy(order="K"), y=data.y.copy())


def _left_out(expression: Expression, verdict: Verdict) -> tuple[Dataset, np.ndarray] | None:
    """Some rows, and each one's log-odds as they would have been had the fit not seen it."""
    if verdict.optimism is None:
        return None
    rows, optimism, freedom = verdict.optimism
    share = min(1.0, (len(free_places(expression)) - 1) / max(freedom - 1, 1))
    return rows, rows.evaluate([expression])[0] - max(share, 0) * optimism


def _scored(
    count: int, score: Callable[[Dataset, int], Candidate], data: Dataset, threads: int
) -> Sequence[Candidate]:
    candidates = _Lazy(count, partial(score, data))
    if is_scored_lazily(data, count):
        return candidates
    in_threads(lambda thread: [candidates[row] for row in range(thread, count, threads)], threads)
    return tuple(candidates)


def calibrated_jointly(
    fronts: Sequence[Front], founds: Sequence[Found], datasets: Sequence[Dataset]
) -> tuple[Front, ...]:
    """With the calibrations of the chosen formulas fitted together."""
    samples = [each.sample(_CALIBRATED_ROWS, 0) for each in datasets]
    outputs = []
    for front, found, data in zip(fronts, founds, samples, strict=True):
        left_out = None if front.best.is_vote else _left_out(front.best.expression, found.verdict)
        is_whole = left_out is not None and left_out[0].rows == datasets[0].rows == data.rows
        outputs.append(
            left_out[1] if left_out and is_whole else data.evaluate([front.best.expression])[0]
        )
    truth, starts = np.array([each.y for each in samples]), [x.best.calibration for x in fronts]
    joint = calibrate_jointly(np.array(outputs), truth, samples[0].unit_weights, starts)
    return tuple(
        replace(
            x,
            candidates=tuple(
                replace(each, calibration=own) if row == x.chosen else each
                for row, each in enumerate(x.candidates)
            ),
        )
        for x, own in zip(fronts, joint, strict=True)
    )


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


class _Lazy(Sequence[T]):
    """Scores each formula when it is first asked for, and pickles as a plain tuple."""

    def __init__(self, count: int, score: Callable[[int], T]) -> None:
        self._rows, self._score = range(count), score
        self._scored: dict[int, T] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        row = self._rows[index]
        if row not in self._scored:
            self._scored[row] = self._score(row)
        return self._scored[row]

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)
