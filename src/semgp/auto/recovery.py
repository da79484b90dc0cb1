"""Exact recovery: short searches on a few rows, each under another transform of the target."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from semgp.auto import tuning
from semgp.auto.grammars import RECOVERY_GRAMMARS, with_functions
from semgp.auto.sums.problem import SumProblem, sum_of, sums_method
from semgp.auto.transforms import (
    COSINE,
    DECAY,
    GROWTH,
    IDENTITY,
    INVERSE,
    SINE,
    SQUARE,
    Transform,
    Transformed,
)
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import encode
from semgp.expressions.primitives import DIV, EXP, PLOG, POW
from semgp.objectives.criteria import squared_criterion
from semgp.objectives.score import Score
from semgp.selection.choosing import ModelSelection
from semgp.settings import Settings
from semgp.structures.scaling import Scaled


class Attempt(NamedTuple):
    grammar: str
    transform: Transform
    max_terms: int

    @property
    def is_product(self) -> bool:
        """Whether the search is for the logarithm of the transformed target."""
        return self.grammar.endswith("factors")

    @property
    def is_free(self) -> bool:
        """Whether exponents are fitted rather than drawn."""
        return self.grammar.startswith("free")


# In the order tried, over and over.
ATTEMPTS = (
    Attempt("factors", IDENTITY, 1),
    Attempt("sums", IDENTITY, 4),
    Attempt("free factors", IDENTITY, 1),
    Attempt("factors", IDENTITY, 2),
    Attempt("sums", SQUARE, 5),
    Attempt("free sums", IDENTITY, 3),
    Attempt("sums", INVERSE, 4),
    Attempt("factors", SINE, 1),
    Attempt("factors", IDENTITY, 3),
    Attempt("sums", IDENTITY, 2),
    Attempt("free factors", IDENTITY, 2),
    Attempt("factors", COSINE, 2),
    Attempt("free sums", SQUARE, 3),
    Attempt("sums", IDENTITY, 6),
    Attempt("sums", GROWTH, 3),
    Attempt("sums", DECAY, 3),
)


class Recovery:
    def __init__(self, selection: ModelSelection, settings: Settings, ended: list[Search]) -> None:
        """Each search that it runs is appended to `ended`."""
        self._selection, self._seed, self._ended = selection, settings.seed, ended
        y, allowed = selection.final.data.y, set(selection.functions)
        sample = selection.final.data.sample(tuning.SEARCH_ROWS, settings.seed)
        self._scaled = Scaled(sample, unit=-1.0 if np.median(y) < 0 else 1.0, sparingly=True)
        self.attempts = [
            each
            for each in ATTEMPTS
            if settings.objective.has_free_scale
            and not settings.objective.has_link
            and each.grammar in settings.method.recovery
            and each.transform.suits(y)
            and allowed >= set(each.transform.after)
            and (allowed >= {POW, DIV} or each.grammar == "sums")
        ]

    def attempt(
        self, number: int, columns: list[int], best: Expression, clock: Clock
    ) -> Iterator[Expression]:
        """Rough formulas in the user's units. `best` is the best so far, whose errors are noise."""
        cycle, place = divmod(number, len(self.attempts))
        attempt, rows = (
            self.attempts[place],
            tuning.RECOVERY_ROWS[cycle % len(tuning.RECOVERY_ROWS)],
        )
        rng, scaled = np.random.default_rng([self._seed, number]), self._scaled.data
        some = scaled.take(rng.permutation(scaled.rows)[: 2 * rows])
        errors = some.evaluate([self._scaled.inner(best)])[0] - some.y
        noise = np.hypot.reduce(errors * (some.unit_weights / some.rows) ** 0.5)
        level = np.quantile(np.abs(some.y) * some.unit_weights**0.5, rng.random() ** 0.5)
        structure = Transformed(
            Dataset(
                some.X[:, columns], some.y, [some.features[each] for each in columns], some.weights
            ),
            attempt.transform,
            is_product=attempt.is_product,
            with_logs=attempt.is_product or attempt.is_free,
            level=min(level, tuning.RELATIVE_DOWN_TO * noise),
            rows=rows,
        )
        if structure.data.rows:
            for found in self._evolve(attempt, structure, int(rng.integers(2**62)), clock):
                yield self._selection.simplify(self._scaled.outer(structure.outer(found)))

    def _evolve(
        self, attempt: Attempt, structure: Transformed, seed: int, clock: Clock
    ) -> list[Expression]:
        """Evolve until progress stalls."""
        data, functions, logs = structure.data, self._selection.functions, len(structure.logs)
        effort = tuning.FITTED_EXPONENTS if attempt.is_free else tuning.DRAWN_EXPONENTS
        share = min(1, max(tuning.LEAST_PENALTY_SHARE, data.rows / tuning.RECOVERY_ROWS[0]))
        score = Score(likelihood_scale=data.rows / 2, node_penalty=share * effort.node_penalty)
        # A product's powers of single columns are always there, as weights of their logarithms.
        fixed = [(0.0, (each,)) for each in structure.logs] if attempt.is_product else []
        columns = range(len(data.features))
        problem = SumProblem(
            data,
            [*functions, *[PLOG] * attempt.is_product, *[EXP] * attempt.is_free],
            with_functions(RECOVERY_GRAMMARS[attempt.grammar], functions),
            squared_criterion(np.float32),
            score,
            variables=columns[: len(columns) - logs],
            logs=columns[len(columns) - logs :],
            max_terms=attempt.max_terms,
            fixed_terms=len(fixed),
            wrapper=PLOG if attempt.is_product else None,
        )
        base = encode(sum_of(0.0, fixed), data.features, problem.functions)
        power_term = tuning.NODES_PER_EXPONENT * logs + tuning.NODES_PER_POWER_TERM
        room = attempt.max_terms * power_term if attempt.is_free else tuning.RECOVERY_NODES
        method = sums_method(
            effort.population_size,
            len(base) + room,
            base,
            tuning.RECOVERY_SIZE_CLASS,
            candidates=effort.candidates,
            rounds=effort.rounds,
            steps=effort.steps,
        )
        search = Search(method, problem, seed)
        members, to_beat, last_gain = search.population, math.inf, 0
        while search.generation < min(last_gain + effort.patience, tuning.RECOVERY_GENERATIONS):
            search.step(clock)
            if search.best_loss < to_beat:
                to_beat, last_gain = tuning.PROGRESS * search.best_loss, search.generation
            error = members.objectives[members.loss[: members.count].argmin(), 0]
            if clock.expired or (error < tuning.EXACT_IN_FLOAT32 and search.generation > last_gain):
                break
        self._ended.append(search)
        # Rivals that these few rows cannot tell from the best may yet win on all of them.
        order = members.loss[: members.count].argsort(kind="stable")[: tuning.FINALISTS]
        leeway = math.exp(tuning.FINALIST_NODES * score.node_penalty / data.rows)
        close = order[members.loss[order] < search.best_loss * leeway]
        return [search.expression(search.program(slot)) for slot in close]
