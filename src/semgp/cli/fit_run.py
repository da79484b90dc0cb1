"""The searches of `semgp fit`, and the files they leave."""

import hashlib
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semgp.cli.fit_folder import FRONT, MODEL, REPORT, Folder
from semgp.cli.fit_summary import print_summary
from semgp.cli.terminal import say, show_progress
from semgp.cluster import Unavailable
from semgp.data.plan import Plan
from semgp.data.rows import Rows
from semgp.errors import SemgpError
from semgp.estimators import SymbolicClassifier, SymbolicRegressor
from semgp.estimators.base import SymbolicEstimator
from semgp.export.spreadsheet_text import safe_formula, safe_label
from semgp.files import replacing
from semgp.fitting.checkpoints import UnusableCheckpoint
from semgp.model.file import load_model, save_model
from semgp.model.model import Model
from semgp.model.scoring import Trial, scored_front


def build_estimator(task: str, settings: dict[str, Any]) -> SymbolicEstimator:
    estimator = SymbolicRegressor() if task == "regression" else SymbolicClassifier()
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() - estimator.get_params():
        option = "a --unit for the target" if name == "target_unit" else f"--{name}"
        raise SemgpError(f"{option} does not apply to {task}")
    return estimator.set_params(**given)


def run_fit(
    estimator: SymbolicEstimator,
    plan: Plan,
    columns: tuple[str, ...],
    folder: Folder,
    command: str,
    overwrite: bool,
) -> bool:
    """Returns whether a search was interrupted."""
    split, training = plan.split, plan.training
    searches = _Searches(
        estimator, folder, overwrite, plan.exposure, 1 + split.is_cross_validated * len(split.folds)
    )
    # With the ignored columns too, so that a file with no header can be matched by position.
    model = replace(searches.fit(training, "Searching"), columns=columns)
    # The count of gaps differs from the whole table's, but says nothing new.
    more = [n for n in getattr(estimator, "notes_", ()) if n not in plan.notes and "left out" in n]
    for note in more:
        say(f"  in the training rows, {note}")
    if split.is_cross_validated:
        trials = searches.cross_validate(model, plan)
    else:
        trials = [Trial(model, training, plan.rows.take(fold.held_out)) for fold in split.folds]
    front = scored_front(model, trials)

    from semgp.report import write_report

    with folder.saving() as draft:
        save_model(model, draft / MODEL)
        _write_front(front, draft / FRONT)
        write_report(
            draft / REPORT,
            model,
            training,
            trials[0].held_out if trials and not split.is_cross_validated else None,
            folds=trials if split.is_cross_validated else (),
            command=command,
            notes=[*plan.notes, *more, *([split.summary, *split.reasons] if trials else ())],
        )
    if not searches.was_interrupted:
        searches.forget()
    with suppress(BrokenPipeError):
        print_summary(model, front, training, trials)
    say(f"Saved {folder.path / MODEL}, {FRONT} and {REPORT}")
    if searches.was_interrupted:
        say("Interrupted: this is the best so far. The same command goes on from here")
    return searches.was_interrupted


class _Searches:
    """Searches that share one time limit and one checkpoint, and resume where they stopped."""

    def __init__(
        self,
        estimator: SymbolicEstimator,
        folder: Folder,
        overwrite: bool,
        exposure: str | None,
        count: int,
    ) -> None:
        self._estimator, self._folder, self._overwrite = estimator, folder, overwrite
        self.was_interrupted, self._exposure = False, exposure
        if (seconds := estimator.get_params()["max_time"]) and seconds > 0:
            estimator.set_params(max_time=seconds / count)

    def fit(self, rows: Rows, doing: str) -> Model:
        checkpoint = self._folder.checkpoint
        finished = self._file_for(rows)
        with suppress(FileNotFoundError, SemgpError):  # if it is damaged, search again
            model = load_model(finished)
            say(f"Resumed from {finished}")
            return model
        was_begun = checkpoint.exists()
        try:
            self._search(rows, doing)
        except UnusableCheckpoint:
            if not self._overwrite:
                raise
            checkpoint.unlink()
            self._search(rows, doing)
        else:
            if was_begun:
                say(f"Resumed from {checkpoint}")
        self.was_interrupted = self._estimator.interrupted_
        if not self.was_interrupted:
            finished.parent.mkdir(exist_ok=True)
            save_model(self._estimator.model_, finished)
        return self._estimator.model_

    def cross_validate(self, model: Model, plan: Plan) -> list[Trial]:
        """No trials unless every fold is done, since the others alone might flatter."""
        trials, folds = [], plan.split.folds
        if len(model.classes) == 2:  # in a fold, the other class may be the rarer
            self._estimator.set_params(positive=model.classes[model.fronts[0].positive])
        try:
            for number, fold in enumerate(folds, 1):
                if not self.was_interrupted:
                    training, held_out = map(plan.rows.take, fold)
                    fitted = self._fit_fold(training, f"Fold {number} of {len(folds)}")
                    trials.append(Trial(fitted, training, held_out))
        except KeyboardInterrupt:
            self.was_interrupted = True
        except UnusableCheckpoint:
            raise
        except SemgpError as error:
            say(f"warning: there is no held-out score, as a fold cannot be fitted: {error}")
            return []
        return [] if self.was_interrupted else trials

    def _fit_fold(self, rows: Rows, doing: str) -> Model:
        """The model is fitted by now, and a cluster that has gone since must not cost its score."""
        try:
            return self.fit(rows, doing)
        except Unavailable as error:
            say(f"warning: {error}. The remaining folds are fitted on this machine")
            self._estimator.set_params(scheduler=None)
            return self.fit(rows, doing)

    def forget(self) -> None:
        for file in self._folder.finished.glob("search-*.json"):
            file.unlink()
        with suppress(OSError):
            self._folder.finished.rmdir()

    def _search(self, rows: Rows, doing: str) -> None:
        arguments = {name: each for name, each in rows._asdict().items() if each is not None}
        arguments |= {"exposure": self._exposure} if self._exposure else {}
        with show_progress(doing) as on_progress, warnings.catch_warnings():
            # Its notes and its interruption are told in the command's own words.
            warnings.filterwarnings("ignore", category=UserWarning, module=__name__)
            self._estimator.fit(**arguments, on_progress=on_progress)

    def _file_for(self, rows: Rows) -> Path:
        """Named after all that decides the result."""
        settings = self._estimator.get_params() | {"n_jobs": None, "checkpoint": None}
        del settings["scheduler"]  # unlike None, this keeps the names that earlier versions gave
        given = [settings, list(rows.X), rows.y.name, self._exposure]
        digest = hashlib.sha256(repr(given).encode())
        for part in rows:
            cells = pd.DataFrame([0] if part is None else part)
            digest.update(np.asarray(pd.util.hash_pandas_object(cells, index=False)).tobytes())
        return self._folder.finished / f"search-{digest.hexdigest()[:16]}.json"


def _write_front(front: pd.DataFrame, path: Path) -> None:
    safe = front.assign(formula=front["formula"].map(safe_formula))
    if "class" in front:
        safe["class"] = front["class"].map(safe_label)
    with replacing(path) as file:
        file.write(safe.to_csv(index_label="row", lineterminator="\n").encode())
