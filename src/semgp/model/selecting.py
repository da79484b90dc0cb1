"""Listing a model's formulas, and changing its choice of formula or threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from semgp.errors import SemgpError
from semgp.expressions.printing import to_text
from semgp.model.model import Model, OperatingPoint


def front_rows(model: Model) -> list[dict[str, Any]]:
    """One record per formula, in the order that `select_row` counts them."""
    rows = []
    for front in model.fronts:
        has_vote = front.candidates[-1].is_vote
        for place, candidate in enumerate(front.candidates):
            row: dict[str, Any] = {}
            if len(model.fronts) > 1:
                row["class"] = model.classes[front.positive]
            row |= {"size": len(candidate.expression), **candidate.scores}
            if model.task == "classification":
                row["threshold"] = candidate.threshold
            if has_vote:
                row["vote"] = candidate.is_vote
            if any(each.starts for each in model.fronts):
                row["start"] = place in front.starts
            row |= {"chosen": place == front.chosen, "formula": to_text(candidate.expression)}
            rows.append(row)
    return rows


def select_row(model: Model, row: int) -> Model:
    """With more than two classes, only the front that holds this row changes."""
    places = [(at, each) for at, f in enumerate(model.fronts) for each in range(len(f.candidates))]
    if not isinstance(row, Integral) or not -len(places) <= row < len(places):
        raise SemgpError(f"the front has rows 0 to {len(places) - 1}, not {row!r}")
    at, chosen = places[row]
    fronts = list(model.fronts)
    fronts[at] = fronts[at].choosing(chosen)
    return replace(model, fronts=tuple(fronts))


@dataclass(frozen=True)
class Aim:
    """What an operating point should achieve on the training rows."""

    sensitivity: float | None = None
    specificity: float | None = None
    costs: Sequence[float] | None = None  # of a false positive and of a false negative

    def __post_init__(self) -> None:
        if sum(each is not None for each in vars(self).values()) > 1:
            raise SemgpError("give only one of sensitivity, specificity and costs")
        for name in ("sensitivity", "specificity"):
            rate = getattr(self, name)
            if rate is not None and not (isinstance(rate, Real) and 0 <= float(rate) <= 1):
                raise SemgpError(f"{name} must be between 0 and 1, not {rate!r}")
        if self.costs is not None and not _are_costs(self.costs):
            raise SemgpError(
                "costs must be two positive numbers, for a false positive and a false negative, "
                f"not {self.costs!r}"
            )

    def __bool__(self) -> bool:
        return any(each is not None for each in vars(self).values())

    def check_classes(self, classes: int) -> None:
        if self and classes != 2:
            raise SemgpError("sensitivity, specificity and costs apply only to two classes")

    def merit(self, point: OperatingPoint, prevalence: float) -> tuple[float, ...]:
        """Meet the aim, or else come closest to it; then do best on the other rate."""
        _, sensitivity, specificity = point
        slack = 1e-12  # 9 rows in 10 meet 0.9, however the share was rounded
        if self.sensitivity is not None:
            return min(sensitivity, self.sensitivity - slack), specificity, sensitivity
        if self.specificity is not None:
            return min(specificity, self.specificity - slack), sensitivity, specificity
        assert self.costs is not None
        false_alarm, miss = self.costs
        return (false_alarm * (1 - prevalence) * specificity + miss * prevalence * sensitivity,)


def _are_costs(costs: Any) -> bool:
    is_pair = hasattr(costs, "__len__") and len(costs) == 2
    return is_pair and all(isinstance(each, Real) and 0 < float(each) < math.inf for each in costs)


def move_operating_point(model: Model, aim: Aim) -> Model:
    """Move the threshold; on a front of rates, also to another formula if that does better."""
    if not aim:
        raise SemgpError("give one of sensitivity, specificity and costs")
    aim.check_classes(len(model.classes))
    (front,) = model.fronts
    candidates, rows = list(front.candidates), [front.chosen]
    if front.trade_off == "rates" and not front.best.is_vote:
        rows += [row for row, each in enumerate(candidates) if not each.is_vote]
    options = [(row, point) for row in rows for point in candidates[row].curve]
    if not options:
        raise SemgpError("this model holds no other operating points")
    row, point = max(options, key=lambda option: aim.merit(option[1], front.prevalence))
    rates = {"sensitivity": point.sensitivity, "specificity": point.specificity}
    scores = {**candidates[row].scores, **rates}
    candidates[row] = replace(candidates[row], threshold=point.threshold, scores=scores)
    return replace(model, fronts=(replace(front.choosing(row), candidates=tuple(candidates)),))
