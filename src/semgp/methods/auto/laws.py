"""The hunt for exact laws: short searches on a few rows, each under another view of the target."""

import math
from collections.abc import Iterator

import numpy as np

from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.evaluation.least_squares import criterion_for
from semgp.evaluation.losses import squared
from semgp.expressions.expression import Expression, substitute
from semgp.expressions.nodes import encode
from semgp.expressions.primitives import DIV, EXP, MUL, PLOG, POW
from semgp.methods.auto.evolving import sums_method
from semgp.methods.auto.grammars import LAW_GRAMMARS, with_functions
from semgp.methods.auto.task import SEARCH_ROWS, Task
from semgp.methods.auto.views import VIEWS, Viewed
from semgp.methods.conditioning import Conditioning
from semgp.terms.problem import Costing, TermProblem, sum_of

MAX_COLUMNS = 12
_ROWS = 128, 128, 384  # by turns; noise hides small terms from the fewer, which are quicker
_CANDIDATES, _MAX_GENERATIONS = 3, 80
_DRAWN = {"drafts": 80, "rounds": 4, "steps": 4}
_TUNED = {"drafts": 4, "rounds": 2, "steps": 25}


class Laws:
    def __init__(self, task: Task) -> None:
        self._task, allowed = task, set(task.functions)
        self._conditioning = Conditioning.of(task.X[:SEARCH_ROWS], 1e4, always_scale=False)
        self._sign = -1.0 if np.median(task.y) < 0 else 1.0
        self._views = [
            view
            for view in VIEWS
            if view.name in task.settings.views
            and view.link.suits(task.y)
            and allowed >= set(view.link.after)
            and (allowed >= {POW, DIV} or view.name == "sums")
        ]

    def attempt(
        self, number: int, columns: list[int], noise: float, clock: Clock
    ) -> Iterator[Expression]:
        """Rough formulas in the user's units. `noise` is the best error so far, in those units."""
        if not self._views:
            return
        task, (cycle, place) = self._task, divmod(number, len(self._views))
        rng, wanted = np.random.default_rng([task.request.seed, number]), _ROWS[cycle % len(_ROWS)]
        rows = rng.permutation(min(len(task.y), SEARCH_ROWS))[: 2 * wanted]
        X, y = self._conditioning.apply(task.X[rows])[:, columns], self._sign * task.y[rows]
        features = [task.features[each] for each in columns]
        level = min(np.quantile(np.abs(y), rng.random() ** 0.5), 30 * noise)
        table = Viewed(self._views[place], features, X, y, task.weights[rows], level, wanted)
        if table.is_usable:
            meanings = self._conditioning.meanings(task.features)
            for found in self._evolve(table, int(rng.integers(2**62)), clock):
                yield task.simplify(substitute((*table.undo(found), self._sign, MUL), meanings))

    def _evolve(self, table: Viewed, seed: int, clock: Clock) -> list[Expression]:
        """Evolve until progress stalls."""
        task, view, rows = self._task, table.view, len(table.y)
        columns = [*table.features, *table.logs]
        # A product's powers of single columns are always there, as weights of their logarithms.
        fixed = [(0.0, (each,)) for each in table.logs] if view.is_product else []
        node_cost = (0.25 if view.is_free else 2.5) * min(1, max(0.4, rows / _ROWS[0]))
        problem = TermProblem(
            table.X,
            table.y,
            table.weights,
            columns,
            [*task.functions, *[PLOG] * view.is_product, *[EXP] * view.is_free],
            with_functions(LAW_GRAMMARS[view.name], task.functions),
            Costing(criterion_for(squared, np.float32), rows / 2, node_cost),
            variables=range(len(table.features)),
            logs=range(len(table.features), len(columns)),
            max_terms=view.max_terms,
            fixed_terms=len(fixed),
            wrapper=PLOG if view.is_product else None,
        )
        base = encode(sum_of(0.0, fixed), columns, problem.functions)
        size, patience, effort = (6, 3, _TUNED) if view.is_free else (12, 8, _DRAWN)
        room = view.max_terms * (8 * len(table.logs) + 16) if view.is_free else 50
        search = Search(sums_method(size, len(base) + room, base, 6, **effort), problem, seed)
        members, to_beat, last_gain = search.population, math.inf, 0
        while search.generation < min(last_gain + patience, _MAX_GENERATIONS):
            search.evolve(clock, search.generation + 1, lambda: None)
            if search.best_loss < to_beat:
                to_beat, last_gain = 0.93 * search.best_loss, search.generation
            is_exact = members.objectives[members.loss[: members.count].argmin(), 0] < 1e-9
            if clock.expired or (is_exact and search.generation > last_gain):
                break
        task.account_for(search)
        # Rivals that these few rows cannot tell from the best may yet win on all of them.
        order = members.loss[: members.count].argsort(kind="stable")[:_CANDIDATES]
        close = order[members.loss[order] < search.best_loss * math.exp(8 * node_cost / rows)]
        return [search.expression(search.program(slot), (1, 0)) for slot in close]
