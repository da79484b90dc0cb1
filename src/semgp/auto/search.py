"""The default search, in rounds that share the time between its parts."""

import math
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from semgp.auto import tuning
from semgp.auto.additive import AdditiveSearch
from semgp.auto.archive import Archive
from semgp.auto.distillation import Distillation
from semgp.auto.enumeration.search import Enumeration
from semgp.auto.finalists import distilled_finalists, finalists, law_behind, under_other_noise
from semgp.auto.grafts.search import Grafting
from semgp.auto.method import LARGEST_SIZE
from semgp.auto.noise_models import leading_place, leaves_noise, share_formulas
from semgp.auto.probes import look_for_a_switch, look_for_waves
from semgp.auto.racing import Race
from semgp.auto.recovery import Recovery
from semgp.auto.rules import least_gain_for, rules_for
from semgp.auto.scheduler import Scheduler
from semgp.checks import check_whole_number
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.evolution import add_row
from semgp.engine.search import Search
from semgp.engine.state import joined, programs_in, restore, state_of
from semgp.expressions.expression import Expression, expand, features_of
from semgp.expressions.nodes import decode, encode
from semgp.expressions.primitives import ADD, MUL, get_primitives
from semgp.objectives.constants import free_places
from semgp.objectives.likelihoods import Normal
from semgp.selection.choosing import ModelSelection, Scored, best_of
from semgp.selection.verdict import RIVAL_NATS, SHRUNK, SYSTEMATIC, Verdict, verdict_on
from semgp.settings import Settings


