from collections import Counter

import naive
import numpy as np
import pytest
from searches import cross, members, mutate, prepare, program, started

from semgp.engine.budget import Clock, Pacer
from semgp.expressions.nodes import arity, decode, level_of, measure_depth, splice, subtree, symbol
from semgp.methods.catalogue import OPERATORS
from semgp.operators.backpropagation import backpropagate
from semgp.operators.interface import semantics_of
from semgp.operators.trees import random_node

VARIATIONS = {n: o for n, o in OPERATORS.items() if o.kind.role in ("crossover", "mutation")}


@pytest.mark.parametrize("problem", ["nguyen-4", "mux-6"])
@pytest.mark.parametrize("name", VARIATIONS)
def test_every_operator_breeds_valid_trees_within_the_limits(name, problem):
    role = VARIATIONS[name].kind.role
    settings = {role: name, "crossover_rate": float(role == "crossover"), "population_size": 61}
    search = started("generational", problem, 8, max_depth=5, max_size=21, **settings)
    for expression in members(search):
        assert sum(1 - getattr(node, "arity", 0) for node in expression) == 1
        assert len(expression) <= 21 and naive.depth(expression) <= 5
    assert search.history["best_loss"][-1] <= search.history["best_loss"][0]


def test_ramped_half_and_half_covers_its_depths_with_full_and_grown_trees():
    trees = members(started("nsga2", "yeast1"))
    assert Counter(len(tree) for tree in trees[::2]) == {3: 50, 7: 50, 15: 50, 31: 50, 63: 50}
    assert {naive.depth(tree) for tree in trees[1::2]} == {1, 2, 3, 4, 5}
    assert np.mean([len(tree) for tree in trees[1::2]]) < 10


def test_splicing_and_depth_equal_tuple_surgery():
    search, rng = started("gp", "ant", population_size=30), np.random.default_rng(0)
    names = search.problem.features, search.primitives
    for slot in range(29):
        host, donor = search.program(slot), search.program(slot + 1)
        root = int(rng.integers(len(host)))
        start = max(
            i for i in range(root + 1) if sum(1 - arity(n) for n in host[i : root + 1]) == 1
        )
        assert subtree(host, root).tolist() == host[start : root + 1].tolist()
        child = splice(host, root, donor)
        assert child.tolist() == [*host[:start], *donor, *host[root + 1 :]]
        scratch = np.empty(len(child) + 4, np.int64)
        assert measure_depth(child, scratch) == naive.depth(decode(child, *names))


def test_a_nodes_level_is_the_number_of_subtrees_around_it():
    for tree in started("gp", "ant", population_size=6, max_depth=4).programs():
        starts = [root + 1 - len(subtree(tree, root)) for root in range(len(tree))]
        for place in range(len(tree)):
            assert level_of(tree, place) == sum(each <= place for each in starts[place + 1 :])


@pytest.mark.parametrize("method", ["gp", "csb", "nsga2-ssc"])
@pytest.mark.parametrize("problem", ["ant", "nguyen-4"])
def test_the_shortcuts_of_a_mating_change_nothing(method, problem):
    quick, plain = (
        started(method, problem, population_size=40, max_depth=5, max_size=40) for _ in range(2)
    )
    run = plain.runs[0]
    run.checking, run.spare_nodes = True, run.spare_nodes[:50]
    run.spare_outputs = run.spare_outputs[:0]
    for search in (quick, plain):
        search.evolve(Clock(), 8)
    assert members(quick) == members(plain) and quick.history == plain.history


def test_a_planted_program_that_is_too_deep_has_no_such_children():
    search = started("gp", "nguyen-1", population_size=20, max_depth=3)
    search.plant([program(search, "sin(" * 5 + "x + x" + ")" * 5)] * 20)
    search.fill(Pacer(Clock(), 1))
    planted = members(search)[0]
    search.evolve(Clock(), 2)
    assert all(each == planted or naive.depth(each) <= 3 for each in members(search))


@pytest.mark.parametrize("nodes", [[], [0, 0], [2], [0, 2], [0, 0, 2, 0], [1, 0]])
def test_what_is_no_tree_has_no_depth(nodes):
    broken = np.array([symbol(0, each) for each in nodes], np.int64)
    assert measure_depth(broken, np.empty(12, np.int64)) == -1


@pytest.mark.parametrize("rate, expected", [(0.9, 0.9), (-1.0, 3 / 7)])
def test_crossover_points_fall_on_functions_at_the_stated_rate(rate, expected):
    search = started("gp", "nguyen-1", population_size=4)
    tree = program(search, "(x + x) * (x - x)")
    picks = [arity(tree[random_node(search.runs[0], tree, rate)]) > 0 for _ in range(3000)]
    assert np.mean(picks) == pytest.approx(expected, abs=0.03)


