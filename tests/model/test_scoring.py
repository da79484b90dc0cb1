import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from semgp import Formula
from semgp.data import as_frame
from semgp.model.calibrating import calibrate
from semgp.model.metrics import Ranking, enough_digits, held_out_scores, regression_scores


def overlapping(rows, seed=0):
    rng = np.random.default_rng(seed)
    is_positive = rng.random(rows) < 0.2
    return rng.normal(size=rows) + 1.5 * is_positive, is_positive, rng.random(rows) + 0.1


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_regression_scores_match_scikit_learn_in_any_unit(unit):
    output, y, weights = np.random.default_rng(0).random((3, 50))
    assert regression_scores(output * unit, y * unit, weights) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, output, sample_weight=weights) * unit,
            "mae": metrics.mean_absolute_error(y, output, sample_weight=weights) * unit,
            "r2": metrics.r2_score(y, output, sample_weight=weights),
        },
        rel=1e-12,
        abs=0,
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_and_auc_match_scikit_learn_with_ties(weighted):
    output, is_positive, weights = overlapping(300)
    output, weights = output.round(1), weights if weighted else None
    rates = metrics.recall_score(is_positive, output >= 0.5, average=None, sample_weight=weights)
    auc = metrics.roc_auc_score(is_positive, output, sample_weight=weights)
    expected = {"sensitivity": rates[1], "specificity": rates[0], "auc": auc}
    assert Ranking(output, is_positive, weights).scores(0.5) == pytest.approx(expected)


def test_the_curve_holds_the_best_of_every_threshold():
    output, is_positive, _ = overlapping(200)
    output = output.round(1)
    ranking = Ranking(output, is_positive)
    curve = ranking.curve(1000)
    for threshold, sensitivity, specificity in curve:
        assert sensitivity == pytest.approx((output[is_positive] >= threshold).mean())
        assert specificity == pytest.approx((output[~is_positive] < threshold).mean())
    for other in map(ranking.point, output):
        assert any(each[1] >= other[1] and each[2] >= other[2] for each in curve)
    thinned = ranking.curve(5)
    assert len(thinned) <= 5 and thinned[0].sensitivity == thinned[-1].specificity == 1


def test_an_undefined_row_is_wrong_in_either_class():
    ranking = Ranking(np.array([1, np.inf, -1, np.nan]), np.array([True, True, False, False]))
    assert ranking.point(0.0) == (0, 0.5, 0.5)


@pytest.mark.parametrize("rows", [3000, 50_000])
def test_calibration_is_logistic_regression_on_the_output(rows):
    output, is_positive, _ = overlapping(rows)
    slope, intercept, _ = calibrate(Ranking(output, is_positive), is_positive.mean(), bounded=False)
    peer = LogisticRegression(C=1e9).fit(output[:, None], is_positive)
    assert (slope, intercept) == pytest.approx((peer.coef_[0, 0], peer.intercept_[0]), rel=0.02)


def test_wild_outputs_do_not_flatten_a_tamed_calibration():
    output, is_positive, _ = overlapping(1000)
    output[np.flatnonzero(~is_positive)[0]] = 1e12
    assert calibrate(Ranking(output, is_positive), is_positive.mean(), bounded=True).slope > 1


def test_a_display_keeps_the_digits_that_matter():
    frame = as_frame({"t": 1.7e9 + np.arange(100.0)})
    assert enough_digits(Formula.parse("0.123401234 * (t - 1700000000)").expression, frame) == 4
    formula = Formula.parse("0.123456789 * t - 209876541.3")
    shown = Formula.parse(formula.format(enough_digits(formula.expression, frame)))
    assert shown.evaluate(frame) == pytest.approx(formula.evaluate(frame), abs=0.01)


def test_an_undefined_row_is_the_worst_of_misses():
    y, output = np.array([0.0, 1, 2, 10]), np.array([0.5, np.nan, 2, np.inf])
    assert held_out_scores(output, y, None, 0.0)["mae"] == pytest.approx((0.5 + 9 + 0 + 10) / 4)
    output[0] = 100
    assert held_out_scores(output, y, None, 0.0)["mae"] == pytest.approx(300 / 4)
