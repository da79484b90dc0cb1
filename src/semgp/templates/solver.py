"""Laying out a parametric formula and its rows for the kernels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from semgp.data.dataset import Dataset
from semgp.evaluation.least_squares import normal_equations
from semgp.expressions.expression import Expression, features_of, fold
from semgp.expressions.parametric import Parametric
from semgp.expressions.primitives import ADD, DIV, MUL, NEG, SUB, Primitive
from semgp.objectives.constants import Fitter
from semgp.objectives.likelihoods import Objective
from semgp.templates import kernels
from semgp.templates.template import Range

_TILE_ROWS = 256
_UNDETERMINED = 1e13  # the factor by which the other parameters inflate one's variance


class Solver:
    """Its vectors are in the order of the formula's `names`."""

    def __init__(
        self, formula: Parametric, ranges: Sequence[Range], data: Dataset, objective: Objective
    ) -> None:
        places, size = formula.places, len(ranges)
        leaves = tuple(0.0 if at in places else node for at, node in enumerate(formula.form))
        rows, cells, first_tiles, tile_rows = _in_cells(
            data.with_features(features_of(leaves)), formula
        )
        program = objective.output_for(leaves)
        shift = _start_of(leaves, program)
        unit = objective.standard_scale(data)[1]
        self._fitter = Fitter(rows, objective.criterion(np.float64, 0.0, unit), unit, tile_rows)
        if rows.rows != data.rows:  # padding must not change the scale of the weights
            self._fitter.set_weights(rows.unit_weights * data.rows / rows.rows)
        self._fitter.load(program, with_derivatives=True)

        _, self.lows, self.highs = np.array(ranges, float).reshape(-1, 3).T
        starts = sorted(set(places.values()))
        spans = dict(zip(starts, map(np.arange, starts, [*starts[1:], size]), strict=True))
        is_free = {
            start: (self.lows[span] < self.highs[span]).all() for start, span in spans.items()
        }
        linear = (
            _jointly_linear(formula, [x for x in starts if is_free[x]])
            if objective.is_quadratic
            else []
        )
        self._order = np.concatenate(
            [np.arange(0), *(spans[x] for x in dict.fromkeys([*linear, *starts]))]
        )
        self._linear, self._rank = sum(len(spans[each]) for each in linear), self._order.argsort()
        owners = np.zeros((len(first_tiles) - 1, len(program)), np.int64)
        for at, start in places.items():
            owners[:, at + shift] = self._rank[start + cells.get(formula.form[at], 0)]
        job, solved = self._fitter.job, [at for at, start in places.items() if start in linear]
        job.free[: len(places)], job.free_count = [at + shift for at in places], len(places)
        job.linear[: len(solved)], job.linear_count = solved, len(solved)
        self._job = kernels.TemplateJob(
            fit=job,
            first_tiles=first_tiles,
            owners=owners,
            values=np.empty(size),
            lows=self.lows[self._order],
            highs=self.highs[self._order],
            remembered=np.empty(size),
            equations=normal_equations(size),
            linear_equations=normal_equations(self._linear),
        )

    @property
    def is_linear(self) -> np.ndarray:
        """For each parameter: whether it is solved for exactly, and so needs no start."""
        return self._rank < self._linear

    def refine(
        self, start: np.ndarray, is_near: bool = False, projects: bool = True
    ) -> tuple[np.ndarray, float]:
        """The nearest optimum, and its deviance."""
        self._job.values[:] = start[self._order]
        deviance = kernels.refine(self._job, self._linear * (projects and not is_near), is_near)
        return self._job.values[self._rank], deviance

    def hop(
        self, start: np.ndarray, draws: np.ndarray, count: int, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rough optima, and their deviances."""
        self._job.values[:], self._job.stream = start[self._order], seed
        optima, deviances = np.empty((count, len(start))), np.empty(count)
        kernels.hop(self._job, self._linear, draws[self._order], optima, deviances)
        return optima[:, self._rank], deviances

    def variances(self) -> np.ndarray:
        """After `refine`, as in `Fit`; infinite for a parameter that the rows do not determine."""
        equations, values = self._job.equations, self._job.values[self._rank]
        with np.errstate(all="ignore"):
            variances = equations.inverse.diagonal()[self._rank]
            inflation = variances * equations.matrix.diagonal()[self._rank]
        is_held = (values <= self.lows) | (values >= self.highs)
        is_known = (0.5 < inflation) & (inflation < _UNDETERMINED)
        return np.where(is_held, 0.0, np.where(is_known, variances, np.inf))


def _start_of(part: Expression, whole: Expression) -> int:
    """Where a link's expression has put the formula that it surrounds."""
    return next(at for at in range(len(whole)) if whole[at : at + len(part)] == part)


def _in_cells(
    data: Dataset, formula: Parametric
) -> tuple[Dataset, dict[object, np.ndarray], np.ndarray, int]:
    """The rows in whole tiles, each table's entry in each cell, the cells' tiles, a tile's rows."""
    if not formula.tables:
        tile_rows = min(data.rows, _TILE_ROWS)
        return data, {}, np.array([0, -(-data.rows // tile_rows)]), tile_rows
    entries = [data.categories[each.column].entries_in(each) for each in formula.tables]
    order = np.lexsort(entries)
    is_first = np.r_[True, np.diff(np.array(entries)[:, order]).any(axis=0)]
    firsts = np.flatnonzero(is_first)
    counts = np.diff(np.r_[firsts, data.rows])
    tile_rows = min(int(np.ceil(counts.mean() / 32)) * 32, _TILE_ROWS)
    tiles = -(-counts // tile_rows)
    cell = np.repeat(np.arange(len(counts)), tiles * tile_rows)
    first_tiles = np.r_[0, tiles.cumsum()]
    within = np.arange(len(cell)) - tile_rows * first_tiles[cell]
    is_real = within < counts[cell]
    taken = order[firsts[cell] + within * is_real]
    rows = replace(data.take(taken), weights=data.unit_weights[taken] * is_real)
    cells = {
        table: each[order[firsts]] for table, each in zip(formula.tables, entries, strict=True)
    }
    return rows, cells, first_tiles, tile_rows  # type: ignore[return-value]


def _jointly_linear(formula: Parametric, starts: Sequence[int]) -> list[int]:
    """As many of the parameters at `starts` as can be found in which the formula is linear."""
    owners = {formula.form[at]: start for at, start in formula.places.items()}

    def degree(chosen: list[int]) -> int:
        def call(primitive: Primitive, *parts: int) -> int:
            if primitive in (ADD, SUB, NEG):
                return max(parts)
            if primitive in (MUL, DIV):
                return parts[0] + parts[1] * (1 + (primitive is DIV))
            return 2 * max(parts)

        return fold(formula.form, lambda leaf: int(owners.get(leaf) in chosen), call)

    chosen: list[int] = []
    for start in starts:
        chosen += [start] * (degree([*chosen, start]) == 1)
    return chosen
