import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from semgp import SymbolicClassifier, SymbolicRegressor

QUICK = {"generations": 3, "random_state": 0}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([SymbolicRegressor(**QUICK), SymbolicClassifier(**QUICK)])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_under_grid_search(table):
    pipeline = make_pipeline(StandardScaler(), SymbolicRegressor(**QUICK))
    grid = GridSearchCV(
        pipeline, {"symbolicregressor__max_size": [5, 30]}, cv=2, error_score="raise"
    )
    grid.fit(table, table.a + 2 * table.b)
    assert grid.best_params_ == {"symbolicregressor__max_size": 30}
    assert grid.best_score_ > 0.95


@pytest.mark.parametrize("labels", [("a", "b"), ("b", "a")])
def test_auc_scoring_whichever_label_sorts_first(table, rare, labels):
    y = np.where(rare == "fault", *labels)
    assert (
        cross_val_score(SymbolicClassifier(**QUICK), table, y, cv=2, scoring="roc_auc").min() > 0.8
    )


def test_a_fit_imports_neither_sympy_nor_matplotlib():
    script = (
        "import sys, semgp; "
        "semgp.SymbolicRegressor(generations=1).fit([[1], [2], [4]], [1, 4, 16]).predict([[3]]); "
        "print({'sympy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
