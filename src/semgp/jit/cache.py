"""The disk cache of compiled kernels.

Numba's own cache misses edits to a helper in another file, shares an unlocked index between
processes and fails without a writable folder. This one keeps a file per compiled function, named
by a hash of every source it can depend on, and replaces files atomically.
"""

import hashlib
import logging
import os
import pickle
import re
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (semgp[\w.]*) import", re.MULTILINE)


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


# Linker name -> (kernel, argument types), for kernels that are called without being linked in.
CALLED_BY_NAME: dict[str, tuple[Any, Any]] = {}


class KernelCache(NullCache):
    def __init__(self, identity: str) -> None:
        self._identity = identity

    def _path(self, signature: Any, codegen: Any) -> Path:
        tools = sys.version, numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
        return cache_folder() / digest(self._identity, str(signature), codegen.magic_tuple(), tools)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            callees, stored = pickle.loads(self._path(sig, target_context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            _announce()
            return None
        for callee, arguments in callees:
            callee.compile(arguments)
        # Loading needs the runtime only. A full refresh would add a fifth of a second.
        rtsys.initialize(target_context)
        return CompileResult._rebuild(target_context, *stored)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        path = self._path(sig, cres.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        names = (each.name for each in cres.library._final_module.functions)
        callees = [CALLED_BY_NAME[name] for name in names if name in CALLED_BY_NAME]
        with suppress(OSError):  # without a writable folder, each process compiles for itself
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            draft.write_bytes(dumps((callees, cres._reduce())))
            draft.replace(path)
