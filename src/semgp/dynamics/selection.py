"""Keeping the best systems so far, as each state is offered new rates."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from semgp.dynamics import tuning
from semgp.dynamics.grid import Grid
from semgp.dynamics.likelihood import Likelihood, PathFit
from semgp.dynamics.noise import Noise
from semgp.dynamics.rules import Rules, ranges_of
from semgp.dynamics.simplifying import simpler_systems
from semgp.dynamics.system import System
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression
from semgp.expressions.parametric import Parametric
from semgp.settings import Settings


class Selection:
    """New rates are tried within the `best` system. `found` holds all that came near it."""

    best: PathFit

    def __init__(self, grid: Grid, settings: Sequence[Settings], clock: Clock) -> None:
        self.grid, self.rules, self._clock = grid, Rules(grid, settings), clock
        self.likelihood = Likelihood(grid, ranges_of(settings), self.rules.prior)
        self.found: dict[tuple[Expression, ...], PathFit] = {}
        self.strictness = 1.0  # the share of its penalty that a system pays

    def start_from(self, system: System) -> bool:
        """False if it is undefined on the smoothed path."""
        if fit := self._settle(system, self.grid.path, Noise.of_smoothing(self.grid)):
            self.best = self.found[fit.system.form] = fit
            self.best = self.settled(fit)
        return fit is not None

    def settled(self, fit: PathFit) -> PathFit:
        """Under noise of its own, if that suits it better."""
        trial = self._kept(self._settle(fit.system, fit.path, fit.noise))
        return trial if trial and self._behind(trial, fit) < tuning.FIT_TOLERANCE else fit

    def start_afresh(self) -> None:
        """The path and the noise that poorer systems have left may keep a good one from fitting."""
        if fit := self._kept(
            self._settle(self.best.system, self.grid.path, Noise.of_smoothing(self.grid))
        ):
            self.settled(self.settled(fit))

    def judge(self, strictness: float) -> None:
        """From now on with that share of the penalties. More may favour another system."""
        is_stricter, self.strictness = strictness > self.strictness, strictness
        if is_stricter:
            self._refine([self.best, *self.ranked()[: tuning.REFINED]])

    def ranked(self) -> list[PathFit]:
        """Those that keep to the constraints, the best first."""
        allowed = (each for each in self.found.values() if not self.rules.violations(each.system))
        return sorted(allowed, key=lambda each: self._behind(each, self.best))

    def offer(self, state: int, rates: Iterable[Parametric]) -> None:
        fits, start = list[PathFit](), self.best
        tried = {start.system.form}
        for system in (start.system.with_rate(state, each) for each in rates):
            if system.form not in tried and not (fits and self._clock.expired):
                tried.add(system.form)
                fits += filter(None, [self._fit(system, start)])
        self._refine(sorted(fits, key=lambda each: self._behind(each, start))[: tuning.REFINED])

    def _refine(self, fits: Iterable[PathFit]) -> None:
        """Each was fitted under another system's noise, which may hide what it is worth."""
        for fit in fits:
            if not self._clock.expired:
                fit = self.simplified(fit)
                if fit is self.best or self.best.is_unexplained.any() or self.strictness < 1:
                    self.settled(fit)

    def simplified(self, fit: PathFit) -> PathFit:
        """Without the constants that do not earn their place."""
        refused: set[tuple[Expression, ...]] = set()
        self._kept(fit)
        while len(refused) < tuning.MOST_REFUSALS:
            untried = (x for x in simpler_systems(fit, self.rules) if x.form not in refused)
            if (simpler := next(untried, None)) is None:
                break
            trial = self._fit(simpler, fit)
            if trial and self._behind(trial, fit) < 0:
                fit = trial
            else:
                refused.add(simpler.form)
        return fit

    def _behind(self, fit: PathFit, other: PathFit) -> float:
        return fit.behind(other, self.strictness)

    def _fit(self, system: System, near: PathFit) -> PathFit | None:
        """None if it is far behind `near`, and that keeps to the constraints."""
        is_sound = not self.rules.violations(near.system)

        def is_hopeless(fit: PathFit) -> bool:
            return is_sound and self._behind(fit, near) > tuning.HOPELESS_NATS

        def fit(system: System) -> PathFit | None:
            return self.likelihood.fit(system, near.path, near.noise, tuning.FIT_STEPS, is_hopeless)

        return self._kept(self._within_constraints(fit, system))

    def _settle(self, system: System, path: np.ndarray, noise: Noise) -> PathFit | None:
        return self._within_constraints(lambda x: self.likelihood.settle(x, path, noise), system)

    def _kept(self, fit: PathFit | None) -> PathFit | None:
        """None if it breaks more constraints than the best does."""
        most = len(self.rules.violations(self.best.system))
        if fit is None or (own := len(self.rules.violations(fit.system))) > most:
            return None
        earlier = self.found.get(fit.system.form)
        if own < most or not earlier or self._behind(fit, earlier) < 0:
            self.found[fit.system.form] = fit
        if own < most or self._behind(fit, self.best) < 0:
            self.best = fit
        return fit

    def _within_constraints(
        self, fit: Callable[[System], PathFit | None], system: System
    ) -> PathFit | None:
        """A rate that the fit would turn against a constraint keeps the constants that it had."""
        found, violations = fit(system), self.rules.violations
        turned = violations(found.system) if found else set()
        if not (turned and (turned := turned - violations(system))):
            return found
        return fit(system.with_held(turned))
