"""Growing whole trees, by grafting on the library's subtree that some node needs most.

A few matrix products give the fall in error from every subtree of the library, at each place in a
formula. The best grafts are fitted, and the best formula so far is grown next.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from semgp.auto import tuning
from semgp.auto.library import Library
from semgp.auto.sites import NUDGE, sites_in
from semgp.auto.transforms import IDENTITY
from semgp.constraints import OnlyFunctions
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression, features_of, subtrees
from semgp.expressions.primitives import DIV, EXP, LOG, SQRT
from semgp.objectives.constants import free_places
from semgp.objectives.likelihoods import Normal
from semgp.objectives.score import complexity
from semgp.selection.choosing import ModelSelection, Scorer, form_of


class Grafting:
    """One best-first search, on a few rows of its own."""

    def __init__(self, selection: ModelSelection, columns: list[int], seed: list[int]) -> None:
        self._selection, self._rng = selection, np.random.default_rng(seed)
        data = selection.quick.data
        data = data.take(self._rng.permutation(data.rows)[: 2 * tuning.GRAFTING_ROWS])
        data = data.with_features([data.features[each] for each in columns])
        # Errors count as relative where the target is large, or a pole would drown the rest.
        sizes = np.hypot(
            data.y - np.median(data.y), 2 * np.median(abs(data.y - np.median(data.y))) + 1e-300
        )
        data = replace(
            data,
            X=data.X.astype(np.float64),
            weights=data.unit_weights * (sizes.min() / sizes) ** 2 + 1e-300,
        )
        self._scorer = Scorer(data, Normal().adapted_to(data), 1.0)
        self._rows = data.take(np.arange(min(data.rows, tuning.GRAFTING_ROWS)))
        self._waiting: list[tuple[float, int, Expression]] = []
        self._seen: set[Expression] = set()
        self.unexplained = 1.0  # the least share of the error that any formula has left

    @cached_property
    def _library(self) -> Library:
        return Library(self._rows, self._selection.functions, self._rng)

    def roots(self) -> list[Expression]:
        """A constant, by itself and inside each function that a law may end in."""
        middle = float(np.median(self._rows.y)) * NUDGE or 1e-9
        shells: list[Expression] = [(middle,), (1.0, 1 / middle, DIV)]
        if self._rows.y.min() > 0:
            shells += [(square, SQRT)] if 0 < (square := middle * middle) < math.inf else []
            shells += [(math.log(middle), EXP)]
        shells += [(math.exp(middle), LOG)] if abs(self._rows.y).max() < 30 else []
        allowed = OnlyFunctions(self._selection.functions)
        return [each for each in shells if allowed.accepts(each, self._rows)]

    def round(
        self, number: int, found: list[Expression], is_ahead: bool, clock: Clock
    ) -> Iterator[Expression]:
        """Afresh, and from what the searches have `found`; in one run, unless it `is_ahead`."""
        roots, short = self.roots(), [x for x in found if len(x) <= tuning.LONGEST_GRAFTED // 2]
        runs = [roots + short[:1]]
        if is_ahead:
            runs = [
                roots if number % 2 else roots[:1],
                short[:1] + short[number % (len(short) or 1) :][:1],
            ]
        for starts in runs:
            yield from self.run(starts, tuning.EXPANSIONS, clock)

    def run(self, starts: list[Expression], expansions: int, clock: Clock) -> list[Expression]:
        """The best few formulas, from the children of `starts` and of so many of the best."""
        self._waiting, expanded = [], []
        for step in range(-len(starts), expansions):
            if (
                clock.expired
                or self.unexplained < tuning.EXACT_IN_FLOAT64
                or (step >= 0 and not self._waiting)
            ):
                break
            expanded += [heapq.heappop(self._waiting)] if step >= 0 else []
            for child in self._children(starts[step] if step < 0 else expanded[-1][-1]):
                self._consider(child)
        return [
            each[-1] for each in heapq.nsmallest(tuning.POLISHED_GRAFTS, expanded + self._waiting)
        ]

    def _consider(self, rough: Expression) -> None:
        scorer = self._scorer
        fit = scorer.refit(rough, tuning.GRAFT_STEPS)
        if fit.deviance == math.inf:
            return
        formula = self._selection.simplify(
            self._without_weak_constants(fit.expression, fit.variances, fit.deviance)
        )
        if (form := form_of(formula)) in self._seen or len(formula) > tuning.LONGEST_GRAFTED:
            return
        self._seen.add(form)
        fit = scorer.refit(formula, tuning.GRAFT_STEPS)
        unexplained = scorer.unexplained(fit.deviance)
        length = complexity(formula) + tuning.CONSTANT_COST * len(fit.variances)
        cost = math.log(unexplained + tuning.EXACT_IN_FLOAT64 / 10) + tuning.GRAFT_PENALTY * length
        if cost < math.inf:
            heapq.heappush(self._waiting, (cost, len(self._seen), fit.expression))
            self.unexplained = min(self.unexplained, unexplained)

    def _without_weak_constants(
        self, formula: Expression, variances: np.ndarray, deviance: float
    ) -> Expression:
        """With 0 for the constants that cannot be told from it, if the fit stays as good."""
        places = free_places(formula)
        if len(places) != len(variances) or not places:
            return formula
        with np.errstate(all="ignore"):
            scores = np.array([formula[at] for at in places]) ** 2 / abs(
                variances * (deviance + 1e-22) / self._scorer.data.rows
            )
        weak = {
            at
            for at, score in zip(places, scores.tolist(), strict=True)
            if score < tuning.WEAK_CONSTANT
        }
        trial = tuple(0.0 if at in weak else node for at, node in enumerate(formula))
        if weak and self._scorer.refit(trial, 2).deviance < 1.3 * deviance + 1e-20:
            return trial
        return formula

    def _children(self, formula: Expression) -> list[Expression]:
        """The most promising grafts: some plain ones, and some inside a function."""
        rows, library, parts = self._rows, self._library, subtrees(formula)
        if not set(features_of(formula)) <= set(rows.features):
            return []
        children, handicaps = [], (tuning.GRAFT_PENALTY * library.nodes).astype(np.float32)
        with np.errstate(all="ignore"):
            sites = list(sites_in(formula, rows, self._selection.functions))
            for is_plain, (most, kept) in (
                (True, tuning.PLAIN_GRAFTS),
                (False, tuning.CURVED_GRAFTS),
            ):
                alike, found = [x for x in sites if (x.transform is IDENTITY) == is_plain], []
                for site in (alike[at] for at in self._rng.permutation(len(alike))[:most]):
                    costs = site.errors_left(library) + handicaps
                    row, replaced = (
                        int(costs.argmin()),
                        formula[parts[site.node][0] : site.node + 1],
                    )
                    saved = 0.0 if site.joint else tuning.GRAFT_PENALTY * complexity(replaced)
                    found.append((float(costs[row]) - saved, row, site))
                for _, row, site in sorted(found, key=lambda each: each[0])[:kept]:
                    outputs = library.outputs[row].astype(np.float64) * library.sizes[row]
                    children.append(site.grafted(formula, library.subtree(row), outputs))
        return children
