"""Showing a survival rule its pool, and acting on its answer."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from semgp.engine.breeding import gather_members, keep_survivors
from semgp.engine.evolution import blaming
from semgp.errors import OperatorError
from semgp.evaluation.population import Population, population_like
from semgp.expressions.expression import Expression
from semgp.operators.pool import ROWS, Pool, Rule, Survivors


class Survival:
    def __init__(
        self,
        rule: Rule,
        members: Population,
        trades_size: bool,
        expression: Callable[..., Expression],
    ) -> None:
        self._rule, self._members, self._spare = rule, members, list[Population]()
        self._shared = {"trades_size": trades_size, "expression": expression}
        self._title = f"survival {getattr(rule, '__name__', type(rule).__name__)!r}"
        self._is_ours = _is_ours(rule)

    def apply(self, parents: int, total: int, generation: int, rng: np.random.Generator) -> None:
        members = self._members
        members.on_front[:total] = -1
        members.parents_of[:parents] = -1
        rows = {name: getattr(members, name)[:total] for name in ROWS}
        if not self._is_ours:  # it may keep them, and the population's own are overwritten
            rows["nodes"] = rows["nodes"][:, : rows["sizes"].max()]
            rows = {name: each.copy() for name, each in rows.items()}
        pool = Pool(members.count, parents, generation, rng, rows, **self._shared)  # type: ignore[arg-type]
        answer = blaming(self._title, self._rule, pool)
        members.state[:total], members.on_front[:total] = rows["state"], rows["on_front"]
        if isinstance(answer, Survivors):
            self._place(answer, total)
        else:
            self._keep_lowest(self._scores(answer, total), rng)

    def _scores(self, answer: Any, count: int) -> np.ndarray:
        scores = np.asarray(answer)
        if scores.shape != (count,) or scores.dtype.kind not in "iufb":
            raise OperatorError(
                f"{self._title} must return one number for each of the pool's {count}"
            )
        return scores

    def _keep_lowest(self, scores: np.ndarray, rng: np.random.Generator) -> None:
        members = self._members
        fitness = members.fitness[: len(scores)]
        fitness[:] = scores
        fitness[np.isnan(fitness) | np.isinf(members.loss[: len(scores)])] = np.inf
        cutoff = np.partition(fitness, members.count - 1)[members.count - 1]
        survives, tied = fitness < cutoff, np.flatnonzero(fitness == cutoff)
        survives[rng.permutation(tied)[: members.count - np.count_nonzero(survives)]] = True
        keep_survivors(members, survives)

    def _place(self, answer: Survivors, total: int) -> None:
        members, rows = self._members, np.asarray(answer.rows)
        is_list = rows.ndim == 1 and rows.dtype.kind in "iu" and 0 < len(rows) <= members.count
        if not (is_list and 0 <= rows.min() and rows.max() < total):
            raise OperatorError(f"{self._title} must name 1 to {members.count} rows of the pool")
        fitness = (
            members.loss[rows] if answer.fitness is None else np.asarray(answer.fitness, float)
        )
        if fitness.shape != rows.shape:
            raise OperatorError(f"{self._title} must give one fitness for each survivor")
        self._spare = self._spare or [population_like(members)]
        gather_members(members, self._spare[0], np.resize(rows, members.count).astype(np.int64))
        members.fitness[: members.count] = np.resize(
            np.nan_to_num(fitness, nan=np.inf, posinf=np.inf), members.count
        )


def _is_ours(part: Any) -> bool:
    if not str(getattr(part, "__module__", "")).startswith("semgp."):
        return False
    fields = vars(part).values() if dataclasses.is_dataclass(part) else ()
    return all(_is_ours(each) for each in fields if callable(each))
