"""A user's own methods, problems and operators, named in a study file."""

import runpy
from dataclasses import replace
from pathlib import Path
from typing import Any

from semgp.engine.method import Method
from semgp.errors import SemgpError
from semgp.kernels.plugins import Operator
from semgp.problems.base import Problem
from semgp.programs.primitives import Primitive


def with_users_objects(entries: dict[str, Any], path: Path) -> dict[str, Any]:
    """Replace each name of a method, problem or function that the file defines by that object."""
    try:
        code, defined = path.read_text("utf-8"), runpy.run_path(str(path))
    except Exception as error:
        raise SemgpError(f"cannot include {path}: {type(error).__name__}: {error}") from error

    def resolved(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(resolved, value))
        if not isinstance(value, str):
            return resolved_table(value) if isinstance(value, dict) else value
        found = defined.get(value)
        if isinstance(found, Method):
            return replace(found, name=value)
        return found if callable(found) or isinstance(found, Problem | Primitive) else value

    def resolved_table(table: dict[str, Any]) -> Any:
        inner = {key: resolved(value) for key, value in table.items() if key != "name"}
        if "name" not in table:
            return inner
        operator = None if "base" in table else resolved(table["name"])
        return operator(**inner) if isinstance(operator, Operator) else {**table, **inner}

    lists: dict[str, Any] = {
        key: resolved(entries[key]) for key in ("problems", "methods", "settings") if key in entries
    }
    return {**entries, **lists, "code": code}
