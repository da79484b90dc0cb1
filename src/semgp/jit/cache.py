"""The disk cache of compiled kernels.

Numba's own cache misses edits to a helper in another file, shares an unlocked index between
processes and fails without a writable folder. This one keeps a file per compiled function, named
by a hash of every source it can depend on, and replaces files atomically.
"""

import hashlib
import logging
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from semgp.errors import SemgpError
from semgp.files import replacing

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (semgp[\w.]*) import", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return Path(os.environ.get("SEMGP_CACHE_DIR") or platformdirs.user_cache_dir("semgp"))


@cache
def source_stamp(module: str) -> str:
    """A hash of one of our modules and of all that it imports from the package."""
    path = _ROOT.joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = (source_stamp(name.decode()) for name in _IMPORT.findall(source))
    return digest(source, *imported)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def _announce() -> None:
    logging.getLogger("semgp").warning(
        "semgp: compiling for this machine; later runs start at once."
    )


def read_entry(key: str) -> bytes | None:
    """What was written under `key`, or None if that is missing or damaged."""
    with suppress(OSError):
        stored = (cache_folder() / key).read_bytes()
        checksum, entry = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == _checksum(entry):
            return entry
    _announce()
    return None


def write_entry(key: str, entry: bytes) -> None:
    # Without a writable folder, each process compiles for itself.
    with suppress(OSError, SemgpError):
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(cache_folder() / key) as file:
            file.write(_checksum(entry) + entry)


def _checksum(entry: bytes) -> bytes:
    """Entries hold machine code, so one wrong byte could crash the process that loads it."""
    return hashlib.sha256(entry).digest()
