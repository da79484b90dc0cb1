"""Shorter formulas that are made from a given one by taking out a part and refitting the rest."""

import math
from collections.abc import Iterator

import numpy as np

from semgp.expressions.expression import Expression, fold, subtrees
from semgp.expressions.primitives import COS, SIN, Primitive
from semgp.objectives.score import LEAST_SINE_GAIN
from semgp.selection.choosing import ModelSelection
from semgp.selection.support import values_of_parts

_STEPS = 12


def _cuts(selection: ModelSelection, formula: Expression) -> list[Expression]:
    """With one function replaced by its mean on the rows, or by one of its arguments."""
    parts = subtrees(formula)
    whole = [formula[each[0] : root + 1] for root, each in enumerate(parts)]
    with np.errstate(all="ignore"):
        means = values_of_parts(formula, selection.quick.data).mean(axis=1).tolist()
    cuts = (
        (*formula[:start], *stand_in, *formula[root + 1 :])
        for root, (start, *arguments) in enumerate(parts)
        if arguments
        for stand_in in [(means[root],), *(whole[each] for each in arguments)]
        if np.isfinite(means[root])
    )
    return list(dict.fromkeys(cuts))


def pruned(selection: ModelSelection, formula: Expression, refits: int) -> Iterator[Expression]:
    """Ever shorter formulas, each the most accurate of `refits` cuts of the one before."""
    scorer = selection.quick
    data = scorer.data
    while cuts := _cuts(selection, formula):
        with np.errstate(all="ignore"):
            errors = np.abs(data.evaluate(cuts) - data.y) @ data.unit_weights
        nearest = (selection.simplify(cuts[at]) for at in errors.argsort(kind="stable")[:refits])
        fits = (scorer.fit_with_factor(each, _STEPS) for each in nearest)
        shorter = selection.simplify(min(fits, key=lambda fit: fit.deviance).expression)
        if len(shorter) >= len(formula):
            return
        yield (formula := shorter)


def without_weak_sines(selection: ModelSelection, formula: Expression) -> Expression:
    """A ripple on a noisy trend is seldom a cycle, and it misleads beyond the rows."""
    if SIN not in formula and COS not in formula:
        return formula

    def call(primitive: Primitive, *arguments: Expression) -> Expression:
        return (0.0,) if primitive in (SIN, COS) else (*sum(arguments, ()), primitive)

    flat: Expression = fold(formula, lambda node: (node,), call)
    scorer = selection.final
    fit = scorer.refit(selection.simplify(flat), _STEPS // 4)
    is_weak = scorer.fitter.deviance(formula) > (1 - LEAST_SINE_GAIN) * fit.deviance
    is_ruled_out = selection.assess(formula).cost == math.inf
    return fit.expression if is_weak or is_ruled_out else formula
