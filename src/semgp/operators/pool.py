"""What a survival rule receives, and what it may return."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from semgp.errors import OperatorError
from semgp.expressions.expression import Expression
from semgp.formula import Formula

ROWS = (
    *("loss", "objectives", "sizes", "signatures", "semantics", "errors"),
    *("state", "parents_of", "on_front", "nodes", "scaling"),
)


@dataclass(frozen=True)
class Pool:
    """The parents followed by their children. Each of `ROWS` is an attribute with a row for each.

    A rule may write to `state`, and may set `on_front` to 1 or 0 to say which is its own front.
    """

    count: int  # how many survive
    parents: int  # none in the first generation
    generation: int
    rng: np.random.Generator
    rows: dict[str, np.ndarray]
    trades_size: bool  # whether the objectives are the loss and the size
    expression: Callable[..., Expression]

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in ROWS:
            raise AttributeError(f"a pool has no {name!r}")
        if name in ("semantics", "errors") and not self.rows[name].shape[1]:
            raise OperatorError(
                f"a survival rule reads pool.{name}, so set its needs = ({name!r},)"
            )
        return self.rows[name]

    @cached_property
    def programs(self) -> list[Formula]:
        rows = zip(self.nodes, self.sizes, self.scaling, strict=True)
        return [Formula(self.expression(nodes[:size], scaling)) for nodes, size, scaling in rows]

    def take(self, kept: np.ndarray) -> "Pool":
        """A copy with these rows, which must be in order."""
        longest = self.sizes[kept].max()
        rows = {
            name: (x[:, :longest] if name == "nodes" else x)[kept] for name, x in self.rows.items()
        }
        renumbered = np.full(len(self.loss) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        rows["parents_of"] = renumbered[rows["parents_of"]]
        parents, count = int((kept < self.parents).sum()), min(self.count, len(kept))
        return replace(self, count=count, parents=parents, rows=rows)


class Survivors(NamedTuple):
    """Rows of the pool, in the order that they take in the population.

    A row may repeat. If there are too few, they fill the population in turn.
    """

    rows: Any
    fitness: Any = None  # of each, for selection to compare; by default its loss


Rule = Callable[[Pool], np.ndarray | Survivors]


def needs_of(part: object) -> tuple[str, ...]:
    return tuple(getattr(part, "needs", ()))
