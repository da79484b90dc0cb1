"""Fitting a user's table with one of the engine's methods."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from semgp.engine.assembly import longest_program
from semgp.engine.budget import Clock
from semgp.engine.method import Method
from semgp.engine.search import Search
from semgp.engine.state import restore, state_of
from semgp.errors import SemgpError
from semgp.evaluation.losses import LOSSES, get_loss, huber
from semgp.expressions.expression import Expression, substitute
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.expressions.simplify import simplify
from semgp.jit.threads import thread_count
from semgp.methods.conditioning import Conditioning, spread_of
from semgp.methods.fronts import settle_front
from semgp.methods.request import Found, Request
from semgp.problems.table import ClassificationProblem, RegressionProblem, TableProblem

_SCALING_NODES = 4
_SAMPLE_ROWS = 10_000
_SETTLING = 5e-4  # seconds per formula of the front, on a long table


def method_for(request: Request) -> Method:
    method: Method = request.resolved_method()
    division = "div" if request.task == "regression" else "pdiv"
    given = method.functions
    functions = get_primitives(("add", "sub", "mul", division) if given is None else given)
    # What a starting formula uses is allowed too.
    starting = (node for start in request.starting_points for node in start)
    functions = get_primitives([*functions, *(n for n in starting if isinstance(n, Primitive))])
    # The papers use no constants, but a user's numeric target needs them.
    rate = method.constant_rate or (0.25 if request.task == "regression" else 0.0)
    method = replace(method, functions=functions, constant_rate=rate)
    longest_program(method, functions)
    if request.task == "regression" and method.max_size <= _SCALING_NODES:
        raise SemgpError(
            f"max_size must be at least {_SCALING_NODES + 1} for a slope and intercept"
        )
    return method


class _TableSearch:
    def __init__(self, request: Request) -> None:
        self._request, method = request, method_for(request)
        sample = request.X[:: max(1, len(request.X) // _SAMPLE_ROWS)]
        conditioning = Conditioning.of(sample, offset_limit=1e4, always_scale=False)
        self._meanings = conditioning.meanings(request.features)
        problem, self._centre, self._unit = _problem_for(request, conditioning.apply(request.X))
        if request.max_size is not None:  # leave room for the scaling line and the conditioning
            room = request.max_size - _SCALING_NODES * problem.scaled
            leaf = max(map(len, self._meanings.values()), default=1)
            method = replace(method, max_size=max(1, (2 * room - leaf + 1) // (leaf + 1)))
        inverses = conditioning.inverses(request.features)
        starts = [substitute(each, inverses) for each in request.starting_points]
        self.search = Search(method, problem, request.seed, thread_count(request.n_jobs), starts)

    def _in_user_units(self, program: np.ndarray, scaling: Any) -> Expression:
        line = scaling[0] * self._unit, scaling[1] * self._unit + self._centre
        nodes = substitute(self.search.expression(program, line), self._meanings)
        if self._request.task != "regression":
            return nodes
        functions = self.search.primitives
        return min(simplify(nodes, (), self._request.features, functions), nodes, key=len)

    def formulas(self) -> list[Expression]:
        search, slots = self.search, self.search.front()
        members = search.population
        found = [(search.program(slot), members.scaling[slot]) for slot in slots]
        if search.best_loss < members.loss[slots].min(initial=np.inf):  # lost in a restart
            found.append((search.best_program, search.best_scaling))
        return [self._in_user_units(*each) for each in found]


def plain_search(request: Request) -> Found:
    resuming = request.state is not None and not request.extend
    earlier = request.state if request.state is not None and resuming else {}
    with Clock(request.max_time, earlier.get("seconds", 0.0)) as clock:
        table = _TableSearch(request)
        search = table.search
        if request.state is not None:
            restore(search, request.state)
        begun = earlier.get("begun", max(0, search.generation))
        by_time = request.max_time and request.generations is None
        last = math.inf if by_time else search.method.generations

        def state() -> dict[str, Any]:
            return state_of(search) | {"begun": begun, "seconds": clock.elapsed}

        def after_generation() -> None:
            if request.max_time and request.seconds_per_formula:
                clock.set_aside(len(search.front()) * (request.seconds_per_formula + _SETTLING))
            if request.on_progress:
                share = max((search.generation - begun) / max(last, 1), clock.share)
                request.on_progress(share, f"generation {search.generation}")
            if request.on_step:
                request.on_step(state)

        search.evolve(clock, begun + last, after_generation)
        front, chosen = settle_front(request, [*table.formulas(), *request.starting_points])
    trade_off: Any = "size" if request.task == "regression" else "rates"
    return Found(front, chosen, trade_off, clock.interrupted, state(), search.history)


def _problem_for(request: Request, X: np.ndarray) -> tuple[TableProblem, float, float]:
    """The problem, and the centre and unit that its target is measured in."""
    shared: dict[str, Any] = {"columns": request.features, "weights": request.weights}
    if request.task == "classification":
        return ClassificationProblem(X, request.y, **shared), 0.0, 1.0
    loss, y = get_loss(request.loss), request.y
    if loss not in LOSSES.values():  # a user's loss must see the user's units
        return RegressionProblem(X, y, loss=loss, scaled=True, **shared), 0.0, 1.0
    centre, unit = float(y.mean()), float(spread_of(y))
    if loss is huber:  # an error counts as large beyond a third of the typical deviation
        unit = float(np.median(np.abs(y - np.median(y)))) / 3 or unit
    scaled = (y - centre) / unit
    problem = RegressionProblem(X, scaled, loss=loss, scaled=True, dtype=np.float32, **shared)
    return problem, centre, unit
