import naive
import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict

import semgp
from semgp.auto import tuning
from semgp.auto.reference import fit_reference, share_of
from semgp.data.dataset import Dataset
from semgp.objectives.likelihoods import Bernoulli, Normal

RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(120, 6)), RNG.normal(size=(400, 6))
X = (X - X.mean(axis=0)) / X.std(axis=0)
SLOPES, NOISE = np.array([0.8, -0.6, 0.5, 0.4, -0.7, 0.3]), RNG.normal(size=120)
AMOUNT = (X @ SLOPES + NOISE) / (X @ SLOPES + NOISE).std()
LABEL = (RNG.random(120) < expit(X @ SLOPES - 1)).astype(float)


def reference(y, objective=Normal, X=X, extra=FRESH, **fields):
    return fit_reference(Dataset(X, y, naive.features(6), **fields), objective(), extra)


@pytest.fixture
def straight(monkeypatch):
    monkeypatch.setattr(tuning, "CURVED_MARGIN", 1e6)


@pytest.fixture
def plain_ridge(straight, monkeypatch):
    """One prior variance, fixed at 0.05 for the slope of each standardised column."""
    monkeypatch.setattr(tuning, "LINEAR_POOLING", 1e9)
    for name in "FIRST_VARIANCE", "LEAST_VARIANCE", "MOST_VARIANCE":
        monkeypatch.setattr(tuning, name, 6 * 0.05)


def test_for_a_class_it_is_ridge_logistic_regression(plain_ridge):
    peer = LogisticRegression(C=0.05, tol=1e-10).fit(X, LABEL)
    expected = peer.decision_function(np.vstack([X, FRESH]))
    assert reference(LABEL, Bernoulli).outputs == pytest.approx(expected, abs=1e-4)


def test_for_a_number_it_is_ridge_regression_under_the_noise_that_it_leaves(plain_ridge):
    found = reference(AMOUNT)
    noise = np.sum((AMOUNT - found.outputs[:120]) ** 2) / (120 - found.freedom)
    penalty, squares = noise / 0.05, np.linalg.eigvalsh(X.T @ X)
    expected = Ridge(penalty).fit(X, AMOUNT).predict(FRESH)
    assert found.outputs[120:] == pytest.approx(expected, abs=1e-5)
    assert found.freedom == pytest.approx(1 + np.sum(squares / (squares + penalty)))


def test_the_evidence_sets_about_the_penalty_that_scikit_learns_does(straight):
    found, expected = reference(AMOUNT), BayesianRidge().fit(X, AMOUNT).predict(FRESH)
    assert found.is_linear and np.std(found.outputs[120:] - expected) < 0.03 * expected.std()


@pytest.mark.parametrize("y, objective", [(AMOUNT, Normal), (LABEL, Bernoulli)])
def test_optimism_is_what_leaving_a_row_out_shows(y, objective, straight):
    whole, rows = reference(y, objective), np.arange(0, 120, 3)
    unseen = [
        reference(np.delete(y, row), objective, np.delete(X, row, 0), X[[row]]).outputs[-1]
        for row in rows
    ]
    real = whole.outputs[rows] - unseen
    assert np.linalg.norm(whole.optimism[rows] - real) < 0.25 * np.linalg.norm(real)


def test_under_a_fixed_penalty_optimism_is_that_of_leaving_out_exactly(plain_ridge):
    found = reference(AMOUNT)
    penalty = np.sum((AMOUNT - found.outputs[:120]) ** 2) / (120 - found.freedom) / 0.05
    unseen = cross_val_predict(Ridge(penalty), X, AMOUNT, cv=120)
    assert found.outputs[:120] - found.optimism == pytest.approx(unseen, abs=1e-5)


@pytest.mark.parametrize("law", [lambda X: abs(X[:, 0]), lambda X: np.tanh(X[:, 0] * X[:, 1])])
def test_bends_and_interactions_come_in_where_the_rows_show_them(law):
    found = reference(law(X) + 0.1 * NOISE)
    assert not found.is_linear and np.var(found.outputs[120:] - law(FRESH)) < 0.5 * law(FRESH).var()


def test_noise_gives_no_evidence_and_next_to_no_slopes():
    found = reference(NOISE)
    assert found.gain < 1 and found.outputs.std() < 0.15 and reference(AMOUNT).gain > 30


def test_rows_that_are_worth_less_give_less_evidence():
    whole, halved = reference(LABEL, Bernoulli), reference(LABEL, Bernoulli, independence=0.5)
    assert halved.gain < whole.gain / 2 and halved.outputs.std() < whole.outputs.std()


def test_the_columns_units_do_not_matter():
    units = 10.0 ** np.arange(-9, 9, 3)
    moved = reference(AMOUNT, X=(X + 5) * units, extra=(FRESH + 5) * units)
    assert moved.outputs == pytest.approx(reference(AMOUNT).outputs, abs=1e-6)


def test_two_models_shares_add_up_and_a_clear_leader_takes_all():
    assert [share_of(lead) for lead in (-20, 0, 20)] == pytest.approx([0, 0.5, 1])
    assert 0.5 < share_of(1) == pytest.approx(1 - share_of(-1))


def test_a_column_with_a_long_tail_is_not_followed_in_a_straight_line():
    rng = np.random.default_rng(0)
    X = np.c_[np.exp(2 * rng.normal(size=60)), rng.normal(size=(60, 3))]
    y = 10 - np.log(X[:, 0]) + X[:, 1] + 2 * rng.normal(size=60)
    formula = semgp.SymbolicRegressor(generations=4, random_state=0).fit(X, y).formula_
    far = 20 * X[:, 0].max()
    assert formula.evaluate(np.array([[far, 0, 0, 0]])) == pytest.approx(10 - np.log(far), abs=4)
