"""Self-contained HTML pages, and the figures on them."""

from importlib import import_module
from typing import Any

# A model's report needs none of the machinery of studies, and the other way round.
_HOMES = {"write_report": "model_page", "write_study_report": "study_page"}
_HOMES |= {"risk_score": "points", "write_dynamics_report": "dynamics_page"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'semgp.report' has no attribute {name!r}")
    return getattr(import_module(f"semgp.report.{_HOMES[name]}"), name)
