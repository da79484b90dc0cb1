"""One run of a method on a problem, a generation at a time."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from semgp.engine.assembly import assemble, primitives_for
from semgp.engine.breeding import (
    breed_children,
    breed_steadily,
    initialise,
    keep_survivors,
    take_census,
)
from semgp.engine.budget import Clock, Pacer
from semgp.engine.method import Method
from semgp.errors import OperatorError, SemgpError
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import decode, encode
from semgp.expressions.primitives import ADD, MUL
from semgp.operators.survival import Pool
from semgp.pareto.dominance import distinct_front
from semgp.problems.base import Problem

COUNTERS = (
    "nodes_evaluated",
    "evaluations",
    "crossovers",
    "extra_trials",
    "mate_choices",
    "unchecked_mates",
)
_RESTART_GAIN = 0.99
_LONGEST_HISTORY = 10_000


class Search:
    """An operator's `prepare` function gets this object before each generation."""

    def __init__(
        self,
        method: Method,
        problem: Problem,
        seed: int,
        threads: int = 1,
        starting_points: Sequence[Expression] = (),
        accepts: Callable[[Expression], bool] | None = None,
    ) -> None:
        self.method, self.problem, self.seed, self.accepts = method, problem, seed, accepts
        self._pacers: tuple[Any, ...] = (None,)  # a clock, with its pacers for all threads and one
        self.primitives = primitives_for(method, problem)
        parts = assemble(method, problem, seed, threads)
        self.population, self.breeder = parts.population, parts.breeder
        self.runs, self._operators = parts.runs, parts.operators
        self.generation = -1  # the last one finished; the first population is generation 0
        self.history: dict[str, list[float]] = {}
        self.best_loss, self.best_scaling = np.inf, (1.0, 0.0)
        self.best_program = np.empty(0, np.int64)
        self.loss_to_beat, self.last_gain_at = np.inf, 0  # since the last restart
        self.plant([encode(each, problem.features, self.primitives) for each in starting_points])

    def plant(self, programs: Sequence[np.ndarray]) -> None:
        """Put those programs that fit in the first slots, where `initialise` keeps them."""
        fitting = [each for each in programs if len(each) <= self.population.nodes.shape[1]]
        for slot, program in zip(range(self.method.population_size), fitting, strict=False):
            self.population.nodes[slot, : len(program)] = program
            self.population.sizes[slot] = len(program)

    @cached_property
    def rng(self) -> np.random.Generator:
        """Seeded afresh each generation, so that a resumed run repeats an unbroken one."""
        return np.random.Generator(np.random.SFC64([self.seed, self.generation + 1]))

    @property
    def solved(self) -> bool:
        return self.problem.solved_below is not None and self.best_loss < self.problem.solved_below

    def count(self, counter: str) -> int:
        return sum(getattr(run, counter) for run in self.runs)

    def program(self, slot: int) -> np.ndarray:
        return self.population.nodes[slot, : self.population.sizes[slot]]

    def programs(self) -> list[np.ndarray]:
        return [self.program(slot) for slot in range(self.population.count)]

    def front(self) -> np.ndarray:
        """The slot of the smallest member at each non-dominated point."""
        by_size = self.population.sizes[: self.population.count].argsort(kind="stable")
        return by_size[distinct_front(self.population.objectives[by_size])]

    def expression(self, program: np.ndarray, scaling: Sequence[float] = (1.0, 0.0)) -> Expression:
        nodes = decode(program, self.problem.features, self.primitives)
        if not self.problem.scaled:
            return nodes
        return (float(scaling[0]), *nodes, MUL, float(scaling[1]), ADD)

    @property
    def has_ended(self) -> bool:
        return self.solved and self.method.stop_when_solved

    def evolve(self, clock: Clock, last: float) -> None:
        """Run to the end of generation `last`, unless solved or out of time before."""
        while self.generation < last and not self.has_ended:
            self.step(clock)
            if clock.expired:
                return

    def step(self, clock: Clock) -> None:
        """One generation. If the clock cuts a generational one short, it does not count."""
        if self._pacers[0] is not clock:
            shared = Pacer(clock, len(self.runs))
            self._pacers = clock, shared, shared if len(self.runs) == 1 else Pacer(clock, 1)
        _, shared, alone = self._pacers
        self.breeder.generation = self.generation + 1
        vars(self).pop("rng", None)
        try:
            if self.generation < 0 or self._is_stuck():
                self._start_afresh(shared)
            elif not self._breed(alone if self.method.survival is None else shared):
                return
        except Exception as error:
            culprit = next((each for each in self._operators if each.failed), None)
            if culprit is None:
                raise
            raise OperatorError(f"{culprit.operator.title} failed: {error}") from error
        self._record()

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
        if self.method.survival is not None:
            self._survive(0, self.population.count)

    def _breed(self, pacer: Pacer) -> bool:
        """Whether the population changed: a generation cut short discards its children."""
        for each in self._operators:
            if each.operator.prepare is not None:
                each.update(
                    _blaming(each.operator.title, each.operator.prepare, self, each.options)
                )
        size, steady = self.method.population_size, self.method.survival is None
        pairs = (size + 1) // 2
        done = self._paced(pacer, breed_steadily if steady else breed_children, pairs)
        if steady:
            self._screen(0, size)
        elif done == pairs:
            self._screen(size, 2 * size)
            self._survive(size, 2 * size)
        return steady or done == pairs

    def _survive(self, parents: int, total: int) -> None:
        members, rule = self.population, self.method.survival
        assert rule is not None
        names = "loss", "objectives", "sizes", "signatures", "semantics", "errors"
        rows = {name: getattr(members, name)[:total] for name in names}
        for view in rows.values():
            view.flags.writeable = False
        title = f"survival {getattr(rule, '__name__', type(rule).__name__)!r}"
        pool = Pool(count=members.count, parents=parents, rng=self.rng, **rows)
        scores = np.asarray(_blaming(title, rule, pool))
        if scores.shape != (total,) or scores.dtype.kind not in "iufb":
            raise OperatorError(f"{title} must return one number for each of the pool's {total}")
        fitness = members.fitness[:total]
        fitness[:] = scores
        fitness[np.isnan(fitness) | np.isinf(pool.loss)] = np.inf
        cutoff = np.partition(fitness, members.count - 1)[members.count - 1]
        survives, tied = fitness < cutoff, np.flatnonzero(fitness == cutoff)
        survives[self.rng.permutation(tied)[: members.count - np.count_nonzero(survives)]] = True
        keep_survivors(members, survives)

    def note_best(self, slot: int) -> None:
        loss, program = self.population.loss.item(slot), self.program(slot)
        if (loss, len(program)) < (self.best_loss, len(self.best_program) or np.inf):
            self.best_loss, self.best_program = loss, program.copy()
            self.best_scaling = tuple(self.population.scaling[slot].tolist())

    def _record(self) -> None:
        self.generation += 1
        best, mean_size, diversity = take_census(self.population, self.breeder.seen)
        self.note_best(best)
        loss = self.population.loss.item(best)
        counts = {name: self.count(name) for name in COUNTERS}
        if loss < self.loss_to_beat:
            self.loss_to_beat, self.last_gain_at = loss * _RESTART_GAIN, counts["evaluations"]
        row = {"generation": self.generation, "best_loss": self.best_loss, "mean_size": mean_size}
        add_row(self.history, row | {"semantic_diversity": diversity} | counts)


def add_row(history: dict[str, list[float]], row: dict[str, Any]) -> None:
    """A long history loses every other row, so that memory stays flat."""
    for name, value in row.items():
        history.setdefault(name, []).append(value)
    if len(history["generation"]) > _LONGEST_HISTORY:
        for values in history.values():
            del values[1:-1:2]


def _blaming(title: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except SemgpError:
        raise
    except Exception as error:
        raise OperatorError(f"{title} failed: {type(error).__name__}: {error}") from error
