"""Keeping the state of a fit's searches on disk, so that a killed fit goes on where it was."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from semgp.errors import SemgpError
from semgp.files import replacing

State = dict[str, Any]  # flat: names to NumPy arrays or JSON values

FORMAT = 2
_SPLIT_HINT = ". If `semgp fit` 0.1 wrote it, add --no-leak-check to split the rows as that did"
SECONDS_BETWEEN = 5.0
_SEARCHING_PER_WRITING = 20  # a slow disk gets fewer writes
_BLOCK_ROWS = 1 << 14


class UnusableCheckpoint(SemgpError):
    """The file is damaged, or belongs to another fit."""


def fingerprint(values: list[Any], arrays: Iterable[np.ndarray] = (), prefix: str = "") -> str:
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", repr(values))  # addresses differ between processes
    digest = hashlib.sha256((prefix + text).encode())
    for array in arrays:
        for start in range(0, len(array), _BLOCK_ROWS):
            digest.update(array[start : start + _BLOCK_ROWS].tobytes())
    return digest.hexdigest()


def screens_categories(path: Path) -> bool:
    """Whether this file's fit does so. One that 0.2 or earlier began has every category."""
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return bool(json.loads(archive["index"].tobytes()).get("screens"))
    return True  # a damaged file is reported when it is opened


class Checkpoint:
    """The state of each search begun so far: one, or one per class.

    `key` identifies the fit, and `first_keys` gives what a file of format 1 would hold for it.
    """

    def __init__(
        self, path: Path, key: str, seed: int, first_keys: Callable[[], list[str]]
    ) -> None:
        self.path, self.seed, self._key = path, seed, key
        self._states: list[State] = []
        self._screens = screens_categories(path)
        self._written_at, self._pause = monotonic(), SECONDS_BETWEEN
        tempfile.TemporaryFile(dir=path.parent).close()  # fail now, not at the first write
        if path.exists():
            stored, file_format = self._read()
            if stored not in ([key] if file_format > 1 else first_keys()):
                raise UnusableCheckpoint(
                    f"{path} is the checkpoint of a fit with other data or settings; repeat that "
                    "fit to finish it, or delete the file" + _SPLIT_HINT * (file_format == 1)
                )

    @property
    def is_due(self) -> bool:
        return monotonic() - self._written_at >= self._pause

    def state(self, search: int) -> State:
        return self._states[search] if search < len(self._states) else {}

    def keep(self, search: int, state: State) -> None:
        self._states[search : search + 1] = [state]

    def offer(self, search: int, build_state: Callable[[], State]) -> None:
        """Write the file, if it is time to."""
        if self.is_due:
            started = monotonic()
            self.keep(search, build_state())
            self._write()
            self._written_at = monotonic()
            self._pause = max(
                SECONDS_BETWEEN, _SEARCHING_PER_WRITING * (self._written_at - started)
            )

    def close(self, is_finished: bool) -> None:
        if is_finished:
            self.path.unlink(missing_ok=True)
        else:
            self._write()

    def _write(self) -> None:
        arrays: dict[str, Any] = {}
        values: list[State] = [{} for _ in self._states]
        for search, state in enumerate(self._states):
            for name, value in state.items():
                if isinstance(value, np.ndarray):
                    arrays[f"{search}/{name}"] = value
                else:
                    values[search][name] = value
        index = {"format": FORMAT, "key": self._key, "seed": self.seed, "values": values}
        index["screens"] = self._screens
        arrays["index"] = np.frombuffer(json.dumps(index, default=np.generic.item).encode(), "u1")
        with replacing(self.path) as file:
            np.savez(file, **arrays)

    def _read(self) -> tuple[str, int]:
        """The file's key and format."""
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                index = json.loads(archive["index"].tobytes())
                self.seed, self._states = index["seed"], index["values"]
                for name in set(archive.files) - {"index"}:
                    search, _, field = name.partition("/")
                    self._states[int(search)][field] = archive[name]
                return index["key"], int(index.get("format", 1))
        except PermissionError:
            raise
        except Exception:  # a damaged archive can make zipfile and NumPy raise nearly anything
            raise UnusableCheckpoint(
                f"{self.path} is not a readable checkpoint; delete it"
            ) from None
