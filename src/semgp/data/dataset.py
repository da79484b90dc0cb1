"""The rows of a fit, as numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from semgp.data.cells import Categories
from semgp.evaluation.batch import evaluate_columns
from semgp.expressions.expression import Expression, Feature, features_of

_MARGIN = 0.1  # of a column's range


def spread_of(values: np.ndarray) -> np.ndarray:
    """The standard deviation of each column, without squaring anything huge or tiny."""
    centred = values - values.mean(axis=0, dtype=np.float64)
    size = np.abs(centred).max(axis=0)
    return (centred / np.where(size > 0, size, 1)).std(axis=0) * size


def neutral_order(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A shuffled order of the rows that is the same whatever order they came in."""
    return np.lexsort([y, *X.T])[np.random.RandomState(0).permutation(len(X))]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Its arrays may be the user's own, so they are never written to."""

    X: np.ndarray  # (rows, features), finite, float32 or float64
    y: np.ndarray  # float64; for a class, 1 on its rows and 0 on the rest
    features: Sequence[Feature]
    weights: np.ndarray | None = None  # positive, of any overall scale
    # What one row is worth as evidence: less than 1 where rows of a group resemble each other.
    independence: float = 1.0
    groups: np.ndarray | None = None  # a label for each row
    # With an exposure, `y` is the target divided by it, and the weights are multiplied by it.
    exposure: np.ndarray | None = None
    # The text columns that may get a table of effects.
    categories: Mapping[str, Categories] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.y)

    @cached_property
    def unit_weights(self) -> np.ndarray:
        """The weights, scaled to a mean of 1."""
        if self.weights is None:
            return np.ones(self.rows)
        shares = self.weights / self.weights.max()
        return shares / shares.mean()

    @cached_property
    def mean(self) -> float:
        """Of the target."""
        return float(
            self.y.mean() if self.weights is None else self.unit_weights @ self.y / self.rows
        )

    @cached_property
    def spread(self) -> float:
        """The target's standard deviation, under the weights."""
        size = float(np.abs(self.y - self.mean).max())
        return (
            size
            and size
            * float(self.unit_weights @ ((self.y - self.mean) / size) ** 2 / self.rows) ** 0.5
        )

    @cached_property
    def ranges(self) -> np.ndarray:
        """(low, high) per feature."""
        X, fold = self.X, 64  # NumPy reduces a few long rows far faster than many short ones
        if X.flags.c_contiguous and len(X) > fold * fold:
            wide = X[: len(X) // fold * fold].reshape(-1, fold * X.shape[1])
            X = np.vstack([wide.min(axis=0), wide.max(axis=0), X[-fold:].ravel()])
            X = X.reshape(-1, self.X.shape[1])
        return np.c_[X.min(axis=0), X.max(axis=0)].astype(np.float64)

    @cached_property
    def widened_ranges(self) -> np.ndarray:
        """The ranges with a margin for new rows. It never crosses or reaches zero."""
        low, high = self.ranges.T
        margin = _MARGIN * (high - low)
        below = np.where(low >= 0, np.maximum(low - margin, low / 2), low - margin)
        above = np.where(high <= 0, np.minimum(high + margin, high / 2), high + margin)
        indicators = np.array(
            [each.kind in ("equals", "missing", "table") for each in self.features], bool
        )
        return np.where(indicators[:, None], self.ranges, np.c_[below, above])

    @cached_property
    def positive_features(self) -> set[Feature]:
        return {each for each, low in zip(self.features, self.ranges[:, 0], strict=True) if low > 0}

    def evaluate(self, expressions: Sequence[Expression], threads: int = 1) -> np.ndarray:
        """An array (expressions, rows), in float64."""
        data = self.covering(expressions)
        return evaluate_columns(expressions, data.features, data.X, threads)

    def take(self, rows: np.ndarray | slice) -> Dataset:
        per_row = {
            name: getattr(self, name) for name in ("X", "y", "weights", "groups", "exposure")
        }
        return replace(
            self,
            **{name: each[rows] for name, each in per_row.items() if each is not None},
            categories={k: Categories(v.values, v.codes[rows]) for k, v in self.categories.items()},
        )

    def without_constant_columns(self) -> Dataset:
        varies = (self.X[:1] != self.X).any(axis=0)
        return self.with_features([self.features[at] for at in np.flatnonzero(varies).tolist()])

    def with_features(self, features: Sequence[Feature]) -> Dataset:
        """With those columns alone. A table that it lacks is read from its `categories`."""
        if list(features) == list(self.features):
            return self
        places = {feature: place for place, feature in enumerate(self.features)}
        has_tables = any(each.kind == "table" for each in features)
        X = np.empty((self.rows, len(features)), np.float64 if has_tables else self.X.dtype, "F")
        for at, each in enumerate(features):
            is_held = each in places
            X[:, at] = (
                self.X[:, places[each]] if is_held else self.categories[each.column].look_up(each)
            )
        return replace(self, X=X, features=list(features))

    def covering(self, expressions: Sequence[Expression]) -> Dataset:
        """Itself, or just the columns that these read if one of them is a table that it lacks."""
        used = features_of(sum(expressions, ())) if self.categories else []
        return self if set(used) <= set(self.features) else self.with_features(used)

    def sample(
        self, rows: int, seed: int, strata: np.ndarray | None = None, reweigh: bool = True
    ) -> Dataset:
        """At most that many random rows.

        `strata` numbers the rows' classes from 0, and each class then gets an equal share of the
        sample if it has the rows. With `reweigh`, weights give each its true share again.
        """
        if self.rows <= rows:
            return self
        rng = np.random.default_rng([seed, rows])
        if strata is None:
            return self.take(rng.choice(self.rows, rows, replace=False))
        classes = sorted(
            (np.flatnonzero(strata == each) for each in range(strata.max() + 1)), key=len
        )
        taken: list[np.ndarray] = []
        for members in classes:
            share = (rows - sum(map(len, taken))) // (len(classes) - len(taken))
            taken.append(rng.choice(members, min(len(members), share), replace=False))
        sample = self.take(np.concatenate(taken))
        if not reweigh:
            return sample
        counts = np.array([len(each) for each in taken])
        stands_for = np.array([len(each) for each in classes]) / np.maximum(counts, 1)
        return replace(sample, weights=sample.unit_weights * np.repeat(stands_for, counts))
