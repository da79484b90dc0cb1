"""Finding rows that are copies of each other, as opposed to equal by chance.

Rows that are equal by chance have near misses: other rows that differ in a column or two. A copy
has no more of them than any other row. So the near misses of a repeated row say how many repeats
to expect, with no assumption that the columns are independent.
"""

import math

import numpy as np

# A sample of c * sqrt(n) rows holds c^2 / 200 pairs if one row in a hundred has a copy.
_LEAST_SAMPLE, _SAMPLE_PER_ROOT = 10_000, 20
_MOST_EXAMINED = 32
_MOST_DISTINCT_SHARE = 0.9
_SAFETY_FACTOR = 2  # on the expected repeats, which columns that are tied together understate
_FALSE_DISCOVERY_RATE = 0.25
_FEWEST_FOR_MULTIPLES = 20  # so many counts are all even by chance once in a million


def repeat_labels(X: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """A label per row, shared by copies; None if rows repeat no more than chance explains."""
    rng = np.random.default_rng(0)
    size = max(_LEAST_SAMPLE, _SAMPLE_PER_ROOT * math.isqrt(len(y)))
    rows = np.arange(len(y)) if len(y) <= size else np.unique(rng.integers(len(y), size=size))
    columns = [*X.T, y]
    first, counts = np.unique(_first_equal_row(columns, rows), return_counts=True)
    repeated = np.flatnonzero(counts > 1)
    if len(repeated) < 2:  # one common row, such as all zeros, is a fact about the population
        return None
    if len(counts) < _FEWEST_FOR_MULTIPLES or np.gcd.reduce(counts) == 1:
        from scipy.special import gammainc

        examined = rng.permutation(repeated)[:_MOST_EXAMINED]
        expected = _expected_repeats([each[rows[first]] for each in columns], counts, examined)
        p_values = gammainc(counts[examined] - 1, _SAFETY_FACTOR * expected)  # Poisson's tail
        if np.median(p_values) > _FALSE_DISCOVERY_RATE * len(repeated) / len(counts):
            return None
    return np.unique(_first_equal_row(columns, np.arange(len(y))), return_inverse=True)[1]


def _first_equal_row(columns: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, the place among them of the first one that equals it."""
    first_equal = np.arange(len(rows))
    places, hashes = first_equal.copy(), np.zeros(len(rows), np.uint64)
    for count, column in enumerate(columns, 1):
        hashes = _mixed(hashes ^ (column[rows[places]].astype(np.float64) + 0.0).view(np.uint64))
        if count.bit_count() == 1:  # now and then, drop the rows that are told apart already
            _, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
            places, hashes = places[counts[inverse] > 1], hashes[counts[inverse] > 1]
            if not len(places):
                return first_equal
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    first_equal[places] = places[first[inverse]]
    return first_equal


def _mixed(bits: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _expected_repeats(
    columns: list[np.ndarray], counts: np.ndarray, examined: np.ndarray
) -> np.ndarray:
    """How many other rows would equal each examined one, were their differing cells drawn anew.

    `columns` hold the distinct rows, with the target last, and `counts` how often each occurs.
    """
    coded = np.array([np.unique(column, return_inverse=True)[1] for column in columns], np.int32)
    chances = np.ones((len(examined), len(counts)))
    for place in np.flatnonzero(~_are_redundant(coded)):
        codes = coded[place]
        shares = (np.bincount(codes, counts) / counts.sum())[codes[examined], None]
        if place == len(coded) - 1:  # replicates agree far more often than the target at large
            shares = np.where(chances == 1, 1, shares)
        chances *= np.where(codes == codes[examined, None], 1, shares)
    chances[np.arange(len(examined)), examined] = 0
    return chances @ counts


def _are_redundant(coded: np.ndarray) -> np.ndarray:
    """Which columns follow from another, as a country from a town, and so add no evidence."""
    levels, redundant = coded.max(axis=1) + 1, np.zeros(len(coded), bool)
    # Everything follows from a column without ties, so that shows nothing.
    tied = np.flatnonzero(levels < _MOST_DISTINCT_SHARE * coded.shape[1])
    for parent in tied[np.argsort(-levels[tied], kind="stable")][:_MOST_EXAMINED]:
        if not redundant[parent]:
            first = np.unique(coded[parent], return_index=True)[1]
            redundant |= (coded[:, first[coded[parent]]] == coded).all(axis=1)
            redundant[parent] = False
    return redundant
