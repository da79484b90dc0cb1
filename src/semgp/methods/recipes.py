"""Methods of our own, from the same parts as the papers'."""

from semgp.engine.method import Method
from semgp.operators.selection import tournament
from semgp.operators.survival import ChildrenAndElite
from semgp.operators.trees import ramped_half_and_half
from semgp.operators.variation import (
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

RECIPES = (GENERATIONAL,)
