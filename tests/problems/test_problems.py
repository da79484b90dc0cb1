import naive
import numpy as np
import pytest
from searches import members, started

import semgp
from semgp.engine.budget import Clock, Pacer
from semgp.expressions.expression import Feature, fold
from semgp.expressions.nodes import encode
from semgp.extend import ClassificationProblem, RegressionProblem
from semgp.problems.ant import TRAIL
from semgp.problems.curves import CURVES
from semgp.problems.imbalanced import load_task


def outputs_of(search, X):
    return np.array([naive.outputs(each, X, search.problem.features) for each in members(search)])


def naive_ant(expression):
    """The pellets left, the headings of the moves, and the actions taken."""
    tree = fold(expression, lambda leaf: (leaf.column,), lambda f, *below: (f.name, *below))
    food = {(row, column) for row, columns in TRAIL.items() for column in columns}
    cell, heading, headings, actions = (0, 0), 0, [], 0

    def step(node):
        nonlocal cell, heading, actions
        down, across = [(0, 1), (1, 0), (0, -1), (-1, 0)][heading]
        ahead = (cell[0] + down) % 32, (cell[1] + across) % 32
        if actions == 600 or not food:
            return
        if node[0] == "if_food_ahead":
            step(node[1] if ahead in food else node[2])
        elif node[0].startswith("prog"):
            for child in node[1:]:
                step(child)
        else:
            actions += 1
            heading = (heading + {"move": 0, "right": 1, "left": 3}[node[0]]) % 4
            if node[0] == "move":
                cell = ahead
                headings.append(heading + 1)
                food.discard(cell)

    while actions < 600 and food:
        step(tree)
    return len(food), headings, actions


def test_the_compiled_ant_equals_a_recursive_one():
    search = started("sis", "ant", 2, population_size=60)
    for slot, expression in enumerate(members(search)):
        left, headings, _ = naive_ant(expression)
        assert search.population.loss[slot] == left
        assert np.trim_zeros(search.population.semantics[slot]).tolist() == headings


def test_kozas_ant_eats_all_89_pellets_in_545_actions():
    search = started("gp", "ant", population_size=2)
    words = {each.name: each for each in search.primitives}
    text = (
        "move left move right if_food_ahead right left right prog2 prog2 prog2 "
        "move left if_food_ahead move prog2 prog3 if_food_ahead"
    )
    expression = tuple(words.get(word) or Feature(word) for word in text.split())
    search.plant([encode(expression, search.problem.features, search.primitives)])
    search.fill(Pacer(Clock(), 1))
    assert sum(map(len, TRAIL.values())) == 89
    assert search.population.loss[0] == 0 and naive_ant(expression)[2] == 545


@pytest.mark.parametrize("name", ["even-3", "even-7", "mux-11", "even-13"])
def test_packed_bits_equal_arithmetic_on_zeros_and_ones(name):
    gates = ["and", "or", "not", "nand", "nor", "if"]
    search = started(
        "sis", name, 1, population_size=30, functions=gates, max_depth=5, crossover_rate=0.5
    )
    problem = search.problem
    expected = outputs_of(search, problem.X.astype(float))
    assert np.array_equal(search.population.loss[:30], (expected != problem.y).sum(axis=1))
    assert np.array_equal(search.population.semantics[:30], expected[:, : problem.cases])


def test_the_truth_tables():
    assert semgp.get_problem("even-3").y.tolist() == [1, 0, 0, 1, 0, 1, 1, 0]
    assert semgp.get_problem("mux-3").y.tolist() == [0, 0, 1, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("rows", [50, 9001])
@pytest.mark.parametrize("scaled", [False, True])
def test_regression_losses_equal_numpy(rows, scaled):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(rows, 3)), rng.normal(size=rows), rng.random(rows)
    search = started(
        "nsga2", RegressionProblem(X, y, weights=weights, scaled=scaled), 3, population_size=40
    )
    for slot in range(40):
        expression = search.expression(search.program(slot), search.population.scaling[slot])
        with np.errstate(all="ignore"):
            expected = np.average((naive.outputs(expression, X) - y) ** 2, weights=weights)
        assert search.population.loss[slot] == pytest.approx(
            np.nan_to_num(expected, nan=np.inf, posinf=np.inf)
        )


def test_scaling_is_the_least_squares_line():
    x = np.linspace(1, 2, 30)
    search = started("gp", RegressionProblem(x[:, None], x**3, scaled=True), population_size=2)
    search.plant([encode((Feature("x1"),), search.problem.features, ())])
    search.fill(Pacer(Clock(), 1))
    np.testing.assert_allclose(search.population.scaling[0], np.polyfit(x, x**3, 1))


@pytest.mark.parametrize("kind", [RegressionProblem, ClassificationProblem])
def test_a_schedule_gives_the_interpreters_scores(kind):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(4000, 3)), rng.random(4000)
    problem = kind(X, X[:, 0] * X[:, 1] > 1, weights=weights)
    scheduled, plain = (started("nsga2-sbcd", problem, population_size=40) for _ in range(2))
    plain.runs[0].workspace.scheduler.planner = 0
    for search in (scheduled, plain):
        search.evolve(Clock(), 5)
    assert scheduled.runs[0].workspace.scheduler.next_step and scheduled.history == plain.history
    np.testing.assert_array_equal(scheduled.population.objectives, plain.population.objectives)


@pytest.mark.parametrize("rows", [70, 5000])
def test_rates_equal_numpy(rows):
    rng = np.random.default_rng(1)
    X, y = rng.integers(-2, 3, (rows, 3)).astype(np.float32), rng.random(rows) < 0.2
    search = started("nsga2", ClassificationProblem(X, y), 3, population_size=40)
    positive = outputs_of(search, X) >= 0
    expected = np.c_[1 - positive[:, y].mean(axis=1), positive[:, ~y].mean(axis=1)]
    np.testing.assert_allclose(search.population.objectives[:40], expected, atol=1e-12)


def test_the_six_tasks_have_the_papers_counts_in_stratified_halves():
    counts = {"ion": (126, 351), "spect": (55, 267), "yeast1": (244, 1484), "yeast2": (163, 1484)}
    for name, (rare, rows) in (counts | {"abal1": (42, 731), "abal2": (32, 4177)}).items():
        assert (load_task(name)[2].sum(), len(load_task(name)[2])) == (rare, rows)
        problem = semgp.get_problem(name)
        assert (problem.y.sum(), problem.held_out.y.sum()) == ((rare + 1) // 2, rare // 2)
    assert not np.array_equal(semgp.get_problem("ion", 1).X, semgp.get_problem("ion", 2).X)


def test_curves_drop_the_points_where_they_are_undefined():
    sizes = {name: len(semgp.get_problem(name).y) for name in CURVES}
    assert [sizes[f"nguyen-{k}"] for k in (1, 7, 8, 9)] == [21, 20, 11, 441]
    assert sizes["nguyen-11"] == 10 * 21 + 11 + 10 * 3 and sizes["pagie-1"] == 676
    assert min(sizes.values()) == 11