def test_point_and_constant_mutation_change_one_node_of_their_kind():
    for name, places in (("point_mutation", {0, 1, 2, 3, 4, 5}), ("constant_mutation", {0, 4})):
        search = started("generational", "nguyen-9", population_size=4, mutation=name)
        parent, changed = program(search, "sin(2 * x) + 3"), set()
        for _ in range(200):
            child = mutate(search, parent)
            assert list(map(arity, child)) == list(map(arity, parent))
            assert (child != parent).sum() <= 1
            changed |= set(np.flatnonzero(child != parent).tolist())
        assert changed == places


def passed_or_exhausted(search, test):
    """Children pass `test`, or else all 20 trials were used."""
    passes = 0
    for slot in range(0, 60, 2):
        parents = search.program(slot), search.program(slot + 1)
        before = search.count("extra_trials")
        children = cross(search, *parents)
        if search.count("extra_trials") - before < 19:
            with np.errstate(all="ignore"):
                assert test(
                    *(
                        [semantics_of(search.runs[0], t) for t in each]
                        for each in (children, parents)
                    )
                )
            passes += 1
    return passes


def test_csb_children_differ_from_both_parents():
    search = started("csb", "even-5", population_size=60)
    assert (
        passed_or_exhausted(search, lambda cs, ps: all((c != p).any() for c in cs for p in ps)) > 15
    )


def test_ssc_children_stay_near_their_own_parents():
    def near(children, parents):
        return all(
            0.01 <= np.abs(c - p).mean() <= 0.5 for c, p in zip(children, parents, strict=True)
        )

    assert passed_or_exhausted(started("nsga2-ssc", "yeast1", population_size=60), near) > 15


def test_csb_counts_the_nodes_of_every_trial():
    search = started("csb", "nguyen-1", population_size=4)
    leaf, before = program(search, "x"), search.count("nodes_evaluated")
    cross(search, leaf, leaf)  # the engine counts the 20th pair when it scores it
    assert search.count("nodes_evaluated") - before == 19 * 2
    assert search.count("extra_trials") == 19


@pytest.mark.parametrize(
    "name, wanted", [("similar_subtrees", {0.3}), ("different_subtrees", {0.3, 9})]
)
def test_subtree_rules_swap_only_what_they_accept(name, wanted):
    rule = {"name": name, "function_rate": 0.0, "trials": 200}
    search = started("generational", "nguyen-1", population_size=4, crossover=rule)
    mother, father = program(search, "0"), program(search, "0.001 + 0.3 * 9")
    assert {cross(search, mother, father)[0].view(float)[0] for _ in range(100)} == wanted


def test_semantic_mutation_changes_the_outputs():
    search = started(
        "generational",
        "even-4",
        population_size=40,
        mutation={"name": "semantic_mutation", "trials": 300},
    )
    for slot in range(40):
        parent, run = search.program(slot), search.runs[0]
        assert (semantics_of(run, mutate(search, parent)) != semantics_of(run, parent)).any()


def rdo_search(problem):
    search = started("generational", problem, population_size=20, mutation="rdo", constant_rate=0)
    prepare(search, search.breeder.mutation)
    return search, search.breeder.mutation.options


def test_backpropagation_gives_outputs_that_would_solve_the_problem():
    search, options = rdo_search("nguyen-1")
    tree, desired = program(search, "pdiv1(3 - exp(7), 2) * 4 + x"), options["targets"].copy()
    assert backpropagate(search.runs[0], tree, 1, options["rules"], desired) == 1
    x = search.problem.X[:, 0]
    np.testing.assert_allclose((3 - np.exp(desired)) / 2 * 4 + x, search.problem.y, atol=1e-5)


def test_backpropagation_through_a_gate_marks_cases_that_do_not_matter():
    search, options = rdo_search("even-2")
    both, desired = np.array([symbol(0), symbol(1), symbol(0, 2)]), options["targets"].copy()
    backpropagate(search.runs[0], both, 0, options["rules"], desired)
    np.testing.assert_array_equal(desired, [np.nan, np.nan, 0, 1])


def test_rdo_finds_the_missing_piece_in_a_library_of_distinct_trees():
    search, options = rdo_search("nguyen-1")
    assert len(np.unique(options["outputs"], axis=0)) == 1000
    parent = program(search, "x * x * x + cos(cos(x))")
    errors = [
        np.abs(semantics_of(search.runs[0], mutate(search, parent)) - search.problem.y).max()
        for _ in range(40)
    ]
    assert min(errors) < 1e-6
