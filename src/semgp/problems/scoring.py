"""Scoring given programs on a problem, outside a search."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from semgp.evaluation.population import Population, Scorer, build_population
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import kernel
from semgp.jit.plugins import Bound, invoke
from semgp.jit.structs import Struct

if TYPE_CHECKING:
    from semgp.problems.base import Problem


class _Job(Struct):
    scorer: Scorer


@kernel
def _score(job: Any, workspace: Any, population: Any, slots: np.ndarray) -> None:
    invoke(job.scorer, workspace, population, slots)


def score_programs(
    problem: "Problem",
    programs: Sequence[np.ndarray],
    primitives: Sequence[Primitive],
    with_cases: bool = True,
) -> Population:
    """`with_cases` keeps their semantics and errors too."""
    longest = max(map(len, programs))
    members = build_population(
        len(programs),
        longest,
        problem.cases * with_cases,
        problem.error_cases * with_cases,
        problem.objectives,
    )
    for slot, program in enumerate(programs):
        members.nodes[slot, : len(program)], members.sizes[slot] = program, len(program)
    members.count, job = len(programs), _Job(scorer=Bound(problem.operators()[0]))
    with problem.passing_errors():
        _score(job, problem.workspace(primitives, longest, 0), members, np.arange(len(programs)))
    return members
