"""The population, and the contract by which a problem scores its members."""

from typing import Annotated, Any

import numpy as np
from numba import types

from semgp.evaluation.machine import Machine
from semgp.evaluation.schedule import Scheduler
from semgp.expressions.nodes import PROGRAM
from semgp.jit.compile import inlined, inner
from semgp.jit.memory import aligned, copy_bytes, start_of, to_bits
from semgp.jit.plugins import Bound, Kind
from semgp.jit.structs import DoubleRows, Doubles, IntRows, Ints, SingleRows, Struct

OUTPUTS = types.float32[::1]
MAX_OBJECTIVES = 64


class Population(Struct):
    """One row per slot. The first `count` are the members; children are bred into the rest."""

    count: int
    nodes: IntRows
    sizes: Ints
    loss: Doubles  # lower is better; infinite where the program is undefined on some case
    objectives: DoubleRows  # two or more per member, all minimised
    fitness: Doubles  # what tournaments compare: the loss, or the survival rule's score
    scaling: DoubleRows  # (slope, intercept) applied to the program's output
    semantics: SingleRows  # outputs per case; has no columns unless an operator needs them
    errors: SingleRows  # loss per case; likewise
    keys: Ints  # hashes of the programs
    signatures: Ints  # hashes of the outputs
    state: DoubleRows  # the method's own numbers, which a child inherits
    parents_of: IntRows  # a child's two parents, its own first; -1 for none
    on_front: Ints  # 1 or 0 if the survival rule has said so, and else -1


class Workspace(Struct):
    """What one thread needs for scoring."""

    machine: Machine
    scheduler: Scheduler  # of a problem that is a table
    scratch: IntRows  # four vectors of the machine's length
    extra: int  # a struct of the problem's own, for its operators to open with a `viewer`


SCORE = Kind(
    "scorer",
    "nothing",
    types.void,
    workspace=Workspace._numba_type_,
    population=Population._numba_type_,
    slots=types.int64[::1],
)
BEHAVE = Kind(
    "behaviour",
    "nothing",
    types.void,
    workspace=Workspace._numba_type_,
    program=PROGRAM,
    outputs=OUTPUTS,
)
Scorer = Annotated[Bound, SCORE]
Behaviour = Annotated[Bound, BEHAVE]


def build_population(
    slots: int,
    longest: int,
    cases: int = 0,
    error_cases: int = 0,
    objectives: int = 2,
    state: int = 0,
) -> Population:
    return Population(
        nodes=np.empty((slots, longest), np.int64),
        sizes=np.zeros(slots, np.int64),
        loss=np.full(slots, np.inf),
        objectives=np.full((slots, objectives), np.inf),
        fitness=np.full(slots, np.inf),
        scaling=np.tile([1.0, 0.0], (slots, 1)),
        semantics=aligned((slots, cases), np.float32),
        errors=aligned((slots, error_cases), np.float32),
        keys=np.zeros(slots, np.int64),
        signatures=np.zeros(slots, np.int64),
        state=np.zeros((slots, state)),
        parents_of=np.full((slots, 2), -1),
        on_front=np.full(slots, -1),
    )


def population_like(members: Population) -> Population:
    """With room for its members, but not for their children."""
    rows = members.nodes, members.semantics, members.errors, members.objectives, members.state
    return build_population(members.count, *(each.shape[1] for each in rows))


@inlined
def program_of(population: Any, slot: int) -> np.ndarray:
    if not 0 <= slot < len(population.sizes):
        raise IndexError("there is no such member")
    return population.nodes[slot][: population.sizes[slot]]


@inlined
def put_program(population: Any, slot: int, program: np.ndarray) -> None:
    copy_bytes(start_of(population.nodes[slot]), start_of(program), 8 * len(program))
    population.sizes[slot] = len(program)


@inner
def copy_scores(target: Any, to: int, population: Any, source: int) -> None:
    target.loss[to], target.fitness[to] = population.loss[source], population.fitness[source]
    target.keys[to], target.signatures[to] = population.keys[source], population.signatures[source]
    for column in range(target.objectives.shape[1]):
        target.objectives[to, column] = population.objectives[source, column]
    for column in range(2):
        target.scaling[to, column] = population.scaling[source, column]
    for own, rows in ((target.semantics, population.semantics), (target.errors, population.errors)):
        copy_bytes(start_of(own[to]), start_of(rows[source]), 4 * rows.shape[1])


@inlined
def copy_state(target: Any, to: int, population: Any, source: int) -> None:
    for column in range(target.state.shape[1]):
        target.state[to, column] = population.state[source, column]


@inner
def copy_member(target: Any, to: int, population: Any, source: int) -> None:
    put_program(target, to, program_of(population, source))
    copy_scores(target, to, population, source)
    copy_state(target, to, population, source)
    target.on_front[to] = population.on_front[source]


@inner
def set_scores(population: Any, slot: int, loss: float, first: float, second: float) -> None:
    """Store a loss and two objectives. An undefined program ranks last on all of them."""
    defined = abs(loss) < np.inf
    population.loss[slot] = population.fitness[slot] = loss if defined else np.inf
    population.objectives[slot, 0] = first if defined else np.inf
    population.objectives[slot, 1] = second if defined else np.inf


@inner
def set_objectives(population: Any, slot: int, loss: float, objectives: Any) -> None:
    """`set_scores` for any number of objectives."""
    is_defined, count = abs(loss) < np.inf, population.objectives.shape[1]
    for column in range(count):
        is_defined &= objectives[column] == objectives[column]
    population.loss[slot] = population.fitness[slot] = loss if is_defined else np.inf
    for column in range(count):
        population.objectives[slot, column] = objectives[column] if is_defined else np.inf


@inner
def store_row(row: np.ndarray, values: Any) -> None:
    for case in range(len(row)):
        row[case] = values[case]


@inner
def record_outputs(population: Any, slot: int, outputs: Any, count: int) -> None:
    signature, salt = np.uint32(0), np.uint32(1)
    for case in range(count):
        bits = np.uint32(to_bits(np.float32(outputs[case]) + np.float32(0.0)))  # -0 becomes 0
        salt = np.uint32(np.uint32(case) * np.uint32(0x9E3779B1))
        mixed = np.uint32(np.uint32(bits ^ salt) * np.uint32(0x85EBCA6B))
        signature = np.uint32(signature + np.uint32(mixed ^ (mixed >> np.uint32(15))))
    population.signatures[slot] = signature
    store_row(population.semantics[slot], outputs)
