"""The folder that a fit writes to. Its results are all of one fit, whatever happens."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from semgp.errors import SemgpError
from semgp.files import claiming, refuse_to_overwrite

MODEL, FRONT, REPORT = _RESULTS = "model.json", "front.csv", "report.html"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint = path, path / "checkpoint.npz"
        # The models of finished searches, which are kept until the results are saved.
        self.finished = path / "checkpoint-folds"
        self._draft, self._ready = path / ".draft", path / ".ready"

    @property
    def is_unfinished(self) -> bool:
        return self.checkpoint.exists() or self.finished.is_dir()

    @contextmanager
    def saving(self) -> Iterator[Path]:
        """A folder to write the results in. They replace the old ones only if all are written."""
        self._draft.mkdir()
        try:
            yield self._draft
            self._draft.rename(self._ready)
        finally:
            self.finish_saving()

    def finish_saving(self) -> None:
        """A kill leaves some of one fit's results in place, and the next fit moves the rest."""
        shutil.rmtree(self._draft, ignore_errors=True)
        waiting = [name for name in _RESULTS if (self._ready / name).exists()]
        # While the new model waits, any old result is another fit's.
        for name in _RESULTS[1:] if MODEL in waiting else waiting[1:]:
            (self.path / name).unlink(missing_ok=True)
        for name in waiting:
            (self._ready / name).replace(self.path / name)
        shutil.rmtree(self._ready, ignore_errors=True)


@contextmanager
def claim_folder(path: Path, overwrite: bool, resumes: bool = True) -> Iterator[Folder]:
    """Fails now if the results could not be written; a failed fit leaves no empty folder."""
    folder, is_new = Folder(path), not path.exists()
    try:
        with claiming(path):
            folder.finish_saving()
            for file in (*(path / name for name in _RESULTS), folder.checkpoint):
                if file.exists() and not file.is_file():
                    raise SemgpError(f"{file} is in the way: it is not a plain file")
                # Beside a checkpoint lies only the best so far, which finishing that fit replaces.
                if not overwrite and not (resumes and folder.is_unfinished):
                    refuse_to_overwrite(file, "--overwrite")
            yield folder
    finally:
        if is_new:
            with suppress(OSError):
                path.rmdir()
