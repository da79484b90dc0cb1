"""Methods of our own, from the same parts as the papers'."""

from dataclasses import replace

from semgp.engine.method import Method
from semgp.operators.lexicase import lexicase
from semgp.operators.novelty import new_children, new_mutant
from semgp.operators.selection import tournament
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

# The rest keep to the 2013 paper's depth of 9 and score 25,000 programs, the first ones included.
# The baseline has no semantics: it is plain GP with small trees, begun again whenever it stalls.
RESTARTS = Method(
    name="restarts",
    population_size=100,
    generations=249,
    initialiser=ramped_half_and_half(min_depth=2, max_depth=4),
    crossover=subtree_crossover(function_rate=ANY_NODE),
    crossover_rate=1.0,
    restart_after=1000,
    max_depth=9,
    max_size=100,
)
# No evaluation goes to a program seen before, and no place to one that behaves like another.
_THRIFTY = replace(
    RESTARTS,
    crossover=new_children(base=RESTARTS.crossover),
    mutation=new_mutant(
        base=either_mutation(first=subtree_mutation(depth=2), second=point_mutation)
    ),
    survival=WithoutDuplicates(best_of_all),
)
SEMANTIC_BOOLEAN = replace(
    _THRIFTY,
    name="semantic-boolean",
    selection=lexicase,
    crossover=new_children(base=subtree_crossover(function_rate=0.9)),
    crossover_rate=0.9,
    restart_after=None,
    max_size=150,
)
SEMANTIC_ANT = replace(
    _THRIFTY,
    name="semantic-ant",
    selection=tournament(size=2),
    crossover_rate=0.5,
    restart_after=3000,
    max_size=20,
)
SEMANTIC_REAL = replace(
    _THRIFTY,
    name="semantic-real",
    population_size=50,
    generations=499,
    selection=lexicase,
    crossover_rate=0.7,
    restart_after=500,
    max_size=40,
)

RECIPES = GENERATIONAL, RESTARTS, SEMANTIC_BOOLEAN, SEMANTIC_ANT, SEMANTIC_REAL
