"""Fitting a user's table by geometric semantic GP or SLIM."""

from dataclasses import replace
from typing import Any

import numpy as np

from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression
from semgp.expressions.syntax import MAX_NODES
from semgp.geometric.search import GeometricSearch
from semgp.objectives.likelihoods import Objective
from semgp.problems.table import RegressionProblem
from semgp.selection.choosing import ModelSelection, Scored
from semgp.selection.verdict import Verdict
from semgp.settings import Settings
from semgp.structures.scaling import Scaled

_LINE_NODES = 4  # that give the target its own scale back
_SECONDS_PER_NODE = 2e-5  # for writing out and scoring the formulas at the end


class GeometricTableSearch:
    VERSION = 1

    @staticmethod
    def size_limit(settings: Settings) -> int | None:
        return replace(settings.method, max_size=settings.max_size or 1) and settings.max_size

    def __init__(self, data: Dataset, settings: Settings) -> None:
        if settings.starting_formulas:
            raise SemgpError(f"{settings.method.name} cannot start from given formulas")
        self.objective: Objective = settings.objective
        self._data, self._settings, objective = data, settings, settings.objective
        # A block moves an output by 1 at most, so the loss must see a target of about that size.
        self._structure = Scaled(data, objective.centre, objective.unit, sparingly=True)
        rows, method = self._structure.data, settings.method
        weights = (
            objective.for_sums(data, None)[1].weights if objective.is_quadratic else data.weights
        )
        problem = RegressionProblem(
            rows.X, rows.y, columns=rows.features, weights=weights, loss=objective.loss
        )
        self._most = min(settings.max_size or method.max_size, MAX_NODES)
        room = self._structure.inner_size(self._most - _LINE_NODES)
        self._search = GeometricSearch(
            replace(method, max_size=room), problem, settings.seed, settings.threads
        )
        self.numbering = [[each.name for each in self._search.primitives]]

    @property
    def steps(self) -> int:
        return self._search.generation

    @property
    def has_ended(self) -> bool:
        return self._search.has_ended

    @property
    def history(self) -> dict[str, list[float]]:
        return self._search.history

    @property
    def progress(self) -> str:
        return f"generation {self.steps}"

    def finishing_seconds(self, seconds_per_formula: float) -> float:
        sizes = [min(each.nodes, self._most) for each in self._search.champions]
        return len(sizes) * seconds_per_formula + _SECONDS_PER_NODE * sum(sizes)

    def step(self, clock: Clock) -> None:
        self._search.step(clock)

    def formulas(self) -> list[Expression]:
        """None, since no later search could start from them."""
        return []

    def candidates(self, clock: Clock) -> tuple[list[Scored], Verdict]:
        """These methods have no penalty on size, so the closest fit is chosen."""
        if self.steps < 0:
            self.step(clock)
        final = ModelSelection(self._data, self._settings, ()).final
        found = [*map(self._structure.outer, self._search.front_of()[0]), final.constant]
        allowed = [
            x for x in found if len(x) <= self._most and self._settings.accepts(x, self._data)
        ]
        deviances = map(final.fitter.deviance, allowed)
        scored = [
            Scored(each, each, formula) for each, formula in zip(deviances, allowed, strict=True)
        ]
        return [each for each in scored if np.isfinite(each.cost)], Verdict(self.objective)

    def state(self) -> dict[str, Any]:
        return self._search.state() if self.steps >= 0 else {}

    def restore(self, state: dict[str, Any]) -> None:
        if "champions" in state:
            self._search.restore(state)
