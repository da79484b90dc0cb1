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
from semgp.evaluation.schedule import plan_steps, rewind, run_next
from semgp.jit.compile import inlined, inner, summing
from semgp.jit.memory import copy_bytes, pointer, start_of

_NO_TILES = np.empty((0, 0, 0), np.float32)
_WORTH_SCHEDULING = 8  # programs


@inner
def _put_siblings_together(population: Any, slots: np.ndarray) -> None:
    """So that the outputs that they share are still in the processor's cache."""
    ends, given = np.empty(len(population.sizes) + 2, np.int64), np.empty(len(slots), np.int64)
    for parent in range(len(ends)):
        ends[parent] = 0
    for place in range(len(slots)):
        given[place] = slots[place]
        ends[population.parents_of[slots[place], 0] + 2] += 1
    for parent in range(1, len(ends)):
        ends[parent] += ends[parent - 1]
    for slot in given:
        parent = population.parents_of[slot, 0] + 1
        slots[ends[parent]] = slot
        ends[parent] += 1


@inner
def _steps_for(scheduler: Any, population: Any, slots: np.ndarray) -> np.ndarray:
    """Has no rows where the interpreter, which remembers earlier batches, would be faster."""
    if scheduler.planner == 0 or len(slots) < _WORTH_SCHEDULING:
        return np.empty((0, 0), np.int64)
    _put_siblings_together(population, slots)
    words = len(slots)
    for slot in slots:
        words += population.sizes[slot]
    packed, at = np.empty(words, np.int64), 0
    for slot in slots:
        size = packed[at] = population.sizes[slot]
        copy_bytes(start_of(packed) + 8 * at + 8, start_of(population.nodes[slot]), 8 * size)
        at += 1 + size
    return plan_steps(scheduler, packed, len(slots))


@inlined
def _turn_to(machine: Any, tiles: np.ndarray, tile: int) -> None:
    machine.columns, machine.tile = start_of(tiles[tile]), tile


@inlined
def _next_outputs(workspace: Any, population: Any, slot: int) -> int:
    if workspace.scheduler.next_step:
        return run_next(workspace.scheduler)
    return execute(workspace.machine, program_of(population, slot))


@BEHAVE.define
def table_outputs(workspace: Any, program: Any, outputs: Any, tiles: Any = _NO_TILES) -> None:
    _turn_to(workspace.machine, tiles, 0)
    store_row(outputs, pointer(execute(workspace.machine, program), tiles.dtype))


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
    steps = _steps_for(workspace.scheduler, population, slots)
    for tile in range(len(tiles)):
        _turn_to(workspace.machine, tiles, tile)
        rewind(workspace.scheduler, steps)
        wanted = start_of(tiles[tile, -2])
        targets, weights = pointer(wanted, element), pointer(start_of(tiles[tile, -1]), element)
        for slot in slots:
            raw = _next_outputs(workspace, population, slot)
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
def _count_mistakes(outputs: Any, if_rare: Any, if_common: Any, count: int) -> Any:
    """The weight of missed rare rows, of false alarms, and NaN if an output is not finite."""
    zero = if_rare[0] - if_rare[0]
    missed = alarms = undefined = zero
    one = zero + np.float32(1)
    for i in range(count):
        # Products, since LLVM does not vectorise a sum that is added to on one branch only.
        raised = one if outputs[i] >= zero else zero
        missed += if_rare[i] * (one - raised)
        alarms += if_common[i] * raised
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
    count, element = workspace.machine.count, tiles.dtype
    if_rare = pointer(start_of(workspace.scratch[0]), element)
    if_common = pointer(start_of(workspace.scratch[1]), element)
    steps = _steps_for(workspace.scheduler, population, slots)
    for tile in range(len(tiles)):
        _turn_to(workspace.machine, tiles, tile)
        rewind(workspace.scheduler, steps)
        is_rare = pointer(start_of(tiles[tile, -2]), element)
        weights = pointer(start_of(tiles[tile, -1]), element)
        for i in range(count):
            if_rare[i] = weights[i] * is_rare[i]
            if_common[i] = weights[i] - if_rare[i]
        for slot in slots:
            outputs = pointer(_next_outputs(workspace, population, slot), element)
            found = _count_mistakes(outputs, if_rare, if_common, count)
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
