"""A study as plain data, which says what was run and tells one study from another."""

import dataclasses
import platform
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from types import CodeType
from typing import Any

import numpy as np

import semgp
from semgp.expressions.primitives import BUILT_IN, Primitive
from semgp.jit.cache import digest
from semgp.jit.compile import is_ours
from semgp.jit.plugins import Operator
from semgp.problems.base import Problem
from semgp.studies.study import Study

# The oldest version whose engine gives today's runs from the same definition and seed.
_SAME_RUNS_SINCE = "0.1.0"


def describe(study: Study) -> dict[str, Any]:
    """All that decides the results. A resumed study must match it."""
    return {
        "problems": [_plain(each) for each in study.problems],
        "methods": [
            {
                "name": arm.name,
                "setting": arm.setting,
                "settings": _plain(arm.settings),
                "definition": _plain(arm.method),
            }
            for arm in study.arms
        ],
        "runs": int(study.runs),
        "seed": int(study.seed),
        "included_code": digest(study.code) if study.code else None,
        "semgp": _SAME_RUNS_SINCE,
    }


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "scipy")}
    return {"semgp": semgp.__version__, "python": platform.python_version(), **libraries}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | bool | int):
        return value
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, float):
        return value if np.isfinite(value) else str(value)
    if isinstance(value, np.ndarray):
        return f"array {value.shape} {digest(value.tobytes())}"
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Operator):
        return {"operator": _plain(value.function), **_plain(value.options)}
    if isinstance(value, Primitive):
        return value.name if BUILT_IN.get(value.name) is value else _plain(value.value)
    if dataclasses.is_dataclass(value):
        parts = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        return {"type": type(value).__name__, **_plain(parts)}
    if isinstance(value, Problem):
        # Cached properties come and go as it is used.
        own = {key: each for key, each in vars(value).items() if not _is_cached(value, key)}
        return {"type": type(value).__name__, **_plain(own)}
    function = getattr(value, "py_func", value)
    if not hasattr(function, "__code__"):
        return getattr(value, "__name__", type(value).__name__)
    if is_ours(function):
        return function.__name__
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    numbers = [each for each in captured if isinstance(each, int | float | str)]
    return f"{function.__name__} {digest(_code(function.__code__), numbers)}"


def _is_cached(owner: object, name: str) -> bool:
    return isinstance(getattr(type(owner), name, None), cached_property)


def _code(code: CodeType) -> Any:
    constants = [
        _code(each) if isinstance(each, CodeType) else each
        for each in code.co_consts
        if not isinstance(each, frozenset)  # whose order changes between processes
    ]
    return code.co_code, code.co_names, constants
