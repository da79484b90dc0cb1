"""Writing results so that neither a crash nor a second writer spoils them."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from semgp.errors import SemgpError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():
        raise SemgpError(f"{path} is not a plain file")
    path = path.resolve()  # write through a link, not over it
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def claiming(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and be its only writer. The claim ends with the process."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise SemgpError(
            f"another run of semgp is writing to {folder}; wait, or choose another folder"
        ) from None
    except OSError as error:
        raise SemgpError(f"cannot write to the folder {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def refuse_to_overwrite(path: Path, option: str) -> None:
    if path.is_file() and path.stat().st_size:
        raise SemgpError(f"{path} exists already; {option} replaces it")
