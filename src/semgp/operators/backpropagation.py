"""The random desired operator (RDO): work out what a subtree should output, then look it up."""

import math
from itertools import islice, product
from typing import Any

import numpy as np

from semgp.errors import SemgpError
from semgp.expressions.nodes import arity, constant, index_of, splice, subtree, subtree_start
from semgp.expressions.primitives import BUILT_IN
from semgp.jit.compile import inner, summing
from semgp.jit.random import random_index
from semgp.operators.interface import count_evaluation, mutation, outputs_of
from semgp.problems.gates import truth_table

_ADD, _SUB, _MUL, _DIV, _NEG, _EXP, _LOG, _ABS_LOG, _SQRT, _SQUARE, _SIN, _COS = range(1, 13)
_RULES = {"add": _ADD, "sub": _SUB, "mul": _MUL, "div": _DIV, "pdiv": _DIV, "pdiv1": _DIV}
_RULES |= {"neg": _NEG, "exp": _EXP, "log": _LOG, "plog": _ABS_LOG, "sqrt": _SQRT}
_RULES |= {"square": _SQUARE, "sin": _SIN, "cos": _COS}
_GATE = 256  # plus the gate's truth table, one bit per combination of inputs


def rule_for(primitive: Any, boolean: bool = False) -> int:
    """What `invert` knows it by; 0 if it cannot be inverted."""
    if not boolean:
        return _RULES.get(primitive.name, 0) * (primitive in BUILT_IN.values())
    return _GATE + truth_table(primitive)


def _build_library(search: Any, options: Any) -> dict[str, Any]:
    """The smallest trees with distinct, finite semantics, found by enumeration."""
    if len(options["outputs"]):
        return {}
    problem, run, wanted = search.problem, search.runs[0], options["library_size"]
    if problem.targets is None:
        raise SemgpError(f"rdo needs a target for each case, and {problem.name!r} has none")
    by_size: dict[int, list[tuple[int, ...]]] = {}
    found: dict[bytes, tuple[int, ...]] = {}

    def candidates(size: int) -> Any:
        yield from ((node,) for node in run.terminals.tolist() if size == 1)
        for node, primitive in zip(run.functions.tolist(), search.primitives, strict=True):
            for sizes in product(range(1, size), repeat=primitive.arity):
                if sum(sizes) == size - 1:
                    parts = product(*(by_size[each] for each in sizes))
                    yield from ((*sum(each, ()), node) for each in parts)

    for size in range(1, min(run.max_size, 15) + 1):
        by_size[size] = []
        for tree in islice(candidates(size), 50 * wanted):
            if len(found) == wanted:
                break
            run.evaluations, run.nodes_evaluated = run.evaluations + 1, run.nodes_evaluated + size
            outputs = outputs_of(run, np.array(tree)) + np.float32(0)
            if np.isfinite(outputs).all() and found.setdefault(outputs.tobytes(), tree) is tree:
                by_size[size].append(tree)
    return {
        "outputs": np.frombuffer(b"".join(found), np.float32).reshape(len(found), -1).copy(),
        "nodes": np.concatenate(list(found.values())),
        "bounds": np.cumsum([0, *map(len, found.values())]),
        "rules": np.array([rule_for(each, problem.discrete) for each in search.primitives]),
        "targets": problem.targets[: run.cases].copy(),
        "scaled": problem.scaled,
    }


@inner
def _nearest_angle(first: float, second: float, now: float) -> float:
    first += 2 * math.pi * np.rint((now - first) / (2 * math.pi))
    second += 2 * math.pi * np.rint((now - second) / (2 * math.pi))
    return first if abs(first - now) <= abs(second - now) else second


