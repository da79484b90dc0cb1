"""Models that release 0.1.0 saved load, and predict as they did."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import semgp
from semgp.cli import main

RELEASE = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((RELEASE / "predictions.json").read_text())
ROWS = pd.read_csv(RELEASE / "table.csv")[["a", "b", "c", "site"]][:20]

pytestmark = pytest.mark.parametrize("target", ["amount", "state", "grade"])


def expected(target):
    return pytest.approx(EXPECTED[target]) if target == "amount" else EXPECTED[target]


def test_predictions_are_unchanged(target):
    model = semgp.load(RELEASE / f"model-{target}.json")
    assert model.predict(ROWS).tolist() == expected(target)
    if target != "amount":
        assert_allclose(model.predict_proba(ROWS), EXPECTED[f"{target} probabilities"], rtol=1e-9)


def test_the_command_line_predicts_the_same(target, tmp_path, capsys):
    files = RELEASE / f"model-{target}.json", RELEASE / "table.csv", "--out", tmp_path / "out.csv"
    assert main(["predict", *map(str, files)]) == 0
    predicted = pd.read_csv(tmp_path / "out.csv")["prediction"][:20]
    assert predicted.tolist() == expected(target)
    assert "warning" not in capsys.readouterr().err


def test_saving_again_loses_nothing(target, tmp_path):
    model = semgp.load(RELEASE / f"model-{target}.json")
    model.save(tmp_path / "model.json")
    assert semgp.load(tmp_path / "model.json").model_ == model.model_
