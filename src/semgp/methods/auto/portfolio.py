"""The default search, in rounds that share the time between curves and laws."""

import math
from typing import Any

import numpy as np

from semgp.engine.budget import Clock
from semgp.engine.search import thin
from semgp.engine.state import joined, programs_in, restore, state_of
from semgp.evaluation.losses import squared
from semgp.expressions.expression import Expression, expand, features_of
from semgp.expressions.nodes import decode, encode
from semgp.expressions.primitives import MUL
from semgp.methods.auto.committee import Committee
from semgp.methods.auto.curves import Curves
from semgp.methods.auto.judge import Judge
from semgp.methods.auto.laws import MAX_COLUMNS, Laws
from semgp.methods.auto.snapping import snap
from semgp.methods.auto.task import SEARCH_ROWS, Task, effort_of
from semgp.methods.request import Found, Request

_GENERATIONS_PER_ROUND = 10
_LAW_LIKE = 0.02  # a fit that leaves less than this share unexplained may be a law
_NOISY = 0.1
_USUAL_FRONT = 10  # formulas


class Portfolio:
    def __init__(self, request: Request, clock: Clock) -> None:
        self.request, self.clock, self.task = request, clock, Task(request)
        self.judge, self.curves = Judge(self.task), Curves(self.task)
        self.laws = None if self.task.classifying else Laws(self.task)
        self.committee = Committee(self.task, self.curves)
        self.round = self.begun = self.attempts = 0
        self.polished_loss, self.exact = math.inf, False
        self.history: dict[str, list[float]] = {}

    def state(self) -> dict[str, Any]:
        laws = [each.expression for each in self.judge.laws.values()]
        programs = [encode(each, self.task.features, self.task.allowed) for each in laws]
        return {
            **(state_of(self.curves.search) if self.curves.search.generation >= 0 else {}),
            **self.committee.state(),
            **joined("law ", programs),
            "progress": np.array([self.round, self.begun, self.attempts, self.polished_loss]),
            "effort": self.task.effort.copy(),
            "seconds": self.clock.elapsed,
            **{f"rounds {name}": np.array(values) for name, values in self.history.items()},
        }

    def restore(self, state: dict[str, Any]) -> None:
        if "nodes" in state:
            restore(self.curves.search, state)
        self.committee.restore(state)
        self.task.effort = state["effort"].copy()
        for program in programs_in(state, "law "):
            self.judge.admit(decode(program, self.task.features, self.task.allowed))
        *counts, self.polished_loss = state["progress"].tolist()
        self.round, self.begun, self.attempts = map(int, counts)
        self.begun = self.round if self.request.extend else self.begun
        self.history = {k[7:]: v.tolist() for k, v in state.items() if k.startswith("rounds ")}
        self.exact = self.judge.is_exact()

    @property
    def stopped(self) -> bool:
        return self.exact or self.clock.expired

    def consider(self, rough: Expression, whatever_it_costs: bool = False) -> None:
        """Polish a formula and keep it, unless it could not come near the best even so."""
        quick, best = self.judge.quick, self.judge.best_law
        fit = quick.fit_with_factor((1.0, *rough, MUL), 6)
        hopeful = quick.nats(fit.deviance) + min(quick.price(rough) / 2, 30 * quick.node_cost)
        if whatever_it_costs or hopeful < best.cost:
            law_like = fit.deviance < 5 * _LAW_LIKE * quick.constant.deviance
            law_like &= not self.task.classifying
            plain = self.task.simplify(fit.expression)
            self.judge.admit(snap(quick, plain) if law_like else plain)
            self.exact = self.judge.is_exact()

    def _curves_unexplained(self) -> float:
        members, constant = self.curves.search.population, self.judge.quick.constant
        error = members.objectives[: members.count, 0].min(initial=math.inf)
        return float(error * self.judge.quick.rows / (constant.deviance + 1e-300))

    def _law_columns(self) -> list[int]:
        """All the columns of a narrow table; of a wide one, those that the curves have found."""
        features, search = self.task.features, self.curves.search
        if len(features) <= MAX_COLUMNS:
            return list(range(len(features)))
        members = search.population
        best_first = members.loss[: members.count].argsort(kind="stable")
        sums = (search.expression(search.program(slot), (1, 0)) for slot in best_first)
        used = dict.fromkeys(feature for each in sums for feature in features_of(each))
        return sorted(features.index(each) for each in list(used)[: MAX_COLUMNS - 2])

    def _hunt(self, count: int) -> None:
        for _ in range(count if self.laws else 0):
            assert self.laws is not None
            columns = self._law_columns()
            if self.stopped or not columns:
                return
            noise = self.task.spread * math.sqrt(self.judge.unexplained(self.judge.best_law))
            for rough in self.laws.attempt(self.attempts, columns, noise, self.clock):
                if not self.exact:
                    self.consider(rough)
            self.attempts += 1

    def _evolve_curves(self, generations: int) -> None:
        search = self.curves.search
        if self.stopped:
            return
        search.evolve(self.clock, search.generation + generations, lambda: None)
        worth_a_look = (
            search.best_loss < self.polished_loss and self._curves_unexplained() < _LAW_LIKE
        )
        if worth_a_look and self.laws and not self.stopped:
            self.polished_loss = 0.7 * search.best_loss
            self.consider(self.curves.in_user_units(search.best_program))

    def _is_noise_limited(self) -> bool:
        """Whether more rows would help more than more nodes or a longer search."""
        task = self.task
        if not task.settings.committee or self.round < 3 or len(task.y) > SEARCH_ROWS:
            return False
        has_room = len(self.curves.search.best_program) < 0.8 * task.max_size
        is_noisy = task.loss is squared and has_room and self._curves_unexplained() > _NOISY
        return self.committee.teachers > 0 or task.classifying or is_noisy

    def step(self) -> None:
        """Laws get most of a round if the best of them fits well, and rivals the curves."""
        law, curves = self.judge.unexplained(self.judge.best_law), self._curves_unexplained()
        if self.round == 0:
            attempts, generations = 2, 3
        elif not self.laws or not self.task.settings.views:
            attempts, generations = 0, _GENERATIONS_PER_ROUND
        elif law < _LAW_LIKE and law < 1.3 * curves or min(law, curves) < 0.1 * _LAW_LIKE:
            attempts, generations = 5, 1
        elif min(law, curves) < _LAW_LIKE or law < curves:
            attempts, generations = 2, _GENERATIONS_PER_ROUND // 2
        else:
            attempts, generations = int(self.round % 4 == 0), _GENERATIONS_PER_ROUND
        self._hunt(attempts)
        if self._is_noise_limited():
            self.committee.step(self.clock)
            generations = 0 if self.task.classifying else 3
        self._evolve_curves(generations)
        self._hunt(attempts * (self.attempts == 0))  # a wide table had to wait for the curves
        self.round += 1
        law, curves = self.judge.unexplained(self.judge.best_law), self._curves_unexplained()
        nodes, sums = (self.task.effort + effort_of(self.curves.search)).tolist()
        row = {"generation": self.round, "unexplained": min(law, curves)}
        row |= {"nodes_evaluated": nodes, "evaluations": sums}
        for name, value in row.items():
            self.history.setdefault(name, []).append(value)
        thin(self.history)

    def finish(self) -> tuple[list[Expression], int]:
        """Refit the most promising first, so that a deadline costs only the least."""
        judge, laws = self.judge, sorted(self.judge.laws.values(), key=lambda entry: entry.cost)
        found = [judge.final_law(each.expression, True) for each in laws[:1]]
        if self.curves.search.generation < 0 and not self.exact:
            self.curves.search.evolve(self.clock, 0, lambda: None)
        sums = [
            judge.final_sum(expression, left_out, place == 0 or not self.clock.expired)
            for place, (expression, left_out) in enumerate(self.curves.front(self.curves.search))
        ]
        found += [judge.final_law(each.expression, not self.clock.expired) for each in laws[1:]]
        chosen, student = judge.best_of([*found, *sums]), self.committee.student
        front = [each for each, _ in self.curves.front(student)] if student else []
        taught = [judge.final_law(each, False) for each in front if self.task.admits(each)]
        if taught and self.committee.prefers(taught[0].expression, chosen.expression):
            chosen, sums = taught[0], taught
        return judge.front_around(chosen, [*found, *sums])


