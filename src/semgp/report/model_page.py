"""The report on a fitted model."""

import math
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from semgp.data import Frame
from semgp.data.rows import Rows
from semgp.export.mathml import to_mathml
from semgp.expressions.expression import Expression
from semgp.expressions.printing import meanings, to_text
from semgp.files import replacing
from semgp.model.exporting import export_model
from semgp.model.intervals import CAVEAT
from semgp.model.metrics import enough_digits
from semgp.model.model import Model
from semgp.model.scoring import (
    Outcome,
    Trial,
    candidate_scores,
    frame_for,
    held_out_outcome,
    pooled,
)
from semgp.report import plots
from semgp.report.baseline import linear_baseline
from semgp.report.constants import constants_of
from semgp.report.curves import curve_features
from semgp.report.effects import Effect, effect_of
from semgp.report.estimates import TITLES, Estimate, estimates_of
from semgp.report.pages import page_style, render, svg_of
from semgp.report.points import has_risk_score, risk_score
from semgp.report.rows import model_of, some_of

_MOST_TYPESET_NODES = 400
_MOST_EFFECTS, _MOST_CURVES = 9, 3
_LIKELIHOODS = {
    "poisson": "It is the mean of a count, fitted by the Poisson likelihood.",
    "gamma": "It is the mean of a positive amount, fitted by the gamma likelihood.",
    "proportion": "It is the mean of a proportion, fitted by the binomial likelihood.",
    "quantile": "It is the {1} quantile of the target, which the scores below take for a mean.",
}
# Past this many formulas times rows, only the chosen formula gets held-out scores.
_MOST_FRONT_SCORING = 5_000_000


