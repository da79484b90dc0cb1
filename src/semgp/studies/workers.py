"""Runs spread over this machine's cores, or over a Dask cluster.

A task is one run, so that each is saved the moment that it ends. The study travels as bytes that
a worker unpickles once, since a fresh copy of a user's operator would be compiled again.
"""

from collections.abc import Callable, Generator
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from functools import lru_cache
from itertools import islice
from typing import Any

import cloudpickle
from joblib import Parallel, delayed

from semgp.errors import SemgpError
from semgp.studies.records import Record, execute, failed_record, warm_up
from semgp.studies.study import Study, Task

_CRASHED = "the run crashed its worker process"
# Enough queued runs to keep a large cluster busy, without flooding its scheduler.
_DASK_WINDOW = 2000

_unpickled = lru_cache(maxsize=2)(cloudpickle.loads)


def _call(function: Callable[[Study, Any], Any], payload: bytes, argument: Any) -> Any:
    return function(_unpickled(payload), argument)


def _one_of_each(tasks: list[Task]) -> list[Task]:
    return list({(task.problem, task.arm): task for task in tasks}.values())


def on_cores(study: Study, tasks: list[Task], workers: int) -> Generator[Record, None, None]:
    if workers == 1:
        yield from (execute(study, task) for task in tasks)
        return
    payload, waiting = cloudpickle.dumps(study), dict.fromkeys(tasks)

    def in_workers(function: Callable[..., Any], arguments: list[Any]) -> Any:
        parallel = Parallel(workers, batch_size=1, return_as="generator_unordered")
        return parallel(delayed(_call)(function, payload, each) for each in arguments)

    with suppress(BrokenProcessPool):
        list(in_workers(warm_up, [_one_of_each(tasks)]))
    while waiting:
        try:
            with closing(in_workers(_execute_named, list(waiting))) as finished:
                for task, record in finished:
                    del waiting[task]
                    yield record
        except BrokenProcessPool:
            # Any run under way could be the cause, so each is tried alone.
            for task in list(islice(waiting, workers)):
                del waiting[task]
                try:
                    yield list(in_workers(execute, [task]))[0]
                except BrokenProcessPool:
                    yield failed_record(study, task, _CRASHED)


def _execute_named(study: Study, task: Task) -> tuple[Task, Record]:
    return task, execute(study, task)


def on_cluster(study: Study, tasks: list[Task], address: str) -> Generator[Record, None, None]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise SemgpError("a scheduler needs Dask: pip install 'semgp[dask]'") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SemgpError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        # Unlike scattered data, the result of a task can be made again when its worker dies.
        payload = client.submit(bytes, cloudpickle.dumps(study))
        with suppress(KilledWorker):
            client.submit(_call, warm_up, payload, _one_of_each(tasks), pure=False).result()
        queued, running, finished = iter(tasks), {}, as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for task in islice(queued, count):
                future = client.submit(_call, execute, payload, task, pure=False)
                running[future] = task
                finished.add(future)

        submit(_DASK_WINDOW)
        for future in finished:
            task = running.pop(future)
            try:
                yield future.result()
            except KilledWorker:
                yield failed_record(study, task, _CRASHED)
            submit(1)
