"""What `semgp fit` prints: the front with held-out scores, and the chosen formula."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from semgp.data import Frame, as_frame
from semgp.data.rows import Rows
from semgp.expressions.expression import Expression
from semgp.expressions.printing import for_display, meanings, number_text, outline
from semgp.expressions.syntax import column_text, visible
from semgp.model.intervals import CAVEAT, parameter_columns, parametric_of
from semgp.model.metrics import enough_digits, with_error
from semgp.model.model import Front, Model
from semgp.model.scoring import Trial, held_out_outcome

_MOST_ROWS, _FORMULA_WIDTH, _MOST_CONSTANTS, _MOST_ENTRIES = 20, 60, 8, 60
_HEADINGS = {"rmse": "RMSE", "mae": "MAE", "r2": "R2", "auc": "AUC"}


def print_summary(
    model: Model, front: pd.DataFrame, training: Rows, trials: Sequence[Trial]
) -> None:
    frame, names = as_frame(training.X), list(model.fronts[0].best.scores)
    is_held_out = bool(trials) and trials[0].model is model
    expressions = [each.expression for part in model.fronts for each in part.candidates]
    chosen = front.index[front["chosen"]].tolist()
    spaced = np.linspace(0, len(front) - 1, _MOST_ROWS).round().astype(int).tolist()
    shown = chosen if len(model.fronts) > 1 else sorted({*chosen, *spaced, *model.fronts[0].starts})
    texts = {row: _rounded(expressions[row], frame) for row in shown}
    prefix, rows = ("held_out_", "held-out") if is_held_out else ("", "training")
    some = f"; {len(shown)} of the {len(front)} in front.csv" * (len(shown) < len(front))
    print(f"\nFormulas, scored on the {rows} rows{some}:")
    _print_table(front.loc[shown], texts, names, prefix)
    if "start" in front:
        print("\ns Your starting formula, with its constants refitted.", end="")
    print("\n* Chosen, on the training rows alone:")
    for line in _rule(model, [texts[row] for row in chosen]):
        print(f"  {visible(line)}")
    for each in model.fronts:
        _print_constants(each, model, frame)
    _print_remarks(model, frame)
    rivals = [rival for each in model.fronts for rival in each.rivals]
    for meaning in meanings([*(expressions[row] for row in shown), *rivals]):
        print(meaning)
    if trials and not is_held_out:
        print("\nCross-validated, with the whole search repeated in each fold:")
        for record in front.loc[chosen].to_dict("records"):
            label = f"{record['class']!r}: " if "class" in record else ""
            scores = (f"{_HEADINGS.get(n, n)} {_shown(n, record[f'held_out_{n}'])}" for n in names)
            print(visible(f"  {label}{', '.join(scores)}"))
    if trials:
        _print_held_out(model, trials)
    print(flush=True)


def _rounded(expression: Expression, frame: Frame) -> str:
    """The contents of its tables are listed apart."""
    return outline(for_display(expression, enough_digits(expression, frame)))


def _print_table(
    front: pd.DataFrame, texts: dict[int, str], scores: list[str], prefix: str
) -> None:
    labels = ["class"] if "class" in front else []
    table = Table(box=None, pad_edge=False)
    for heading in ["", "row", *labels, "size", *(_HEADINGS.get(each, each) for each in scores)]:
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("formula", no_wrap=True)
    for row, record in zip(front.index, front.to_dict("records"), strict=True):
        cells = [
            "*" * record["chosen"] + "s" * record.get("start", 0),
            row,
            *(record[each] for each in labels),
            record["size"],
        ]
        cells += [_shown(each, record[prefix + each]) for each in scores]
        text = texts[row]
        cells.append(text if len(text) <= _FORMULA_WIDTH else text[: _FORMULA_WIDTH - 4] + " ...")
        style = "bold" if record["chosen"] else None
        table.add_row(*(Text(visible(str(cell))) for cell in cells), style=style)
    console = Console(width=1000)  # a narrow terminal may wrap it, but no score is cut
    with console.capture() as captured:  # or rich would end the process at a closed pipe
        console.print(table)
    print(captured.get(), end="")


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


def _print_constants(front: Front, model: Model, frame: Frame) -> None:
    """A long formula's constants are left to the report, but never its tables."""
    formula, columns = parametric_of(front, model), parameter_columns(front, model)
    for name, function in formula.functions.items():
        print(visible(f"  where {name} = {_rounded(function, frame)}"))
    is_short = len(formula.scalars) <= _MOST_CONSTANTS and not model.classes
    first = 0 if model.template or is_short else len(formula.scalars)
    rows = list(
        zip(
            *(columns[key][first:] for key in ("name", "value", "std_error", "status")), strict=True
        )
    )
    if all(status == "rounded" for *_, status in rows):
        return
    label = (
        f" for {model.classes[front.positive]!r}" * (len(model.fronts) > 1) if model.classes else ""
    )
    print(
        visible(f"Its tables{label}" if first else f"As {outline(formula.form)}")
        + ", with standard errors:"
    )
    width = max(len(visible(name)) for name, *_ in rows)
    for name, value, error, status in rows[:_MOST_ENTRIES]:
        after = f" ({status})" if status != "fitted" else f" +/- {error:.2g}" if error >= 0 else ""
        print(f"  {visible(name):{width}} = {with_error(value, error)}{after}")
    if len(rows) > _MOST_ENTRIES:
        print(f"  and {len(rows) - _MOST_ENTRIES:,} more, which the report lists")
    print(CAVEAT)


def _print_remarks(model: Model, frame: Frame) -> None:
    for front in model.fronts:
        label = f"For {model.classes[front.positive]!r}: " if len(model.fronts) > 1 else ""
        for remark in front.remarks:
            print(visible(label + remark))
        if front.rivals:
            print(visible(f"{label}Close rivals:"))
        for rival in front.rivals:
            print(f"  {visible(_rounded(rival, frame))}")


def _print_held_out(model: Model, trials: Sequence[Trial]) -> None:
    outcome = held_out_outcome(trials)
    if len(model.fronts) > 1:
        right = np.average(outcome.predicted == outcome.truth, weights=outcome.weights)
        print(f"It gives the right class on {right:.1%} of the held-out rows.")
    if undefined := (~outcome.defined).sum():
        counted = "wrong" if model.classes else "the worst of misses"
        print(f"It is undefined on {undefined:,} held-out row(s), which count as {counted}.")
