import numpy as np
import pytest

from semgp.auto import tuning
from semgp.auto.scheduler import GRAFTING, RECOVERY, Scheduler
from semgp.data.dataset import Dataset
from semgp.expressions.expression import Feature

TABLE = Dataset(np.ones((1000, 1)), np.ones(1000), [Feature("a")])


def test_effort_goes_to_the_search_that_gains_and_never_to_one_that_is_off():
    def efforts(gaining):
        scheduler, total = Scheduler(TABLE, [False, True, True], False), 0
        for _ in range(40):
            total += np.array(scheduler.plan(True, 0.5, 1000)) * tuning.EFFORTS
            scheduler.credit(gaining, 1.0, 0.5)
        return total

    idle, gaining = efforts(RECOVERY), efforts(GRAFTING)
    assert idle[RECOVERY] == gaining[RECOVERY] == 0
    assert gaining[GRAFTING] > 3 * idle[GRAFTING] > 0
    assert idle.sum() == pytest.approx(40 * tuning.ROUND_EFFORT, rel=0.03)
