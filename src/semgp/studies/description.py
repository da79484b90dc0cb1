"""A study as plain data, which says what was run, and the keys that tell one run from another."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

import semgp
from semgp.auto.method import Auto
from semgp.cluster import versions
from semgp.expressions.primitives import CUSTOM, Primitive
from semgp.jit.cache import digest
from semgp.jit.compile import is_ours
from semgp.jit.definitions import fingerprint_of
from semgp.jit.plugins import Operator
from semgp.problems.base import Problem
from semgp.problems.catalogue import get_problem
from semgp.studies.study import Arm, Study

# The oldest version whose engine gives today's runs from the same definition and seed.
_SAME_RUNS_SINCE = "0.3.0"


def manifest_of(study: Study) -> dict[str, Any]:
    """The contents of study.json."""
    problems, arms = list(map(fingerprint_of, study.problems)), list(map(_key_of, study.arms))
    methods = [
        {
            "name": arm.name,
            "setting": arm.setting,
            "settings": _plain(arm.settings),
            "definition": _plain(arm.method),
        }
        for arm in study.arms
    ]
    named = list(zip(study.problem_names, study.problems, problems, strict=True))
    manifest = {
        "title": str(study.title),
        "paper": study.paper,
        "problems": study.problem_names,
        "methods": study.method_names,
        "settings": list(dict.fromkeys(arm.setting for arm in study.arms)),
        "baseline": study.baseline or study.method_names[0],
        "measures": {
            name: {"higher_is_better": each.higher_is_better, "key": fingerprint_of(each.function)}
            for name, each in study.own_measures.items()
        },
        "with_held_out": [name for name, each, _ in named if get_problem(each).held_out],
        "versions": versions(),
        "definition": {
            "problems": _plain(study.problems),
            "methods": methods,
            "runs": int(study.runs),
            "seed": int(study.seed),
        },
        "keys": [
            [name, arm.setting, arm.name, digest(problem, key)]
            for name, _, problem in named
            for arm, key in zip(study.arms, arms, strict=True)
        ],
    }
    return dict(json.loads(json.dumps(manifest)))


def _key_of(arm: Arm) -> str:
    """All that decides a run but its problem and seed. The method's name does not."""
    method, given = arm.method, arm.settings
    functions = [CUSTOM.get(x, x) if isinstance(x, str) else x for x in method.functions or ()]
    since = semgp.__version__ if isinstance(method, Auto) else _SAME_RUNS_SINCE
    ends = "generations" in given and ("max_time" in given or "max_evaluations" in given)
    how = [given.get("max_time"), given.get("new_split", False), given.get("on_generation"), ends]
    return fingerprint_of([since, dataclasses.replace(method, name=""), functions, how])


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
        return value.name if type(value) is Primitive else f"{value.name} {fingerprint_of(value)}"
    if dataclasses.is_dataclass(value):
        parts = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        return {"type": type(value).__name__, **_plain(parts)}
    if isinstance(value, Problem):
        return {"type": type(value).__name__, "name": value.name, "key": fingerprint_of(value)}
    function = getattr(value, "py_func", value)
    name = getattr(function, "__name__", type(value).__name__)
    return name if is_ours(function) else f"{name} {fingerprint_of(value)}"
