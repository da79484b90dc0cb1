"""How far a formula can be rounded for display and still mean the same."""

import numpy as np

from semgp.formula import Formula
from semgp.frames import Frame
from semgp.programs.expression import Expression
from semgp.programs.printing import for_display

_LEAST_DIGITS, _MOST_ROWS = 4, 2000


def enough_digits(expression: Expression, frame: Frame) -> int | None:
    """The fewest that move no output by over 0.1% of the usual spread; None if all are needed."""
    if frame.rows > _MOST_ROWS:
        frame = frame.take(np.linspace(0, frame.rows - 1, _MOST_ROWS).astype(int))
    exact = Formula(expression).evaluate(frame)
    defined = np.isfinite(exact)
    if not defined.any():
        return None
    exact = exact[defined]
    distances = abs(exact - np.median(exact))
    # The second term is for formulas that are flat on most rows.
    spread = max(np.quantile(distances, (0.5, 0.9)) * (1, 0.1)) or distances.max() or abs(exact[0])
    for digits in range(_LEAST_DIGITS, 17):
        rounded = Formula(for_display(expression, digits)).evaluate(frame)[defined]
        if (abs(rounded - exact) <= 1e-3 * np.maximum(spread, distances)).all():
            return digits
    return None
