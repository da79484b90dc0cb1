"""The methods of the two papers. `docs/methods.md` says how each open point was read."""

from dataclasses import replace

from semgp.engine.method import Method
from semgp.operators.selection import negative_tournament, semantic_tournament, tournament
from semgp.operators.semantic_variation import different_children, similar_children
from semgp.operators.survival import PivotDistance, RankThenSpread
from semgp.operators.trees import ramped_half_and_half
from semgp.operators.variation import ANY_NODE, subtree_crossover, subtree_mutation
from semgp.pareto.dominance import dominator_count, dominator_strength

# 2013, Table I
GP = Method(
    name="gp",
    population_size=500,
    generations=50,
    initialiser=ramped_half_and_half(min_depth=5, max_depth=7),
    selection=tournament(size=7),
    crossover=subtree_crossover(function_rate=ANY_NODE),
    crossover_rate=1.0,
    replacement=negative_tournament(size=7),
    max_depth=9,
    max_size=9000,
)
CSB = replace(GP, name="csb", crossover=different_children(base=GP.crossover, trials=20))
SIS = replace(GP, name="sis", selection=semantic_tournament(size=7))

# 2019, Table 3
NSGA2 = Method(
    name="nsga2",
    population_size=500,
    generations=50,
    initialiser=ramped_half_and_half(min_depth=1, max_depth=5),
    selection=tournament(size=7),
    crossover=subtree_crossover(function_rate=0.9),
    mutation=subtree_mutation(depth=4),
    crossover_rate=0.6,
    survival=RankThenSpread(rank=dominator_count),
    max_depth=8,
    max_size=800,
    scaled=True,  # on a numeric table, which the paper does not have
)
SPEA2 = replace(NSGA2, name="spea2", survival=RankThenSpread(rank=dominator_strength))


def _semantic_forms(plain: Method) -> tuple[Method, ...]:
    assert isinstance(plain.survival, RankThenSpread)
    sbcd = replace(plain.survival, distance=PivotDistance(threshold=0.5))
    sbcdo = replace(sbcd, distance_is_objective=True)
    ssc = similar_children(base=plain.crossover, trials=20)
    return (
        replace(plain, name=f"{plain.name}-ssc", crossover=ssc),
        replace(plain, name=f"{plain.name}-sbcd", survival=sbcd),
        replace(plain, name=f"{plain.name}-sbcdo", survival=sbcdo),
    )


PAPER_METHODS = (GP, CSB, SIS, NSGA2, *_semantic_forms(NSGA2), SPEA2, *_semantic_forms(SPEA2))
