"""Scoring finished formulas in float64 and the user's units, and choosing among them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from semgp.constraints import Constraint
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, features_of
from semgp.expressions.primitives import MUL, Primitive
from semgp.expressions.simplify import simplify
from semgp.objectives.constants import Fit, Fitter, free_places, linear_places
from semgp.objectives.likelihoods import Objective
from semgp.objectives.score import LEAST_GAIN_PER_NODE, NO_COSTS, Score, complexity, evidence
from semgp.pareto.dominance import distinct_front
from semgp.selection.support import without_idle_parts
from semgp.settings import Settings

# A long table is sampled: few rows serve while the search runs, and many for the final choice.
QUICK_ROWS, FINAL_ROWS = 1024, 32_768
# As shares of a constant's deviance: float64's rounding error, with room for some cancellation,
_FLOOR = 1e-24
NEARLY_EXACT = 1e-11  # and what float32, or a file with six digits, leaves of an exact law.
_TEN_DIGITS, _CANCELLING_SHARE = 1e-10, 0.02  # so many rows may lose more, to cancellation
_EVERY_ROW_NATS = 3.0  # a row, for a formula that is exact on the small targets too
_CHANCE_NATS = 1.5
_VISIBLE_GAIN = 0.999  # a longer formula is shown only if it has less than this share of the error


class Scored(NamedTuple):
    cost: float  # in nats; the lowest is chosen
    deviance: float
    expression: Expression
    # Its place on a front that trades two errors. Otherwise that is its size and deviance.
    errors: tuple[float, float] | None = None

    @property
    def point(self) -> tuple[float, float]:
        return self.errors or (len(self.expression), self.deviance)


def best_of(candidates: Iterable[Scored]) -> Scored:
    return min(candidates, key=lambda each: each.cost)


class Scorer:
    """The score on one set of rows."""

    def __init__(
        self,
        data: Dataset,
        objective: Objective,
        node_penalty: float,
        costs: Mapping[str, float] = NO_COSTS,
        least_gain: float = LEAST_GAIN_PER_NODE,
    ) -> None:
        self.data, self.objective, self._node_penalty = data, objective, node_penalty
        self._costs, self._least_gain = costs, least_gain

    @cached_property
    def fitter(self) -> Fitter:
        return self.objective.fitter(self.data)

    @cached_property
    def constant(self) -> Expression:
        """The best formula that reads no column."""
        if np.ptp(self.data.y) == 0:
            return (float(self.objective.link(self.data.y[0])),)
        start = (float(self.objective.link(self.data.mean)),)
        return start if self.objective.fits_the_mean else self.fitter.fit(start, [0]).expression

    @cached_property
    def null_deviance(self) -> float:
        return self.fitter.deviance(self.constant)

    @cached_property
    def score(self) -> Score:
        centre, unit = self.objective.standard_scale(self.data)
        at_stake = self.data.rows if self.objective.has_free_scale else self.null_deviance
        return Score(
            likelihood_scale=self.objective.likelihood_scale(self.data.rows),
            # An offset in the target uses up some of its digits.
            floor=_FLOOR * self.null_deviance * max(1, 1e-6 * (centre / unit) ** 2),
            node_penalty=max(self._node_penalty, self._least_gain * at_stake / 2),
        )

    @cached_property
    def _offset(self) -> float:
        return self.objective.offset(self.data)

    def misfit(self, deviance: float, constants: int) -> float:
        """In nats, with what the fitted constants could have explained by chance allowed for."""
        data, score = self.data, self.score
        share, rows = data.independence, data.independence * data.rows
        deviances = share * (max(deviance, 0.0) + score.floor), share * self.null_deviance
        return (
            float(evidence(*deviances, rows, constants, share * score.likelihood_scale))
            + share * self._offset
        )

    def penalty(self, expression: Expression) -> float:
        # The more columns there are, the likelier it is that one moves with the target by chance.
        chance = _CHANCE_NATS * math.log(len(self.data.features)) if features_of(expression) else 0
        return self.score.node_penalty * complexity(expression, self._costs) + chance

    def cost(self, expression: Expression, deviance: float) -> float:
        """Its misfit and the penalty for its length, before any constraint."""
        return self.misfit(deviance, len(free_places(expression))) + self.penalty(expression)

    def unexplained(self, deviance: float) -> float:
        return deviance / (self.null_deviance + 1e-300)

    def fits_every_row(self, expression: Expression) -> bool:
        """To ten digits, however small its target. A sum of squares sees only the large ones."""
        y = self.data.y
        if self.objective.has_link or not y.any():
            return False
        is_close = abs(self.data.evaluate([expression])[0] - y) <= _TEN_DIGITS * abs(y)
        return bool(is_close[y != 0].mean() >= 1 - _CANCELLING_SHARE)

    def refit(self, expression: Expression, steps: int) -> Fit:
        free = free_places(expression)
        return self.fitter.fit(expression, free, steps, self._linear(expression, free))

    def fit_with_factor(self, shape: Expression, steps: int, factor: float = 1.0) -> Fit:
        """Fit `factor * shape`: the factor, and the shape's own free constants."""
        expression = (factor, *shape, MUL)
        free = sorted({0, *free_places(expression)})
        return self.fitter.fit(expression, free, steps, self._linear(expression, free))

    def _linear(self, expression: Expression, free: list[int]) -> list[int]:
        return linear_places(expression, free) if self.objective.is_quadratic else []


