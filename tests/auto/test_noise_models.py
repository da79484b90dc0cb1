import naive
import numpy as np
import pytest

import semgp
from semgp.auto.archive import Archive
from semgp.auto.noise_models import leading_place, share_formulas
from semgp.data.dataset import Dataset
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import BUILT_IN
from semgp.objectives.noise import UnknownNoise
from semgp.selection.choosing import ModelSelection
from semgp.settings import Settings

X = np.linspace(0.5, 9, 40)[:, None]
LAW, NOISE = 2.3 * np.exp(0.41 * X[:, 0]), np.random.default_rng(0).normal(size=40)
TARGETS = {
    "constant": LAW + 0.5 * NOISE,
    "relative": LAW * (1 + 0.05 * NOISE),
    "heavy-tailed": LAW + 0.5 * NOISE + 40 * np.isin(np.arange(40), [5, 22]),
}
ROUGH = parse("2.11 * exp(0.437 * x1)")


def archives_for(y):
    data, functions = Dataset(X, y, naive.features(1)), list(BUILT_IN.values())
    return [
        Archive(ModelSelection(data, Settings(semgp.Auto(), each), functions), rounding=False)
        for each in UnknownNoise().alternatives(data)
    ]


def leader(archives, beats_reference=True):
    return archives[leading_place(archives, lambda _: beats_reference)].selection.objective.name


@pytest.mark.parametrize("unit", [1e-20, 1.0, 1e20])
@pytest.mark.parametrize("noise", TARGETS)
def test_given_the_law_the_true_noise_leads_in_any_unit(noise, unit):
    archives = archives_for(unit * TARGETS[noise])
    share_formulas(archives, [parse(f"{2.11 * unit} * exp(0.437 * x1)")])
    assert leader(archives) == noise


def test_a_formula_found_under_one_noise_is_refitted_under_the_others():
    archives = archives_for(TARGETS["relative"])
    archives[2].add(ROUGH)
    share_formulas(archives, [])
    plain, heavy = (each.best for each in archives[:2])
    assert len(plain.expression) == len(heavy.expression) == len(ROUGH)
    assert plain.deviance < archives[0].selection.assess(ROUGH).deviance
    assert plain.expression != heavy.expression


def test_a_slight_lead_is_not_followed_if_the_reference_model_does_better():
    archives = archives_for(LAW + 0.1 * LAW**0.7 * NOISE)
    share_formulas(archives, [ROUGH])
    assert 0 < archives[0].best.cost - archives[2].best.cost < 20
    assert (leader(archives), leader(archives, beats_reference=False)) == ("relative", "constant")


@pytest.mark.parametrize("noise", TARGETS)
def test_a_default_fit_finds_the_noise_and_says_so(noise):
    model = semgp.SymbolicRegressor(generations=4, random_state=0).fit(X, TARGETS[noise])
    notes = " ".join(model.notes_)
    assert model.noise_ == noise
    assert ("in proportion" in notes) == (noise == "relative")
    assert ("heavy tails" in notes) == ("2 outliers" in notes) == (noise == "heavy-tailed")
    assert model.predict(X) == pytest.approx(LAW, rel=0.06)


@pytest.mark.parametrize("noise", ["relative", "heavy-tailed"])
def test_squared_stays_plain_least_squares(noise):
    y = TARGETS[noise]
    model = semgp.SymbolicRegressor(loss="squared", generations=2, random_state=0).fit(X, y)
    outputs = model.predict(X)
    assert model.noise_ == "constant"
    # At the least squares no other overall factor does better.
    assert outputs @ y / (outputs @ outputs) == pytest.approx(1, abs=1e-4)
