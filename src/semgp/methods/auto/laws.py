"""The hunt for exact laws: short searches on a few rows, each under another view of the target.

Under a logarithm a product of powers is a sum; under a square a root is gone. So the search for
sums of terms serves every view, and only its grammar changes.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.evaluation.batch import evaluate_columns
from semgp.evaluation.least_squares import criterion_for
from semgp.evaluation.losses import squared
from semgp.methods.auto.evolving import sums_method
from semgp.methods.auto.grammars import LAW_GRAMMARS, with_functions
from semgp.methods.auto.task import SEARCH_ROWS, Task
from semgp.methods.conditioning import Conditioning
from semgp.programs.expression import Expression, Feature, fold, substitute
from semgp.programs.nodes import encode
from semgp.programs.primitives import ABS, ACOS, ADD, ASIN, DIV, EXP, LOG, MUL, PLOG, POW, SQRT
from semgp.terms.problem import Costing, TermProblem, sum_of

MAX_COLUMNS = 12
_ROWS = 128, 128, 384  # by turns; noise hides small terms from the fewer, which are quicker
_CANDIDATES = 3


class Link(NamedTuple):
    """A function of the target, its slope, and the way back."""

    apply: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], Any]
    undo: Callable[[Expression], Expression]


_SAME = Link(lambda y: y, np.ones_like, lambda e: e)
_SQUARE = Link(np.square, lambda y: 2 * y, lambda e: (*e, SQRT))
_INVERSE = Link(np.reciprocal, lambda y: y**-2, lambda e: (1.0, *e, DIV))
_SINE = Link(np.sin, np.cos, lambda e: (*e, ASIN))
_COSINE = Link(np.cos, np.sin, lambda e: (*e, ACOS))


class View(NamedTuple):
    name: str
    link: Link
    max_terms: int
    is_product: bool  # whether the search is for the logarithm of the linked target
    is_free: bool  # whether exponents are tuned rather than drawn


def _view(name: str, link: Link, max_terms: int) -> View:
    return View(name, link, max_terms, name.endswith("factors"), name.startswith("free"))


# In the order tried, over and over.
_VIEWS = (
    _view("factors", _SAME, 1),
    _view("sums", _SAME, 4),
    _view("free factors", _SAME, 1),
    _view("factors", _SAME, 2),
    _view("sums", _SQUARE, 5),
    _view("free sums", _SAME, 3),
    _view("sums", _INVERSE, 4),
    _view("factors", _SINE, 1),
    _view("factors", _SAME, 3),
    _view("sums", _SAME, 2),
    _view("free factors", _SAME, 2),
    _view("factors", _COSINE, 2),
    _view("free sums", _SQUARE, 3),
    _view("sums", _SAME, 6),
)


class Laws:
    def __init__(self, task: Task) -> None:
        self._task, y = task, task.y
        self._conditioning = Conditioning.of(task.X[:SEARCH_ROWS], 1e4, always_scale=False)
        self._sign = -1.0 if np.median(y) < 0 else 1.0
        needs = {_SQUARE: SQRT, _INVERSE: DIV, _SINE: ASIN, _COSINE: ACOS}
        suits = {
            _SQUARE: (self._sign * y).min() >= 0,
            _SINE: 0.5 < np.abs(y).max() <= math.pi / 2,
            _COSINE: y.min() >= 0 and 0.5 < y.max() <= math.pi,
        }
        self._powers = {POW, DIV} <= set(task.functions)
        self._views = [
            view
            for view in _VIEWS
            if view.name in task.settings.views
            and suits.get(view.link, True)
            and (view.link is _SAME or needs[view.link] in task.functions)
            and (self._powers or view.name == "sums")
        ]

    def attempt(
        self, number: int, columns: list[int], noise: float, clock: Clock
    ) -> Iterator[Expression]:
        """Rough formulas in the user's units. `noise` is the best error so far, in those units."""
        if not self._views:
            return
        task, view = self._task, self._views[number % len(self._views)]
        rng = np.random.default_rng([task.request.seed, number])
        wanted = _ROWS[number // len(self._views) % len(_ROWS)]
        rows = rng.permutation(min(len(task.y), SEARCH_ROWS))[: 2 * wanted]
        X, y = self._conditioning.apply(task.X[rows])[:, columns], self._sign * task.y[rows]
        features = [task.features[each] for each in columns]
        unit = 1.0 if view.link in (_SINE, _COSINE) else float(np.abs(y).max())
        if unit == 0:
            return
        with np.errstate(all="ignore"):
            y = y / unit
            linked, slope = view.link.apply(y), np.abs(view.link.slope(y))
            target = np.log(np.abs(linked)) if view.is_product else linked
            slope = slope / np.abs(linked) if view.is_product else slope
            # Errors are taken as relative down to some size, and as absolute below it.
            level = min(np.quantile(np.abs(y), rng.random() ** 0.5), 30 * noise / unit)
            weights = task.weights[rows] / (slope**2 * (y**2 + level**2))
            logs = np.log(np.abs(X))
        has_log = np.flatnonzero(np.isfinite(logs).mean(axis=0) > 0.8)
        has_log = has_log if view.is_product or view.is_free else has_log[:0]
        usable = np.isfinite(target + weights + logs[:, has_log].sum(axis=1)) & (weights > 0)
        kept = np.flatnonzero(usable)[:wanted]
        if len(kept) < 2 * len(has_log) + 4 or np.ptp(target[kept]) == 0:
            return
        X, logs, target, weights = X[kept], logs[np.ix_(kept, has_log)], target[kept], weights[kept]
        weights = np.minimum(weights, 20 * np.median(weights))
        varies = logs.std(axis=0) > 1e-6
        has_log, logs = has_log[varies], logs[:, varies]
        middles, centre = logs.mean(axis=0), float(np.average(target, weights=weights))
        spread = math.sqrt(np.average((target - centre) ** 2, weights=weights))
        # A number never has a level, so these cannot be mistaken for a column of the table.
        log_features = [Feature(str(each), level="log") for each in has_log]
        table = np.c_[X, logs - middles], (target - centre) / spread, weights
        found = self._evolve(view, *table, [*features, *log_features], len(features), rng, clock)
        meanings = {
            feature: (features[column], PLOG, -middle, ADD)
            for feature, column, middle in zip(log_features, has_log, middles.tolist(), strict=True)
        }
        for expression in found:
            nodes = substitute((*expression, spread, MUL, centre, ADD), meanings)
            for rough in _unprotect(nodes, view.is_product, features, X, linked[kept]):
                whole = (*view.link.undo(rough), self._sign * unit, MUL)
                yield task.simplify(substitute(whole, self._conditioning.meanings(task.features)))

    def _evolve(
        self,
        view: View,
        X: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray,
        columns: list[Feature],
        raw: int,
        rng: np.random.Generator,
        clock: Clock,
    ) -> list[Expression]:
        """Evolve until progress stalls. The columns after the first `raw` are logarithms."""
        task, rows = self._task, len(target)
        functions = [*task.functions, *[PLOG] * view.is_product, *[EXP] * view.is_free]
        fixed = [(0.0, (each,)) for each in columns[raw:]] if view.is_product else []
        node_cost = (0.25 if view.is_free else 2.5) * min(1, max(0.4, rows / _ROWS[0]))
        problem = TermProblem(
            X,
            target,
            weights,
            columns,
            functions,
            with_functions(LAW_GRAMMARS[view.name], task.functions),
            Costing(criterion_for(squared, np.float32), rows / 2, node_cost),
            variables=range(raw),
            logs=range(raw, len(columns)),
            max_terms=view.max_terms,
            fixed_terms=len(fixed),
            wrapper=PLOG if view.is_product else None,
        )
        base = encode(sum_of(0.0, fixed), columns, problem.functions)
        room = view.max_terms * (8 * (len(columns) - raw) + 16) if view.is_free else 50
        effort = (
            {"drafts": 4, "rounds": 2, "steps": 25}
            if view.is_free
            else {"drafts": 80, "rounds": 4, "steps": 4}
        )
        method = sums_method(6 if view.is_free else 12, len(base) + room, base, 6, **effort)
        search = Search(method, problem, int(rng.integers(2**62)))
        members, patience = search.population, 3 if view.is_free else 8
        to_beat, last_gain = math.inf, 0
        while search.generation - last_gain < patience and search.generation < 80:
            search.evolve(clock, search.generation + 1, lambda: None)
            best = int(members.loss[: members.count].argmin())
            if search.best_loss < to_beat:
                to_beat, last_gain = 0.93 * search.best_loss, search.generation
            if clock.expired or (
                members.objectives[best, 0] < 1e-9 and search.generation > last_gain
            ):
                break
        task.account_for(search)
        # Rivals that these few rows cannot tell from the best may yet win on all of them.
        order = members.loss[: members.count].argsort(kind="stable")[:_CANDIDATES]
        close = order[members.loss[order] < search.best_loss * math.exp(8 * node_cost / rows)]
        return [search.expression(search.program(slot), (1, 0)) for slot in close]


def _unprotect(
    expression: Expression,
    is_product: bool,
    features: list[Feature],
    X: np.ndarray,
    linked: np.ndarray,
) -> Iterator[Expression]:
    """Write each `plog` as a plain logarithm, and undo the logarithm of a product view."""
    changing: list[Expression] = []

    def call(primitive: Any, *arguments: Expression) -> Expression:
        if primitive is not PLOG:
            return (*sum(arguments, ()), primitive)
        values = evaluate_columns(arguments, features, X)[0]
        if values.min() < 0 < values.max():
            changing.append(arguments[0])
            return (*arguments[0], ABS, LOG)
        return (*arguments[0], LOG) if values.max() > 0 else (*arguments[0], -1.0, MUL, LOG)

    plain = fold(expression, lambda node: (node,), call)
    if not is_product:
        yield plain
        return
    # The logarithm lost the sign. Find the factors whose signs multiply up to the target's.
    changing = list(dict.fromkeys(changing))[:8]
    signs = np.sign(evaluate_columns(changing, features, X))
    choices = (np.arange(2 ** len(changing))[:, None] >> np.arange(len(changing)) & 1).astype(bool)
    agreement = np.array([signs[choice].prod(axis=0) @ linked for choice in choices])
    best = int(np.abs(agreement).argmax())
    signed = (*plain, EXP, math.copysign(1.0, agreement[best]), MUL)
    for factor, taken in zip(changing, choices[best], strict=True):
        signed += (*factor, MUL, *factor, ABS, DIV) if taken else ()
    yield signed
