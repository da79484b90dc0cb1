"""How far a new observation falls from a formula.

The noise model gives a distribution about the prediction. Each training row's place in it becomes
a normal score, and where those scores are not normal the bounds are moved to where they lie.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from semgp.data.dataset import Dataset
from semgp.model.model import Scatter
from semgp.objectives.likelihoods import Objective

GRID = np.linspace(-3.2, 3.2, 17)  # the normal scores at which a `Scatter` holds a correction
_FURTHEST = 6.0  # a normal score, which stands for the very end of a range
_DOUBT = 1.5  # standard errors, by which the rows must differ from the noise model
_LEAST_IN_A_TAIL, _MOST_LEVERAGE = 2, 0.9
_VARIANCES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "normal": np.ones_like,
    "counts": np.abs,
    "amounts": np.abs,
    "gamma": np.square,
    "beta": lambda means: np.abs(means * (1 - means)),
}
DISTRIBUTIONS = tuple(_VARIANCES)


def scatter_of(
    data: Dataset,
    means: np.ndarray,
    leverages: np.ndarray,
    objective: Objective,
    spare_share: float,
    freedom: float,
    search_freedom: float,
) -> Scatter:
    exposure = np.ones(data.rows) if data.exposure is None else data.exposure
    weights = exposure if data.weights is None else data.weights / np.mean(data.weights / exposure)
    counts, name = data.y * exposure, objective.distribution
    name = "amounts" if name == "counts" and abs(counts - counts.round()).max() > 1e-6 else name
    shapes = _VARIANCES[name](means) / weights + 1e-300
    dispersion = float(np.mean((data.y - means) ** 2 / shapes)) / spare_share
    if not 0 < dispersion < math.inf:
        return Scatter(name, 0.0, freedom, 1.0, (0.0,) * len(GRID))
    variances = dispersion * shapes * (1 - leverages.clip(0, _MOST_LEVERAGE))
    scores = _normal_scores(name, data.y, means, variances, exposure)
    # A form that was picked for its fit leaves errors that are smaller than a new row's will be.
    left = max(freedom - search_freedom, freedom / 2)
    inflation, rows = math.sqrt(freedom / left), data.rows
    centre = float(_beyond_doubt(scores.mean(), scores.std() / math.sqrt(rows)))
    stretch = float(scores.std()) if centre or name != "normal" else 1.0
    shares = special.ndtr(GRID)
    is_seen = rows * np.minimum(shares, 1 - shares) >= _LEAST_IN_A_TAIL
    doubts = np.sqrt(shares * (1 - shares) / rows * math.tau) * np.exp(GRID**2 / 2)
    found = np.quantile(scores, shares, method="weibull") - centre - stretch * GRID
    shifts = _beyond_doubt(found, stretch * doubts)
    shifts = np.interp(GRID, GRID[is_seen], shifts[is_seen]) if is_seen.any() else 0 * GRID
    corrections = inflation * (centre + shifts)
    return Scatter(name, dispersion, left, inflation * stretch, tuple(corrections.tolist()))


def _beyond_doubt(found: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Shrunk to 0 while it is within chance, as by James and Stein."""
    return found * np.maximum(0, 1 - (_DOUBT * error) ** 2 / (found**2 + 1e-300))


def _normal_scores(
    name: str, y: np.ndarray, means: np.ndarray, variances: np.ndarray, exposure: np.ndarray
) -> np.ndarray:
    if name == "normal":
        return (y - means) / np.sqrt(variances)
    with np.errstate(all="ignore"):
        if name == "counts":  # spread evenly over the share that each count has
            counts, moments = (y * exposure).round(), (means * exposure, variances * exposure**2)
            below, up_to = (_count_cdf(counts - each, *moments) for each in (1, 0))
            shares = below + np.random.default_rng(0).random(len(y)) * (up_to - below)
        elif name == "beta":
            shares = special.betainc(*_beta_shapes(means, variances), y)
        else:
            shares = special.gammainc(means**2 / variances, abs(y * means) / variances)
            shares = np.where(means < 0, 1 - shares, shares)
    return np.nan_to_num(special.ndtri(shares)).clip(-_FURTHEST, _FURTHEST)


def _count_cdf(counts: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The negative binomial's, which is Poisson's at its least variance."""
    chance = np.minimum(means / variances, 1 - 1e-6)
    found = special.betainc(means * chance / (1 - chance), np.maximum(counts, 0) + 1, chance)
    return np.where(counts < 0, 0.0, found)


def _beta_shapes(means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    total = np.maximum(means * (1 - means) / variances - 1, 0.1)
    return means * total, (1 - means) * total


def bound_at(
    share: float,
    scatter: Scatter,
    means: np.ndarray,
    own_variances: np.ndarray,
    weights: np.ndarray | float,
    exposure: np.ndarray | float,
) -> np.ndarray:
    """What a new observation is below with that chance. `own_variances` are those of the means."""
    name, stops = scatter.distribution, np.r_[GRID[GRID * (share - 0.5) > 0], special.ndtri(share)]
    scores = scatter.stretch * special.stdtrit(scatter.freedom, special.ndtr(stops))
    scores += np.interp(stops, GRID, scatter.corrections)
    inner = scores[abs(stops) <= abs(stops[-1])]  # so that a higher level never gives less width
    score = inner.max() if share > 0.5 else inner.min()
    variances = scatter.dispersion * _VARIANCES[name](means) / (weights * exposure) + own_variances
    if name == "normal":
        return (means + score * np.sqrt(variances)) * exposure
    chance = (
        special.ndtr(np.clip(score, -8, 8))
        if abs(score) < _FURTHEST or name != "beta"
        else float(score > 0)
    )
    with np.errstate(all="ignore"):
        if name == "counts":
            return _count_at(chance, share > 0.5, means * exposure, variances * exposure**2)
        if name == "beta":
            found = special.betaincinv(*_beta_shapes(means, variances), chance)
        else:
            chance = np.where(means < 0, 1 - chance, chance)
            found = special.gammaincinv(means**2 / variances, chance) * variances / means
            found = found * (score > -_FURTHEST or name != "amounts")
    return np.where(variances > 1e-24 * means**2, found, means) * exposure


def _count_at(
    chance: float, is_upper: bool, means: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """A count is inside if the middle of its share is, so that the level is met on average."""
    low, high = (
        np.full(len(means), -1.0),
        np.ceil(means + 60 * np.sqrt(variances) + 60 * variances / means),
    )
    while (high - low > 1).any():
        middle = (low + high) // 2
        is_past = (
            _count_cdf(middle - 1, means, variances) + _count_cdf(middle, means, variances)
        ) / 2 > chance
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    found = np.maximum(low, np.floor(means)) if is_upper else np.minimum(high, np.floor(means))
    return np.where(means > 0, found, 0 * means)
