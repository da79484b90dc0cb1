"""A study: problems x methods x settings x seeds."""

import itertools
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from semgp.checks import check_types, check_whole_number
from semgp.engine.budget import check_max_time
from semgp.engine.method import Method
from semgp.errors import SemgpError, unknown
from semgp.methods.catalogue import get_method
from semgp.problems.catalogue import get_problem
from semgp.studies.including import with_users_objects
from semgp.studies.measures import MEASURES, RESERVED, Measure, read_measures
from semgp.studies.table_problems import table_problem

PAPERS = ("2013", "2019")
SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("papers").glob("*.toml"))}
_RUN_SETTINGS = ("max_time", "new_split", "on_generation")


class Arm(NamedTuple):
    """One method under one group of settings."""

    name: str
    setting: str
    base: str | Method
    settings: dict[str, Any]

    @property
    def method(self) -> Method:
        own = {key: value for key, value in self.settings.items() if key not in _RUN_SETTINGS}
        return get_method(self.base, **own)


class Task(NamedTuple):
    """One run, as places in `Study.problems` and `Study.arms`."""

    problem: int
    arm: int
    seed: int


@dataclass(frozen=True)
class Study:
    """Every method on every problem under each group of settings, with `runs` seeds from `seed`.

    A problem is a name, a `Problem`, or a mapping with the `file` and the `target` of a table.
    A method is a name, a `Method`, or a mapping of `name`, `base` and settings of its own, which
    win over the study's. The others are compared with `baseline`, by default the first.
    """

    problems: Sequence[Any]
    methods: Sequence[str | Method | Mapping[str, Any]]
    settings: Mapping[str, Any] | Sequence[Mapping[str, Any]] = field(default_factory=dict)
    runs: int = 30
    seed: int = 0
    baseline: str | None = None
    title: str = "Study"
    # Adds that paper's tables and figures to the report.
    paper: str | None = None
    # Functions of a run's `Result`. Lower is better, unless one has `higher_is_better = True`.
    measures: Any = ()

    def __post_init__(self) -> None:
        check_whole_number("runs", self.runs, 1, 1_000_000)
        check_whole_number("seed", self.seed, 0, 2**62)
        for what in ("problems", "methods"):
            listed = getattr(self, what)
            if not isinstance(listed, list | tuple) or not listed:
                raise SemgpError(f"{what} must be a list of at least one, not {listed!r}")
        object.__setattr__(self, "problems", _with_tables_read(self.problems, Path()))
        for name in self.own_measures.keys() & {*MEASURES, *RESERVED}:
            raise SemgpError(f"{name!r} is a column of every study; give your measure another name")
        _check_distinct("problem", self.problem_names)
        _check_distinct("method", self.method_names)
        _check_distinct("group of settings", list(map(_label, self.setting_groups)))
        if self.baseline not in (None, *self.method_names):
            raise unknown("baseline", self.baseline, self.method_names)
        if self.paper not in (None, *PAPERS):
            raise unknown("paper", self.paper, PAPERS)
        for arm in self.arms:
            check_max_time(arm.settings.get("max_time"))
            if not isinstance(arm.settings.get("new_split", False), bool):
                raise SemgpError("new_split must be true or false")
            check_types(arm.settings, {"a function": ["on_generation"]})
            _ = arm.method
        if any(arm.settings.get("new_split") for arm in self.arms):
            for problem in self.problems:
                get_problem(problem, split=self.seed)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Study":
        """Read a TOML file. If it has an `include`, that Python file is run."""
        try:
            entries = tomllib.loads(Path(path).read_text("utf-8-sig"))
        except OSError as error:
            raise SemgpError(f"cannot read {path}: {error.strerror}") from None
        except ValueError as error:
            raise SemgpError(f"{path} is not valid TOML: {error}") from None
        keys = [*(each.name for each in fields(cls)), "include"]
        for key in entries.keys() - set(keys):
            raise unknown(f"key in {path}:", key, keys)
        for key in {"problems", "methods"} - entries.keys():
            raise SemgpError(f"{path} needs a list of {key}")
        if "include" in entries:
            included = Path(path).parent / str(entries.pop("include"))
            entries = with_users_objects(entries, included)
        if isinstance(entries["problems"], list):
            entries["problems"] = _with_tables_read(entries["problems"], Path(path).parent)
        return cls(**{"title": Path(path).stem, **entries})

    @cached_property
    def own_measures(self) -> dict[str, Measure]:
        return read_measures(self.measures)

    @property
    def problem_names(self) -> list[str]:
        return [get_problem(each).name for each in self.problems]

    @property
    def method_names(self) -> list[str]:
        return [_parts(each)[0] for each in self.methods]

    @property
    def setting_groups(self) -> list[Mapping[str, Any]]:
        groups = self.settings if isinstance(self.settings, list | tuple) else [self.settings]
        if not groups or not all(isinstance(each, Mapping) for each in groups):
            raise SemgpError(f"settings must be a table or a list of tables, not {self.settings!r}")
        return list(groups)  # type: ignore[arg-type]

    @cached_property
    def arms(self) -> list[Arm]:
        return [
            Arm(name, _label(group), base, {**group, **own})
            for group in self.setting_groups
            for name, base, own in map(_parts, self.methods)
        ]

    @property
    def tasks(self) -> list[Task]:
        seeds = range(self.seed, self.seed + self.runs)
        places = range(len(self.problems)), range(len(self.arms))
        return [Task(*each) for each in itertools.product(*places, seeds)]


def _with_tables_read(problems: Sequence[Any], folder: Path) -> list[Any]:
    return [table_problem(each, folder) if isinstance(each, Mapping) else each for each in problems]


def _parts(method: Any) -> tuple[str, str | Method, dict[str, Any]]:
    """Its name, what it is based on, and its own settings."""
    if not isinstance(method, Mapping):
        return get_method(method).name, method, {}
    if not isinstance(method.get("name"), str) or "base" not in method:
        raise SemgpError(f"a method with settings needs a name and a base: {dict(method)!r}")
    own = {key: value for key, value in method.items() if key not in ("name", "base")}
    return method["name"], method["base"], own


def _label(settings: Mapping[str, Any]) -> str:
    shown = (f"{key}={getattr(value, '__name__', value)}" for key, value in settings.items())
    return ", ".join(shown) or "default"


def _check_distinct(what: str, names: list[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise SemgpError(f"more than one {what} is called {name!r}; give each its own name")
