"""For small, noisy tables: one formula fitted to the average of many.

There, a longer search only fits more noise. The average of short searches on reweighted rows has
less of it, and a student that is fitted to that average keeps most of the gain in one formula.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.engine.state import joined, programs_in
from semgp.evaluation.batch import evaluate_columns
from semgp.expressions.expression import Expression
from semgp.methods.auto.curves import Curves
from semgp.methods.auto.task import Task

_TEACHER_SIZE, _TEACHER_GENERATIONS, _STUDENT_GENERATIONS = 16, 8, 4
_TEACHERS_PER_ROUND, _QUORUM = 2, 6
_DATA_SHARE = 0.35  # of the student's target; the rest is the average
_DISCOUNT = 0.2  # on the cost of a node, since that target has little noise to fit
_CLEAR_GAIN = 2.0  # nats


class Committee:
    def __init__(self, task: Task, curves: Curves) -> None:
        self._task, self._curves = task, curves
        self.total, self.teachers = np.zeros(len(curves.y)), 0
        self.student: Search | None = None

    def _is_lagging(self) -> bool:
        """Whether the longer search has found structure that short ones miss, and must lend it."""
        if self._task.classifying or self.teachers < 2:
            return False
        curves, members = self._curves, self._curves.search.population
        error = np.average((curves.y - self.total / self.teachers) ** 2, weights=curves.weights)
        return bool(error > 1.05 * members.objectives[members.loss[: members.count].argmin(), 0])

    def _teach(self, clock: Clock) -> None:
        curves, rng = (
            self._curves,
            np.random.default_rng([self._task.request.seed, self.teachers, 1]),
        )
        weights = curves.weights * rng.gamma(2, size=len(curves.y))
        seed = int(rng.integers(2**62))
        search = curves.new_search(curves.y, weights, curves.costing, seed, size=_TEACHER_SIZE)
        if self._is_lagging():
            search.plant(curves.search.programs()[rng.integers(2) :: 2])
        search.evolve(clock, _TEACHER_GENERATIONS, lambda: None)
        self._task.account_for(search)
        best = search.expression(search.best_program, (1, 0))
        outputs = evaluate_columns([best], self._task.features, curves.X)[0]
        if not clock.expired:
            outputs = np.where(np.isfinite(outputs), outputs, 0)
            self.total += (1 + np.tanh(outputs / 2)) / 2 if self._task.classifying else outputs
            self.teachers += 1

    def _enrol(self, programs: list[np.ndarray], generations: int, clock: Clock) -> None:
        """A new student, for the average as it now stands."""
        task, curves = self._task, self._curves
        target = self.total / self.teachers
        target += _DATA_SHARE * (curves.y - target)
        # The noise that the average leaves out still sets what a gain is worth.
        noise = 0.0 if task.classifying else float(curves.weights @ (curves.y - target) ** 2)
        costing = replace(
            curves.costing,
            node_cost=_DISCOUNT * curves.costing.node_cost,
            ridge=_DISCOUNT * curves.costing.ridge,
            floor=noise,
        )
        search = curves.new_search(
            target, curves.weights, costing, task.request.seed + self.teachers
        )
        search.plant(programs)
        search.evolve(clock, generations, lambda: None)
        task.account_for(search)
        if search.population.count == task.settings.population_size:  # not cut short
            self.student = search

    def step(self, clock: Clock) -> None:
        for _ in range(_TEACHERS_PER_ROUND):
            self._teach(clock)
        if self.teachers >= _QUORUM and not clock.expired:
            self._enrol(
                (self.student or self._curves.search).programs(), _STUDENT_GENERATIONS, clock
            )

    def prefers(self, student: Expression, rival: Expression) -> bool:
        """Where the committee has little to add, the truth is simple and the rival has it."""
        return self._disagreement(rival) - self._disagreement(student) > _CLEAR_GAIN

    def _disagreement(self, expression: Expression) -> float:
        """In nats: how far a formula in the user's units is from the committee's average."""
        task, curves, average = self._task, self._curves, self.total / self.teachers
        outputs = (
            evaluate_columns([expression], task.features, task.X)[0] - task.centre
        ) / task.spread
        if task.classifying:
            return float(curves.weights @ (np.logaddexp(0, outputs) - average * outputs))
        noise = np.average((curves.y - average) ** 2, weights=curves.weights)
        return float(curves.weights @ (outputs - average) ** 2 / (2 * noise))

    def state(self) -> dict[str, Any]:
        programs = self.student.programs() if self.student else []
        return {
            "committee total": self.total.copy(),
            "teachers": self.teachers,
            **joined("student ", programs),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.total, self.teachers = state["committee total"].copy(), int(state["teachers"])
        if programs := programs_in(state, "student "):
            self._enrol(programs, 0, Clock())
