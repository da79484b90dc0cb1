"""The places in a formula where a subtree could go, and what each would need its outputs to be.

The formula's slope in a node turns a change of that node into a change of its errors. Each place is
then a linear regression, in which the formula's own constants are free to follow.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from semgp.auto.library import Library
from semgp.auto.transforms import GROWTH, IDENTITY, INVERSE, SQUARE, Transform
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import ADD, EXP, MUL, Primitive
from semgp.objectives.constants import free_places, slopes_at
from semgp.selection.support import values_of_parts

NUDGE = 1 + 1e-7  # keeps a start from being a simple number, which is never fitted
_LOGARITHM = Transform(lambda y: np.log(abs(y)), np.reciprocal, (), (EXP,))
_HEAVIEST = 0.85  # the quantile at which a transform's weights are capped, or a few rows would rule
_LEAST_NOVELTY = np.float32(1e-5)  # what float32 can tell apart, as a share of a squared length


class Site(NamedTuple):
    """`weight * subtree + shift`, under the way back from `transform`, goes where `node` is."""

    node: int
    joint: Primitive | None  # by which it is joined to the node; None if it takes its place
    transform: Transform
    sign: float  # of the whole graft
    slope: np.ndarray  # of the errors, in that line's value
    wanted: np.ndarray  # what `slope` times the line, and the moves of `constants`, should be
    constants: list[int]
    design: np.ndarray  # `slope`, and then the slope in each of `constants`

    def errors_left(self, library: Library) -> np.ndarray:
        """The logarithm of the squared error with each subtree of the library."""
        units = self.design / (np.linalg.norm(self.design, axis=1, keepdims=True) + 1e-300)
        _, lengths, basis = np.linalg.svd(units, full_matrices=False)
        basis = basis[lengths > 1e-7]
        rest = self.wanted - basis @ self.wanted @ basis
        size = float(np.linalg.norm(rest)) + 1e-150
        products = (np.vstack([rest / size, basis]) * units[0]).astype(
            np.float32
        ) @ library.outputs.T
        own = library.squares @ (units[0] ** 2).astype(np.float32) + np.float32(1e-30)
        novelty = np.maximum(
            own - np.einsum("kn,kn->n", products[1:], products[1:]), _LEAST_NOVELTY * own
        )
        return np.log(np.maximum(1 - products[0] ** 2 / novelty, _LEAST_NOVELTY)) + np.float32(
            2 * math.log(size)
        )

    def grafted(self, formula: Expression, subtree: Expression, outputs: np.ndarray) -> Expression:
        design = np.vstack([self.slope * outputs, self.design]).T
        norms = np.linalg.norm(design, axis=0) + 1e-300
        weight, shift, *moves = (
            np.linalg.lstsq(design / norms, self.wanted, rcond=1e-9)[0] / norms
        ).tolist()
        nodes, first = list(formula), subtrees(formula)[self.node][0]
        for place, move in zip(self.constants, moves, strict=True):
            nodes[place] += move
        line = (weight * NUDGE, *subtree, MUL, (shift + (self.joint is MUL)) * NUDGE, ADD)
        graft = (*self.transform.before, *line, *self.transform.after, self.sign, MUL)
        inner = (*nodes[first : self.node + 1], *graft, self.joint) if self.joint else graft
        return (*nodes[:first], *inner, *nodes[self.node + 1 :])


def sites_in(
    formula: Expression, rows: Dataset, functions: Collection[Primitive]
) -> Iterator[Site]:
    # The slope in a node is the slope in a 0 that is added to it.
    probed = tuple(x for node in formula for x in (node, 0.0, ADD))
    outputs, slopes = slopes_at(probed, range(1, len(probed), 3), rows)
    roots, values, parts = (
        np.sqrt(rows.unit_weights),
        values_of_parts(formula, rows),
        subtrees(formula),
    )
    slopes, errors = slopes * roots, (rows.y - outputs) * roots
    if not np.isfinite(slopes.sum() + errors.sum() + values.sum()):
        return
    transforms = [
        x for x in (INVERSE, SQUARE, _LOGARITHM, GROWTH) if set(x.after) <= set(functions)
    ]
    free, seen = free_places(formula), set()
    for at in reversed(range(len(formula))):
        for joint in (ADD, None) if isinstance(formula[at], float) else (ADD, MUL, None):
            slope = slopes[at] * values[at] if joint is MUL else slopes[at]
            size = float(np.linalg.norm(slope))
            # Adding to any term of one sum is the same change, and so is multiplying any factor.
            key = round(abs(float(slope @ roots + slope[0])) / (size or 1), 9), joint is None and at
            if not 0 < size < math.inf or key in seen:
                continue
            seen.add(key)
            constants = [x for x in free if joint or not parts[at][0] <= x <= at]
            wanted = errors if joint else errors + slope * values[at]
            site = Site(
                at,
                joint,
                IDENTITY,
                1.0,
                slope,
                wanted,
                constants,
                np.vstack([slope, slopes[constants]]),
            )
            is_constant = isinstance(formula[at], float)
            yield from [site] * (joint is not None or not is_constant)  # or it repeats an addition
            if joint is not MUL and (joint or is_constant or len(parts[at]) > 1):
                yield from filter(None, (_transformed(site, each) for each in transforms))


def _transformed(site: Site, transform: Transform) -> Site | None:
    """For a graft such as `1 / line`, whose line should be the inverse of what the node needs."""
    needed, sign = site.wanted / site.slope, 1.0
    if transform in (SQUARE, _LOGARITHM):
        sign = math.copysign(1, np.median(needed))
        if np.mean(sign * needed > 0) < 0.9:
            return None
    slope = site.slope / (
        sign * transform.slope(sign * needed) * (-1 if transform is INVERSE else 1)
    )
    damping = np.minimum(1, np.quantile(abs(slope), _HEAVIEST) / abs(slope))
    design = np.vstack([slope, site.design[1:]]) * damping
    wanted = design[0] * transform.apply(sign * needed)
    if (
        not np.isfinite(design.sum() + wanted @ wanted + design[0] @ design[0])
        or not design[0].any()
    ):
        return None
    return site._replace(
        transform=transform, sign=sign, slope=design[0], wanted=wanted, design=design
    )
