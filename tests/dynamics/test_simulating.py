import numpy as np
import pytest
from trajectories import PREY, trajectory

import semgp
from semgp.dynamics.choosing import choose_system
from semgp.dynamics.grid import grid_for
from semgp.dynamics.selection import Selection
from semgp.dynamics.system import System, named
from semgp.dynamics.trajectories import series_of
from semgp.engine.budget import Clock
from semgp.expressions.parsing import parse
from semgp.objectives.likelihoods import Normal
from semgp.settings import Settings

T = np.linspace(0, 0.5, 30)


def known(rates, start, t=T):
    return semgp.DynamicsRegressor(template=rates).fit(trajectory(rates, start, t), t)


def test_a_simulation_agrees_with_scipy_forwards_and_backwards():
    t = np.linspace(0, 15, 100)
    model, truth = known(PREY, [10, 5], t), trajectory(PREY, [8, 4], t)
    for start in ([8, 4], {"y": 4, "x": 8}, truth.iloc[0], truth[:1]):
        assert model.simulate(start, t).to_numpy() == pytest.approx(truth.to_numpy(), rel=1e-6)
    assert model.simulate(truth.iloc[-1], t[::-1]).iloc[-1].tolist() == pytest.approx(
        [8, 4], rel=1e-5
    )
    repeated = model.simulate([8, 4], [0, 0, 1, 1])
    assert list(repeated) == ["x", "y"] and repeated.index.name == "t" and repeated.x.nunique() == 2
    assert model.simulate([8, 4], [3]).to_numpy().tolist() == [[8, 4]]


@pytest.mark.parametrize(
    "rate, message",
    [
        ("x*x", r"past t = (1|0\.9999\d*): 'x' grows without bound"),
        ("-sqrt(x) - 1", r"past t = 0\.6\d*: the rate of 'x' is undefined"),
        ("-0.5/x", r"past t = (1|0\.999)"),
    ],
)
def test_a_failure_to_integrate_says_when_and_why(rate, message):
    model = known({"x": rate}, [1])
    with pytest.raises(semgp.IntegrationError, match=message):
        model.simulate([1], np.linspace(0, 3, 10))
    assert model.score(1 + np.arange(40) / 400, np.arange(40)) < 0


def test_bad_starts_and_times_are_refused_and_far_paths_are_reported():
    model = known({"x": "-x"}, [1])
    for start, t, message in [
        ([1, 2], T, "a value for each of 'x'"),
        ({"y": 1}, T, "lacks a column"),
        ([np.nan], T, "a number for every state"),
        ([1], [0, 2, 1], "only rise or only fall"),
    ]:
        with pytest.raises(semgp.SemgpError, match=message):
            model.simulate(start, t)
    with pytest.warns(semgp.ExtrapolationWarning, match="'x' reaches 50"):
        model.simulate([50], T)


def test_equations_that_blow_up_are_never_chosen():
    # Step by step, growth as the square fits well. Simulated, it reaches infinity within the gap.
    t = np.r_[np.linspace(0, 0.8, 40), np.linspace(3, 3.8, 40)]
    series = series_of([(t, 1 / (1 - t[:, None] % 3))], ["x"], [])
    grid, settings = grid_for(series, 500), [Settings(semgp.Auto(), Normal())]
    selection = Selection(grid, settings, Clock())
    with np.errstate(all="ignore"):
        selection.start_from(System((named(parse("2.13 * x"), 0),)))
        selection.offer(0, [named(parse("1.013 * x^2"), 0)])
        assert selection.best.system.terms == [{parse("x^2")}]
        assert choose_system(selection, series, Clock()).fit.system.terms == [{parse("x")}]
    with pytest.raises(semgp.IntegrationError, match="blow up"):
        semgp.DynamicsRegressor(template="x^2").fit({"x": 1 / (1 - t % 3)}, t)
