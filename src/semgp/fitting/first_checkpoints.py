"""The migration of checkpoints of format 1, which semgp 0.1 wrote.

Their programs number their functions without naming them, so the numbering is rebuilt here.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from semgp.auto.method import Auto
from semgp.data.dataset import Dataset, neutral_order
from semgp.engine.state import programs_in
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import decode
from semgp.expressions.primitives import ADD, MUL, get_primitives
from semgp.expressions.printing import to_text
from semgp.expressions.simplify import simplify
from semgp.fitting.checkpoints import State, fingerprint
from semgp.settings import Settings
from semgp.structures.scaling import Scaled

_PROBLEM = "task method functions population_size max_size loss units target_unit".split()
_DEFAULT_FUNCTIONS = (
    "add sub mul div neg square sqrt pow exp log tanh sin cos asin acos abs min max"
)
_SMALL_TABLE = 200
_NEVER_PROPOSED = "neg", "asin", "acos", "if_positive"


def first_keys(
    table: Dataset,
    targets: Iterable[np.ndarray],
    parameters: Mapping[str, Any],
    starts: Sequence[Expression],
    seed: int,
) -> list[str]:
    """The keys that such a file may hold for this fit, given the estimator's parameters."""
    rows, weights = np.arange(table.rows), table.weights
    # That version repeated the rows of a small table by their whole weights, and reordered them.
    if weights is not None and weights.sum() <= _SMALL_TABLE and not (weights % 1).any():
        rows, weights = rows.repeat(weights.astype(int)), None
    if len(rows) <= _SMALL_TABLE:
        rows = rows[neutral_order(table.X[rows], table.y[rows])]
    weighted = [] if weights is None or weights.min() == weights.max() else [weights[rows]]
    arrays = [table.X[rows], *weighted, *(each[rows] for each in targets)]
    task = "regression" if "loss" in parameters else "classification"
    seeds = [seed] * (parameters["random_state"] is not None)
    run = ["0.1.0", parameters["generations"], parameters["max_time"], list(starts), *seeds]
    keys = []
    for loss in {parameters.get("loss", "squared"), "squared"}:  # which was the default
        given = {**parameters, "task": task, "loss": loss}
        problem = fingerprint(["0.1.0", table.features, *map(given.get, _PROBLEM)], arrays)
        keys.append(fingerprint(run, prefix=problem))
    return keys


def migrate(state: State, data: Dataset, settings: Settings) -> State:
    """A search of whole trees goes on exactly, and the default search from its formulas."""
    if not isinstance(settings.method, Auto):
        return state | {"version": 1}
    offered = list(dict.fromkeys([ADD, MUL, *get_primitives(settings.method.functions)]))
    names = {each.name for each in offered}
    unused = (
        _NEVER_PROPOSED
        if names >= set(_DEFAULT_FUNCTIONS.split())
        else ("abs",) * ("sub" not in names)
    )
    proposed = [each for each in offered if each.name not in unused]
    scaled = Scaled(data, *settings.objective.standard_scale(data))
    formulas: list[Expression] = []
    for prefix in ("law ", "student ", ""):
        for program in programs_in(state, prefix) if f"{prefix}nodes" in state else ():
            with suppress(IndexError):  # it uses a function that only a starting formula had
                if prefix == "law ":
                    formulas.append(decode(program, data.features, offered))
                else:
                    formulas.append(scaled.outer(decode(program, data.features, proposed)))
    shortest = (simplify(each, data.positive_features, data.features, offered) for each in formulas)
    return {"version": 1, "formulas": list(dict.fromkeys(map(to_text, shortest)))}
