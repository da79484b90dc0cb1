"""A library of small subtrees without constants, of which no two have the same outputs."""

from collections.abc import Collection

import numpy as np

from semgp.auto import tuning
from semgp.data.dataset import Dataset
from semgp.evaluation.batch import evaluate_columns
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import (
    ADD,
    COS,
    DIV,
    EXP,
    LOG,
    MUL,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    Primitive,
)

_A, _B = Feature("a"), Feature("b")
_UNARY: list[Expression] = [
    *((_A, each) for each in (SQUARE, SQRT, EXP, LOG, SIN, COS)),
    (1.0, _A, DIV),
]
_COMMUTING: list[Expression] = [(_A, _B, ADD), (_A, _B, MUL)]
_ORDERED: list[Expression] = [(_A, _B, SUB), (_A, _B, DIV)]
_DIGITS = 1e9  # of a fingerprint


class Library:
    """Subtrees are built from smaller ones, a size at a time, until there are enough.

    `outputs` has one row for each that is not a multiple of an earlier one plus a constant. It is
    scaled to a length of 1, and `sizes` says by how much.
    """

    def __init__(
        self, data: Dataset, functions: Collection[Primitive], rng: np.random.Generator
    ) -> None:
        self._leaves, self._probe = data.features, rng.normal(size=data.rows)
        self._values = np.ascontiguousarray(data.X.T, np.float64)
        self._origins: list[tuple[Expression, np.ndarray, np.ndarray]] = []
        self._starts, self._spans = [len(self._values)], {1: np.arange(len(self._values))}
        allowed = {_A, _B, 1.0, ADD, MUL, *functions}
        for size in range(2, tuning.LARGEST_SUBTREE + 1):
            recipes = [(each, self._spans[size - 1], self._spans[size - 1]) for each in _UNARY]
            for left in range(1, size - 1):
                a, b = (
                    each.ravel()
                    for each in np.meshgrid(self._spans[left], self._spans[size - 1 - left])
                )
                recipes += [(each, a[a <= b], b[a <= b]) for each in _COMMUTING]
                recipes += [(each, a, b) for each in _ORDERED]
            recipes = [each for each in recipes if allowed.issuperset(each[0])]
            room = tuning.LIBRARY_SIZE - len(self._values)
            share = room / max(1, sum(len(a) for _, a, _ in recipes))
            self._add(
                size,
                [
                    (x, a[kept], b[kept])
                    for x, a, b in recipes
                    for kept in [rng.random(len(a)) < share]
                ],
            )
            if share < 1:
                break
        centred = self._values - self._values.mean(axis=1, keepdims=True)
        self._kept = np.sort(np.unique(abs(self._fingerprints(centred)), return_index=True)[1])
        self.sizes = np.linalg.norm(self._values[self._kept], axis=1)
        self.outputs = (self._values[self._kept] / self.sizes[:, None]).astype(np.float32)
        self.squares = self.outputs**2
        self.nodes = np.repeat(list(self._spans), list(map(len, self._spans.values())))[self._kept]

    def _fingerprints(self, values: np.ndarray) -> np.ndarray:
        return np.rint(_DIGITS * (values @ self._probe) / np.linalg.norm(values, axis=1))

    def _add(self, size: int, recipes: list[tuple[Expression, np.ndarray, np.ndarray]]) -> None:
        first, parts = len(self._values), [self._values]
        seen = np.round(np.arcsinh(self._values @ self._probe), 10)
        for recipe, a, b in recipes:
            operands = np.stack([self._values[a].ravel(), self._values[b].ravel()]).T
            values = evaluate_columns([recipe], [_A, _B], operands).reshape(
                len(a), len(self._probe)
            )
            with np.errstate(all="ignore"):
                spreads, keys = values.std(axis=1), np.round(np.arcsinh(values @ self._probe), 10)
                is_usable = (spreads > 1e-6 * abs(values[:, 0]) + 1e-60) & (spreads < 1e60)
            new = np.unique(keys, return_index=True)[1]
            new = new[is_usable[new] & ~np.isin(keys[new], seen)]
            seen = np.r_[seen, keys[new]]
            parts.append(values[new])
            self._origins.append((recipe, a[new], b[new]))
            self._starts.append(self._starts[-1] + len(new))
        self._values = np.concatenate(parts)
        self._spans[size] = np.arange(first, len(self._values))

    def subtree(self, row: int) -> Expression:
        return self._expression(int(self._kept[row]))

    def _expression(self, place: int) -> Expression:
        if place < len(self._leaves):
            return (self._leaves[place],)
        block = int(np.searchsorted(self._starts, place, "right")) - 1
        recipe, a, b = self._origins[block]
        operands = {_A: a[place - self._starts[block]], _B: b[place - self._starts[block]]}
        return tuple(
            x
            for node in recipe
            for x in (self._expression(operands[node]) if node in operands else (node,))
        )
