"""Running a search within its budget, with progress and resuming, and choosing from its finds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any, Literal, Protocol

import numpy as np

from semgp.auto.method import Auto
from semgp.auto.search import AutoSearch
from semgp.cluster import Cluster
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock, check_max_time
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression, features_of
from semgp.expressions.parsing import parse
from semgp.expressions.printing import to_text
from semgp.fitting import structured
from semgp.fitting.checkpoints import Checkpoint, State, UnusableCheckpoint
from semgp.fitting.finishing import clamped, lacking, with_kept_formulas, with_required_columns
from semgp.fitting.first_checkpoints import migrate
from semgp.fitting.islands import IslandSearch, has_islands
from semgp.geometric.method import Geometric
from semgp.methods.geometric_search import GeometricTableSearch
from semgp.methods.tree_search import TreeSearch
from semgp.objectives.likelihoods import Objective
from semgp.selection.choosing import ModelSelection, Scored, choose
from semgp.selection.levels import with_level_tables, with_tables_refitted
from semgp.selection.verdict import Verdict, describe_outliers
from semgp.settings import Settings
from semgp.templates.fitting import fit_template
from semgp.templates.unknowns import UnknownSearch

Progress = Callable[[float, str], None]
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
    cluster: Cluster | None = None  # whose workers search too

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
    starts: tuple[int, ...] = ()  # the rows that are the user's own formulas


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
    kind = next((x for key, x in _SEARCHES.items() if isinstance(settings.method, key)), TreeSearch)
    kind = UnknownSearch if settings.template and settings.template.calls else kind
    _check_starting_formulas(data, settings, kind.size_limit(settings))
    settings.objective.check_target(data.y)
    state = state or {}
    with Clock(budget.seconds, state.get("seconds", 0.0)) as clock:
        structure = structured.structure_for(data, settings)
        inner = structure.data if structure else data
        own = structured.inside(structure, data, settings) if structure else settings
        objective = (structure and structure.surrogate) or settings.objective
        objective = objective.for_templates() if settings.template else objective
        own = replace(own, objective=objective.prepared_for(inner), max_size=_room(own))
        if state and "version" not in state:
            state = migrate(state, inner, own)
        indicated: list[str] = []
        if kind is AutoSearch and not settings.template:
            inner, indicated = _with_tables(inner, own, state)
        if settings.template and not settings.template.calls:
            (candidates, verdict), found = fit_template(inner, own, clock), Found([])
        elif not settings.template and (not inner.features or np.ptp(inner.y) == 0):
            candidates, found = ModelSelection(inner, own, ()).assess_all([]), Found([])
            verdict = Verdict(own.objective)
        else:
            build = kind
            if budget.cluster or has_islands(state):
                is_timed, has_round_limit = budget.seconds is not None, budget.steps < math.inf
                build = partial(IslandSearch, budget.cluster, is_timed, has_round_limit)
            search, state = _begin(build, kind.VERSION, inner, own, state)
            built = _advance(search, budget, clock, state.get("begun"), indicated, on_step)
            candidates, verdict = search.candidates(clock)
            found = Found([], 0, search.objective.trade_off, False, built, search.history)
        if not settings.template and any(each.cost < np.inf for each in candidates):
            candidates = with_tables_refitted(candidates, verdict, inner, own, clock)
            candidates = with_required_columns(candidates, verdict, inner, own)
        if structure:
            candidates, verdict = structured.outside(structure, candidates, verdict, data, settings)
        return _chosen_from(
            candidates, verdict, replace(found, interrupted=clock.interrupted), data, settings
        )


def _room(settings: Settings) -> int | None:
    """The nodes that are left for the search, beside those that keep it within the bounds."""
    clamps = 2 * sum(map(math.isfinite, settings.bounds))
    return settings.max_size and max(1, settings.max_size - clamps)


def _chosen_from(
    candidates: list[Scored], verdict: Verdict, found: Found, data: Dataset, settings: Settings
) -> Found:
    candidates, verdict = clamped(candidates, verdict, data, settings.bounds)
    if settings.required_columns:
        most = settings.max_size or math.inf
        candidates = [
            x
            for x in candidates
            if not lacking(x.expression, settings) and len(x.expression) <= most
        ]
        verdict = replace(
            verdict, rivals=tuple(x for x in verdict.rivals if not lacking(x, settings))
        )
    if not any(each.cost < np.inf for each in candidates):
        raise SemgpError("no formula was found that meets max_size and the constraints")
    front, chosen = choose(candidates)
    best = front[chosen]
    if verdict.outliers:
        remark = describe_outliers(verdict.outliers, data.covering([best]), best)
        verdict = replace(verdict, remarks=(*verdict.remarks, remark))
    front, kept = with_kept_formulas(front, verdict, data, settings)
    starts = tuple(sorted(set(map(front.index, kept))))
    return replace(found, front=front, chosen=front.index(best), verdict=verdict, starts=starts)


def _check_starting_formulas(data: Dataset, settings: Settings, limit: int | None) -> None:
    for start in settings.starting_formulas:
        if limit is not None and len(start) > limit:
            raise SemgpError(f"a starting formula has {len(start)} nodes, and max_size is {limit}")
        for feature in set(features_of(start)) - set(data.features):
            raise SemgpError(f"a starting formula uses {feature.column!r}, which is no predictor")


def _with_tables(data: Dataset, settings: Settings, state: State) -> tuple[Dataset, list[str]]:
    """With tables of effects, and the columns that keep their indicators for the state's sake.

    Those are the columns whose indicators stand in the formulas of another version's state. Later
    states name them, since their programs number the features accordingly.
    """
    indicated = state.get("indicated", [])
    tabled = with_level_tables(data, settings, indicated)
    if not state or state["version"] == AutoSearch.VERSION:
        return tabled, indicated
    used = {each for text in state["formulas"] for each in features_of(parse(text))}
    if lost := used & (set(data.features) - set(tabled.features)):
        indicated = sorted({*indicated, *(each.column for each in lost)})
        tabled = with_level_tables(data, settings, indicated)
    return tabled, indicated


def _begin(
    build: Callable[[Dataset, Settings], TableSearch],
    version: int,
    data: Dataset,
    settings: Settings,
    state: State,
) -> tuple[TableSearch, State]:
    """A search, and the state that it goes on from.

    If the state is from another version of the search, or its programs number their primitives in
    another way, only its formulas carry over.
    """
    if not state:
        return build(data, settings), state
    if state["version"] == version:
        search = build(data, settings)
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
    starts = [each for each in starts if set(features_of(each)) <= set(data.features)]
    return build(data, replace(settings, starting_formulas=starts)), {}


def _advance(
    search: TableSearch,
    budget: Budget,
    clock: Clock,
    begun: int | None,
    indicated: list[str],
    on_step: Callable[[Callable[[], State]], None] | None,
) -> Callable[[], State]:
    """Step until the budget, counted from step `begun`, is used. Returns the state's builder."""
    first = max(0, search.steps) if begun is None else begun

    def state() -> State:
        formulas = [to_text(each) for each in search.formulas()]
        spent = {"begun": first, "seconds": clock.elapsed}
        meaning = {"version": search.VERSION, "numbering": search.numbering, "formulas": formulas}
        return search.state() | spent | meaning | {"indicated": indicated}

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