def auto_search(request: Request) -> Found:
    resuming = request.state is not None and not request.extend
    spent = request.state["seconds"] if request.state is not None and resuming else 0.0
    with Clock(request.max_time, spent) as clock:
        # The finish takes longer where it refits on more rows than were searched.
        scoring = _USUAL_FRONT * request.seconds_per_formula
        clock.set_aside(scoring + (0.035 if len(request.y) > SEARCH_ROWS else 0.015))
        portfolio = Portfolio(request, clock)
        if request.state is not None:
            portfolio.restore(request.state)
        for start in () if resuming else request.starting_points:
            portfolio.judge.admit(start)
            portfolio.consider(portfolio.task.simplify(expand(start)), whatever_it_costs=True)
        by_time = request.max_time and request.generations is None
        rounds = math.inf if by_time else portfolio.task.settings.generations
        while portfolio.round - portfolio.begun < rounds and not portfolio.stopped:
            portfolio.step()
            if request.on_progress:
                share = max((portfolio.round - portfolio.begun) / rounds, clock.share)
                explained = 1 - portfolio.history["unexplained"][-1]
                request.on_progress(min(share, 1.0), f"{explained:.1%} explained")
            if request.on_step and not clock.expired:
                request.on_step(portfolio.state)
        state = portfolio.state()
        clock.set_aside(scoring)
        front, chosen = portfolio.finish()
    return Found(front, chosen, "size", clock.interrupted, state, portfolio.history)
