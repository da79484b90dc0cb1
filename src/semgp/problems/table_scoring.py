"""Kernels that score programs on a table.

Tiles are the outer loop, so a long table passes through the processor's cache once per batch
of programs, and subtrees that the batch shares are computed once per tile.
"""

from typing import Any

import numpy as np

from semgp.evaluation.loops import NO_SCALAR, call_value
from semgp.evaluation.machine import execute
from semgp.evaluation.population import (
    BEHAVE,
    SCORE,
    program_of,
    record_outputs,
    set_scores,
    store_row,
)
from semgp.jit.compile import inlined, summing
from semgp.jit.memory import pointer, start_of

_NO_TILES = np.empty((0, 0, 0), np.float32)


@inlined
def _outputs(machine: Any, tiles: np.ndarray, tile: int, program: np.ndarray) -> int:
    machine.columns, machine.tile = start_of(tiles[tile]), tile
    return execute(machine, program)


@BEHAVE.define
def table_outputs(workspace: Any, program: Any, outputs: Any, tiles: Any = _NO_TILES) -> None:
    store_row(outputs, pointer(_outputs(workspace.machine, tiles, 0, program), tiles.dtype))


@summing
def weighted_sum(values: Any, weights: Any, count: int) -> float:
    total = values[0] - values[0]
    for i in range(count):
        total += values[i] * weights[i]
    return total


@summing
def _fit_line(x: Any, y: Any, weights: Any, count: int) -> tuple[float, float]:
    """Weighted least squares in two passes, so that an offset in x costs no accuracy."""
    zero = weights[0] - weights[0]
    total = mean_x = mean_y = spread = joint = zero
    for i in range(count):
        total += weights[i]
        mean_x += weights[i] * x[i]
        mean_y += weights[i] * y[i]
    mean_x, mean_y = mean_x / total, mean_y / total
    for i in range(count):
        weighted = weights[i] * (x[i] - mean_x)
        spread += weighted * (x[i] - mean_x)
        joint += weighted * (y[i] - mean_y)
    # What varies by less than this is rounding error, which float64 would not repeat.
    slope = joint / spread if spread > 1e-10 * total * mean_x * mean_x else 0.0
    return slope, mean_y - slope * mean_x


@summing
def _stretch(out: Any, x: Any, scaling: Any, count: int) -> None:
    out[0], out[1] = scaling[0], scaling[1]
    slope, intercept = out[0], out[1]  # now in the table's own number type
    for i in range(count):
        out[i] = slope * x[i] + intercept


@summing
def _reweigh(out: Any, weights: Any, losses: Any, x: Any, y: Any, count: int) -> None:
    """The weights under which squared errors would equal these losses."""
    floor = np.float32(1e-6 * weighted_sum(losses, weights, count) + 1e-30)
    for i in range(count):
        out[i] = weights[i] * (losses[i] + floor) / ((x[i] - y[i]) * (x[i] - y[i]) + floor)


@SCORE.define
def score_errors(
    workspace: Any,
    population: Any,
    slots: Any,
    tiles: Any = _NO_TILES,
    cases: int = 0,
    loss_loop: int = 0,
    fits: int = 0,
) -> None:
    """`fits` is how often the scaling line is fitted, each time reweighted towards the loss."""
    count, element = workspace.machine.count, tiles.dtype
    scaled, by_row = start_of(workspace.scratch[0]), start_of(workspace.scratch[1])
    losses, adjusted = pointer(by_row, element), pointer(start_of(workspace.scratch[2]), element)
    for tile in range(len(tiles)):
        wanted = start_of(tiles[tile, -2])
        targets, weights = pointer(wanted, element), pointer(start_of(tiles[tile, -1]), element)
        for slot in slots:
            raw = _outputs(workspace.machine, tiles, tile, program_of(population, slot))
            final, scaling = scaled if fits else raw, population.scaling[slot]
            outputs, predictions = pointer(raw, element), pointer(final, element)
            for fit in range(fits if fits and tile == 0 else 1):
                if fit:
                    _reweigh(adjusted, weights, losses, predictions, targets, count)
                if fits and tile == 0:
                    line = _fit_line(outputs, targets, adjusted if fit else weights, count)
                    scaling[0], scaling[1] = line
                if fits:
                    _stretch(predictions, outputs, scaling, count)
                call_value(loss_loop, (by_row, final, wanted, wanted, count, NO_SCALAR))
            loss = weighted_sum(losses, weights, count) + (population.loss[slot] if tile else 0.0)
            set_scores(population, slot, loss, loss, float(population.sizes[slot]))
            if tile == 0:
                record_outputs(population, slot, predictions, cases)
                store_row(population.errors[slot], losses)


@summing
def _count_mistakes(outputs: Any, is_rare: Any, weights: Any, count: int) -> Any:
    """The weight of missed rare rows, of false alarms, and NaN if an output is not finite."""
    zero = weights[0] - weights[0]
    missed = alarms = undefined = zero
    for i in range(count):
        # Products, since LLVM does not vectorise a sum that is added to on one branch only.
        rare, raised = weights[i] * is_rare[i], np.float32(outputs[i] >= zero)
        missed += rare - rare * raised
        alarms += (weights[i] - rare) * raised
        undefined += outputs[i] * zero
    return missed, alarms, undefined


@SCORE.define
def score_rates(
    workspace: Any,
    population: Any,
    slots: Any,
    tiles: Any = _NO_TILES,
    cases: int = 0,
    rare: float = 1.0,
    common: float = 1.0,
    strict: bool = True,
) -> None:
    element = tiles.dtype
    for tile in range(len(tiles)):
        is_rare = pointer(start_of(tiles[tile, -2]), element)
        weights = pointer(start_of(tiles[tile, -1]), element)
        for slot in slots:
            program = program_of(population, slot)
            outputs = pointer(_outputs(workspace.machine, tiles, tile, program), element)
            found = _count_mistakes(outputs, is_rare, weights, workspace.machine.count)
            missed = found[0] + (population.objectives[slot, 0] if tile else 0.0)
            alarms = found[1] + (population.objectives[slot, 1] if tile else 0.0)
            if tile == len(tiles) - 1:  # divided last, so that equal counts give equal rates
                missed, alarms = missed / rare, alarms / common
            loss = 0.5 * (missed + alarms) + (found[2] if strict else 0.0)
            set_scores(population, slot, loss, missed, alarms)
            if tile == 0:
                record_outputs(population, slot, outputs, cases)
                errors = population.errors[slot]
                for case in range(len(errors)):
                    errors[case] = (outputs[case] >= 0) != (is_rare[case] > 0)
