"""Finding a template's unknown functions, by backfitting.

The functions take turns. Each is searched for with the others held as they are, and every formula
that its search offers is then judged by a fit of the whole template.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from semgp.auto import tuning
from semgp.auto.method import Auto
from semgp.auto.search import AutoSearch
from semgp.constraints import Constraint, Monotone, Nesting
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.evolution import add_row
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression, substitute, tables_of
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import POW, get_primitives
from semgp.expressions.printing import to_text
from semgp.expressions.simplify import simplify
from semgp.objectives.likelihoods import Normal
from semgp.selection.choosing import FINAL_ROWS, Scored, choose, form_of
from semgp.selection.rounding import best_offer
from semgp.selection.verdict import Verdict, verdict_on
from semgp.settings import Settings
from semgp.templates.filling import Filled, Filler, slot

_ROUNDS = 4, 8, 18  # of a function's search, in its first turn, its second and each later one
_LEAST_ROWS, _SEARCHED_CATEGORIES, _TIED_SHAPES = 4, 3, 4
_REOPENED_EFFORT, _RUNNERS_UP, _KEPT = 0.3, 5, 30


class UnknownSearch:
    VERSION = 1
    numbering: list[list[str]] = []

    @staticmethod
    def size_limit(settings: Settings) -> int | None:
        if not isinstance(settings.method, Auto):
            raise SemgpError("a template's unknown functions are found only by the method 'auto'")
        return AutoSearch.size_limit(settings) and settings.max_size

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self._data, self._settings, self.objective = data, settings, settings.objective
        self._filler = Filler(data.sample(tuning.SEARCH_ROWS, settings.seed), settings)
        self._functions = get_primitives(settings.method.functions)
        self._current: Filled | None = None
        self._found: dict[tuple[Expression, ...], Filled] = {}
        self._turns = self._rounds = 0
        self.history: dict[str, list[float]] = {}

    @property
    def steps(self) -> int:
        return self._rounds // len(self._filler.names)

    @property
    def _unexplained(self) -> float:
        least = min((each.deviance for each in self._found.values()), default=math.inf)
        return min(1.0, self._filler.scorer.unexplained(least))

    @property
    def has_ended(self) -> bool:
        """Once the whole is exact, each function has a last turn, on a target with no error."""
        recent = self.history.get("unexplained", [])[-1 - len(self._filler.names) :]
        return len(recent) > len(self._filler.names) and max(recent) < tuning.EXACT_IN_FLOAT64

    @property
    def progress(self) -> str:
        return f"{1 - self._unexplained:.1%} explained"

    def finishing_seconds(self, seconds_per_formula: float) -> float:
        return 4 * tuning.SAMPLED_FINISHING_SECONDS + tuning.USUAL_FRONT * seconds_per_formula

    def step(self, clock: Clock) -> None:
        filler = self._filler
        current = self._current or filler.first(clock)
        cycle, place = divmod(self._turns, len(filler.names))
        name, rounds = filler.names[place], _ROUNDS[min(cycle, len(_ROUNDS) - 1)]
        target, slopes = filler.target_for(name, current)
        shapes = self._constraints_on(name, slopes)
        if column := filler.call_of(name).varies_by:
            tried = self._shared_laws(
                name, current, _categories(target, column, cycle), shapes, rounds, clock
            )
        else:
            is_exact = self._unexplained < tuning.EXACT_IN_FLOAT64  # a start would end the search
            starts = [current.fills[name]] * (cycle > 0 and not is_exact)
            formulas = self._search(target, starts, shapes, rounds, clock)
            tried = [filler.fit({**current.fills, name: each}, current.outer) for each in formulas]
        tried += [current] * (cycle > 0)
        tried.append(self._tidied(min(tried, key=_cost)))
        for each in filter(filler.is_finished, tried):
            self._keep(each)
        self._current = min(tried, key=_cost)
        self._turns, self._rounds = self._turns + 1, self._rounds + rounds
        add_row(self.history, {"generation": self._turns, "unexplained": self._unexplained})

    def _keep(self, filled: Filled) -> None:
        blank = {
            x: (x._replace(level=None),) for each in filled.fills.values() for x in tables_of(each)
        }
        key = tuple(form_of(substitute(each, blank)) for each in filled.fills.values())
        if filled.cost < _cost(self._found.get(key)) and self._is_allowed(filled):
            self._found[key] = filled

    def _is_allowed(self, filled: Filled) -> bool:
        whole = self._filler.named(filled).expression
        return len(whole) <= (self._settings.max_size or math.inf) and self._settings.accepts(
            whole, self._data
        )

    def _constraints_on(self, name: str, slopes: np.ndarray) -> list[Constraint]:
        """Those that carry over from the whole formula to one function of it."""
        given, arguments = self._settings.constraints, self._filler.call_of(name).arguments
        sign = int((slopes >= 0).all()) - int((slopes <= 0).all())
        directions = {
            slot(at).column: sign * direction
            for each in given
            if sign and isinstance(each, Monotone)
            for feature, direction in each.signs(self._data).items()
            for at, argument in enumerate(arguments)
            if argument == (feature,)
        }
        return [
            *(x for x in given if isinstance(x, Nesting)),
            *[Monotone(directions)] * bool(directions),
        ]

    def _search(
        self,
        target: Dataset,
        starts: list[Expression],
        shapes: list[Constraint],
        rounds: int,
        clock: Clock,
    ) -> list[Expression]:
        """The best formula first."""
        if target.rows < _LEAST_ROWS or not target.features or not np.ptp(target.y):
            return [(target.mean if target.rows else 1.0,)]
        settings, target = self._settings, replace(target, categories={})
        room = settings.max_size and settings.max_size - len(settings.template.form)
        own = Settings(
            settings.method,
            Normal().adapted_to(target),
            settings.seed + self._turns,
            settings.threads,
            room and max(1, 1 + room // len(self._filler.calls)) or settings.max_size and 1,
            [
                each
                for each in starts
                if set(each).isdisjoint(set(map(slot, range(16))) - set(target.features))
            ],
            shapes,
            function_costs=settings.function_costs,
        )
        candidates = AutoSearch(target, own).run(rounds, clock)
        best = [each.expression for each in sorted(candidates, key=lambda x: x.cost)[:_RUNNERS_UP]]
        return list(dict.fromkeys([*best, *choose(candidates)[0]]))

    def _shared_laws(
        self,
        name: str,
        current: Filled,
        parts: Iterator[Dataset],
        shapes: list[Constraint],
        rounds: int,
        clock: Clock,
    ) -> list[Filled]:
        """A law of a single category is tried on all, each of which gets constants of its own."""
        filler, tried, seen = self._filler, list[Filled](), set[Expression]()
        for part in parts:
            found = self._search(part, [], shapes, -(-rounds // 2), clock)
            for rank, formula in enumerate(found):
                fill = tuple(
                    filler.table(name, at, node) if _may_vary(formula, at) else node  # type: ignore[arg-type]
                    for at, node in enumerate(formula)
                )
                if (
                    form := tuple(
                        0.0 if _may_vary(formula, at) else x for at, x in enumerate(formula)
                    )
                ) in seen:
                    continue
                seen.add(form)
                fills = {**current.fills, name: fill}
                if (
                    sum(len(each.level.levels) for each in tables_of(fill)) < filler.data.rows / 2
                    or not tried
                ):
                    tried.append(filler.fit(fills, current.outer))
                    if rank == 0:
                        tried.append(
                            filler.fit(fills, current.outer, clock, _REOPENED_EFFORT, reopens=True)
                        )
        tied = [self._tied(name, each) for each in sorted(tried, key=_cost)[:_TIED_SHAPES]]
        most = len(filler.call_of(name).tables) or math.inf
        return tied + [each for each in tried if len(tables_of(each.fills[name])) <= most]

    def _tied(self, name: str, filled: Filled) -> Filled:
        """With one value for each constant that does not need to differ."""
        most = len(self._filler.call_of(name).tables) or math.inf
        while tables := tables_of(fill := filled.fills[name]):
            # A nudge keeps a simple number, which is never fitted, from standing in for them all.
            shared = ({x: (float(np.median(x.level.values)) * (1 + 1e-9) + 1e-12,)} for x in tables)
            trials = (
                self._filler.fit({**filled.fills, name: substitute(fill, x)}, filled.outer)
                for x in shared
            )
            best = min(trials, key=_cost)
            if best.cost > filled.cost + 1e-6 and len(tables) <= most:
                break
            filled = best
        return filled

    def _tidied(self, filled: Filled) -> Filled:
        """Without constants that others make redundant, and with simple ones where they suit."""
        filler, refused = self._filler, set[tuple[str, int, float]]()
        while change := next((x for x in self._simpler_values(filled) if x not in refused), None):
            name, at, value = change
            fill = simplify(
                (*filled.fills[name][:at], value, *filled.fills[name][at + 1 :]),
                (),
                (),
                self._functions,
            )
            trial = filler.fit({**filled.fills, name: fill}, filled.outer)
            if len(trial.errors) < len(filled.errors) and trial.cost < filled.cost + 1e-6:
                filled, refused = trial, set()
            else:
                refused.add(change)
        return filled

    def _simpler_values(self, filled: Filled) -> Iterator[tuple[str, int, float]]:
        scorer = self._filler.scorer
        noise = (
            (filled.deviance + scorer.score.floor) / scorer.data.rows
            if self.objective.has_free_scale
            else 1.0
        )
        for (name, at), variance in reversed(list(filled.errors.items())):
            fill = filled.fills[name]
            if not self._filler.stand_ins.isdisjoint(fill):
                continue
            if variance == math.inf:
                yield from (
                    (name, at, each) for each in (0.0, math.copysign(1, cast(float, fill[at])))
                )
            elif (offer := best_offer(fill, at, math.sqrt(variance * noise))).log_odds > 0:
                yield name, at, offer.value

    def formulas(self) -> list[Expression]:
        return []

    def candidates(self, clock: Clock) -> tuple[list[Scored], Verdict]:
        while self._turns < len(self._filler.names):
            self.step(clock)
        ranked, filler = sorted(self._found.values(), key=_cost), self._filler
        shortest = {sum(map(len, each.fills.values())): each for each in reversed(ranked)}
        kept = [*ranked[:_RUNNERS_UP], *shortest.values()][:_KEPT]
        self._found = {}
        for each in kept:
            self._keep(each if clock.expired else min(each, self._tidied(each), key=_cost))
        kept = sorted(self._found.values(), key=_cost)
        if filler.data.rows < self._data.rows:
            filler = Filler(self._data.sample(FINAL_ROWS, self._settings.seed), self._settings)
            refits = (filler.fit(x.fills, x.outer) for x in kept[: 1 if clock.expired else None])
            kept = list(filter(self._is_allowed, refits))
        named = list(map(filler.named, kept))
        scored = [
            Scored(x.cost, x.deviance, y.expression) for x, y in zip(kept, named, strict=True)
        ]
        verdict = verdict_on(scored, self.objective, self._data) if scored else Verdict()
        return scored, replace(verdict, named={each.expression: each for each in named})

    def state(self) -> dict[str, Any]:
        ranked = sorted(self._found.values(), key=_cost)
        return {
            "fills": [[to_text(each) for each in x.fills.values()] for x in ranked],
            "values": [each.outer.values for each in ranked],
            "progress": [self._turns, self._rounds],
        }

    def restore(self, state: dict[str, Any]) -> None:
        filler = self._filler
        for texts, values in zip(state["fills"], state["values"], strict=True):
            fills = dict(zip(filler.names, map(parse, texts), strict=True))
            self._keep(filler.fit(fills, filler.outer.with_values(values)))
        if self._found:
            self._current = min(self._found.values(), key=_cost)
            self._turns, self._rounds = map(int, state["progress"])


def _cost(filled: Filled | None) -> float:
    return filled.cost if filled else math.inf


def _may_vary(formula: Expression, at: int) -> bool:
    """A constant that is simple in one category may be so by chance, unless it is an exponent."""
    node = formula[at]
    if not isinstance(node, float) or abs(node) == math.pi:
        return False
    return not (node.is_integer() and formula[at + 1 : at + 2] == (POW,))


def _categories(target: Dataset, column: str, cycle: int) -> Iterator[Dataset]:
    """The rows of a few, starting from the largest and going on to others in later cycles."""
    categories = target.categories[column]
    largest = (-categories.counts()).argsort(kind="stable")
    for code in np.roll(largest, -cycle * _SEARCHED_CATEGORIES)[:_SEARCHED_CATEGORIES]:
        yield target.take(np.flatnonzero(categories.codes == code)).without_constant_columns()
