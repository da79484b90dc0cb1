"""What each node of a formula should output for the whole to be right: semantic backpropagation."""

from typing import NamedTuple

import numpy as np

from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import ADD, Primitive
from semgp.jit.compile import kernel
from semgp.objectives.constants import slopes_at
from semgp.operators.backpropagation import invert, rule_for
from semgp.selection.support import values_of_parts


class Needs(NamedTuple):
    """Each array is (nodes, rows), but for `errors`."""

    errors: np.ndarray
    values: np.ndarray
    changes: np.ndarray  # of each node alone, to remove the errors
    tangents: np.ndarray  # the formula's slope in each node
    secants: np.ndarray  # its slope over the whole of that change


@kernel
def _invert_paths(links: np.ndarray, values: np.ndarray, changes: np.ndarray) -> None:
    """Improve on `changes`, which come from tangents, wherever a function can be inverted.

    Each of `links` is a node, its parent, its parent's rule, its place and its parent's arguments.
    """
    arguments = np.zeros(3)
    for at in range(len(links)):
        node, parent, rule = links[at, 0], links[at, 1], links[at, 2]
        for row in range(values.shape[1]):
            arguments[0], arguments[1] = values[links[at, 4], row], values[links[at, 5], row]
            wanted = values[parent, row] + changes[parent, row]
            change = invert(rule, wanted, arguments, links[at, 3]) - values[node, row]
            # A smaller change would lose its digits, and its tangent is exact anyway.
            if 1e-6 * abs(values[node, row]) < abs(change) < np.inf:
                changes[node, row] = change


def needs_of(formula: Expression, rows: Dataset) -> Needs:
    # The slope in a node is the slope in a 0 that is added to it.
    probed = tuple(x for node in formula for x in (node, 0.0, ADD))
    outputs, tangents = slopes_at(probed, range(1, len(probed), 3), rows)
    errors, values = rows.y - outputs, values_of_parts(formula, rows)
    links = [
        (node, parent, rule, place, arguments[0], arguments[-1])
        for parent, (_, *arguments) in reversed(list(enumerate(subtrees(formula))))
        if isinstance(primitive := formula[parent], Primitive) and (rule := rule_for(primitive))
        for place, node in enumerate(arguments)
    ]
    changes = errors / tangents
    _invert_paths(np.array(links, np.int64).reshape(-1, 6), values, changes)
    secants = errors / changes
    return Needs(
        errors, values, changes, tangents, np.where(np.isfinite(secants), secants, tangents)
    )
