"""Semantic genetic programming: short, readable formulas from a table."""

from importlib import import_module
from typing import Any

__version__ = "0.5.0"

# Loaded on first use, so that `semgp --help` imports neither Numba nor scikit-learn.
_HOMES = {
    "Formula": "semgp.formula",
    "evaluate": "semgp.formula",
    "SymbolicClassifier": "semgp.estimators",
    "SymbolicRegressor": "semgp.estimators",
    "DynamicsRegressor": "semgp.estimators",
    "load": "semgp.estimators",
    "read_table": "semgp.tables",
    "Auto": "semgp.auto.method",
    "loss": "semgp.expressions.custom",
    "Method": "semgp.engine.method",
    "get_method": "semgp.methods.catalogue",
    "get_problem": "semgp.problems.catalogue",
    "run": "semgp.fitting.running",
    "Study": "semgp.studies",
    "run_study": "semgp.studies",
    "primitive": "semgp.expressions.custom",
    "ExtrapolationWarning": "semgp.errors",
    "IntegrationError": "semgp.errors",
    "OperatorError": "semgp.errors",
    "SemgpError": "semgp.errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'semgp' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
