"""One run of a method that evolves trees, a generation at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from semgp.engine.breeding import breed_children, breed_steadily, initialise, take_census
from semgp.engine.budget import Pacer
from semgp.engine.evolution import COUNTERS, Evolution
from semgp.engine.members import Members
from semgp.engine.method import Method
from semgp.engine.surviving import Survival
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.nodes import decode, encode, measure_depth
from semgp.expressions.primitives import ADD, MUL, Primitive
from semgp.pareto.dominance import distinct_front
from semgp.problems.base import Problem
from semgp.problems.scoring import score_programs

_RESTART_GAIN = 0.99


class Search(Evolution):
    def __init__(
        self,
        method: Method,
        problem: Problem,
        seed: int,
        threads: int = 1,
        starting_points: Sequence[Expression] = (),
        accepts: Callable[[Expression], bool] | None = None,
    ) -> None:
        super().__init__(method, problem.as_scaled(method.scaled), seed, threads)
        self.accepts = accepts
        # Not a method, since a cycle would keep the population's memory until a collection.
        self.expression = partial(
            _expression, self.problem.features, self.primitives, self.problem.scaled
        )
        self._survival = method.survival and Survival(
            method.survival, self.population, self.problem.trades_size, self.expression
        )
        self.best_program, self.best_scaling = np.empty(0, np.int64), (1.0, 0.0)
        self.loss_to_beat, self.last_gain_at = np.inf, 0  # since the last restart
        self._test_loss: float | None = None
        self.plant([encode(each, problem.features, self.primitives) for each in starting_points])

    def plant(self, programs: Sequence[np.ndarray]) -> None:
        """Put those programs that fit in the first slots, where `initialise` keeps them."""
        deepest = self.method.max_depth
        fitting = [each for each in programs if len(each) <= self.population.nodes.shape[1]]
        for slot, program in zip(range(self.method.population_size), fitting, strict=False):
            self.population.nodes[slot, : len(program)] = program
            self.population.sizes[slot] = len(program)
            if len(program) > deepest and measure_depth(program, self.runs[0].scratch) > deepest:
                for run in self.runs:
                    run.checking = True

    def program(self, slot: int) -> np.ndarray:
        return self.population.nodes[slot, : self.population.sizes[slot]]

    def programs(self) -> list[np.ndarray]:
        return [self.program(slot) for slot in range(self.population.count)]

    def front(self) -> np.ndarray:
        """The slot of the smallest member at each non-dominated point."""
        by_size = self.population.sizes[: self.population.count].argsort(kind="stable")
        return by_size[distinct_front(self.population.objectives[by_size])]

    def front_of(self) -> tuple[list[Expression], np.ndarray]:
        members, slots = self.population, self.front()
        found = [self.expression(self.program(slot), members.scaling[slot]) for slot in slots]
        return found, members.objectives[slots]

    def best(self) -> Expression:
        return self.expression(self.best_program, self.best_scaling)

    def test_loss(self) -> float:
        assert self.problem.held_out is not None
        if self._test_loss is None:
            self._test_loss = self.problem.held_out.loss_of(self.best())
        return self._test_loss

    def members(self) -> Members:
        members, problem, primitives = self.population, self.problem, self.primitives
        names = "loss", "objectives", "fitness", "sizes", "state", "scaling"
        *rows, scaling = (getattr(members, name)[: members.count].copy() for name in names)
        sizes, expression = rows[3], self.expression
        nodes = members.nodes[: members.count, : sizes.max()].copy()

        def programs() -> list[np.ndarray]:
            return [row[:size] for row, size in zip(nodes, sizes, strict=True)]

        def expressions() -> list[Expression]:
            return list(map(expression, programs(), scaling))

        def outputs() -> np.ndarray:
            whole = problem.outputs_of(expressions)
            return (
                score_programs(problem, programs(), primitives).semantics
                if whole is None
                else whole
            )

        return Members(*rows, expressions, outputs)  # type: ignore[call-arg]

    def _advance(self, shared: Pacer, alone: Pacer) -> bool:
        size, is_steady = self.method.population_size, self._survival is None
        if self.generation < 0 or self._is_stuck() and self._can_afford(size):
            self._start_afresh(shared)
            return True
        if not self._can_afford(2 if is_steady else size):
            return False
        counts = [self.count(name) for name in COUNTERS] if self.method.max_evaluations else []
        self.prepare_operators()
        if not self._can_afford(0):
            self.set_counts(counts)
            return False
        matings = -(-size // self.method.children)
        if is_steady:
            if limit := self.method.max_evaluations:
                self.breeder.last_evaluation = (
                    limit - self.count("evaluations") + self.runs[0].evaluations
                )
            self._paced(alone, breed_steadily, matings)
            self._screen(0, size)
            return True
        if self._paced(shared, breed_children, matings) < matings:
            return False
        if not self._can_afford(0):  # its rejected trials took it past the limit
            self.set_counts(counts)
            return False
        self._screen(size, 2 * size)
        self._survive(size, 2 * size)
        return True

    def _screen(self, first: int, last: int) -> None:
        """Make the programs in these slots rank last, unless `accepts` lets them through."""
        if self.accepts is None:
            return
        members = self.population
        for slot in (first + np.flatnonzero(members.loss[first:last] < np.inf)).tolist():
            if not self.accepts(self.expression(self.program(slot), members.scaling[slot])):
                members.loss[slot] = members.fitness[slot] = members.objectives[slot] = np.inf

    def _is_stuck(self) -> bool:
        patience = self.method.restart_after
        return patience is not None and self.count("evaluations") - self.last_gain_at >= patience

    def _paced(self, pacer: Pacer, step: Callable[..., None], total: int) -> int:
        return pacer.run(lambda at, *span: step(self.runs[at], self.breeder, *span), 0, total)

    def fill(self, pacer: Pacer) -> None:
        self.population.count = 0
        self.population.count = self._paced(pacer, initialise, self.method.population_size)
        self._screen(0, self.population.count)

    def _start_afresh(self, pacer: Pacer) -> None:
        if self.generation >= 0:
            self.population.sizes.fill(0)
        self.loss_to_beat = np.inf
        self.fill(pacer)
        self._survive(0, self.population.count)

    def _survive(self, parents: int, total: int) -> None:
        if self._survival is not None:
            self._survival.apply(parents, total, self.generation + 1, self.rng)

    def note_best(self, slot: int) -> None:
        loss, program = self.population.loss.item(slot), self.program(slot)
        if (loss, len(program)) < (self.best_loss, len(self.best_program) or np.inf):
            self.best_loss, self.best_program, self._test_loss = loss, program.copy(), None
            self.best_scaling = tuple(self.population.scaling[slot].tolist())

    def _census(self) -> tuple[float, float]:
        best, mean_size, diversity = take_census(self.population, self.breeder.seen)
        self.note_best(best)
        if (loss := self.population.loss.item(best)) < self.loss_to_beat:
            self.loss_to_beat = loss - abs(loss) * (1 - _RESTART_GAIN)
            self.last_gain_at = self.count("evaluations")
        return mean_size, diversity


def _expression(
    features: Sequence[Feature],
    primitives: Sequence[Primitive],
    is_scaled: bool | None,
    program: np.ndarray,
    scaling: Any = (1.0, 0.0),
) -> Expression:
    nodes = decode(program, features, primitives)
    return (float(scaling[0]), *nodes, MUL, float(scaling[1]), ADD) if is_scaled else nodes
