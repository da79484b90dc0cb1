"""The default search on a cluster: an island for each worker, beside the search on this machine.

The home search sends its best formula out, but takes none in until the end. It is therefore the
very search that the fit would run alone, and whatever befalls the cluster, its result remains.
"""

import math
import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np

from semgp.auto.method import Auto
from semgp.auto.search import AutoSearch
from semgp.cluster import Cluster, Job, Unavailable, connect
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.state import joined, programs_in
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression
from semgp.fitting.checkpoints import State
from semgp.fitting.epochs import Epoch, Outcome, Shared, run_epoch
from semgp.objectives.likelihoods import Objective
from semgp.selection.choosing import Scored, best_of
from semgp.selection.verdict import Verdict
from semgp.settings import Settings

_IMMIGRANTS, _FINALISTS = 2, 6  # from the islands: for each other in an epoch, and for the end
_WAIT_SECONDS = 0.05  # at a time, so that Ctrl-C and the deadline are noticed
_RETURN_SECONDS = 0.3  # for an island to score its formulas and send them home


@contextmanager
def cluster_for(address: str | None, settings: Settings) -> Iterator[Cluster | None]:
    """Connected, and with a worker. There is none without an address."""
    if address is None:
        yield None
        return
    if not isinstance(settings.method, Auto):
        raise SemgpError(
            f"a scheduler can be used only with the method 'auto'; to run {settings.method.name!r} "
            "with many seeds on a cluster, use a study"
        )
    if settings.template:
        raise SemgpError("a template cannot be used with a scheduler")
    with connect(address) as cluster:
        cluster.wait_for_a_worker()
        yield cluster


def has_islands(state: State) -> bool:
    return "islands" in state


@dataclass
class _Island:
    outcome: Outcome
    round: int  # the home search's round that it has kept up with
    worker: str | None = None  # None if it is not to run
    threads: int = 1


