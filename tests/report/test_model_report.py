from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, r2_score, roc_auc_score

from semgp import SemgpError, SymbolicClassifier
from semgp.data.schema import Column
from semgp.expressions.parsing import parse
from semgp.model.model import Candidate, Front, Model
from semgp.model.scoring import Outcome
from semgp.report import plots, write_report
from semgp.report.estimates import estimates_of

NASTY = "</script><i id=injected>$\\x$ 温度"
_rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": _rng.uniform(1, 3, 300),
        NASTY: _rng.choice(["u", NASTY, None], 300),
        "day": pd.date_range("2020-01-01", periods=300),
        "b": _rng.normal(size=300),
    }
)
Y = X["a"] ** 2 + 2 * (X[NASTY] == "u") + _rng.normal(0, 0.3, 300)
QUOTED = "`" + NASTY.replace("\\", "\\\\") + "`"


def regression(*formulas):
    scores = [{"rmse": 3.0 - place, "mae": 1.0, "r2": 0.5} for place in range(len(formulas))]
    front = Front(list(map(Candidate, map(parse, formulas), scores)), len(formulas) - 1)
    return Model(
        "regression", NASTY, tuple(X), (front,), schema={NASTY: Column("text", levels=("u", NASTY))}
    )


def halves(y):
    return (X[:200], y[:200]), (X[200:], y[200:])


def score_cells(page):
    rows = page.locator("#scores tbody tr").all()
    return {
        cells[0]: cells[1:] for cells in (row.locator("th, td").all_inner_texts() for row in rows)
    }


@pytest.fixture(scope="module", params=[2, 3])
def classified(request):
    labels = np.array([NASTY, "_low", "mid"])[np.digitize(-Y, [-7.5, -4][: request.param - 1])]
    model = SymbolicClassifier("nsga2", population_size=60, generations=4, random_state=0)
    return model.fit(X[:200], labels[:200]), labels


def test_regression_report(tmp_path, open_page):
    model = regression("5", "4 * a", f'a^2 + 2 * ({QUOTED} = "u") + 1e-9 * days(day)')
    write_report(tmp_path / "r.html", model, *halves(Y), command=f"semgp {NASTY}", notes=[NASTY])
    page = open_page(tmp_path / "r.html")
    assert page.locator("#injected").count() == 0
    assert page.title() == f"A formula for {NASTY}"
    assert page.inner_text("#command") == f"semgp {NASTY}"
    assert page.locator(".chosen msup").first.bounding_box()["height"] > 10
    assert page.locator("#effects svg").count() == 3

    r2, interval, linear_r2, _ = score_cells(page)["R²"]
    expected = r2_score(Y[200:], (X["a"] ** 2 + 2 * (X[NASTY] == "u"))[200:])
    low, high = map(float, interval.split(" to "))
    assert float(r2) == pytest.approx(expected, abs=1e-3) and low < expected < high
    design = pd.get_dummies(X.assign(day=range(300)), dummy_na=True)
    linear = LinearRegression().fit(design[:200], Y[:200])
    assert float(linear_r2) == pytest.approx(linear.score(design[200:], Y[200:]), abs=1e-3)

    assert page.locator(".formula:visible").get_attribute("id") == "formula-2"
    page.locator("#front a").nth(1).click()
    assert page.locator(".formula:visible mn").all_text_contents() == ["4"]
    assert "held-out" in page.inner_text(".formula:visible")
    page.select_option("#row", index=0)
    assert page.locator(".formula:visible mn").all_text_contents() == ["5"]


def test_classification_report(classified, tmp_path, open_page):
    model, labels = classified
    write_report(tmp_path / "r.html", model, *halves(labels))
    page = open_page(tmp_path / "r.html")
    assert page.locator("#injected").count() == 0
    assert page.locator("#checks svg").count() == 4
    assert page.locator("#front a").count() == len(model.front_)
    scores, is_right = score_cells(page), model.predict(X[200:]) == labels[200:]
    name = "Sensitivity" if len(model.classes_) == 2 else f"Sensitivity to {NASTY}"
    assert float(scores[name][0]) == pytest.approx(is_right[labels[200:] == NASTY].mean(), abs=1e-3)
    assert float(scores[name][2]) > 0.7


