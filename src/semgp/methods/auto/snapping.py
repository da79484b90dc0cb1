"""Snapping constants to integers, fractions and multiples of pi, where the data allows."""

import math

from semgp.evaluation.fitting import Fit
from semgp.methods.auto.judge import Scale, free_places
from semgp.programs.clean_numbers import between
from semgp.programs.expression import Expression
from semgp.programs.primitives import POW

_MAX_FAILURES = 4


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


def _refit(scale: Scale, expression: Expression) -> Fit:
    simpler = scale.task.simplify(expression)
    return scale.fitter.fit(simpler, free_places(simpler), 20)


def snap(scale: Scale, expression: Expression) -> Expression:
    """Fit all constants, then fix the surest clean ones and refit the rest, until none is left."""
    fit = scale.fitter.fit(expression, free_places(expression), 50)
    if not scale.task.settings.snapping or not math.isfinite(fit.deviance):
        return fit.expression
    fit, refused, together = _refit(scale, fit.expression), [], True
    while len(refused) < _MAX_FAILURES and math.isfinite(fit.deviance):
        nodes, noise = list(fit.expression), (fit.deviance + scale.floor) / (2 * scale.sharpness)
        offers = []
        for place, variance in zip(
            free_places(fit.expression), fit.variances.tolist(), strict=False
        ):
            value, is_exponent = nodes[place], nodes[place + 1 : place + 2] == [POW]
            assert isinstance(value, float)
            if not any(math.isclose(value, each, rel_tol=1e-3) for each in refused):
                error = (
                    math.sqrt(abs(variance) * noise)
                    if math.isfinite(variance)
                    else 1e3 * abs(value)
                )
                odds, clean, worth = _best_snap(value, error, is_exponent)
                offers += [(odds, place, clean, worth, value)] * (odds > 0)
        if not offers:
            break
        offers.sort(reverse=True)
        taken = [each for each in offers if each[0] > 3] if together else []
        taken = taken if len(taken) > 1 else offers[:1]
        for _, place, clean, _, _ in taken:
            nodes[place] = clean
        trial = _refit(scale, tuple(nodes))
        lost = scale.nats(trial.deviance) - scale.nats(fit.deviance)
        shorter = scale.node_cost * (len(fit.expression) - len(trial.expression))
        fewer = len(trial.variances) < len(fit.variances)
        if fewer and lost < sum(min(each[3], 8.0) for each in taken) + max(shorter, 0.0):
            fit = trial
        elif len(taken) > 1:
            together = False
        else:
            refused.append(taken[0][4])
    shortest = scale.task.simplify(fit.expression, thorough=True)
    return shortest if len(shortest) < len(fit.expression) else fit.expression
