"""Using fitted differential equations: from a start, or along measured trajectories."""

import warnings
from typing import NamedTuple

import numpy as np

from semgp.dynamics.following import likeliest_start
from semgp.dynamics.forcing import Forcing
from semgp.dynamics.precision import size_of
from semgp.dynamics.simulation import simulate
from semgp.dynamics.trajectories import Series, Trajectory, merged
from semgp.errors import ExtrapolationWarning, IntegrationError, SemgpError
from semgp.model.dynamics import DynamicsModel


def simulated(
    model: DynamicsModel, start: np.ndarray, times: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    """`inputs` has a row for each time."""
    steps = np.diff(times)
    if not len(times) or (steps < 0).any() and (steps > 0).any():
        raise SemgpError(
            "the times of a simulation begin with that of the start, and only rise or only fall"
        )
    for name, values in zip(model.inputs, inputs.T, strict=True):
        if np.isnan(values).all():
            raise SemgpError(f"the input {name!r} has no values")
    path = _path(model, start, times, Forcing(*merged(times, inputs)[:2], model.held))
    reached = np.c_[path, inputs].T
    for name, (low, high), values in zip(model.variables, model.ranges, reached, strict=True):
        if (beyond := np.fmax(low - values, values - high) > (high - low)).any():
            warnings.warn(
                f"{name!r} reaches {values[beyond.argmax()]:.4g}, far outside the {low:.4g} to "
                f"{high:.4g} on which the equations were found",
                ExtrapolationWarning,
                stacklevel=3,
            )
    return path


def _path(
    model: DynamicsModel, start: np.ndarray, times: np.ndarray, forcing: Forcing
) -> np.ndarray:
    sizes = np.array([size_of(np.array(each)) for each in model.ranges[: len(start)]])
    return simulate(model.expressions, model.features, start, times, forcing, sizes)


class Followed(NamedTuple):
    trajectory: Trajectory
    times: np.ndarray  # the trajectory's, and more between them if they are few
    path: np.ndarray  # NaN if the simulation failed
    failure: str

    @property
    def errors(self) -> np.ndarray:
        return self.path[self.times.searchsorted(self.trajectory.times)] - self.trajectory.states


def followed(model: DynamicsModel, series: Series, least_times: int = 0) -> list[Followed]:
    """A simulation of each trajectory, from its likeliest start."""
    found = []
    for each in series.trajectories:
        times = np.union1d(each.times, np.linspace(each.times[0], each.times[-1], least_times))
        start = likeliest_start(model.expressions, series, each)
        try:
            found.append(Followed(each, times, _path(model, start, times, each.forcing), ""))
        except IntegrationError as error:
            found.append(
                Followed(each, times, np.full((len(times), len(start)), np.nan), str(error))
            )
    return found


def r2_of(simulations: list[Followed]) -> np.ndarray:
    """For each state: NaN if it is constant, and minus infinity if a simulation failed."""
    measured = np.vstack([each.trajectory.states for each in simulations])
    if any(each.failure for each in simulations):
        return np.full(measured.shape[1], -np.inf)
    spans = np.nanmax(measured, axis=0) - np.nanmin(measured, axis=0)
    scales = np.where(spans > 0, spans, 1)
    squares = np.nanmean((np.vstack([each.errors for each in simulations]) / scales) ** 2, axis=0)
    return 1 - squares / np.where(spans > 0, np.nanvar(measured / scales, axis=0), np.nan)
