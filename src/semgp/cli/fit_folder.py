"""The folder that `semgp fit` writes to."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from semgp.errors import SemgpError
from semgp.files import refuse_to_overwrite


class Folder(NamedTuple):
    model: Path
    front: Path
    report: Path
    checkpoint: Path
    finished: Path  # a folder for the searches that an unfinished cross-validation has done

    @property
    def is_unfinished(self) -> bool:
        return self.checkpoint.exists() or self.finished.is_dir()


@contextmanager
def claim_folder(path: Path, overwrite: bool) -> Iterator[Folder]:
    """Fails now if the results could not be written; a failed fit leaves no empty folder."""
    names = "model.json", "front.csv", "report.html", "checkpoint.npz", "checkpoint-folds"
    folder = Folder(*(path / name for name in names))
    is_new = not path.exists()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise SemgpError(f"cannot write to the folder {path}: {error.strerror}") from None
    for file in folder[:-1]:
        if file.exists() and not file.is_file():
            raise SemgpError(f"{file} is in the way: it is not a plain file")
        # Beside a checkpoint lies only the best so far, which finishing that fit replaces.
        if not overwrite and not folder.is_unfinished:
            refuse_to_overwrite(file, "--overwrite")
    try:
        yield folder
    finally:
        if is_new:
            with suppress(OSError):
                path.rmdir()
