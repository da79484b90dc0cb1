"""Methods of our own, from the same parts as the papers'."""

from semgp.engine.method import Method
from semgp.operators.backpropagation import rdo
from semgp.operators.differences import any_case
from semgp.operators.lexicase import lexicase
from semgp.operators.selection import tournament
from semgp.operators.semantic_variation import different_children
from semgp.operators.survival import ChildrenAndElite, WithoutDuplicates, best_of_all
from semgp.operators.trees import ramped_half_and_half
from semgp.operators.variation import (
    ANY_NODE,
    constant_mutation,
    either_mutation,
    point_mutation,
    subtree_crossover,
    subtree_mutation,
)

# Plain tournament GP: the yardstick against other libraries.
GENERATIONAL = Method(
    name="generational",
    population_size=1000,
    generations=100,
    initialiser=ramped_half_and_half(min_depth=1, max_depth=4),
    selection=tournament(size=5),
    crossover=subtree_crossover(function_rate=0.9),
    mutation=either_mutation(
        first=subtree_mutation(depth=2),
        second=either_mutation(first=point_mutation, second=constant_mutation),
        rate=1 / 3,
    ),
    crossover_rate=0.7,
    mutation_after_crossover=0.1,
    survival=ChildrenAndElite(elite=1),
    constant_rate=0.25,
    max_depth=12,
    max_size=50,
)

# One for each family of the 2013 problems. With the first population, each has 25,000 evaluations.
_SMALL_TREES = ramped_half_and_half(min_depth=2, max_depth=4)
SEMANTIC_BOOLEAN = Method(
    name="semantic-boolean",
    population_size=500,
    generations=49,
    initialiser=_SMALL_TREES,
    selection=lexicase(rivals=500),
    crossover=subtree_crossover(function_rate=ANY_NODE),
    mutation=rdo,
    crossover_rate=0.5,
    max_size=1000,
)
SEMANTIC_ANT = Method(
    name="semantic-ant",
    population_size=100,
    generations=249,
    initialiser=_SMALL_TREES,
    selection=tournament(size=2),
    crossover=subtree_crossover(function_rate=ANY_NODE),
    mutation=subtree_mutation(depth=2),
    crossover_rate=0.5,
    survival=WithoutDuplicates(best_of_all),
    restart_after=3000,
    max_depth=9,
    max_size=20,
)
SEMANTIC_REAL = Method(
    name="semantic-real",
    population_size=100,
    generations=249,
    initialiser=_SMALL_TREES,
    crossover=different_children(base=subtree_crossover(function_rate=ANY_NODE)),
    difference=any_case,
    # Any more of it, and close approximations crowd out the exact polynomials.
    mutation=rdo,
    crossover_rate=0.995,
    restart_after=1000,
    max_depth=9,
    max_size=100,
)

RECIPES = (GENERATIONAL, SEMANTIC_BOOLEAN, SEMANTIC_ANT, SEMANTIC_REAL)
