"""Where every finding is measured alike, in float64 and the user's units, and one is chosen."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from semgp.evaluation.fitting import Fit, Fitter
from semgp.evaluation.losses import squared
from semgp.expressions.clean_numbers import as_clean
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import Primitive
from semgp.methods.auto.curves import LEAST_GAIN_PER_NODE
from semgp.methods.auto.task import SEARCH_ROWS, Task
from semgp.pareto.dominance import distinct_front
from semgp.terms.problem import surcharge

_QUICK_ROWS = 1024
# Relative to a constant's deviance: float64's rounding error, with room for some cancellation.
_FLOOR = 1e-24
EXACT = 1e-11  # and what is left of a law by float32, or by a file with six digits


def free_places(expression: Expression) -> list[int]:
    """The constants that were fitted. A clean one stays as it is."""
    return [
        at for at, node in enumerate(expression) if isinstance(node, float) and not as_clean(node)
    ]


class Scale:
    """A set of rows, and the worth in nats of fitting them."""

    def __init__(self, task: Task, rows: int) -> None:
        self.task, weights = task, task.weights[:rows]
        X, y = task.X[:rows], task.y[:rows]
        self.rows, self.sharpness = len(y), task.sharpness(len(y))
        criterion, unit = task.criterion(np.float64, 0.0), 1 / task.spread
        self.fitter = Fitter(X, y * unit, weights / weights.mean(), task.features, criterion, unit)
        self.constant = self.fitter.fit((task.centre,), [0])
        # An offset in the target uses up some of its digits.
        self.floor = _FLOOR * self.constant.deviance * max(1, 1e-6 * (task.centre * unit) ** 2)
        worth = self.constant.deviance if task.classifying else self.rows  # twice all the nats
        self.node_cost = max(task.settings.node_cost, LEAST_GAIN_PER_NODE * worth / 2)

    def fit_with_factor(self, expression: Expression, steps: int) -> Fit:
        """Fit the free constants of `factor * shape`, the factor among them."""
        free = sorted({0, *free_places(expression)})
        return self.fitter.fit(expression, free, steps, scaled=self.task.loss is squared)

    def nats(self, deviance: float) -> float:
        if self.sharpness == 0:
            return deviance / 2
        return self.sharpness * math.log(max(deviance, 0.0) + self.floor + 1e-300)

    def price(self, expression: Expression) -> float:
        extra = sum(surcharge(node) for node in expression if isinstance(node, Primitive))
        return self.node_cost * (len(expression) + extra + len(free_places(expression)))

    def cost(self, fit: Fit) -> float:
        """Each fitted constant flatters the fit by about one nat."""
        return self.nats(fit.deviance) + len(fit.variances) + self.price(fit.expression)


class Entry(NamedTuple):
    cost: float
    deviance: float
    expression: Expression


class Judge:
    def __init__(self, task: Task) -> None:
        self.task, self.quick = task, Scale(task, _QUICK_ROWS)
        self.laws: dict[int, Entry] = {}  # the best of each size, on the quick rows

    @cached_property
    def full(self) -> Scale:
        return self.quick if len(self.task.y) <= _QUICK_ROWS else Scale(self.task, len(self.task.y))

    @property
    def best_law(self) -> Entry:
        constant = self.quick.constant
        fallback = Entry(self.quick.cost(constant), constant.deviance, constant.expression)
        return min(self.laws.values(), key=lambda entry: entry.cost, default=fallback)

    def unexplained(self, entry: Entry) -> float:
        return entry.deviance / (self.quick.constant.deviance + 1e-300)

    def _entry(self, scale: Scale, expression: Expression) -> Entry:
        fit = scale.fitter.fit(expression)
        cost = scale.cost(fit) + len(free_places(expression))
        # Interval checks raise false alarms, so a possible pole only calls for a much better fit.
        for box, factor in ((self.task.box, 1.25), (self.task.ranges, 4)):
            if scale.fitter.is_bounded(expression, box):
                break
            cost += scale.rows / 2 * math.log(factor)
        return Entry(cost, fit.deviance, expression)

    def admit(self, expression: Expression) -> None:
        used = {node for node in expression if isinstance(node, Primitive)}
        if len(expression) <= self.task.max_size and used <= set(self.task.allowed):
            entry, rival = self._entry(self.quick, expression), self.laws.get(len(expression))
            if entry.cost < (rival.cost if rival else math.inf):
                self.laws[len(expression)] = entry

    def is_exact(self) -> bool:
        """Whether the best law leaves nothing but rounding error, on every row kept.

        A few free constants can mimic a smooth curve to six digits, so that many are enough
        only if the target has no more.
        """
        best = self.best_law
        few = len(free_places(best.expression)) <= min(4, self.quick.rows // 4)
        limit = EXACT if self.task.is_rounded and few and len(best.expression) <= 40 else 1e-20
        if self.task.classifying or self.unexplained(best) > limit:
            return False
        return self.full.fitter.fit(best.expression).deviance <= limit * self.full.constant.deviance

    def final_law(self, expression: Expression, refit: bool) -> Entry:
        if refit and self.full is not self.quick:
            expression = self.full.fitter.fit(expression, free_places(expression), 5).expression
        return self._entry(self.full, expression)

    def final_sum(self, expression: Expression, left_out: float, refit: bool) -> Entry:
        """`left_out` is the search's own leave-one-out deviance per row."""
        scale, sampled = self.full, self.full.rows > SEARCH_ROWS
        fit = scale.fitter.fit(expression)
        if not sampled:
            estimate = max(left_out * scale.rows, fit.deviance)
            return Entry(scale.nats(estimate) + scale.price(expression), fit.deviance, expression)
        if refit:
            better = scale.fitter.fit(expression, free_places(expression), 3)
            fit = better if scale.fitter.is_bounded(better.expression, self.task.box) else fit
        return Entry(scale.cost(fit), fit.deviance, fit.expression)

    def _eligible(self, entries: list[Entry]) -> list[Entry]:
        constant = self.full.constant
        baseline = Entry(self.full.cost(constant), constant.deviance, constant.expression)
        return [baseline, *(each for each in entries if self.task.admits(each.expression))]

    def best_of(self, entries: list[Entry]) -> Entry:
        return min(self._eligible(entries), key=lambda entry: entry.cost)

    def front_around(self, chosen: Entry, entries: list[Entry]) -> tuple[list[Expression], int]:
        """The front of training error against size, from the shortest, and `chosen`'s row."""
        entries = self._eligible(entries)
        floor = max(self.full.floor, 1e-12 * chosen.deviance)
        # A rival that looks better than the chosen one but costs more is overfitted or unsafe.
        size = len(chosen.expression)
        rivals = [
            each
            for each in entries
            if (len(each.expression) > size or each.deviance > chosen.deviance)
            and (len(each.expression) < size or each.deviance < 0.999 * chosen.deviance - floor)
        ]
        entries = [chosen, *rivals]
        kept = distinct_front(np.array([(len(each.expression), each.deviance) for each in entries]))
        return [entries[each].expression for each in kept], kept.tolist().index(0)
