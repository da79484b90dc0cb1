"""Running a search within its budget, with progress and resuming, and choosing from its finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any, Literal, Protocol

import numpy as np

from semgp.auto.grammars import FUNCTIONS
from semgp.auto.method import Auto
from semgp.auto.search import AutoSearch
from semgp.constraints import Constraint
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock, check_max_time
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression, features_of
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import get_primitives
from semgp.expressions.printing import to_text
from semgp.expressions.simplify import simplify
from semgp.fitting.checkpoints import Checkpoint, State, UnusableCheckpoint
from semgp.fitting.first_checkpoints import migrate
from semgp.geometric.method import Geometric
from semgp.methods.geometric_search import GeometricTableSearch
from semgp.methods.tree_search import TreeSearch
from semgp.objectives.likelihoods import Objective
from semgp.selection.choosing import ModelSelection, Scored, choose
from semgp.selection.verdict import Verdict, describe_outliers, verdict_on
from semgp.settings import Settings
from semgp.structures.base import Structure

Progress = Callable[[float, str], None]
_REFIT_STEPS = 100
_SEARCHES: dict[type, Any] = {Auto: AutoSearch, Geometric: GeometricTableSearch}


class TableSearch(Protocol):
    """What the driver asks of a search. Each is built from a dataset and settings."""

    VERSION: int  # raised whenever a stored state could no longer be gone on from exactly
    objective: Objective

    @property
    def steps(self) -> int: ...
    @property
    def has_ended(self) -> bool: ...
    @property
    def progress(self) -> str: ...
    @property
    def history(self) -> dict[str, list[float]]: ...
    @property
    def numbering(self) -> list[list[str]]: ...  # the primitives' names, as programs number them
    def finishing_seconds(self, seconds_per_formula: float) -> float: ...
    def step(self, clock: Clock) -> None: ...
    def formulas(self) -> list[Expression]: ...
    def candidates(self, clock: Clock) -> tuple[list[Scored], Verdict]: ...
    def state(self) -> State: ...
    def restore(self, state: State) -> None: ...


@dataclass(frozen=True)
class Budget:
    """A search ends at whichever limit comes first."""

    steps: float  # generations, or rounds of the default search
    seconds: float | None = None
    # What the caller will spend on each formula of the front, to be set aside from `seconds`.
    seconds_per_formula: float = 0.0
    # Called after each step, with the share of the budget used and a text about the best so far.
    on_progress: Progress | None = None

    def __post_init__(self) -> None:
        check_max_time(self.seconds)


@dataclass(frozen=True)
class Found:
    """Distinct formulas in the user's units."""

    front: list[Expression]
    chosen: int = 0
    trade_off: Literal["size", "rates"] = "size"
    interrupted: bool = False
    state: Callable[[], State] = dict
    history: dict[str, list[float]] = field(default_factory=dict)  # one value per step
    verdict: Verdict = Verdict()


def fit_each(
    tasks: Sequence[tuple[Dataset, Settings]],
    budget: Budget,
    states: Sequence[State] = (),
    checkpoint: Checkpoint | None = None,
) -> list[Found]:
    """Share one budget among the searches of a fit: one, or one per class.

    Each goes on from its entry in the checkpoint or else in `states`, if it has one.
    """
    founds: list[Found] = []
    started, count = perf_counter(), len(tasks)
    for place, (data, settings) in enumerate(tasks):
        if founds and founds[-1].interrupted:  # the classes not reached keep their base rates
            founds.append(Found([(0.0,)], interrupted=True))
            continue
        own, state, on_step = budget, states[place] if states else {}, None
        if budget.seconds is not None:
            owed = sum(len(each.front) for each in founds) * budget.seconds_per_formula
            left = (budget.seconds - owed - (perf_counter() - started)) / (count - place)
            # Searches that overrun shorten the later ones, but compiling must not starve them.
            share = budget.seconds / count
            own = replace(own, seconds=left if left > share / 2 else share)
        if budget.on_progress is not None:
            own = replace(own, on_progress=partial(_report, budget.on_progress, place, count))
        if checkpoint is not None:
            state, on_step = checkpoint.state(place) or state, partial(checkpoint.offer, place)
            settings = replace(settings, seed=checkpoint.seed)
        founds.append(fit(data, settings, own, state, on_step))
        if checkpoint is not None and (place + 1 < count or founds[-1].interrupted):
            checkpoint.keep(place, founds[-1].state())
    if checkpoint is not None:
        checkpoint.close(is_finished=not founds[-1].interrupted)
    return founds


