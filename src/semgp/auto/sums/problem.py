"""The engine's problem and method for sums of terms, which are scored by their cost in nats."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semgp.auto import tuning
from semgp.auto.sums.breeding import grow_sum, improve_sums
from semgp.auto.sums.grammar import Grammar, Proposer, compile_grammar
from semgp.auto.sums.guards import compile_checks, is_forbidden
from semgp.auto.sums.state import (
    Guards,
    Sum,
    assess,
    left_out_deviance,
    open_sum,
    penalty_of,
    read_sum,
    set_shrinkage,
    solve_weights,
    term_of,
)
from semgp.constraints import Constraint, MaxInteraction, Monotone
from semgp.data.dataset import Dataset
from semgp.engine.method import Method
from semgp.evaluation.derivatives import build_tape
from semgp.evaluation.intervals import interval_rules
from semgp.evaluation.least_squares import normal_equations
from semgp.evaluation.population import SCORE, Workspace, program_of, set_scores
from semgp.evaluation.slopes import slope_rules
from semgp.expressions.expression import Expression
from semgp.expressions.nodes import symbol
from semgp.expressions.primitives import ADD, COS, DIV, MUL, POW, SIN, SUB, Primitive
from semgp.jit.memory import address_of, aligned, to_bits
from semgp.jit.plugins import Bound, Operator
from semgp.objectives.score import NO_COSTS, Score, nats, operator_cost
from semgp.operators.pool import Pool
from semgp.operators.selection import tournament
from semgp.problems.table import TableProblem

_FLOAT32_FLOOR = 1e-11  # of the deviance per row


@SCORE.define
def _score_sums(workspace: Any, population: Any, slots: Any) -> None:
    """The objectives are the leave-one-out deviance per row, and the size."""
    total = open_sum(workspace.extra)
    for slot in slots:
        deviance, size = np.inf, float(population.sizes[slot])
        if read_sum(total, program_of(population, slot)):
            assess(total)
            set_shrinkage(total)
            solve_weights(total)
            # Sums this alike in error are the same sum but for the last digits of its constants.
            population.signatures[slot] = to_bits(np.float32(total.deviance)) >> 11
            deviance = left_out_deviance(total)
            for term in range(total.fixed, total.count):
                if is_forbidden(total, term_of(total, term), total.beta[term]):
                    deviance = np.inf
        cost = nats(total.score, deviance) + penalty_of(total, program_of(population, slot))
        cost = cost if deviance < np.inf else np.inf
        set_scores(population, slot, math.exp(cost / total.rows), deviance / total.rows, size)


def sum_of(intercept: float, terms: Iterable[tuple[float, Expression]]) -> Expression:
    """The form that this problem's programs take, from (weight, term) pairs."""
    return (intercept, *(node for weight, term in terms for node in (*term, weight, MUL, ADD)))


