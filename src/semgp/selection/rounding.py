"""Rounding constants to integers, fractions and multiples of pi, where the data allows."""

import math
from typing import NamedTuple, cast

import numpy as np

from semgp.evaluation.batch import evaluate_columns
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import COS, DIV, MUL, POW, SIN
from semgp.expressions.simple_numbers import between
from semgp.expressions.simplify import split_terms
from semgp.objectives.constants import Fit, free_places
from semgp.selection.choosing import NEARLY_EXACT, ModelSelection

# A constant that is not simple is taken to be spread evenly over an interval this wide: for an
# exponent in absolute terms, and for any other as a multiple of its size.
_EXPONENT_WIDTH, _RELATIVE_WIDTH = 3.0, 10.0
_EXPONENT_BONUS, _ZERO_BONUS = 2.0, 5.0  # nats by which these are likelier to be simple
_UNIT_DOUBT = 2.5
_LARGEST_ROOT = 4  # the denominator of an exponent
_REACH = 7  # standard errors within which simple numbers are considered
_SURE = 3.0  # log odds from which several constants are rounded at once
_MOST_NATS, _MOST_REFUSALS = 8.0, 4
_FIRST_STEPS, _STEPS, _SIZING_ROWS = 50, 20, 256


class _Offer(NamedTuple):
    log_odds: float  # that the constant is this simple number
    value: float
    worth: float  # the nats of fit that rounding to it may cost
    place: int


def best_offer(expression: Expression, place: int, error: float) -> _Offer:
    """For the constant at `place`, which has this standard error."""
    value, is_exponent = cast(float, expression[place]), expression[place + 1 : place + 2] == (POW,)
    size, in_sine = abs(value), _in_sine(expression, place)
    error = max(error, 1e-13 * size, 1e-300)
    width = _EXPONENT_WIDTH if is_exponent else _RELATIVE_WIDTH * max(size, error)
    saved = math.log(max(width / (math.sqrt(math.tau) * error), 10.0))
    best = _Offer(-math.inf, 0.0, 0.0, place)
    for simple in between(size - _REACH * error, size + _REACH * error + 1e-300):
        if is_exponent and (simple.pi_power or simple.denominator > _LARGEST_ROOT):
            continue
        bonus = _EXPONENT_BONUS * is_exponent + _ZERO_BONUS * (simple.value == 0)
        worth = (
            saved
            - simple.surprise
            + bonus
            - _UNIT_DOUBT * (not is_exponent and not in_sine and simple.value not in (0, 1))
        )
        log_odds = worth - ((size - simple.value) / error) ** 2 / 2
        best = max(best, _Offer(log_odds, math.copysign(simple.value, value) + 0.0, worth, place))
    return best


def _in_sine(expression: Expression, place: int) -> bool:
    parts = subtrees(expression)
    return any(
        node in (SIN, COS) and parts[at][0] <= place < at for at, node in enumerate(expression)
    )


class _Rounding:
    """With `has_factor`, an overall factor stands first in the expression and is never rounded."""

    def __init__(self, selection: ModelSelection, has_factor: bool) -> None:
        self._scorer, self._simplify, self._has_factor = (
            selection.quick,
            selection.simplify,
            has_factor,
        )

    def _term_size(self, term: tuple[float, Expression]) -> float:
        data = self._scorer.data
        values = term[0] * evaluate_columns(term[1:], data.features, data.X[:_SIZING_ROWS])[0]
        return float(np.ptp(values)) if np.isfinite(values).all() else 0.0

    def _refit(self, expression: Expression) -> Fit:
        if not self._has_factor:
            return self._scorer.refit(self._simplify(expression), _STEPS)
        shape = self._simplify(expression[1:-1])
        lead = abs(max(split_terms(shape)[1], key=self._term_size, default=(1.0,))[0])
        factor = cast(float, expression[0]) * lead
        return self._scorer.fit_with_factor(self._simplify((*shape, lead, DIV)), _STEPS, factor)

    def _likelihood_scale(self, fit: Fit) -> float:
        """Of the rows that its constants leave over."""
        data = self._scorer.data
        spare = max(0.5, data.independence * data.rows - len(fit.variances))
        return self._scorer.objective.likelihood_scale(spare)

    def _offers(self, fit: Fit, refused: list[float]) -> list[_Offer]:
        """Those that are more likely than not, the surest first."""
        score, nodes, offers = self._scorer.score, fit.expression, []
        noise = (fit.deviance + score.floor) / (2 * self._likelihood_scale(fit))
        places = sorted({*free_places(nodes), *[0] * self._has_factor})
        for place, variance in list(zip(places, fit.variances.tolist(), strict=False))[
            self._has_factor :
        ]:
            value = cast(float, nodes[place])
            if not any(math.isclose(value, each, rel_tol=1e-3) for each in refused):
                is_known = math.isfinite(variance)
                error = math.sqrt(abs(variance) * noise) if is_known else 1e3 * abs(value)
                offers.append(best_offer(nodes, place, error))
        return sorted((each for each in offers if each.log_odds > 0), reverse=True)

    def run(self, expression: Expression) -> Fit:
        """Fix the surest simple constants and refit the rest, until none is left."""
        score, together = self._scorer.score, True
        fit = self._refit((1.0, *expression, MUL) if self._has_factor else expression)
        refused: list[float] = []
        while len(refused) < _MOST_REFUSALS and math.isfinite(fit.deviance):
            if not (offers := self._offers(fit, refused)):
                break
            taken = [each for each in offers if each.log_odds > _SURE and together] or offers[:1]
            nodes = list(fit.expression)
            for offer in taken:
                nodes[offer.place] = offer.value
            trial = self._refit(tuple(nodes))
            lost = score.nats(trial.deviance) - score.nats(fit.deviance)
            lost *= self._likelihood_scale(fit) / score.likelihood_scale
            shorter = score.node_penalty * max(0, len(fit.expression) - len(trial.expression))
            allowed = sum(min(each.worth, _MOST_NATS) for each in taken) + shorter
            if len(trial.variances) < len(fit.variances) and lost < allowed:
                fit = trial
            elif len(taken) > 1:
                together = False
            else:
                refused.append(cast(float, fit.expression[taken[0].place]))
        return fit


def round_constants(selection: ModelSelection, expression: Expression) -> Expression:
    """The overall factor depends on the target's unit, so it is rounded only in an exact fit."""
    scorer, simplify = selection.quick, selection.simplify
    fit = scorer.fit_with_factor(expression, _FIRST_STEPS)
    if not math.isfinite(fit.deviance):
        return simplify(fit.expression)
    fit = _Rounding(selection, has_factor=True).run(fit.expression)
    if scorer.unexplained(fit.deviance) < NEARLY_EXACT:
        exact = _Rounding(selection, has_factor=False).run(fit.expression)
        if len(exact.variances) < len(fit.variances):
            return simplify(exact.expression, thorough=True)
    shape = simplify(fit.expression[1:-1], thorough=True)
    forms = simplify(fit.expression, thorough=True), (fit.expression[0], *shape, MUL)
    return min(forms, key=lambda form: len(form) + 2 * len(free_places(form)))
