"""Sharing work among threads. Kernels release the GIL; `prange` would not survive a fork."""

import numbers
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

from semgp.errors import SemgpError


def thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn: None is one thread, -1 is every core, -2 all but one."""
    if n_jobs is None or (type(n_jobs) is int and n_jobs == 1):
        return 1
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise SemgpError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    cores = _cores()
    return max(1, min(cores, int(n_jobs) if n_jobs > 0 else cores + 1 + int(n_jobs)))


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(_cores(), "semgp")


def in_threads(work: Callable[[int], object], count: int) -> None:
    """Run `work(0)` to `work(count - 1)` at once, the first of them on this thread."""
    others = [_pool(os.getpid()).submit(work, index) for index in range(1, count)]
    try:
        work(0)
    finally:
        if others:  # they borrow arrays that the caller may be about to free
            wait(others)
    for other in others:
        other.result()
