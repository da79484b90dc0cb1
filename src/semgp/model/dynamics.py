"""Fitted differential equations, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from semgp.expressions.expression import Expression, Feature
from semgp.expressions.parametric import Parametric
from semgp.model.intervals import columns_of


@dataclass(frozen=True)
class DynamicsModel:
    time: str
    states: tuple[str, ...]
    inputs: tuple[str, ...]
    rates: tuple[Parametric, ...]  # a name that stands in several is one constant
    errors: Mapping[str, float]  # of the fitted constants
    freedom: float  # of those errors
    held: tuple[bool, ...]  # for each input: whether it keeps its last value, or varies smoothly
    ranges: tuple[tuple[float, float], ...]  # of each state and input in the fit
    in_days: bool = False  # whether the times were dates or durations
    rivals: tuple[tuple[Expression, ...], ...] = ()
    knowledge: tuple[str, ...] = ()  # what was asked of the equations, in words
    remarks: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.time, *self.variables)))

    @property
    def variables(self) -> tuple[str, ...]:
        return *self.states, *self.inputs

    @property
    def features(self) -> list[Feature]:
        return list(map(Feature, self.variables))

    @property
    def expressions(self) -> list[Expression]:
        return [each.expression for each in self.rates]

    @property
    def parameter_columns(self) -> dict[str, Any]:
        scalars = {name: value for each in self.rates for name, value in each.scalars.items()}
        held = {name: why for each in self.rates for name, why in each.held.items()}
        errors = [self.errors.get(name, np.nan) for name in scalars]
        return columns_of(Parametric((), scalars, held), errors, self.freedom)
