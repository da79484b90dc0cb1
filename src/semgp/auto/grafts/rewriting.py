"""Children that take nothing from a library: a formula bracketed anew, loosened, or cut."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from semgp.auto.grafts import tuning
from semgp.auto.grafts.needs import Needs
from semgp.expressions.expression import Expression, fold, subtrees
from semgp.expressions.primitives import ADD, COS, DIV, EXP, MUL, SIN, SUB, TANH, Primitive
from semgp.expressions.simple_numbers import NUDGE
from semgp.objectives.constants import free_places


class _Chain(NamedTuple):
    joint: Primitive  # ADD or MUL
    links: list[tuple[bool, Expression]]  # whether each is subtracted or divided by


_JOINTS = {ADD: ADD, SUB: ADD, MUL: MUL, DIV: MUL}
_INVERSES = {ADD: SUB, MUL: DIV}


def regrouped(formula: Expression, rng: np.random.Generator) -> Expression:
    """With its sums and products in a random order, so that other parts of them are nodes.

    Long links tend to come together, since a poor stand-in for some part is made of such.
    """

    def written(chain: _Chain) -> Expression:
        if len(chain.links) == 1:
            return chain.links[0][1]
        links = sorted(chain.links, key=lambda link: -len(link[1]) * rng.random())
        is_flipped, nodes = links[0]
        for is_inverse, link in links[1:]:
            if is_flipped and not is_inverse:
                is_flipped, nodes = False, (*link, *nodes, _INVERSES[chain.joint])
            else:
                nodes += (
                    *link,
                    chain.joint if is_inverse == is_flipped else _INVERSES[chain.joint],
                )
        return nodes

    def links_of(chain: _Chain, joint: Primitive) -> list[tuple[bool, Expression]]:
        return chain.links if chain.joint is joint else [(False, written(chain))]

    def call(primitive: Primitive, *arguments: _Chain) -> _Chain:
        if (joint := _JOINTS.get(primitive)) is None:
            return _Chain(MUL, [(False, (*sum(map(written, arguments), ()), primitive))])
        orders = {MUL: [arguments, arguments[::-1]], DIV: [arguments]}.get(primitive, [])
        for total, factor in orders:
            if total.joint is ADD and rng.random() < tuning.DISTRIBUTED_SHARE:
                if len(nodes := written(factor)) * len(total.links) < tuning.MOST_DISTRIBUTED:
                    return _Chain(ADD, [(x, (*link, *nodes, primitive)) for x, link in total.links])
        first, second = (links_of(each, joint) for each in arguments)
        return _Chain(joint, first + [(x != (primitive is not joint), link) for x, link in second])

    return written(fold(formula, lambda node: _Chain(MUL, [(False, (node,))]), call))


def loosened(formula: Expression) -> Expression:
    """The same outputs, with a constant to fit in each term and in each function's argument."""

    def scaled(part: Expression) -> Expression:
        if len(part) == 1 and isinstance(part[0], float):
            return (part[0] * NUDGE,)
        return part if part[-1] in (ADD, SUB) or free_places(part[:1]) else (NUDGE, *part, MUL)

    def call(primitive: Primitive, *arguments: Expression) -> Expression:
        if primitive in (ADD, SUB, EXP, SIN, COS, TANH):
            arguments = *arguments[:-1], scaled(arguments[-1])
        return (*sum(arguments, ()), primitive)

    return fold(formula, lambda node: (node,), call)


def cuts(
    formula: Expression, needs: Needs, roots: np.ndarray, rng: np.random.Generator
) -> Iterator[Expression]:
    """With a constant in place of one part, or of every part that does no more than that one."""
    parts = subtrees(formula)
    weights = np.nan_to_num((needs.tangents * roots) ** 2, posinf=0) + 1e-300
    middles = (weights * needs.values).sum(axis=1) / weights.sum(axis=1)
    effects = (weights * (needs.values - middles[:, None]) ** 2).sum(axis=1)
    inner = [at for at, node in enumerate(formula[:-1]) if not isinstance(node, float)]
    inner.sort(key=lambda at: effects[at])
    for turn in range(min(tuning.CUTS, len(inner))):
        rank = int(len(inner) * rng.random() ** 1.5)
        nodes, end = list(formula), len(formula)
        for at in sorted(inner[rank * (turn % 2) : rank + 1], reverse=True):
            if at < end:
                end = parts[at][0]
                nodes[end : at + 1] = [float(middles[at]) * NUDGE]
        yield tuple(nodes)
