"""The additive search, which suits measured data: a sum of curved terms on scaled columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from semgp.auto import tuning
from semgp.auto.grammars import ADDITIVE, TAME, with_functions
from semgp.auto.sums.problem import SumProblem, sum_of, sums_method
from semgp.constraints import MaxInteraction, Monotone, Nesting
from semgp.data.dataset import Dataset
from semgp.engine.search import Search
from semgp.engine.state import joined, restore, state_of
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import encode
from semgp.expressions.primitives import ADD, Primitive
from semgp.expressions.simplify import split_terms
from semgp.objectives.score import Score, complexity
from semgp.selection.choosing import ModelSelection, Scorer
from semgp.settings import Settings
from semgp.structures.scaling import Scaled


class AdditiveSearch:
    """`search` runs on the target itself, and `new_search` makes others like it."""

    def __init__(
        self,
        selection: ModelSelection,
        settings: Settings,
        max_size: int,
        rows: int,
        pilot: Expression | None = None,
    ) -> None:
        """`search` sees so many `rows`, and takes the objective near the best formula, `pilot`."""
        self._selection, self._settings, self.max_size = selection, settings, max_size
        whole, objective, self.pilot = selection.data, selection.objective, pilot
        self.regime = settings.method.regime(objective)
        strata = objective.strata(whole.y)
        sample = whole.sample(tuning.SEARCH_ROWS, settings.seed, strata, reweigh=False)
        self.whole, self.sample, self.functions = whole, sample, selection.functions
        self.objective, working = objective.for_sums(sample, pilot)
        self.structure = Scaled(working, *self.objective.standard_scale(working))
        self.data = self.structure.data
        # A sample that favours a rare class has a higher intercept, and nothing else changes.
        self._offset = 0.0
        if strata is not None:
            self._offset = float(objective.link(whole.mean) - objective.link(sample.mean))
        self.box = np.ascontiguousarray(self.structure.scale_columns(whole.widened_ranges.T).T)
        self._working = working
        self._variables = _promising_columns(self.data.X, self.data.y)
        # The kernels keep to these term by term, and the others are checked on each child.
        self.shapes = [x for x in settings.constraints if type(x) in (Monotone, MaxInteraction)]
        self._checked = [
            x for x in settings.constraints if x.penalty == np.inf and x not in self.shapes
        ]
        starts = list(map(self.as_sum, settings.starting_formulas))
        given = (node for each in starts for node in each if isinstance(node, Primitive))
        self._given = list(dict.fromkeys(given))
        self.search_on(rows, starts)

    def search_on(self, rows: int, starts: Sequence[Expression] = ()) -> None:
        """Begin `search` anew on so many rows. The scaling stays, so its programs carry over."""
        seed, working, data = self._settings.seed, self._working, self.data
        if rows != data.rows:
            sample = self.whole.sample(rows, seed)
            _, working = self._selection.objective.for_sums(sample, self.pilot)
            data = self.structure.scale(working)
        self._null_deviance = Scorer(working, self.objective, 0.0).null_deviance / rows + 1e-300
        self.search = self.new_search(data, seed, starts=starts)

    def new_search(
        self,
        data: Dataset,
        seed: int,
        *,
        starts: Sequence[Expression] = (),
        node_penalty: float | None = None,
        floor: float = 0.0,
    ) -> Search:
        """On rows like `self.data`. A `node_penalty` says that the target has no noise."""
        settings, regime, functions = self._settings, self.regime, self.functions
        method, objective = settings.method, self.objective
        least_gain = self._selection.least_gain * self._selection.objective.has_free_scale
        node_cost = regime.node_penalty
        if self.whole.rows > tuning.SEARCH_ROWS and method.node_penalty is None:
            node_cost *= (
                min(1.0, tuning.FREE_SCALE.max_size / self.max_size) ** tuning.ROOMY_PENALTY_POWER
            )
        usual = max(node_cost / data.independence, least_gain * data.rows / 2)
        score = Score(
            likelihood_scale=objective.likelihood_scale(data.rows),
            floor=floor,
            node_penalty=node_penalty or usual,
        )
        problem = SumProblem(
            data,
            functions,
            with_functions(method.grammar or (TAME if node_penalty else ADDITIVE), functions),
            objective.criterion(np.float32, self.structure.centre, self.structure.unit),
            score,
            newton_steps=1 if objective.is_quadratic else tuning.NEWTON_STEPS,
            ridge=tuning.DISTILLED_RIDGE if node_penalty else regime.ridge,
            most_tuned=tuning.TUNED_IN_A_SUM,
            also=self._given,
            variables=self._variables,
            max_terms=min(tuning.MOST_TERMS, max(1, data.rows // tuning.ROWS_PER_TERM)),
            box=self.box,
            reach=method.reach,
            support=regime.support,
            shapes=self.shapes,
            costs=settings.function_costs,
        )
        classes = tuning.SIZE_CLASSES if method.size_classes else 0.5
        breeding = sums_method(
            method.population_size,
            max(5, self.max_size),
            np.zeros(1, np.int64),
            size_class=max(1, int(self.max_size / classes)),
            candidates=method.candidates,
            steps=method.tuning_steps,
        )
        accepts = self._accepts if self._checked else None
        return Search(breeding, problem, seed, settings.threads, starts, accepts)

    @property
    def unexplained(self) -> float:
        """The share of the deviance that the most accurate sum leaves, out of sample."""
        members = self.search.population
        return (
            float(members.objectives[: members.count, 0].min(initial=np.inf)) / self._null_deviance
        )

    def _accepts(self, inner: Expression) -> bool:
        needs_formula = not all(isinstance(each, Nesting) for each in self._checked)
        formula = self.formula(inner) if needs_formula else inner
        return all(each.accepts(formula, self._selection.data) for each in self._checked)

    def complexity(self, formula: Expression) -> float:
        return complexity(formula, self._settings.function_costs)

    def inner(self, formula: Expression) -> Expression:
        """The inverse of `formula`."""
        return self.structure.inner((*formula, -self._offset, ADD))

    def as_sum(self, formula: Expression) -> Expression:
        return sum_of(*split_terms(self.inner(formula)))

    def formula(self, inner: Expression) -> Expression:
        """In the user's units."""
        return self._selection.simplify((*self.structure.outer(inner), self._offset, ADD))

    @property
    def best(self) -> Expression:
        """The best sum so far, in the user's units."""
        return self.formula(self.search.expression(self.search.best_program))

    def adopt(self, formulas: Sequence[Expression]) -> None:
        """Those that can be written as sums take the places of the worst dominated members."""
        search, features = self.search, self.data.features
        if search.generation < 0:
            return
        known, programs = {*features, *search.primitives}, search.programs()
        arrivals = [
            encode(each, features, search.primitives)
            for each in map(self.as_sum, formulas)
            if len(each) <= search.method.max_size
            and all(isinstance(node, float) or node in known for node in each)
        ]
        worst_first = (-search.population.loss[: len(programs)]).argsort(kind="stable")
        dominated = worst_first[~np.isin(worst_first, search.front())]
        for slot, program in zip(dominated, arrivals, strict=False):
            programs[slot] = program
        restore(search, state_of(search) | joined("", programs))  # which scores them

    def front(self, search: Search) -> Iterator[Expression]:
        """Each non-dominated sum, the best first."""
        members, slots = search.population, search.front()
        for slot in slots[members.loss[slots].argsort(kind="stable")]:
            yield self.formula(search.expression(search.program(slot)))


def _promising_columns(X: np.ndarray, y: np.ndarray) -> list[int]:
    """Every column, and in a wide table those that move with the target several times over."""
    count = X.shape[1]
    if count <= tuning.WIDE_TABLE:
        return list(range(count))
    centred = X - X.mean(axis=0)
    strength = np.zeros(count)
    for columns in (centred, np.abs(centred) - np.abs(centred).mean(axis=0)):
        for target in (y - y.mean(), np.abs(y - y.mean())):
            overlap = np.abs(np.einsum("rc,r", columns, target)) / (target.std() + 1e-30)
            strength = np.maximum(strength, overlap / (columns.std(axis=0) + 1e-30))
    favoured = (-strength).argsort(kind="stable")[: tuning.FAVOURED_COLUMNS].tolist()
    return [*range(count), *favoured * (count // 8)]
