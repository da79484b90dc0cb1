"""How well a formula's outputs match a target, and how far it can be rounded for display."""

import math

import numpy as np

from semgp.data import Frame
from semgp.expressions.expression import Expression
from semgp.expressions.printing import for_display
from semgp.formula import Formula
from semgp.model.model import OperatingPoint


def regression_scores(
    output: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """All NaN if any output is undefined."""
    with np.errstate(all="ignore"):
        unit = float(max(y.max(), -y.min())) or 1.0  # so that no square overflows or vanishes
        errors, spread = (output - y) / unit, y / unit
        spread -= np.average(spread, weights=weights)
        squared, absolute, variance = (
            float(np.average(each, weights=weights))
            for each in (errors * errors, abs(errors), spread * spread)
        )
    if not math.isfinite(squared):
        return dict.fromkeys(("rmse", "mae", "r2"), math.nan)
    is_constant = not variance or y.min() == y.max()
    r2 = float(squared == 0) if is_constant else 1 - squared / variance
    return {"rmse": math.sqrt(squared) * unit, "mae": absolute * unit, "r2": r2}


def with_worst_guesses(output: np.ndarray, y: np.ndarray) -> np.ndarray:
    """An undefined output misses by as much as the farthest target, or the worst other miss."""
    defined = np.isfinite(output)
    if defined.all():
        return output
    worst = abs(output - y)[defined].max(initial=0)
    misses = np.maximum(np.maximum(y - y.min(), y.max() - y), worst)
    return np.where(defined, output, y + np.where(misses > 0, misses, abs(y) + (y == 0)))


def held_out_scores(
    output: np.ndarray, truth: np.ndarray, weights: np.ndarray | None, threshold: float
) -> dict[str, float]:
    """`truth` holds numbers, or True for each positive row. Undefined rows count against."""
    if truth.dtype != bool:
        return regression_scores(with_worst_guesses(output, truth), truth, weights)
    if truth.any() and not truth.all():
        return Ranking(output, truth, weights).scores(threshold)
    return dict.fromkeys(("sensitivity", "specificity", "auc"), math.nan)


class Outputs:
    """One class's outputs in rising order, with the share of its weight below each."""

    def __init__(self, values: np.ndarray, weights: np.ndarray | None, undefined: float) -> None:
        values = np.where(np.isfinite(values), values, undefined)
        if weights is None:
            self.values, below = np.sort(values), np.arange(len(values) + 1.0)
        else:
            order = np.argsort(values)
            self.values, below = values[order], np.append(0.0, np.cumsum(weights[order]))
        self.weight = float(below[-1])
        self.shares = below / self.weight

    def share_below(self, thresholds: np.ndarray | float) -> np.ndarray:
        return self.shares[np.searchsorted(self.values, thresholds)]

    def summary(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to `most` finite values that stand for all, and their shares."""
        edges = np.linspace(0, len(self.values), min(most, len(self.values)) + 1).astype(int)
        values, shares = self.values[(edges[:-1] + edges[1:]) // 2], np.diff(self.shares[edges])
        return values[np.isfinite(values)], shares[np.isfinite(values)]


class Ranking:
    """A formula's outputs on two classes. An undefined row is wrong at every threshold."""

    def __init__(
        self, output: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        self.positives, self.negatives = (
            Outputs(output[rows], None if weights is None else weights[rows], undefined)
            for rows, undefined in ((is_positive, -np.inf), (~is_positive, np.inf))
        )

    def point(self, threshold: float) -> OperatingPoint:
        sensitivity = 1 - float(self.positives.share_below(threshold))
        return OperatingPoint(threshold, sensitivity, float(self.negatives.share_below(threshold)))

    def scores(self, threshold: float) -> dict[str, float]:
        _, sensitivity, specificity = self.point(threshold)
        values, negatives = self.positives.values, self.negatives
        up_to = negatives.shares[np.searchsorted(negatives.values, values, "right")]
        beaten = (negatives.share_below(values) + up_to) / 2
        auc = min(1.0, float((np.diff(self.positives.shares) * beaten).sum()))
        return {"sensitivity": sensitivity, "specificity": specificity, "auc": auc}

    def curve(self, most: int) -> list[OperatingPoint]:
        """Corners of the ROC curve, evenly thinned, from full sensitivity to full specificity."""
        positives, negatives = (
            each.values[np.isfinite(each.values)] for each in (self.positives, self.negatives)
        )
        if not len(positives) or not len(negatives):
            return []
        # A corner lies between a positive and the negative just below it. Thresholds go midway,
        # where the last bits of an export's arithmetic cannot move a training row across.
        below, first = np.unique(np.searchsorted(negatives, positives), return_index=True)
        upper = positives[first]
        lower = np.where(below > 0, negatives[below - 1], upper - 1e-6 * abs(upper))
        middle = lower / 2 + upper / 2
        thresholds = np.where(middle > lower, middle, upper)
        if negatives[-1] >= positives[-1]:
            top = negatives[-1] + 1e-6 * (abs(negatives[-1]) or 1.0)
            thresholds = np.append(thresholds, top)
        if len(thresholds) > most:
            along = self.positives.share_below(thresholds) + self.negatives.share_below(thresholds)
            stops = np.linspace(along[0], along[-1], most)
            thresholds = thresholds[np.unique(np.searchsorted(along, stops))]
        sensitivity = 1 - self.positives.share_below(thresholds)
        rows = np.column_stack([thresholds, sensitivity, self.negatives.share_below(thresholds)])
        return [OperatingPoint(*row) for row in rows.tolist()]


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


def with_error(value: float, error: float) -> str:
    """The value, down to the second digit of its standard error."""
    if not (value and 0 < error < math.inf):
        return f"{value:.6g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    return (
        f"{value:.{min(max(digits, 2), 10)}g}"
        if abs(value) < 10**digits or abs(value) >= 1e7
        else f"{value:.0f}"
    )
