"""One state's equation in the weak form, for the search for sums of terms."""

from collections.abc import Sequence

import numpy as np

from semgp.auto.sums.problem import sum_of
from semgp.data.dataset import Dataset, spread_of
from semgp.dynamics import tuning
from semgp.dynamics.defects import Defects
from semgp.dynamics.innovations import innovations
from semgp.dynamics.likelihood import Likelihood, PathFit
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import MUL
from semgp.expressions.simplify import split_terms
from semgp.structures.base import Structure
from semgp.structures.scaling import Scaled


class WeakForm(Structure):
    """A rate is judged by its integrals against test functions, which `mixing` takes.

    The test functions come from the pilot's own dynamics, so that the integrals' errors are
    independent and of size 1, whatever the other states' constants are. A sum of terms stays
    linear in its weights, and least squares on `data` is its likelihood to first order.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        pilot: PathFit,
        state: int,
        features: Sequence[Feature],
        seed: int,
    ) -> None:
        grid, rng = likelihood.grid, np.random.default_rng(seed)
        defects = likelihood.integrator.defects(pilot.system, pilot.path)
        # Shuffled, since new terms take their constants from the first rows.
        steps, self._unit = (
            rng.permutation(np.flatnonzero(grid.steps > 0)),
            float(grid.rate_sizes[state]),
        )
        X = defects.middles[steps][:, [grid.features.index(each) for each in features]]
        rates = defects.rates[steps, state] / self._unit
        responses, nuisances, residuals = _responses(pilot, defects, state, steps)

        shapes = np.linalg.qr(np.c_[rates, _smooth_functions(X, rng)])[0]
        basis = np.linalg.qr(np.c_[nuisances, responses @ shapes])[0]
        tests = basis[:, nuisances.shape[1] :].T
        tests = _for_float32(tests @ responses @ shapes * len(steps) ** 0.5, rng) @ tests
        mixing, errors = tests @ responses, (tests @ residuals)[:, 0]
        target = mixing @ rates + errors
        size = float(np.sqrt(np.mean(target**2))) + 1e-150
        self.mixing, y = mixing / size, np.r_[target / size, np.zeros(len(steps) - len(target))]
        self._scaled = Scaled(Dataset(X, y, features), sparingly=True)
        self.data = self._scaled.data
        # What the rows are worth, and the deviance that no rate for this state could take away.
        self.rows = float(pilot.rows[state])
        numerical = pilot.noise.floors[state] / grid.rows[state] / pilot.deviances[state]
        self.floor = float(max(self.rows - errors @ errors, numerical * self.rows)) / size**2

    def outer(self, inner: Expression) -> Expression:
        return (*self._scaled.outer((0.0, *inner[1:])), self._unit, MUL)

    def inner(self, formula: Expression) -> Expression:
        constant, terms = split_terms(self._scaled.inner((*formula, 1 / self._unit, MUL)))
        return sum_of(0.0, [(constant, (1.0,))] * bool(constant) + terms)


def _responses(pilot: PathFit, defects: Defects, state: int, steps: np.ndarray) -> list[np.ndarray]:
    """Columns of whitened errors: by the rate in each step, by the other constants, and as now."""
    grid, system = pilot.noise.grid, pilot.system
    impulses = np.zeros((*defects.values.shape, len(steps)))
    scale = grid.rate_sizes[state] / grid.sizes[state]
    impulses[steps, state, range(len(steps))] = -grid.steps[steps] * scale
    others = [name not in system.rates[state].scalars for name in system.free]
    changes = np.dstack([impulses, (defects.by_constants * defects.widths)[:, :, others]])
    sides = innovations(pilot.noise, pilot.path, defects, changes).sides
    sides = sides * np.sqrt(pilot.rows / grid.rows / pilot.deviances)[:, None]
    return np.split(sides.reshape(-1, sides.shape[2]), [len(steps), -1], axis=1)


def _for_float32(signals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A matrix that blends the test functions, given their integrals of some plausible terms.

    What is known far better than all the rest would leave float32 no digits for that, and is
    softened. A random rotation then gives each row a like leverage. It leaves out the constant
    vector, and with it the intercept that every sum has.
    """
    directions, strengths, _ = np.linalg.svd(signals)
    directions[:, : len(strengths)] /= np.hypot(1, strengths / tuning.MOST_SIGNAL)
    rows = len(directions) + 1
    rotation = np.linalg.qr(np.c_[np.ones(rows), rng.normal(size=(rows, rows - 1))])[0]
    return rotation[:, 1:] @ directions.T


def _smooth_functions(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random waves, long and short, which between them come near to any plausible term."""
    count, Z = tuning.TEST_FUNCTIONS - 3, (X - X.mean(axis=0)) / (spread_of(X) + 1e-300)
    frequencies = rng.normal(size=(Z.shape[1], count)) * np.geomspace(0.02, 4, count)
    return np.cos(Z @ frequencies / Z.shape[1] ** 0.5 + rng.uniform(0, np.pi, count))
