"""The best whole formulas so far under one noise model, with their constants fitted and rounded."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from semgp.auto import tuning
from semgp.auto.grafts.errors import relative_weights
from semgp.expressions.expression import Expression
from semgp.objectives.constants import free_places
from semgp.objectives.likelihoods import Normal
from semgp.selection.choosing import NEARLY_EXACT, ModelSelection, Scored, form_of
from semgp.selection.pruning import pruned
from semgp.selection.rounding import round_constants
from semgp.selection.verdict import RIVAL_NATS
from semgp.settings import Settings


class Archive:
    """Its formulas are scored on the selection's quick rows."""

    def __init__(self, selection: ModelSelection, rounding: bool) -> None:
        self.selection, self._scorer = selection, selection.quick
        self._rounding = rounding and selection.objective.has_free_scale
        self._by_form: dict[Expression, Scored] = {}
        self.is_exact = False

    @cached_property
    def best(self) -> Scored:
        """At first the best constant, which a fit that ends at once never needs."""
        return self.selection.assess(self._scorer.constant, self._scorer)

    @property
    def formulas(self) -> list[Expression]:
        """The best first."""
        return [each.expression for each in sorted(self._by_form.values(), key=_cost)]

    @property
    def unexplained(self) -> float:
        return self._scorer.unexplained(self.best.deviance)

    def add(self, formula: Expression) -> None:
        scored, form = self.selection.assess(formula, self._scorer), form_of(formula)
        if scored.cost < (self._by_form[form].cost if form in self._by_form else math.inf):
            self._by_form[form] = scored
            if scored.cost < self.best.cost:
                self.best = scored
                self.is_exact = self._best_is_exact()

    def refit(self, formula: Expression, steps: int) -> None:
        if form_of(formula) not in self._by_form:
            self.add(self._scorer.refit(formula, steps).expression)

    def thin(self) -> None:
        """Keep the very best, and the best of each size."""
        ranked, sizes = sorted(self._by_form.items(), key=lambda pair: pair[1].cost), set()
        self._by_form = {}
        for form, scored in ranked:
            if len(self._by_form) < tuning.KEPT_FORMULAS or len(form) not in sizes:
                self._by_form[form] = scored
                sizes.add(len(form))

    def polish(self, rough: Expression, whatever_it_costs: bool = False) -> None:
        """Fit and round a formula and add it, unless it could not come near the best even so."""
        scorer, selection = self._scorer, self.selection
        if self._rounding and self._is_right_on_every_row(rough):
            # Least squares would give up the small targets' digits for the large ones' last.
            self.add(selection.tidy(round_constants(self._by_relative_errors, rough)))
            self.add(selection.tidy(rough))
            return
        fit = scorer.fit_with_factor(rough, tuning.ROUGH_STEPS)
        penalty = min(
            tuning.HOPEFUL_SHARE * scorer.penalty(rough),
            tuning.HOPEFUL_NODES * scorer.score.node_penalty,
        )
        constants = math.ceil(tuning.HOPEFUL_SHARE * len(fit.variances))
        hopeful = scorer.misfit(fit.deviance, constants) + penalty
        if whatever_it_costs or hopeful < self.best.cost + RIVAL_NATS:
            formula = selection.tidy(fit.expression)
            if self._rounding and scorer.unexplained(fit.deviance) < tuning.ROUNDED_BELOW:
                self.add(selection.tidy(round_constants(selection, formula)))
            self.add(formula)

    def _is_right_on_every_row(self, formula: Expression) -> bool:
        scorer = self._scorer
        is_close = scorer.unexplained(scorer.fitter.deviance(formula)) < NEARLY_EXACT
        return is_close and scorer.fits_every_row(formula)

    @cached_property
    def _by_relative_errors(self) -> ModelSelection:
        data = self._scorer.data
        floor = float(np.quantile(abs(data.y[data.y != 0]), tuning.SMALLEST_RELATIVE_SHARE))
        rows = replace(data, weights=relative_weights(data.y, floor))
        return ModelSelection(
            rows, Settings(None, Normal().adapted_to(rows)), self.selection.functions
        )

    def prune(self, formula: Expression, refits: int) -> None:
        """Add the shorter formulas that are left as parts of this one are taken out."""
        for each in pruned(self.selection, formula, refits):
            if self._scorer.unexplained(self._scorer.fitter.deviance(each)) > tuning.LAW_LIKE:
                return
            if len(each) <= tuning.POLISHED_PRUNINGS:
                self.polish(each)
            self.add(each)

    def _best_is_exact(self) -> bool:
        """Whether it leaves only rounding error, with rows to spare, on the final rows too."""
        formula, final = self.best.expression, self.selection.final
        rows, constants = self._scorer.data.rows, len(free_places(formula))
        most = min(tuning.MOST_EXACT_CONSTANTS, rows // tuning.ROWS_PER_EXACT_CONSTANT)
        is_plain = constants <= most and len(formula) <= tuning.MOST_EXACT_NODES
        limit = NEARLY_EXACT if is_plain and self.target_is_rounded else tuning.EXACT_IN_FLOAT64
        if not final.objective.has_free_scale or self.unexplained > limit or rows < constants + 2:
            return False
        is_close = final.unexplained(final.fitter.deviance(formula)) <= limit
        has_all_digits = not (self.target_is_rounded or final.objective.has_link)
        return is_close and (not has_all_digits or final.fits_every_row(formula))

    @cached_property
    def target_is_rounded(self) -> bool:
        """Whether it has been through float32, or was written with few digits."""
        data = self._scorer.data
        some = data.y[:50]
        with np.errstate(over="ignore"):
            single = data.X.dtype == np.float32 or (some.astype(np.float32) == some).all()
        return bool(single) or all(float(f"{each:.11g}") == each for each in some)


def _cost(scored: Scored) -> float:
    return scored.cost
