"""Everything needed to write an operator, a problem or another plug-in. See `docs/extending.md`."""

from semgp.constraints import Constraint
from semgp.data.dataset import Dataset
from semgp.engine.method import Method
from semgp.evaluation.intervals import bounds
from semgp.evaluation.population import program_of
from semgp.expressions.custom import loss, primitive
from semgp.expressions.nodes import (
    arity,
    constant,
    index_of,
    is_constant,
    splice,
    subtree,
    value_of,
)
from semgp.jit.plugins import invoke
from semgp.jit.random import random_index, random_normal, random_unit
from semgp.objectives.likelihoods import Objective
from semgp.operators.interface import (
    cross,
    crossover,
    differ,
    difference,
    initialiser,
    mutate,
    mutation,
    selection,
    semantics_of,
)
from semgp.operators.pool import Pool, Survivors
from semgp.operators.trees import random_leaf, random_node, random_tree
from semgp.pareto.dominance import dominator_count, front_number
from semgp.pareto.spread import crowding
from semgp.problems.ant import AntProblem
from semgp.problems.boolean import BooleanProblem
from semgp.problems.function import FunctionProblem
from semgp.problems.simulation import SimulationProblem, interpret, simulator
from semgp.problems.table import ClassificationProblem, RegressionProblem
from semgp.structures.base import Structure

__all__ = [
    "AntProblem",
    "BooleanProblem",
    "ClassificationProblem",
    "Constraint",
    "Dataset",
    "FunctionProblem",
    "Method",
    "Objective",
    "Pool",
    "RegressionProblem",
    "SimulationProblem",
    "Structure",
    "Survivors",
    "arity",
    "bounds",
    "constant",
    "cross",
    "crossover",
    "crowding",
    "differ",
    "difference",
    "dominator_count",
    "front_number",
    "index_of",
    "initialiser",
    "interpret",
    "invoke",
    "is_constant",
    "loss",
    "mutate",
    "mutation",
    "primitive",
    "program_of",
    "random_index",
    "random_leaf",
    "random_node",
    "random_normal",
    "random_tree",
    "random_unit",
    "selection",
    "semantics_of",
    "simulator",
    "splice",
    "subtree",
    "value_of",
]
