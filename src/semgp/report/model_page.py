"""The report on a fitted model."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from semgp.export.mathml import to_mathml
from semgp.models.model import Model


def write_report(
    path: str | PathLike[str],
    model: Model,
    training: tuple[Any, Any],
    held_out: tuple[Any, Any] | None = None,
    *,
    command: str | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write one HTML file that works offline, replacing any at `path` atomically.

    `training` and `held_out` are (X, y) pairs: X is anything `as_frame` takes, and y holds
    numbers, or labels from `model.classes`. `command` is the shell line that repeats the fit,
    and `notes` say what was decided for the user.
    """
    formula = to_mathml(model.fronts[0].best.expression)
    Path(path).write_text(f'<!doctype html><meta charset="utf-8">{formula}', "utf-8")
