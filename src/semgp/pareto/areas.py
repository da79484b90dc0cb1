"""Areas under fronts of (sensitivity, specificity) points."""

import numpy as np

from semgp.pareto.dominance import distinct_front


def best_points(points: np.ndarray) -> np.ndarray:
    """The distinct non-dominated points, by rising sensitivity."""
    return points[distinct_front(-points)[::-1]]


def paper_hypervolume(points: np.ndarray) -> float:
    """The 2019 paper's measure: the first point's rectangle, then trapezoids.

    It keeps whichever points are non-dominated, so on test points it chooses on test data.
    """
    front = best_points(points)
    return float(front[:1].prod(axis=1).sum() + np.trapezoid(front[:, 1], front[:, 0]))


def holdout_area(points: np.ndarray) -> float:
    """The area under test points, joined in their training order from (0, 1) to (1, 0)."""
    path = np.vstack([(0, 1), points, (1, 0)])
    return float(np.trapezoid(path[:, 1], path[:, 0]))
