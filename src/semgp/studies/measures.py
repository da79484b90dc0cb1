"""What a study measures of each run."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from semgp.errors import SemgpError, unknown


class Measure(NamedTuple):
    title: str
    higher_is_better: bool = False
    # "rate": true or false. "area": from 0 to 1. "count": never negative. "loss": of any size.
    # "skewed": a loss whose mean one wild run would decide, so that its median is shown.
    kind: str = "loss"
    function: Callable[[Any], float] | None = None  # of a Result, for a user's own


MEASURES = {
    "solved": Measure("Success rate", True, "rate"),
    "paper_hypervolume": Measure("Hypervolume, chosen on test rows", True, "area"),
    "holdout_area": Measure("Held-out area", True, "area"),
    "test_loss": Measure("Held-out loss", False, "skewed"),
    "best_loss": Measure("Best training loss"),
    "size": Measure("Size of the best program", False, "count"),
    "nodes_evaluated": Measure("Nodes evaluated", False, "count"),
}
NAMES = "problem", "setting", "method", "seed"
FROM_RESULT = (
    *("solved", "best_loss", "test_loss", "paper_hypervolume", "holdout_area", "nodes_evaluated"),
    *("evaluations", "mean_trials", "unchecked_share", "failed_redraws", "seconds"),
)
COLUMNS = (
    *NAMES,
    "population_size",
    "generations",
    "generations_run",
    *FROM_RESULT,
    "size",
    "formula",
    "error",
)
RESERVED = *COLUMNS, "key", "measures", "checksum", "curves", "test_points"
_KEYS = "name", "function", "higher_is_better"


def read_measures(given: Any) -> dict[str, Measure]:
    """From a dict of functions by name, or a list of functions or of tables of `_KEYS`."""
    if isinstance(given, Mapping):
        given = [{"name": name, "function": function} for name, function in given.items()]
    if not isinstance(given, list | tuple):
        raise SemgpError(f"measures must be a list of functions, not {given!r}")
    measures = {}
    for each in given:
        table = each if isinstance(each, Mapping) else {"function": each}
        for key in table.keys() - set(_KEYS):
            raise unknown("key of a measure:", key, _KEYS)
        if not callable(function := table.get("function")):
            raise SemgpError(
                f"a measure is a function of a run's result, and {function or table!r} is none"
            )
        name = str(table.get("name", getattr(function, "__name__", "measure")))
        if name in measures or not name.isidentifier():
            raise SemgpError(f"each measure needs a plain name of its own, unlike {name!r}")
        is_higher_better = table.get(
            "higher_is_better", getattr(function, "higher_is_better", False)
        )
        measures[name] = Measure(
            name.replace("_", " ").capitalize(), bool(is_higher_better), function=function
        )
    return measures
