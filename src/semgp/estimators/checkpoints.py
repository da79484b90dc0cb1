"""Keeping a search's state on disk, so that a killed fit goes on where it was."""

import hashlib
import json
import re
import tempfile
import zipfile
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from semgp import __version__
from semgp.errors import SemgpError
from semgp.files import replacing
from semgp.methods.request import Request

State = dict[str, Any]

SECONDS_BETWEEN = 5.0
_BLOCK_ROWS = 1 << 14
_PROBLEM = "features task method functions population_size max_size loss units target_unit".split()
_RUN = "generations max_time starting_points".split()


class UnusableCheckpoint(SemgpError):
    """The file is damaged, or belongs to another fit."""


def problem_key(requests: list[Request]) -> str:
    """Equal for searches that can share a state: the same rows, and the same kind of formula."""
    first = requests[0]
    digest = hashlib.sha256(_spelled(first, _PROBLEM).encode())
    weights = [] if first.weights is None else [first.weights]
    for array in (first.X, *weights, *(request.y for request in requests)):
        for start in range(0, len(array), _BLOCK_ROWS):
            digest.update(array[start : start + _BLOCK_ROWS].tobytes())
    return digest.hexdigest()


def _spelled(request: Request, fields: list[str]) -> str:
    text = repr([__version__, *(getattr(request, field) for field in fields)])
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)  # addresses differ between processes


class Checkpoint:
    """The state of each search begun so far: one, or one per class."""

    def __init__(self, path: Path, key: str, request: Request, is_seeded: bool) -> None:
        self.path, self.seed = path, request.seed
        self.states: list[State] = []
        run = _spelled(request, _RUN + ["seed"] * is_seeded)
        self._key = hashlib.sha256((key + run).encode()).hexdigest()
        self._written_at, self._pause = monotonic(), SECONDS_BETWEEN
        tempfile.TemporaryFile(dir=path.parent).close()  # fail now, not at the first write
        if path.exists():
            self._read()

    @property
    def is_due(self) -> bool:
        return monotonic() - self._written_at >= self._pause

    def keep(self, search: int, state: State) -> None:
        self.states[search : search + 1] = [state]

    def write(self) -> None:
        started = monotonic()
        arrays: dict[str, Any] = {}
        values: list[State] = [{} for _ in self.states]
        for search, state in enumerate(self.states):
            for name, value in state.items():
                if isinstance(value, np.ndarray):
                    arrays[f"{search}/{name}"] = value
                else:
                    values[search][name] = value
        index = {"key": self._key, "seed": self.seed, "values": values}
        arrays["index"] = np.frombuffer(json.dumps(index, default=np.generic.item).encode(), "u1")
        with replacing(self.path) as file:
            np.savez(file, **arrays)
        self._written_at = monotonic()
        self._pause = max(SECONDS_BETWEEN, 20 * (self._written_at - started))

    def _read(self) -> None:
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                index = json.loads(archive["index"].tobytes())
                key, self.seed, self.states = index["key"], index["seed"], index["values"]
                for name in set(archive.files) - {"index"}:
                    search, _, field = name.partition("/")
                    self.states[int(search)][field] = archive[name]
        except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile):
            raise UnusableCheckpoint(
                f"{self.path} is not a readable checkpoint; delete it"
            ) from None
        if key != self._key:
            raise UnusableCheckpoint(
                f"{self.path} is the checkpoint of a fit with other data or settings; repeat that "
                "fit to finish it, or delete the file"
            )
