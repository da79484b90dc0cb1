"""`run_study`: do the runs that a folder still lacks."""

from collections.abc import Callable
from contextlib import closing
from os import PathLike
from pathlib import Path

from semgp.files import claiming
from semgp.jit.threads import thread_count
from semgp.studies.description import manifest_of
from semgp.studies.first_studies import adopted_records
from semgp.studies.folder import (
    earlier_manifest,
    has_measures,
    recording,
    write_manifest,
    write_runs,
)
from semgp.studies.journal import read_journal
from semgp.studies.records import Record, blank_record, name_of
from semgp.studies.results import Results, load_results
from semgp.studies.study import Study, Task
from semgp.studies.workers import on_cluster, on_cores


def run_study(
    study: Study | str | PathLike[str],
    out: str | PathLike[str],
    *,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Run a study or a study file into the folder `out`. Runs that it holds already are not redone.

    Runs go to `n_jobs` processes, or to the Dask cluster at `scheduler`. A failed run is recorded
    in `Results.failures`, and tried again on resuming. `on_progress` gets (done, total).
    """
    study = study if isinstance(study, Study) else Study.load(study)
    folder, workers, tasks = Path(out), thread_count(n_jobs), study.tasks
    report, manifest = on_progress or (lambda done, total: None), manifest_of(study)
    keys = {tuple(each[:3]): each[3] for each in manifest["keys"]}

    def label(task: Task) -> Record:
        record = blank_record(study, task)
        return record | {"key": keys[record["problem"], record["setting"], record["method"]]}

    with claiming(folder):
        earlier, stored = earlier_manifest(folder), read_journal(folder)
        labels, waiting = {task: label(task) for task in tasks}, []
        with recording(folder) as add:
            stored += map(add, adopted_records(earlier, manifest, stored))
            write_manifest(folder, manifest, earlier)
            usable = [x for x in stored if "error" not in x and has_measures(x, manifest)]
            by_key = {(each.get("key"), each["seed"]): each for each in usable}
            named = {(each.get("key"), *name_of(each)) for each in usable}
            for task, own in labels.items():
                if (own["key"], task.seed) not in by_key:
                    waiting.append(task)
                elif (own["key"], *name_of(own)) not in named:  # the same run, by another name
                    add(by_key[own["key"], task.seed] | own)
        results = load_results(folder)
        write_runs(folder, manifest, results.records, results.earlier_records)
        report(len(tasks) - len(waiting), len(tasks))
        if not waiting:
            return results
        runs = (
            on_cluster(study, waiting, scheduler)
            if scheduler
            else on_cores(study, waiting, workers)
        )
        measures = {"measures": {name: each["key"] for name, each in manifest["measures"].items()}}
        with recording(folder, manifest) as add, closing(runs):
            for count, (task, record) in enumerate(runs, len(tasks) - len(waiting) + 1):
                add(record | labels[task] | measures)
                report(count, len(tasks))
        results = load_results(folder)
        write_runs(folder, manifest, results.records, results.earlier_records)
        return results
