"""What every kind of evolutionary search shares: its counts, its history and its end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from semgp.engine.assembly import assemble, primitives_for
from semgp.engine.budget import Clock, Pacer
from semgp.engine.members import Members
from semgp.engine.method import Method
from semgp.errors import OperatorError, SemgpError
from semgp.expressions.expression import Expression
from semgp.problems.base import Problem

COUNTERS = (
    "nodes_evaluated",
    "evaluations",
    "crossovers",
    "extra_trials",
    "mate_choices",
    "unchecked_mates",
    "failed_redraws",
)
_LONGEST_HISTORY = 10_000


class Evolution(ABC):
    """An operator's `prepare` function gets this object before each generation."""

    def __init__(self, method: Method, problem: Problem, seed: int, threads: int) -> None:
        self.method, self.problem, self.seed = method, problem, seed
        self._pacers: tuple[Any, ...] = (None,)  # a clock, with its pacers for all threads and one
        self.primitives = primitives_for(method, problem)
        parts = assemble(method, problem, seed, threads)
        self.population, self.breeder = parts.population, parts.breeder
        self.runs, self.operators = parts.runs, parts.operators
        self.generation = -1  # the last one finished; the first population is generation 0
        self.history: dict[str, list[float]] = {}
        self.best_loss, self.is_exhausted = np.inf, False

    @abstractmethod
    def best(self) -> Expression:
        """Of the whole run."""

    @abstractmethod
    def members(self) -> Members: ...

    @abstractmethod
    def front_of(self) -> tuple[list[Expression], np.ndarray]:
        """The distinct non-dominated programs, and their objectives."""

    @abstractmethod
    def test_loss(self) -> float:
        """Of the best program, on the problem's held-out rows."""

    @abstractmethod
    def _advance(self, shared: Pacer, alone: Pacer) -> bool:
        """Make the next generation, and say whether it counts."""

    @abstractmethod
    def _census(self) -> tuple[float, float]:
        """Note the best member; return the mean size and the share of distinct semantics."""

    @cached_property
    def rng(self) -> np.random.Generator:
        """Seeded afresh each generation, so that a resumed run repeats an unbroken one."""
        return np.random.Generator(np.random.SFC64([self.seed, self.generation + 1]))

    @property
    def solved(self) -> bool:
        return self.problem.solved_below is not None and self.best_loss < self.problem.solved_below

    @property
    def has_ended(self) -> bool:
        return self.is_exhausted or self.solved and self.method.stop_when_solved

    def count(self, counter: str) -> int:
        return sum(getattr(run, counter) for run in self.runs)

    def set_counts(self, counts: Sequence[int]) -> None:
        for place, run in enumerate(self.runs):
            for name, value in zip(COUNTERS, counts, strict=False):
                setattr(run, name, 0 if place else value)

    def evolve(self, clock: Clock, last: float, stops: Callable[[], bool] = bool) -> None:
        """Run to the end of generation `last`, unless solved, stopped or out of time before."""
        while self.generation < last and not self.has_ended:
            if self.step(clock) and stops() or clock.expired:
                return

    def step(self, clock: Clock) -> bool:
        """One generation. One that the clock cuts short may not count."""
        if self._pacers[0] is not clock:
            shared = Pacer(clock, len(self.runs))
            self._pacers = clock, shared, shared if len(self.runs) == 1 else Pacer(clock, 1)
        self.breeder.generation = self.generation + 1
        for run in self.runs:
            run.generation = self.generation + 1
        vars(self).pop("rng", None)
        with self._naming_the_culprit(), self.problem.passing_errors():
            if not self._advance(*self._pacers[1:]):
                return False
        self.generation += 1
        mean_size, diversity = self._census()
        row = {"generation": self.generation, "best_loss": self.best_loss, "mean_size": mean_size}
        row |= {"semantic_diversity": diversity} | {name: self.count(name) for name in COUNTERS}
        add_row(
            self.history, row | ({"test_loss": self.test_loss()} if self.problem.held_out else {})
        )
        return True

    def _can_afford(self, evaluations: int) -> bool:
        limit = self.method.max_evaluations
        self.is_exhausted = limit is not None and self.count("evaluations") + evaluations > limit
        return not self.is_exhausted

    def prepare_operators(self) -> None:
        for each in self.operators:
            if each.operator.prepare is not None:
                each.update(blaming(each.operator.title, each.operator.prepare, self, each.options))

    @contextmanager
    def _naming_the_culprit(self) -> Iterator[None]:
        try:
            yield
        except SemgpError:
            raise
        except Exception as error:
            culprit = next((each for each in self.operators if each.failed), None)
            if culprit is None:
                raise
            raise OperatorError(f"{culprit.operator.title} failed: {error}") from error


def add_row(history: dict[str, list[float]], row: dict[str, Any]) -> None:
    """A column that the row lacks gets NaN. A long history loses every other row."""
    if not row.keys() <= history.keys():
        rows = len(history.get("generation", ()))
        history |= {name: [np.nan] * rows for name in row if name not in history}
    for name, values in history.items():
        values.append(row.get(name, np.nan))
    if len(history["generation"]) > _LONGEST_HISTORY:
        for values in history.values():
            del values[1:-1:2]


def blaming(title: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except SemgpError:
        raise
    except Exception as error:
        raise OperatorError(f"{title} failed: {type(error).__name__}: {error}") from error
