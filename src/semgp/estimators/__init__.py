"""The scikit-learn face of semgp."""

from semgp.estimators.classifier import SymbolicClassifier
from semgp.estimators.loading import load
from semgp.estimators.regressor import SymbolicRegressor

__all__ = ["SymbolicClassifier", "SymbolicRegressor", "load"]
