"""Work on other processes: this machine's, or those of a Dask cluster."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.metadata import version
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

import semgp
from semgp.errors import SemgpError
from semgp.jit.definitions import is_users_module

_WINDOW = 2000  # enough queued tasks to keep a large cluster busy, without flooding its scheduler
_POLL_SECONDS = 1.0
# For a queue to start its first worker, and for dead workers to be replaced.
FIRST_WORKER_SECONDS, NEXT_WORKER_SECONDS = 600.0, 20.0
KILLED, NO_WORKERS = "it crashed its worker process", "the cluster lost all its workers"


class Lost(SemgpError):
    """Stands in for the result of a task that will never have one."""


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "scipy")}
    return {"semgp": semgp.__version__, "python": sys.version.split()[0], **libraries}


def packed(value: Any) -> bytes:
    """With the code of the user's own modules, which a worker may not have."""
    modules = [
        x
        for name, x in list(sys.modules.items())
        if x and name != "__main__" and is_users_module(name) and getattr(x, "__name__", "") == name
    ]
    added = [
        x
        for x in modules
        if x.__name__ not in cloudpickle.list_registry_pickle_by_value()
        and getattr(x, "__file__", None)
    ]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    except (TypeError, AttributeError, cloudpickle.pickle.PicklingError) as error:
        raise SemgpError(
            f"your code uses something that cannot be sent to a worker: {error}"
        ) from None
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


_unpacked = lru_cache(maxsize=2)(cloudpickle.loads)


def call(function: Callable[[Any, Any], Any], payload: bytes, argument: Any) -> Any:
    """In a worker, which unpacks each payload once."""
    return function(_unpacked(payload), argument)


def end_with(parent: int) -> None:
    """In a worker of this machine: stop if the process that started it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS / 4)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _checking_versions() -> Callable[..., Any]:
    """A closure, so that it travels whole and runs even where semgp is old or absent."""
    wanted, python = semgp.__version__, sys.version_info[:2]

    def checked(name: str, payload: bytes, argument: Any) -> Any:
        import importlib
        import sys

        found = importlib.import_module("semgp").__version__
        if (found, sys.version_info[:2]) != (wanted, python):
            raise ImportError(f"it has semgp {found} on Python {sys.version.split()[0]}")
        module, _, function = name.rpartition(".")
        work = getattr(importlib.import_module(module), function)
        return importlib.import_module("semgp.cluster").call(work, payload, argument)

    return checked


class Cluster:
    """Runs `function(shared, argument)` on Dask workers. `function` must be one of semgp's."""

    def __init__(self, client: Any, address: str, shared: Any) -> None:
        self._client, self._address, self._checked = client, address, _checking_versions()
        # Unlike scattered data, the result of a task can be made again when its worker dies.
        self._payload = client.submit(bytes, packed(shared), pure=False)
        self._gives_up_at = time.monotonic() + FIRST_WORKER_SECONDS

    def threads(self) -> int:
        """Of all the workers now."""
        with self._naming_the_scheduler():
            count = sum(self._client.nthreads().values())
        if count:
            self._gives_up_at = time.monotonic() + NEXT_WORKER_SECONDS
        return int(count)

    def map(
        self, function: Callable[[Any, Any], Any], arguments: Iterable[Any]
    ) -> Iterator[tuple[Any, Any]]:
        """(argument, result or `Lost`) for each, as they finish."""
        queued, running, finished = iter(arguments), dict[Any, Any](), SimpleQueue[Any]()
        name, _ = f"{function.__module__}.{function.__name__}", self.threads()
        while True:
            with self._naming_the_scheduler():
                for argument in islice(queued, _WINDOW - len(running)):
                    future = self._client.submit(
                        self._checked, name, self._payload, argument, pure=False
                    )
                    running[future] = argument
                    future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except Empty:
                if not self.threads() and time.monotonic() > self._gives_up_at:
                    yield from ((each, Lost(NO_WORKERS)) for each in (*running.values(), *queued))
                    return
            else:
                self._gives_up_at = time.monotonic() + NEXT_WORKER_SECONDS
                yield running.pop(future), self._result_of(future)

    def _result_of(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            with self._naming_the_scheduler():
                return future.result()
        except KilledWorker:
            return Lost(KILLED)
        except ImportError as error:
            raise SemgpError(
                f"a worker cannot run this: {error}. Install semgp {semgp.__version__} and the "
                "same Python and packages on every machine"
            ) from None

    @contextmanager
    def _naming_the_scheduler(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise SemgpError(
                f"the connection to the Dask scheduler at {self._address} was lost"
            ) from None


@contextmanager
def connect(address: str, shared: Any) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise SemgpError("a scheduler needs Dask: pip install 'semgp[dask]'") from None
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise SemgpError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        yield Cluster(client, address, shared)
    finally:
        with suppress(OSError):
            client.close(timeout=2)
