"""Objectives by name."""

from dataclasses import replace
from numbers import Real
from typing import Any

from semgp.errors import SemgpError, unknown
from semgp.evaluation import losses
from semgp.expressions.primitives import Primitive
from semgp.objectives.families import Gamma, Poisson, Proportion
from semgp.objectives.likelihoods import Bernoulli, Huber, Laplace, Normal, Objective
from semgp.objectives.noise import Proportional, UnknownNoise
from semgp.objectives.quantile import Quantile
from semgp.problems.table import ClassificationProblem, RegressionProblem

OBJECTIVES: dict[str, Objective] = {
    "auto": UnknownNoise(),
    "squared": Normal(),
    "relative": Proportional(),
    "absolute": Laplace(),
    "huber": Huber(),
    "poisson": Poisson(),
    "gamma": Gamma(),
    "proportion": Proportion(),
    "quantile": Quantile(),
}


def get_objective(loss: Any, quantile: float | None = None) -> Objective:
    """From what `loss=` takes: a name, a user's loss or an `Objective`."""
    if quantile is not None:
        if not isinstance(loss, str) or loss not in ("auto", "quantile"):
            raise SemgpError(f"quantile applies to loss='quantile', not to {loss!r}")
        if isinstance(quantile, bool) or not (
            isinstance(quantile, Real) and 0 < float(quantile) < 1
        ):
            raise SemgpError(f"quantile is a share between 0 and 1, such as 0.9, not {quantile!r}")
        return Quantile.at(float(quantile))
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
