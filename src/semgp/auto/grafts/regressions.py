"""What a node needs makes each site a linear regression, in which the formula's constants follow.

A few products of matrices then rank a whole library of subtrees, at many sites at once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semgp.auto.grafts.library import Library
from semgp.auto.grafts.needs import Needs
from semgp.auto.grafts.sites import NUDGE, Site
from semgp.auto.transforms import GROWTH, IDENTITY, INVERSE, SQUARE, Transform
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import ADD, DIV, EXP, MUL, NEG
from semgp.objectives.constants import free_places

LOGARITHM = Transform(lambda y: np.log(abs(y)), np.reciprocal, (), (EXP,))
TRANSFORMS = {SQUARE: 3, INVERSE: 2, LOGARITHM: 1, GROWTH: 1}  # with their odds
_LEAST_NOVELTY = np.float32(1e-5)  # what float32 can tell apart, as a share of a squared length


class Regression(NamedTuple):
    """A weighted sum of subtrees, under the way back from `transform`, is grafted at `site`."""

    site: Site
    transform: Transform
    sign: float  # of the whole graft
    constants: list[int]
    design: np.ndarray  # the errors' slope in that sum's value, and then in each of `constants`
    wanted: np.ndarray

    def grafted(self, formula: Expression, terms: Sequence[tuple[Library, int]]) -> Expression:
        design = np.vstack([*(self.design[0] * x.values[row] for x, row in terms), self.design])
        norms = lengths(design)
        design /= norms
        gram = design @ design.T + 1e-12 * np.eye(len(design))
        solved = (np.linalg.solve(gram, design @ self.wanted) / norms[:, 0]).tolist()
        shift, *moves = solved[len(terms) :]
        nodes = list(formula)
        for place, move in zip(self.constants, moves, strict=True):
            nodes[place] += move
        total: Expression = ((shift + (self.site.joint in (MUL, DIV))) * NUDGE,)
        for weight, (library, row) in zip(solved, terms, strict=False):
            total += (weight * NUDGE, *library.subtree(row), MUL, ADD)
        graft = (*self.transform.before, *total, *self.transform.after, *(NEG,) * (self.sign < 0))
        return self.site.grafted(tuple(nodes), graft)


class Regressions:
    """Of one formula. `roots` multiply the rows' errors."""

    def __init__(self, formula: Expression, needs: Needs, roots: np.ndarray) -> None:
        self._needs, self._roots, self._parts = needs, roots, subtrees(formula)
        self._free = free_places(formula)
        bends = needs.secants / needs.tangents
        self._bends = np.where(np.isfinite(bends), bends, 1.0)

    def at(self, site: Site, transform: Transform = IDENTITY) -> Regression | None:
        needs, parts, node = self._needs, self._parts, site.node
        constants = [x for x in self._free if site.joint or not parts[node][0] <= x <= node]
        # A constant acts through the change of the lowest node that is above it and the site.
        above = [at for at in range(node, len(parts)) if parts[at][0] <= node]
        shared = [next(at for at in above if parts[at][0] <= x <= at) for x in constants]
        slope, value, wanted, sign = needs.secants[node], needs.values[node], needs.errors, 1.0
        if site.joint is None:
            wanted = wanted + slope * value
        elif site.joint is not ADD:  # a divisor is fitted with both sides multiplied by it
            slope = slope * value if site.joint is MUL else -slope * value - needs.errors
        design = np.vstack([slope, needs.tangents[constants] * self._bends[shared]]) * self._roots
        wanted = wanted * self._roots
        if transform is not IDENTITY:
            needed = site.needed(needs)
            if transform in (SQUARE, LOGARITHM):
                positive = np.count_nonzero(needed > 0) / len(needed)
                if 0.15 < positive < 0.85:
                    return None
                sign = math.copysign(1, positive - 0.5)
            design[0] /= sign * transform.slope(sign * needed) * (-1 if transform is INVERSE else 1)
            sizes = abs(design[0])
            design *= np.minimum(1, np.sort(sizes)[int(0.7 * len(sizes))] / sizes)
            wanted = design[0] * transform.apply(sign * needed)
        is_sound = np.isfinite(np.einsum("kn,kn", design, design) + wanted @ wanted)
        return (
            Regression(site, transform, sign, constants, design, wanted)
            if is_sound and design[0].any()
            else None
        )


def errors_left(
    regressions: Sequence[Regression], libraries: Sequence[Library]
) -> list[np.ndarray]:
    """For each library, (regressions, subtrees): the logarithm of the squared error left."""
    count, rows = len(regressions), len(regressions[0].wanted)
    units = np.zeros((count, max(len(each.design) for each in regressions), rows))
    for own, each in zip(units, regressions, strict=True):
        own[: len(each.design)] = each.design
    units /= lengths(units)
    gram = units @ units.transpose(0, 2, 1) + 1e-11 * np.eye(units.shape[1])
    basis = np.linalg.solve(np.linalg.cholesky(gram), units)
    rest = np.array([each.wanted for each in regressions])[:, None]
    rest = rest - rest @ basis.transpose(0, 2, 1) @ basis
    sizes = lengths(rest)
    slopes = units[:, :1]
    probes = _single(np.concatenate([rest / sizes, basis], axis=1) * slopes)
    found = []
    for library in libraries:
        products = (probes.reshape(-1, rows) @ library.outputs.T).reshape(
            count, -1, len(library.outputs)
        )
        own = _single(slopes[:, 0] ** 2) @ library.squares.T + np.float32(1e-30)
        novelty = np.maximum(
            own - np.einsum("skn,skn->sn", products[:, 1:], products[:, 1:]), _LEAST_NOVELTY * own
        )
        found.append(np.log(np.maximum(1 - products[:, 0] ** 2 / novelty, _LEAST_NOVELTY)))
    return [each + 2 * np.log(sizes[:, 0]).astype(np.float32) for each in found]


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Never too small, even where squares underflow."""
    return np.sqrt(np.einsum("...n,...n->...", vectors, vectors) + 1e-300)[..., None]


def _single(values: np.ndarray) -> np.ndarray:
    """With no subnormal numbers, which slow a product of matrices many times over."""
    return np.where(abs(values) > 1e-19, values, 0).astype(np.float32)
