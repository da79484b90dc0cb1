"""Writing a file so that a crash leaves either the old one or the new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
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


def refuse_to_overwrite(path: Path, option: str) -> None:
    if path.is_file() and path.stat().st_size:
        raise SemgpError(f"{path} exists already; {option} replaces it")
