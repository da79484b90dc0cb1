import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score

from semgp import Formula, SemgpError, SymbolicClassifier, SymbolicRegressor
from semgp.auto.search import AutoSearch
from semgp.expressions.expression import tables_of
from semgp.fitting import checkpoints, driver


class Killed(BaseException):
    pass


def after(share, act):
    """A progress callback that acts once, when this share of the fit is done."""
    pending = [act]

    def on_progress(done, text):
        if done >= share and pending:
            pending.pop()()

    return on_progress


def kill():
    raise Killed


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.fixture(params=["auto", "nsga2"])
def method(request):
    return request.param


@pytest.fixture(params=["number", "three classes"])
def job(request, table, noise, method):
    settings = {"method": method, "generations": 8, "random_state": 3}
    if request.param == "number":
        return SymbolicRegressor(**settings), table.a / table.b + noise / 9
    return SymbolicClassifier(**settings), table.assign(a=table.a + noise).idxmax(axis=1)


def test_a_killed_fit_resumes_to_the_unbroken_result(job, table, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints.Checkpoint, "is_due", True)
    model, y = job
    unbroken, shares = [], []
    front = clone(model).fit(table, y, on_progress=lambda done, _: unbroken.append(done)).front_
    model.set_params(checkpoint=tmp_path / "state")
    with pytest.raises(Killed):
        model.fit(table, y, on_progress=after(0.5, kill))
    with pytest.raises(SemgpError, match="other data or settings"):
        model.fit(table + 1, y)
    with pytest.raises(SemgpError, match="other data or settings"):
        clone(model).set_params(random_state=4).fit(table, y)
    model.fit(table, y, on_progress=lambda done, _: shares.append(done))
    pd.testing.assert_frame_equal(model.front_, front, check_exact=True)
    assert len(shares) < len(unbroken)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("share", [0.15, 0.7])
@pytest.mark.parametrize("kind", ["constant", "relative", "heavy-tailed", "weak"])
def test_a_small_noisy_table_resumes_to_the_unbroken_result(
    kind, share, table, noise, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoints.Checkpoint, "is_due", True)
    X, noise = table[:25], noise[:25]
    law = np.exp(1.7 * X.a) / X.b
    y = {
        "constant": law + noise,
        "relative": law * (1 + 0.03 * noise),
        "heavy-tailed": law + noise + 300 * (X.index == 4),
        "weak": X.a + X.b - X.c + 0.7 * noise,
    }[kind]
    model, shares = SymbolicRegressor(generations=6, random_state=3), []
    whole = clone(model).fit(X, y)
    model.set_params(checkpoint=tmp_path / "state")
    with pytest.raises(Killed):
        model.fit(X, y, on_progress=after(share, kill))
    model.fit(X, y, on_progress=lambda done, _: shares.append(done))
    assert shares[0] >= share
    pd.testing.assert_frame_equal(model.front_, whole.front_, check_exact=True)
    assert (model.noise_, model.rivals_, model.notes_) == (
        whole.noise_,
        whole.rivals_,
        whole.notes_,
    )


def test_ctrl_c_keeps_the_best_so_far_and_can_be_resumed(job, table, tmp_path):
    model, y = job
    front = clone(model).fit(table, y).front_
    model.set_params(checkpoint=tmp_path / "state")
    with pytest.warns(UserWarning, match="interrupted"):
        model.fit(table, y, on_progress=after(0.5, press_ctrl_c))
    assert model.interrupted_ and model.score(table, y) > 0.5
    assert not model.fit(table, y).interrupted_
    pd.testing.assert_frame_equal(model.front_, front, check_exact=True)