def write_report(
    path: str | PathLike[str],
    model: Any,
    training: tuple[Any, ...],
    held_out: tuple[Any, ...] | None = None,
    *,
    folds: Sequence[Trial] = (),
    command: str | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write one HTML file that works offline, replacing any at `path` atomically.

    `model` is a fitted estimator or its `model_`. `training` and `held_out` are (X, y), or
    (X, y, sample_weight, sigma, groups) with None for any that is lacking. In place of `held_out`,
    `folds` may hold a (model, training, held_out) for each fold of a cross-validation.
    `command` is the shell line that repeats the fit, and `notes` say what was decided for the user.
    """
    model = model_of(model)
    parts = [Rows(*each) for each in (training, held_out) if each]
    trials = [Trial(model_of(fitted), Rows(*seen), Rows(*new)) for fitted, seen, new in folds]
    trials = trials or [Trial(model, parts[0], parts[-1])]
    outcome = held_out_outcome(trials)
    baselines, baseline_names = zip(*map(linear_baseline, trials), strict=True)
    ours, theirs = estimates_of(model, outcome), estimates_of(model, pooled(baselines, trials))
    seen = frame_for(model, training[0])
    sample = seen.take(some_of(seen.rows, 1000))
    scored = (frame_for(model, held_out[0]), outcome) if held_out and not folds else None
    formulas = list(_front_entries(model, sample, scored))
    effects = _strongest_effects(model, seen)
    with page_style():
        figures = {
            "curves": _curve_figures(model, parts, effects),
            "front": _front_figure(model),
            "checks": [_figure(draw, model, outcome) for draw in _CHECKS[model.task]],
            "effects": _effect_figures(model, effects),
        }
    rivals = [[_typeset(r, enough_digits(r, sample)) for r in each.rivals] for each in model.fronts]
    listed = [(*(each.expression for each in f.candidates), *f.rivals) for f in model.fronts]
    front, used = model.fronts[0], set(_used_columns(model))
    page = render(
        "model.html",
        model=model,
        positive=model.classes[front.positive] if len(model.classes) == 2 else None,
        formulas=formulas,
        rivals=rivals,
        constants=[
            constants_of(x, model, enough_digits(x.best.expression, sample)) for x in model.fronts
        ],
        caveat=CAVEAT,
        likelihood=_LIKELIHOODS.get(front.noise.partition(" ")[0], "").format(*front.noise.split()),
        risk=risk_score(model, seen) if has_risk_score(model) else None,
        meanings=meanings(expression for each in listed for expression in each),
        exact=export_model(model, "text"),
        rows={
            "training": seen.rows,
            "scored": len(outcome.truth),
            "undefined": (~outcome.defined).sum(),
        },
        is_held_out=held_out is not None,
        folds=len(folds),
        is_weighted=outcome.weights is not None,
        is_adjusted=len(used) > 1,
        scores={name: (_shown(ours[name]), _shown(theirs[name])) for name in ours},
        baseline=baseline_names[-1],
        figures=figures,
        most_effects=_MOST_EFFECTS,
        unused=[name for name in model.columns if name not in used],
        command=command,
        notes=notes,
    )
    with replacing(Path(path)) as file:
        file.write(page.encode(errors="backslashreplace"))


_CHECKS: dict[str, list[Callable[..., Any]]] = {
    "regression": [plots.draw_fit, plots.draw_residuals],
    "classification": [
        plots.draw_roc,
        plots.draw_precision_recall,
        plots.draw_calibration,
        plots.draw_confusion,
    ],
}


def _used_columns(model: Model) -> list[str]:
    return list(dict.fromkeys(feature.column for feature in model.features))


def _number(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:#.4g}".removesuffix(".")


def _shown(estimate: Estimate) -> tuple[str, str]:
    interval = f"{_number(estimate.low)} to {_number(estimate.high)}"
    return _number(estimate.value), interval if estimate.low <= estimate.high else ""


def _front_entries(
    model: Model, sample: Frame, held_out: tuple[Frame, Outcome] | None
) -> Iterator[dict[str, Any]]:
    count = sum(len(front.candidates) for front in model.fronts)
    is_affordable = held_out is not None and count * held_out[0].rows <= _MOST_FRONT_SCORING
    for front in model.fronts:
        for place, candidate in enumerate(front.candidates):
            scores, undefined = {"training": candidate.scores}, 0
            if held_out and (is_affordable or place == front.chosen):
                scores["held-out"] = candidate_scores(model, front, place, *held_out)
                undefined = int(scores["held-out"]["undefined_rows"])
            digits = enough_digits(candidate.expression, sample)
            yield {
                "label": model.classes[front.positive] if model.classes else None,
                "undefined": undefined,
                "is_chosen": place == front.chosen,
                "is_start": place in front.starts,
                "size": len(candidate.expression),
                "maths": _typeset(candidate.expression, digits),
                "threshold": to_text((candidate.threshold,), digits),
                "names": [TITLES.get(name, name) for name in candidate.scores],
                "scores": {
                    rows: [_number(values.get(name, math.nan)) for name in candidate.scores]
                    for rows, values in scores.items()
                },
            }


def _typeset(expression: Expression, digits: int | None) -> Markup:
    if len(expression) > _MOST_TYPESET_NODES:
        return Markup("<code>{}</code>").format(to_text(expression, digits))
    return Markup(to_mathml(expression, digits))


def _new_axes(width: float = 3.4, height: float = 2.9) -> Any:
    # Margins in inches, since an automatic layout would draw every figure twice.
    box = 0.85 / width, 0.75 / height, 1 - 1.0 / width, 1 - 0.95 / height
    return Figure((width, height)).add_axes(box)


def _figure(plot: Callable[..., Any], *arguments: Any, size: tuple[float, ...] = ()) -> Markup:
    return svg_of(plot(*arguments, _new_axes(*size)).figure)


def _front_figure(model: Model) -> Markup:
    ax, row = plots.plot_front(model, _new_axes(5, 3.6)), 0
    for dots in (each for each in ax.collections if each.get_gid()):
        count = len(dots.get_offsets())  # type: ignore[arg-type]
        dots.set_urls([f"#formula-{row + place}" for place in range(count)])
        row += count
    return svg_of(ax.figure)  # type: ignore[arg-type]


def _strongest_effects(model: Model, frame: Frame) -> list[Effect]:
    frame = frame.take(some_of(frame.rows, 20_000))
    effects = [effect_of(model, frame, column) for column in _used_columns(model)]
    return sorted(effects, key=lambda effect: -effect.strength)[:_MOST_EFFECTS]


def _curve_figures(model: Model, parts: list[Rows], effects: list[Effect]) -> list[Markup]:
    if model.classes:
        return []
    strengths = {effect.column: effect.strength for effect in effects}
    features = curve_features(model, frame_for(model, parts[0].X))
    features = sorted(features, key=lambda each: -strengths.get(each.column, 0))[:_MOST_CURVES]
    size = (5.5, 3.8) if len(features) == 1 else ()
    return [_figure(plots.draw_curve, model, parts, each, size=size) for each in features]


def _effect_figures(model: Model, effects: list[Effect]) -> list[Markup]:
    axes = [plots.draw_effect(model, effect, _new_axes(height=2.5)) for effect in effects]
    limits = np.array([ax.get_ylim() for ax in axes])
    for ax in axes:  # One scale, so that a weak effect looks weak.
        ax.set_ylim(limits.min(), limits.max())
    return [svg_of(ax.figure) for ax in axes]  # type: ignore[arg-type]
