"""Rounds in which each state's rate is searched for in turn, with the others as they stand."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from semgp.data.dataset import Dataset
from semgp.dynamics import tuning
from semgp.dynamics.choosing import Chosen, choose_system
from semgp.dynamics.grid import grid_for
from semgp.dynamics.selection import Selection
from semgp.dynamics.sums import search_sums
from semgp.dynamics.system import System, named, with_own_names
from semgp.dynamics.tables import table_of_defects, table_of_slopes
from semgp.dynamics.trajectories import Series
from semgp.dynamics.weak_form import WeakForm
from semgp.engine.budget import Clock
from semgp.errors import SemgpError
from semgp.expressions.expression import Feature
from semgp.expressions.parametric import Parametric
from semgp.fitting import driver
from semgp.selection.choosing import form_of
from semgp.settings import Settings


def fit_system(series: Series, settings: Sequence[Settings], budget: driver.Budget) -> Chosen:
    """`settings` has those of each state's rate."""
    # The matrices are too small to gain from threads, whose number could change the last digits.
    with Clock(budget.seconds) as clock, np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        clock.set_aside(tuning.FINISHING_SHARE * (budget.seconds or 0))
        search = _Search(series, settings, clock)
        while search.rounds < budget.steps and not (clock.expired or search.has_ended):
            search.step()
            if budget.on_progress:
                share = max(search.rounds / budget.steps, clock.share)
                budget.on_progress(min(share, 1.0), f"{len(search.selection.found)} systems fitted")
        clock.set_aside(0)
        return choose_system(search.selection, series, clock)


class _Search:
    def __init__(self, series: Series, settings: Sequence[Settings], clock: Clock) -> None:
        self._settings, self._clock, self.rounds, self._last_gain = settings, clock, 0, 0
        self._varying, grid = series.varying, grid_for(series, tuning.SEARCHED_TIMES)
        self._open = [
            at
            for at, own in enumerate(settings)
            if (own.template.calls if own.template else not series.is_still(at))
        ]
        self.selection = selection = Selection(grid, settings, clock)
        guesses = [
            self._guesses(table_of_slopes(grid, at), at, tuning.FIRST_ROUNDS)
            if own.template or at in self._open
            else [named((0.0,), at)]
            for at, own in enumerate(settings)
        ]
        plain = [
            x[0] if own.template else named((0.0,), 0)
            for x, own in zip(guesses, settings, strict=True)
        ]
        starts = (System(tuple(x)).unified() for x in ([each[0] for each in guesses], plain))
        if not any(map(selection.start_from, starts)):
            raise SemgpError(
                "no values were found at which the templates are defined all along the "
                "trajectories; check their logarithms, roots and divisions, or give starts"
            )
        for state in self._open:
            selection.offer(state, guesses[state])

    @property
    def has_ended(self) -> bool:
        """Once only numerical error is left, and no shorter equations turn up."""
        is_exact = bool(self.selection.best.is_exact[self._open].all())
        return not self._open or (is_exact and self.rounds - self._last_gain >= tuning.PATIENCE)

    def step(self) -> None:
        selection, before = self.selection, self.selection.best.system.form
        strictness = tuning.STRICTNESS[self.rounds % len(tuning.STRICTNESS)]
        selection.judge(1.0 if selection.best.is_exact[self._open].all() else strictness)
        for state in self._open:
            own = self._settings[state]
            is_free = not (own.template or own.structure)
            if is_free and not self._clock.expired:
                selection.offer(state, self._sums(state))
            if self._clock.expired:
                break
            # While something is missing, the defects show it more sharply than any slope.
            wait = tuning.GUESS_EVERY * (1 + (selection.grid.rows[state] <= tuning.FEW_TIMES))
            if selection.best.is_unexplained[state] and (self.rounds % wait == 1 or not is_free):
                table = table_of_defects(selection.likelihood, selection.best, state)
                selection.offer(state, self._guesses(table, state, tuning.LATER_ROUNDS))
            elif not is_free:
                table = table_of_slopes(selection.grid, state)
                selection.offer(state, self._guesses(table, state, tuning.FIRST_ROUNDS))
        if selection.best.is_unexplained.any() and not self._clock.expired:
            selection.start_afresh()
        self.rounds += 1
        if selection.best.system.form != before:
            self._last_gain = self.rounds

    def _seed(self, state: int) -> int:
        rng = np.random.default_rng([self._settings[state].seed, self.rounds, state])
        return int(rng.integers(2**62))

    def _sums(self, state: int) -> list[Parametric]:
        selection, seed = self.selection, self._seed(state)
        weak = WeakForm(selection.likelihood, selection.best, state, self._varying, seed)
        # Every other search starts afresh, and so can leave a poor form behind.
        starts = [selection.best.system.expressions[state]] * (self.rounds % 2 == 0)
        penalty = tuning.SUM_NODE_NATS * selection.strictness
        found = search_sums(
            weak, starts, replace(self._settings[state], seed=seed), penalty, self._clock
        )
        by_form = {form_of(each): each for each in reversed(found)}
        return [selection.rules.rate(each, state) for each in reversed(by_form.values())]

    def _guesses(self, table: Dataset, state: int, rounds: int) -> list[Parametric]:
        """By the default search, or by the fit of a template. Its own choice comes first."""
        settings, clock = replace(self._settings[state], seed=self._seed(state)), self._clock
        if (template := settings.template) and not (template.ranges or template.calls):
            return [Parametric(template.form, {})]
        if not (template or settings.structure):
            kept = {*self._varying, *map(Feature, settings.required_columns)}
            table = table.with_features([each for each in table.features if each in kept])
        seconds = max(clock.seconds_left, 1e-3) * tuning.GUESSING_SHARE / len(self._settings)
        found = driver.fit(
            table, settings, driver.Budget(rounds, seconds if seconds < math.inf else None)
        )
        formulas = [found.front[found.chosen], *found.verdict.rivals, *found.front]
        if template:
            return [
                with_own_names(found.verdict.named[x], state, template.ranges) for x in formulas
            ]
        return [self.selection.rules.rate(each, state) for each in formulas]
