"""What is asked of each state's rate: how it is written, its constraints, and its prior odds."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from semgp.constraints import Bounded
from semgp.data.dataset import Dataset
from semgp.dynamics import tuning
from semgp.dynamics.grid import Grid
from semgp.dynamics.system import System, named
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import COS, SIN, get_primitives
from semgp.expressions.simplify import as_rate
from semgp.fitting.finishing import lacking
from semgp.objectives.constants import free_places
from semgp.settings import Settings
from semgp.templates.template import Range


class Rules:
    def __init__(self, grid: Grid, settings: Sequence[Settings]) -> None:
        """`settings` has those of each state's rate."""
        self.settings, self._functions = settings, get_primitives(settings[0].method.functions)
        inputs = np.r_[grid.inputs[0], grid.inputs[2, -1:]]
        self._seen = Dataset(np.hstack([grid.path, inputs]), np.zeros(len(inputs)), grid.features)
        # All rates but one are the same from one system to the next.
        self._doubt = lru_cache(maxsize=64)(self._doubt_of)

    def rate(self, formula: Expression, state: int) -> Parametric:
        seen = self._seen
        written = as_rate(formula, seen.positive_features, seen.features, self._functions)
        # Exponents that were fitted one by one would break the units.
        return named(written, state, keeps_exponents=bool(self.settings[state].structure))

    def violations(self, system: System) -> set[int]:
        """The states whose rates break a constraint."""
        pairs = zip(system.expressions, self.settings, strict=True)
        return {
            state
            for state, (rate, own) in enumerate(pairs)
            if len(rate) > (own.max_size or math.inf)
            or lacking(rate, own)
            or not own.accepts(rate, self._seen)
        }

    def prior(self, system: System) -> float:
        """Minus the logarithm of its odds, before the trajectories are seen."""
        length = system.length(self.settings[0].function_costs)
        return length + sum(map(self._doubt, system.expressions))

    def _doubt_of(self, rate: Expression) -> float:
        """Nats for what misleads from a new start: a nearby pole, or a sine that fits noise."""
        nats = 0.0 if Bounded(with_margin=True).accepts(rate, self._seen) else tuning.POLE_NATS
        for root in (at for at, node in enumerate(rate) if node is SIN or node is COS):
            (angles,) = self._seen.evaluate([angle := rate[subtrees(rate)[root][0] : root]])
            is_too_fast = np.quantile(abs(np.diff(angles)), 0.9) > tuning.FASTEST_ANGLE
            is_a_bend = (
                bool(free_places(angle)) and not np.ptp(angles) > tuning.LEAST_CYCLES * math.tau
            )
            nats += tuning.DOUBTFUL_SINE_NATS * bool(is_too_fast or is_a_bend)
        return nats


def ranges_of(settings: Sequence[Settings]) -> dict[str, Range]:
    """Of the templates' parameters."""
    return {k: v for own in settings if own.template for k, v in own.template.ranges.items()}
