"""What a researcher's own code can see and do."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import semgp
from semgp import OperatorError, SemgpError, extend

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 2, (120, 2)), columns=["mass", "net speed"])
Y = X["mass"] * X["net speed"] ** 2 + RNG.normal(0, 0.1, 120)
TABLE = extend.RegressionProblem(X[:80], Y[:80], held_out=(X[80:][::1], Y[80:]))
SMALL = {"population_size": 40, "generations": 4}


@pytest.mark.parametrize("method", ["gp", "nsga2", "moead", "gsgp", "slim", "auto"])
def test_losses_are_those_of_the_best_formula(method):
    result = semgp.run(method, TABLE, **SMALL)
    errors = (result.best.evaluate(X) - Y) ** 2
    assert (result.best_loss, result.test_loss) == pytest.approx(
        (errors[:80].mean(), errors[80:].mean())
    )
    members = pickle.loads(pickle.dumps(result)).population
    assert members.outputs == pytest.approx(semgp.evaluate(members.programs, X[:80]), nan_ok=True)
    assert members.objectives.shape == (len(members), 2)


def test_a_new_split_is_drawn_or_refused():
    halves = [semgp.get_problem(TABLE, split=seed) for seed in (1, 1, 2)]
    assert halves[0].y.tolist() == halves[1].y.tolist() != halves[2].y.tolist()
    assert sorted([*halves[2].y, *halves[2].held_out.y]) == sorted(Y) and len(halves[2].y) == 80
    with pytest.raises(SemgpError, match="new_split needs held-out rows"):
        semgp.run("gp", extend.RegressionProblem(X, Y), new_split=True)


def test_a_callback_sees_the_population_adds_columns_and_stops():
    kept = []

    def watch(seen):
        kept.append(seen.population)
        if seen.generation == 3:
            seen.stop()
        return {"distinct": len(set(seen.population.programs))} if seen.generation else None

    result = semgp.run("gp", TABLE, on_generation=watch, population_size=30)
    assert (
        result.generations == 3
        and result.history["distinct"].isna().tolist() == [True] + [False] * 3
    )
    assert kept[0].loss.min() == result.history["best_loss"][0]
    assert kept[3].programs == result.population.programs != kept[0].programs
    assert semgp.run("slim", TABLE, on_generation=lambda seen: True).generations == 0


def test_a_rule_keeps_its_pools_and_sees_parents_and_inherited_state():
    pools = []

    def aging(pool):
        assert (
            pool.state[pool.parents :, 0] == pool.state[pool.parents_of[pool.parents :, 0], 0]
        ).all() or not pool.parents
        pool.state[:, 0] += pool.rng.integers(1, 9, len(pool.loss))
        pools.append((pool, pool.loss.copy()))
        return pool.loss

    result = semgp.run("generational", TABLE, survival=aging, **SMALL)
    assert (
        all((pool.loss == loss).all() for pool, loss in pools)
        and result.population.state.min() >= 5
    )
    assert [TABLE.score(each) for each in pools[1][0].programs] == pytest.approx(pools[1][1])


@extend.selection
def own_place(run, mate):
    return run.child


@extend.mutation
def stamp(run, parent):
    run.population.state[run.slot, 0] = 1000 * run.generation + run.child
    return parent


def test_operators_know_their_child_and_a_rule_can_place_members():
    def children_reversed(pool):
        assert pool.parents_of[pool.parents :, 0].tolist() == list(range(pool.parents) or [-1] * 40)
        return extend.Survivors(np.arange(len(pool.loss))[::-1][:40])

    own = {"selection": own_place, "mutation": stamp, "survival": children_reversed}
    result = semgp.run("gp", "even-3", children=1, crossover_rate=0, **own, **SMALL)
    assert result.population.state[:, 0].tolist() == list(range(4039, 3999, -1))


def test_a_wrapped_rule_gives_the_same_measures():
    def wrapped(pool):
        return semgp.get_method("nsga2-sbcdo").survival(pool)

    with pytest.raises(OperatorError, match="needs = \\('semantics',\\)"):
        semgp.run("nsga2-sbcdo", "spect", survival=wrapped, **SMALL)
    wrapped.needs = ("semantics",)
    own, plain = (
        semgp.run("nsga2-sbcdo", "spect", **SMALL, **x) for x in ({"survival": wrapped}, {})
    )
    assert (own.paper_hypervolume, own.test_points.tolist()) == (
        plain.paper_hypervolume,
        plain.test_points.tolist(),
    )


@extend.mutation
def looking(run, parent):
    extend.semantics_of(run, parent)
    return parent


@extend.mutation
def oversized(run, parent):
    return np.zeros(run.max_size + 1, np.int64)


def test_nothing_is_ignored_or_left_uncounted():
    @extend.selection
    def careless(run, mate):
        return run.population.errors[:10].sum(axis=1).argmin()

    def mutating(mutation):
        return semgp.run("gp", "even-4", mutation=mutation, crossover_rate=0, **SMALL)

    with pytest.raises(OperatorError, match="reads errors, so it must have needs"):
        semgp.run("gp", "even-3", selection=careless)
    with pytest.raises(SemgpError, match="never call its mutation, because crossover_rate is 1"):
        semgp.run("gp", "even-3", mutation=looking)
    with pytest.warns(UserWarning, match="'looking' is never called"):
        semgp.run(replace(semgp.get_method("gp"), mutation=looking), "even-3", **SMALL)
    assert mutating(looking).evaluations == 200 + 160 and mutating(oversized).failed_redraws == 160
    assert mutating({"name": "rdo", "library_size": 50}).evaluations >= 200 + 160 * 51
    csb = semgp.run("csb", "even-5", **SMALL)
    assert csb.evaluations == 200 + 2 * csb.history["extra_trials"].iloc[-1] > 200


@pytest.mark.parametrize("method", ["csb", "nsga2-ssc", "gp", "slim"])
def test_a_limit_on_evaluations_holds(method):
    result = semgp.run(method, "nguyen-8", population_size=20, max_evaluations=3001)
    assert 2200 < result.evaluations <= 3001


def test_ssc_checks_twenty_trials():
    never = {"name": "mean_between", "low": 2, "high": 1}
    result = semgp.run(
        "nsga2", "ion", crossover={"name": "similar_children", "rule": never}, **SMALL
    )
    assert result.mean_trials == 21


def test_nsga2_on_numbers_is_the_estimator_s_and_does_not_collapse():
    result = semgp.run("nsga2", extend.RegressionProblem(X, Y))
    assert len(set(result.population.programs)) > 450 and result.best_loss < 0.012
    assert any(
        isinstance(node, float)
        for each in result.population.programs
        for node in each.expression[1:-3]
    )


def test_a_users_gate_means_its_truth_table(monkeypatch):
    monkeypatch.setattr("semgp.expressions.custom.CUSTOM", {})

    @extend.primitive
    def xor(a, b):
        return 1.0 if a != b else 0.0

    problem = semgp.get_problem("even-3")
    for gate in (xor, "xor"):
        result = semgp.run("gp", problem, functions=[gate, "not"])
        assert result.solved and result.best.evaluate(problem.X).tolist() == problem.y.tolist()
    with pytest.raises(SemgpError, match="gives 0 or 1"):
        semgp.run("gp", problem, functions=[extend.primitive(math_sum)])


def math_sum(a, b):
    return a + b


@pytest.mark.parametrize("name", ["mux-6", "ant"])
def test_a_formula_of_any_problem_is_parsed_back_and_scored(name):
    result, problem = semgp.run("gp", name, **SMALL), semgp.get_problem(name)
    assert semgp.Formula.parse(str(result.best)) == result.best
    assert problem.score(str(result.best)) == result.best_loss
    if name == "mux-6":
        exported = {}
        exec(result.best.to_python(), exported)
        rows = [{f"x{at + 1}": bit for at, bit in enumerate(row)} for row in problem.X.tolist()]
        assert list(map(exported["predict"], rows)) == result.best.evaluate(problem.X).tolist()


def test_the_ant_takes_any_trail():
    problem = extend.AntProblem(".....\n.S##.\n...#.", steps=4)
    assert problem.score("move") == 1 and problem.score("if_food_ahead(move, right)") == 0
    assert (
        extend.AntProblem(".....\n.S##.\n...#.", steps=3).score("if_food_ahead(move, right)") == 1
    )


def test_a_python_function_scores_with_any_number_of_objectives():
    def four_points(formula):
        return np.abs(formula.evaluate({"x": [1, 2, 3, 4]}) - [2, 3, 10, 1])

    problem = extend.FunctionProblem(four_points, terminals=["x"], objectives=4)
    result = semgp.run("nsga2", problem, **SMALL)
    assert result.front_objectives == pytest.approx(np.array(list(map(four_points, result.front))))
    assert len(result.front) > 3 and not extend.dominator_count(result.front_objectives).any()
    assert semgp.run("moead", problem, **SMALL).population.objectives.shape == (40, 4)


def test_a_python_function_may_give_semantics_or_fail():
    def count(formula):
        total = sum(getattr(node, "column", "") == "one" for node in formula.expression)
        return {"loss": abs(total - 9), "outputs": [total]}

    language = {"terminals": ["one", "none"], "functions": {"five": 5}}
    assert semgp.run(
        "sis",
        extend.FunctionProblem(count, cases=1, solved_below=1, **language),
        initialiser="ramped_half_and_half",
        max_depth=2,
        **SMALL,
    ).solved
    with pytest.raises(OperatorError, match="score of problem 'function' failed: ZeroDivision"):
        semgp.run("gp", extend.FunctionProblem(lambda formula: 1 / 0, terminals=["x"]), **SMALL)


@extend.simulator
def steer(program, outputs, errors, machine):
    place = np.array([1.0, 0.5])
    for step in range(len(outputs)):
        place[0] += 0.5 * extend.interpret(machine, program, place)
        outputs[step] = place[0]
    return abs(place[0] - 3)


def test_a_simulator_can_call_the_interpreter():
    problem = extend.SimulationProblem(
        steer, terminals=["x", "v"], functions=["add", "mul", "sin"], cases=4
    )
    result, place = semgp.run("generational", problem, **SMALL), 1.0
    for _ in range(4):
        place += 0.5 * result.best.evaluate({"x": place, "v": 0.5})[0]
    assert result.best_loss == pytest.approx(abs(place - 3)) and result.best_loss < 0.2


@pytest.mark.parametrize("has_derivative", [False, True])
def test_a_primitive_may_be_wide(has_derivative):
    def slopes(a, b, c, d, e, result):
        return (b, a, d, c, 1.0) if e > 0 else (0.0, 0.0, 0.0, 0.0, 0.0)

    @extend.primitive(derivative=slopes if has_derivative else None)
    def gated(a, b, c, d, e):
        return a * b + c * d + e if e > 0 else 0.0

    rows = np.random.default_rng(1).normal(size=(300, 3))
    y = np.where(rows[:, 2] > 0, 1.7 * rows[:, 0] - 0.3 * rows[:, 1] + rows[:, 2], 0)
    assert semgp.evaluate("gated(x1, 1.7, -0.3, x2, x3)", rows)[0] == pytest.approx(y)
    start = {
        "starting_formulas": ["gated(x1, 1.2345, -0.4321, x2, x3)"],
        "functions": ["add", gated],
    }
    assert semgp.SymbolicRegressor(generations=2, **start).fit(rows, y).predict(
        rows
    ) == pytest.approx(y, abs=1e-6)
    result = semgp.run(
        "generational",
        problem := extend.RegressionProblem(rows, y),
        functions=["sub", gated],
        **SMALL,
    )
    assert list(map(problem.score, result.population.programs)) == pytest.approx(
        result.population.loss
    )
    assert math.isfinite(result.best_loss)
