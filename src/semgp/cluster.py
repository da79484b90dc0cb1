"""Work on other processes: this machine's, or those of a Dask cluster."""

import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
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
_POLL_SECONDS, _FETCH_SECONDS = 1.0, 3.0
CONNECTING_SECONDS, _SILENT_SCHEDULER_SECONDS = 10.0, 30.0
_PENDING = object()
# For a queue to start its first worker, and for dead workers to be replaced.
FIRST_WORKER_SECONDS, NEXT_WORKER_SECONDS = 600.0, 20.0
KILLED, NO_WORKERS = "it crashed its worker process", "the cluster lost all its workers"


class Lost(SemgpError):
    """Stands in for the result of a task that will never have one."""


class Unavailable(SemgpError):
    """The scheduler cannot be reached, or has no workers."""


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
    """A connection to a Dask scheduler."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self.address = client, address
        self._gives_up_at = time.monotonic() + FIRST_WORKER_SECONDS

    def workers(self) -> dict[str, int]:
        """The number of threads of each one now, by its address."""
        with self.naming_the_scheduler():
            ask = self._client.scheduler.ncores
            threads = dict(self._client.sync(ask, callback_timeout=_SILENT_SCHEDULER_SECONDS))
        if threads:
            self.note_a_worker()
        return threads

    def note_a_worker(self) -> None:
        self._gives_up_at = time.monotonic() + NEXT_WORKER_SECONDS

    def wait_for_a_worker(self) -> None:
        gives_up_at = time.monotonic() + CONNECTING_SECONDS
        while not self.workers():
            if time.monotonic() > gives_up_at:
                raise Unavailable(f"the Dask scheduler at {self.address} has no workers")
            time.sleep(_POLL_SECONDS / 10)

    def has_lost_its_workers(self) -> bool:
        return not self.workers() and time.monotonic() > self._gives_up_at

    def submit(self, *call: Any, worker: str | None = None) -> Any:
        """A future. The task runs on another `worker` if that one is gone."""
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with self.naming_the_scheduler():
            return self._client.submit(*call, pure=False, **place)

    @contextmanager
    def naming_the_scheduler(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            self.close()
            raise Unavailable(
                f"the connection to the Dask scheduler at {self.address} was lost"
            ) from None

    def close(self) -> None:
        # Dask logs a traceback if this cuts short its attempt to reconnect.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            with suppress(OSError):
                self._client.close(timeout=2)
        finally:
            log.disabled = was_disabled


class Job:
    """Runs `function(shared, argument)` on Dask workers. `function` must be one of semgp's."""

    def __init__(self, cluster: Cluster, function: Callable[[Any, Any], Any], shared: Any) -> None:
        self._cluster, self._checked = cluster, _checking_versions()
        self._name = f"{function.__module__}.{function.__name__}"
        # Unlike scattered data, the result of a task can be made again when its worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._payload = cluster.submit(bytes, packed(shared))
        self._labels: dict[Any, Any] = {}  # by future
        self._finished, self._polled_at = SimpleQueue[Any](), time.monotonic()

    @property
    def running(self) -> list[Any]:
        """The labels of the tasks that have not been collected."""
        return list(self._labels.values())

    def start(self, label: Any, argument: Any, worker: str | None = None) -> None:
        future = self._cluster.submit(
            self._checked, self._name, self._payload, argument, worker=worker
        )
        self._labels[future] = label
        future.add_done_callback(self._finished.put)

    def collect(self, seconds: float) -> list[tuple[Any, Any]]:
        """(label, result) for some tasks that have ended, after waiting up to so long for one.

        A result is `Lost` if there will be none, and an exception if the task raised that.
        """
        with suppress(Empty):
            future = self._finished.get(timeout=seconds)
            if future in self._labels and (result := self._result_of(future)) is not _PENDING:
                self._cluster.note_a_worker()
                return [(self._labels.pop(future), result)]
        if time.monotonic() >= self._polled_at + _POLL_SECONDS:
            self._polled_at = time.monotonic()
            if self._cluster.has_lost_its_workers():
                labels, self._labels = self.running, {}
                return [(each, Lost(NO_WORKERS)) for each in labels]
        return []

    def map(self, arguments: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        """(argument, result or `Lost`) for each, as they finish."""
        queued, _ = iter(arguments), self._cluster.workers()
        while True:
            for argument in islice(queued, _WINDOW - len(self._labels)):
                self.start(argument, argument)
            if not self._labels:
                return
            for argument, result in self.collect(_POLL_SECONDS):
                if isinstance(result, Exception) and not isinstance(result, Lost):
                    raise result
                yield argument, result
                if isinstance(result, Lost) and str(result) == NO_WORKERS:
                    yield from ((each, result) for each in queued)

    def _result_of(self, future: Any) -> Any:
        from distributed import KilledWorker

        with self._cluster.naming_the_scheduler():
            try:
                if future.status != "error":
                    return future.result(_FETCH_SECONDS)
            except TimeoutError:  # its worker has died with the result, which is being made again
                self._finished.put(future)
                return _PENDING
            except Exception:
                if future.status != "error":
                    raise
            error = future.exception()
        if isinstance(error, ImportError):
            return SemgpError(
                f"a worker cannot run this: {error}. Install semgp {semgp.__version__} and the "
                "same Python and packages on every machine"
            )
        return Lost(KILLED) if isinstance(error, KilledWorker) else error


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise SemgpError("a scheduler needs Dask: pip install 'semgp[dask]'") from None
    try:
        get_address_host_port(address)  # a client that fails to start is left half built
        client = Client(address, set_as_default=False, timeout=CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise Unavailable(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with closing(Cluster(client, address)) as cluster:
        yield cluster
