"""The report on fitted differential equations."""

from collections.abc import Sequence
from itertools import combinations, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from semgp.data import as_frame
from semgp.dynamics.trajectories import Series
from semgp.estimators.dynamics import series_for
from semgp.export.mathml import to_mathml
from semgp.expressions.expression import Expression
from semgp.expressions.syntax import visible
from semgp.files import replacing
from semgp.formula import Formula
from semgp.model.dynamics import DynamicsModel
from semgp.model.exporting import export_model
from semgp.model.intervals import CAVEAT
from semgp.model.metrics import enough_digits
from semgp.model.simulating import Followed, followed, r2_of
from semgp.report.constants import rows_of_constants
from semgp.report.pages import page_style, render, svg_of

_MOST_DRAWN, _MOST_PLANES, _MOST_DOTS, _LINE_POINTS, _MOST_LINE_POINTS = 10, 3, 1000, 400, 8000
_ARROWS, _SIZING_ROWS = 15, 200


def write_dynamics_report(
    path: str | PathLike[str], model: Any, states: Any, t: Any, inputs: Any = None
) -> None:
    """Write one HTML file that works offline, replacing any at `path` atomically.

    `model` is a fitted `DynamicsRegressor`. The rest is as for its `fit`, and may be new data.
    """
    write_page(
        Path(path),
        model.model_,
        simulations_of(model.model_, series_for(model.model_, states, t, inputs)),
    )


def simulations_of(model: DynamicsModel, series: Series) -> list[Followed]:
    return followed(model, series, _LINE_POINTS)


def digits_for(model: DynamicsModel) -> int | None:
    """Enough for every rate, anywhere in the ranges of the fit."""
    lows, highs = np.transpose(model.ranges)
    points = np.random.default_rng(0).uniform(lows, highs, (_SIZING_ROWS, len(model.ranges)))
    frame = as_frame(points, model.variables)
    digits = [enough_digits(each, frame) for each in model.expressions]
    return None if None in digits else max(filter(None, digits))


def write_page(
    path: Path,
    model: DynamicsModel,
    simulations: list[Followed],
    command: str | None = None,
    notes: Sequence[str] = (),
) -> None:
    drawn, digits, size = simulations[:_MOST_DRAWN], digits_for(model), len(model.states)

    def typeset(rates: Sequence[Expression]) -> dict[str, Markup]:
        return {
            x: Markup(to_mathml(rate, digits)) for x, rate in zip(model.states, rates, strict=True)
        }

    with page_style():
        courses = [svg_of(_course(model, drawn, at)) for at in range(size)]
        pairs = islice(combinations(range(size), 2), _MOST_PLANES)
        planes = [_plane(model, drawn, *pair) for pair in pairs] or [_line(model)] * (
            not model.inputs
        )
        figures = {"courses": courses, "planes": list(map(svg_of, planes))}
    errors = np.vstack([each.errors for each in simulations])
    scores = zip(
        model.states, r2_of(simulations), np.hypot.reduce(np.nan_to_num(errors)), strict=True
    )
    counts = np.count_nonzero(~np.isnan(errors), axis=0)
    page = render(
        "dynamics.html",
        model=model,
        equations=typeset(model.expressions),
        forms=typeset([each.form for each in model.rates]),
        rivals=list(map(typeset, model.rivals)),
        constants=rows_of_constants(model.parameter_columns),
        caveat=CAVEAT,
        exact=export_model(model, "text"),
        scores={
            x: (f"{r2:.4g}", f"{total / n**0.5:.3g}")
            for (x, r2, total), n in zip(scores, counts, strict=True)
            if np.isfinite(r2)
        },
        failures={at: each.failure for at, each in enumerate(simulations, 1) if each.failure},
        trajectories=len(simulations),
        times=sum(len(each.trajectory.times) for each in simulations),
        drawn=len(drawn),
        figures=figures,
        command=command,
        notes=notes,
    )
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _axes(x: str, y: str, width: float = 4.4) -> tuple[Figure, Axes]:
    figure = Figure((width, 3.0), layout="constrained")
    return figure, figure.add_subplot(xlabel=visible(x), ylabel=visible(y))


def _draw(ax: Axes, simulations: list[Followed], x: int, y: int) -> None:
    """Column 0 is the time, and the states follow."""
    for at, each in enumerate(simulations):
        dots, line = (
            np.c_[each.trajectory.times, each.trajectory.states],
            np.c_[each.times, each.path],
        )
        dots = dots[:: -(-len(dots) * len(simulations) // _MOST_DOTS)]
        line = line[:: -(-len(line) * len(simulations) // _MOST_LINE_POINTS)]
        size = 4 if len(dots) < 100 else 2
        ax.plot(dots[:, x], dots[:, y], "o", color=f"C{at}", markersize=size, alpha=0.5)
        ax.plot(
            line[:, x], line[:, y], color=f"C{at}" if len(simulations) > 1 else "0.15", linewidth=1
        )


def _course(model: DynamicsModel, simulations: list[Followed], state: int) -> Figure:
    figure, ax = _axes(model.time, model.states[state], 9.0 if len(model.states) < 4 else 4.4)
    _draw(ax, simulations, 0, 1 + state)
    # Matplotlib counts days from 1970 too. Those of the first weeks are durations.
    if model.in_days and simulations[0].times[0] > 60:
        ax.xaxis.set_major_locator(locator := AutoDateLocator())
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return figure


def _plane(model: DynamicsModel, simulations: list[Followed], x: int, y: int) -> Figure:
    figure, ax = _axes(model.states[x], model.states[y])
    _draw(ax, simulations, 1 + x, 1 + y)
    if len(model.features) == 2:  # with any more, the flow is not the same at each point of a plane
        limits = np.array([ax.get_xlim(), ax.get_ylim()])
        points = np.reshape(
            np.meshgrid(*np.linspace(limits[:, 0], limits[:, 1], _ARROWS).T), (2, -1)
        )
        rates = np.array(
            [
                Formula(each).evaluate(dict(zip(model.states, points, strict=True)))
                for each in model.expressions
            ]
        )
        with np.errstate(all="ignore"):
            rates /= 1.6 * _ARROWS * np.hypot(*rates / np.diff(limits))
        ax.quiver(
            *points,
            *rates,
            color="0.75",
            angles="xy",
            scale_units="xy",
            scale=1,
            pivot="mid",
            zorder=0,
        )
        ax.set(xlim=limits[0], ylim=limits[1])
    return figure


def _line(model: DynamicsModel) -> Figure:
    """One state has no plane, but a rate at each of its values."""
    (state,), values = model.states, np.linspace(*model.ranges[0], _LINE_POINTS)
    figure, ax = _axes(state, f"rate of {state}")
    ax.axhline(0, color="0.75", linewidth=0.8)
    ax.plot(values, Formula(model.expressions[0]).evaluate({state: values}), color="0.15")
    return figure
