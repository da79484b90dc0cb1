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
from semgp.studies.folder import columns_of, has_measures, read_manifest
from semgp.studies.journal import read_journal
from semgp.studies.measures import COLUMNS, MEASURES, Measure
from semgp.studies.records import Record, name_of

Cell = tuple[str, str, str]  # problem, setting, method
_PER_GENERATION = "nodes_evaluated", "mean_trials"


@dataclass(frozen=True)
class Results:
    manifest: dict[str, Any] = field(repr=False)  # the contents of study.json
    records: list[Record] = field(repr=False)
    # Runs that the folder has, but that are no longer part of its study.
    earlier_records: list[Record] = field(default_factory=list, repr=False)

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
        return pd.DataFrame(self.records, columns=columns_of(self.manifest))

    @cached_property
    def earlier_runs(self) -> pd.DataFrame:
        return pd.DataFrame(self.earlier_records, columns=[*COLUMNS, "key"])

    @cached_property
    def _known(self) -> dict[str, Measure]:
        own = self.manifest["measures"].items()
        return MEASURES | {
            name: Measure(name.replace("_", " ").capitalize(), x["higher_is_better"])
            for name, x in own
        }

    def measure(self, name: str) -> Measure:
        if name not in self._known:
            raise unknown("measure", name, self._known)
        return self._known[name]

    @property
    def failures(self) -> pd.DataFrame:
        return self.runs[self.runs["error"].notna()]

    @property
    def measures(self) -> list[str]:
        """Those that apply to at least one run."""
        return [name for name in self._known if self.runs[name].notna().any()]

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
        self.measure(measure)
        samples = {
            cell: {x["seed"]: float(x[measure]) for x in records if x.get(measure) is not None}
            for cell, records in self.cells.items()
        }
        return {cell: values for cell, values in samples.items() if values}

    def summary(self, measure: str) -> pd.DataFrame:
        """Per problem, setting and method: runs, mean, sd, median and a 95% interval."""
        rows = [
            (*cell, *statistics.summarise(self.measure(measure), np.array(list(values.values()))))
            for cell, values in self.samples(measure).items()
        ]
        columns = ["problem", "setting", "method", *statistics.Summary._fields]
        return pd.DataFrame(rows, columns=columns)

    def comparisons(self, measure: str, baselines: Mapping[str, str] | None = None) -> pd.DataFrame:
        """Each method against the baseline, or against its own one in `baselines`.

        `p_holm` is corrected over all the rows. `effect` is the chance that a run of the method
        beats one of the baseline, on the same split if runs are paired, a tie counting half.
        """
        baselines = baselines or dict.fromkeys(self.methods, self.manifest["baseline"])
        samples, rows = self.samples(measure), []
        for (problem, setting, method), values in samples.items():
            baseline = baselines.get(method, method)
            if baseline != method and (problem, setting, baseline) in samples:
                paired = self._shares_splits(problem, setting, method, baseline)
                outcome = statistics.compare(
                    self.measure(measure), values, samples[problem, setting, baseline], paired
                )
                rows.append((problem, setting, method, baseline, *outcome))
        columns = ["problem", "setting", "method", "baseline", *statistics.Comparison._fields]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(p_holm=statistics.holm(table["p"].to_numpy(float)))

    def problem_ranks(self, measure: str) -> pd.DataFrame:
        """A row for each problem, with each method's rank on it. Settings are averaged over."""
        about, summary = self.measure(measure), self.summary(measure)
        centre = "median" if about.kind == "skewed" else "mean"
        table = summary.pivot(index=["problem", "setting"], columns="method", values=centre)
        table = table[[method for method in self.methods if method in table]].dropna()
        if table.empty:
            return table
        ranks = pd.DataFrame(
            statistics.ranks_of(about, table.to_numpy(float)), table.index, table.columns
        )
        return ranks.groupby("problem").mean().rank(axis=1)

    def ranks(self, measure: str) -> tuple[dict[str, float], float | None]:
        """Each method's mean rank over the problems (1 is best), and Friedman's p."""
        ranks = self.problem_ranks(measure)
        return ranks.mean().dropna().to_dict(), statistics.friedman(ranks.to_numpy(float))

    def curves(self, cell: Cell, name: str) -> pd.DataFrame:
        """A column for each run, by generation. A run that has ended keeps its last value.

        It has none for what is counted in each generation, which is NaN from then on.
        """
        columns = {}
        for record in self.cells.get(cell, []):
            if name in (curves := record["curves"]):
                own = dict(zip(curves["generation"], curves[name], strict=True))
                if record.get(name) is not None and name.endswith("_loss"):
                    own.setdefault(record["generations_run"], record[name])
                columns[record["seed"]] = pd.Series(own, dtype=float)
        table = pd.DataFrame(columns).sort_index()
        return table.ffill(limit_area="inside" if name in _PER_GENERATION else None)

    def _shares_splits(self, problem: str, setting: str, *methods: str) -> bool:
        arms = self.manifest["definition"]["methods"]
        both = [arm for arm in arms if arm["setting"] == setting and arm["name"] in methods]
        is_split = problem in self.manifest.get("with_held_out", TASKS)
        return is_split and all(arm["settings"].get("new_split") for arm in both)


def load_results(folder: str | PathLike[str]) -> Results:
    """The runs that a study's folder holds so far."""
    manifest, stored = read_manifest(Path(folder)), read_journal(Path(folder))
    keys = {tuple(each[:3]): each[3] for each in manifest.get("keys", ())}
    cells = product(manifest["problems"], manifest["settings"], manifest["methods"])
    places, first = (
        {cell: place for place, cell in enumerate(cells)},
        manifest["definition"]["seed"],
    )
    current, others = {}, {}
    for record in stored:
        cell, seed = name_of(record)[:3], record["seed"]
        is_planned = cell in places and 0 <= seed - first < manifest["definition"]["runs"]
        if is_planned and record.get("key") == keys.get(cell) and has_measures(record, manifest):
            current[places[cell], seed] = record
        elif "error" not in record:
            others[*name_of(record), record.get("seconds")] = record
    for record in current.values():  # a run that was taken over under a new key
        others.pop((*name_of(record), record.get("seconds")), None)
    return Results(manifest, [current[place] for place in sorted(current)], list(others.values()))
