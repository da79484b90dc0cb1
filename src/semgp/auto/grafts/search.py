"""The search: one run after another, each on other rows and with a pool of trees of its own."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from semgp.auto.grafts import tuning
from semgp.auto.grafts.children import Children, Nursery
from semgp.auto.grafts.pool import Pool
from semgp.auto.grafts.trees import LEAST_LOSS, Tree, TreeFitter
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression, features_of
from semgp.expressions.simple_numbers import NUDGE
from semgp.selection.choosing import ModelSelection

# Each has random streams of its own, so a state needs to hold none.
_RUN, _NURSERY, _STEP = range(3)


class Run:
    def __init__(self, selection: ModelSelection, columns: Sequence[int], seed: list[int]) -> None:
        self._functions, self.columns, self._seed = selection.functions, columns, seed
        data, rng = selection.quick.data, self._stream(_RUN, 0)
        rows = data.take(rng.permutation(data.rows)[: tuning.FITTED_ROWS])
        self._fitter = TreeFitter(
            selection, rows.with_features([data.features[at] for at in columns]), rng
        )
        self._nursery: Nursery | None = None
        self.pool = Pool([self._fitter.rough((float(np.median(rows.y)) * NUDGE or 1e-9,))])
        self.steps, self.last_gain, self.to_beat = 0, 0, math.inf

    def _stream(self, kind: int, number: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, kind, number])

    @property
    def is_stalled(self) -> bool:
        return self.steps - self.last_gain > tuning.PATIENCE

    @property
    def is_exact(self) -> bool:
        return self.pool.best(0.0).loss == LEAST_LOSS

    def plant(self, formula: Expression) -> None:
        is_known = set(features_of(formula)) <= set(self._fitter.rows.features)
        if is_known and len(formula) <= tuning.LONGEST and formula not in self.pool:
            for tree in self._fitter.tidied(formula):
                self.pool.add(tree)

    def step(self) -> None:
        """Grow one tree."""
        epoch, place = divmod(self.steps, tuning.LIBRARY_STEPS)
        if self._nursery is None or not place:
            self._nursery = Nursery(
                self._fitter.rows, self._functions, self._stream(_NURSERY, epoch)
            )
        rng = self._stream(_STEP, self.steps)
        penalty = math.exp(rng.uniform(*np.log(tuning.PENALTIES)))
        parent = self.pool.parent(penalty, rng)
        children = Children(parent.formula, self._nursery, rng)
        self._keep(children.cuts(), tuning.KEPT_CUTS, 0.0, set())
        self._keep(
            children.grafts(penalty), tuning.KEPT_GRAFTS, tuning.MOST_LAG, {round(parent.loss, 2)}
        )
        self.steps += 1
        cost = self.pool.best(tuning.JUDGING_PENALTY).cost(tuning.JUDGING_PENALTY)
        if cost < self.to_beat:
            self.last_gain, self.to_beat = self.steps, cost - tuning.PROGRESS

    def _keep(
        self, children: Iterable[Expression], most: int, lag: float, seen: set[float]
    ) -> None:
        """Tidying is slow, so it is for the best few of those whose losses are not yet `seen`."""
        trees = [x for x in map(self._fitter.rough, children) if x.loss < math.inf]
        most += len(seen)
        for own_lag, tree in sorted(
            zip(map(self.pool.lag, trees), trees, strict=True), key=lambda x: x[0]
        ):
            if len(seen) == most or own_lag > lag:
                break
            if (key := round(tree.loss, 2)) not in seen:
                seen.add(key)
                for each in self._fitter.tidied(tree.formula):
                    self.pool.add(each)


class Grafting:
    def __init__(self, selection: ModelSelection, seed: int) -> None:
        self._selection, self._seed, self._runs = selection, seed, 0
        self._run: Run | None = None

    def grow(
        self,
        steps: int,
        columns: Sequence[int],
        found: Iterable[Expression],
        clock: Clock,
    ) -> list[Expression]:
        """The best of the new formulas. Every other run also grows what others have `found`."""
        if self._run is None or self._run.is_stalled:
            self._runs += 1
            self._run = Run(self._selection, columns, [self._seed, self._runs])
        run = self._run
        before = set(map(run.pool.best, tuning.OFFERED_AT))
        with np.errstate(all="ignore"):
            for formula in found if self._runs % 2 else ():
                run.plant(formula)
            for _ in range(steps):
                was_exact = run.is_exact
                if clock.expired:
                    break
                run.step()
                if run.is_exact and not was_exact:
                    break
        run.pool = run.pool.thinned()
        best = dict.fromkeys(map(run.pool.best, tuning.OFFERED_AT))
        return [each.formula for each in best if each not in before]

    @property
    def formulas(self) -> list[Expression]:
        return [each.formula for each in self._run.pool.trees] if self._run else []

    def state(self) -> dict[str, Any]:
        """All but `formulas`."""
        if (run := self._run) is None:
            return {}
        return {
            "grafting progress": np.array([self._runs, run.steps, run.last_gain, run.to_beat]),
            "grafting columns": np.array(run.columns),
            "grafting trees": np.array([each[:2] for each in run.pool.trees]),
            "grafting visits": np.array(list(run.pool.visits.items()), np.int64).reshape(-1, 2),
        }

    def restore(self, state: dict[str, Any], formulas: list[Expression]) -> None:
        if not formulas:
            return
        *counts, to_beat = state["grafting progress"].tolist()
        self._runs, steps, last_gain = map(int, counts)
        run = Run(self._selection, state["grafting columns"].tolist(), [self._seed, self._runs])
        scores = zip(state["grafting trees"].tolist(), formulas, strict=True)
        visits = Counter(dict(state["grafting visits"].tolist()))
        run.pool = Pool((Tree(loss, length, each) for (loss, length), each in scores), visits)
        self._run, run.steps, run.last_gain, run.to_beat = run, steps, last_gain, to_beat
