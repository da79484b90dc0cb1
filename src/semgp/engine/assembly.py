"""Compiling a method and a problem into the structs that the kernels work on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semgp.engine.breeding import Breeder
from semgp.engine.method import Method
from semgp.errors import OperatorError, SemgpError
from semgp.evaluation.population import Population, build_population
from semgp.expressions.nodes import MAX_ARITY, symbol
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import is_ours
from semgp.jit.memory import aligned
from semgp.jit.plugins import Bound
from semgp.operators.differences import every_case, hamming
from semgp.operators.interface import Run
from semgp.operators.pool import needs_of
from semgp.problems.base import Problem

# More than this per thread falls out of the processor's cache, and is slower than recomputing.
_SUBTREE_BYTES = 8 * 2**20
_SPARE_WORDS = 2**15
_CONSTANT_RATE = 0.25  # the papers use no constants, but a formula for a table needs them
_MAX_PROGRAM_BYTES = 8 * 2**30


@dataclass(frozen=True)
class Assembly:
    population: Population
    breeder: Breeder
    runs: list[Run]  # one per thread
    operators: list[Bound]  # innermost first


def primitives_for(method: Method, problem: Problem) -> Sequence[Primitive]:
    return problem.functions if method.functions is None else problem.resolve(method.functions)


def longest_program(method: Method, primitives: Sequence[Primitive]) -> int:
    widest = max(each.arity for each in primitives)
    full_tree = sum(widest**level for level in range(min(method.max_depth, 10_000) + 1))
    longest = min(method.max_size, full_tree)
    if 16 * method.population_size * longest > _MAX_PROGRAM_BYTES:
        raise SemgpError(
            f"{method.population_size:,} programs of up to {longest:,} nodes need over 8 GiB; "
            "lower population_size or max_size"
        )
    return int(longest)


def assemble(method: Method, problem: Problem, seed: int, threads: int) -> Assembly:
    primitives, size = primitives_for(method, problem), method.population_size
    longest = longest_program(method, primitives)
    chosen = dict(method.used_operators())
    chosen.setdefault("difference", hamming if problem.discrete else every_case)
    chosen["score"], chosen["behave"] = problem.operators()
    needs = {need for each in chosen.values() for part in each.walk() for need in part.needs}
    needs.update(needs_of(method.survival))
    for part in (part for each in chosen.values() for part in each.walk()):
        for name in part.reads - needs:
            raise OperatorError(f"{part.title} reads {name}, so it must have needs=({name!r},)")
    if needs and not problem.cases:
        raise SemgpError(
            f"the method needs {min(needs)}, and problem {problem.name!r} has no cases"
        )
    bound = {role: Bound(each) for role, each in chosen.items()}
    operators = [part for each in bound.values() for part in each.walk()]

    # Three quarters of the memory may go to per-case rows, and the rest to subtree outputs.
    slots = size + 2 if method.survival is None else 2 * size + 1
    affordable = max(1, method.memory * 3 // 4 // (4 * slots * max(1, len(needs))))
    cases, error_cases = min(problem.cases, affordable), min(problem.error_cases, affordable)
    population = build_population(
        slots,
        longest,
        cases * ("semantics" in needs),
        error_cases * ("errors" in needs),
        problem.objectives,
        method.state_size,
    )
    subtree_bytes = min(_SUBTREE_BYTES, method.memory // 4 // threads, 4096 * 8 * problem.cases)
    usual = _CONSTANT_RATE * bool(problem.scaled)
    shared = {
        "population": population,
        "terminals": np.array([symbol(place) for place in range(len(problem.features))]),
        "functions": np.array([symbol(at, each.arity) for at, each in enumerate(primitives)]),
        "constant_rate": 0.0
        if problem.discrete
        else usual
        if method.constant_rate is None
        else method.constant_rate,
        "constants": np.array(method.constants, float),
        "max_depth": method.max_depth,
        "max_size": longest,
        "arities": np.array([each.arity for each in primitives]),
        "widest": max(each.arity for each in primitives),
        "cases": cases,
        "score": bound.pop("score"),
        "behave": bound.pop("behave"),
        "different": bound.pop("difference"),
        "checking": not all(is_ours(each.operator.function) for each in operators),
    }
    runs = [
        Run(
            workspace=problem.workspace(primitives, longest, subtree_bytes),
            scratch=np.empty(longest + MAX_ARITY + 1, np.int64),
            spare_nodes=np.empty(_SPARE_WORDS, np.int64),
            spare_outputs=aligned(2 * _SPARE_WORDS, np.float32),
            **shared,
        )
        for _ in range(threads)
    ]
    stops = method.stop_when_solved and problem.solved_below is not None
    breeder = Breeder(
        crossover_rate=method.crossover_rate,
        mutation_after_crossover=method.mutation_after_crossover,
        seed=seed % 2**63,
        size=size,
        children=method.children,
        last_evaluation=2**62,
        stop_below=problem.solved_below if stops else -np.inf,
        seen=np.full(4 << size.bit_length(), size),
        **bound,
    )
    return Assembly(population, breeder, runs, operators)
