"""Runs spread over this machine's cores, or over a Dask cluster.

A task is one run, so that each is saved the moment that it ends.
"""

import os
from collections.abc import Callable, Generator
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from itertools import islice
from typing import Any

from joblib import Parallel, delayed, parallel_config

from semgp.cluster import KILLED, Job, Lost, call, connect, end_with, packed
from semgp.studies.records import Record, execute, failed_record, warm_up
from semgp.studies.study import Study, Task

Runs = Generator[tuple[Task, Record], None, None]


def _one_of_each(tasks: list[Task]) -> list[Task]:
    return list({(task.problem, task.arm): task for task in tasks}.values())


def on_cores(study: Study, tasks: list[Task], workers: int) -> Runs:
    if workers == 1:
        yield from (_execute_named(study, task) for task in tasks)
        return
    payload, waiting = packed(study), dict.fromkeys(tasks)

    def in_workers(function: Callable[..., Any], arguments: list[Any]) -> Any:
        with parallel_config("loky", initializer=end_with, initargs=(os.getpid(),)):
            parallel = Parallel(workers, batch_size=1, return_as="generator_unordered")
        return parallel(delayed(call)(function, payload, each) for each in arguments)

    with suppress(BrokenProcessPool):
        list(in_workers(warm_up, [_one_of_each(tasks)]))
    while waiting:
        try:
            with closing(in_workers(_execute_named, list(waiting))) as finished:
                for task, record in finished:
                    del waiting[task]
                    yield task, record
        except BrokenProcessPool:
            # Any run under way could be the cause, so each is tried alone.
            for task in list(islice(waiting, workers)):
                del waiting[task]
                try:
                    yield from list(in_workers(_execute_named, [task]))
                except BrokenProcessPool:
                    yield task, failed_record(study, task, KILLED)


def _execute_named(study: Study, task: Task) -> tuple[Task, Record]:
    return task, execute(study, task)


def on_cluster(study: Study, tasks: list[Task], address: str) -> Runs:
    # No warming up: a run that kills its worker would take the whole cluster with it at once.
    with connect(address) as cluster:
        for task, result in Job(cluster, execute, study).map(tasks):
            yield (
                task,
                failed_record(study, task, str(result)) if isinstance(result, Lost) else result,
            )
