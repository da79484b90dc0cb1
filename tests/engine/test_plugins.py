import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from searches import members, started

import semgp
from semgp.engine.budget import Clock
from semgp.extend import (
    crossover,
    loss,
    mutation,
    primitive,
    random_index,
    selection,
    semantics_of,
    subtree,
)

SMALL = {"population_size": 20, "generations": 3}
X = np.random.default_rng(0).uniform(-2, 2, (200, 2))


@selection
def past_the_end(run, mate):
    return run.population.count


@selection
def reads_too_far(run, mate):
    return run.population.sizes[10**7]


@selection
def returns_a_float(run, mate):
    return 0.5


@selection
def uses_python(run, mate):
    return len(open("x").read())


@mutation
def loses_the_root(run, parent):
    return parent[:-1]


@mutation
def invents_a_column(run, parent):
    return parent[:1] + 9999


@mutation
def asks_about_half_a_tree(run, parent):
    semantics_of(run, parent[1:])
    return parent


@crossover
def one_child(run, mother, father):
    return mother


@crossover
def raises(run, mother, father):
    if len(mother):
        raise ValueError("not today")
    return mother, father


def too_few(pool):
    return pool.loss[:3]


def divides_by_zero(pool):
    return 1 // 0


@pytest.mark.parametrize(
    "role, operator, message",
    [
        ("selection", past_the_end, "selection 'past_the_end' failed: .* outside the population"),
        ("selection", reads_too_far, "'reads_too_far' failed: index is out of bounds"),
        ("selection", returns_a_float, "'returns_a_float' must return a member's index"),
        ("selection", uses_python, "'uses_python' does not compile: .*open"),
        ("mutation", loses_the_root, "mutation 'loses_the_root' failed: .* not one whole tree"),
        ("mutation", invents_a_column, "'invents_a_column' failed"),
        ("mutation", {"name": "semantic_mutation", "base": loses_the_root}, "'loses_the_root'"),
        ("mutation", asks_about_half_a_tree, "'asks_about_half_a_tree' failed: semantics_of"),
        ("crossover", one_child, "'one_child' must return two programs"),
        ("crossover", raises, "crossover 'raises' failed: not today"),
        ("survival", too_few, "survival 'too_few' must return one number for each"),
        ("survival", divides_by_zero, "survival 'divides_by_zero' failed: ZeroDivisionError"),
    ],
)
def test_a_mistake_names_its_operator(role, operator, message):
    with pytest.raises(semgp.OperatorError, match=message):
        semgp.run("nsga2", "spect", **SMALL, **{role: operator})


def test_a_wrong_signature_is_refused_at_once():
    with pytest.raises(semgp.OperatorError, match=r"'<lambda>' must take \(run, parent\)"):
        mutation(lambda parent: parent)


@mutation
def hoist(run, parent, tries=1):
    return subtree(parent, random_index(run, len(parent)))


@mutation
def in_place(run, parent):
    parent[0] = run.terminals[random_index(run, len(run.terminals))]
    return parent


def test_changing_a_parent_in_place_leaves_the_population_as_it_was():
    search = started(
        "nsga2", "ion", mutation=in_place, survival=lambda pool: np.arange(len(pool.loss))
    )
    before = members(search)
    search.evolve(Clock(), 2)
    assert members(search) == before


def test_an_operator_works_in_an_estimator_and_pickles():
    method = replace(semgp.get_method("generational"), mutation=hoist(tries=2), crossover_rate=0)
    model = semgp.SymbolicRegressor(method, random_state=0, **SMALL).fit(X, X[:, 0])
    assert model.history_.mean_size.is_monotonic_decreasing
    assert pickle.loads(pickle.dumps(model)).method.mutation.options == {"tries": 2}


@primitive
def softplus(a):
    return np.log(1 + math.exp(a))


@primitive
def step(a):
    return 1.0 if a > 0 else 0.0


@primitive
def blend(a, b, c):
    return a * b + math.sin(c)


@pytest.mark.parametrize("method", ["auto", "generational"])
def test_a_primitive_is_found_and_saved_in_plain_maths(method, tmp_path):
    y = np.log1p(np.exp(X[:, 0])) * X[:, 1]
    model = semgp.SymbolicRegressor(
        method, functions=["mul", softplus], generations=8, random_state=0
    )
    assert "softplus" in str(model.fit(X, y).formula_) and model.score(X, y) > 0.9999
    model.save(tmp_path / "model.json")
    assert "softplus" not in str(semgp.load(tmp_path / "model.json").formula_)


def test_primitives_with_branches_or_three_arguments_evaluate():
    assert step.expansion is None
    found = semgp.evaluate(["step(x1)", "blend(2, x1, 1e20 * x2)"], X)
    np.testing.assert_allclose(found, [X[:, 0] > 0, 2 * X[:, 0] + np.sin(1e20 * X[:, 1])])


@loss
def upper_decile(prediction, target):
    error = target - prediction
    return 0.9 * error if error > 0 else -0.1 * error


@pytest.mark.parametrize("method", ["auto", "generational"])
def test_a_users_loss_decides_the_fit(method):
    y = 100 + 3 * X[:, 0] + np.random.default_rng(1).normal(size=200)
    model = semgp.SymbolicRegressor(method, loss=upper_decile, generations=3, random_state=0)
    assert 0.8 < (model.fit(X, y).predict(X) > y).mean() < 0.96
