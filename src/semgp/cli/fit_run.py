"""The search of `semgp fit`, and the files it leaves."""

import warnings
from dataclasses import replace
from typing import Any

from semgp.cli.fit_data import Job
from semgp.cli.fit_folder import Folder
from semgp.cli.fit_summary import print_summary, scored_front
from semgp.cli.messages import say
from semgp.cli.progress import show_progress
from semgp.errors import SemgpError
from semgp.estimators import SymbolicClassifier, SymbolicRegressor
from semgp.estimators.base import SymbolicEstimator
from semgp.export.spreadsheet_text import safe_formula, safe_label
from semgp.files import replacing
from semgp.fitting.checkpoints import UnusableCheckpoint
from semgp.model.file import save_model


def build_estimator(task: str, settings: dict[str, Any]) -> SymbolicEstimator:
    estimator = SymbolicRegressor() if task == "regression" else SymbolicClassifier()
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() - estimator.get_params():
        option = "a --unit for the target" if name == "target_unit" else f"--{name}"
        raise SemgpError(f"{option} does not apply to {task}")
    return estimator.set_params(**given)


def run_fit(
    estimator: SymbolicEstimator, job: Job, folder: Folder, command: str, overwrite: bool
) -> bool:
    """Returns whether the search was interrupted."""
    was_begun = folder.checkpoint.exists()
    try:
        _search(estimator, job)
    except UnusableCheckpoint:
        if not overwrite:
            raise
        folder.checkpoint.unlink()
        _search(estimator, job)
    else:
        if was_begun:
            say(f"Resumed from {folder.checkpoint}")
    # With the ignored columns too, so that a file with no header can be matched by position.
    model = replace(estimator.model_, columns=job.columns)
    save_model(model, folder.model)
    # The count of gaps differs from the whole table's, but says nothing new.
    more = [note for note in estimator.notes_ if note not in job.notes and "left out" in note]
    for note in more:
        say(f"  in the training rows, {note}")
    front = scored_front(model, job.held_out)
    safe = front.assign(formula=front["formula"].map(safe_formula))
    if "class" in front:
        safe["class"] = front["class"].map(safe_label)
    with replacing(folder.front) as file:
        file.write(safe.to_csv(index_label="row", lineterminator="\n").encode())
    print_summary(model, front, job)

    from semgp.report import write_report

    notes = job.notes + more
    write_report(folder.report, model, job.training, job.held_out, command=command, notes=notes)
    say(f"Saved {folder.model}, {folder.front.name} and {folder.report.name}")
    if estimator.interrupted_:
        say("Interrupted: this is the best so far. The same command goes on from here")
    return estimator.interrupted_


def _search(estimator: SymbolicEstimator, job: Job) -> None:
    with show_progress("Searching") as on_progress, warnings.catch_warnings():
        # Its notes and its interruption are told in the command's own words.
        warnings.filterwarnings("ignore", category=UserWarning, module=__name__)
        estimator.fit(*job.training, on_progress=on_progress)
