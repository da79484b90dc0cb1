"""The places in a formula where a subtree could be grafted."""

from typing import NamedTuple

import numpy as np

from semgp.auto.grafts.needs import Needs
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import ADD, DIV, MUL, NEG, SUB, Primitive


class Site(NamedTuple):
    """A graft goes where `node` is."""

    node: int
    joint: Primitive | None  # by which it is joined to the node; None if it takes its place

    def needed(self, needs: Needs) -> np.ndarray:
        """The graft's outputs, for the formula to be right."""
        value, change = needs.values[self.node], needs.changes[self.node]
        if self.joint is ADD:
            return change
        return value + change if self.joint is None else 1 + change / value

    def grafted(self, formula: Expression, graft: Expression) -> Expression:
        after = formula[self.node + 1 :]
        if self.joint:
            return (*formula[: self.node + 1], *graft, self.joint, *after)
        return (*formula[: subtrees(formula)[self.node][0]], *graft, *after)


def sites_in(formula: Expression) -> list[Site]:
    """Adding to any term of one sum is the same change, and so is multiplying any factor."""
    parents = {x: formula[at] for at, (_, *own) in enumerate(subtrees(formula)) for x in own}
    sites = []
    for at, node in enumerate(formula):
        parent, is_constant = parents.get(at), isinstance(node, float)
        if parent not in (ADD, SUB, NEG) and not (is_constant and parent is MUL):
            sites.append(Site(at, ADD))
        if parent not in (MUL, DIV, NEG) and not is_constant:
            sites += [Site(at, MUL), Site(at, DIV)]
        if not is_constant and parent is not None:
            sites.append(Site(at, None))
    return sites
