"""Working through the shapes on one table, and growing the best of them by a term."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semgp.auto import tuning
from semgp.auto.archive import Archive
from semgp.auto.enumeration.shapes import KEPT, ROLES, WEIGHT, shapes_for
from semgp.auto.enumeration.starts import Draws, fit_shapes
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import decode
from semgp.expressions.primitives import ADD, MUL, Primitive
from semgp.objectives.likelihoods import Normal
from semgp.objectives.score import evidence
from semgp.settings import Settings
from semgp.structures.scaling import Scaled


class Fitted(NamedTuple):
    cost: float  # in nats, with the shape's own description length as its complexity
    words: np.ndarray
    roles: np.ndarray
    length: int  # of its description, in half nats


class _ShapeFitter:
    """Least squares under the weights of `data`."""

    def __init__(self, data: Dataset, functions: Sequence[Primitive], seed: int) -> None:
        self._functions = tuple(dict.fromkeys([ADD, MUL, *functions]))
        self._shapes, self._seed = shapes_for(len(data.features), self._functions), seed
        self._scaled = Scaled(data.sample(tuning.ENUMERATED_ROWS, seed))
        self._fitter = Normal().fitter(self._scaled.data)
        self._fitter.make_room(self._functions, tuning.LONGEST_SHAPE, with_derivatives=True)
        self._fitter.job.tolerance = tuning.SHAPE_TOLERANCE
        self._null_deviance = self._fitter.deviance((self._scaled.data.mean,))

    def fit_batch(self, first: int, count: int) -> list[Fitted]:
        """The best of the shapes numbered from `first` on, the very best first."""
        listed = self._shapes.first(first + count)[first:]
        words = [np.array(shape, np.int64) for shape, _ in listed]
        return self._fit(words, list(map(_roles_of, words)), [each for _, each in listed], first)

    def grow(self, parent: Fitted, number: int) -> list[Fitted]:
        """The best of `parent` plus one more term, with its own constants as their start."""
        if len(parent.words) > tuning.LONGEST_SHAPE - tuning.LONGEST_TERM:
            return []
        kept = np.where(parent.roles > WEIGHT, KEPT, parent.roles)
        terms = [
            (np.array(each, np.int64), length)
            for each, length in self._shapes.terms(tuning.GROWTH_COST)
        ]
        words = [np.r_[parent.words, each] for each, _ in terms]
        roles = [np.r_[kept, _roles_of(each)] for each, _ in terms]
        return self._fit(
            words, roles, [parent.length + each for _, each in terms], -number * len(terms)
        )

    def _fit(
        self, words: list[np.ndarray], roles: list[np.ndarray], lengths: list[int], first: int
    ) -> list[Fitted]:
        if not words:
            return []
        data, ends = self._scaled.data, np.cumsum([len(each) for each in words])
        joined, deviances = np.concatenate(words), np.empty(len(words))
        draws = Draws(seed=self._seed % 2**63, rows=data.rows)
        fit_shapes(self._fitter.job, draws, joined, np.concatenate(roles), ends, first, deviances)
        constants = np.array([np.count_nonzero(each) for each in roles])
        floor = tuning.EXACT_IN_FLOAT32 * self._null_deviance
        costs = evidence(
            deviances + floor, self._null_deviance, data.rows, constants, data.rows / 2
        )
        costs += np.array(lengths) / 2
        return [
            Fitted(
                float(costs[at]),
                joined[ends[at] - len(words[at]) : ends[at]],
                roles[at],
                lengths[at],
            )
            for at in costs.argsort(kind="stable")[: tuning.POLISHED_SHAPES].tolist()
            if costs[at] < np.inf
        ]

    def formula(self, fitted: Fitted) -> Expression:
        """In the user's units."""
        return self._scaled.outer(decode(fitted.words, self._scaled.data.features, self._functions))


class Enumeration:
    """Feeds each noise model's archive, for as long as that model is in the running."""

    def __init__(self, archives: Sequence[Archive], settings: Settings) -> None:
        self._archives, self._seed, selection = archives, settings.seed, archives[0].selection
        self.is_on = (
            settings.method.enumeration
            and selection.objective.has_free_scale
            and selection.data.rows <= tuning.ENUMERATED_TABLE_ROWS
            and len(selection.data.features) <= tuning.ENUMERATED_COLUMNS
        )
        # Per archive: how many shapes are done, and the least cost among them.
        self.progress = np.tile([0.0, np.inf], (len(archives), 1))

    def step(self, leader: int) -> None:
        least = self._archives[leader].best.cost
        for archive, progress in zip(self._archives, self.progress, strict=True):
            margin = tuning.LIVE_NOISE_MARGIN if progress[0] else np.inf
            if archive.selection.objective.sets_rows_aside:
                margin = 0.0
            if archive.best.cost <= least + margin and progress[0] < tuning.MOST_SHAPES:
                self._advance(archive, progress)

    def _advance(self, archive: Archive, progress: np.ndarray) -> None:
        selection, done = archive.selection, int(progress[0])
        objective = selection.objective
        pilot = archive.best.expression if done else None
        fitter = _ShapeFitter(
            objective.linearised(selection.data, pilot), selection.functions, self._seed
        )
        found = fitter.fit_batch(done, tuning.SHAPES_PER_ROUND)
        if objective.sets_rows_aside and (done // tuning.SHAPES_PER_ROUND).bit_count() == 1:
            # The first and likeliest shapes may have been fitted with the wrong rows set aside.
            found, progress[1] = (
                sorted(found + fitter.fit_batch(0, tuning.SHAPES_PER_ROUND), key=_cost),
                np.inf,
            )
        progress[0] += tuning.SHAPES_PER_ROUND
        while found:
            improves, progress[1] = found[0].cost < progress[1], min(progress[1], found[0].cost)
            for each in found:
                if each.cost < progress[1] + tuning.POLISHING_MARGIN and not archive.is_exact:
                    archive.polish(selection.simplify(fitter.formula(each)))
            found = fitter.grow(found[0], done + 1) if improves and not archive.is_exact else []


def _cost(fitted: Fitted) -> float:
    return fitted.cost


def _roles_of(words: np.ndarray) -> np.ndarray:
    return np.where((words > 0) & (words <= len(ROLES)), words, 0)
