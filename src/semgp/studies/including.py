"""A user's own methods, problems and operators, named in a study file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from semgp.engine.method import Method
from semgp.errors import SemgpError
from semgp.expressions.custom import UsersFunction
from semgp.expressions.primitives import Primitive
from semgp.jit.definitions import is_users_module
from semgp.jit.plugins import Operator
from semgp.problems.base import Problem

_HELPERS: list[str] = []  # the modules that the last included file imported from its folder
_TEXT = "name", "file", "target", "ignore", "text", "positive", "held_out", "sheet"


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """As for a script. Helpers that an earlier study imported from there may have been edited."""
    for name in _HELPERS:
        sys.modules.pop(name, None)
    before, writes_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, entry := str(folder.resolve()))
    sys.dont_write_bytecode = True  # an edit within the same second would go unnoticed
    try:
        yield
    finally:
        sys.path.remove(entry)
        sys.dont_write_bytecode = writes_bytecode
        _HELPERS[:] = [
            name
            for name in sys.modules.keys() - before
            if is_users_module(name)
            and str(getattr(sys.modules[name], "__file__", "")).startswith(entry)
        ]


def with_users_objects(entries: dict[str, Any], path: Path) -> dict[str, Any]:
    """Replace each name of a method, problem or function that the file defines by that object."""
    # Cached machine code imports its function's module, so that must be one every worker has.
    defined: dict[str, Any] = {"__name__": "builtins", "__file__": str(path)}
    try:
        with _importing_from(path.parent):
            exec(compile(path.read_text("utf-8-sig"), path, "exec"), defined)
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
        inner = {key: value if key in _TEXT else resolved(value) for key, value in table.items()}
        operator = None if table.keys() & {"base", "file"} else resolved(table.get("name"))
        if isinstance(operator, Operator | UsersFunction):
            return operator(**{key: value for key, value in inner.items() if key != "name"})
        is_measure = callable(operator) and table.keys() <= {"name", "higher_is_better"}
        return inner | {"function": operator} if is_measure else inner

    keys = entries.keys() & {"problems", "methods", "settings", "measures"}
    return entries | {key: resolved(entries[key]) for key in keys}
