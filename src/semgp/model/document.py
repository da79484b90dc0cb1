"""What all model files share: their limit on size, and users' primitives. Loading runs no code."""

import json
import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from semgp.errors import SemgpError
from semgp.evaluation.checking import plain_value, trial_points
from semgp.expressions.expression import Expression, expand, features_of
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import BUILT_IN, Primitive
from semgp.expressions.printing import to_text
from semgp.files import replacing
from semgp.jit.cache import digest
from semgp.model.fields import field, require

MAX_BYTES = 32 << 20
T = TypeVar("T")


def write_document(path: str | os.PathLike[str], text: str) -> None:
    if len(content := text.encode()) > MAX_BYTES:
        raise SemgpError(f"the model is too large to save: the limit is {MAX_BYTES >> 20} MB")
    with replacing(Path(path)) as file:
        file.write(content)


def read_document(path: str | os.PathLike[str], interpret: Callable[[Any], T]) -> T:
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise SemgpError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
        return interpret(json.loads(content))
    except (ValueError, RecursionError, OverflowError) as error:
        reason = error if isinstance(error, SemgpError) else f"it is damaged, or not JSON ({error})"
        raise SemgpError(f"cannot load the model {path}: {reason}") from None


def version_of(document: Any, newest: int) -> int:
    version: int = field(document, "version", int)
    if version > newest:
        raise SemgpError(f"its format, version {version}, is from a newer semgp; upgrade semgp")
    require(version >= 1, "version")
    return version


def formula_text(expression: Expression) -> str:
    return to_text(expand(expression))


def read_formula(text: str, columns: set[str]) -> Expression:
    expression = parse(text)
    for feature in features_of(expression):
        if feature.column not in columns:
            raise SemgpError(f"a formula reads {feature.column!r:.60}, which is not in 'columns'")
    return expression


def functions_record(formulas: Iterable[Expression]) -> dict[str, Any]:
    """The field that lists the user's primitives that cannot be written out, if there are any."""
    functions = {each.name: _trial_values(each) for each in _functions_by_name(formulas)}
    for name in functions:
        warnings.warn(
            f"the saved model loads only where the primitive {name!r} is defined", stacklevel=1
        )
    return {"functions": functions} if functions else {}


def check_functions(document: Any, formulas: Iterable[Expression]) -> None:
    stored = field({"functions": {}} | document, "functions", dict)
    for each in _functions_by_name(formulas):
        if each.name in stored and stored[each.name] != _trial_values(each):
            raise SemgpError(
                f"the primitive {each.name!r} no longer computes what it did in the fit"
            )


def _functions_by_name(formulas: Iterable[Expression]) -> list[Primitive]:
    nodes = dict.fromkeys(node for each in formulas for node in expand(each))
    return [x for x in nodes if isinstance(x, Primitive) and BUILT_IN.get(x.name) is not x]


def _trial_values(function: Primitive) -> str:
    """A hash of what it computes, by which another function of the same name is told apart."""
    values = (
        plain_value(function.value, *point) for point in trial_points(function.arity).T.tolist()
    )
    return digest(" ".join(f"{each + 1e-9:.6g}" for each in values))
