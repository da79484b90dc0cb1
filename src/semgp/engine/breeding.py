"""The breeding kernel, and the steady-state and generational steps over it."""

from typing import Annotated, Any

import numpy as np

from semgp.evaluation.population import copy_member, copy_scores, program_of, put_program
from semgp.expressions.nodes import hash_program
from semgp.jit.compile import inner, kernel, noinline
from semgp.jit.plugins import Bound, blame, invoke
from semgp.jit.random import random_unit, seed_stream
from semgp.jit.structs import Ints, Struct
from semgp.operators.interface import (
    CROSSOVER,
    INITIALISER,
    MUTATION,
    SELECTION,
    cross,
    fits,
    mutate,
)


class Breeder(Struct):
    initialiser: Annotated[Bound, INITIALISER]
    selection: Annotated[Bound, SELECTION]
    crossover: Annotated[Bound, CROSSOVER]
    mutation: Annotated[Bound, MUTATION]
    replacement: Annotated[Bound, SELECTION]
    crossover_rate: float
    mutation_after_crossover: float
    seed: int
    generation: int
    size: int
    stop_below: float
    solved: bool
    # Program hash -> a member that had it, so that a child already seen is not scored again.
    seen: Ints


@inner
def _choose(run: Any, operator: Any, mate: int) -> int:
    member = invoke(operator, run, mate)
    if not 0 <= member < run.population.count:
        blame(operator)
        raise IndexError("it returned an index outside the population")
    return member


@noinline
def _breed(run: Any, breeder: Any, slot: int) -> None:
    """Put two children in `slot` and the next."""
    members = run.population
    first = _choose(run, breeder.selection, -1)
    pair = program_of(members, first), program_of(members, _choose(run, breeder.selection, first))
    mutation_rate = 1.0
    if random_unit(run) < breeder.crossover_rate:
        pair = cross(run, breeder.crossover, pair[0], pair[1])
        mutation_rate = breeder.mutation_after_crossover
        run.crossovers += 1
    for place, child in enumerate(pair):
        if random_unit(run) < mutation_rate:
            child = mutate(run, breeder.mutation, child)
        put_program(members, slot + place, child)


@noinline
def _score(run: Any, breeder: Any, first: int, last: int) -> None:
    members, fresh, count = run.population, np.empty(last - first, np.int64), 0
    for slot in range(first, last):
        run.nodes_evaluated += members.sizes[slot]
        key = members.keys[slot] = hash_program(program_of(members, slot))
        twin = breeder.seen[key & (len(breeder.seen) - 1)]
        if twin < members.count and members.keys[twin] == key:
            copy_scores(members, slot, twin)
        else:
            fresh[count] = slot
            count += 1
    run.evaluations += last - first
    invoke(run.score, run.workspace, members, fresh[:count])


@kernel
def initialise(run: Any, breeder: Any, first: int, last: int) -> None:
    """Fill and score slots. One that already holds a program keeps it."""
    for slot in range(first, last):
        seed_stream(run, breeder.seed, breeder.generation, slot)
        attempts = 0
        while run.population.sizes[slot] == 0:
            program, attempts = invoke(breeder.initialiser, run, slot), attempts + 1
            if fits(run, breeder.initialiser, program):
                put_program(run.population, slot, program)
            elif attempts == 1000:
                blame(breeder.initialiser)
                raise ValueError("it made no program within the depth and size limits")
    _score(run, breeder, first, last)


@kernel
def breed_children(run: Any, breeder: Any, first: int, last: int) -> None:
    """Breed and score pairs `first` to `last`, into the slots after the parents."""
    size = breeder.size
    for pair in range(first, last):
        seed_stream(run, breeder.seed, breeder.generation, pair)
        _breed(run, breeder, size + 2 * pair)
    _score(run, breeder, size + 2 * first, size + min(2 * last, size))


@kernel
def breed_steadily(run: Any, breeder: Any, first: int, last: int) -> None:
    """Breed pairs `first` to `last`, each child entering the population at once."""
    members, size = run.population, breeder.size
    for pair in range(first, last):
        if breeder.solved:
            return
        seed_stream(run, breeder.seed, breeder.generation, pair)
        _breed(run, breeder, size)
        end = size + min(2, size - 2 * pair)
        _score(run, breeder, size, end)
        for child in range(size, end):
            if not breeder.solved:  # or the second child might replace the solution
                loser = _choose(run, breeder.replacement, -1)
                copy_member(members, loser, child)
                breeder.seen[members.keys[loser] & (len(breeder.seen) - 1)] = loser
                breeder.solved = members.loss[loser] < breeder.stop_below


@kernel
def keep_survivors(members: Any, survives: np.ndarray) -> None:
    """Move surviving children into the slots of the parents that died."""
    child = members.count
    for slot in range(members.count):
        if not survives[slot]:
            while not survives[child]:
                child += 1
            copy_member(members, slot, child)
            child += 1


@kernel
def take_census(members: Any, seen: np.ndarray) -> tuple[int, float, float]:
    """Index the members; return the best, the mean size and the share of distinct semantics."""
    mask = len(seen) - 1
    for place in range(len(seen)):
        seen[place] = members.count
    best = nodes = distinct = 0
    for slot in range(members.count):
        place = members.signatures[slot] & mask
        while seen[place] < slot and members.signatures[seen[place]] != members.signatures[slot]:
            place = (place + 1) & mask
        distinct += seen[place] > slot
        seen[place] = slot
        nodes += members.sizes[slot]
        if (members.loss[slot], members.sizes[slot]) < (members.loss[best], members.sizes[best]):
            best = slot
    for slot in range(members.count):
        seen[members.keys[slot] & mask] = slot
    return best, nodes / members.count, distinct / members.count
