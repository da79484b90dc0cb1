"""The problem whose programs are sums of terms, scored by their cost in nats."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semgp.evaluation.derivatives import build_tape
from semgp.evaluation.intervals import GRID
from semgp.evaluation.population import SCORE, Workspace, program_of, set_scores
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.nodes import symbol
from semgp.expressions.primitives import ADD, DIV, MUL, POW, Primitive
from semgp.jit.memory import address_of, aligned, to_bits
from semgp.jit.plugins import Bound, Operator
from semgp.problems.table import TableProblem
from semgp.terms.grammar import Drafter, Grammar, compile_grammar
from semgp.terms.sums import (
    Sum,
    assess,
    left_out_deviance,
    nats,
    open_sum,
    price_of,
    read_sum,
    set_shrinkage,
    solve,
)

_MAX_TUNED = 40  # inner constants
# Functions that are harder to read, or that can fit noise, count as more than one node.
_SURCHARGES = dict.fromkeys(("exp", "log", "tanh", "pow", "abs", "min", "max"), 1.0)
_SURCHARGES |= dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan"), 3.0)


def surcharge(primitive: Primitive) -> float:
    return _SURCHARGES.get(primitive.name, 0.0)


@dataclass(frozen=True)
class Costing:
    """How a deviance and a size become one cost. The fields are those of `Sum`."""

    criterion: Operator
    sharpness: float
    node_cost: float
    ridge: float = 0.0
    newton_steps: int = 1
    floor: float = 0.0


@SCORE.define
def _score_sums(workspace: Any, population: Any, slots: Any) -> None:
    """The objectives are the leave-one-out deviance per row, and the size."""
    total = open_sum(workspace.extra)
    for slot in slots:
        deviance, size = np.inf, float(population.sizes[slot])
        if read_sum(total, program_of(population, slot)):
            assess(total)
            set_shrinkage(total)
            solve(total, total.count, 0.0)
            # Sums this alike in error are the same sum but for the last digits of its constants.
            population.signatures[slot] = to_bits(np.float32(total.deviance)) >> 11
            deviance = left_out_deviance(total)
        cost = nats(total, deviance) + price_of(total, program_of(population, slot))
        cost = cost if deviance < np.inf else np.inf
        set_scores(population, slot, math.exp(cost / total.rows), deviance / total.rows, size)


def sum_of(intercept: float, terms: Iterable[tuple[float, Expression]]) -> Expression:
    """The form that this problem's programs take, from (weight, term) pairs."""
    return (intercept, *(node for weight, term in terms for node in (*term, weight, MUL, ADD)))


class TermProblem(TableProblem):
    """All rows form one tile. `variables` and `logs` are places among the columns."""

    whole_rows = math.inf

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        columns: Sequence[Feature],
        functions: Sequence[Primitive],
        grammar: Grammar,
        costing: Costing,
        *,
        variables: Sequence[int],
        max_terms: int,
        also: Sequence[Primitive] = (),  # allowed in planted sums, but never drafted
        logs: Sequence[int] = (),
        fixed_terms: int = 0,
        wrapper: Primitive | None = None,
        box: np.ndarray | None = None,
        reach: float = 0.0,
        support: float = 0.0,
    ) -> None:
        offered = [ADD, MUL, *functions]
        recipes, used = compile_grammar(grammar, offered)
        listed = [*used, *also]
        shares = weights / weights.mean()
        shared: dict[str, Any] = {"name": "terms", "columns": columns, "dtype": np.float32}
        super().__init__(X, y, functions=listed, weights=shares, **shared)
        nodes = {each: symbol(place, each.arity) for place, each in enumerate(self.functions)}
        self._drafting = recipes | {
            "variables": np.array([symbol(each) for each in variables], np.int64),
            "logs": np.array([symbol(each) for each in logs], np.int64),
            "divide": nodes.get(DIV, 0),
            "wrapper": nodes.get(wrapper, 0) if wrapper else 0,
        }
        self._settings: dict[str, Any] = vars(costing) | {
            "criterion": Bound(costing.criterion),
            "targets": address_of(self.tiles[0, -2]),
            "priors": address_of(self.tiles[0, -1]),
            "surcharges": np.array([surcharge(each) for each in self.functions]),
            "rows": len(y),
            "floor": costing.floor + 1e-11 * len(y),
            "fixed": 1 + fixed_terms,
            "max_terms": fixed_terms + max_terms,
            "reach": reach,
            "support": min(support, len(y) / 20),
            "power": nodes.get(POW, -1),
            "box": np.empty((0, 2)) if box is None else box,
        }

    def operators(self) -> tuple[Operator, Operator]:
        return _score_sums, self.behaviour()

    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        # Drafts are mostly new and small, so remembering subtrees would cost more than it saves.
        workspace, slots = (
            super().workspace(primitives, longest, 0),
            self._settings["max_terms"] + 2,
        )
        workspace.machine.columns = address_of(self.tiles)
        width, stride = slots + _MAX_TUNED, workspace.machine.stride // 4
        columns = aligned((width, stride), np.float32)
        columns[0] = 1
        drafter = Drafter(
            pending=np.empty(64, np.int64),
            draft=np.empty(longest, np.int64),
            spans=np.empty((slots, 2), np.int64),
            **self._drafting,
        )
        workspace.extra = Sum(  # type: ignore[assignment]
            machine=workspace.machine,
            tape=build_tape(workspace.machine, primitives, np.float32, longest),
            drafter=drafter,
            grid=np.ones((4, GRID), np.float32),
            ranges=np.empty((longest, 2)),
            terms=np.empty((slots, longest), np.int64),
            lengths=np.zeros(slots, np.int64),
            prices=np.zeros(slots),
            means=np.zeros(slots),
            spreads=np.ones(slots),
            beta=np.zeros(width),
            columns=columns,
            weighted=aligned((width, stride), np.float32),
            vectors=aligned((5, stride), np.float32),
            inverse=np.empty((width, width)),
            steps=np.zeros((4, width)),
            **self._settings,
        )
        return workspace
