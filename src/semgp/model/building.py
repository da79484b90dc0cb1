"""From the formulas that a search found to a scored front."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from semgp.evaluation.batch import evaluate_columns
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import ADD, DIV, MUL, SUB, TANH
from semgp.jit.threads import in_threads
from semgp.model.calibrating import calibrate, output_at
from semgp.model.metrics import Ranking, regression_scores
from semgp.model.model import Candidate, Front, Task

# Thresholds kept for the chosen formula and for the others; they are most of a model's file.
_CHOSEN_POINTS, _OTHER_POINTS = 200, 20
_MOST_VOTERS = 15
# Up to this size, keeping a copy of the rows is cheaper than scoring formulas nobody may ask for.
_LAZY_BYTES = 1 << 21


@dataclass(frozen=True)
class Training:
    X: np.ndarray
    features: Sequence[Feature]
    y: np.ndarray  # in classification, 1 for the positive class and 0 for the rest
    weights: np.ndarray | None
    task: Task
    threads: int = 1

    @property
    def is_scored_lazily(self) -> bool:
        return self.X.nbytes <= _LAZY_BYTES


def build_front(
    expressions: Sequence[Expression],
    chosen: int,
    trade_off: Literal["size", "rates"],
    training: Training,
    positive: int = 0,
    vote: bool = False,
) -> Front:
    if training.is_scored_lazily:  # the user may change their own arrays after the fit
        weights = None if training.weights is None else training.weights.copy()
        training = replace(training, X=training.X.copy(), y=training.y.copy(), weights=weights)
    is_regression = training.task == "regression"
    prevalence = 0.5 if is_regression else float(np.average(training.y, weights=training.weights))

    def score(expression: Expression, points: int, has_scale: bool) -> Candidate:
        output = evaluate_columns([expression], training.features, training.X)[0]
        if is_regression:
            return Candidate(expression, regression_scores(output, training.y, training.weights))
        ranking = Ranking(output, training.y == 1, training.weights)
        calibration = calibrate(ranking, prevalence, bounded=not has_scale)
        # Calling a row positive once it is likelier than the average row to be so gives the
        # best mean of sensitivity and specificity, however rare the class.
        threshold = output_at(calibration, prevalence) if has_scale else 0.0
        curve = (ranking.point(threshold), *(ranking.curve(points) if points else ()))
        return Candidate(expression, ranking.scores(threshold), threshold, calibration, curve)

    by_size = trade_off == "size"
    others = _OTHER_POINTS if by_size else 0  # on a front of rates, each formula is a point
    candidates: Sequence[Candidate] = _Lazy(
        len(expressions),
        lambda row: score(expressions[row], _CHOSEN_POINTS if row == chosen else others, by_size),
    )
    if not training.is_scored_lazily:
        rows, score_row, threads = range(len(expressions)), candidates.__getitem__, training.threads
        in_threads(lambda thread: list(map(score_row, rows[thread::threads])), threads)
    if vote:
        ballot = score(_vote(candidates, chosen), _CHOSEN_POINTS, has_scale=True)
        candidates, chosen = (*candidates, replace(ballot, is_vote=True)), len(candidates)
    elif not training.is_scored_lazily:
        candidates = tuple(candidates)
    return Front(candidates, chosen, trade_off, positive, prevalence)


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