@pytest.mark.parametrize("had_tables", [False, True])
def test_an_earlier_versions_formulas_on_categories_survive(
    had_tables, table, noise, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoints.Checkpoint, "is_due", True)
    site = np.arange(len(table)) % 6
    X, y = table.assign(site=[f"s{each}" for each in site]), table.a + site + noise / 9
    model = SymbolicRegressor(generations=2, random_state=0, checkpoint=tmp_path / "state")
    advance, searches = driver._advance, []

    def noting_the_formulas(search, *rest):
        searches.append((search, search.formulas()))
        return advance(search, *rest)

    def fit_until_ctrl_c():
        with pytest.warns(UserWarning, match="interrupted"):
            model.fit(X, y, on_progress=after(0.5, press_ctrl_c))
        return searches[-1][0].formulas()

    def best_r2(formulas):
        return max(r2_score(y, Formula(each).evaluate(X)) for each in formulas)

    monkeypatch.setattr(driver, "_advance", noting_the_formulas)
    with monkeypatch.context() as earlier:
        earlier.setattr(AutoSearch, "VERSION", 2)
        if not had_tables:
            earlier.setattr(driver, "with_level_tables", lambda data, *_: data)
        stored = fit_until_ctrl_c()
    assert any(map(tables_of, stored)) == had_tables and best_r2(stored) > 0.95
    stored_again = fit_until_ctrl_c()
    assert best_r2(searches[-1][1]) > best_r2(stored) - 1e-3
    assert model.fit(X, y).score(X, y) > 0.95
    assert searches[-1][1][0] == stored_again[0]  # the new checkpoint is read as it was written


def test_an_unusable_checkpoint_is_found_before_the_search(table, tmp_path):
    (tmp_path / "notes.txt").write_text("not a checkpoint")
    with pytest.raises(SemgpError, match="not a readable checkpoint"):
        SymbolicRegressor(checkpoint=tmp_path / "notes.txt").fit(table, table.a)
    with pytest.raises(FileNotFoundError):
        SymbolicRegressor(checkpoint=tmp_path / "absent" / "state").fit(table, table.a)
    assert (tmp_path / "notes.txt").read_text() == "not a checkpoint"


def test_a_warm_start_goes_on_where_the_last_fit_ended(table, noise):
    y = table.a / table.b + noise / 9
    model = SymbolicRegressor("nsga2", generations=4, random_state=0, warm_start=True).fit(table, y)
    model = pickle.loads(pickle.dumps(model)).fit(table, y)
    whole = SymbolicRegressor("nsga2", generations=8, random_state=0).fit(table, y)
    pd.testing.assert_frame_equal(model.front_, whole.front_, check_exact=True)


def test_a_warm_start_on_new_rows_begins_from_the_last_front(table, noise, method):
    y = table.a * table.b / (table.c + table.a) + noise / 99
    model = SymbolicRegressor(method, generations=20, random_state=0).fit(table[:150], y[:150])
    before = model.score(table[150:], y[150:])
    model.set_params(warm_start=True, generations=1).fit(table[150:], y[150:])
    assert model.front_["r2"].max() >= before - 1e-4
    with pytest.raises(SemgpError, match="columns and classes of the last fit"):
        model.fit(table[["a", "b"]], y)


@pytest.mark.parametrize("method", ["auto", "generational"])
def test_a_warm_start_survives_the_loss_of_its_starting_formulas(method):
    X = np.random.default_rng(0).uniform(0.1, 0.9, (80, 3))
    y = np.sin(X[:, 0]) + np.arctan(X[:, 1]) * np.tan(X[:, 2]) + 0.05 * np.cos(99 * X[:, 0])
    model = SymbolicRegressor(method, generations=2, warm_start=True, random_state=0)
    model.set_params(starting_formulas=["asin(x1) * cos(x2)", "sin(x1) + atan(x2) * tan(x3)"])
    first = model.fit(X, y).score(X, y)
    assert model.set_params(starting_formulas=None).fit(X, y).score(X, y) > first - 0.01


def test_a_checkpoint_with_a_flipped_byte_is_refused_or_read_as_it_was(tmp_path):
    path, rng, refused = tmp_path / "fit.npz", np.random.default_rng(0), 0
    checkpoint = checkpoints.Checkpoint(path, "key", 7, list)
    checkpoint.keep(0, {"nodes": np.arange(5), "version": 2})
    checkpoint.close(is_finished=False)
    whole = path.read_bytes()
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= int(rng.integers(1, 256))
        path.write_bytes(damaged)
        try:
            state = checkpoints.Checkpoint(path, "key", 7, list).state(0)
        except SemgpError:
            refused += 1
        else:
            assert state["version"] == 2 and state["nodes"].tolist() == [0, 1, 2, 3, 4]
    assert refused > len(whole) / 2
