import numpy as np
import pytest
from trajectories import PREY, trajectory

from semgp.dynamics.banded import eliminate
from semgp.dynamics.defects import Integrator
from semgp.dynamics.forcing import Forcing, is_held
from semgp.dynamics.grid import grid_for
from semgp.dynamics.likelihood import Likelihood
from semgp.dynamics.noise import Noise
from semgp.dynamics.system import System, named
from semgp.dynamics.trajectories import series_of
from semgp.dynamics.weak_form import WeakForm
from semgp.expressions.parsing import parse

T = np.linspace(0, 20, 200)


def grid_of(table, t=T, most=1000):
    return grid_for(series_of([(t, table.to_numpy())], list(table), []), most)


def system_of(*texts):
    return System(tuple(named(parse(text), at) for at, text in enumerate(texts)))


def settled(grid, system):
    likelihood, start = (
        Likelihood(grid, {}, lambda x: x.length({})),
        (grid.path, Noise.of_smoothing(grid)),
    )
    for _ in range(3):
        system, *start = (fit := likelihood.settle(system, *start))[:3]
    return likelihood, fit


@pytest.mark.parametrize("seed", range(5))
def test_elimination_agrees_with_dense_least_squares(seed):
    rng = np.random.default_rng(seed)
    size, width = 30, 1 + seed
    firsts = np.arange(size - width + 1).repeat(width + 2)
    band, sides = rng.normal(size=(len(firsts), width)), rng.normal(size=(len(firsts), 3))
    dense = np.zeros((len(firsts), size))
    for row, first in enumerate(firsts):
        dense[row, first : first + width] = band[row]
    weights = rng.normal(size=3)
    solution, (squares,), *_ = np.linalg.lstsq(dense, sides @ weights)
    done = eliminate(band, firsts, sides, size)
    assert done.solution(weights) == pytest.approx(solution)
    assert ((done.innovations @ weights) ** 2).sum() == pytest.approx(squares)
    row = len(firsts) - 1
    earlier = np.linalg.inv(dense[:row].T @ dense[:row])
    assert done.shares[row] ** -2 == pytest.approx(1 + dense[row] @ earlier @ dense[row])
    assert done.log_determinant == pytest.approx(np.linalg.slogdet(dense.T @ dense)[1] / 2)


def test_the_defects_have_the_derivatives_that_differences_give():
    grid = grid_of(trajectory(PREY, [10, 5], T))
    integrator, system = Integrator(grid), system_of("1.13*x - sin(0.41*x*y)", "x/(2.37 + y)")
    defects, step = integrator.defects(system, grid.path), 1e-6
    for at, name in enumerate(system.free):
        moved = integrator.defects(
            system.with_values({name: system.values[name] + step}), grid.path
        )
        assert (moved.values - defects.values) / step == pytest.approx(
            defects.by_constants[:, :, at], abs=1e-5
        )
    change = np.random.default_rng(0).normal(size=grid.path.shape)
    moved = integrator.defects(system, grid.path + step * change * grid.sizes)
    expected = np.einsum("nij,nj->ni", defects.by_path, np.c_[change[:-1], change[1:]])
    assert (moved.values - defects.values) / step == pytest.approx(expected, abs=1e-3)


def test_smoothing_measures_the_noise_and_tells_its_kind():
    clean = trajectory({"x": "-0.3*x"}, [10], T)
    errors = np.random.default_rng(0).normal(size=(len(T), 1))
    (constant,), (relative,) = (grid_of(clean + 0.05 * errors * x).smooths for x in (1, clean))
    assert constant.shape.power == 0 and constant.noise == pytest.approx(0.05, rel=0.15)
    assert relative.shape.power == 1 and relative.shape.floor <= 0.01


def test_standard_errors_match_the_scatter_of_repeated_experiments():
    scores = []
    for seed in range(12):
        grid = grid_of(trajectory(PREY, [10, 5], T, 0.1, seed))
        fit = settled(grid, system_of("1.03*x - 0.43*x*y", "0.113*x*y - 0.43*y"))[1]
        errors = np.array(list(fit.system.values.values())) - [1.1, 0.4, 0.1, 0.4]
        scores += list(errors / np.sqrt(fit.covariance.diagonal()))
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.35


def test_a_missing_term_shows_as_drift_and_costs_evidence():
    grid = grid_of(trajectory(PREY, [10, 5], T, 0.02))
    likelihood, right = settled(grid, system_of("1.03*x - 0.43*x*y", "0.113*x*y - 0.43*y"))
    assert right.noise.drifts.max() < 2
    longer = likelihood.fit(
        system_of("1.13*x - 0.41*x*y + 0.013*y", "0.103*x*y - 0.41*y"), right.path, right.noise
    )
    assert 0 < longer.behind(right) < 15
    assert settled(grid, system_of("1.03*x - 0.43*x*y", "0.113*x - 0.43*y"))[1].noise.drifts[1] > 10


def test_least_squares_in_the_weak_form_gives_the_weights_of_the_full_fit():
    grid = grid_of(trajectory(PREY, [10, 5], T, 0.05))
    likelihood, fit = settled(grid, system_of("1.03*x - 0.43*x*y", "0.113*x*y - 0.43*y"))
    weak = WeakForm(likelihood, fit, 0, grid.features, seed=0)
    terms = weak.data.evaluate([parse("x"), parse("-x * y")]) @ weak.mixing.T
    weights = np.linalg.lstsq(terms.T, weak.data.y[: len(weak.mixing)])[0] * grid.rate_sizes[0]
    assert weights == pytest.approx(list(fit.system.rates[0].scalars.values()), rel=2e-3)


def test_thinning_averages_the_noise_away_and_leaves_a_clean_path_exact():
    t = np.linspace(0, 10, 20_000)
    clean = trajectory({"x": "x - 0.1*x*x"}, [0.5], t)
    noisy = grid_of(clean + 0.5 * np.random.default_rng(0).normal(size=clean.shape), t, 500)
    exact = grid_of(clean, t, 500)
    (times,) = (each.times for each in exact.pieces)
    truth = 10 / (1 + 19 * np.exp(-times))
    assert len(times) == 500 and exact.pieces[0].states[:, 0] == pytest.approx(truth, abs=1e-6)
    assert np.std(noisy.pieces[0].states[:, 0] - truth) < 0.1


def test_pooling_leaves_no_bias_for_a_false_term_to_explain():
    t = np.linspace(0, 100, 50_000)
    clean = trajectory(PREY, [10, 5], t)
    (piece,) = grid_of(
        clean + 0.1 * np.random.default_rng(0).normal(size=clean.shape), t, 700
    ).pieces
    errors = (piece.states - clean.to_numpy()[t.searchsorted(piece.times)]) * np.sqrt(piece.counts)
    assert errors.std(axis=0) == pytest.approx(0.1, rel=0.15)


def test_an_input_in_steps_is_held_and_a_smooth_one_is_not():
    steps, wave = np.floor(T / 5), np.sin(T)
    assert (
        is_held([steps])
        and is_held([np.random.default_rng(0).normal(size=50)])
        and not is_held([wave])
    )
    forcing, between = Forcing(T, np.c_[steps, wave], [True, False]), T[:-1] + 0.05
    assert forcing.at(between) == pytest.approx(np.c_[steps[:-1], np.sin(between)], abs=1e-5)
    assert len(forcing.switches) == 4
