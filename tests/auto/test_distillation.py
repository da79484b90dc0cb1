import naive
import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import roc_auc_score

import semgp
from semgp.auto.additive import AdditiveSearch
from semgp.auto.distillation import Distillation
from semgp.data.dataset import Dataset
from semgp.engine.state import programs_in
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import BUILT_IN, Primitive
from semgp.fitting import driver
from semgp.objectives.likelihoods import Bernoulli, Normal
from semgp.selection.choosing import ModelSelection
from semgp.selection.verdict import SHRUNK
from semgp.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::semgp.ExtrapolationWarning")

FRESH = np.random.default_rng(99).normal(size=(4000, 10))
SLOPES = np.array([0.6, -0.5, 0.5, 0.4, -0.4, 0.3, 0.3, -0.2, 0.2, 0.1])


def amounts(seed, rows=60):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 10))
    return X, X @ SLOPES + 1.2 * rng.normal(size=rows)


def labels(seed, rows=250):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 10))
    return X, rng.random(rows) < expit(X @ SLOPES - 2.2)


def distillation_of(X, y, objective=Normal):
    data = Dataset(X, y.astype(float), naive.features(X.shape[1]))
    settings = Settings(semgp.Auto(), objective().adapted_to(data))
    selection = ModelSelection(data, settings, list(BUILT_IN.values()))
    return Distillation(AdditiveSearch(selection, settings, 100, data.rows), 0, [])


def test_it_suits_classes_and_noisy_numbers_of_several_columns():
    X, y = amounts(0)
    assert distillation_of(X, y).suits(0.5) and not distillation_of(X, y).suits(1e-4)
    assert not distillation_of(X[:, :1], y).suits(0.5)
    assert distillation_of(*labels(0), Bernoulli).suits(1e-4)


def test_the_reference_model_yields_to_a_law_but_not_to_a_poor_formula():
    X = amounts(0)[0]
    distillation = distillation_of(X, X[:, 0] * X[:, 1] + X[:, 2] + 0.2 * FRESH[:60, 0])
    assert distillation.share(parse("x1 * x2 + x3")) == 0
    assert distillation.share(parse("0.137 * x4")) == 1


def test_the_nearest_formula_follows_the_reference_model_in_the_users_units():
    X, y = amounts(0)
    X, y = 50 + X * np.arange(1, 11), 1000 + 30 * y
    distillation, rival = distillation_of(X, y), (float(y.mean()),)
    cost, nearest = min(distillation.formulas(rival), key=lambda pair: pair[0])
    assert cost == pytest.approx(distillation.cost(nearest, rival))
    assert cost < distillation.cost(rival, rival)
    wanted = y.mean() + y.std() * distillation.reference.outputs[:60]
    assert np.std(naive.outputs(nearest, X) - wanted) < 0.15 * wanted.std()


def test_on_a_noisy_table_it_matches_ridge_and_beats_the_best_single_fit():
    errors, said_so = [], []
    for seed in range(4):
        X, y = amounts(seed)
        ours, single = (
            semgp.SymbolicRegressor(semgp.Auto(distillation=is_on), generations=5, random_state=0)
            for is_on in (True, False)
        )
        models = ours, single, RidgeCV(np.logspace(-2, 3, 20))
        errors.append([np.mean((m.fit(X, y).predict(FRESH) - FRESH @ SLOPES) ** 2) for m in models])
        said_so.append(SHRUNK in ours.notes_)
        assert SHRUNK not in single.notes_
    ours, single, ridge = np.mean(errors, axis=0)
    assert ours < single and ours < 1.15 * ridge and sum(said_so) >= 2


@pytest.fixture(scope="module")
def classifiers():
    return [
        semgp.SymbolicClassifier(generations=5, random_state=0).fit(*labels(seed))
        for seed in range(8)
    ]


def test_a_classifier_is_no_worse_than_regularised_logistic_regression(classifiers):
    y = np.random.default_rng(98).random(4000) < expit(FRESH @ SLOPES - 2.2)
    leads = [
        roc_auc_score(y, model.decision_function(FRESH))
        - roc_auc_score(y, LogisticRegression(C=0.2).fit(*labels(seed)).decision_function(FRESH))
        for seed, model in enumerate(classifiers)
    ]
    assert np.mean(leads) > -0.005 and min(leads) > -0.02


def test_a_classifier_stays_linear_without_evidence(classifiers):
    used = [
        {n.name for n in m.formula_.expression if isinstance(n, Primitive)} for m in classifiers
    ]
    assert sum(each <= {"add", "sub", "mul", "neg"} for each in used) >= 7


def test_probabilities_are_calibrated_on_new_rows(classifiers):
    truth, slopes, means = expit(FRESH @ SLOPES - 2.2), [], []
    for model in classifiers:
        said = model.predict_proba(FRESH)[:, 1]
        odds = np.tile(np.log(said / (1 - said)), 2)[:, None]
        # Each row counts for both classes by its true probability, which leaves no sampling noise.
        line = LogisticRegression(C=1e9).fit(odds, np.repeat([1, 0], 4000), np.r_[truth, 1 - truth])
        slopes.append(line.coef_.item())
        means.append(said.mean())
    assert 0.85 < np.median(slopes) < 1.2
    assert np.mean(means) == pytest.approx(truth.mean(), abs=0.02)


def test_the_formulas_of_a_saved_state_all_predict_the_target():
    X, rng, states = labels(0, 300)[0][:, :3], np.random.default_rng(1), []
    y = rng.random(300) < expit(2 * abs(X[:, 0]) + np.tanh(3 * X[:, 1]) + X[:, 2] - 2)
    task = Dataset(X, y * 1.0, naive.features(3)), Settings(semgp.Auto(), Bernoulli())
    driver.fit(*task, driver.Budget(5), on_step=lambda build: states.append(build()))
    assert programs_in(states[-1], "distilled ")
    outputs = semgp.evaluate(states[-1]["formulas"], X)
    assert (np.logaddexp(0, outputs) - y * outputs).mean(axis=1).max() < np.log(2) + 0.01


def test_a_classifier_leaves_the_straight_line_on_evidence():
    X = labels(0, 300)[0][:, :4]
    y = np.random.default_rng(1).random(300) < expit(3 * X[:, 0] * X[:, 1] - 1)
    model = semgp.SymbolicClassifier(generations=5, random_state=0).fit(X, y)
    outputs = model.decision_function(FRESH[:, :4])
    assert roc_auc_score(FRESH[:, 0] * FRESH[:, 1] > 1 / 3, outputs) > 0.95
