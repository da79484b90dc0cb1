"""An epoch: the rounds that one island runs on a worker between two exchanges of formulas.

A worker keeps nothing from one epoch to the next, so any worker can run any epoch, and an epoch
that is run again gives the same result.
"""

import math
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from semgp.auto.search import AutoSearch
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import check_program, decode, encode
from semgp.expressions.primitives import ADD, MUL, Primitive, get_primitives
from semgp.fitting.checkpoints import State
from semgp.jit.threads import thread_count
from semgp.selection.choosing import FINAL_ROWS
from semgp.settings import Settings

_EMIGRANTS = 3
_EPOCH_SECONDS = 1.0  # long enough that rebuilding the search is a small part of it


@dataclass(frozen=True)
class Shared:
    """What every island needs, and each worker is sent once."""

    data: Dataset
    settings: Settings

    @classmethod
    def of(cls, data: Dataset, settings: Settings) -> "Shared":
        # Weights that undid the stratifying would hide a rare class from an island's own samples.
        strata = settings.objective.strata(data.y)
        sample = data.sample(FINAL_ROWS, settings.seed, strata, reweigh=False)
        # A worker does not know a user's primitive by its name.
        method = replace(settings.method, functions=get_primitives(settings.method.functions))
        return cls(sample, replace(settings, method=method))

    @cached_property
    def primitives(self) -> list[Primitive]:
        functions = *self.settings.method.functions, *self.settings.starting_functions
        return list(dict.fromkeys([ADD, MUL, *functions]))

    def encoded(self, formula: Expression) -> np.ndarray:
        """Formulas travel as programs, which hold none of the user's code."""
        return encode(formula, self.data.features, self.primitives)

    def decoded(self, program: np.ndarray) -> Expression:
        check_program(program, self.data.features, self.primitives)
        return decode(program, self.data.features, self.primitives)


class Epoch(NamedTuple):
    seed: int
    threads: int
    state: State  # empty in an island's first epoch
    immigrants: Sequence[np.ndarray]
    rounds: float  # at most
    seconds: float | None  # until the deadline


class Outcome(NamedTuple):
    """An island as its last epoch left it."""

    state: State
    emigrants: Sequence[np.ndarray] = ()  # its best formulas
    costs: Sequence[float] = ()  # theirs, on rows that are the same for every island
    is_exact: bool = False
    unexplained: float = math.inf
    progress: str = ""


def run_epoch(shared: Shared, message: bytes) -> tuple[int, Outcome]:
    """The number of rounds done, and what came of them. `message` is a pickled `Epoch`."""
    epoch: Epoch = pickle.loads(message)
    settings = replace(shared.settings, seed=epoch.seed, threads=thread_count(epoch.threads))
    with Clock(epoch.seconds) as clock:
        search, rounds = AutoSearch(shared.data, settings), 0
        if epoch.state:
            search.restore(epoch.state)
            search.adopt(list(map(shared.decoded, epoch.immigrants)))
        ends_at = clock.elapsed + _EPOCH_SECONDS
        while not rounds or (
            rounds < epoch.rounds
            and clock.elapsed < ends_at
            and not (search.has_ended or clock.expired)
        ):
            search.step(clock)
            rounds += 1
        state, is_exact = search.state(), search.has_ended
        allowed = (each for each in search.candidates(clock)[0] if each.cost < math.inf)
        best = sorted(allowed, key=lambda each: each.cost)[:_EMIGRANTS]
    programs, costs = [shared.encoded(x.expression) for x in best], [x.cost for x in best]
    unexplained = search.history["unexplained"][-1]
    return rounds, Outcome(state, programs, costs, is_exact, unexplained, search.progress)
