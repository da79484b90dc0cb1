"""One run of a geometric semantic method."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from semgp.engine.assembly import primitives_for
from semgp.engine.breeding import take_census
from semgp.engine.budget import Pacer
from semgp.engine.evolution import COUNTERS, Evolution
from semgp.engine.members import Members
from semgp.errors import SemgpError
from semgp.evaluation.loops import value_loop
from semgp.evaluation.machine import vector_length
from semgp.evaluation.tiles import tile_table
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.nodes import decode, encode
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import ADD, DIV, MUL, PDIV1, SUB, Primitive
from semgp.geometric.ancestry import Ancestry, weighted_parts
from semgp.geometric.breeding import (
    STEP,
    TREE,
    Brood,
    block_of,
    breed_members,
    first_tree,
    start_members,
    take_over,
)
from semgp.geometric.method import BLOCKS, Geometric
from semgp.jit.memory import address_of, aligned
from semgp.objectives.criteria import log_loss
from semgp.pareto.dominance import distinct_front
from semgp.problems.base import Problem, vector_workspace
from semgp.problems.rows import Table
from semgp.problems.table import ClassificationProblem, RegressionProblem

_LONGEST_TREE = 255  # nodes
_TILE_ROWS = 768  # at most, so that a block stays in the first-level cache
_MOST_BYTES = 8 * 2**30
_FIRST_BLOCKS = 64
_ARRAYS = "outputs", "loss", "nodes", "blocks", "block_counts"


class Champion(NamedTuple):
    """A member that was once the best."""

    loss: float
    nodes: float
    parts: (
        np.ndarray
    )  # in SLIM the numbers of its tree and blocks, and else its row of the ancestry


class GeometricSearch(Evolution):
    method: Geometric

    def __init__(self, method: Geometric, problem: Problem, seed: int, threads: int = 1) -> None:
        if not isinstance(problem, RegressionProblem | ClassificationProblem):
            raise SemgpError(
                f"{method.name} needs a table of numbers, and {problem.name!r} is none"
            )
        # A random tree is in a formula for good, so it must be defined on new rows too.
        functions = [PDIV1 if each is DIV else each for each in primitives_for(method, problem)]
        trees = replace(
            method,
            functions=functions,
            max_size=min(method.max_size, _LONGEST_TREE),
            max_depth=30,
            memory=0,
        )
        super().__init__(trees, problem, seed, threads)
        if self.population.semantics.shape[1] or self.population.errors.shape[1]:
            raise SemgpError(f"the selection of {method.name} cannot use semantics or errors")
        self.method, self._table = method, problem
        block = BLOCKS[method.block]
        template = parse(f"1 + {block}" if method.multiplies else block)
        own = (node for node in template if isinstance(node, Primitive))
        self.primitives = list(dict.fromkeys([*self.primitives, *own]))
        longest = 2 * self.runs[0].max_size + len(template)
        rows = len(problem.y) + len(getattr(problem.held_out, "y", ()))
        self._tile_rows, self._like = (
            -(-rows // -(-rows // _TILE_ROWS)),
            np.empty(0, problem.element),
        )
        count = vector_length(self._tile_rows, problem.element)
        for run in self.runs:
            run.workspace = vector_workspace(self.primitives, problem.element, count, longest, 0)
        self._brood = self._new_brood(template, len(functions))
        self._ancestry = None if method.deflate_rate else Ancestry(method.population_size)
        self.champions: list[Champion] = []  # those of them that no later one is as small as
        self._test_loss = np.nan

    def _new_brood(self, template: Expression, functions: int) -> Brood:
        method, problem, size = self.method, self._table, self.method.population_size
        element = problem.element
        loss, weights, tested = (
            getattr(problem, "loss", log_loss),
            problem.weights,
            problem.held_out,
        )
        if isinstance(problem, ClassificationProblem):  # each class has half the weight
            weights = (
                weights / np.bincount(problem.y.astype(int), weights)[problem.y.astype(int)] / 2
            )
        tables = [Table(problem.X, problem.y, weights)]
        tables += (
            [tested.rows] if isinstance(tested, RegressionProblem | ClassificationProblem) else []
        )
        rows = Table(*map(np.concatenate, zip(*tables, strict=True)))
        self._tiles = tiles = tile_table(*rows, self._tile_rows, element)
        if 2 * size * tiles[:, 0].nbytes > _MOST_BYTES:
            raise SemgpError(f"the outputs of {size:,} members on every row need over 8 GiB")
        outputs = aligned((2 * size, tiles[:, 0].nbytes // 8), np.int64)
        outputs.fill(0)
        join, undo = (MUL, DIV) if method.multiplies else (ADD, SUB)
        stand_ins: dict[Any, int] = {Feature("t"): TREE, Feature("u"): TREE, Feature("step"): STEP}
        words = encode(template, list(stand_ins), self.primitives)
        terminals = len(problem.features)
        leaves = terminals + len(method.constants)
        return Brood(
            tiles=np.array(list(map(address_of, tiles))),
            scored=np.clip(
                len(problem.y) - self._tile_rows * np.arange(len(tiles)), 0, self._tile_rows
            ),
            columns=terminals,
            loss_loop=value_loop(loss, element),
            outputs=outputs,
            loss=np.full(2 * size, np.inf),
            nodes=np.zeros(2 * size),
            origins=np.zeros((size, 3), np.int64),
            shares=np.zeros(size),
            blocks=np.zeros((2 * size, _FIRST_BLOCKS), np.int64),
            block_counts=np.zeros(2 * size, np.int64),
            parents_at=size,
            template=np.array(
                [stand_ins.get(node, word) for node, word in zip(template, words, strict=True)]
            ),
            step=method.step / (2 if method.block == "sig2" else 1),
            tree_depth=method.tree_depth,
            leaf_rate=max(0.5, leaves / (leaves + functions)),  # every symbol is as likely
            join_loop=value_loop(join, element),
            undo_loop=value_loop(undo, element),
            deflate_rate=method.deflate_rate,
            # Crossover's formulas are far smaller than their trees, as ancestors are shared.
            most_nodes=np.inf if method.crossover_rate else method.max_size,
        )

    def _advance(self, shared: Pacer, alone: Pacer) -> bool:
        brood, size = self._brood, self.method.population_size
        if self.generation < 0:
            start_members(self.runs[0], self.breeder, brood, self._like)
        elif not self._can_afford(size) or not self._breed(shared):
            return False
        self.population.count = size
        take_over(self.population, brood)
        return True

    def _breed(self, pacer: Pacer) -> bool:
        brood, size = self._brood, self.method.population_size
        self.prepare_operators()
        if brood.block_counts.max() == brood.blocks.shape[1]:
            brood.blocks = np.pad(brood.blocks, ((0, 0), (0, brood.blocks.shape[1])))
        elite = self.population.loss[:size].argsort(kind="stable")[: self.method.elite]

        def work(thread: int, first: int, last: int) -> None:
            breed_members(self.runs[thread], self.breeder, brood, elite, self._like, first, last)

        if pacer.run(work, 0, size) < size:
            return False
        if self._ancestry is not None:
            self._ancestry.add(brood.origins, brood.shares, (self.generation + 1) * size)
            if self._ancestry.is_crowded:
                rows = self._ancestry.prune(np.concatenate([each.parts for each in self.champions]))
                pairs = zip(self.champions, rows[:, None], strict=True)
                self.champions = [each._replace(parts=row) for each, row in pairs]
        return True

    def _census(self) -> tuple[float, float]:
        best, mean_size, diversity = take_census(self.population, self.breeder.seen)
        loss, nodes = self.population.objectives[best].tolist()
        if not self.champions or (loss, nodes) < self.champions[-1][:2]:
            kept = [each for each in self.champions if each.nodes < nodes]
            if len(kept) > 1 and kept[-1].nodes < 1.5 * kept[-2].nodes:  # a few sizes are enough
                kept.pop()
            self.champions, self.best_loss = [*kept, Champion(loss, nodes, self._parts(best))], loss
            self._note_test_loss(best)
        return mean_size, diversity

    def _note_test_loss(self, slot: int) -> None:
        if isinstance(tested := self._table.held_out, RegressionProblem | ClassificationProblem):
            outputs = self._outputs([slot])[:, len(self._table.y) :][:, : len(tested.y)]
            self._test_loss = float(tested.losses(outputs)[0])

    def test_loss(self) -> float:
        return self._test_loss

    def _outputs(self, slots: Any) -> np.ndarray:
        words = self._brood.outputs[self._brood.parents_at + np.asarray(slots)]
        by_tile = words.view(self._like.dtype).reshape(len(words), len(self._tiles), -1)
        return by_tile[:, :, : self._tile_rows].reshape(len(words), -1)

    def _parts(self, slot: int) -> np.ndarray:
        if self._ancestry is not None:
            return self._ancestry.members[slot : slot + 1].copy()
        row = self._brood.parents_at + slot
        return self._brood.blocks[row, : self._brood.block_counts[row]].copy()

    def writer(self) -> Callable[[np.ndarray], Expression]:
        """Turns the parts of a present member or champion into its formula, now or later."""
        return partial(self._written, self._ancestry and self._ancestry.arrays())

    def _written(self, ancestry: Any, parts: np.ndarray) -> Expression:
        if ancestry is None:
            weighted = [(number, 1.0) for number in parts.tolist()]
        else:
            weighted = list(weighted_parts(ancestry[0], ancestry[1], parts.item()))[::-1]
        nodes: list[Any] = []
        for number, weight in weighted:
            given = self.runs[0], self.breeder
            is_first = number < self.method.population_size
            part = first_tree(*given, number) if is_first else block_of(*given, self._brood, number)
            joined = (MUL if self.method.multiplies else ADD,) * bool(nodes)
            nodes += (
                *decode(part, self.problem.features, self.primitives),
                *(weight, MUL) * (weight != 1),
                *joined,
            )
        return tuple(nodes)

    def best(self) -> Expression:
        return self.writer()(self.champions[-1].parts)

    def front_of(self) -> tuple[list[Expression], np.ndarray]:
        """The best member at a few sizes along the run, since there is no pressure on size."""
        found = list(map(self.writer(), (each.parts for each in self.champions)))
        points = np.c_[[each.loss for each in self.champions], list(map(len, found))]
        kept = distinct_front(points) if np.isfinite(points).all() else [len(found) - 1]
        return [found[at] for at in kept], points[kept]

    def members(self) -> Members:
        slots, write = range(self.population.count), self.writer()
        names = "loss", "objectives", "fitness", "sizes", "state"
        rows = [getattr(self.population, name)[: len(slots)].copy() for name in names]
        parts = list(map(self._parts, slots))
        outputs = self._outputs(slots)[:, : len(self._table.y)]
        return Members(*rows, lambda: list(map(write, parts)), lambda: outputs)  # type: ignore[call-arg]

    def state(self) -> dict[str, Any]:
        """It holds the members' outputs, so it suits only the same rows."""
        brood, size = self._brood, self.method.population_size
        rows = slice(brood.parents_at, brood.parents_at + size)
        state: dict[str, Any] = {name: getattr(brood, name)[rows].copy() for name in _ARRAYS}
        if self._ancestry is not None:
            state["links"], state["shares"] = self._ancestry.arrays()
            state["members"] = self._ancestry.members
        state["champions"] = [[*each[:2], each.parts.tolist()] for each in self.champions]
        state |= {"generation": self.generation, "counters": list(map(self.count, COUNTERS))}
        return state | {
            "seed": self.breeder.seed,
            "history": {k: list(v) for k, v in self.history.items()},
        }

    def restore(self, state: dict[str, Any]) -> None:
        brood, size = self._brood, self.method.population_size
        brood.blocks = np.zeros((2 * size, state["blocks"].shape[1]), np.int64)
        for name in _ARRAYS:
            getattr(brood, name)[brood.children_at :][:size] = state[name]
        if (
            not 1
            <= state["block_counts"].min()
            <= state["block_counts"].max()
            <= brood.blocks.shape[1]
        ):
            raise ValueError("a member has an impossible number of blocks")
        if self._ancestry is not None:
            self._ancestry.adopt(state["links"], state["shares"], state["members"])
        self.champions = [
            Champion(loss, nodes, np.array(x)) for loss, nodes, x in state["champions"]
        ]
        # The seed makes the trees, so it is part of every member.
        self.generation, self.breeder.seed = state["generation"], state["seed"]
        self.best_loss, self.population.count = self.champions[-1].loss, size
        self.history = {name: list(values) for name, values in state["history"].items()}
        self.set_counts(state["counters"])
        take_over(self.population, brood)
