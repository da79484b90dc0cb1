"""What a node needs makes each site a linear regression, in which the formula's constants follow.

A few products of matrices then rank a whole library of subtrees, at many sites at once.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from semgp.auto.grafts.library import Library
from semgp.auto.grafts.needs import Needs
from semgp.auto.grafts.sites import Site
from semgp.auto.transforms import GROWTH, IDENTITY, INVERSE, SQUARE, Transform
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import ADD, DIV, EXP, MUL, NEG
from semgp.expressions.simple_numbers import NUDGE
from semgp.objectives.constants import free_places

LOGARITHM = Transform(lambda y: np.log(abs(y)), np.reciprocal, (), (EXP,))
TRANSFORMS = {SQUARE: 3, INVERSE: 2, LOGARITHM: 1, GROWTH: 1}  # with their odds
_MOST_IN_FLOAT64 = 2000  # subtrees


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
    # The faint ridge gives rows of padding, and constants that repeat others, no direction.
    ridge = np.broadcast_to(1e-8 * np.eye(units.shape[1]), (count, units.shape[1], units.shape[1]))
    basis = np.linalg.qr(np.concatenate([units, ridge], axis=2).transpose(0, 2, 1))[0]
    basis = basis[:, :rows].transpose(0, 2, 1)
    rest = np.array([each.wanted for each in regressions])[:, None]
    rest = rest - rest @ basis.transpose(0, 2, 1) @ basis
    sizes = lengths(rest)
    slopes = units[:, 0]
    probes = np.concatenate([rest / sizes, basis], axis=1) * slopes[:, None]
    found = []
    for library in libraries:
        shares = np.zeros((count, len(library.values)))
        close = np.arange(len(library.values))
        if len(close) > _MOST_IN_FLOAT64:
            shares += _shares_left(
                _single(probes), _single(slopes**2), library.outputs, library.squares
            )
            # Subtrees that leave less than float32 can tell apart are the very ones that matter.
            close = np.flatnonzero(shares.min(axis=0) < 100 * _resolution(np.float32))[
                :_MOST_IN_FLOAT64
            ]
        values = library.values[close] / lengths(library.values[close])
        shares[:, close] = _shares_left(probes, slopes**2, values, values**2)
        found.append(np.log(shares.astype(np.float32)) + 2 * np.log(sizes[:, 0]).astype(np.float32))
    return found


def _resolution(element: Any) -> float:
    """As a share of a squared length."""
    return 100 * float(np.finfo(element).eps)


def _shares_left(
    probes: np.ndarray, weights: np.ndarray, outputs: np.ndarray, squares: np.ndarray
) -> np.ndarray:
    """A site's first probe is what it wants, and the rest span what it can already give."""
    products = (probes.reshape(-1, outputs.shape[1]) @ outputs.T).reshape(
        *probes.shape[:2], len(outputs)
    )
    own, least = weights @ squares.T, _resolution(outputs.dtype)
    novelty = own - np.einsum("skn,skn->sn", products[:, 1:], products[:, 1:])
    novelty = np.maximum(novelty, least * own) + np.finfo(outputs.dtype).tiny
    return np.maximum(1 - products[:, 0] ** 2 / novelty, least)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Never too small, even where squares underflow."""
    return np.sqrt(np.einsum("...n,...n->...", vectors, vectors) + 1e-300)[..., None]


def _single(values: np.ndarray) -> np.ndarray:
    """With no subnormal numbers, which slow a product of matrices many times over."""
    return np.where(abs(values) > 1e-19, values, 0).astype(np.float32)


def hold_weight(weights: np.ndarray, inverse: np.ndarray, at: int, value: float) -> None:
    """Fix one weight of a fit, in place. The others follow, by the normal equations' `inverse`."""
    column = inverse[:, at] / inverse[at, at]
    weights -= column * (weights[at] - value)
    inverse -= np.outer(column, inverse[at])
    weights[at] = value
