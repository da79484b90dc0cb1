"""A user's own methods, problems and operators, named in a study file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from semgp.engine.method import Method
from semgp.errors import SemgpError
from semgp.expressions.primitives import Primitive
from semgp.jit.plugins import Operator
from semgp.problems.base import Problem


def with_users_objects(entries: dict[str, Any], path: Path) -> dict[str, Any]:
    """Replace each name of a method, problem or function that the file defines by that object."""
    # Cached machine code imports its function's module, so that must be one every worker has.
    defined: dict[str, Any] = {"__name__": "builtins", "__file__": str(path)}
    try:
        code = path.read_text("utf-8-sig")
        exec(compile(code, path, "exec"), defined)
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
