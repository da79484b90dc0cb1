"""Scoring finished formulas in float64 and the user's units, and choosing among them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from semgp.constraints import Constraint
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import MUL, Primitive
from semgp.expressions.simplify import simplify
from semgp.objectives.constants import Fit, Fitter, free_places
from semgp.objectives.likelihoods import Objective
from semgp.objectives.score import LEAST_GAIN_PER_NODE, Score, complexity
from semgp.pareto.dominance import distinct_front
from semgp.settings import Settings

# A long table is sampled: few rows serve while the search runs, and many for the final choice.
QUICK_ROWS, FINAL_ROWS = 1024, 32_768
# As shares of a constant's deviance: float64's rounding error, with room for some cancellation,
_FLOOR = 1e-24
NEARLY_EXACT = 1e-11  # and what float32, or a file with six digits, leaves of an exact law.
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


class Scorer:
    """The score on one set of rows."""

    def __init__(self, data: Dataset, objective: Objective, node_penalty: float) -> None:
        self.data, self.objective, self._node_penalty = data, objective, node_penalty

    @cached_property
    def fitter(self) -> Fitter:
        return self.objective.fitter(self.data)

    @cached_property
    def constant(self) -> Expression:
        """The best formula that reads no column."""
        if np.ptp(self.data.y) == 0:
            return (float(self.data.y[0]),)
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
            node_penalty=max(self._node_penalty, LEAST_GAIN_PER_NODE * at_stake / 2),
        )

    def penalty(self, expression: Expression) -> float:
        """A fitted constant counts as two nodes."""
        return self.score.node_penalty * (complexity(expression) + len(free_places(expression)))

    def unexplained(self, deviance: float) -> float:
        return deviance / (self.null_deviance + 1e-300)

    def refit(self, expression: Expression, steps: int) -> Fit:
        return self.fitter.fit(expression, free_places(expression), steps)

    def fit_with_factor(self, shape: Expression, steps: int, factor: float = 1.0) -> Fit:
        """Fit `factor * shape`: the factor, and the shape's own free constants."""
        expression = (factor, *shape, MUL)
        free = sorted({0, *free_places(expression)})
        return self.fitter.fit(expression, free, steps, linear=[0] * self.objective.is_quadratic)


class ModelSelection:
    """`constraints` are the search's own, and join those of the settings."""

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        functions: Sequence[Primitive],
        constraints: Sequence[Constraint] = (),
        node_penalty: float = 1.0,
    ) -> None:
        self.data, self.objective, self.functions = data, settings.objective, functions
        self._constraints, self._threads = [*constraints, *settings.constraints], settings.threads
        final = data.sample(FINAL_ROWS, settings.seed, self.objective.strata(data.y))
        quick = final.sample(QUICK_ROWS, settings.seed, self.objective.strata(final.y))
        self.final = Scorer(final, self.objective, node_penalty)
        self.quick = self.final if quick is final else Scorer(quick, self.objective, node_penalty)

    def simplify(self, expression: Expression, thorough: bool = False) -> Expression:
        data = self.data
        return simplify(expression, data.positive_features, data.features, self.functions, thorough)

    def _violation(self, expression: Expression) -> float:
        """The penalties of the constraints that reject it, per row."""
        total = 0.0
        for each in self._constraints:
            if total < math.inf and not each.accepts(expression, self.data):
                total += each.penalty
        return total

    def assess(
        self, expression: Expression, scorer: Scorer | None = None, left_out: float | None = None
    ) -> Scored:
        """`left_out` is the formula's leave-one-out deviance per row, if the search knows it."""
        scorer = scorer or self.final
        deviance, rows = scorer.fitter.deviance(expression), scorer.data.rows
        if left_out is None:  # each fitted constant flatters the fit by about one nat
            misfit = scorer.score.nats(deviance) + len(free_places(expression))
        else:
            misfit = scorer.score.nats(max(left_out * rows, deviance))
        cost = misfit + scorer.penalty(expression) + rows * self._violation(expression)
        return Scored(cost, max(deviance, scorer.score.floor), expression)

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