@inner
def invert(rule: int, wanted: float, arguments: Any, which: int) -> float:
    """What argument `which` should be, nearest its present value; NaN if any or none will do."""
    now, other = arguments[which], arguments[1 - which] if which < 2 else 0.0
    if rule >= _GATE:
        row = 0
        for place in range(len(arguments)):
            row |= int(arguments[place]) << place
        low, high = rule >> (row & ~(1 << which)) & 1, rule >> (row | 1 << which) & 1
        return np.nan if low == high or wanted != wanted else 1.0 * (high == wanted)
    if rule == _ADD:
        return wanted - other
    if rule == _SUB:
        return other - wanted if which else wanted + other
    if rule == _MUL:
        return wanted / other
    if rule == _DIV:
        return other / wanted if which else wanted * other
    if rule == _NEG:
        return -wanted
    if rule == _EXP:
        return math.log(wanted)
    if rule == _LOG or rule == _ABS_LOG:
        return math.copysign(math.exp(wanted), now if rule == _ABS_LOG else 1.0)
    if rule == _SQRT:
        return wanted * wanted if wanted >= 0 else np.nan
    if rule == _SQUARE:
        return math.copysign(math.sqrt(wanted), now)
    if rule == _SIN:
        return _nearest_angle(math.asin(wanted), math.pi - math.asin(wanted), now)
    return _nearest_angle(math.acos(wanted), -math.acos(wanted), now)


@inner
def backpropagate(run: Any, program: Any, goal: int, rules: Any, desired: Any) -> int:
    """Carry `desired` from the root towards node `goal`; returns how far it could be inverted."""
    place = len(program) - 1
    while place != goal and rules[index_of(program[place])]:
        arguments = np.zeros((run.cases, 3))
        child, which, below = place - 1, 0, place
        for argument in range(arity(program[place]) - 1, -1, -1):
            outputs = outputs_of(run, subtree(program, child))
            for case in range(run.cases):
                arguments[case, argument] = outputs[case]
            if subtree_start(program, child) <= goal <= child:
                which, below = argument, child
            child = subtree_start(program, child) - 1
        rule = rules[index_of(program[place])]
        for case in range(run.cases):
            value = np.float32(invert(rule, np.float64(desired[case]), arguments[case], which))
            desired[case] = value if abs(value) < np.inf else np.nan
        place = below
    return place


@summing
def _distance(outputs: Any, desired: Any) -> Any:
    total = np.float32(0)
    for case in range(len(desired)):
        gap = abs(outputs[case] - desired[case])
        total += gap if gap == gap else np.float32(0)
    return total


@inner
def _undo_scaling(desired: Any, outputs: Any) -> None:
    """Bring the targets to the program's own scale."""
    centred, target_mean = outputs - outputs.mean(), desired.mean()
    slope = (centred * desired).sum() / (centred * centred).sum()
    for case in range(len(desired) if 0 < abs(slope) < np.inf else 0):
        desired[case] = (desired[case] - target_mean) / slope + (outputs[case] - centred[case])


_NO_INTS, _NO_FLOATS = np.empty(0, np.int64), np.empty(0, np.float32)
_NO_ROWS = np.empty((0, 0), np.float32)


@mutation(prepare=_build_library, limits={"library_size": (1, 100_000)})
def rdo(
    run: Any,
    parent: Any,
    library_size: int = 1000,
    outputs: Any = _NO_ROWS,
    nodes: Any = _NO_INTS,
    bounds: Any = _NO_INTS,
    rules: Any = _NO_INTS,
    targets: Any = _NO_FLOATS,
    scaled: bool = False,
) -> Any:
    """Replace a random subtree with the library tree, or constant, nearest its desired outputs."""
    desired = targets.copy()
    if scaled:
        _undo_scaling(desired, outputs_of(run, parent))
    place = backpropagate(run, parent, random_index(run, len(parent)), rules, desired)
    count_evaluation(run, len(parent))
    run.evaluations += len(outputs)
    run.nodes_evaluated += len(nodes)
    best, lowest = 0, np.inf
    for entry in range(len(outputs)):
        distance = _distance(outputs[entry], desired)
        if distance < lowest:
            best, lowest = entry, distance
    if run.constant_rate > 0:
        level = np.full(len(desired), np.float32(np.nanmean(desired)))
        if level[0] == level[0] and _distance(level, desired) < lowest:
            return splice(parent, place, np.full(1, constant(level[0])))
    return splice(parent, place, nodes[bounds[best] : bounds[best + 1]])
