"""Integrating a system with SciPy."""

import warnings
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.integrate import solve_ivp

from semgp.dynamics.forcing import Forcing
from semgp.errors import IntegrationError
from semgp.evaluation.batch import row_function
from semgp.expressions.expression import Expression, Feature

_BLOWN_UP, _LARGE = 1e200, 1e6  # a state times its rate; a state; both in units of its usual size
# The tolerance; and the share of the time that so many evaluations of the rates must get through.
_CAREFUL, _TRIAL = (1e-9, 1e-4, 20_000), (1e-6, 0.02, 2_000)
_CALLS_PER_TIME = 30


def simulate(
    rates: Sequence[Expression],
    features: Sequence[Feature],
    start: np.ndarray,
    times: np.ndarray,
    forcing: Forcing,
    sizes: np.ndarray,
    is_trial: bool = False,
) -> np.ndarray:
    """The states at `times`, which rise or fall. `sizes` are the states' usual ones."""
    row, evaluate = row_function(rates, features)
    tolerance, least_share, patience = _TRIAL if is_trial else _CAREFUL
    # Times are shifted and states are scaled, so that no unit or offset costs digits.
    since, sizes, size = times - times[0], 2.0 ** np.frexp(sizes)[1], len(start)
    patience += int(_CALLS_PER_TIME * least_share * len(times))
    calls, passed = 0, 0.0

    def slopes(time: float, states: np.ndarray, held_at: np.ndarray) -> np.ndarray:
        nonlocal calls, passed
        row[:size] = states * sizes
        if len(row) > size:
            row[size:] = forcing.at(np.array([times[0] + time]), held_at)[0]
        found, calls = evaluate() / sizes, calls + 1
        if abs(time) > passed:
            calls, passed = 0, abs(time) + least_share * abs(since[-1])
        if calls > patience or not abs(found @ states) < _BLOWN_UP:
            raise _failure(times[0] + time, _cause(states, found, features, calls > patience))
        return found

    jumps, direction = forcing.switches - times[0], int(np.sign(since[-1])) or 1
    jumps = jumps[(direction * jumps > 0) & (direction * jumps < abs(since[-1]))]
    path, reached = np.tile(start / sizes, (len(times), 1)), start / sizes
    for first, last in pairwise(np.unique([0, *jumps, since[-1]])[::direction]):
        rows = slice(*abs(since).searchsorted([abs(first), abs(last)], "right"))
        wanted, places = np.unique(abs(np.r_[since[rows], last]), return_inverse=True)
        middle, calls = np.array([times[0] + (first + last) / 2]), 0
        steps = {"rtol": tolerance, "atol": 1e-3 * tolerance, "max_step": forcing.longest_step}
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            solved = solve_ivp(
                slopes, (first, last), reached, "LSODA", direction * wanted, args=(middle,), **steps
            )
        if not solved.success:
            raise _failure(times[0] + (solved.t[-1] if len(solved.t) else first), solved.message)
        path[rows], reached = solved.y.T[places[:-1]], solved.y[:, -1]
    return path * sizes


def _failure(time: float, cause: str) -> IntegrationError:
    return IntegrationError(f"the equations cannot be integrated past t = {time:.6g}: {cause}")


def _cause(
    states: np.ndarray, rates: np.ndarray, features: Sequence[Feature], is_stuck: bool
) -> str:
    def largest(values: np.ndarray) -> str:
        return features[np.nan_to_num(abs(values), nan=np.inf).argmax()].column

    if not abs(states).max() < _LARGE:
        return f"{largest(states)!r} grows without bound"
    if is_stuck:
        return "the steps have become too short, as they do at a pole or a switch"
    return f"the rate of {largest(rates)!r} is undefined or infinite there"