class AutoSearch:
    VERSION = 5

    @staticmethod
    def size_limit(settings: Settings) -> int:
        if settings.max_size is not None:
            check_whole_number("max_size", settings.max_size, 1, LARGEST_SIZE)
        return int(settings.max_size or settings.method.regime(settings.objective).max_size)

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self._data, self._settings, self._max_size = data, settings, self.size_limit(settings)
        method, functions = settings.method, get_primitives(settings.method.functions)
        # Weights need + and *.
        self._allowed = list(dict.fromkeys([ADD, MUL, *functions, *settings.starting_functions]))
        constraints = rules_for(data, settings, self._max_size, self._allowed)
        least_gain = least_gain_for(data, settings, self._max_size)
        selections = [
            ModelSelection(
                data, replace(settings, objective=each), functions, constraints, least_gain
            )
            for each in settings.objective.alternatives(data)
        ]
        self._archives = [Archive(each, method.rounding) for each in selections]
        self._ended: list[Search] = []
        self._recovery = Recovery(selections[0], settings, self._ended)
        self._enumeration = Enumeration(self._archives, settings)
        self._grafting, seeks_laws = Grafting(selections[0], settings.seed), self._recovery.attempts
        is_on = [bool(seeks_laws), True, bool(seeks_laws and method.grafting)]
        self._scheduler = Scheduler(data, is_on, self._enumeration.is_on)
        self._race = Race(data, is_on=settings.objective.strata(data.y) is None)
        self.steps = self._attempts = 0
        self._effort = np.zeros(2, np.int64)  # nodes and sums evaluated by searches that have ended
        self.history: dict[str, list[float]] = {}
        self._lead_with(0, None)
        for start in settings.starting_formulas:
            self._archive.add(start)
            self._archive.polish(self._selection.simplify(expand(start)), whatever_it_costs=True)

    def _lead_with(self, leader: int, pilot: Expression | None) -> None:
        """From now on, search under that noise model."""
        self._leader, self._archive = leader, self._archives[leader]
        self._selection, self.objective = self._archive.selection, self._archive.selection.objective
        settings = self._settings
        self._additive = AdditiveSearch(
            self._selection, settings, self._max_size, self._race.rows, pilot
        )
        self._distillation = Distillation(self._additive, settings.seed, self._ended)
        self._polished_loss = math.inf

    def _review_noise(self, clock: Clock) -> None:
        def beats_reference(formula: Expression) -> bool:
            is_measurable = self._leader == 0 and self._is_limited_by_noise()
            if is_measurable:
                return self._distillation.share(formula) == 0
            # A long, noisy table has no reference model, and rows enough to do without weights.
            return (
                self._data.rows <= tuning.SEARCH_ROWS
                or self._archives[0].unexplained < tuning.NOISY
            )

        if self.has_ended or not (len(self._archives) > 1 or self._needs_new_pilot):
            return
        earlier = self._additive.search
        share_formulas(self._archives, self._additive.front(earlier))
        if self._needs_new_pilot:
            for each in islice(self._additive.front(earlier), tuning.SHARED_FORMULAS):
                self._archive.add(self._selection.quick.refit(each, tuning.PILOT_STEPS).expression)
        leader = leading_place(self._archives, beats_reference)
        if leader != self._leader or self._needs_new_pilot:
            self._lead_with(leader, self._archives[leader].best.expression)
            self._take_over_sums(earlier, clock)

    def _take_over_sums(self, earlier: Search, clock: Clock) -> None:
        self._ended.append(earlier)
        self._additive.search.plant(earlier.programs())
        self._additive.search.step(clock)

    @property
    def _needs_new_pilot(self) -> bool:
        return self.objective.follows_pilot and self.steps in tuning.NEW_PILOT_ROUNDS

    @property
    def has_ended(self) -> bool:
        return self._archive.is_exact

    @property
    def numbering(self) -> list[list[str]]:
        tables = self._allowed, self._additive.search.primitives
        return [[each.name for each in table] for table in tables]

    @property
    def progress(self) -> str:
        return f"{1 - self.history['unexplained'][-1]:.1%} explained"

    def finishing_seconds(self, seconds_per_formula: float) -> float:
        is_sampled = self._data.rows > tuning.SEARCH_ROWS
        own = tuning.SAMPLED_FINISHING_SECONDS if is_sampled else tuning.FINISHING_SECONDS
        return own + tuning.USUAL_FRONT * seconds_per_formula

    def step(self, clock: Clock) -> None:
        attempts, generations, grafts = tuning.FIRST_ROUND
        if self.steps:
            is_rounded, rows = self._archive.target_is_rounded, self._race.rows
            attempts, generations, grafts = self._scheduler.plan(
                is_rounded, self._unexplained, rows, partial(leaves_noise, self._archive)
            )
        self._recover(attempts, clock)
        is_due = self.steps >= tuning.FIRST_DISTILLING_ROUND and not clock.expired
        if is_due and self._is_limited_by_noise():
            rival = self._best_so_far()
            if self._distillation.needs_search(rival):
                self._distillation.step(rival, tuning.DISTILLING_GENERATIONS, self.steps, clock)
            if self._distillation.share(rival) == 1:
                generations = min(generations, tuning.GENERATIONS_BESIDE_DISTILLING)
        self._evolve_sums(generations, clock)
        if self.steps == 0 and not clock.expired:
            law_of = partial(self._law_of, clock=clock) if self._settings.method.waves else None
            look_for_a_switch(self._archive, law_of)
        if self.steps in tuning.WAVE_ROUNDS and self._settings.method.waves and not clock.expired:
            first_sums = self._additive.front(self._additive.search) if self.steps == 0 else None
            look_for_waves(self._archive, first_sums, clock)
        if self._attempts == 0:  # a wide table had to wait for the sums to name its columns
            self._recover(attempts, clock)
        self._graft(grafts, clock)
        if self._enumeration.is_on and not self.has_ended and not clock.expired:
            self._enumeration.step(self._leader)
        self.steps += 1
        if self.steps.bit_count() == 1 or self._enumeration.is_on:
            self._review_noise(clock)
        for archive in self._archives:
            archive.thin()
        self._record_round()

    def _record_round(self) -> None:
        self._effort += sum(map(_effort_of, self._ended))
        self._ended.clear()
        nodes, sums = (self._effort + _effort_of(self._additive.search)).tolist()
        row = {"generation": self.steps, "unexplained": self._unexplained}
        add_row(self.history, row | {"nodes_evaluated": nodes, "evaluations": sums})

    def _is_limited_by_noise(self) -> bool:
        """Whether more rows would help more than more nodes or a longer search."""
        is_wanted = self._settings.method.distillation and not self.has_ended
        return is_wanted and self._distillation.suits(self._unexplained)

    def _best_so_far(self) -> Expression:
        best = [
            self._archive.best.expression,
            *islice(self._additive.front(self._additive.search), 1),
        ]
        return best_of(map(self._selection.assess, best)).expression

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
            best = self._archive.best.expression
            for rough in self._recovery.attempt(self._attempts, columns, best, clock):
                if not self.has_ended:
                    self._archive.polish(rough)
            self._attempts += 1

    def _graft(self, steps: int, clock: Clock) -> None:
        is_due = steps and not (self.has_ended or clock.expired)
        if not is_due or not (columns := self._recovery_columns()):
            return
        for formula in self._grafting.grow(steps, columns, self._archive.formulas[:1], clock):
            if not self.has_ended:
                self._archive.polish(formula)

    def _evolve_sums(self, generations: int, clock: Clock) -> None:
        search = self._additive.search
        if self.has_ended or clock.expired:
            return
        search.evolve(clock, search.generation + generations)
        if generations and not clock.expired and self._needs_more_rows(generations):
            self._additive.search_on(self._race.rows)
            # Without a deadline, which would drop the sums that were not yet scored.
            return self._take_over_sums(search, Clock())
        may_be_a_law = (
            self.objective.has_free_scale and self._additive.unexplained < tuning.LAW_LIKE
        )
        if may_be_a_law and search.best_loss < self._polished_loss and not clock.expired:
            self._polished_loss = tuning.POLISH_AGAIN * search.best_loss
            self._archive.polish(self._additive.best)

    def _needs_more_rows(self, generations: int) -> bool:
        if self._race.is_over:
            return False
        final = self._selection.final
        deviance = final.fitter.deviance(self._additive.best)
        return self._race.moves_on(final.unexplained(deviance), generations)

    def _law_of(self, rows: Dataset, clock: Clock) -> Expression:
        """By a short search on those rows alone."""
        rows = rows.without_constant_columns()
        if not np.ptp(rows.y) or not rows.features:
            return (rows.mean,)
        method = replace(self._settings.method, waves=False, grafting=False, distillation=False)
        search = AutoSearch(rows, Settings(method, Normal().adapted_to(rows), self._settings.seed))
        return best_of(search.run(tuning.SIDE_ROUNDS, clock)).expression

    def _prune_the_best(self, clock: Clock) -> None:
        """A law may be hidden in a longer formula, behind terms that cancel or do little."""
        archive = self._archive
        if self.has_ended:
            if len(free_places(archive.best.expression)) > tuning.TRUSTED_CONSTANTS:
                archive.prune(archive.best.expression, tuning.EXACT_PRUNING_REFITS)
        elif (
            not clock.expired
            and self.objective.has_free_scale
            and self._unexplained < tuning.LAW_LIKE
        ):
            archive.prune(self._best_so_far(), tuning.PRUNING_REFITS)

    @property
    def _unexplained(self) -> float:
        return min(self._archive.unexplained, self._additive.unexplained)

    def formulas(self) -> list[Expression]:
        return [*self._archive.formulas, *self._additive.front(self._additive.search)]

    def adopt(self, formulas: list[Expression]) -> None:
        """Take in formulas from outside: the archives polish them, and sums breed from them."""
        for formula in formulas:
            for archive in self._archives:
                archive.add(formula)
            self._archive.polish(formula)
        self._additive.adopt(formulas)

    def run(self, rounds: int, clock: Clock) -> list[Scored]:
        """The candidates after that many rounds, for a search that is a part of another."""
        while self.steps < rounds and not self.has_ended and not clock.expired:
            self.step(clock)
        return self.candidates(clock)[0]

    def candidates(self, clock: Clock) -> tuple[list[Scored], Verdict]:
        if self._additive.search.generation < 0 and not self.has_ended:
            self._additive.search.step(clock)
        self._prune_the_best(clock)
        selection, additive, distillation = self._selection, self._additive, self._distillation
        laws = finalists(
            selection, self._archive.formulas, selection.quick is not selection.final, clock
        )
        laws += selection.assess_all([])
        is_rough = self._data.rows > self._race.rows or additive.objective is not self.objective
        candidates = laws + finalists(selection, additive.front(additive.search), is_rough, clock)
        rival, is_shrunk, optimism = best_of(candidates), False, None
        plain = self._archives[0].selection
        if (
            self.objective.has_free_scale
            and not self.objective.has_link
            and (law := law_behind(candidates, plain))
        ):
            if (scored := selection.assess(law)).cost < math.inf:
                candidates.append(scored._replace(cost=rival.cost - RIVAL_NATS))
                return candidates, Verdict(plain.objective, remarks=(SYSTEMATIC,))
        if self._is_limited_by_noise() and rival.cost < math.inf:
            optimism = (
                additive.sample,
                distillation.reference.optimism,
                distillation.reference.freedom,
            )
            if distillation.share(rival.expression):
                distilled, is_shrunk = distilled_finalists(selection, distillation, rival)
                candidates = laws + distilled
        was_chosen = len(self._archives) > 1 and not self.has_ended
        others = under_other_noise(self._archives, self._archive, rival.cost)
        verdict = verdict_on(candidates + others, self.objective, self._data, was_chosen)
        remarks = (*verdict.remarks, SHRUNK) if is_shrunk else verdict.remarks
        return candidates, replace(verdict, remarks=remarks, optimism=optimism)

    def state(self) -> dict[str, Any]:
        def stored(prefix: str, formulas: list[Expression]) -> dict[str, np.ndarray]:
            return joined(
                prefix, [encode(each, self._data.features, self._allowed) for each in formulas]
            )

        additive = self._additive
        state = {
            **(state_of(additive.search) if additive.search.generation >= 0 else {}),
            **joined("distilled ", self._distillation.programs),
            **stored("pilot ", [additive.pilot] if additive.pilot else []),
            "progress": np.array([self.steps, self._attempts, self._leader, self._polished_loss]),
            **self._grafting.state(),
            **stored("grafted ", self._grafting.formulas),
            "race": self._race.state(),
            "scheduler": self._scheduler.owed.copy(),
            "enumeration": self._enumeration.progress.copy(),
            "effort": self._effort.copy(),
            **{f"rounds {name}": np.array(values) for name, values in self.history.items()},
        }
        for place, archive in enumerate(self._archives):
            state |= stored(f"archive {place} ", archive.formulas)
        return state

    def restore(self, state: dict[str, Any]) -> None:
        def stored(prefix: str) -> list[Expression]:
            return [
                decode(each, self._data.features, self._allowed)
                for each in programs_in(state, prefix)
            ]

        steps, attempts, leader, polished_loss = state["progress"].tolist()
        self._grafting.restore(state, stored("grafted "))
        self._scheduler.owed[:] = state["scheduler"]
        first_rows = self._race.rows
        self._race.restore(state["race"])
        if pilots := stored("pilot "):
            self._lead_with(int(leader), pilots[0])
        elif self._race.rows != first_rows:
            self._additive.search_on(self._race.rows)
        if "nodes" in state:
            restore(self._additive.search, state)
        for place, archive in enumerate(self._archives):
            for formula in stored(f"archive {place} "):
                archive.add(formula)
        self._distillation.programs = programs_in(state, "distilled ")
        self._enumeration.progress, self._effort = (
            state["enumeration"].copy(),
            state["effort"].copy(),
        )
        self.steps, self._attempts, self._polished_loss = int(steps), int(attempts), polished_loss
        self.history = {k[7:]: v.tolist() for k, v in state.items() if k.startswith("rounds ")}


def _effort_of(search: Search) -> np.ndarray:
    return np.array([search.count("nodes_evaluated"), search.count("evaluations")])
