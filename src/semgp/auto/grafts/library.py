"""Libraries of subtrees, in which no two have the same outputs, or opposite ones."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from semgp.auto.grafts import tuning
from semgp.data.dataset import Dataset
from semgp.evaluation.batch import evaluate_columns
from semgp.expressions.expression import Expression, Feature, substitute
from semgp.expressions.primitives import (
    ADD,
    ASIN,
    COS,
    DIV,
    EXP,
    LOG,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
    Primitive,
)

A, B = Feature("a"), Feature("b")
# What each recipe adds to the cost of its operands. A column costs 2.
_UNARY: dict[Expression, int] = {
    (A, SQUARE): 2,
    (1.0, A, DIV): 2,
    **{(A, each): 3 for each in (SQRT, EXP, LOG, SIN, COS)},
    (1.0, A, ADD): 4,
    (1.0, A, SUB): 4,
    **{(-1.0, A, MUL, each): 3 for each in (SQRT, LOG)},
    (-1.0, A, MUL, EXP): 4,
    (A, ASIN): 4,
}
_BINARY: dict[Expression, int] = {(A, B, MUL): 1, (A, B, DIV): 1, (A, B, ADD): 2, (A, B, SUB): 2}
# Of a part of a formula, A, with a constant that suits its size, B.
_SCALED: dict[Expression, int] = {(A, B, MUL, each): 3 for each in (SIN, COS, EXP, TANH, ASIN)}
_SHIFTED: dict[Expression, int] = {
    **{(*x, each): 4 for x in ((A, B, SUB), (B, A, SUB)) for each in (SQRT, LOG)},
    (1.0, A, B, SUB, DIV): 3,
    (A, A, B, SUB, DIV): 4,
}
_POWERS = -2, -0.5, 1.5, 3, 4, 0.8000001, 1.2000001  # the last two are left free to be fitted
_COLUMN_COST, _DEAREST = 2, 20
_OVERDRAWN = 1.5  # since many subtrees are undefined, or repeat others
_MOST_NATS = 150  # in the logarithm of a subtree's size, either way
_LARGEST = 1e9  # times a subtree's typical size: its square must be within float32
# Recipes, with what each adds to the cost, and the rows of A and of B.
Batch = tuple[dict[Expression, int], np.ndarray, np.ndarray]


class Library:
    """Subtrees are made of `leaves`, and of each other, by recipes."""

    def __init__(
        self,
        leaves: Sequence[Expression],
        values: np.ndarray,
        costs: np.ndarray,
        allowed: Collection[Primitive],
        rng: np.random.Generator,
    ) -> None:
        self._leaves, self._allowed = leaves, {A, B, ADD, MUL, *allowed}
        self._probe = rng.normal(size=values.shape[1])
        self.values, self.costs = values, costs
        self._recipes: list[Expression] = []
        self._origins = np.zeros((len(values), 3), np.int64)  # recipe, operands
        self._keys = self._keys_of(values)

    def _allows(self, recipe: Expression) -> bool:
        return all(isinstance(node, float) or node in self._allowed for node in recipe)

    def _keys_of(self, values: np.ndarray) -> np.ndarray:
        """One number for each row of outputs, which keeps its digits at any scale."""
        return np.round(np.log(abs(values @ self._probe)), 10)

    def add(self, batches: list[Batch]) -> None:
        values, costs, origins = [], [], []
        for offered, a, b in batches:
            recipes = [x for x in offered if len(a) and self._allows(x)]
            if recipes:
                operands = self.values[np.stack([a, b])].reshape(2, -1).T
                outputs = evaluate_columns(recipes, [A, B], operands)
                values.append(outputs.reshape(len(recipes) * len(a), -1))
            for recipe in recipes:
                costs.append(offered[recipe] + self.costs[a] + (B in recipe) * self.costs[b])
                origins.append(np.stack([np.full(len(a), len(self._recipes)), a, b], axis=1))
                self._recipes.append(recipe)
        if not values:
            return
        made = np.concatenate(values)
        keys = np.r_[self._keys, self._keys_of(made)]
        new = np.sort(np.unique(keys, return_index=True)[1])
        new = new[new >= len(self._keys)]
        some = made[new - len(self._keys), :16]
        varies = np.ptp(some, axis=1) > 1e-9 * abs(some[:, 0])
        new = new[varies & (abs(keys[new]) < _MOST_NATS)]
        self._keys, new = np.r_[self._keys, keys[new]], new - len(self._keys)
        self.values = np.concatenate([self.values, made[new]])
        self.costs = np.r_[self.costs, np.concatenate(costs)[new]]
        self._origins = np.concatenate([self._origins, np.concatenate(origins)[new]])

    def subtree(self, row: int) -> Expression:
        if row < len(self._leaves):
            return self._leaves[row]
        recipe, a, b = self._origins[row].tolist()
        parts = {x: self.subtree(at) for x, at in ((A, a), (B, b)) if x in self._recipes[recipe]}
        return substitute(self._recipes[recipe], parts)

    @cached_property
    def outputs(self) -> np.ndarray:
        """In float32, each row divided by a typical size of its own."""
        typical = np.median(abs(self.values[:, :7]), axis=1, keepdims=True)
        typical[typical == 0] = 1
        return np.clip((self.values / typical).astype(np.float32), -_LARGEST, _LARGEST)

    @cached_property
    def squares(self) -> np.ndarray:
        return self.outputs**2

    @cached_property
    def irreducible(self) -> np.ndarray:
        """The rows that are no product or power of others."""
        is_whole = np.array([x[-1] not in (MUL, DIV, SQUARE, SQRT) for x in self._recipes], bool)
        rows = np.arange(len(self._leaves), len(self.values))
        return rows[is_whole[self._origins[rows, 0]]]


def _pairs(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(a, len(b)), np.tile(b, len(a))


def _batches_costing(total: int, costs: np.ndarray) -> Iterator[Batch]:
    costing = [np.flatnonzero(costs == each) for each in range(total)]
    for recipe, own in _UNARY.items():
        yield {recipe: own}, costing[max(0, total - own)], costing[max(0, total - own)]
    for recipe, own in _BINARY.items():
        rest = total - own
        a, b = np.concatenate([_pairs(costing[x], costing[rest - x]) for x in range(rest)], axis=1)
        kept = a != b if recipe == (A, B, DIV) else a < b
        yield {recipe: own}, a[kept], b[kept]


def small_subtrees(
    data: Dataset, functions: Collection[Primitive], rng: np.random.Generator
) -> Library:
    """All that have no fitted constant, from the cheapest up, and a sample of the dearest."""
    values = np.ascontiguousarray(data.X.T, np.float64)
    library = Library(
        [(x,) for x in data.features], values, np.full(len(values), _COLUMN_COST), functions, rng
    )
    for cost in range(_COLUMN_COST + 1, _DEAREST):
        batches = list(_batches_costing(cost, library.costs))
        room = tuning.LIBRARY_SIZE - len(library.values)
        share = _OVERDRAWN * room / max(1, sum(len(a) for _, a, _ in batches))
        drawn = [rng.random(len(a)) < share for _, a, _ in batches]
        library.add([(x, a[at], b[at]) for (x, a, b), at in zip(batches, drawn, strict=True)])
        if share < 1 or len(library.values) > 0.8 * tuning.LIBRARY_SIZE:
            break
    return library


def variations(
    parts: Sequence[Expression],
    data: Dataset,
    functions: Collection[Primitive],
    rng: np.random.Generator,
) -> Library:
    """Those parts of a formula, bent by a function or joined with a column or with each other."""
    parts = list(dict.fromkeys([*((x,) for x in data.features), *parts]))
    values = data.evaluate(parts)
    count, low, high = len(parts), values.min(axis=1)[:, None], values.max(axis=1)[:, None]
    sizes = np.median(abs(values), axis=1)[:, None] + 1e-300
    jitter = np.exp(rng.uniform(-0.8, 0.8, (count, 4)))
    gains = jitter * [1, 0.9, 3, -0.7] / sizes
    gains[:, :1] = 0.44 * jitter[:, :1] / np.maximum(-low, high)  # within the reach of asin
    # A root or a pole is likeliest just beyond the values.
    shifts = np.hstack([low, low, high, high]) + jitter * [-0.03, -0.7, 0.03, 0.7] * sizes
    numbers = np.r_[gains.ravel(), shifts.ravel(), _POWERS]
    library = Library(
        [*parts, *((x,) for x in numbers.tolist())],
        np.vstack([values, np.repeat(numbers[:, None], data.rows, axis=1)]),
        np.r_[[1 + len(x) for x in parts], np.full(len(numbers), 3)],
        functions,
        rng,
    )
    own, drawn = np.arange(count), count + np.arange(gains.size)
    library.add(
        [
            (_UNARY, own, own),
            ({x: _BINARY[x] for x in ((A, B, MUL), (A, B, DIV))}, *_pairs(own, own)),
            (_SCALED, own.repeat(4), drawn),
            (_SHIFTED, own.repeat(4), drawn + gains.size),
            ({(A, B, POW): 1}, *_pairs(own, count + 2 * gains.size + np.arange(len(_POWERS)))),
        ]
    )
    return library
