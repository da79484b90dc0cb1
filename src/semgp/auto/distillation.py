"""Distillation: the short formula whose predictions are nearest to the reference model's.

On a small and noisy table no one formula stands out, and the best of many fits noise. The
reference model's predictions hold much less noise than the target, so a formula that is fitted to
them predicts new rows better.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from semgp.auto import tuning
from semgp.auto.additive import AdditiveSearch
from semgp.auto.reference import Posterior, fit_reference, share_of
from semgp.auto.sums.problem import sum_of
from semgp.constraints import MaxInteraction, Monotone
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import check_program
from semgp.expressions.primitives import LOG
from semgp.objectives.constants import free_places
from semgp.objectives.score import evidence


class Distillation:
    """Each method takes `rival`: the best formula that was fitted to the target itself."""

    def __init__(self, additive: AdditiveSearch, seed: int, ended: list[Search]) -> None:
        """Each search that it runs is appended to `ended`."""
        self._additive, self._seed, self._ended = additive, seed, ended
        self._data, self._objective = additive.data, additive.objective
        self._rows = self._data.independence * self._data.rows
        for_a_number = tuning.FOR_A_LAB if self.is_lab_table else tuning.FOR_A_NUMBER
        self._numbers = for_a_number if self._objective.has_free_scale else tuning.FOR_A_CLASS
        self.programs: list[np.ndarray] = []  # the population of its search

    @property
    def is_lab_table(self) -> bool:
        """Whether it has the few rows and columns of an experiment, and so may follow a law."""
        data = self._data
        is_small = data.rows <= tuning.SMALL_TABLE and len(data.features) <= tuning.LAB_COLUMNS
        return is_small and self._objective.has_free_scale and not self._objective.has_link

    def suits(self, unexplained: float) -> bool:
        """Whether a table is noisy enough, if its best formula leaves this share of deviance."""
        if not self._objective.has_free_scale:
            return True
        data = self._additive.whole
        if (
            len(data.features) == 1
            or not (self._objective.is_quadratic or self._objective.has_link)
            or (data.rows > tuning.SEARCH_ROWS and not self._objective.has_link)
        ):
            return False
        if self.is_lab_table:
            return unexplained > tuning.NOISY_IN_A_LAB
        return unexplained > (
            tuning.NOISY_WHEN_SMALL if data.rows <= tuning.SMALL_TABLE else tuning.NOISY
        )

    @cached_property
    def _widened(self) -> Dataset:
        """With made-up rows among the real ones, which hold the formula between those.

        Each takes about half of its cells from a real row, and the rest from a neighbour, and
        is then scattered, so that some lie a little beyond the real ones.
        """
        data, rng = self._data, np.random.default_rng(0)
        count = max(0, min(tuning.MADE_UP_PER_ROW * data.rows, tuning.WIDENED_ROWS - data.rows))
        own, others = (
            np.arange(count) % data.rows,
            rng.integers(data.rows, size=(count, tuning.NEIGHBOURS)),
        )
        standard = data.X / (data.X.std(axis=0) + 1e-300)
        distances = [np.abs(standard[own] - standard[each]).sum(axis=1) for each in others.T]
        nearest = others[np.arange(count), np.argmin(distances, axis=0)]
        made_up = np.where(rng.random((count, data.X.shape[1])) < 0.5, data.X[own], data.X[nearest])
        spans = np.where([len(np.unique(each)) > 2 for each in data.X.T], data.X.std(axis=0), 0)
        made_up = np.clip(
            made_up + tuning.SCATTER * spans * rng.normal(size=made_up.shape), *self._additive.box.T
        ).astype(data.X.dtype)
        return replace(data.take(np.r_[: data.rows, own]), X=np.vstack([data.X, made_up]))

    @cached_property
    def reference(self) -> Posterior:
        extra, may_log = self._widened.X[self._data.rows :], LOG in self._additive.functions
        is_additive = MaxInteraction(1) in self._additive.shapes
        return fit_reference(self._data, self._objective, extra, may_log, is_additive)

    def _outputs(self, formula: Expression) -> np.ndarray:
        return self._widened.evaluate([self._additive.inner(formula)])[0]

    def share(self, rival: Expression) -> float:
        """The reference model's weight, beside the rival, in what is distilled."""
        data, objective = self._data, self._objective
        outputs = self._outputs(rival)[: data.rows], np.full(data.rows, objective.link(data.mean))
        own, null = (
            data.independence * data.unit_weights @ objective.divergences(each, data.y)
            for each in outputs
        )
        scale, constants = objective.likelihood_scale(self._rows), len(free_places(rival))
        gain = evidence(null, null, self._rows, 1, scale) - evidence(
            own, null, self._rows, constants, scale
        )
        gain += 1 - self._additive.complexity(rival)
        if len(rival) == 1 or not gain > 0:
            return float(self.reference.gain > self._numbers.least_gain)
        return share_of(self.reference.gain + self._numbers.head_start - gain)

    def _target(self, rival: Expression) -> Dataset:
        share, outputs = self.share(rival), self.reference.outputs
        if share < 1:
            own = self._outputs(rival)
            outputs = outputs + (1 - share) * np.where(np.isfinite(own), own - outputs, 0)
        return replace(self._widened, y=self._objective.mean(outputs))

    def _is_linear(self, rival: Expression) -> bool:
        return self.reference.is_linear and self.share(rival) == 1

    def _noise(self, target: Dataset) -> float:
        """The variance that the reference model leaves, which sets what a gain is worth."""
        if not self._objective.has_free_scale:
            return 1.0
        data, objective = self._data, self._objective
        most = tuning.MOST_OPTIMISM if objective.has_link else np.inf
        left_out = objective.link(target.y[: data.rows]) - self.reference.optimism.clip(-most, most)
        return (
            float(data.unit_weights @ objective.divergences(left_out, data.y)) / data.rows + 1e-12
        )

    @property
    def _node_penalty(self) -> float:
        return max(self._numbers.node_penalty, self._numbers.penalty_per_row * self._rows)

    def _lines(self, target: Dataset) -> list[Expression]:
        """The nearest linear formulas of one, two and more columns, by forward selection."""
        outputs = self._objective.link(target.y)
        roots = np.sqrt(target.unit_weights * self._objective.derivatives(outputs, target.y)[1])
        logged = self.reference.logged
        terms = [
            (each, LOG) if at in logged else (each,) for at, each in enumerate(target.features)
        ]
        design = np.c_[np.ones(target.rows), target.evaluate(terms).T] * roots[:, None]
        rest, wanted, chosen, lines = design.copy(), outputs * roots, [0], list[Expression]()
        sizes, shapes = (design**2).sum(axis=0), self._additive.shapes
        signs = dict(
            x for each in shapes if isinstance(each, Monotone) for x in each.signs(target).items()
        )
        allowed = np.array([0, *(signs.get(each, 0) for each in target.features)])
        while True:
            direction = rest[:, chosen[-1]] / np.linalg.norm(rest[:, chosen[-1]])
            rest -= np.outer(direction, direction @ rest)
            left = (rest**2).sum(axis=0)
            slopes = wanted @ rest
            is_open = (left > 1e-9 * sizes) & (allowed * slopes >= 0)
            gains = np.where(is_open, slopes**2 / (left + 1e-300), 0)
            if not gains.any() or 4 * len(chosen) + 1 + len(logged) > self._additive.max_size:
                return lines
            chosen.append(int(gains.argmax()))
            intercept, *weights = np.linalg.lstsq(design[:, chosen], wanted)[0].tolist()
            columns = [terms[each - 1] for each in chosen[1:]]
            lines.append(sum_of(intercept, zip(weights, columns, strict=True)))

    def step(self, rival: Expression, generations: int, seed: int, clock: Clock) -> Search:
        target = self._target(rival)
        search = self._additive.new_search(
            target,
            self._seed + seed,
            starts=() if self.programs else self._lines(target)[::-1][: tuning.PLANTED_LINES],
            node_penalty=self._node_penalty * target.rows / self._rows,
            floor=self._noise(target) * target.rows,
        )
        for program in self.programs:  # they may come from a checkpoint
            check_program(program, search.problem.features, search.primitives)
        search.plant(self.programs)
        search.evolve(clock, generations)
        self._ended.append(search)
        if search.population.count == search.method.population_size:  # not cut short
            self.programs = [each.copy() for each in search.programs()]
        return search

    def needs_search(self, rival: Expression) -> bool:
        return self.share(rival) > 0 and not self._is_linear(rival)

    def formulas(self, rival: Expression) -> list[tuple[float, Expression]]:
        """(cost, formula) pairs. The cost is the nats lost against the target, plus a penalty."""
        target = self._target(rival)
        formulas = [rival, *map(self._additive.formula, self._lines(target))]
        if self.programs and not self._is_linear(rival):
            formulas += self._additive.front(self.step(rival, 0, 0, Clock()))
        return [(self._cost(each, target), each) for each in formulas]

    def cost(self, formula: Expression, rival: Expression) -> float:
        return self._cost(formula, self._target(rival))

    def _cost(self, formula: Expression, target: Dataset) -> float:
        lost = target.unit_weights @ self._objective.divergences(self._outputs(formula), target.y)
        nats = float(lost) * self._rows / (2 * target.rows * self._noise(target))
        return (nats if nats < np.inf else np.inf) + self._node_penalty * self._additive.complexity(
            formula
        )