def test_a_long_formula_wraps_within_the_page(tmp_path, open_page):
    write_report(tmp_path / "r.html", regression(f"2 * ({' + '.join(['1.5 * a'] * 60)})"), (X, Y))
    page = open_page(tmp_path / "r.html")
    assert page.locator(".chosen .maths").evaluate("box => box.scrollWidth <= box.clientWidth")


@pytest.mark.parametrize(
    ("formula", "undefined"), [("log(b)", (X["b"] < 0).sum()), ("log(-a)", 300)]
)
def test_undefined_rows_are_reported(tmp_path, formula, undefined):
    write_report(tmp_path / "r.html", regression(formula), (X, Y))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert f"undefined on {undefined} of these rows" in page
    assert "No rows were held out" in page


def test_a_constant_formula_and_a_single_held_out_row(tmp_path):
    write_report(tmp_path / "r.html", regression("5"), (X, Y), (X[:1], Y[:1]))
    assert f"<td>{abs(Y[0] - 5):#.4g}</td>" in (tmp_path / "r.html").read_text("utf-8")


def test_held_out_rows_of_one_class(classified, tmp_path):
    model, labels = classified
    rows = labels == "_low"
    write_report(tmp_path / "r.html", model, (X, labels), (X[rows], labels[rows]))
    assert "<td>undefined</td>" in (tmp_path / "r.html").read_text("utf-8")


def test_intervals_agree_with_a_bootstrap():
    truth = np.arange(400) % 4 == 0
    output = np.random.default_rng(1).normal(size=400) + truth
    model = Model("classification", "y", ("x",), (Front([], 0, positive=1),), (0, 1))
    auc = estimates_of(model, Outcome(truth * 1, [output], (output > 0.5) * 1))["AUC"]
    assert auc.value == pytest.approx(roc_auc_score(truth, output))

    def area(a, b, axis):
        return stats.mannwhitneyu(a, b, axis=axis).statistic / (100 * 300)

    groups = output[truth], output[~truth]
    expected = stats.bootstrap(groups, area, n_resamples=2000, method="percentile", random_state=0)
    assert auc[1:] == pytest.approx(tuple(expected.confidence_interval), abs=0.01)


def test_regression_plots_draw_the_model():
    model = regression("3 * a + b")
    fit, residuals, effect, front = Figure().subplots(4)
    predicted = 3 * X["a"] + X["b"]
    assert plots.plot_fit(model, X, Y, fit) is fit
    np.testing.assert_allclose(fit.lines[0].get_ydata(), predicted)
    plots.plot_residuals(model, X, Y, residuals)
    np.testing.assert_allclose(residuals.lines[0].get_ydata(), Y - predicted)
    slope, _ = np.polyfit(*plots.plot_effect(model, X, "a", effect).lines[0].get_data(), 1)
    assert slope == pytest.approx(3)
    assert plots.plot_front(model, front).collections[-1].get_offsets().tolist() == [[5, 3]]
    with pytest.raises(SemgpError, match="for classification"):
        plots.plot_roc(model, X, Y)
    with pytest.raises(SemgpError, match="unknown column"):
        plots.plot_effect(model, X, "c")


def test_classification_plots_draw_the_model(classified):
    model, labels = classified
    confusion, roc = Figure().subplots(2)
    counts = confusion_matrix(labels, model.predict(X)).ravel().tolist()
    plots.plot_confusion(model, X, labels, confusion)
    assert [int(text.get_text()) for text in confusion.texts] == counts
    x, y = plots.plot_roc(model, X, labels, roc).lines[1].get_data()
    scores = model.decision_function(X)
    scores = scores[:, 0] if scores.ndim == 2 else -scores
    assert np.trapezoid(y, x) == pytest.approx(roc_auc_score(labels == NASTY, scores), abs=1e-3)
    with pytest.raises(SemgpError, match="not one of the model's classes"):
        plots.plot_roc(model, X, ["other"] * 300, roc)


