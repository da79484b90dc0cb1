"""The default search, in rounds that share the time between its parts."""

import math
from typing import Any

import numpy as np

from semgp.auto import tuning
from semgp.auto.additive import AdditiveSearch
from semgp.auto.archive import Archive
from semgp.auto.bagging import Bagging
from semgp.auto.method import LARGEST_SIZE
from semgp.auto.recovery import Recovery
from semgp.constraints import Bounded, MaxSize, OnlyFunctions
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.method import check_whole_number
from semgp.engine.search import Search, add_row
from semgp.engine.state import joined, programs_in, restore, state_of
from semgp.expressions.expression import Expression, expand, features_of
from semgp.expressions.nodes import decode, encode
from semgp.expressions.primitives import ADD, MUL, get_primitives
from semgp.selection.choosing import ModelSelection, Scored
from semgp.settings import Settings


class AutoSearch:
    VERSION = 2

    @staticmethod
    def size_limit(settings: Settings) -> int:
        if settings.max_size is not None:
            check_whole_number("max_size", settings.max_size, 1, LARGEST_SIZE)
        return int(settings.max_size or settings.method.regime(settings.objective).max_size)

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self._data, self._settings, self._max_size = data, settings, self.size_limit(settings)
        self.objective = settings.objective
        method, functions = settings.method, get_primitives(settings.method.functions)
        # Weights need + and *.
        self._allowed = list(dict.fromkeys([ADD, MUL, *functions, *settings.starting_functions]))
        constraints = (
            MaxSize(self._max_size, in_sympy_too=not (settings.max_size or method.max_size)),
            OnlyFunctions(set(self._allowed)),
            Bounded(with_margin=True, penalty=tuning.POLE_BESIDE_PENALTY),
            Bounded(penalty=tuning.POLE_BETWEEN_PENALTY),
        )
        self._selection = ModelSelection(data, settings, functions, constraints)
        self._archive = Archive(self._selection, method.rounding)
        self._additive = AdditiveSearch(self._selection, settings, self._max_size)
        self._ended: list[Search] = []
        self._recovery = Recovery(self._selection, settings, self._ended)
        self._bagging = Bagging(self._additive, settings, self._ended)
        self.steps = self._attempts = 0
        self._polished_loss = math.inf
        self._effort = np.zeros(2, np.int64)  # nodes and sums evaluated by searches that have ended
        self.history: dict[str, list[float]] = {}
        for start in settings.starting_formulas:
            self._archive.add(start)
            self._archive.polish(self._selection.simplify(expand(start)), whatever_it_costs=True)

    @property
    def has_ended(self) -> bool:
        return self._archive.is_exact

    @property
    def progress(self) -> str:
        return f"{1 - self.history['unexplained'][-1]:.1%} explained"

    def finishing_seconds(self, seconds_per_formula: float) -> float:
        is_sampled = self._data.rows > tuning.SEARCH_ROWS
        own = tuning.SAMPLED_FINISHING_SECONDS if is_sampled else tuning.FINISHING_SECONDS
        return own + tuning.USUAL_FRONT * seconds_per_formula

    def step(self, clock: Clock) -> None:
        attempts, generations = self._plan_round()
        self._recover(attempts, clock)
        if self._is_limited_by_noise():
            self._bagging.step(clock)
            generations = tuning.GENERATIONS_BESIDE_BAGGING * self.objective.has_free_scale
        self._evolve_sums(generations, clock)
        if self._attempts == 0:  # a wide table had to wait for the sums to name its columns
            self._recover(attempts, clock)
        self.steps += 1
        self._effort += sum(map(_effort_of, self._ended))
        self._ended.clear()
        nodes, sums = (self._effort + _effort_of(self._additive.search)).tolist()
        unexplained = min(self._archive.unexplained, self._unexplained_by_sums())
        row = {"generation": self.steps, "unexplained": unexplained}
        add_row(self.history, row | {"nodes_evaluated": nodes, "evaluations": sums})

    def _plan_round(self) -> tuning.Round:
        """Exact recovery gets most of a round if its best fits well, and rivals the sums."""
        law, sums = self._archive.unexplained, self._unexplained_by_sums()
        if self.steps == 0:
            return tuning.FIRST_ROUND
        if not self._recovery.attempts:
            return tuning.ADDITIVE_ROUND
        if (
            law < min(tuning.LAW_LIKE, tuning.LAW_LEEWAY * sums)
            or min(law, sums) < tuning.SURELY_A_LAW
        ):
            return tuning.RECOVERY_ROUND
        if min(law, sums) < tuning.LAW_LIKE or law < sums:
            return tuning.SHARED_ROUND
        is_due = self.steps % tuning.RETRY_RECOVERY_EVERY == 0
        return tuning.ADDITIVE_ROUND._replace(attempts=int(is_due))

    def _unexplained_by_sums(self) -> float:
        members, quick = self._additive.search.population, self._selection.quick
        error = members.objectives[: members.count, 0].min(initial=math.inf)
        return quick.unexplained(float(error) * quick.data.rows)

    def _is_limited_by_noise(self) -> bool:
        """Whether more rows would help more than more nodes or a longer search."""
        objective, is_sampled = self.objective, self._data.rows > tuning.SEARCH_ROWS
        if (
            not self._settings.method.bagging
            or self.steps < tuning.FIRST_BAGGED_ROUND
            or is_sampled
        ):
            return False
        if self._bagging.bags or not objective.has_free_scale:
            return True
        has_room = len(self._additive.search.best_program) < tuning.ROOM_LEFT * self._max_size
        return objective.is_quadratic and has_room and self._unexplained_by_sums() > tuning.NOISY

    def _recovery_columns(self) -> list[int]:
        """All the columns of a narrow table; of a wide one, those that the best sums use."""
        features, search = self._data.features, self._additive.search
        if len(features) <= tuning.RECOVERY_COLUMNS:
            return list(range(len(features)))
        members = search.population
        best_first = members.loss[: members.count].argsort(kind="stable")
        sums = (search.expression(search.program(slot)) for slot in best_first)
        used = list(dict.fromkeys(feature for each in sums for feature in features_of(each)))
        return sorted(map(features.index, used[: tuning.FAVOURED_RECOVERY_COLUMNS]))

    def _recover(self, attempts: int, clock: Clock) -> None:
        for _ in range(attempts if self._recovery.attempts else 0):
            if self.has_ended or clock.expired or not (columns := self._recovery_columns()):
                return
            noise = self._additive.structure.unit * math.sqrt(self._archive.unexplained)
            for rough in self._recovery.attempt(self._attempts, columns, noise, clock):
                if not self.has_ended:
                    self._archive.polish(rough)
            self._attempts += 1

    def _evolve_sums(self, generations: int, clock: Clock) -> None:
        search = self._additive.search
        if self.has_ended or clock.expired:
            return
        search.evolve(clock, search.generation + generations)
        may_be_a_law = (
            self.objective.has_free_scale and self._unexplained_by_sums() < tuning.LAW_LIKE
        )
        if may_be_a_law and search.best_loss < self._polished_loss and not clock.expired:
            self._polished_loss = tuning.POLISH_AGAIN * search.best_loss
            self._archive.polish(self._additive.formula(search.expression(search.best_program)))

    def formulas(self) -> list[Expression]:
        searches = filter(None, (self._additive.search, self._bagging.distilled))
        sums = (formula for each in searches for formula, _ in self._additive.front(each))
        return [*self._archive.formulas, *sums]

    def candidates(self, clock: Clock) -> list[Scored]:
        """The most promising are refitted first, so that a deadline costs only the least."""
        selection, additive = self._selection, self._additive
        if additive.search.generation < 0 and not self.has_ended:
            additive.search.step(clock)

        def assess(formula: Expression, place: int, was_sampled: bool) -> Scored:
            scored = selection.assess(formula)
            if not was_sampled or (place and clock.expired):
                return scored
            refitted = selection.final.refit(formula, tuning.FINAL_STEPS).expression
            return min(scored, selection.assess(refitted), key=lambda each: each.cost)

        was_sampled = selection.quick is not selection.final
        laws = [assess(each, at, was_sampled) for at, each in enumerate(self._archive.formulas)]
        laws += selection.assess_all([])
        sums = [
            assess(each, at, True)
            if self._data.rows > tuning.SEARCH_ROWS
            else selection.assess(each, left_out=left_out)
            for at, (each, left_out) in enumerate(additive.front(additive.search))
        ]
        return laws + (self._distilled(min(laws + sums, key=lambda each: each.cost)) or sums)

    def _distilled(self, rival: Scored) -> list[Scored]:
        """The distilled front, if its best is clearly nearer to the bagged average than `rival`.

        Where bagging has little to add, the truth is simple and the rival has it.
        """
        bagging = self._bagging
        front = self._additive.front(bagging.distilled) if bagging.distilled else ()
        scored = [self._selection.assess(formula) for formula, _ in front]
        scored = [each for each in scored if each.cost < math.inf]
        if not scored:
            return []
        gain = bagging.divergence(rival.expression) - bagging.divergence(scored[0].expression)
        if not gain > tuning.CLEAR_GAIN:
            return []
        others = [each._replace(cost=max(each.cost, rival.cost)) for each in scored[1:]]
        return [scored[0]._replace(cost=rival.cost - gain), *others]

    def state(self) -> dict[str, Any]:
        laws = [encode(each, self._data.features, self._allowed) for each in self._archive.formulas]
        return {
            **(state_of(self._additive.search) if self._additive.search.generation >= 0 else {}),
            **self._bagging.state(),
            **joined("law ", laws),
            "progress": np.array([self.steps, self._attempts, self._polished_loss]),
            "effort": self._effort.copy(),
            **{f"rounds {name}": np.array(values) for name, values in self.history.items()},
        }

    def restore(self, state: dict[str, Any]) -> None:
        if "nodes" in state:
            restore(self._additive.search, state)
        self._bagging.restore(state)
        self._ended.clear()
        self._effort = state["effort"].copy()
        for program in programs_in(state, "law "):
            self._archive.add(decode(program, self._data.features, self._allowed))
        steps, attempts, self._polished_loss = state["progress"].tolist()
        self.steps, self._attempts = int(steps), int(attempts)
        self.history = {k[7:]: v.tolist() for k, v in state.items() if k.startswith("rounds ")}


def _effort_of(search: Search) -> np.ndarray:
    return np.array([search.count("nodes_evaluated"), search.count("evaluations")])
