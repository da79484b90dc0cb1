"""The breeding kernel, and the steady-state and generational steps over it."""

from typing import Annotated, Any

import numpy as np

from semgp.evaluation.population import (
    copy_member,
    copy_scores,
    copy_state,
    program_of,
    put_program,
)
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
    children: int  # of a mating
    last_evaluation: int  # after which a steady-state search takes no more children
    stop_below: float
    solved: bool
    # Program hash -> a member that had it, so that a child already seen is not scored again.
    seen: Ints


@inner
def choose_member(run: Any, operator: Any, mate: int) -> int:
    member = invoke(operator, run, mate)
    if not 0 <= member < run.population.count:
        blame(operator)
        raise IndexError("it returned an index outside the population")
    return member


@noinline
def _breed(run: Any, breeder: Any, child: int, slot: int) -> None:
    """Put the children of one mating in `slot` and, if there are two, in the next."""
    members, run.child, run.slot = run.population, child, slot
    run.nodes_left, run.outputs_left = len(run.spare_nodes), len(run.spare_outputs)
    first = choose_member(run, breeder.selection, -1)
    parents = first, choose_member(run, breeder.selection, first)
    pair = program_of(members, first), program_of(members, parents[1])
    is_crossed = random_unit(run) < breeder.crossover_rate
    for place in range(breeder.children):
        copy_state(members, slot + place, members, parents[place])
        members.parents_of[slot + place, 0] = parents[place]
        members.parents_of[slot + place, 1] = parents[1 - place] if is_crossed else -1
    if is_crossed:
        pair = cross(run, breeder.crossover, pair[0], pair[1])
        run.crossovers += 1
    for place in range(breeder.children):
        program, run.child, run.slot = pair[place], child + place, slot + place
        if random_unit(run) < (breeder.mutation_after_crossover if is_crossed else 1.0):
            program = mutate(run, breeder.mutation, program)
        put_program(members, slot + place, program)
    run.nodes_left = run.outputs_left = 0  # what is made outside a mating may be kept


@noinline
def _score(run: Any, breeder: Any, first: int, last: int) -> None:
    members, fresh, count = run.population, np.empty(last - first, np.int64), 0
    for slot in range(first, last):
        run.nodes_evaluated += members.sizes[slot]
        key = members.keys[slot] = hash_program(program_of(members, slot))
        twin = breeder.seen[key & (len(breeder.seen) - 1)]
        if twin < members.count and members.keys[twin] == key:
            copy_scores(members, slot, members, twin)
        else:
            fresh[count] = slot
            count += 1
    run.evaluations += last - first
    invoke(run.score, run.workspace, members, fresh[:count])


@noinline
def new_program(run: Any, breeder: Any, slot: int) -> np.ndarray:
    run.child = run.slot = slot
    for _ in range(1000):
        program = invoke(breeder.initialiser, run, slot)
        if fits(run, breeder.initialiser, program):
            return program
    blame(breeder.initialiser)
    raise ValueError("it made no program within the depth and size limits")


@kernel
def initialise(run: Any, breeder: Any, first: int, last: int) -> None:
    """Fill and score slots. One that already holds a program keeps it."""
    for slot in range(first, last):
        seed_stream(run, breeder.seed, breeder.generation, slot)
        run.population.parents_of[slot] = -1
        run.population.state[slot] = 0.0
        if run.population.sizes[slot] == 0:
            put_program(run.population, slot, new_program(run, breeder, slot))
    _score(run, breeder, first, last)


@kernel
def breed_children(run: Any, breeder: Any, first: int, last: int) -> None:
    """Breed and score matings `first` to `last`, into the slots after the parents."""
    size, each = breeder.size, breeder.children
    for mating in range(first, last):
        seed_stream(run, breeder.seed, breeder.generation, mating)
        _breed(run, breeder, each * mating, size + each * mating)
    _score(run, breeder, size + each * first, size + min(each * last, size))


@kernel
def breed_steadily(run: Any, breeder: Any, first: int, last: int) -> None:
    """Breed matings `first` to `last`, each child entering the population at once."""
    members, size, each = run.population, breeder.size, breeder.children
    for mating in range(first, last):
        if breeder.solved or run.evaluations + each > breeder.last_evaluation:
            return
        seed_stream(run, breeder.seed, breeder.generation, mating)
        _breed(run, breeder, each * mating, size)
        end = size + min(each, size - each * mating)
        if run.evaluations + end - size > breeder.last_evaluation:  # its trials used up the rest
            run.evaluations = breeder.last_evaluation
            return
        _score(run, breeder, size, end)
        for child in range(size, end):
            if not breeder.solved:  # or the second child might replace the solution
                loser = choose_member(run, breeder.replacement, -1)
                copy_member(members, loser, members, child)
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
            copy_member(members, slot, members, child)
            child += 1


@kernel
def gather_members(members: Any, spare: Any, rows: np.ndarray) -> None:
    """Put the program of `rows[slot]` in each slot, by way of a spare population."""
    for slot, row in enumerate(rows):
        if row != slot:
            copy_member(spare, slot, members, row)
    for slot, row in enumerate(rows):
        if row != slot:
            copy_member(members, slot, spare, slot)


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
