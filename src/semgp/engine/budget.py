"""When a search must stop, and how work is cut up so that it can."""

import math
import numbers
import signal
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any, Self

from numba.core import event

from semgp.errors import SemgpError
from semgp.jit.threads import in_threads

_CHUNK_SECONDS = 0.04
# Below this, waking a thread and moving programs between cores costs more than it saves.
_WORTH_SHARING_SECONDS = 0.003


def check_max_time(max_time: Any) -> None:
    positive = isinstance(max_time, numbers.Real) and 0 < float(max_time) < float("inf")
    if max_time is not None and not positive:
        raise SemgpError(f"max_time must be a positive number of seconds, not {max_time!r}")


class Clock(event.Listener):
    """Seconds of search, not counting compilation. Within `with`, Ctrl-C only sets a flag."""

    def __init__(self, max_time: float | None = None, already: float = 0.0) -> None:
        check_max_time(max_time)
        self.max_time, self.interrupted = max_time, False
        self._start, self._depth, self._paused_at = perf_counter() - already, 0, 0.0
        self._aside = 0.0
        self._thread, self._previous = threading.current_thread(), None

    def __enter__(self) -> Self:
        event.register("numba:compile", self)
        if self._thread is threading.main_thread():
            if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                self._previous = signal.signal(signal.SIGINT, self._on_interrupt)  # type: ignore[assignment]
        return self

    def __exit__(self, *error: object) -> None:
        event.unregister("numba:compile", self)
        if self._previous is not None:
            signal.signal(signal.SIGINT, self._previous)

    def _on_interrupt(self, *details: object) -> None:
        # A second Ctrl-C does not wait, nor does one during the compiling that precedes a search.
        if self.interrupted or (self._depth and self.elapsed < 0.5):
            raise KeyboardInterrupt
        self.interrupted = True

    # Numba compiles under one global lock, so these two are never called at once.
    def on_start(self, happening: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._paused_at = perf_counter()

    def on_end(self, happening: Any) -> None:
        if self._depth == 1:
            self._start += perf_counter() - self._paused_at
        self._depth = max(0, self._depth - 1)

    @property
    def elapsed(self) -> float:
        return (self._paused_at if self._depth else perf_counter()) - self._start

    def set_aside(self, seconds: float) -> None:
        """Expire this much earlier, for work that follows the search; by half at most."""
        self._aside = min(seconds, (self.max_time or 0.0) / 2)

    @property
    def share(self) -> float:
        """How much of `max_time` is used; 0 without one."""
        return self.elapsed / self.max_time if self.max_time else 0.0

    @property
    def seconds_left(self) -> float:
        """Until it expires."""
        if self.interrupted:
            return 0.0
        return math.inf if self.max_time is None else self.max_time - self._aside - self.elapsed

    @property
    def expired(self) -> bool:
        return self.seconds_left <= 0


class Pacer:
    """Runs numbered items in chunks of some tens of milliseconds, on threads where that pays.

    Items seed their own random streams, so how they are grouped never changes a result.
    """

    def __init__(self, clock: Clock, threads: int) -> None:
        self._clock, self._threads, self._seconds_each = clock, threads, 0.0
        self._chunk_seconds = min(_CHUNK_SECONDS, (clock.max_time or 1e9) / 30)

    def run(self, work: Callable[[int, int, int], object], done: int, total: int) -> int:
        """Call `work(thread, first, last)` from item `done` on; returns how far it got."""
        while done < total:
            # The first chunk is small, and only measures.
            each = (
                max(1, int(self._chunk_seconds / self._seconds_each)) if self._seconds_each else 2
            )
            count = min(total - done, each * self._threads)
            shared = count * self._seconds_each > _WORTH_SHARING_SECONDS
            threads = min(count, self._threads) if shared else 1
            edges = [done + count * part // threads for part in range(threads + 1)]
            started = self._clock.elapsed
            in_threads(lambda at, edges=edges: work(at, edges[at], edges[at + 1]), threads)  # type: ignore[misc]
            self._seconds_each = max(1e-8, (self._clock.elapsed - started) * threads / count)
            done += count
            if self._clock.expired:
                break
        return done