def test_rivals_remarks_and_curves(tmp_path, open_page):
    model = regression("a^2")
    front = replace(model.fronts[0], rivals=(parse("4 * a - 3.5"),), remarks=(NASTY,))
    write_report(tmp_path / "r.html", replace(model, fronts=(front,)), *halves(Y))
    page = open_page(tmp_path / "r.html")
    assert page.locator("#injected").count() == 0 and NASTY in page.inner_text(".choice")
    assert page.locator(".rival mn").all_text_contents() == ["4", "3.5"]
    assert "close rivals" in page.text_content("#curves svg")


def test_folds_are_scored_by_their_own_models_with_weights(tmp_path):
    sigma = X["a"].to_numpy()
    first, second = ((X[rows], Y[rows], None, sigma[rows]) for rows in (X.b < 0, X.b >= 0))
    folds = [(regression("a^2"), first, second), (regression("2 * a"), second, first)]
    write_report(tmp_path / "r.html", regression("5"), (X, Y, None, sigma), folds=folds)
    r2 = r2_score(Y, np.where(X.b >= 0, X.a**2, 2 * X.a), sample_weight=sigma**-2)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "Scores on out-of-fold rows" in page and f"<td>{r2:#.4g}</td>" in page


@pytest.mark.parametrize("classes", [(), (0, 1)])
def test_copies_in_groups_do_not_narrow_an_interval(classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200) if classes else rng.normal(size=200)
    output = truth + rng.normal(size=200)
    predicted, rows = (output > 0.5) * 1 if classes else output, np.arange(200).repeat(5)
    model = replace(regression("a"), classes=classes)
    once = estimates_of(model, Outcome(truth, [output], predicted))
    copied = estimates_of(model, Outcome(truth[rows], [output[rows]], predicted[rows], None, rows))
    np.testing.assert_allclose(list(copied.values()), list(once.values()))


def test_the_curve_is_the_formula_and_points_keep_their_residuals():
    alone, adjusted = Figure().subplots(2)
    plots.plot_curve(regression("a^2"), X, Y, alone, sigma=np.full(300, 0.3))
    x, y = alone.lines[0].get_data()
    np.testing.assert_allclose(y, x**2)
    np.testing.assert_allclose(alone.lines[1].get_ydata().astype(float), Y)
    np.testing.assert_allclose(np.ptp(alone.collections[0].get_segments(), axis=1)[:, 1], 0.6)
    plots.plot_curve(regression("a * b"), X, Y, adjusted, column="b")
    line = np.polyfit(*adjusted.lines[0].get_data(), 1)
    distances = adjusted.lines[1].get_ydata().astype(float) - np.polyval(line, X["b"])
    np.testing.assert_allclose(distances, Y - X["a"] * X["b"], atol=1e-9)


def test_logarithmic_axes_have_plain_labels(tmp_path):
    decades = X.assign(a=np.geomspace(0.01, 100, 300))
    write_report(tmp_path / "r.html", regression("a^2"), (decades, decades["a"] ** 2))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert ">0.01</text>" in page and "mathdefault" not in page


def test_the_rug_marks_values_of_the_column():
    ax = plots.plot_effect(regression("a"), X[:50], "a", Figure().subplots())
    assert ax.lines[1].get_xdata().tolist() == sorted(X["a"][:50])


def test_true_probabilities_lie_on_the_diagonal():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    y = rng.random(20_000) < 1 / (1 + np.exp(-x))
    front = Front([Candidate(parse("x"), {})], 0, positive=1)
    model = Model("classification", "y", ("x",), (front,), (False, True))
    predicted, observed = (
        plots.plot_calibration(model, {"x": x}, y, Figure().subplots()).lines[0].get_data()
    )
    assert len(observed) == 10 and observed == pytest.approx(predicted, abs=0.03)
