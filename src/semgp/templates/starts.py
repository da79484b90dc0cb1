"""The best values of a formula's parameters, from starts where there are any and else from none."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from semgp.constraints import Bounded
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.expressions.expression import Feature, features_of, subtrees
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import POW
from semgp.objectives.likelihoods import Normal, Objective
from semgp.templates.solver import Solver
from semgp.templates.template import Range

_SAMPLED_ROWS, _ROWS_PER_PARAMETER = 512, 24  # on which starts are tried
_DRAWS, _HOPS_PER_PARAMETER, _MOST_HOPS = 2048, 24, 192  # hops come in batches
_PATIENCE, _MOST_BATCHES, _FINALISTS = 3, 16, 12
_SAME = 1e-7  # the relative difference between two deviances that are taken as equal
_ROUNDING = 1e-24  # the deviance that float64 leaves on a row
_POLE_PENALTY = 2.0  # a factor on the deviance of an optimum that has a pole between the rows
_ALIKE, _MOST_ORDERED = 30, 8  # the ratio within which parameters may have like roles; how many
_MOST_CATEGORIES = 60  # that get a search of their own


class Optimum(NamedTuple):
    formula: Parametric
    deviance: float
    variances: np.ndarray

    @property
    def is_sound(self) -> bool:
        return math.isfinite(self.deviance) and bool(np.isfinite(self.variances).all())


class ParameterSearch:
    """`ranges` run beside the formula's `names`."""

    def __init__(
        self,
        formula: Parametric,
        ranges: Sequence[Range],
        data: Dataset,
        objective: Objective,
        seed: int = 0,
    ) -> None:
        self._formula, self._ranges, self._data = formula, ranges, data
        self._objective, self._seed = objective, seed
        self._starts = np.array([each.start for each in ranges])
        self._solver = self._quick = Solver(formula, ranges, data, objective)
        rows = max(_SAMPLED_ROWS, _ROWS_PER_PARAMETER * len(ranges))
        self._sample = data.sample(rows, 0) if data.rows > 4 * rows else data
        if self._sample is not data:
            self._quick = Solver(formula, ranges, self._sample, objective)

    def nearest(self, start: np.ndarray, tries_both: bool = False) -> Optimum:
        """The optimum that these values lead down to.

        Solving for the linear parameters is the surer way down, but it ignores their starts.
        """
        values, deviance = self._quick.refine(start)
        if tries_both and self._solver.is_linear.any():
            plain, own = self._quick.refine(start, projects=False)
            is_worse = own > deviance * (1 + _SAME) + _ROUNDING * self._sample.rows
            values, deviance = self._quick.refine(values) if is_worse else (plain, own)
        if self._quick is not self._solver:
            values, deviance = self._solver.refine(values, is_near=True)
        return Optimum(
            self._formula.with_values(values.tolist()), deviance, self._solver.variances()
        )

    def best(self, clock: Clock, effort: float = 1.0) -> Optimum:
        """Starts are trusted, unless they lead to where some parameter has no effect."""
        is_open = np.isnan(self._starts)
        if (is_open & ~self._solver.is_linear).any():
            return self._explore(clock, effort, trusts_starts=True)
        near = self.nearest(np.where(is_open, 0.0, self._starts), tries_both=not is_open.any())
        if not (near.is_sound or self._solver.is_linear.all()):
            near = _better(near, self._explore(clock, effort, trusts_starts=False))
        return self._in_order_of_starts(near)

    def _in_order_of_starts(self, best: Optimum) -> Optimum:
        """Two terms of one form, such as two decays, may have traded places on the way down."""
        starts, values = self._starts.tolist(), best.formula.values
        hard = np.flatnonzero(~self._solver.is_linear[: len(best.formula.scalars)]).tolist()
        for a, b in combinations(hard[:_MOST_ORDERED], 2):
            are_alike = all(x[b] and 1 / _ALIKE < x[a] / x[b] < _ALIKE for x in (starts, values))
            if are_alike and (starts[a] - starts[b]) * (values[a] - values[b]) < 0:
                swapped = np.array(values)
                swapped[[a, b]] = values[b], values[a]
                other = self.nearest(np.clip(swapped, self._solver.lows, self._solver.highs))
                if other.deviance <= best.deviance * (1 + _SAME) + _ROUNDING * self._data.rows:
                    best, values = other, other.formula.values
        return best

    def _explore(self, clock: Clock, effort: float, trusts_starts: bool) -> Optimum:
        rng = np.random.default_rng(self._seed)
        draws = _draws(self._formula, self._ranges, self._sample, rng)
        given = np.flatnonzero(~np.isnan(self._starts))
        draws[given, : _DRAWS // (1 if trusts_starts else 4)] = self._starts[given, None]
        start = draws[:, 0].copy()
        if not self._objective.is_quadratic:  # least squares can solve for the linear parameters
            near = _as_least_squares(self._sample, self._objective)
            search = ParameterSearch(self._formula, self._ranges, near, Normal(), self._seed)
            start, effort = np.array(search.best(clock, effort).formula.values), effort / 4
        elif self._formula.tables:
            start, effort = self._start_by_category(clock, effort), effort / 4
        finalists = [start, *self._hops(start, draws, effort, clock, rng)]
        return self._plainest([self.nearest(each) for each in finalists])

    def _hops(
        self,
        start: np.ndarray,
        draws: np.ndarray,
        effort: float,
        clock: Clock,
        rng: np.random.Generator,
    ) -> list[np.ndarray]:
        """The best few optima, from batches of hops that go on while they gain."""
        hard = int(np.count_nonzero(~self._solver.is_linear))
        count = math.ceil(effort * min(_HOPS_PER_PARAMETER * hard, _MOST_HOPS))
        optima, deviances, stale, least = np.empty((0, len(start))), np.empty(0), 0, math.inf
        for _ in range(_MOST_BATCHES if hard else 0):
            more, own = self._quick.hop(start, draws, count, int(rng.integers(2**62)))
            stale = 0 if float(own.min()) < 0.999 * least else stale + 1
            optima, deviances = np.r_[optima, more], np.r_[deviances, own]
            start, least = optima[deviances.argmin()], float(deviances.min())
            if stale >= _PATIENCE or clock.expired:
                break
        order = [at for at in deviances.argsort(kind="stable").tolist() if deviances[at] < np.inf]
        with np.errstate(all="ignore"):
            keys = np.sign(optima) * (1000 + np.round(20 * np.log(abs(optima) + 1e-300)))
        distinct = {keys[at].tobytes(): at for at in reversed(order)}
        kept = sorted(distinct.values(), key=deviances.__getitem__)
        return list(optima[kept[: math.ceil(effort * _FINALISTS)]])

    def _start_by_category(self, clock: Clock, effort: float) -> np.ndarray:
        """From a fit of each category on its own, with the medians of the shared parameters."""
        formula, data = self._formula, self._sample
        pooled, members = _pooled(formula)
        ranges = [self._ranges[each[0]] for each in members]

        def fitted(rows: Dataset, ranges: Sequence[Range], effort: float) -> np.ndarray:
            search = ParameterSearch(pooled, ranges, rows, self._objective, self._seed)
            return np.array(search.best(clock, effort).formula.values)

        start, table = np.empty(len(self._ranges)), formula.tables[0]
        for each, value in zip(members, fitted(data, ranges, effort), strict=True):
            start[each] = value
        start = np.clip(start, self._solver.lows, self._solver.highs)
        together, found = self.nearest(start), []
        entries = data.categories[table.column].entries_in(table)
        own = [
            at
            for at, x in enumerate(formula.tables, len(formula.scalars))
            if x.column == table.column
        ]
        for entry in range(
            len(table.level.levels) if len(table.level.levels) <= _MOST_CATEGORIES else 0
        ):
            rows = np.flatnonzero(entries == entry)
            if len(rows) > len(members) and not clock.expired:
                limits = [
                    self._ranges[x[entry if at in own else 0]] for at, x in enumerate(members)
                ]
                found.append(fitted(data.take(rows), limits, effort / 3))
                start[[members[at][entry] for at in own]] = found[-1][own]
        if found:
            start[: len(formula.scalars)] = np.median(found, axis=0)[: len(formula.scalars)]
        return np.array(_better(together, self.nearest(start)).formula.values)

    def _plainest(self, optima: list[Optimum]) -> Optimum:
        """Of those that fit equally: the smoothest, which no alias is, then the most positive."""

        def misfit(each: Optimum) -> float:
            expression = each.formula.expression
            has_pole = not Bounded().accepts(expression, self._data.covering([expression]))
            return (each.deviance + _ROUNDING * self._data.rows) * _POLE_PENALTY**has_pole

        misfits = [misfit(each) if each.deviance < math.inf else math.inf for each in optima]
        tied = [
            each for each, x in zip(optima, misfits, strict=True) if x <= min(misfits) * (1 + _SAME)
        ]
        if tied[0].deviance == math.inf:
            return tied[0]
        slopes = [_roughness(each.formula, self._sample) for each in tied]
        smooth = [each for each, x in zip(tied, slopes, strict=True) if not x > 1.01 * min(slopes)]
        best = min(smooth, key=_oddness)
        for place in range(len(self._ranges)):
            values = np.array(best.formula.values)
            if values[place] < 0 < self._solver.highs[place] and not self._solver.is_linear[place]:
                values[place] = min(-values[place], self._solver.highs[place])
                mirrored = self.nearest(values)
                if misfit(mirrored) <= misfit(best) * (1 + _SAME):
                    best = min(best, mirrored, key=_oddness)
        return best


def _better(first: Optimum, second: Optimum) -> Optimum:
    return second if second.deviance < first.deviance * (1 - _SAME) else first


def _oddness(optimum: Optimum) -> tuple[int, float]:
    values = np.array(optimum.formula.values)
    return int((values < 0).sum()), float(np.log1p(abs(values)).sum())


def _roughness(formula: Parametric, data: Dataset) -> float:
    expression = formula.expression
    data = data.with_features(features_of(expression))
    nudged = replace(data, X=data.X + 1e-7 * (data.X.mean(axis=0, dtype=np.float64) - data.X))
    return float(abs(nudged.evaluate([expression]) - data.evaluate([expression])).sum())


def _as_least_squares(data: Dataset, objective: Objective) -> Dataset:
    """On the scale of the formula, which for a class is that of the log-odds."""
    if not objective.has_link:
        return objective.linearised(data, None)
    means = data.y + 0.1 * (data.mean - data.y) * (objective.distribution != "gamma")
    return replace(data, weights=data.unit_weights / objective.variance(means))


def _pooled(formula: Parametric) -> tuple[Parametric, list[list[int]]]:
    """With one parameter for each table, and the places of the values that each stands for."""
    names = {each: f"[{at}]" for at, each in enumerate(formula.tables)}
    form = tuple(
        Feature(names[x]) if isinstance(x, Feature) and x in names else x for x in formula.form
    )
    members, first = [[at] for at in range(len(formula.scalars))], len(formula.scalars)
    for each in formula.tables:
        members.append(list(range(first, first := first + len(each.level.levels))))
    return Parametric(form, {**formula.scalars, **dict.fromkeys(names.values(), 0.0)}), members


def _draws(
    formula: Parametric, ranges: Sequence[Range], data: Dataset, rng: np.random.Generator
) -> np.ndarray:
    """Likely values for each parameter, on the scales of the columns nearest to it."""
    form, parts, draws = formula.form, subtrees(formula.form), np.empty((len(ranges), _DRAWS))
    firsts = sorted({start: at for at, start in reversed(formula.places.items())}.items())
    for (start, at), end in zip(firsts, [*(x for x, _ in firsts[1:]), len(ranges)], strict=True):
        around = (
            form[parts[root][0] : root] for root in range(at, len(form)) if parts[root][0] <= at
        )
        beside = ([x for x in features_of(each) if x in data.features] for each in around)
        columns = [data.features.index(each) for each in next(filter(None, beside), [])]
        is_exponent = form[at + 1 : at + 2] == (POW,)
        values = _on_scales(
            data.X[:, columns] if columns and not is_exponent else None, data.y, rng
        )
        draws[start:end] = [_within(values, each, rng) for each in ranges[start:end]]
    return draws


def _on_scales(X: np.ndarray | None, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    def spread(decades: float) -> np.ndarray:
        return 10 ** rng.uniform(-decades, decades, _DRAWS)

    signs = np.where(rng.random(_DRAWS) < 0.75, 1.0, -1.0)
    if X is None:
        return signs * spread(1)
    column, (row, other) = (
        rng.integers(X.shape[1], size=_DRAWS),
        rng.integers(len(y), size=(2, _DRAWS)),
    )
    x, gap, span = X[row, column], abs(X[row, column] - X[other, column]), np.ptp(X, axis=0)[column]
    cycles = 1 + len(y) / 2 * rng.random(_DRAWS) * rng.random(_DRAWS)
    with np.errstate(all="ignore"):
        kinds = [
            (4, spread(1)),
            (1, spread(4)),
            (3, x + gap * rng.normal(size=_DRAWS) / len(y)),  # a centre
            (2, abs(x) * spread(1.5)),
            (2, gap * spread(1) / 3),  # a width
            (4, spread(1) / gap),  # a rate
            (2, math.tau * cycles / span / rng.choice([1, math.tau], _DRAWS)),  # a frequency
            (2, span / cycles / rng.choice([1, math.tau], _DRAWS)),  # a period
            (3, spread(1) * abs(x) ** rng.choice([-3, -2, -2, -1, 2], _DRAWS)),
            (
                2,
                spread(1)
                * abs(y[row] * x ** rng.choice([-1, 0, 0, 1], _DRAWS))
                ** rng.choice([-1, 1], _DRAWS),
            ),
        ]
    odds = np.array([each for each, _ in kinds])
    values = signs * np.choose(
        rng.choice(len(odds), _DRAWS, p=odds / odds.sum()), [x for _, x in kinds]
    )
    return np.where(np.isfinite(values), values, 0.0)


def _within(values: np.ndarray, limits: Range, rng: np.random.Generator) -> np.ndarray:
    _, low, high = limits
    if math.isinf(high - low):
        inside = low + abs(values) if math.isfinite(low) else high - abs(values)
    elif low > 0:
        inside = np.geomspace(low, high, _DRAWS)
    else:
        inside = np.linspace(low, high, _DRAWS)
    return np.where((low <= values) & (values <= high), values, rng.permutation(inside))
