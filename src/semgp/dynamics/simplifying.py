"""The systems that differ from a fitted one by a constant that is 0, or a simple number."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from semgp.auto.grafts.regressions import hold_weight
from semgp.dynamics import tuning
from semgp.dynamics.likelihood import PathFit
from semgp.dynamics.rules import Rules
from semgp.dynamics.system import System
from semgp.expressions.expression import Feature
from semgp.expressions.primitives import POW
from semgp.selection.rounding import best_offer


class _Change(NamedTuple):
    promise: float
    state: int
    constant: int  # its place among the free ones
    value: float


def simpler_systems(fit: PathFit, rules: Rules) -> Iterator[System]:
    """The likeliest first. The other constants have moved to make up for the change."""
    system = fit.system
    for change in sorted(_changes(fit, rules), reverse=True):
        values = np.array([system.values[name] for name in system.free])
        hold_weight(values, fit.covariance.copy(), change.constant, change.value)
        moved = system.with_values(dict(zip(system.free, values.tolist(), strict=True)))
        yield moved.with_rate(
            change.state, rules.rate(moved.expressions[change.state], change.state)
        )


def _changes(fit: PathFit, rules: Rules) -> Iterator[_Change]:
    free = {Feature(name): at for at, name in enumerate(fit.system.free)}
    for state, rate in enumerate(fit.system.rates):
        for place, node in enumerate(() if rules.settings[state].template else rate.form):
            if not isinstance(node, Feature) or (at := free.get(node)) is None:
                continue
            error = math.sqrt(fit.covariance[at, at]) + 1e-300
            score = min(abs(rate.scalars[node.column]) / error, 1e100)
            if score**2 < tuning.WEAK_CONSTANT:
                yield _Change(tuning.WEAK_CONSTANT - score**2, state, at, 0.0)
            # A rate constant depends on the unit of time, so a rough one is near 1 only by chance.
            if score > tuning.ROUNDED_FROM or rate.form[place + 1 : place + 2] == (POW,):
                offer = best_offer(rate.expression, place, error)
                if offer.log_odds > 0 and offer.value:
                    yield _Change(offer.log_odds, state, at, offer.value)