class SumProblem(TableProblem):
    """All rows form one tile. `variables` and `logs` are places among the columns."""

    whole_rows = math.inf

    def __init__(
        self,
        data: Dataset,
        functions: Sequence[Primitive],
        grammar: Grammar,
        criterion: Operator,
        score: Score,
        *,
        variables: Sequence[int],
        max_terms: int,
        newton_steps: int = 1,
        ridge: float = 0.0,
        most_tuned: int = tuning.MOST_TUNED_CONSTANTS,
        also: Sequence[Primitive] = (),  # allowed in planted sums, but never proposed
        logs: Sequence[int] = (),
        fixed_terms: int = 0,
        wrapper: Primitive | None = None,
        box: np.ndarray | None = None,  # on which the guards hold; None lifts them
        reach: float = 0.0,
        support: float = 0.0,
        shapes: Sequence[Constraint] = (),  # those that are `Monotone` or `MaxInteraction`
        costs: Mapping[str, float] = NO_COSTS,
        mixing: np.ndarray | None = None,  # see `Sum`; only so many of the targets then count
    ) -> None:
        recipes, used = compile_grammar(grammar, [ADD, MUL, *functions])
        shared: dict[str, Any] = {"name": "sums", "columns": data.features, "dtype": np.float32}
        super().__init__(
            data.X, data.y, functions=[*used, *also], weights=data.unit_weights, **shared
        )
        rows, matrix = (
            data.rows,
            aligned((0 if mixing is None else len(mixing), self.tiles.shape[2]), np.float32),
        )
        if mixing is not None:
            rows, matrix[:], self.tiles[0, -1, len(mixing) :] = len(mixing), 0, 0
            matrix[:, : data.rows] = mixing
        nodes = {each: symbol(place, each.arity) for place, each in enumerate(self.functions)}
        self._proposing = recipes | {
            "variables": np.array([symbol(each) for each in variables], np.int64),
            "logs": np.array([symbol(each) for each in logs], np.int64),
            "divide": nodes.get(DIV, 0),
            "wrapper": nodes.get(wrapper, 0) if wrapper else 0,
        }
        guards, self._has_shapes, self._most_tuned = Guards(), bool(shapes), most_tuned
        if box is not None:
            guards = Guards(
                reach=reach,
                support=min(support, tuning.SUPPORT_SHARE * data.rows),
                power=nodes.get(POW, -1),
                sine=nodes.get(SIN, -1),
                cosine=nodes.get(COS, -1),
                minus=nodes.get(SUB, -1),
                box=box,
                rules=interval_rules(tuple(self.functions)),
                **_limits(shapes, data),
            )
            compile_checks(guards)
        self._shared: dict[str, Any] = {
            "criterion": Bound(criterion),
            "score": Score(
                likelihood_scale=score.likelihood_scale,
                floor=score.floor + _FLOAT32_FLOOR * rows,
                node_penalty=score.node_penalty,
            ),
            "guards": guards,
            "operator_costs": np.array([operator_cost(each, costs) for each in self.functions]),
            "targets": address_of(self.tiles[0, -2]),
            "sample_weights": address_of(self.tiles[0, -1]),
            "rows": rows,
            "mixing": matrix,
            "newton_steps": newton_steps,
            "ridge": ridge,
            "fixed": 1 + fixed_terms,
            "max_terms": fixed_terms + max_terms,
        }

    def operators(self) -> tuple[Operator, Operator]:
        return _score_sums, self.behaviour()

    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        # Candidates are mostly new and small, so remembering subtrees would not pay.
        workspace = super().workspace(primitives, longest, 0)
        machine, slots = workspace.machine, self._shared["max_terms"] + 2
        machine.columns = address_of(self.tiles)
        width, stride = slots + self._most_tuned, machine.stride // 4
        columns = aligned((width, stride), np.float32)
        vectors = aligned((6, stride), np.float32)
        columns[0], vectors[:] = 1, 0
        proposer = Proposer(
            pending=np.empty(64, np.int64),
            candidate=np.empty(longest, np.int64),
            spans=np.empty((slots, 2), np.int64),
            **self._proposing,
        )
        slopes = (
            {"slope_rules": slope_rules(tuple(primitives), longest)} if self._has_shapes else {}
        )
        workspace.extra = Sum(  # type: ignore[assignment]
            machine=machine,
            tape=build_tape(machine, primitives, np.float32, longest),
            proposer=proposer,
            terms=np.empty((slots, longest), np.int64),
            lengths=np.zeros(slots, np.int64),
            penalties=np.zeros(slots),
            means=np.zeros(slots),
            spreads=np.ones(slots),
            beta=np.zeros(width),
            columns=columns,
            weighted=aligned((width, stride), np.float32),
            vectors=vectors,
            equations=normal_equations(slots),
            tuning_equations=normal_equations(width),
            tuned=np.empty((self._most_tuned, 3), np.int64),
            scratch=np.zeros((2, slots)),
            intervals=np.empty((longest, 2)),
            **slopes,
            **self._shared,
        )
        return workspace


def _limits(shapes: Sequence[Constraint], data: Dataset) -> dict[str, Any]:
    signs = [pair for x in shapes if isinstance(x, Monotone) for pair in x.signs(data).items()]
    is_table = [each.kind == "table" for each in data.features]
    return {
        "monotone": np.array(
            [(data.features.index(x), sign) for x, sign in signs], np.int64
        ).reshape(-1, 2),
        "most_columns": min(
            (x.columns for x in shapes if isinstance(x, MaxInteraction)), default=0
        ),
        "is_table": np.array(is_table * any(is_table), np.int64),
        "column_of": np.unique([each.column for each in data.features], return_inverse=True)[1],
    }


@dataclass(frozen=True)
class BestOfEachSize:
    """Sums take turns by size class, so that short ones live on beside long ones."""

    width: int

    def __call__(self, pool: Pool) -> np.ndarray:
        order = pool.loss.argsort(kind="stable")
        classes, signatures = (pool.sizes // self.width).tolist(), pool.signatures.tolist()
        taken: dict[int, int] = {}
        seen, turns = set(), np.empty(len(order))
        for member in order.tolist():
            if signatures[member] in seen:
                turns[member] = len(order)
            else:
                turns[member] = taken[classes[member]] = taken.get(classes[member], -1) + 1
                seen.add(signatures[member])
        kept = np.lexsort((pool.loss, turns))[: pool.count]
        scores = np.full(len(order), np.inf)
        scores[kept] = pool.loss[kept]
        return scores


def sums_method(
    size: int, max_size: int, base: np.ndarray, size_class: int, **effort: int
) -> Method:
    """`base` is the sum that each first member grows from; `size_class` is in nodes."""
    return Method(
        name="auto",
        population_size=size,
        initialiser=grow_sum(base=base, **effort),
        selection=tournament(size=tuning.TOURNAMENT_SIZE),
        crossover=improve_sums(**effort),
        crossover_rate=1.0,
        survival=BestOfEachSize(size_class),
        max_size=max_size,
        max_depth=1000,
    )
