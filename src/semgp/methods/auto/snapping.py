"""Snapping constants to integers, fractions and multiples of pi, where the data allows."""

import math
from typing import cast

import numpy as np

from semgp.evaluation.batch import evaluate_columns
from semgp.evaluation.fitting import Fit
from semgp.expressions.clean_numbers import between
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import DIV, MUL, POW
from semgp.expressions.simplify import split_terms
from semgp.methods.auto.judge import EXACT, Scale, free_places

_MAX_FAILURES, _MOST_NATS = 4, 8.0


def _best_snap(value: float, error: float, is_exponent: bool) -> tuple[float, float, float]:
    """(log odds that the constant is a clean number, that number, the nats of fit it may cost).

    A constant that is not clean is taken to be spread evenly over several orders of magnitude.
    """
    size = abs(value)
    error = max(error, 1e-13 * size, 1e-300)
    width = 3.0 if is_exponent else 10 * max(size, error)
    saved = math.log(max(width / (2.5 * error), 10.0))
    best = -math.inf, 0.0, 0.0
    for clean in between(size - 7 * error, size + 7 * error + 1e-300):
        if is_exponent and (clean.pi_power or clean.denominator > 4):
            continue
        worth = (
            saved
            - clean.surprise
            + (2.0 if is_exponent else 0.0)
            + (5.0 if clean.value == 0 else 0)
        )
        odds = worth - ((size - clean.value) / error) ** 2 / 2
        best = max(best, (odds, math.copysign(clean.value, value) + 0.0, worth))
    return best


class _Snapper:
    """With `held`, an overall factor stands first in the expression and is never snapped."""

    def __init__(self, scale: Scale, held: bool) -> None:
        self._scale, self._held, self._task = scale, held, scale.task

    def _free(self, expression: Expression) -> list[int]:
        return sorted({*free_places(expression), *[0] * self._held})

    def _term_size(self, term: tuple[float, Expression]) -> float:
        values = term[0] * evaluate_columns(term[1:], self._task.features, self._task.X[:256])[0]
        return float(np.ptp(values)) if np.isfinite(values).all() else 0.0

    def refit(self, expression: Expression) -> Fit:
        simpler = self._task.simplify(expression[1:-1] if self._held else expression)
        if self._held:
            factor = abs(max(split_terms(simpler)[1], key=self._term_size, default=(1.0,))[0])
            shape = (*simpler, factor, DIV)
            simpler = (cast(float, expression[0]) * factor, *self._task.simplify(shape), MUL)
            return self._scale.fit_with_factor(simpler, 20)
        return self._scale.fitter.fit(simpler, free_places(simpler), 20)

    def _offers(self, fit: Fit, refused: list[float]) -> list[tuple[float, float, float, int]]:
        """(log odds, clean number, nats it may cost, place), the surest first."""
        noise = (fit.deviance + self._scale.floor) / (2 * self._scale.sharpness)
        nodes, offers = fit.expression, []
        for place, variance in zip(self._free(nodes), fit.variances.tolist(), strict=False):
            value = cast(float, nodes[place])
            if (self._held and place == 0) or any(
                math.isclose(value, each, rel_tol=1e-3) for each in refused
            ):
                continue
            error = (
                math.sqrt(abs(variance) * noise) if math.isfinite(variance) else 1e3 * abs(value)
            )
            offers.append(
                (*_best_snap(value, error, nodes[place + 1 : place + 2] == (POW,)), place)
            )
        return sorted((each for each in offers if each[0] > 0), reverse=True)

    def run(self, expression: Expression) -> Fit:
        """Fix the surest clean constants and refit the rest, until none is left."""
        scale, together = self._scale, True
        fit = self.refit((1.0, *expression, MUL) if self._held else expression)
        refused: list[float] = []
        while len(refused) < _MAX_FAILURES and math.isfinite(fit.deviance):
            if not (offers := self._offers(fit, refused)):
                break
            taken = [each for each in offers if each[0] > 3 and together] or offers[:1]
            nodes = list(fit.expression)
            for _, clean, _, place in taken:
                nodes[place] = clean
            trial = self.refit(tuple(nodes))
            lost = scale.nats(trial.deviance) - scale.nats(fit.deviance)
            shorter = scale.node_cost * max(0, len(fit.expression) - len(trial.expression))
            allowed = sum(min(each[2], _MOST_NATS) for each in taken) + shorter
            if len(trial.variances) < len(fit.variances) and lost < allowed:
                fit = trial
            elif len(taken) > 1:
                together = False
            else:
                refused.append(cast(float, fit.expression[taken[0][3]]))
        return fit


def snap(scale: Scale, expression: Expression) -> Expression:
    """The overall factor depends on the target's unit, so it is snapped only in an exact fit."""
    task, fit = scale.task, scale.fit_with_factor((1.0, *expression, MUL), 50)
    if not task.settings.snapping or not math.isfinite(fit.deviance):
        return task.simplify(fit.expression)
    fit = _Snapper(scale, held=True).run(fit.expression)
    if fit.deviance < EXACT * scale.constant.deviance:
        exact = _Snapper(scale, held=False).run(fit.expression)
        if len(exact.variances) < len(fit.variances):
            return task.simplify(exact.expression, thorough=True)
    shape = task.simplify(fit.expression[1:-1], thorough=True)
    forms = task.simplify(fit.expression, thorough=True), (fit.expression[0], *shape, MUL)
    return min(forms, key=lambda form: len(form) + 2 * len(free_places(form)))
