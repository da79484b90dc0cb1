"""The best whole formulas so far, one of each size, with their constants fitted and rounded."""

import math
from functools import cached_property

import numpy as np

from semgp.auto import tuning
from semgp.expressions.expression import Expression
from semgp.objectives.constants import free_places
from semgp.selection.choosing import NEARLY_EXACT, ModelSelection, Scored
from semgp.selection.rounding import round_constants


class Archive:
    """Its formulas are scored on the selection's quick rows."""

    def __init__(self, selection: ModelSelection, rounding: bool) -> None:
        self._selection, self._scorer = selection, selection.quick
        self._rounding = rounding and selection.objective.has_free_scale
        self._constant = selection.assess(self._scorer.constant, self._scorer)
        self._by_size: dict[int, Scored] = {}
        self.is_exact = False

    @property
    def formulas(self) -> list[Expression]:
        """The best first."""
        return [each.expression for each in sorted(self._by_size.values(), key=_cost)]

    @property
    def best(self) -> Scored:
        return min(self._by_size.values(), key=_cost, default=self._constant)

    @property
    def unexplained(self) -> float:
        return self._scorer.unexplained(self.best.deviance)

    def add(self, formula: Expression) -> None:
        scored, rival = (
            self._selection.assess(formula, self._scorer),
            self._by_size.get(len(formula)),
        )
        if scored.cost < (rival.cost if rival else math.inf):
            self._by_size[len(formula)] = scored
            self.is_exact = self._best_is_exact()

    def polish(self, rough: Expression, whatever_it_costs: bool = False) -> None:
        """Fit and round a formula and add it, unless it could not come near the best even so."""
        scorer, selection = self._scorer, self._selection
        fit = scorer.fit_with_factor(rough, tuning.ROUGH_STEPS)
        penalty = min(
            tuning.HOPEFUL_SHARE * scorer.penalty(rough),
            tuning.HOPEFUL_NODES * scorer.score.node_penalty,
        )
        if whatever_it_costs or scorer.score.nats(fit.deviance) + penalty < self.best.cost:
            formula = selection.simplify(fit.expression)
            if self._rounding and scorer.unexplained(fit.deviance) < tuning.ROUNDED_BELOW:
                formula = round_constants(selection, formula)
            self.add(formula)

    def _best_is_exact(self) -> bool:
        """Whether it leaves nothing but rounding error, on the final rows too."""
        formula, final = self.best.expression, self._selection.final
        most = min(
            tuning.MOST_EXACT_CONSTANTS, self._scorer.data.rows // tuning.ROWS_PER_EXACT_CONSTANT
        )
        is_plain = len(free_places(formula)) <= most and len(formula) <= tuning.MOST_EXACT_NODES
        limit = NEARLY_EXACT if is_plain and self._target_is_rounded else tuning.EXACT_IN_FLOAT64
        if not final.objective.has_free_scale or self.unexplained > limit:
            return False
        return final.unexplained(final.fitter.deviance(formula)) <= limit

    @cached_property
    def _target_is_rounded(self) -> bool:
        """Whether it has been through float32, or was written with few digits."""
        data = self._scorer.data
        some = data.y[:50]
        with np.errstate(over="ignore"):
            single = data.X.dtype == np.float32 or (some.astype(np.float32) == some).all()
        return bool(single) or all(float(f"{each:.11g}") == each for each in some)


def _cost(scored: Scored) -> float:
    return scored.cost
