"""`run_study`: do the runs that a folder still lacks."""

from collections.abc import Callable
from contextlib import closing
from os import PathLike
from pathlib import Path

from semgp.jit.threads import thread_count
from semgp.studies.folder import claim, key_of, read_journal, read_manifest, recording, write_runs
from semgp.studies.records import blank_record
from semgp.studies.results import Results
from semgp.studies.study import Study
from semgp.studies.workers import on_cluster, on_cores


def run_study(
    study: Study | str | PathLike[str],
    out: str | PathLike[str],
    *,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Run a study or a study file into the folder `out`, or resume it there.

    Runs go to `n_jobs` processes, or to the Dask cluster at `scheduler`. A failed run is recorded
    in `Results.failures`, and tried again on resuming. `on_progress` gets (done, total).
    """
    study = study if isinstance(study, Study) else Study.load(study)
    folder, workers = Path(out), thread_count(n_jobs)
    claim(folder, study)
    tasks = {key_of(blank_record(study, task)): task for task in study.tasks}
    records = {key: each for key, each in read_journal(folder).items() if "error" not in each}
    waiting = [task for key, task in tasks.items() if key not in records]
    report = on_progress or (lambda done, total: None)
    write_runs(folder, (records[key] for key in tasks if key in records))
    report(len(records), len(tasks))
    if waiting:
        runs = (
            on_cluster(study, waiting, scheduler)
            if scheduler
            else on_cores(study, waiting, workers)
        )
        with recording(folder) as add, closing(runs):
            for record in runs:
                add(record)
                records[key_of(record)] = record
                report(len(records), len(tasks))
        write_runs(folder, (records[key] for key in tasks))
    return Results(read_manifest(folder), [records[key] for key in tasks])
