"""Into a structure and out again: the settings of its search, and its formulas made whole."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from semgp.auto.grammars import FUNCTIONS
from semgp.constraints import Constraint, Shape
from semgp.data.dataset import Dataset
from semgp.errors import SemgpError
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import get_primitives
from semgp.expressions.simplify import simplify
from semgp.objectives.families import Family
from semgp.selection.choosing import ModelSelection, Scored
from semgp.selection.verdict import Verdict, verdict_on
from semgp.settings import Settings
from semgp.structures.base import Structure
from semgp.structures.link import Linked
from semgp.structures.magnitude import Rescaled, is_extreme

_REFIT_STEPS = 100
_TOO_EXTREME = (
    "the target's size is beyond 1e±140, where a template or a loss of your own may be fitted "
    "poorly; divide the target by a power of ten"
)


def structure_for(data: Dataset, settings: Settings) -> Structure | None:
    objective, given = settings.objective, settings.method.functions
    if isinstance(objective, Family) and not settings.template:
        if settings.structure:
            raise SemgpError(
                f"loss={objective.name!r} cannot be used with units or a structure; for errors "
                "in proportion to the target, use loss='relative'"
            )
        return Linked(data, objective, None if given is None else get_primitives(given))
    structure = settings.structure(data, objective) if settings.structure else None
    if structure and not np.isfinite(structure.data.y).all():
        raise SemgpError("the structure's target is NaN or infinite on some rows")
    inner = structure.data if structure else data
    if is_extreme(inner.y):
        rescaled = Rescaled(inner, structure)
        if not settings.template and rescaled.suits(rescaled.surrogate or objective, inner):
            return rescaled
        warnings.warn(_TOO_EXTREME, RuntimeWarning, stacklevel=2)
    return structure


@dataclass(frozen=True)
class _OnWholeFormula(Constraint):
    """A constraint as the search inside a structure meets it."""

    constraint: Constraint
    structure: Structure
    rows: Dataset
    penalty: float

    def accepts(self, expression: Expression, data: Dataset) -> bool:
        formula = self.structure.outer(expression)
        return self.constraint.accepts(formula, self.rows.covering([formula]))


def inside(structure: Structure, data: Dataset, settings: Settings) -> Settings:
    is_link = isinstance(structure, Linked)
    keeps_shape = is_link or (isinstance(structure, Rescaled) and not structure.within)
    # The nodes of the link, and of an intercept that it may add.
    taken = len(settings.objective.formula_for(())) + 2 if is_link else 0
    return replace(
        settings,
        max_size=settings.max_size and max(1, settings.max_size - taken),
        starting_formulas=[structure.inner(each) for each in settings.starting_formulas],
        constraints=[
            each
            if keeps_shape and isinstance(each, Shape)
            else _OnWholeFormula(each, structure, data, each.penalty)
            for each in settings.constraints
        ],
    )


def outside(
    structure: Structure,
    candidates: list[Scored],
    verdict: Verdict,
    data: Dataset,
    settings: Settings,
) -> tuple[list[Scored], Verdict]:
    candidates, inner = _completed(candidates, structure, data, settings), structure.data
    if structure.surrogate:
        return _refitted(candidates, data, settings)
    return candidates, replace(
        verdict,
        rivals=tuple(_whole(each, structure, data, settings) for each in verdict.rivals),
        optimism=verdict.optimism if inner.features == data.features else None,
        outliers=verdict.outliers if inner.rows == data.rows else (),
    )


def _whole(
    inner: Expression, structure: Structure, data: Dataset, settings: Settings
) -> Expression:
    if structure.keeps_form:
        return structure.outer(inner)
    given = settings.method.functions
    functions = None if given is None else get_primitives(given)
    return simplify(
        structure.outer(inner), data.positive_features, data.features, functions, thorough=True
    )


def _refitted(
    candidates: list[Scored], data: Dataset, settings: Settings
) -> tuple[list[Scored], Verdict]:
    """Under the fit's own objective, each as it is and with a free factor."""
    settings = replace(settings, objective=settings.objective.prepared_for(data))
    functions = get_primitives(settings.method.functions or FUNCTIONS)
    selection = ModelSelection(data, settings, functions)
    shapes = [each.expression for each in candidates if each.cost < np.inf]
    fitted = [selection.final.refit(each, _REFIT_STEPS).expression for each in shapes]
    fitted += [
        selection.simplify(selection.final.fit_with_factor(each, _REFIT_STEPS).expression)
        for each in shapes
    ]
    scored = [
        selection.assess(each) for each in fitted if len(each) <= (settings.max_size or np.inf)
    ]
    return scored, verdict_on(scored, settings.objective, data)


def _completed(
    candidates: list[Scored], structure: Structure, data: Dataset, settings: Settings
) -> list[Scored]:
    """With the structure's outer expression around each. Those past `max_size` are left out."""
    made = [
        each._replace(expression=_whole(each.expression, structure, data, settings))
        for each in candidates
    ]
    return [each for each in made if len(each.expression) <= (settings.max_size or np.inf)]
