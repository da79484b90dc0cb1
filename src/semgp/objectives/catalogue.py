"""Objectives by name."""

from dataclasses import replace
from typing import Any

from semgp.errors import SemgpError, unknown
from semgp.evaluation import losses
from semgp.expressions.primitives import Primitive
from semgp.objectives.likelihoods import Bernoulli, Huber, Laplace, Normal, Objective
from semgp.objectives.noise import Proportional, UnknownNoise
from semgp.problems.table import ClassificationProblem, RegressionProblem

OBJECTIVES: dict[str, Objective] = {
    "auto": UnknownNoise(),
    "squared": Normal(),
    "relative": Proportional(),
    "absolute": Laplace(),
    "huber": Huber(),
}


def get_objective(loss: Any) -> Objective:
    """From what `loss=` takes: a name, a user's loss or an `Objective`."""
    if isinstance(loss, Objective):
        return replace(loss, loss=loss.loss.current())
    if isinstance(loss, Primitive) and loss.arity == 2:
        return (
            OBJECTIVES[loss.name] if loss in losses.LOSSES.values() else Objective(loss.current())
        )
    if callable(loss):
        raise SemgpError("a function of your own needs the decorator @semgp.loss to be a loss")
    if not isinstance(loss, str) or loss not in OBJECTIVES:
        raise unknown("loss", loss, OBJECTIVES)
    return OBJECTIVES[loss]


def objective_of(problem: RegressionProblem | ClassificationProblem) -> Objective:
    if isinstance(problem, ClassificationProblem):
        return Bernoulli()
    # A problem's loss sees the target as it is, so there Huber's threshold is 1.
    return Huber(threshold=1.0) if problem.loss is losses.huber else get_objective(problem.loss)
