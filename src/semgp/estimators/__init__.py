"""The scikit-learn face of semgp."""

import os

from semgp.estimators.classifier import SymbolicClassifier
from semgp.estimators.dynamics import DynamicsRegressor
from semgp.estimators.regressor import SymbolicRegressor
from semgp.model.dynamics import DynamicsModel
from semgp.model.file import load_any_model

__all__ = ["DynamicsRegressor", "SymbolicClassifier", "SymbolicRegressor", "load"]


def load(
    path: str | os.PathLike[str],
) -> DynamicsRegressor | SymbolicRegressor | SymbolicClassifier:
    """Read a model.json. No code in the file is run. The search's settings are not kept."""
    model = load_any_model(path)
    if isinstance(model, DynamicsModel):
        return DynamicsRegressor()._adopt(model)
    estimator = SymbolicClassifier() if model.classes else SymbolicRegressor()
    estimator._adopt(model)
    return estimator
