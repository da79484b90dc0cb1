"""The default search's evolution of sums, run on a weak form."""

from collections.abc import Sequence

import numpy as np

from semgp.auto.grammars import with_functions
from semgp.auto.sums.problem import SumProblem, sums_method
from semgp.dynamics import tuning
from semgp.dynamics.weak_form import WeakForm
from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import get_primitives
from semgp.objectives.criteria import squared_criterion
from semgp.objectives.score import Score
from semgp.settings import Settings


def search_sums(
    weak: WeakForm,
    starts: Sequence[Expression],
    settings: Settings,
    node_penalty: float,
    clock: Clock,
) -> list[Expression]:
    """The best rates that the search for sums finds, the very best first."""
    functions = get_primitives(settings.method.functions)
    problem = SumProblem(
        weak.data,
        functions,
        with_functions(tuning.RATE_TERMS, functions),
        squared_criterion(np.float32),
        Score(likelihood_scale=weak.rows / 2, floor=weak.floor, node_penalty=node_penalty),
        variables=range(len(weak.data.features)),
        max_terms=tuning.MOST_TERMS,
        also=functions,
        costs=settings.function_costs,
        mixing=weak.mixing,
    )
    method = sums_method(
        tuning.SUMS,
        tuning.SUM_NODES,
        np.zeros(1, np.int64),
        tuning.SUM_SIZE_CLASS,
        candidates=tuning.CANDIDATE_TERMS,
        rounds=tuning.PICKS,
        steps=tuning.TUNING_STEPS,
    )
    known = {*problem.functions, *weak.data.features}
    planted = [
        x for x in map(weak.inner, starts) if all(isinstance(n, float) or n in known for n in x)
    ]
    search = Search(method, problem, settings.seed, settings.threads, planted)
    search.evolve(clock, tuning.SUM_GENERATIONS)
    members = search.population
    order = members.loss[: members.count].argsort(kind="stable")
    return [
        weak.outer(search.expression(search.program(x))) for x in order if members.loss[x] < np.inf
    ]
