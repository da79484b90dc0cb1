"""One run, from its task to the record that is kept of it."""

from contextlib import suppress
from typing import Any

import numpy as np

from semgp.errors import SemgpError
from semgp.fitting.running import Result, run
from semgp.studies.study import Study, Task

Record = dict[str, Any]

KEY = ("problem", "setting", "method", "seed")
_FROM_RESULT = (
    "solved",
    "best_loss",
    "paper_hypervolume",
    "holdout_area",
    "nodes_evaluated",
    "evaluations",
    "mean_trials",
    "unchecked_share",
    "seconds",
)
COLUMNS = (
    *KEY,
    "population_size",
    "generations",
    "generations_run",
    *_FROM_RESULT,
    "size",
    "formula",
    "error",
)
_CURVE_POINTS = 26


def blank_record(study: Study, task: Task) -> Record:
    problem, arm = study.problems[task.problem], study.arms[task.arm]
    name = problem if isinstance(problem, str) else problem.name
    return {"problem": name, "setting": arm.setting, "method": arm.name, "seed": task.seed}


def failed_record(study: Study, task: Task, cause: str) -> Record:
    return blank_record(study, task) | {"error": " ".join(cause.split())}


def execute(study: Study, task: Task) -> Record:
    arm = study.arms[task.arm]
    try:
        result = run(arm.base, study.problems[task.problem], task.seed, **arm.settings)
    except Exception as error:
        kind = "" if isinstance(error, SemgpError) else f"{type(error).__name__}: "
        return failed_record(study, task, f"{kind}{error}")
    if result.interrupted:  # Half a run must not pass for a whole one.
        raise KeyboardInterrupt
    record = blank_record(study, task) | {name: getattr(result, name) for name in _FROM_RESULT}
    return record | {
        "population_size": result.method.population_size,
        "generations": result.method.generations,
        "generations_run": result.generations,
        "size": result.best.size,
        "formula": str(result.best),
        "test_points": None if result.test_points is None else result.test_points.tolist(),
        "curves": _curves(result),
    }


def warm_up(study: Study, tasks: list[Task]) -> None:
    """Compile what these runs need, so that workers find it in the disk cache."""
    for task in tasks:
        arm = study.arms[task.arm]
        # The run itself will record any failure.
        with suppress(Exception):
            settings: dict[str, Any] = arm.settings | {"generations": 1, "population_size": 16}
            run(arm.base, study.problems[task.problem], task.seed, **settings)


def _curves(result: Result) -> dict[str, list[float]]:
    """The history at evenly spaced generations, the same ones for every run of a method."""
    history = {name: np.array(values, float) for name, values in result.columns.items()}
    if "mean_size" not in history:  # auto has no single population to follow
        return {}
    with np.errstate(invalid="ignore"):
        trials = 1 + _steps(history["extra_trials"]) / _steps(history["crossovers"])
    curves = {name: history[name] for name in ("best_loss", "mean_size", "semantic_diversity")}
    curves |= {"nodes_evaluated": _steps(history["nodes_evaluated"]), "mean_trials": trials}
    planned = max(result.method.generations, result.generations)
    stride = max(1, -(-planned // (_CURVE_POINTS - 1)))
    kept = (history["generation"] % stride == 0) | (history["generation"] == planned)
    rounded = {
        name: [float(f"{each:.4g}") for each in curve[kept]] for name, curve in curves.items()
    }
    return {"generation": history["generation"][kept].astype(int).tolist(), **rounded}


def _steps(totals: np.ndarray) -> np.ndarray:
    return np.diff(totals, prepend=0)
