"""What an operator receives, what it must return, and the calls it can make."""

from typing import Annotated, Any

import numpy as np
from numba import types

from semgp.evaluation.population import OUTPUTS, Behaviour, Population, Scorer, Workspace
from semgp.expressions.nodes import PROGRAM, is_tree, measure_depth
from semgp.jit.compile import inlined, inner, noinline
from semgp.jit.memory import start_of
from semgp.jit.plugins import Bound, Kind, blame, invoke
from semgp.jit.structs import Doubles, Ints, Singles, Struct

DIFFERENCE = Kind("difference", "True or False", types.boolean, a=OUTPUTS, b=OUTPUTS)

# After this many children past the limits, the parents are copied instead.
_REDRAWS = 200


class Run(Struct):
    """One thread's view of a search."""

    population: Population
    terminals: Ints
    functions: Ints
    arities: Ints
    constant_rate: float  # the share of new leaves that are constants
    constants: Doubles
    max_depth: int
    max_size: int
    widest: int  # the most arguments that a function has
    cases: int  # the length of a program's semantics
    stream: int
    generation: int  # the one being made; the first population is generation 0
    child: int  # the one being made, from 0; in a crossover, the first of the two
    slot: int  # where it will be in the population's arrays
    # Counters. Nodes are counted as the 2013 paper does, whatever the cache saved.
    nodes_evaluated: int
    evaluations: int
    crossovers: int
    extra_trials: int
    mate_choices: int
    unchecked_mates: int
    failed_redraws: int  # operations that ended as copies of the parents
    workspace: Workspace
    score: Scorer
    behave: Behaviour
    different: Annotated[Bound, DIFFERENCE]
    scratch: Ints
    # Room for the programs and outputs that one mating tries, and how much of it is left. An array
    # of its own would cost more in reference counts than the crossover that fills it.
    spare_nodes: Ints
    spare_outputs: Singles
    nodes_left: int
    outputs_left: int
    # Whether some operator is a user's, or some member is too deep, so that nothing can be assumed.
    checking: bool
    # The address of the first of two children whose crossover has checked them, and its finding.
    checked: int
    do_checked_fit: bool


_RUN = Run._numba_type_
_PAIR = types.UniTuple(PROGRAM, 2)
INITIALISER = Kind("initialiser", "a program", PROGRAM, run=_RUN, slot=types.int64)
SELECTION = Kind("selection", "a member's index", types.int64, run=_RUN, mate=types.int64)
CROSSOVER = Kind("crossover", "two programs", _PAIR, run=_RUN, mother=PROGRAM, father=PROGRAM)
MUTATION = Kind("mutation", "a program", PROGRAM, run=_RUN, parent=PROGRAM)

initialiser, selection = INITIALISER.define, SELECTION.define
crossover, mutation, difference = CROSSOVER.define, MUTATION.define, DIFFERENCE.define


@inner
def semantics_of(run: Any, program: np.ndarray) -> np.ndarray:
    """The outputs of any program or subtree, as a new float32 array. It counts as evaluated."""
    if len(program) > run.max_size or not is_sound(run, program):
        raise ValueError("semantics_of needs a whole tree within the size limit")
    count_evaluation(run, len(program))
    return outputs_of(run, program)


@inlined
def count_evaluation(run: Any, nodes: int) -> None:
    """For a program that is looked at, but that the engine will not score."""
    run.evaluations += 1
    run.nodes_evaluated += nodes


@inner
def outputs_of(run: Any, program: np.ndarray) -> np.ndarray:
    """`semantics_of` for a program that is known to be sound, and that the caller counts."""
    run.outputs_left -= (run.cases + 15) & -16  # whole cache lines
    start = run.outputs_left
    has_room = start >= 0
    outputs = (
        run.spare_outputs[start : start + run.cases]
        if has_room
        else np.empty(run.cases, np.float32)
    )
    invoke(run.behave, run.workspace, program, outputs)
    return outputs


@inlined
def blank_program(run: Any, size: int) -> np.ndarray:
    """An array that lasts until the end of the mating."""
    run.nodes_left -= size
    start = run.nodes_left
    return run.spare_nodes[start : start + size] if start >= 0 else np.empty(size, np.int64)


@inlined
def differ(run: Any, a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two semantics are different, by the method's rule."""
    return invoke(run.different, a, b)


@inlined
def is_sound(run: Any, program: np.ndarray) -> bool:
    return is_tree(program, run.arities, len(run.terminals))


@noinline
def fits(run: Any, maker: Any, program: np.ndarray) -> bool:
    """Whether a new program is within the limits. One that is no program is `maker`'s fault."""
    if len(program) > run.max_size:
        return False
    depth = measure_depth(program, run.scratch)
    if depth < 0 or (run.checking and not is_sound(run, program)):
        blame(maker)
        raise ValueError("it returned nodes that are not one whole tree of this problem")
    return depth <= run.max_depth


@inlined
def _lent(run: Any, parent: np.ndarray) -> np.ndarray:
    """A user's operator gets a copy, so that it may change it in place."""
    return parent.copy() if run.checking else parent


@inner
def cross(run: Any, operator: Any, mother: np.ndarray, father: np.ndarray) -> Any:
    """Apply a crossover until both children are within the limits."""
    for _ in range(_REDRAWS):
        run.checked = 0
        first, second = invoke(operator, run, _lent(run, mother), _lent(run, father))
        if start_of(first) == run.checked:
            if run.do_checked_fit:
                return first, second
        elif fits(run, operator, first) and fits(run, operator, second):
            return first, second
    run.failed_redraws += 1
    return mother, father


@inner
def mutate(run: Any, operator: Any, parent: np.ndarray) -> np.ndarray:
    """Apply a mutation until the child is within the limits."""
    for _ in range(_REDRAWS):
        child = invoke(operator, run, _lent(run, parent))
        if fits(run, operator, child):
            return child
    run.failed_redraws += 1
    return parent