def _report(on_progress: Progress, place: int, count: int, share: float, text: str) -> None:
    on_progress((place + share) / count, text)


def fit(
    data: Dataset,
    settings: Settings,
    budget: Budget,
    state: State | None = None,
    on_step: Callable[[Callable[[], State]], None] | None = None,
) -> Found:
    """`on_step` is called between steps, with a function that builds the state if it is wanted."""
    kind = next(
        (each for key, each in _SEARCHES.items() if isinstance(settings.method, key)), TreeSearch
    )
    _check_starting_formulas(data, settings, kind.size_limit(settings))
    state = state or {}
    with Clock(budget.seconds, state.get("seconds", 0.0)) as clock:
        structure = settings.structure and settings.structure(data, settings.objective)
        inner = structure.data if structure else data
        if structure and not np.isfinite(inner.y).all():
            raise SemgpError("the structure's target is NaN or infinite on some rows")
        inner_settings = _inside(structure, data, settings) if structure else settings
        objective = (structure and structure.surrogate) or settings.objective
        inner_settings = replace(inner_settings, objective=objective.prepared_for(inner))
        if not inner.features or np.ptp(inner.y) == 0:
            candidates, found = ModelSelection(inner, inner_settings, ()).assess_all([]), Found([])
        else:
            search, state = _begin(kind, inner, inner_settings, state)
            built = _advance(search, budget, clock, state.get("begun"), on_step)
            candidates, verdict = search.candidates(clock)
            found = Found(
                [], 0, search.objective.trade_off, clock.interrupted, built, search.history, verdict
            )
        if structure:
            candidates = _completed(candidates, structure, data, settings)
        if structure and structure.surrogate:
            candidates, verdict = _refitted(candidates, data, settings)
            found, structure = replace(found, verdict=verdict), None
        if not any(each.cost < np.inf for each in candidates):
            raise SemgpError("no formula was found that meets max_size and the constraints")
        front, chosen = choose(candidates)
    verdict = found.verdict
    if structure:
        verdict = replace(
            verdict,
            rivals=tuple(_whole(each, structure, data, settings) for each in verdict.rivals),
            optimism=verdict.optimism if inner.features == data.features else None,
        )
    if verdict.outliers and inner.rows == data.rows:
        remark = describe_outliers(verdict.outliers, data, front[chosen])
        verdict = replace(verdict, remarks=(*verdict.remarks, remark))
    return replace(found, front=front, chosen=chosen, verdict=verdict)


def _check_starting_formulas(data: Dataset, settings: Settings, limit: int | None) -> None:
    for start in settings.starting_formulas:
        if limit is not None and len(start) > limit:
            raise SemgpError(f"a starting formula has {len(start)} nodes, and max_size is {limit}")
        for feature in set(features_of(start)) - set(data.features):
            raise SemgpError(f"a starting formula uses {feature.column!r}, which is no predictor")


def _begin(kind: Any, data: Dataset, settings: Settings, state: State) -> tuple[TableSearch, State]:
    """A search, and the state that it goes on from.

    If the state is from another version of the search, or its programs number their primitives in
    another way, only its formulas carry over.
    """
    if state and "version" not in state:
        state = migrate(state, data, settings)
    if not state:
        return kind(data, settings), state
    if state["version"] == kind.VERSION:
        search = kind(data, settings)
        tables = zip(state.get("numbering", ()), search.numbering, strict=False)
        if all(then == now[: len(then)] for then, now in tables):
            try:
                search.restore(state)
            except (LookupError, ValueError, TypeError) as error:
                raise UnusableCheckpoint(
                    f"the checkpoint is damaged ({error}); delete it"
                ) from None
            return search, state
    starts = [*settings.starting_formulas, *map(parse, state["formulas"])]
    return kind(data, replace(settings, starting_formulas=starts)), {}


