"""The children of one formula: a random share of all the grafts that it could take."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from semgp.auto.grafts import tuning
from semgp.auto.grafts.library import Library, small_subtrees, variations
from semgp.auto.grafts.needs import needs_of
from semgp.auto.grafts.products import Products
from semgp.auto.grafts.regressions import TRANSFORMS, Regression, Regressions, errors_left
from semgp.auto.grafts.rewriting import cuts, loosened, regrouped
from semgp.auto.grafts.sites import Site, sites_in
from semgp.auto.grafts.sums import sparse_sum
from semgp.auto.transforms import IDENTITY
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import ADD, DIV, MUL, Primitive


class Nursery:
    """A few rows, and the subtrees that any formula may take."""

    def __init__(
        self, data: Dataset, functions: Collection[Primitive], rng: np.random.Generator
    ) -> None:
        self.rows, self.functions = (
            data.take(rng.permutation(data.rows)[: tuning.LIBRARY_ROWS]),
            functions,
        )
        self.library = small_subtrees(self.rows, functions, rng)
        self.products = Products(self.library, len(data.features))


class Children:
    """They are rough: their constants have yet to be fitted."""

    def __init__(self, parent: Expression, nursery: Nursery, rng: np.random.Generator) -> None:
        self._nursery, self._rng, self._formula = nursery, rng, regrouped(parent, rng)
        self._needs = needs_of(self._formula, nursery.rows)
        self._sizes = [at - first + 1 for at, (first, *_) in enumerate(subtrees(self._formula))]
        # Rows with more than some error count for less, as they may be ruled by another term.
        roots = np.sqrt(nursery.rows.unit_weights)
        errors = abs(self._needs.errors) * roots
        level = np.sort(errors)[rng.integers(len(errors) // 10, len(errors))]
        self._roots = roots / np.hypot(errors, level + 1e-300)
        self._whole, root = Site(len(self._formula) - 1, None), Site(len(self._formula) - 1, ADD)
        others = [each for each in sites_in(self._formula) if each != root]
        self._sites = [root, *(others[at] for at in rng.permutation(len(others)))]

    def cuts(self) -> Iterator[Expression]:
        return cuts(self._formula, self._needs, self._roots, self._rng)

    def grafts(self, penalty: float) -> Iterator[Expression]:
        if regressions := self._regressions():
            left = errors_left(regressions, self._libraries)
            for own, library in zip(left, self._libraries, strict=True):
                own += np.float32(tuning.HANDICAP) * library.costs.astype(np.float32)
            yield from self._single_grafts(regressions, left)
            yield from self._sums(regressions, left, penalty)
        yield from self._products()

    @cached_property
    def _libraries(self) -> tuple[Library, Library]:
        formula, nursery = self._formula, self._nursery
        parts = [formula[at + 1 - size : at + 1] for at, size in enumerate(self._sizes) if size > 1]
        parts = [x for x in parts if not (x[-1] is MUL and isinstance(x[-2], float))]
        some = [parts[at] for at in self._rng.permutation(len(parts))[: tuning.VARIED_PARTS]]
        return nursery.library, variations(some, nursery.rows, nursery.functions, self._rng)

    def _regressions(self) -> list[Regression]:
        """At many sites for a bare graft, and at a few for one inside a function."""
        regressions = Regressions(self._formula, self._needs, self._roots)
        most = None if len(self._formula) <= tuning.SHORT_FORMULA else tuning.PLAIN_SITES
        plain = filter(None, map(regressions.at, self._sites[:most]))
        sites = [
            x for x in self._sites if x.joint is ADD or (not x.joint and self._sizes[x.node] > 1)
        ]
        pairs = [
            (site, each)
            for site in [self._whole, *sites[: tuning.BENT_SITES]]
            for each in TRANSFORMS
        ]
        waits = self._rng.exponential([1 / TRANSFORMS[each] for _, each in pairs])
        curved = (regressions.at(*pairs[at]) for at in waits.argsort()[: 2 * tuning.CURVED_SITES])
        return [*plain, *list(filter(None, curved))[: tuning.CURVED_SITES]]

    def _single_grafts(
        self, regressions: list[Regression], left: list[np.ndarray]
    ) -> Iterator[Expression]:
        ranked = []
        for library, errors in zip(self._libraries, left, strict=True):
            for regression, own in zip(regressions, errors, strict=True):
                term, site = (library, int(own.argmin())), regression.site
                saved = 0.0 if site.joint else tuning.SAVING * self._sizes[site.node]
                # Errors under a transform are too rough to be ranked with the others.
                if regression.transform is not IDENTITY and library is self._nursery.library:
                    yield regression.grafted(self._formula, [term])
                else:
                    ranked.append((own[term[1]] - saved, regression, term))
        ranked.sort(key=lambda each: each[0])
        for rank, (_, regression, term) in enumerate(ranked[: tuning.SINGLE_GRAFTS]):
            yield (child := regression.grafted(self._formula, [term]))
            if rank < tuning.LOOSENED_GRAFTS and (looser := loosened(child)) != child:
                yield looser

    def _sums(
        self, regressions: list[Regression], left: list[np.ndarray], penalty: float
    ) -> Iterator[Expression]:
        """Mostly in place of a large part or added to it, and mostly inside a function."""
        waits = self._rng.exponential(
            [
                (self._sizes[x.site.node] + 2) ** -0.5
                * (1 if x.site.joint in (None, ADD) else tuning.FACTOR_WAIT)
                * (tuning.BARE_WAIT if x.transform is IDENTITY else 1)
                for x in regressions
            ]
        )
        (small, varied), (cheapest, best) = self._libraries, tuning.SUM_CANDIDATES
        for at in waits.argsort()[: tuning.SUMS]:
            cheap = np.arange(min(cheapest, len(small.costs)))
            own, others = (
                np.argpartition(x[at], min(best // 2, len(x[at]) - 1))[: best // 2] for x in left
            )
            own = np.union1d(cheap, own)
            values = np.vstack([small.values[own], varied.values[others]])
            costs = np.r_[small.costs[own], varied.costs[others]]
            if len(taken := sparse_sum(regressions[at], values, costs, penalty)) > 1:
                terms = [
                    (small, own[x]) if x < len(own) else (varied, others[x - len(own)])
                    for x in taken
                ]
                yield regressions[at].grafted(self._formula, terms)

    def _products(self) -> Iterator[Expression]:
        sites = [self._whole] * (len(self._formula) == 1) + self._sites
        for site in [each for each in sites if each.joint is not DIV][: tuning.PRODUCTS]:
            if np.isfinite(needed := site.needed(self._needs)).all():
                for graft in self._nursery.products.near(needed):
                    yield site.grafted(self._formula, graft)
