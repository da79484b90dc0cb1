"""How much less than independent rows the rows of groups are worth as evidence."""

import numpy as np


def independence(y: np.ndarray, groups: np.ndarray) -> float:
    """One over Kish's design effect, from the correlation of the target within groups.

    It is 1 if rows of a group are no more alike than others, and 1/m for groups of m equal targets.
    """
    labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)[1:]
    errors = (y - y.mean()) / (np.ptp(y) or 1.0)
    if len(sizes) < 2 or not errors.any():
        return 1.0
    # The variance of the total that the groups show, over that of as many independent rows.
    effect = (np.bincount(labels, errors) ** 2).sum() / (errors @ errors)
    return float(1 / np.clip(effect, 1, sizes @ sizes / len(y)))
