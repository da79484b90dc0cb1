"""The scikit-learn face of semgp."""

import os

from semgp.estimators.classifier import SymbolicClassifier
from semgp.estimators.regressor import SymbolicRegressor
from semgp.model.file import load_model

__all__ = ["SymbolicClassifier", "SymbolicRegressor", "load"]


def load(path: str | os.PathLike[str]) -> SymbolicRegressor | SymbolicClassifier:
    """Read a model.json. No code in the file is run. The search's settings are not kept."""
    model = load_model(path)
    estimator = SymbolicClassifier() if model.classes else SymbolicRegressor()
    estimator._adopt(model)
    return estimator
