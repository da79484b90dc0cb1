"""A system of equations: one rate for each state, with names for the constants."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from statistics import median
from typing import NamedTuple

from semgp.dynamics import tuning
from semgp.expressions.expression import Expression, Feature, substitute
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import POW
from semgp.expressions.simple_numbers import as_simple
from semgp.expressions.simplify import split_terms
from semgp.objectives.constants import free_places
from semgp.objectives.score import complexity
from semgp.selection.choosing import form_of


def named(expression: Expression, state: int, keeps_exponents: bool = False) -> Parametric:
    """Its fitted constants get names that no column and no other state's constant has."""
    places = free_places(expression)
    places = [
        at for at in places if not (keeps_exponents and expression[at + 1 : at + 2] == (POW,))
    ]
    names = {at: f"\0{state} {at}" for at in places}
    form = tuple(Feature(names[at]) if at in names else x for at, x in enumerate(expression))
    return Parametric(form, {name: expression[at] for at, name in names.items()})  # type: ignore[misc]


def with_own_names(rate: Parametric, state: int, shared: Collection[str]) -> Parametric:
    """Likewise for a template's constants, except those that the user named."""
    return renamed(rate, {x: f"\0{state} {x}" for x in rate.scalars if x not in shared})


def renamed(rate: Parametric, names: Mapping[str, str]) -> Parametric:
    form = substitute(rate.form, {Feature(old): (Feature(new),) for old, new in names.items()})
    scalars = {names.get(name, name): value for name, value in rate.scalars.items()}
    return Parametric(form, scalars, {names.get(name, name): x for name, x in rate.held.items()})


@dataclass(frozen=True)
class System:
    """A name that stands in several rates is one constant."""

    rates: tuple[Parametric, ...]

    @cached_property
    def values(self) -> dict[str, float]:
        return {name: value for each in self.rates for name, value in each.scalars.items()}

    @cached_property
    def held(self) -> dict[str, str]:
        return {name: why for each in self.rates for name, why in each.held.items()}

    @cached_property
    def free(self) -> list[str]:
        return [name for name in self.values if self.held.get(name) not in ("fixed", "rounded")]

    @property
    def expressions(self) -> list[Expression]:
        return [each.expression for each in self.rates]

    @property
    def form(self) -> tuple[Expression, ...]:
        """The same for two systems that differ only in the values of their fitted constants."""
        return tuple(map(form_of, self.expressions))

    def with_rate(self, state: int, rate: Parametric) -> "System":
        """A constant that it shares with another rate keeps the value that it has there."""
        others = System((*self.rates[:state], *self.rates[state + 1 :]))
        system = System((*self.rates[:state], rate, *self.rates[state + 1 :]))
        is_apart = others.values.keys().isdisjoint(rate.scalars)
        return system if is_apart else system.with_values(others.values)

    def with_held(self, states: Collection[int]) -> "System":
        """With the constants of those states' rates fixed."""
        fixed = {at: dict.fromkeys(self.rates[at].scalars, "fixed") for at in states}
        return System(
            tuple(replace(x, held=fixed.get(at, x.held)) for at, x in enumerate(self.rates))
        )

    def unified(self) -> "System":
        """With the median of the values that separate fits gave to a shared constant."""
        own = {
            name: [x.scalars[name] for x in self.rates if name in x.scalars] for name in self.values
        }
        return self.with_values({name: float(median(each)) for name, each in own.items()})

    @property
    def terms(self) -> list[set[Expression]]:
        """The forms of each rate's terms, whatever their weights."""
        return [{term.form for term in _terms(x.form, tuple(x.scalars), ())} for x in self.rates]

    def with_values(self, values: Mapping[str, float]) -> "System":
        changed = (
            replace(each, scalars={name: values.get(name, x) for name, x in each.scalars.items()})
            for each in self.rates
        )
        return System(tuple(changed))

    def length(self, costs: Mapping[str, float]) -> float:
        """Of its description, in nats. What flows out of one state often flows into another."""
        total, seen, listed = 0.0, set[Expression](), tuple(costs.items())
        for term in (
            x for rate in self.rates for x in _terms(rate.form, tuple(rate.scalars), listed)
        ):
            nats = min(term.nats, tuning.SHARED_TERM_NATS) if term.form in seen else term.nats
            total += tuning.TERM_NATS + nats + term.weight_nats
            seen.add(term.form)
        return total


class _Term(NamedTuple):
    form: Expression
    nats: float
    weight_nats: float  # if its weight is a simple number


@lru_cache(maxsize=4096)
def _terms(
    form: Expression, names: tuple[str, ...], costs: tuple[tuple[str, float], ...]
) -> list[_Term]:
    # Values that are neither simple nor equal, so that no terms merge.
    stand_ins = {name: 1.2345678 + at / 997 for at, name in enumerate(names)}
    constant, terms = split_terms(Parametric(form, stand_ins).expression)
    found = []
    for weight, term in [*terms, *[(constant, ())] * bool(constant)]:
        surprise = simple.surprise if (simple := as_simple(weight)) else 0.0
        found.append(_Term(form_of(term), complexity(term, dict(costs)), surprise))
    return found
