"""Fitting and tidying the trees of one run, on rows and under weights of its own."""

import math
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from semgp.auto.grafts import tuning
from semgp.auto.grafts.errors import geometric_fitter, relative_weights
from semgp.auto.grafts.regressions import hold_weight
from semgp.constraints import OnlyFunctions
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import ADD, MUL, POW
from semgp.objectives.constants import Fit, free_places
from semgp.objectives.score import complexity
from semgp.selection.choosing import ModelSelection

LEAST_LOSS = -65.0  # lower ones differ only by float64's rounding


class Tree(NamedTuple):
    loss: float  # the logarithm of its error, over that of the formula 0
    length: float
    formula: Expression

    def cost(self, penalty: float) -> float:
        return self.loss + penalty * self.length

    @property
    def behaviour(self) -> int:
        """Formulas with the same outputs have the same loss, however they are written."""
        return round(10 * self.loss)


class TreeFitter:
    def __init__(self, selection: ModelSelection, rows: Dataset, rng: np.random.Generator) -> None:
        self._selection, self._allowed = selection, OnlyFunctions({ADD, MUL, *selection.functions})
        floor = float(np.quantile(abs(rows.y), rng.random())) + 1e-300
        shares = 1.0 if rng.random() < tuning.ABSOLUTE_SHARE else relative_weights(rows.y, floor)
        weights = rows.unit_weights * shares + 1e-300
        self.rows = replace(rows, X=rows.X.astype(np.float64), weights=weights)
        unit = float(np.median(abs(rows.y)) or abs(rows.y).max() or 1.0)
        self._fitter = geometric_fitter(self.rows, unit)
        self._null_loss = math.log(self._fitter.deviance((0.0,)))

    def rough(self, formula: Expression) -> Tree:
        """Fitted as it is written. Its loss is infinite if it is undefined on a row."""
        fit = self._fit(formula)
        return self._tree(fit, len(formula))

    def tidied(self, formula: Expression) -> list[Tree]:
        """Simplified and without its weak constants, and with them too if they matter after all."""
        fits = [self._settled(self._selection.simplify(formula))]
        for _ in range(2):
            if (shorter := self._without_weak_constants(fits[-1])) is None:
                break
            trial = self._settled(self._selection.simplify(shorter))
            if self._loss(trial) < self._loss(fits[-1]) + tuning.SAME_LOSS:
                fits.pop()
            fits.append(trial)
        return [
            self._tree(each, complexity(each.expression))
            for each in fits
            if each.deviance < math.inf
            and len(each.expression) <= tuning.LONGEST
            and self._allowed.accepts(each.expression, self.rows)
        ]

    def _fit(self, formula: Expression) -> Fit:
        return self._fitter.fit(formula, free_places(formula), tuning.STEPS)

    def _settled(self, formula: Expression) -> Fit:
        """The right form often gains slowly at first, along a narrow valley."""
        before, fit = math.inf, self._fit(formula)
        for _ in range(tuning.MOST_FITS):
            if not self._loss(fit) < before - tuning.SAME_LOSS:
                break
            before, fit = self._loss(fit), self._fit(fit.expression)
        return fit

    def _loss(self, fit: Fit) -> float:
        return max(math.log(fit.deviance + 1e-300) - self._null_loss, LEAST_LOSS)

    def _tree(self, fit: Fit, length: float) -> Tree:
        constants = tuning.CONSTANT_LENGTH * len(fit.variances)
        return Tree(self._loss(fit), length + constants, fit.expression)

    def _without_weak_constants(self, fit: Fit) -> Expression | None:
        """Of the latest fit. Each in turn goes to 0, or an exponent to a half; the rest follow."""
        nodes, places = list(fit.expression), free_places(fit.expression)
        if len(places) != len(fit.variances) or fit.deviance == math.inf:
            return None
        covariance = self._fitter.job.equations.inverse[: len(places), : len(places)].copy()
        values = np.array([cast(float, nodes[at]) for at in places])
        is_exponent = [nodes[at + 1 : at + 2] == [POW] for at in places]
        goals, is_fixed = np.rint(2 * values) / 2 * is_exponent, np.zeros(len(places), bool)
        for _ in places:
            scores = (values - goals) ** 2 / abs(covariance.diagonal())
            scores[is_fixed | np.isnan(scores)] = np.inf
            if not scores[at := int(scores.argmin())] < tuning.WEAK:
                break
            hold_weight(values, covariance, at, goals[at])
            is_fixed[at] = True
        for at, value in zip(places, np.where(is_fixed, goals, values).tolist(), strict=True):
            nodes[at] = value
        return tuple(nodes) if is_fixed.any() else None
