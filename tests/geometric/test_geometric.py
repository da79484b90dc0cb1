"""GSGP and SLIM against their definitions."""

import numpy as np
import pytest

import semgp
from semgp import extend
from semgp.fitting import checkpoints

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (90, 3))
Y = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + 3
PROBLEM = extend.RegressionProblem(X[:60], Y[:60], held_out=(X[60:], Y[60:]))


def generations(method, **settings):
    seen = []
    semgp.run(
        method,
        PROBLEM,
        population_size=12,
        generations=25,
        on_generation=lambda x: seen.append(x.population),
        **settings,
    )
    return seen


@pytest.mark.parametrize("block", ["sig2", "sig1", "abs"])
@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("gsgp", {}),
        ("gsgp", {"crossover_rate": 0.5}),
        ("slim", {"deflate_rate": 0.4}),
        ("slim", {"multiplies": True, "deflate_rate": 0.4}),
    ],
)
def test_the_outputs_kept_are_those_of_the_formula(method, settings, block, monkeypatch):
    monkeypatch.setattr("semgp.geometric.ancestry._PRUNED_FROM", 50)
    for members in generations(method, block=block, **settings)[::6]:
        assert members.outputs == pytest.approx(
            semgp.evaluate(members.programs, X[:60]), rel=1e-7, abs=1e-7
        )
        assert settings.get("crossover_rate") or members.sizes.tolist() == [
            x.size for x in members.programs
        ]


def test_a_mutation_stays_within_the_step_of_its_parent():
    seen = generations("gsgp", step=0.1)
    for parents, children in zip(seen, seen[1:], strict=False):
        nearest = np.abs(children.outputs[:, None] - parents.outputs).max(axis=2).min(axis=1)
        assert nearest.max() <= 0.1 + 1e-9 and np.median(nearest) > 0
        assert children.loss.min() <= parents.loss.min()


def test_a_crossover_lies_between_two_parents():
    parents, children = (each.outputs for each in generations("gsgp", crossover_rate=1)[:2])
    to_parents = np.linalg.norm(children[:, None] - parents, axis=2)
    apart = np.linalg.norm(parents[:, None] - parents, axis=2)
    detours = (to_parents[:, :, None] + to_parents[:, None] - apart) / (apart + 1)
    assert detours.min(axis=(1, 2)).max() < 1e-9


def test_deflating_keeps_slim_small_and_work_per_child_does_not_grow():
    slim, gsgp = (semgp.run(each, PROBLEM, generations=300) for each in ("slim", "gsgp"))
    assert slim.best.size < gsgp.best.size / 3 and max(slim.best_loss, gsgp.best_loss) < Y.var() / 2
    work = gsgp.history["nodes_evaluated"].diff()
    assert work[-50:].mean() == pytest.approx(work[1:51].mean(), rel=0.1)
    assert semgp.run("slim", PROBLEM, generations=300, n_jobs=2).best == slim.best


@pytest.mark.parametrize("method", ["gsgp", "slim"])
def test_estimators_fit_save_and_resume(method, tmp_path, monkeypatch):
    def interrupt(share, text):
        if share > 0.5:
            raise InterruptedError

    model = semgp.SymbolicRegressor(method, generations=150, random_state=0).fit(X, 1e4 * Y)
    model.save(tmp_path / "model.json")
    assert semgp.load(tmp_path / "model.json").score(X, 1e4 * Y) == model.score(X, 1e4 * Y) > 0.7
    monkeypatch.setattr(
        checkpoints.Checkpoint, "is_due", property(lambda self: not self.path.exists())
    )
    whole = model.formula_
    with pytest.raises(InterruptedError):
        model.set_params(checkpoint=tmp_path / "fit.npz").fit(X, 1e4 * Y, on_progress=interrupt)
    assert model.fit(X, 1e4 * Y).formula_ == whole
    classifier = semgp.SymbolicClassifier(method, generations=150, max_size=300, random_state=0)
    assert classifier.fit(X, Y > 3.5).score(X, Y > 3.5) > 0.75 and classifier.formula_.size <= 300
