"""Bagging and distillation, for small and noisy tables.

There, a longer search only fits more noise. The average of short searches on reweighted rows has
less of it, and one formula that is fitted to that average keeps most of the gain.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from semgp.auto import tuning
from semgp.auto.additive import AdditiveSearch
from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.engine.state import joined, programs_in
from semgp.expressions.expression import Expression
from semgp.settings import Settings


class Bagging:
    def __init__(self, additive: AdditiveSearch, settings: Settings, ended: list[Search]) -> None:
        """Each search that it runs is appended to `ended`."""
        self._additive, self._settings, self._ended = additive, settings, ended
        self._data, self._objective = additive.data, settings.objective
        self.total, self.bags = np.zeros(self._data.rows), 0
        self.distilled: Search | None = None

    @property
    def average(self) -> np.ndarray:
        return self.total / self.bags

    def _is_lagging(self) -> bool:
        """Whether the main search has found structure that short ones miss, and must lend it."""
        if not self._objective.has_free_scale or self.bags < 2:
            return False
        data, members = self._data, self._additive.search.population
        error = data.unit_weights @ (data.y - self.average) ** 2 / data.rows
        best = members.objectives[members.loss[: members.count].argmin(), 0]
        return bool(error > tuning.LAGGING * best)

    def _add_bag(self, clock: Clock) -> None:
        data, rng = self._data, np.random.default_rng([self._settings.seed, self.bags, 1])
        weights = data.unit_weights * rng.gamma(tuning.BAG_WEIGHT_SHAPE, size=data.rows)
        search = self._additive.new_search(
            replace(data, weights=weights),
            int(rng.integers(2**62)),
            population_size=tuning.BAG_POPULATION,
        )
        if self._is_lagging():
            search.plant(self._additive.search.programs()[rng.integers(2) :: 2])
        search.evolve(clock, tuning.BAG_GENERATIONS)
        self._ended.append(search)
        if not clock.expired:
            outputs = data.evaluate([search.expression(search.best_program)])[0]
            self.total += self._objective.mean(np.where(np.isfinite(outputs), outputs, 0))
            self.bags += 1

    def _distil(self, programs: list[np.ndarray], generations: int, clock: Clock) -> None:
        """Fit sums to the average as it now stands."""
        data = self._data
        target = self.average + tuning.DATA_SHARE * (data.y - self.average)
        search = self._additive.new_search(
            replace(data, y=target),
            self._settings.seed + self.bags,
            discount=tuning.DISTILLING_DISCOUNT,
            # The noise that the average leaves out still sets what a gain is worth.
            floor=float(data.unit_weights @ (data.y - target) ** 2),
        )
        search.plant(programs)
        search.evolve(clock, generations)
        self._ended.append(search)
        if search.population.count == search.method.population_size:  # not cut short
            self.distilled = search

    def step(self, clock: Clock) -> None:
        for _ in range(tuning.BAGS_PER_ROUND):
            self._add_bag(clock)
        if self.bags >= tuning.FEWEST_BAGS and not clock.expired:
            programs = (self.distilled or self._additive.search).programs()
            self._distil(programs, tuning.DISTILLING_GENERATIONS, clock)

    def divergence(self, formula: Expression) -> float:
        """In nats: how far a formula in the user's units is from the average."""
        outputs = self._data.evaluate([self._additive.structure.inner(formula)])[0]
        return self._objective.divergence(outputs, self.average, self._data)

    def state(self) -> dict[str, Any]:
        programs = self.distilled.programs() if self.distilled else []
        return {
            "bagged total": self.total.copy(),
            "bags": self.bags,
            **joined("distilled ", programs),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.total, self.bags = state["bagged total"].copy(), int(state["bags"])
        if programs := programs_in(state, "distilled "):
            self._distil(programs, 0, Clock())
