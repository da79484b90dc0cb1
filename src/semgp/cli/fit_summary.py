"""What `semgp fit` prints: the front with held-out scores, and the chosen formula."""

from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from semgp.cli.fit_data import Job, Rows
from semgp.data import Frame, as_frame
from semgp.expressions.expression import Expression
from semgp.expressions.printing import meanings, number_text, to_text
from semgp.expressions.syntax import column_text, visible
from semgp.formula import Formula
from semgp.model.metrics import enough_digits, held_out_scores
from semgp.model.model import Front, Model
from semgp.model.predicting import Predictor
from semgp.model.selecting import front_rows

_MOST_ROWS, _FORMULA_WIDTH = 20, 60
_HEADINGS = {"rmse": "RMSE", "mae": "MAE", "r2": "R2", "auc": "AUC"}


def scored_front(model: Model, held_out: Rows | None) -> pd.DataFrame:
    """`front_`, with each score also on the held-out rows."""
    table = pd.DataFrame(front_rows(model))
    if held_out is None:
        return table
    frame, y = as_frame(held_out[0]), held_out[1].to_numpy()
    scores = pd.DataFrame([row for each in model.fronts for row in _scores(model, each, frame, y)])
    formulas = table.pop("formula")
    return table.join(scores.add_prefix("held_out_")).assign(formula=formulas)


def _scores(model: Model, front: Front, frame: Frame, y: np.ndarray) -> list[dict[str, Any]]:
    truth = y == model.classes[front.positive] if model.classes else y
    rows = []
    for candidate in front.candidates:
        output = Formula(candidate.expression).evaluate(frame)
        undefined = int((~np.isfinite(output)).sum())
        rows.append(held_out_scores(candidate, output, truth) | {"undefined_rows": undefined})
    return rows


def print_summary(model: Model, front: pd.DataFrame, job: Job) -> None:
    frame = as_frame(job.training[0])
    expressions = [each.expression for part in model.fronts for each in part.candidates]
    chosen = front.index[front["chosen"]].tolist()
    spaced = np.linspace(0, len(front) - 1, _MOST_ROWS).round().astype(int).tolist()
    shown = chosen if len(model.fronts) > 1 else sorted({*chosen, *spaced})
    texts = {row: _rounded(expressions[row], frame) for row in shown}
    prefix, rows = ("", "training") if job.held_out is None else ("held_out_", "held-out")
    some = f"; {len(shown)} of the {len(front)} in front.csv" * (len(shown) < len(front))
    print(f"\nFormulas, scored on the {rows} rows{some}:")
    _print_table(front.loc[shown], texts, list(model.fronts[0].best.scores), prefix)
    print("\n* Chosen, on the training rows alone:")
    for line in _rule(model, [texts[row] for row in chosen]):
        print(f"  {visible(line)}")
    for meaning in meanings(expressions[row] for row in shown):
        print(meaning)
    if job.held_out is not None:
        _print_held_out(model, job.held_out)
    print(flush=True)


def _rounded(expression: Expression, frame: Frame) -> str:
    return to_text(expression, enough_digits(expression, frame))


def _print_table(
    front: pd.DataFrame, texts: dict[int, str], scores: list[str], prefix: str
) -> None:
    labels = ["class"] if "class" in front else []
    table = Table(box=None, pad_edge=False)
    for heading in ["", "row", *labels, "size", *(_HEADINGS.get(each, each) for each in scores)]:
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("formula", no_wrap=True)
    for row, record in zip(front.index, front.to_dict("records"), strict=True):
        cells = ["*" * record["chosen"], row, *(record[each] for each in labels), record["size"]]
        cells += [_shown(each, record[prefix + each]) for each in scores]
        text = texts[row]
        cells.append(text if len(text) <= _FORMULA_WIDTH else text[: _FORMULA_WIDTH - 4] + " ...")
        style = "bold" if record["chosen"] else None
        table.add_row(*(Text(visible(str(cell))) for cell in cells), style=style)
    Console(width=1000).print(table)  # a narrow terminal may wrap it, but no score is cut


def _shown(score: str, value: float) -> str:
    if score in ("rmse", "mae"):  # in the target's units, which may be of any size
        return format(value, ".0f" if 1e3 <= value < 1e9 else ".4g")
    return format(value, ".3f" if value > -1e3 else ".3g")


def _rule(model: Model, texts: list[str]) -> list[str]:
    target, front = column_text(model.target), model.fronts[0]
    if model.task == "regression":
        return [f"{target} = {texts[0]}"]
    if len(texts) > 1:
        lines = [f"{label!r}: {text}" for label, text in zip(model.classes, texts, strict=True)]
        return [*lines, "Each score is calibrated, and the most probable class wins."]
    positive, negative = model.classes[front.positive], model.classes[1 - front.positive]
    threshold = number_text(front.best.threshold)
    rule = f"{target} is {positive!r} if score >= {threshold}, else {negative!r}"
    return [f"score = {texts[0]}", rule]


def _print_held_out(model: Model, held_out: Rows) -> None:
    predictor, y = Predictor(model), held_out[1].to_numpy()
    outputs, undefined = predictor.outputs(as_frame(held_out[0]))
    if len(model.fronts) > 1:
        right = np.array(model.classes, object)[predictor.class_indices(outputs)] == y
        right[undefined] = False
        print(f"It gives the right class on {right.mean():.1%} of the held-out rows.")
    if len(undefined):
        counted = "count as wrong" if model.classes else "are not in its scores"
        print(f"It is undefined on {len(undefined):,} held-out row(s), which {counted}.")
