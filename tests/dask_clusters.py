"""A real scheduler on loopback, with workers that nothing restarts."""

import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

import pytest


class BareCluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


@contextmanager
def running_cluster(folder, workers):
    distributed = pytest.importorskip("distributed")
    dask, file = [sys.executable, "-m", "dask"], folder / "scheduler.json"
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    quiet = {"cwd": folder, "stderr": subprocess.DEVNULL}
    scheduler = subprocess.Popen([*dask, "scheduler", "--port", "0", *shared], **quiet)
    worker = [*dask, "worker", "--no-nanny", "--nthreads", "1", *shared]
    processes = [subprocess.Popen(worker, **quiet) for _ in range(workers)]
    try:
        with distributed.Client(scheduler_file=file, set_as_default=False, timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
            address = client.scheduler.address
        yield BareCluster(address, scheduler, processes)
    finally:
        for process in (scheduler, *processes):
            process.kill()
            process.wait()
