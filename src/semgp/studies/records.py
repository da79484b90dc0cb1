"""One run, from its task to the record that is kept of it."""

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from semgp.engine.evolution import COUNTERS
from semgp.errors import SemgpError
from semgp.fitting.result import Result
from semgp.fitting.running import run
from semgp.studies.measures import FROM_RESULT, NAMES
from semgp.studies.study import Study, Task

Record = dict[str, Any]

_CURVE_POINTS = 26
_LONGEST_FORMULA = 10_000  # nodes; a longer one would not fit in a cell of a spreadsheet


def name_of(record: Record) -> tuple[Any, ...]:
    return tuple(record[name] for name in NAMES)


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
        own = {
            name: _measured(name, each.function, result)
            for name, each in study.own_measures.items()
        }
    except Exception as error:
        kind = "" if isinstance(error, SemgpError) else f"{type(error).__name__}: "
        return failed_record(study, task, f"{kind}{error}")
    if result.interrupted:  # Half a run must not pass for a whole one.
        raise KeyboardInterrupt
    record = blank_record(study, task) | {name: getattr(result, name) for name in FROM_RESULT}
    return (
        record
        | own
        | {
            "population_size": result.method.population_size,
            "generations": result.method.generations,
            "generations_run": result.generations,
            "size": result.best.size,
            "formula": str(result.best) if result.best.size <= _LONGEST_FORMULA else None,
            "test_points": None if result.test_points is None else result.test_points.tolist(),
            "curves": _curves(result),
        }
    )


def _measured(name: str, function: Any, result: Result) -> float | None:
    """None if it does not apply to this run."""
    try:
        value = function(result)
        return None if value is None or value != value else float(value)
    except Exception as error:
        raise SemgpError(f"measure {name!r} failed: {type(error).__name__}: {error}") from error


def warm_up(study: Study, tasks: list[Task]) -> None:
    """Compile what these runs need, so that workers find it in the disk cache."""
    for task in tasks:
        arm = study.arms[task.arm]
        # The run itself will record any failure.
        with suppress(Exception):
            small = {"generations": 1, "population_size": 16, "on_generation": None}
            settings: dict[str, Any] = arm.settings | small
            run(arm.base, study.problems[task.problem], task.seed, **settings)


def _curves(result: Result) -> dict[str, list[float]]:
    """The history at evenly spaced generations, and at the last."""
    numeric = {
        k: v for k, v in result.columns.items() if all(isinstance(x, Real | np.bool_) for x in v)
    }
    history = {name: np.array(values, float) for name, values in numeric.items()}
    if "mean_size" not in history:  # auto has no single population to follow
        return {}
    with np.errstate(invalid="ignore"):
        trials = 1 + _steps(history["extra_trials"]) / _steps(history["crossovers"])
    curves = {name: history[name] for name in history if name not in ("generation", *COUNTERS)}
    curves |= {"nodes_evaluated": _steps(history["nodes_evaluated"]), "mean_trials": trials}
    planned = max(result.method.generations, result.generations)
    stride = max(1, -(-planned // (_CURVE_POINTS - 1)))
    kept = (history["generation"] % stride == 0) | (history["generation"] == result.generations)
    rounded = {
        name: [float(f"{each:.4g}") for each in curve[kept]] for name, curve in curves.items()
    }
    return {"generation": history["generation"][kept].astype(int).tolist(), **rounded}


def _steps(totals: np.ndarray) -> np.ndarray:
    return np.diff(totals, prepend=0)
