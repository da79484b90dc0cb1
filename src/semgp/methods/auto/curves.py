"""The search that suits measured data: a sum of curved terms on scaled columns."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from semgp.engine.search import Search
from semgp.evaluation.losses import squared
from semgp.expressions.expression import Expression, substitute
from semgp.expressions.primitives import ADD, DIV, MUL, SUB, Primitive
from semgp.expressions.simplify import split_terms
from semgp.methods.auto.evolving import sums_method
from semgp.methods.auto.grammars import CURVES, with_functions
from semgp.methods.auto.task import SEARCH_ROWS, Task
from semgp.methods.conditioning import Conditioning
from semgp.terms.problem import Costing, TermProblem, sum_of

# However many rows there are, a node must cut the error by about this share to be worth reading.
LEAST_GAIN_PER_NODE = 0.0006
_MAX_TERMS = 48


class Curves:
    """The rows as such searches see them, and `search`, the one on the target itself."""

    def __init__(self, task: Task) -> None:
        self._task, settings = task, task.settings
        self.y = (task.y[:SEARCH_ROWS] - task.centre) / task.spread
        self.weights = task.given_weights[:SEARCH_ROWS]
        conditioning = Conditioning.of(task.X[:SEARCH_ROWS], offset_limit=100, always_scale=True)
        self.X = conditioning.apply(task.X[:SEARCH_ROWS])
        self._meanings = conditioning.meanings(task.features)
        self._box = np.ascontiguousarray(conditioning.apply(task.box.T).T)
        self._variables = _promising_columns(self.X, self.y)
        self._offset, rows = task.centre, len(self.y)
        node_cost, ridge = max(settings.node_cost, LEAST_GAIN_PER_NODE * rows / 2), settings.ridge
        if task.classifying:
            node_cost, ridge = settings.class_node_cost, settings.class_ridge
            # Rare rows may have been sampled more often than the rest.
            self._offset = _log_odds(task.y, task.weights) - _log_odds(self.y, self.weights)
        criterion, steps = task.criterion(np.float32, task.centre), 1 if task.loss is squared else 8
        self.costing = Costing(criterion, task.sharpness(rows), node_cost, ridge, steps)
        inverses = conditioning.inverses(task.features)
        starts = [
            sum_of(*split_terms((*substitute(each, inverses), self._offset, SUB, task.spread, DIV)))
            for each in task.request.starting_points
        ]
        self._given = [node for each in starts for node in each if isinstance(node, Primitive)]
        self.search = self.new_search(self.y, self.weights, self.costing, task.request.seed, starts)

    def new_search(
        self,
        y: np.ndarray,
        weights: np.ndarray,
        costing: Costing,
        seed: int,
        starts: Sequence[Expression] = (),
        size: int | None = None,
    ) -> Search:
        task, settings = self._task, self._task.settings
        problem = TermProblem(
            self.X,
            y,
            weights,
            task.features,
            task.functions,
            with_functions(settings.grammar or CURVES, task.functions),
            costing,
            also=self._given,
            variables=self._variables,
            max_terms=min(_MAX_TERMS, max(1, len(y) // 4)),
            box=self._box,
            reach=settings.reach,
            # A wild log-odds on a stray row costs one mistake, not the whole score.
            support=0.0 if task.classifying else settings.support,
        )
        method = sums_method(
            size or settings.population_size,
            max(5, task.max_size),
            np.zeros(1, np.int64),
            niche_width=max(1, task.max_size // 12) if settings.niches else 10**6,
            drafts=settings.drafts,
            steps=settings.tuning_steps,
        )
        return Search(method, problem, seed, task.threads, starts)

    def in_user_units(self, program: np.ndarray) -> Expression:
        nodes = substitute(self.search.expression(program, (1, 0)), self._meanings)
        return self._task.simplify((*nodes, self._task.spread, MUL, self._offset, ADD))

    def front(self, search: Search) -> Iterator[tuple[Expression, float]]:
        """Each non-dominated sum, the best first, with its leave-one-out deviance per row."""
        members, slots = search.population, search.front()
        for slot in slots[members.loss[slots].argsort(kind="stable")]:
            yield self.in_user_units(search.program(slot)), members.objectives[slot, 0]


def _log_odds(y: np.ndarray, weights: np.ndarray) -> float:
    return math.log((weights @ y) / (weights @ (1 - y)))


def _promising_columns(X: np.ndarray, y: np.ndarray) -> list[int]:
    """Every column, and in a wide table those that move with the target several times over."""
    count = X.shape[1]
    if count <= 30:
        return list(range(count))
    centred = X - X.mean(axis=0)
    strength = np.zeros(count)
    for columns in (centred, np.abs(centred) - np.abs(centred).mean(axis=0)):
        for target in (y - y.mean(), np.abs(y - y.mean())):
            overlap = np.abs(np.einsum("rc,r", columns, target)) / (target.std() + 1e-30)
            strength = np.maximum(strength, overlap / (columns.std(axis=0) + 1e-30))
    return [*range(count), *(-strength).argsort(kind="stable")[:12].tolist() * (count // 8)]
