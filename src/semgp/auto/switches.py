"""Finding a jump: one linear formula on each side of a threshold in one column.

The other searches tune constants by their slopes, and a threshold has none.
"""

import math

import numpy as np

from semgp.auto import tuning
from semgp.auto.sums.problem import sum_of
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import ADD, IF_POSITIVE, SUB
from semgp.objectives.constants import free_places, slopes_at


def best_switch(data: Dataset) -> Expression | None:
    """The best such formula, if it leaves a small share of what one linear formula leaves."""
    least_rows = tuning.SWITCH_ROWS_PER_CONSTANT * (len(data.features) + 1)
    if data.rows < 2 * least_rows:
        return None
    means, spreads = data.X.mean(axis=0), data.X.std(axis=0) + 1e-300
    table = np.c_[
        np.ones(data.rows), (data.X - means) / spreads, (data.y - data.mean) / data.spread
    ]
    table *= np.sqrt(data.unit_weights)[:, None]
    least, found = tuning.SWITCH_GAIN * _left_over(table.T @ table), None
    for column, values in enumerate(data.X.T):
        order = values.argsort(kind="stable")
        sizes = np.flatnonzero(np.diff(values[order])) + 1
        sizes = sizes[(sizes >= least_rows) & (sizes <= data.rows - least_rows)]
        if len(sizes):
            left, size = _best_split(table[order], sizes)
            if left < least:
                least, found = left, (column, *values[order[size - 1 : size + 1]].tolist())
    if found is None:
        return None
    column, below, above = found
    sides = (
        _linear(data.take(np.flatnonzero(rows)))
        for rows in (data.X[:, column] > below, data.X[:, column] <= below)
    )
    test = data.features[column], roundest(below, above), SUB
    return (*test, *(node for side in sides for node in side), IF_POSITIVE)


def sides_of_a_jump(data: Dataset, switch: Expression) -> tuple[Dataset, Dataset] | None:
    """The rows above and below the threshold of a `best_switch`, if its lines part widely there."""
    *_, first, second = subtrees(switch)[-1]
    tests, above, below, whole = data.evaluate(
        [switch[:3], switch[3 : first + 1], switch[first + 1 : second + 1], switch]
    )
    nearest = abs(tests).argsort()[: max(4, data.rows // 20)]
    if np.median(abs(above - below)[nearest]) < tuning.WIDE_JUMP * np.std(data.y - whole):
        return None
    return data.take(np.flatnonzero(tests > 0)), data.take(np.flatnonzero(tests <= 0))


def with_jump(data: Dataset, base: Expression) -> Expression | None:
    """`base` plus the step in one column that helps it most, if that removes much of its error."""
    outputs, slopes = slopes_at(base, free_places(base), data)
    roots = np.sqrt(data.unit_weights)
    design = np.c_[np.ones(data.rows), slopes.T] * roots[:, None]
    if not np.isfinite(design).all():
        return None
    basis = np.linalg.qr(design)[0]
    unit = data.spread or 1.0  # keeps the squares within float64
    errors = (data.y - outputs) / unit * roots
    errors -= basis @ (errors @ basis)
    most, found = tuning.JUMP_GAIN * float(errors @ errors), None
    for feature, values in zip(data.features, data.X.T, strict=True):
        order = (-values).argsort(kind="stable")
        # Running sums give the fall in squared error for every threshold at once.
        sums = (np.c_[errors, roots, basis] * roots[:, None])[order].cumsum(axis=0)
        novelty = sums[:, 1] - (sums[:, 2:] ** 2).sum(axis=1) + 1e-9
        ends = np.flatnonzero(np.diff(values[order]))
        ends = ends[
            (ends >= tuning.LEAST_JUMP_ROWS) & (ends < data.rows - 1 - tuning.LEAST_JUMP_ROWS)
        ]
        gains = sums[ends, 0] ** 2 / novelty[ends]
        if len(ends) > 1 and gains.max() > most:
            most, end = gains.max(), ends[gains.argmax()]
            threshold = roundest(float(values[order[end + 1]]), float(values[order[end]]))
            height = unit * float(sums[end, 0] / novelty[end]) * (1 + 1e-9)
            found = (
                *base,
                feature,
                threshold,
                SUB,
                height,
                0.0,
                IF_POSITIVE,
                ADD,
                1e-9 * height,
                ADD,
            )
    return found


def _left_over(products: np.ndarray) -> np.ndarray:
    """The least sum of squares, from the cross-products of a design whose target comes last."""
    ridge = (1e-9 * products[..., :1, :1] + 1e-13 * products) * np.eye(products.shape[-1]) + 1e-300
    return np.linalg.cholesky(products + ridge)[..., -1, -1] ** 2


def _best_split(table: np.ndarray, sizes: np.ndarray) -> tuple[float, int]:
    """(squared error, rows on the first side), by a coarse scan and then a fine one."""
    stride = math.isqrt(len(sizes))

    def scan(tried: np.ndarray) -> np.ndarray:
        # Each side is summed by itself, since weights may differ by too much for a subtraction.
        parts = np.array([part.T @ part for part in np.split(table, tried)])
        first, second = parts[:-1].cumsum(axis=0), parts[:0:-1].cumsum(axis=0)[::-1]
        return _left_over(first) + _left_over(second)

    middle = stride * int(scan(sizes[::stride]).argmin())
    near = sizes[max(0, middle - stride) : middle + stride + 1]
    errors = scan(near)
    return float(errors.min()), int(near[errors.argmin()])


def _linear(side: Dataset) -> Expression:
    """By least squares, without the columns whose weights are within noise of zero."""
    roots = np.sqrt(side.unit_weights)
    means, spreads = side.X.mean(axis=0, dtype=np.float64), side.X.std(axis=0, dtype=np.float64)
    kept, target = np.flatnonzero(spreads), side.y * roots
    while True:
        design = np.c_[(side.X[:, kept] - means[kept]) / spreads[kept], np.ones(side.rows)]
        inverse = np.linalg.pinv(design * roots[:, None])
        noise = np.std(target - roots * (design @ (inverse @ target))) + 1e-12 * abs(side.y).max()
        inverse[:-1] /= spreads[kept, None]
        inverse[-1] -= means[kept] @ inverse[:-1]
        weights = inverse @ target
        scores = abs(weights) / (noise * np.linalg.norm(inverse, axis=1) + 1e-300)
        if scores[:-1].min(initial=np.inf) > tuning.SWITCH_STANDARD_ERRORS:
            break
        kept = np.delete(kept, scores[:-1].argmin())
    intercept = float(weights[-1]) if scores[-1] > tuning.SWITCH_STANDARD_ERRORS else 0.0
    columns = [(side.features[at],) for at in kept.tolist()]
    return sum_of(intercept, zip(weights[:-1].tolist(), columns, strict=True))


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next((each for each in (0.0, *rounded) if low <= each < high), low)
