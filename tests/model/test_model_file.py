import json
import math
import random
import warnings
from pathlib import Path

import numpy as np
import pytest

import semgp
from semgp import Formula, SemgpError
from semgp.files import replacing
from semgp.model.file import load_model, save_model
from semgp.model.model import Candidate, Front, Model

SAMPLE = Path(__file__).with_name("sample_model.json")
ROWS = {"smoker": ["no", "yes"], "net weight": [60, None], "joined": ["1997-05-19"] * 2}


def model_of(text):
    candidate = Candidate(Formula.parse(text).expression, {"rmse": 1, "mae": math.nan, "r2": 0})
    return Model("regression", "y", ("x",), (Front((candidate,), 0),))


def test_the_sample_predicts():
    model = semgp.load(SAMPLE)
    assert model.formula_.evaluate(ROWS) == pytest.approx([5, 9])
    assert model.predict(ROWS).tolist() == ["small", "large"]
    assert model.predict_proba(ROWS)[:, 0] == pytest.approx(1 / (1 + np.exp([1.5, -0.5])))
    assert model.set_operating_point(sensitivity=1).predict(ROWS).tolist() == ["large"] * 2


def test_the_format_written_is_the_sample_s(tmp_path):
    semgp.load(SAMPLE).save(tmp_path / "model.json")
    assert (tmp_path / "model.json").read_text() == SAMPLE.read_text()


def test_version_2_reads_categories_as_it_did_even_once_saved_again(tmp_path):
    rows = {"smoker": [None, "yes "], "net weight": [60, 60], "joined": ["1997-05-19"] * 2}
    semgp.load(SAMPLE.with_stem("sample_model_2")).save(tmp_path / "model.json")
    old, new = semgp.load(tmp_path / "model.json"), semgp.load(SAMPLE)
    with pytest.warns(UserWarning, match="'yes '"):
        assert old.decision_function(rows) == pytest.approx([2, 2])
    with pytest.warns(RuntimeWarning, match="undefined on 1 row"):
        assert new.decision_function(rows) == pytest.approx([math.nan, -1], nan_ok=True)
    assert old.model_.ranges == new.model_.ranges


def test_rivals_and_remarks_last_until_another_row_is_selected():
    model = semgp.load(SAMPLE)
    (kept,) = model.select(1).set_operating_point(sensitivity=1).model_.fronts
    assert len(kept.rivals) == len(kept.remarks) == 1
    (changed,) = model.select(0).model_.fronts
    assert (changed.noise, changed.rivals, changed.remarks) == ("logistic", (), ())


def test_saving_replaces_a_file_only_when_asked(tmp_path):
    path, model = tmp_path / "model.json", semgp.load(SAMPLE)
    path.write_text("earlier work")
    with pytest.raises(SemgpError, match="exists already; overwrite=True"):
        model.save(path)
    assert path.read_text() == "earlier work"
    model.save(path, overwrite=True)
    assert load_model(path) == model.model_


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_user_s_primitive_is_written_out_or_else_warned_of(tmp_path):
    @semgp.primitive
    def saturation(a):
        return a / (1 + a)

    @semgp.primitive
    def ramp(a):
        return a if a > 0 else 0.0

    save_model(model_of("saturation(x)"), tmp_path / "model.json")
    loaded = semgp.load(tmp_path / "model.json")
    assert str(loaded.formula_) == "x / (1 + x)"
    assert math.isnan(loaded.front_["mae"][0])
    with pytest.warns(UserWarning, match="'ramp' is defined"):
        save_model(model_of("ramp(x)"), tmp_path / "model.json")
    assert semgp.load(tmp_path / "model.json").predict([[2]]) == 2

    @semgp.primitive
    def ramp(a):  # noqa: F811
        return a if a > 1 else 0.0

    with pytest.raises(SemgpError, match="'ramp' no longer computes what it did"):
        semgp.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 3', '"version": 4', "newer semgp"),
        ("[41.5, 120.0]", "[120.0, 41.5]", "'range'"),
        ("0.2 * fill(`net weight`", "0.2 * fill(`gross`", "reads 'gross'"),
        ("semgp-model", "other", "not a semgp model"),
        ('"chosen": 1', '"chosen": 2', "'chosen' is missing or wrong"),
        ('"threshold": 7.0', '"threshold": NaN', "'threshold'"),
        ("days(joined)", "days(left)", "reads 'left'"),
        ("days(joined)", "print(1)", "unknown function 'print'"),
        ("\n ]\n}", "", "damaged"),
        ('"claim"', "[" * 100_000, "damaged"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_or_newer_file_says_so(tmp_path, old, new, message):
    (tmp_path / "model.json").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(SemgpError, match=f"model.json: .*{message}"):
        semgp.load(tmp_path / "model.json")


def damaged_copies():
    """Every value replaced by each of many wrong ones, then random damage to the bytes."""
    wrong = [None, True, -1, 0, 2, 10**400, 1e308, math.nan, "", "x(", [], [[]], [1, "a"], {}]
    document = json.loads(SAMPLE.read_text())
    containers = [document]
    for container in containers:
        for key in list(container) if isinstance(container, dict) else range(len(container)):
            original = container[key]
            containers += [original] if isinstance(original, dict | list) else []
            for container[key] in [*wrong, original]:
                yield json.dumps(document).encode()
    rng = random.Random(0)
    for _ in range(1000):
        content = bytearray(SAMPLE.read_bytes())
        at = rng.randrange(len(content))
        content[at : at + rng.choice([0, 1, 1, 9])] = rng.choices(
            b'09-e"[]{},(\\ \xff', k=rng.randrange(3)
        )
        yield content


def test_fuzzed_files_work_or_give_a_clear_error(tmp_path):
    path, worked, refused = tmp_path / "model.json", 0, 0
    for content in damaged_copies():
        path.write_bytes(content)
        try:
            with warnings.catch_warnings(action="ignore"):
                model = semgp.load(path).set_operating_point(costs=(1, 2))
                assert len(model.predict(ROWS)) == len(model.predict_proba(ROWS)) == 2
                assert all(
                    model.export(to) for to in ("python", "c", "sql", "spreadsheet", "latex")
                )
            worked += 1
        except SemgpError as error:
            assert "\n" not in str(error)
            refused += 1
    assert worked > 100 and refused > 1000