def _advance(
    search: TableSearch,
    budget: Budget,
    clock: Clock,
    begun: int | None,
    on_step: Callable[[Callable[[], State]], None] | None,
) -> Callable[[], State]:
    """Step until the budget, counted from step `begun`, is used. Returns the state's builder."""
    first = max(0, search.steps) if begun is None else begun

    def state() -> State:
        formulas = [to_text(each) for each in search.formulas()]
        spent = {"begun": first, "seconds": clock.elapsed}
        meaning = {"version": search.VERSION, "numbering": search.numbering, "formulas": formulas}
        return search.state() | spent | meaning

    while search.steps - first < budget.steps and not search.has_ended:
        if budget.seconds:
            clock.set_aside(search.finishing_seconds(budget.seconds_per_formula))
        if clock.expired:
            break
        search.step(clock)
        if budget.on_progress:
            share = max((search.steps - first) / max(budget.steps, 1), clock.share)
            budget.on_progress(min(share, 1.0), search.progress)
        if on_step and not clock.expired:
            on_step(state)
    clock.set_aside(search.finishing_seconds(budget.seconds_per_formula) / 2)
    return state


def with_new_budget(state: State) -> State:
    """The state, for a fit that goes on from it as if none of the budget were used."""
    return {name: value for name, value in state.items() if name not in ("begun", "seconds")}


@dataclass(frozen=True)
class _OnWholeFormula(Constraint):
    """A constraint as the search inside a structure meets it."""

    constraint: Constraint
    structure: Structure
    whole: Dataset
    penalty: float

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        return self.constraint.accepts(self.structure.outer(expression), self.whole)


def _inside(structure: Structure, data: Dataset, settings: Settings) -> Settings:
    return replace(
        settings,
        starting_formulas=[structure.inner(each) for each in settings.starting_formulas],
        constraints=[
            _OnWholeFormula(each, structure, data, each.penalty) for each in settings.constraints
        ],
    )


def _whole(
    inner: Expression, structure: Structure, data: Dataset, settings: Settings
) -> Expression:
    given = settings.method.functions
    functions = None if given is None else get_primitives(given)
    return simplify(
        structure.outer(inner), data.positive_features, data.features, functions, thorough=True
    )


def _refitted(
    candidates: list[Scored], data: Dataset, settings: Settings
) -> tuple[list[Scored], Verdict]:
    """Under the fit's own objective, each as it is and with a free factor."""
    settings = replace(settings, objective=settings.objective.prepared_for(data))
    functions = get_primitives(settings.method.functions or FUNCTIONS)
    selection = ModelSelection(data, settings, functions)
    shapes = [each.expression for each in candidates if each.cost < np.inf]
    fitted = [selection.final.refit(each, _REFIT_STEPS).expression for each in shapes]
    fitted += [
        selection.simplify(selection.final.fit_with_factor(each, _REFIT_STEPS).expression)
        for each in shapes
    ]
    scored = [
        selection.assess(each) for each in fitted if len(each) <= (settings.max_size or np.inf)
    ]
    return scored, verdict_on(scored, settings.objective, data)


def _completed(
    candidates: list[Scored], structure: Structure, data: Dataset, settings: Settings
) -> list[Scored]:
    """With the structure's outer expression around each. Those past `max_size` are left out."""
    completed = [
        each._replace(expression=_whole(each.expression, structure, data, settings))
        for each in candidates
    ]
    return [each for each in completed if len(each.expression) <= (settings.max_size or np.inf)]
