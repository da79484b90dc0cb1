"""What a study found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semgp.errors import unknown
from semgp.problems.imbalanced import TASKS
from semgp.studies import statistics
from semgp.studies.folder import read_journal, read_manifest
from semgp.studies.records import COLUMNS, Record
from semgp.studies.statistics import MEASURES

Cell = tuple[str, str, str]  # problem, setting, method


@dataclass(frozen=True)
class Results:
    manifest: dict[str, Any] = field(repr=False)  # the contents of study.json
    records: list[Record] = field(repr=False)

    @property
    def problems(self) -> list[str]:
        return self.manifest["problems"]

    @property
    def settings(self) -> list[str]:
        return self.manifest["settings"]

    @property
    def methods(self) -> list[str]:
        return self.manifest["methods"]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per run, as in runs.csv."""
        return pd.DataFrame(self.records, columns=list(COLUMNS))

    @property
    def failures(self) -> pd.DataFrame:
        return self.runs[self.runs["error"].notna()]

    @property
    def measures(self) -> list[str]:
        """Those that apply to at least one run."""
        return [name for name in MEASURES if self.runs[name].notna().any()]

    @cached_property
    def cells(self) -> dict[Cell, list[Record]]:
        """The runs that finished, by problem, setting and method, in order of seed."""
        cells: dict[Cell, list[Record]] = {
            cell: [] for cell in product(self.problems, self.settings, self.methods)
        }
        for record in sorted(self.records, key=lambda each: each["seed"]):
            if "error" not in record:
                cells[record["problem"], record["setting"], record["method"]].append(record)
        return {cell: records for cell, records in cells.items() if records}

    def samples(self, measure: str) -> dict[Cell, dict[int, float]]:
        """Each cell's values by seed, for the cells where the measure applies."""
        if measure not in MEASURES:
            raise unknown("measure", measure, MEASURES)
        return {
            cell: {record["seed"]: float(record[measure]) for record in records}
            for cell, records in self.cells.items()
            if records[0][measure] is not None
        }

    def summary(self, measure: str) -> pd.DataFrame:
        """Per problem, setting and method: runs, mean, sd, median and a 95% interval."""
        rows = [
            (*cell, *statistics.summarise(measure, np.array(list(values.values()))))
            for cell, values in self.samples(measure).items()
        ]
        columns = ["problem", "setting", "method", *statistics.Summary._fields]
        return pd.DataFrame(rows, columns=columns)

    def comparisons(self, measure: str, baselines: Mapping[str, str] | None = None) -> pd.DataFrame:
        """Each method against the baseline, or against its own one in `baselines`.

        `p_holm` is corrected over all the rows. `effect` is the chance that a run of the method
        beats one of the baseline, a tie counting half.
        """
        baselines = baselines or dict.fromkeys(self.methods, self.manifest["baseline"])
        samples, rows = self.samples(measure), []
        for (problem, setting, method), values in samples.items():
            baseline = baselines.get(method, method)
            if baseline != method and (problem, setting, baseline) in samples:
                paired = self._shares_splits(problem, setting, method, baseline)
                outcome = statistics.compare(
                    measure, values, samples[problem, setting, baseline], paired
                )
                rows.append((problem, setting, method, baseline, *outcome))
        columns = ["problem", "setting", "method", "baseline", *statistics.Comparison._fields]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(p_holm=statistics.holm(table["p"].to_numpy(float)))

    def ranks(self, measure: str) -> tuple[dict[str, float], float | None]:
        """Each method's mean rank (1 is best) over problems and settings, and Friedman's p."""
        means = self.summary(measure).pivot(
            index=["problem", "setting"], columns="method", values="mean"
        )
        means = means[[method for method in self.methods if method in means]].dropna()
        ranks, p = statistics.friedman(measure, means.to_numpy(float))
        return dict(zip(means.columns, ranks, strict=False)), p

    def curve(self, cell: Cell, name: str) -> pd.Series:
        """By generation, the mean over the runs that were still going."""
        curves = [each["curves"] for each in self.cells.get(cell, []) if each["curves"]]
        generations = [value for curve in curves for value in curve["generation"]]
        values = [value for curve in curves for value in curve[name]]
        return pd.Series(values, generations, float).groupby(level=0).mean()

    def _shares_splits(self, problem: str, setting: str, *methods: str) -> bool:
        arms = self.manifest["definition"]["methods"]
        both = [arm for arm in arms if arm["setting"] == setting and arm["name"] in methods]
        return problem in TASKS and all(arm["settings"].get("new_split") for arm in both)


def load_results(folder: str | PathLike[str]) -> Results:
    """The runs that a study's folder holds so far."""
    return Results(read_manifest(Path(folder)), list(read_journal(Path(folder)).values()))
