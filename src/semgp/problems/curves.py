"""Benchmark functions for symbolic regression: Nguyen, Keijzer, Pagie and Vladislavleva."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt

from semgp.problems.table import RegressionProblem

FUNCTIONS = "add", "sub", "mul", "pdiv1", "sin", "cos", "exp", "plog"  # the 2013 paper's
Points = Callable[[], np.ndarray]


def _grid(*axes: tuple[float, float, int]) -> Points:
    """Each axis is (first, last, points)."""

    def points() -> np.ndarray:
        ticks = np.meshgrid(*(np.linspace(*axis).round(12) for axis in axes), indexing="ij")
        return np.column_stack([each.ravel() for each in ticks])

    return points


def _uniform(count: int, *ranges: tuple[float, float]) -> Points:
    low, high = np.transpose(ranges)
    return lambda: np.random.default_rng(0).uniform(low, high, (count, len(ranges)))


def _powers(degree: int) -> Callable[[Any], Any]:
    return lambda x: sum(x**power for power in range(1, degree + 1))


def _wave(x: Any) -> Any:
    return 0.3 * x * sin(2 * pi * x)


def _salustowicz(x: Any) -> Any:
    return exp(-x) * x**3 * cos(x) * sin(x) * (cos(x) * sin(x) ** 2 - 1)


# Nguyen's functions are sampled as in the 2013 paper, the others as in their usual definitions.
_LINE, _SQUARE = _grid((-1, 1, 21)), _grid((-1, 1, 21), (-1, 1, 21))
_SCATTER = _uniform(20, (-3, 3), (-3, 3))
CURVES: dict[str, tuple[Callable[..., Any], Points]] = {
    "nguyen-1": (_powers(3), _LINE),
    "nguyen-2": (_powers(4), _LINE),
    "nguyen-3": (_powers(5), _LINE),
    "nguyen-4": (_powers(6), _LINE),
    "nguyen-5": (lambda x: sin(x**2) * cos(x) - 1, _LINE),
    "nguyen-6": (lambda x: sin(x) + sin(x + x**2), _LINE),
    "nguyen-7": (lambda x: log(x + 1) + log(x**2 + 1), _LINE),
    "nguyen-8": (sqrt, _LINE),
    "nguyen-9": (lambda x, y: sin(x) + sin(y**2), _SQUARE),
    "nguyen-10": (lambda x, y: 2 * sin(x) * cos(y), _SQUARE),
    "nguyen-11": (lambda x, y: x**y, _SQUARE),
    "nguyen-12": (lambda x, y: x**4 - x**3 + y**2 / 2 - y, _SQUARE),
    "keijzer-1": (_wave, _LINE),
    "keijzer-2": (_wave, _grid((-2, 2, 41))),
    "keijzer-3": (_wave, _grid((-3, 3, 61))),
    "keijzer-4": (_salustowicz, _grid((0, 10, 201))),
    "keijzer-5": (
        lambda x, y, z: 30 * x * z / ((x - 10) * y**2),
        _uniform(1000, (-1, 1), (1, 2), (-1, 1)),
    ),
    "keijzer-6": (lambda x: np.cumsum(1 / x), _grid((1, 50, 50))),
    "keijzer-7": (log, _grid((1, 100, 100))),
    "keijzer-8": (sqrt, _grid((0, 100, 101))),
    "keijzer-9": (np.arcsinh, _grid((0, 100, 101))),
    "keijzer-10": (lambda x, y: x**y, _uniform(100, (0, 1), (0, 1))),
    "keijzer-11": (lambda x, y: x * y + sin((x - 1) * (y - 1)), _SCATTER),
    "keijzer-12": (lambda x, y: x**4 - x**3 + y**2 / 2 - y, _SCATTER),
    "keijzer-13": (lambda x, y: 6 * sin(x) * cos(y), _SCATTER),
    "keijzer-14": (lambda x, y: 8 / (2 + x**2 + y**2), _SCATTER),
    "keijzer-15": (lambda x, y: x**3 / 5 + y**3 / 2 - y - x, _SCATTER),
    "pagie-1": (
        lambda x, y: 1 / (1 + x**-4) + 1 / (1 + y**-4),
        _grid((-5, 5, 26), (-5, 5, 26)),
    ),
    "vladislavleva-1": (
        lambda x, y: exp(-((x - 1) ** 2)) / (1.2 + (y - 2.5) ** 2),
        _uniform(100, (0.3, 4), (0.3, 4)),
    ),
    "vladislavleva-2": (_salustowicz, _grid((0.05, 9.95, 100))),
    "vladislavleva-3": (
        lambda x, y: _salustowicz(x) * (y - 5),
        _grid((0.05, 9.95, 100), (0.05, 10.05, 6)),
    ),
    "vladislavleva-4": (
        lambda *xs: 10 / (5 + sum((x - 3) ** 2 for x in xs)),
        _uniform(1024, *[(0.05, 6.05)] * 5),
    ),
    "vladislavleva-5": (
        lambda x, y, z: 30 * (x - 1) * (z - 1) / (y**2 * (x - 10)),
        _uniform(300, (0.05, 2), (1, 2), (0.05, 2)),
    ),
    "vladislavleva-6": (lambda x, y: 6 * sin(x) * cos(y), _uniform(30, (0.1, 5.9), (0.1, 5.9))),
    "vladislavleva-7": (
        lambda x, y: (x - 3) * (y - 3) + 2 * sin((x - 4) * (y - 4)),
        _uniform(300, (0.05, 6.05), (0.05, 6.05)),
    ),
    "vladislavleva-8": (
        lambda x, y: ((x - 3) ** 4 + (y - 3) ** 3 - (y - 3)) / ((y - 2) ** 4 + 10),
        _uniform(50, (0.05, 6.05), (0.05, 6.05)),
    ),
}


def curve(name: str) -> RegressionProblem:
    """Solved when the summed absolute error is below 0.01. Undefined points are dropped."""
    function, points = CURVES[name]
    X = points()
    with np.errstate(all="ignore"):
        y = function(*X.T)
    return RegressionProblem(
        X[np.isfinite(y)],
        y[np.isfinite(y)],
        name=name,
        columns=list("xyzuv"[: X.shape[1]]),
        functions=FUNCTIONS,
        loss="absolute",
        summed=True,
        scaled=False,
        solved_below=0.01,
    )
