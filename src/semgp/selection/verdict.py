"""What a user should know about the chosen formula: its noise model, its rivals and its limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, features_of
from semgp.expressions.parametric import Parametric
from semgp.expressions.printing import to_text
from semgp.objectives.likelihoods import Objective
from semgp.selection.choosing import Scored, best_of

RIVAL_NATS = 3.0  # within this, odds of 20 to 1, two formulas are not told apart
_MOST_RIVALS, _MOST_OUTLIERS, _COMPARED_ROWS = 5, 5, 64
# A long formula has endless close variants, so a rival must be short, or clearly shorter than it.
_SHORT, _SHORTER = 20, 0.7
SYSTEMATIC = (
    "What this formula leaves is tiny and changes smoothly from row to row, like the error of a "
    "numerical derivative. The longer formulas of the front follow that error."
)
SHRUNK = (
    "The rows are too noisy to single out one formula. This one is the nearest to an average of "
    "many models, so its constants are shrunk, and it is a predictor rather than a law."
)


@dataclass(frozen=True)
class Verdict:
    objective: Objective | None = None  # that the formula was chosen under
    rivals: tuple[Expression, ...] = ()
    remarks: tuple[str, ...] = ()  # full sentences
    outliers: Sequence[int] = ()  # rows, the furthest first
    # For calibrating: some rows, by how much each one's own target raised its output under a
    # model, and that model's effective number of constants.
    optimism: tuple[Dataset, np.ndarray, float] | None = field(default=None, repr=False)
    # For the formulas of a template: their parameters by name, and what each unknown function is.
    named: Mapping[Expression, Parametric] = field(default_factory=dict)


def close_rivals(candidates: Sequence[Scored], data: Dataset) -> tuple[Expression, ...]:
    """Those that score nearly as well as the best, and are not the same in other words."""
    kept, *others = sorted(candidates, key=lambda each: each.cost)
    shown = [kept]
    for each in others:
        is_close = each.cost < kept.cost + RIVAL_NATS and len(shown) <= _MOST_RIVALS
        is_worth_reading = len(each.expression) <= max(_SHORT, _SHORTER * len(kept.expression))
        if (
            is_close
            and is_worth_reading
            and not any(_is_the_same(each, other, data) for other in shown)
        ):
            shown.append(each)
    return tuple(each.expression for each in shown[1:])


def _is_the_same(a: Scored, b: Scored, data: Dataset) -> bool:
    """Whether they differ only in their constants, or are two arrangements of one function."""
    first, second = (
        [node for node in each.expression if not isinstance(node, float)] for each in (a, b)
    )
    if first == second or abs(a.deviance - b.deviance) <= 1e-5 * a.deviance:
        return True
    outputs = data.sample(_COMPARED_ROWS, 0).evaluate([a.expression, b.expression])
    with np.errstate(all="ignore"):  # one is a multiple of the other, plus a constant
        return bool(np.corrcoef(outputs)[0, 1] > 1 - 1e-12) and len(first) > len(second) + 1


def verdict_on(
    candidates: Sequence[Scored],
    objective: Objective,
    data: Dataset,
    noise_was_chosen: bool = False,
) -> Verdict:
    """`objective` is the one under which the best of the candidates was scored."""
    best = best_of(candidates)
    costs = (each.cost for each in candidates if not features_of(each.expression))
    constant, rivals = min(costs, default=np.inf), close_rivals(candidates, data)
    remarks = [objective.finding] if noise_was_chosen and objective.finding else []
    if best.cost == constant:
        remarks.append("No formula beats a constant: these rows show no dependence on the columns.")
    elif constant < best.cost + RIVAL_NATS:
        remarks.append("This formula barely beats a constant, so the dependence may be chance.")
    if rivals:
        remarks.append(
            f"These rows cannot tell the chosen formula from {_counted(rivals, 'close rival')}, "
            "which may differ from it beyond the rows."
        )
    return Verdict(objective, rivals, tuple(remarks), objective.outliers(best.expression, data))


def describe_outliers(rows: Sequence[int], data: Dataset, formula: Expression) -> str:
    """By their values, since the rows of a fit may be shuffled or be part of a file."""
    columns = [(each, data.features.index(each)) for each in features_of(formula)[:2]]
    named = [
        f"{data.y[row]:.6g}"
        + "".join(
            f"{' and' if at else ' where'} {to_text((each,))} = {data.X[row, place]:.6g}"
            for at, (each, place) in enumerate(columns)
        )
        for row in rows[:_MOST_OUTLIERS]
    ]
    more = "; and others" * (len(rows) > len(named))
    listed = "; ".join(named) + more
    return f"{_counted(rows, 'outlier')} had next to no say in the fit: the target {listed}."


def _counted(things: Sequence[object], noun: str) -> str:
    return f"{len(things):,} {noun}{'s' * (len(things) != 1)}"
