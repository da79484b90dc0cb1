"""Fitting a user's table with a method that evolves whole trees."""

from dataclasses import replace
from typing import Any

import numpy as np

from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.engine.state import restore, state_of
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression, substitute
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.expressions.simplify import simplify
from semgp.selection.choosing import ModelSelection, Scored, best_of
from semgp.selection.rounding import round_constants
from semgp.selection.verdict import Verdict, verdict_on
from semgp.settings import Settings
from semgp.structures.scaling import Scaled

_LINE_NODES = 4  # a slope, an intercept, and their * and +
_SECONDS_TO_ASSESS = 5e-4  # per formula, on a long table
_REFIT_STEPS = 40
_EXACT_IN_FLOAT32 = 1e-10  # of the deviance unexplained


class TreeSearch:
    VERSION = 1

    @staticmethod
    def size_limit(settings: Settings) -> int | None:
        if settings.max_size is not None:
            replace(settings.method, max_size=settings.max_size)  # which checks it
        return settings.max_size

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self.objective = objective = settings.objective.for_trees()
        self._data, self._settings = data, replace(settings, objective=objective)
        self._structure = Scaled(data, sparingly=True)
        problem, method = objective.problem(self._structure.data), settings.method
        own = problem.functions if method.functions is None else get_primitives(method.functions)
        changes: dict[str, Any] = {
            "functions": get_primitives([*own, *settings.starting_functions]),
        }
        room = (settings.max_size or method.max_size) - _LINE_NODES * bool(problem.scaled)
        if room < 1:
            raise SemgpError(
                f"max_size must be at least {_LINE_NODES + 1} for a slope and intercept"
            )
        if settings.max_size is not None:
            changes["max_size"] = self._structure.inner_size(room)
        self._search = Search(
            replace(method, **changes),
            problem,
            settings.seed,
            settings.threads,
            [self._structure.inner(each) for each in settings.starting_formulas],
            self._accepts if settings.constraints else None,
        )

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
    def numbering(self) -> list[list[str]]:
        return [[each.name for each in self._search.primitives]]

    @property
    def progress(self) -> str:
        return f"generation {self.steps}"

    def finishing_seconds(self, seconds_per_formula: float) -> float:
        if not seconds_per_formula or self.steps < 0:
            return 0.0
        return len(self._search.front()) * (seconds_per_formula + _SECONDS_TO_ASSESS)

    def step(self, clock: Clock) -> None:
        self._search.step(clock)

    def _accepts(self, inner: Expression) -> bool:
        return self._settings.accepts(self._formula(inner), self._data)

    def _formula(self, inner: Expression) -> Expression:
        """In the user's units, with the problem's own scaling of the target undone."""
        nodes = substitute(inner, self._structure.meanings)
        if not self._search.problem.scaled:
            return nodes
        slope, *tree, times, intercept, plus = nodes
        centre, unit = self.objective.centre, self.objective.unit
        nodes = (slope * unit, *tree, times, intercept * unit + centre, plus)  # type: ignore[operator]
        return min(
            simplify(nodes, (), self._data.features, self._search.primitives), nodes, key=len
        )

    def formulas(self) -> list[Expression]:
        search, slots = self._search, self._search.front()
        members = search.population
        found = [(search.program(slot), members.scaling[slot]) for slot in slots]
        if search.best_loss < members.loss[slots].min(initial=np.inf):  # lost in a restart
            found.append((search.best_program, search.best_scaling))
        return [self._formula(search.expression(*each)) for each in found]

    def candidates(self, clock: Clock) -> tuple[list[Scored], Verdict]:
        if self.steps < 0:
            self.step(clock)
        selection = ModelSelection(self._data, self._settings, self._search.primitives)
        found, final = [*self.formulas(), *self._settings.starting_formulas], selection.final
        if self._search.problem.scaled and not self.objective.is_quadratic:
            # The search's lines are only near the best under such a loss.
            found = [final.refit(each, _REFIT_STEPS).expression for each in found]
        scored = selection.assess_all(found)
        # Only the best is simplified here, since all would take as long as the search.
        best = best_of(scored).expression
        used = {node for node in best if isinstance(node, Primitive)}
        polished = [simplify(best, (), self._data.features, used)]
        if self.objective.has_free_scale:
            exact = [
                each for each in scored if final.unexplained(each.deviance) < _EXACT_IN_FLOAT32
            ]
            shortest = sorted((each.expression for each in exact), key=len)[:1]
            polished += [round_constants(selection, each) for each in shortest]
        scored += selection.assess_all([each for each in polished if len(each) <= len(best)])
        if self.objective.trade_off == "rates":  # its costs are not nats
            return scored, Verdict()
        return scored, verdict_on(scored, self.objective, self._data)

    def state(self) -> dict[str, Any]:
        return state_of(self._search)

    def restore(self, state: dict[str, Any]) -> None:
        restore(self._search, state)
