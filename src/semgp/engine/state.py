"""A search between two generations, as plain arrays and numbers that it can go on from."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from semgp.engine.breeding import take_census
from semgp.engine.budget import Clock, Pacer
from semgp.engine.evolution import COUNTERS
from semgp.engine.search import Search
from semgp.expressions.nodes import check_program
from semgp.jit.plugins import Bound

_NUMBERS = "generation", "best_loss", "loss_to_beat", "last_gain_at"


def joined(prefix: str, programs: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Programs as two entries of a state, which `programs_in` reads back."""
    return {
        f"{prefix}nodes": np.concatenate([np.empty(0, np.int64), *programs]),
        f"{prefix}sizes": np.array([len(each) for each in programs], np.int64),
    }


def programs_in(state: dict[str, Any], prefix: str) -> list[np.ndarray]:
    return np.split(state[f"{prefix}nodes"], np.cumsum(state[f"{prefix}sizes"]))[:-1]


def _prepared_arrays(search: Search) -> Iterator[tuple[str, Bound, str]]:
    """What operators have built or gathered on the way, such as a library of trees."""
    for place, each in enumerate(search.operators):
        for option, value in each.options.items() if each.operator.prepare else ():
            if isinstance(value, np.ndarray):
                yield f"operator {place} {option}", each, option


def state_of(search: Search) -> dict[str, Any]:
    members, count = search.population, search.population.count
    # Not `joined`, whose loop over a large population would slow every fit.
    sizes = members.sizes[:count].copy()
    longest = sizes.max()
    return {
        "nodes": members.nodes[:count, :longest][np.arange(longest) < sizes[:, None]],
        "sizes": sizes,
        "loss": members.loss[:count].copy(),
        "fitness": members.fitness[:count].copy(),
        "member state": members.state[:count].copy(),
        **{name: each.options[option].copy() for name, each, option in _prepared_arrays(search)},
        "keys": members.keys.copy(),  # of the last children too
        "best_program": search.best_program,
        "numbers": np.array([*(getattr(search, name) for name in _NUMBERS), *search.best_scaling]),
        "counters": np.array([search.count(name) for name in COUNTERS]),
        **{f"history {name}": np.array(values) for name, values in search.history.items()},
    }


def restore(search: Search, state: dict[str, Any]) -> None:
    """The programs are scored again, so the rows may have changed since the state was taken."""
    members, size = search.population, search.method.population_size
    programs = programs_in(state, "")
    for program in (*programs, state["best_program"]):
        check_program(program, search.problem.features, search.primitives)
    search.plant(programs)
    generation, best_loss, loss_to_beat, last_gain_at, *scaling = state["numbers"].tolist()
    search.history = {k[8:]: v.tolist() for k, v in state.items() if k.startswith("history ")}
    search.fill(Pacer(Clock(), len(search.runs)))
    search.generation = int(generation)
    if "member state" in state:
        members.state[: len(programs)] = state["member state"]
    if is_same := np.array_equal(members.loss[:size], state["loss"]):
        members.fitness[:size], members.keys[size:] = (
            state["fitness"],
            state.get("keys", members.keys)[size:],
        )
        search.best_loss, search.best_program = best_loss, state["best_program"]
        search.best_scaling = tuple(scaling)
        search.loss_to_beat, search.last_gain_at = loss_to_beat, int(last_gain_at)
    else:
        search.last_gain_at = int(state["counters"][COUNTERS.index("evaluations")])
    search.note_best(take_census(members, search.breeder.seen)[0])
    for name, operator, option in _prepared_arrays(search):
        if name in state and is_same:
            operator.update({option: state[name].copy()})
    search.set_counts(state["counters"].tolist())
