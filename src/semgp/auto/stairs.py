"""Finding a staircase, or a sawtooth: a formula plus a multiple of `floor(x / width + phase)`.

About a straight line a staircase leaves a sawtooth, whose period the periodogram gives.
"""

import math
from collections.abc import Iterator

import numpy as np

from semgp.auto.periodogram import Peak
from semgp.auto.switches import roundest
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression
from semgp.expressions.primitives import ADD, DIV, FLOOR, MUL, SUB

_GRID, _ZOOMS, _SHRINK = np.linspace(-1, 1, 9), 7, 0.4
_FIRST_REACH = 0.25  # of a step, by which its ends may lie from where the peak puts them
# A sawtooth must beat its own first harmonic, which by itself removes 61% of it.
_LEAST_GAIN, _LEAST_STEPS = 1.25, 2.5
_LEAST_HARMONIC = 0.07  # of the first; a sawtooth's second has a quarter of its power


def stairs(data: Dataset, base: Expression, peak: Peak, angle: Expression) -> Iterator[Expression]:
    """One formula, if a sawtooth fits what `base` leaves clearly better than the peak's sine."""
    x, outputs = data.evaluate([angle, base])
    weights, share = data.unit_weights, (x - x.min()) / np.ptp(x)
    line = np.linalg.qr(np.c_[np.ones(data.rows), share] * np.sqrt(weights)[:, None])[0]

    def beyond_line(values: np.ndarray) -> np.ndarray:
        rooted = values * np.sqrt(weights)
        return rooted - rooted @ line @ line.T

    def gains(shapes: np.ndarray) -> np.ndarray:
        rest = beyond_line(shapes)
        return (rest @ errors) ** 2 / ((rest**2).sum(axis=-1) + 1e-9)

    unit = data.spread or 1.0  # keeps the squares within float64
    errors = beyond_line(data.y - outputs) / unit
    turns = (peak.frequency * x + peak.phase) / math.tau
    best, steps = _LEAST_GAIN * float(gains(np.sin(math.tau * turns))), None
    harmonic = sum(float(gains(wave(2 * math.tau * turns))) for wave in (np.sin, np.cos))
    if harmonic < _LEAST_HARMONIC * best or np.ptp(turns) < _LEAST_STEPS:
        return
    for start in (turns, turns + 0.5):  # rising or falling
        least = best * 0.6
        for zoom in range(_ZOOMS):
            moves = (
                _FIRST_REACH
                * _SHRINK**zoom
                * np.stack(np.meshgrid(_GRID, _GRID), -1).reshape(-1, 2)
            )
            trials = start + moves @ [1 - share, share]
            found = gains(np.floor(trials))
            start = trials[found > found.max() * (1 - 1e-12)].mean(axis=0)
            if found.max() < least:
                break
        if (gain := float(gains(np.floor(start)))) > best:
            best, steps = gain, start
    if steps is not None:
        floor = _roundest_floor(x, np.floor(steps), angle, np.ptp(x) / np.ptp(steps))
        rest = beyond_line(data.evaluate([floor])[0])
        height = unit * float(rest @ errors / (rest @ rest))
        slope = height * np.ptp(steps) / np.ptp(x)
        yield (*base, height, *floor, MUL, ADD, float(slope), *angle, MUL, SUB, 1e-9 * height, ADD)


def _roundest_floor(
    x: np.ndarray, steps: np.ndarray, angle: Expression, width: float
) -> Expression:
    """The rows leave the width and the start a little room, and the roundest numbers are taken."""

    def starts(width: float) -> tuple[float, float]:
        return float((x - width * (steps + 1)).max()), float((x - width * steps).min())

    for digits in range(8):
        for rounded in float(f"{width:.{digits}e}"), 1 / float(f"{1 / width:.{digits}e}"):
            low, high = starts(rounded)
            if low < high:
                whole = rounded * math.floor(high / rounded)
                start = 0.0 if low < whole else -roundest(whole - high, whole - low)
                return (*angle, *(start, SUB) * bool(start), rounded, DIV, FLOOR)
    return (*angle, starts(width)[1], SUB, float(width), DIV, FLOOR)
