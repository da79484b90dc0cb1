import numpy as np
import pytest

from semgp.auto import tuning
from semgp.auto.archive import Archive
from semgp.auto.noise_models import leaves_noise
from semgp.auto.scheduler import GRAFTING, RECOVERY, Scheduler
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Feature
from semgp.expressions.parsing import parse
from semgp.objectives.likelihoods import Normal
from semgp.selection.choosing import ModelSelection
from semgp.settings import Settings

TABLE = Dataset(np.ones((1000, 1)), np.ones(1000), [Feature("a")])


def efforts(is_on, unexplained, is_noise):
    scheduler = Scheduler(TABLE, is_on, False)
    plans = [scheduler.plan(False, unexplained, 1000, lambda: is_noise) for _ in range(40)]
    return np.sum(plans, axis=0) * tuning.EFFORTS


def test_all_the_effort_is_spent_and_none_on_a_search_that_is_off():
    spent = efforts([False, True, True], 0.5, False)
    assert spent[RECOVERY] == 0 and spent.sum() == pytest.approx(40 * tuning.ROUND_EFFORT, rel=0.03)


def test_grafting_gets_a_clean_law_and_exact_recovery_a_noisy_one():
    assert efforts([True] * 3, 1e-4, False).argmax() == GRAFTING
    assert efforts([True] * 3, 1e-4, True).argmax() == RECOVERY


@pytest.mark.parametrize("formula, is_noise", [("2 * a * b", True), ("3 * a + 3 * b - 4.5", False)])
def test_noise_is_told_from_what_a_wrong_form_leaves(formula, is_noise):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, (500, 2))
    data = Dataset(X, 2 * X.prod(axis=1) + rng.normal(0, 0.02, 500), list(map(Feature, "ab")))
    archive = Archive(ModelSelection(data, Settings(None, Normal().adapted_to(data)), ()), False)
    archive.add(parse(formula))
    assert leaves_noise(archive) is is_noise
