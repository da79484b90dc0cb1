"""A template with a formula in the place of each unknown function, and the fit of the whole."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations_with_replacement, count
from typing import NamedTuple

import numpy as np

from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression, Feature, substitute, tables_of
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import ADD, MUL
from semgp.expressions.printing import outline
from semgp.expressions.simple_numbers import as_simple
from semgp.objectives.constants import free_places, slopes_at
from semgp.selection.choosing import Scorer
from semgp.settings import Settings
from semgp.templates.fitting import check_fitted, parametric_of, with_bounds_marked
from semgp.templates.starts import ParameterSearch
from semgp.templates.template import Call, Range, table_over

# For each function: a formula over `slot(0)`, `slot(1)` and so on.
Fills = Mapping[str, Expression]
_MOST_MONOMIALS, _HIGHEST_DEGREE, _ROWS_PER_MONOMIAL = 15, 6, 4
_FIRST_EFFORT, _FIRST_TRIES = 0.05, 6
_NEGLIGIBLE = 1e-8  # of the largest weight


def slot(place: int) -> Feature:
    return Feature(str(place))


class Filled(NamedTuple):
    cost: float
    deviance: float
    fills: Fills
    outer: Parametric  # the template itself, with the user's parameters
    errors: Mapping[tuple[str, int], float]  # variances of the fills' constants, by their places


class Filler:
    """Until a function has a formula, a polynomial in its arguments' ranks stands in for it."""

    def __init__(self, data: Dataset, settings: Settings) -> None:
        template, self._settings = settings.template, settings
        self.calls: Mapping[Feature, Call] = template.calls
        self.names = list(dict.fromkeys(call.name for call in self.calls.values()))
        self.outer, ranges = parametric_of(template, data)
        self._ranges = dict(zip(self.outer.names, ranges, strict=True))
        self.data = data
        self.scorer = Scorer(data, settings.objective, 1.0, settings.function_costs)
        self._meanings: dict[Feature, dict[Feature, Expression]] = {
            leaf: {slot(at): each for at, each in enumerate(call.arguments)}
            for leaf, call in self.calls.items()
        }
        self.stand_ins: set[Feature] = set()

    def uses(self, name: str) -> dict[Feature, Call]:
        return {leaf: call for leaf, call in self.calls.items() if call.name == name}

    def call_of(self, name: str) -> Call:
        return next(iter(self.uses(name).values()))

    def table(self, name: str, number: int, value: float) -> Feature:
        """A constant of this function that differs by category."""
        column = str(self.call_of(name).varies_by)
        return table_over(
            f"{name}{number}", column, sorted(self.data.categories[column].values), value
        )

    def _arguments(self, name: str) -> np.ndarray:
        """(uses times rows, arguments)"""
        return np.vstack(
            [self.data.evaluate(each.arguments).T for each in self.uses(name).values()]
        )

    def first(self, clock: Clock) -> Filled:
        """With polynomials throughout, from the best of a few random starts."""
        rng, monomials = np.random.default_rng(self._settings.seed), {}
        most = min(_MOST_MONOMIALS, self.data.rows // (_ROWS_PER_MONOMIAL * len(self.names)))
        for name in self.names:
            columns = list(_monomials(self._arguments(name), most))
            monomials[name] = [Feature(name, level=("monomial", at)) for at in range(len(columns))]
            self.stand_ins.update(monomials[name])
            for use, leaf in enumerate(self.uses(name) if columns else ()):
                own = [each._replace(fill=float(use)) for each in monomials[name]]
                self._meanings[leaf] |= {a: (b,) for a, b in zip(monomials[name], own, strict=True)}
                values = np.array(columns).T[use * self.data.rows :][: self.data.rows]
                self.data = replace(
                    self.data, X=np.c_[self.data.X, values], features=[*self.data.features, *own]
                )

        def polynomial(name: str, spread: float) -> Expression:
            level = 0.5 + rng.random() * (1 if spread < 0.1 else rng.normal())
            lead = self.table(name, 0, level) if self.call_of(name).varies_by else level
            return (
                lead,
                *(x for each in monomials[name] for x in (spread * rng.normal(), each, MUL, ADD)),
            )

        spreads = [0.01, *[0.5] * (_FIRST_TRIES - 1) * (len(self.calls) > 1 or bool(self._ranges))]
        tries = [
            self.fit({x: polynomial(x, spread) for x in self.names}, None, clock, _FIRST_EFFORT)
            for spread in spreads
        ]
        return min(tries, key=lambda each: each.deviance)

    def is_finished(self, filled: Filled) -> bool:
        return self.stand_ins.isdisjoint(x for each in filled.fills.values() for x in each)

    def whole(self, fills: Fills, outer: Parametric) -> Expression:
        calls = {
            leaf: substitute(fills[x.name], self._meanings[leaf]) for leaf, x in self.calls.items()
        }
        return substitute(outer.form, calls)

    def fit(
        self,
        fills: Fills,
        outer: Parametric | None,
        clock: Clock | None = None,
        effort: float = 0,
        reopens: bool = False,
    ) -> Filled:
        """From the values that they hold. With a `clock`, other starts are tried where needed.

        Without `outer`, the user's parameters start afresh, and so do the fills' if it `reopens`.
        """
        places = {f"{x} {at}": (x, at) for x, each in fills.items() for at in free_places(each)}
        opened = {
            name: tuple(
                Feature(key) if (key := f"{name} {at}") in places else x
                for at, x in enumerate(each)
            )
            for name, each in fills.items()
        }
        known = outer or self.outer
        scalars = {**known.scalars, **{key: fills[x][at] for key, (x, at) in places.items()}}
        formula = Parametric(self.whole(opened, known), scalars)  # type: ignore[arg-type]
        ranges = [
            (self._ranges[name]._replace(start=value) if outer else self._ranges[name])
            if name in self._ranges
            else Range()
            if reopens
            else Range(value)
            for name, value in zip(formula.names, formula.values, strict=True)
        ]
        search = ParameterSearch(
            formula, ranges, self.data, self._settings.objective, self._settings.seed
        )
        best = search.best(clock, effort) if clock else search.nearest(np.array(formula.values))
        if outer is None:
            check_fitted(best)
        found: dict[Feature, Expression] = {
            Feature(key): (best.formula.scalars[key],) for key in places
        }
        found |= {a: (b,) for a, b in zip(formula.tables, best.formula.tables, strict=True)}
        values = dict(zip(formula.names, best.formula.values, strict=True))
        fills = {name: substitute(each, found) for name, each in opened.items()}
        constants = sum(each.low < each.high for each in ranges)
        cost = self.scorer.misfit(best.deviance, constants) + sum(
            map(self.scorer.penalty, fills.values())
        )
        variances = dict(zip(formula.names, best.variances.tolist(), strict=True))
        return Filled(
            cost if cost < np.inf else np.inf,
            best.deviance,
            fills,
            known.with_values([values[name] for name in known.names]),
            {place: variances[key] for key, place in places.items()},
        )

    def target_for(self, name: str, filled: Filled) -> tuple[Dataset, np.ndarray]:
        """What one function should be, were the rest right, and the whole formula's slope in it.

        It is a Gauss-Newton step for the function's value on each row.
        """
        data, objective, leaves = self.data, self._settings.objective, list(self.calls)
        values = data.evaluate(
            [
                substitute(filled.fills[x.name], self._meanings[leaf])
                for leaf, x in self.calls.items()
            ]
        )
        program = objective.output_for(filled.outer.expression)
        rows = replace(data, X=np.c_[data.X, values.T], features=[*data.features, *leaves])
        places = [program.index(leaf) for leaf in self.uses(name)]
        outputs, slopes = slopes_at(program, places, rows.covering([program]))
        near = objective.linearised_at(outputs, data)
        with np.errstate(all="ignore"):
            steps = (near.y - outputs) * slopes / (slopes**2).sum(axis=0)
        own = values[[leaves.index(leaf) for leaf in self.uses(name)]]
        y, weights = (own + steps).ravel(), (near.unit_weights * slopes**2).ravel()
        X = self._arguments(name)
        is_usable = np.isfinite(y + weights + X.sum(axis=1))
        kept = np.flatnonzero(
            is_usable & (weights > _NEGLIGIBLE * weights[is_usable].max(initial=0))
        )
        varying = [at for at in range(X.shape[1]) if len(kept) and np.ptp(X[kept, at])]
        target = replace(
            data.take(kept % data.rows),
            X=X[kept][:, varying],
            y=y[kept],
            weights=weights[kept],
            features=list(map(slot, varying)),
        )
        return target, slopes.ravel()[kept]

    def named(self, filled: Filled) -> Parametric:
        """With names for the fills' constants that follow the user's own."""
        taken = {*self._settings.template.ranges, *(each.column for each in self.data.features)}
        names = (each for each in map("c{}".format, count(1)) if each not in taken)
        outer = with_bounds_marked(filled.outer, self._ranges)
        scalars, held, opened, shown = dict(outer.scalars), dict(outer.held), {}, {}
        for name, fill in filled.fills.items():
            given = iter(self.call_of(name).tables)
            renamed: dict[Feature, Expression] = {
                x: (x._replace(level=x.level._replace(name=next(given, None) or next(names))),)
                for x in tables_of(fill)
            }
            nodes = list(fill := substitute(fill, renamed))
            for at, node in enumerate(fill):
                if isinstance(node, float):
                    key = next(names)
                    scalars[key], nodes[at] = node, Feature(key)
                    held |= {key: "rounded"} if as_simple(node) else {}
            opened[name], (leaf, call) = tuple(nodes), next(iter(self.uses(name).items()))
            heading = f"{name}({', '.join(map(outline, call.arguments))})"
            shown[heading] = substitute(fill, self._meanings[leaf])
        return Parametric(self.whole(opened, outer), scalars, held, shown)


def _monomials(X: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Of the columns' ranks, for as many whole degrees as have at most that many in all."""
    codes = [np.unique(each, return_inverse=True)[1] for each in X.T]
    ranks, total = np.array([2 * each / max(each.max(), 1) - 1 for each in codes]), 0
    for degree in range(1, _HIGHEST_DEGREE + 1):
        products = [
            each
            for each in combinations_with_replacement(range(len(codes)), degree)
            if all(each.count(at) <= codes[at].max() for at in each)
        ]
        if degree > 1 and (total := total + len(products)) + len(codes) > most:
            return
        yield from (ranks[list(each)].prod(axis=0) for each in products)
