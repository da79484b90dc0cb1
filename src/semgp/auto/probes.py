"""Adding to an archive what no slope leads to: a threshold, or a frequency."""

from collections.abc import Callable, Iterable

from semgp.auto import tuning
from semgp.auto.archive import Archive
from semgp.auto.switches import best_switch, sides_of_a_jump
from semgp.auto.waves import WaveSearch
from semgp.data.dataset import Dataset
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import IF_POSITIVE, MAX, MIN, TANH


def _is_open(archive: Archive) -> bool:
    """Even an exact fit may be bettered, if a steep `tanh` or a narrow clamp mimics a step."""
    is_settled = archive.is_exact and {TANH, MIN, MAX}.isdisjoint(archive.best.expression)
    return archive.selection.objective.has_free_scale and not is_settled


def _offer(archive: Archive, formula: Expression) -> None:
    formula = archive.selection.tidy(formula)
    archive.add(formula)
    archive.polish(formula)


def look_for_a_switch(archive: Archive, law_of: Callable[[Dataset], Expression] | None) -> None:
    """`law_of` searches the rows on one side of a wide jump."""
    selection, objective = archive.selection, archive.selection.objective
    is_narrow = len(selection.data.features) <= tuning.RECOVERY_COLUMNS
    if not (_is_open(archive) and is_narrow and IF_POSITIVE in selection.functions):
        return
    rows = selection.final.data.sample(tuning.SEARCH_ROWS, 0)
    rows = objective.linearised(rows, None) if objective.has_link else rows
    if formula := best_switch(rows):
        _offer(archive, formula)
        if law_of and _is_open(archive) and (sides := sides_of_a_jump(rows, formula)):
            _offer(archive, (*formula[:3], *law_of(sides[0]), *law_of(sides[1]), IF_POSITIVE))


def look_for_waves(archive: Archive, first_sums: Iterable[Expression] | None, clock: Clock) -> None:
    """On top of the best formula; the first time, on a constant and on the shortest sums too."""
    if not _is_open(archive):
        return
    search, trends = WaveSearch(archive.selection), [archive.best.expression]
    if first_sums is not None:
        trends = [archive.selection.quick.constant, *trends, *sorted(first_sums, key=len)[:2]]
    for trend in dict.fromkeys(x for x in trends if len(x) <= tuning.LONGEST_TREND):
        for formula in search.grown(trend, clock) if _is_open(archive) else ():
            _offer(archive, formula)
            if not _is_open(archive):
                return