class IslandSearch:
    """Without a time limit, every island does each round in step, so timing changes no result.

    With one, the home search never waits, and a slow or compiling worker only contributes less.
    Without a cluster, it keeps what the islands of a stored state had found.
    """

    VERSION = AutoSearch.VERSION  # its state is the home search's, with more entries

    def __init__(
        self,
        cluster: Cluster | None,
        is_timed: bool,
        has_round_limit: bool,
        data: Dataset,
        settings: Settings,
    ) -> None:
        self._home, self._shared = AutoSearch(data, settings), Shared.of(data, settings)
        self._cluster, self._is_timed, self._has_round_limit = cluster, is_timed, has_round_limit
        self.objective: Objective = self._home.objective
        self._islands: list[_Island] = []
        self._job: Job | None = None  # made in the first round, and None once the scheduler is lost
        self._workers: set[str] = set()  # all that were ever given an island
        self._has_heard = False  # from any island
        self._home_state: State | None = None  # from before it took in the islands' formulas

    @property
    def steps(self) -> int:
        return self._home.steps

    @property
    def has_ended(self) -> bool:
        return self._home.has_ended or any(each.outcome.is_exact for each in self._islands)

    @property
    def history(self) -> dict[str, list[float]]:
        return self._home.history

    @property
    def numbering(self) -> list[list[str]]:
        return [*self._home.numbering, [each.name for each in self._shared.primitives]]

    @property
    def progress(self) -> str:
        own = self.history["unexplained"][-1], self._home.progress
        _, text = min([own, *((x.outcome.unexplained, x.outcome.progress) for x in self._islands)])
        return f"{text}, by the best of {1 + len(self._islands)} searches"

    def finishing_seconds(self, seconds_per_formula: float) -> float:
        return self._home.finishing_seconds(seconds_per_formula) + self._merging_seconds

    @property
    def _merging_seconds(self) -> float:
        """For polishing the islands' formulas, and choosing a second time."""
        return 2 * self._home.finishing_seconds(0.0)

    def step(self, clock: Clock) -> None:
        with self._surviving_the_scheduler():
            if self._cluster:
                self._give_islands_to_new_workers(self._cluster)
            self._start_epochs(self.steps + 1, clock)
        self._home.step(clock)
        if not self._home.has_ended:
            with self._surviving_the_scheduler():
                self._collect_what_is_ready()
                while not self._is_timed and self._job and self._job.running and not clock.expired:
                    self._collect(_WAIT_SECONDS)

    @contextmanager
    def _surviving_the_scheduler(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            self._cluster = self._job = None
            _warn(f"{error}, so the fit goes on without it")

    def _give_islands_to_new_workers(self, cluster: Cluster) -> None:
        """Each takes over an island whose worker has gone, or else begins one."""
        workers = cluster.workers()
        self._job = self._job or Job(cluster, run_epoch, self._shared)
        for worker in sorted(workers.keys() - self._workers):
            island = next((each for each in self._islands if each.worker not in workers), None)
            if island is None:
                self._islands.append(island := _Island(Outcome({}), self.steps))
            island.worker, island.threads = worker, workers[worker]
        self._workers.update(workers)

    def _start_epochs(self, last_round: int, clock: Clock) -> None:
        """On each island that is idle, and has the time and the rounds for one."""
        seconds = clock.seconds_left - _RETURN_SECONDS
        if self._job is None or seconds <= 0:
            return
        own = cache(self._best_home_programs)
        for place, island in enumerate(self._islands):
            rounds = last_round - island.round if self._has_round_limit else math.inf
            if island.worker and rounds > 0 and place not in self._job.running:
                epoch = Epoch(
                    int(np.random.default_rng([self._shared.settings.seed, place]).integers(2**31)),
                    island.threads,
                    island.outcome.state,
                    [*own(), *self._best_programs(_IMMIGRANTS, besides=island)],
                    rounds,
                    seconds if self._is_timed else None,
                )
                # As bytes, so that the scheduler needs no semgp to pass it on.
                self._job.start(place, pickle.dumps(epoch), island.worker)

    def _collect(self, seconds: float) -> bool:
        """Whether some epoch ended, within so long."""
        ended = self._job.collect(seconds) if self._job else []
        for place, result in ended:
            island, self._has_heard = self._islands[place], True
            if isinstance(result, Exception):
                island.worker = None
                _warn(f"a search on the cluster has stopped, and the fit goes on: {result}")
            else:
                rounds, island.outcome = result
                island.round += rounds
        return bool(ended)

    def _collect_what_is_ready(self) -> None:
        while self._collect(0.0):
            pass

    def _best_home_programs(self) -> list[np.ndarray]:
        return list(map(self._shared.encoded, self._home.formulas()[:1])) if self.steps else []

    def _best_programs(self, count: int, besides: _Island | None = None) -> list[np.ndarray]:
        outcomes = [each.outcome for each in self._islands if each is not besides]
        pairs = [pair for x in outcomes for pair in zip(x.costs, x.emigrants, strict=True)]
        pairs.sort(key=lambda pair: pair[0])
        return list({program.tobytes(): program for _, program in pairs}.values())[:count]

    def _finalists(self) -> list[Expression]:
        return list(map(self._shared.decoded, self._best_programs(_FINALISTS)))

    def formulas(self) -> list[Expression]:
        return [*self._finalists(), *self._home.formulas()]

    def candidates(self, clock: Clock) -> tuple[list[Scored], Verdict]:
        """The home search's own, unless the islands' formulas lead to a better choice."""
        alone, self.objective = self._home.candidates(clock), self._home.objective
        if self._home.has_ended:
            return alone
        with self._surviving_the_scheduler():
            self._catch_up(clock)
        if not (finalists := self._finalists()):
            return alone
        self._home_state = self._home.state()
        self._home.adopt(finalists)
        merged = self._home.candidates(clock)
        return min(alone, merged, key=lambda each: best_of(each[0]).cost)

    def _catch_up(self, clock: Clock) -> None:
        """Wait for the islands that are behind, while there is time."""
        self._collect_what_is_ready()
        while self._job and not self.has_ended and clock.seconds_left > self._merging_seconds:
            self._start_epochs(self.steps, clock)
            if not self._job.running:
                break
            self._collect(_WAIT_SECONDS)
        if self._job and not (self._has_heard or clock.interrupted):
            _warn(
                "no worker finished a round within max_time, so the cluster added nothing; a "
                "worker compiles for a while on its first fit"
            )

    def state(self) -> State:
        state = (self._home_state or self._home.state()) | {"islands": len(self._islands)}
        for place, island in enumerate(self._islands):
            outcome = island.outcome
            state |= {f"island {place} search {k}": v for k, v in outcome.state.items()}
            state |= joined(f"island {place} ", list(outcome.emigrants))
            state[f"island {place} costs"] = np.array(outcome.costs)
            state[f"island {place} is exact"] = outcome.is_exact
        return state

    def restore(self, state: State) -> None:
        self._home.restore(state)
        for place in range(state.get("islands", 0)):
            own, prefix = f"island {place} ", f"island {place} search "
            outcome = Outcome(
                {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)},
                programs_in(state, own),
                state[f"{own}costs"].tolist(),
                state[f"{own}is exact"],
            )
            self._islands.append(_Island(outcome, self.steps))
        self._finalists()  # so that a damaged program is reported now


def _warn(text: str) -> None:
    warnings.warn(text, RuntimeWarning, stacklevel=2)
