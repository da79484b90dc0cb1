"""The search that suits measured data: a sum of curved terms on scaled columns."""

import math
from collections.abc import Iterator

import numpy as np

from semgp.engine.search import Search
from semgp.evaluation.losses import squared
from semgp.methods.auto.evolving import sums_method
from semgp.methods.auto.grammars import with_functions
from semgp.methods.auto.task import SEARCH_ROWS, Task
from semgp.methods.conditioning import Conditioning
from semgp.methods.running import final_front
from semgp.programs.expression import Expression, substitute
from semgp.programs.primitives import ADD, DIV, MUL, SUB, Primitive
from semgp.programs.simplify import split_terms
from semgp.terms.problem import Costing, TermProblem, sum_of

# However many rows there are, a node must cut the error by about this share to be worth reading.
LEAST_GAIN_PER_NODE = 0.0006
_MAX_TERMS = 48


class Curves:
    def __init__(self, task: Task) -> None:
        self._task, settings = task, task.settings
        X, y = task.X[:SEARCH_ROWS], (task.y[:SEARCH_ROWS] - task.centre) / task.spread
        weights = task.given_weights[:SEARCH_ROWS]
        conditioning = Conditioning.of(X, offset_limit=100, always_scale=True)
        self._meanings = conditioning.meanings(task.features)
        self._offset = task.centre
        if task.classifying:  # rare rows may have been sampled more often than the rest
            self._offset = _log_odds(task.y, task.weights) - _log_odds(y, weights)
        floor = 0.0 if task.classifying else LEAST_GAIN_PER_NODE * len(y) / 2
        costing = Costing(
            task.criterion(np.float32, task.centre),
            task.sharpness(len(y)),
            node_cost=settings.class_node_cost
            if task.classifying
            else max(settings.node_cost, floor),
            ridge=settings.class_ridge if task.classifying else settings.ridge,
            newton_steps=1 if task.loss is squared else 8,
        )
        inverses, X = conditioning.inverses(task.features), conditioning.apply(X)
        starts = [
            sum_of(*split_terms((*substitute(each, inverses), self._offset, SUB, task.spread, DIV)))
            for each in task.request.starting_points
        ]
        given = [node for each in starts for node in each if isinstance(node, Primitive)]
        grammar = with_functions(settings.terms, task.functions)
        problem = TermProblem(
            X,
            y,
            weights,
            task.features,
            task.functions,
            grammar,
            costing,
            also=given,
            variables=_promising_columns(X, y),
            max_terms=min(_MAX_TERMS, max(1, len(y) // 4)),
            box=np.ascontiguousarray(conditioning.apply(task.box.T).T),
            reach=settings.reach,
        )
        method = sums_method(
            task.population_size,
            max(5, task.max_size),
            np.zeros(1, np.int64),
            niche_width=max(1, task.max_size // 12) if settings.niches else 10**6,
            drafts=settings.drafts,
            steps=settings.tuning_steps,
        )
        self.search = Search(method, problem, task.request.seed, task.threads, starts)

    def in_user_units(self, program: np.ndarray) -> Expression:
        nodes = substitute(self.search.expression(program, (1, 0)), self._meanings)
        return self._task.simplify((*nodes, self._task.spread, MUL, self._offset, ADD))

    def front(self) -> Iterator[tuple[Expression, float]]:
        """Each non-dominated sum, the best first, with its leave-one-out deviance per row."""
        members = self.search.population
        slots = final_front(self.search)
        for slot in slots[members.loss[slots].argsort(kind="stable")]:
            yield self.in_user_units(self.search.program(slot)), members.objectives[slot, 0]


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
            overlap = np.abs(np.einsum("rc,r", columns, target)) / target.std()
            strength = np.maximum(strength, overlap / (columns.std(axis=0) + 1e-30))
    return [*range(count), *(-strength).argsort(kind="stable")[:12].tolist() * (count // 8)]