class ModelSelection:
    """`constraints` are the search's own, and join those of the settings."""

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        functions: Sequence[Primitive],
        constraints: Sequence[Constraint] = (),
        least_gain: float = LEAST_GAIN_PER_NODE,
    ) -> None:
        self.data, self.objective, self.functions = data, settings.objective, functions
        self._constraints, self._threads = [*constraints, *settings.constraints], settings.threads
        self._settings, self.least_gain = settings, least_gain
        final = data.sample(FINAL_ROWS, settings.seed, self.objective.strata(data.y))
        quick = final.sample(QUICK_ROWS, settings.seed, self.objective.strata(final.y))
        scoring = self.objective, 1.0, settings.function_costs, least_gain
        self.final = Scorer(final, *scoring)
        self.quick = self.final if quick is final else Scorer(quick, *scoring)

    def on_sample(self, rows: int) -> "ModelSelection":
        sample = self.data.sample(rows, self._settings.seed)
        return ModelSelection(sample, self._settings, self.functions)

    def simplify(self, expression: Expression, thorough: bool = False) -> Expression:
        data = self.data
        return simplify(expression, data.positive_features, data.features, self.functions, thorough)

    def tidy(self, expression: Expression) -> Expression:
        """Simplified, and without the parts that do nothing on the rows."""
        expression = self.simplify(expression) if len(expression) > 1 else expression
        pruned = without_idle_parts(expression, self.quick.data)
        if pruned != expression and self.quick is not self.final:  # a part may act on other rows
            pruned = without_idle_parts(expression, self.final.data)
        return expression if pruned == expression else self.simplify(pruned)

    def _violation(self, expression: Expression, is_exact: bool = False) -> float:
        """The penalties of the constraints that reject it, per row."""
        total = 0.0
        for each in self._constraints:
            is_waived = is_exact and each.yields_to_exact_fit
            if total < math.inf and not is_waived and not each.accepts(expression, self.data):
                total += each.penalty
        return total

    def keeps_to_constraints(self, expression: Expression) -> bool:
        """To the user's own."""
        return self._settings.accepts(expression, self.data)

    def allows(self, expression: Expression) -> bool:
        return self._violation(expression) < math.inf

    def assess(self, expression: Expression, scorer: Scorer | None = None) -> Scored:
        scorer = scorer or self.final
        deviance = max(scorer.fitter.deviance(expression), scorer.score.floor)
        cost = scorer.cost(expression, deviance)
        if cost < math.inf:
            is_exact = self.objective.has_free_scale and scorer.unexplained(deviance) < NEARLY_EXACT
            if is_exact and scorer.fits_every_row(expression):
                cost -= _EVERY_ROW_NATS * scorer.data.rows
            cost += scorer.data.rows * self._violation(expression, is_exact)
        return Scored(cost if cost < math.inf else math.inf, deviance, expression)

    def assess_all(self, expressions: Sequence[Expression]) -> list[Scored]:
        """On the final rows, with the best constant added as the formula to beat."""
        expressions = [*expressions, self.final.constant]
        points = self.objective.front_points(expressions, self.final.data, self._threads)
        if points is None:
            return list(map(self.assess, expressions))
        # With no likelihood, the two errors weigh the same and size only breaks ties.
        return [
            Scored(
                sum(point) + 1e-9 * len(each) + self._violation(each),
                sum(point),
                each,
                tuple(point),
            )
            for each, point in zip(expressions, points.tolist(), strict=True)
        ]


def form_of(expression: Expression) -> Expression:
    """The same for two formulas that differ only in the values of their fitted constants."""
    free = set(free_places(expression))
    return tuple(math.inf if place in free else node for place, node in enumerate(expression))


def choose(candidates: Sequence[Scored]) -> tuple[list[Expression], int]:
    """The front, from its first coordinate's best, and the row of the formula of least cost.

    A candidate that looks better than the chosen one on both counts, yet costs more, is
    overfitted or unsafe, and is left out.
    """
    allowed = sorted(
        (each for each in candidates if each.cost < math.inf), key=lambda each: each.cost
    )
    first, second = allowed[0].point
    shown = allowed[:1] + [
        each
        for each in allowed
        if (each.point[0] > first or each.point[1] > second)
        and (each.point[0] < first or each.point[1] < _VISIBLE_GAIN * second)
    ]
    kept = distinct_front(np.array([each.point for each in shown], float)).tolist()
    return [shown[each].expression for each in kept], kept.index(0)
