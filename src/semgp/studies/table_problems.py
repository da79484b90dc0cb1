"""A problem that a study names by its file and its target."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from semgp.data.cells import level_text
from semgp.data.features import choose_features
from semgp.data.frame import as_frame
from semgp.data.targets import TASKS, guess_task, target_values
from semgp.errors import SemgpError, unknown
from semgp.problems.table import ClassificationProblem, RegressionProblem, TableProblem
from semgp.tables.layout import Layout
from semgp.tables.reading import TableFile

_LAYOUT = "encoding", "separator", "decimal", "day_first", "header_line", "sheet"
_OF_REGRESSION = "loss", "scaled", "solved_below"
_KEYS = (
    "file",
    "target",
    "name",
    "task",
    "positive",
    "held_out",
    "ignore",
    "text",
    "functions",
    *_OF_REGRESSION,
    *_LAYOUT,
)
_HELD_OUT = 0.25


def table_problem(entry: Mapping[str, Any], folder: Path = Path()) -> TableProblem:
    """`held_out` is the share of the rows to test on, or another file."""
    for key in entry.keys() - set(_KEYS):
        raise unknown("key of a problem:", key, _KEYS)
    if not all(isinstance(entry.get(key), str | Path) for key in ("file", "target")):
        raise SemgpError(f"a problem given as a table needs a file and a target: {dict(entry)!r}")
    X, y = _read(folder / entry["file"], entry)
    task = entry.get("task") or guess_task(y, entry.get("positive"))
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    held_out = entry.get("held_out", _HELD_OUT) or None
    targets = _numbers if task == "regression" else _classes(y, entry.get("positive"))
    if isinstance(held_out, str | Path):
        test_X, test_y = _read(folder / held_out, entry)
        held_out = test_X, targets(test_y)
    given = {key: entry[key] for key in ("functions", *_OF_REGRESSION) if key in entry}
    for key in given.keys() & _OF_REGRESSION if task != "regression" else ():
        raise SemgpError(f"{key} applies to regression, and {entry['file']} is a {task}")
    kind = RegressionProblem if task == "regression" else ClassificationProblem
    name, features = (
        str(entry.get("name", Path(entry["file"]).stem)),
        choose_features(as_frame(X)).features,
    )
    return kind(X, targets(y), name=name, columns=features, held_out=held_out, **given)


def _read(path: Path, entry: Mapping[str, Any]) -> tuple[Any, Any]:
    """Without the rows that have no target."""
    try:
        file = TableFile(path, Layout(**{key: entry[key] for key in _LAYOUT if key in entry}))
    except OSError as error:
        raise SemgpError(f"cannot read {path}: {error.strerror}") from None
    target = file.find(entry["target"], "target column")
    table = file.read(entry.get("ignore", ()), entry.get("text", ())).dropna(subset=target)
    return table.drop(columns=target), table[target]


def _numbers(y: Any) -> Any:
    return target_values(y, "regression").to_numpy()


def _classes(y: Any, positive: Any) -> Any:
    counts = y.astype(object).map(level_text).value_counts()
    if positive is None and len(counts) > 2:
        raise SemgpError(f"{y.name!r} has {len(counts)} classes; name the one to find as positive")
    label = counts.index[-1] if positive is None else level_text(positive)
    if label not in counts:
        raise unknown(f"class of {y.name!r}:", positive, counts.index)
    return lambda labels: (labels.astype(object).map(level_text) == label).to_numpy()
