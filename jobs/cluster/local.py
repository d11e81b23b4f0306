"""A loopback scheduler in this process, with workers forked from one launcher process.

Dask's own LocalCluster imports every library once a worker, runs the caller's script again in
each, and leaks its thread limits into the caller's environment.
"""

import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from corpusvec.jobs.cluster.errors import ClusterError

if TYPE_CHECKING:
    from distributed import Client

HOST = "127.0.0.1"
CONFIG: dict[str, object] = {
    "distributed.comm.require-encryption": False,
    "distributed.comm.tls.ca-file": None,  # the configured identity is for other clusters
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-ttl": None,  # the launcher notices deaths; a long task is not one
    "distributed.worker.http.routes": [],
    "distributed.worker.memory.pause": False,  # a lone paused worker would never resume
    "distributed.worker.memory.spill": 0.85,  # an SVM's shard is needed again at once
    "distributed.worker.profile.enabled": False,
    "distributed.admin.large-graph-warning-threshold": "1GB",
    "distributed.admin.system-monitor.gil.enabled": False,
}
_THREAD_LIMITS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "POLARS_MAX")
_early: list["subprocess.Popen[bytes]"] = []


@contextmanager
def launching_early() -> Iterator[None]:
    """Let the launcher import its libraries while this process imports its own."""
    _early.append(_launch())
    try:
        yield
    finally:
        while _early:  # no job came for it
            with _early.pop() as launcher:
                launcher.kill()


def _launch() -> "subprocess.Popen[bytes]":
    environment = os.environ | {f"{name}_THREADS": "1" for name in _THREAD_LIMITS}
    environment.setdefault("MALLOC_ARENA_MAX", "1")  # so that tasks reuse what transfers freed
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "corpusvec.jobs.cluster.launcher"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        bufsize=0,
        env=environment,
    )


@contextmanager
def local_client(workers: int, memory: int, enforce_memory: bool) -> Iterator["Client"]:
    """A Client of `workers` single-threaded processes with `memory` bytes each."""
    with _early.pop() if _early else _launch() as launcher:
        import dask
        from distributed import Client, LocalCluster

        with (
            dask.config.set(CONFIG),
            LocalCluster(
                n_workers=0,
                host=HOST,
                protocol="tcp://",
                dashboard_address=f"{HOST}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            ) as cluster,
            Client(cluster) as client,
        ):
            assert launcher.stdin is not None
            order = [cluster.scheduler_address, workers, memory, enforce_memory]
            launcher.stdin.write(json.dumps(order).encode() + b"\n")
            try:
                _await_workers(cluster.scheduler.workers, workers, launcher)
                yield client
            finally:
                launcher.stdin.close()  # the launcher's signal to end its workers
                launcher.wait()


def _await_workers(
    joined: dict[str, object], count: int, launcher: "subprocess.Popen[bytes]"
) -> None:
    while len(joined) < count:
        if launcher.poll() is not None:
            raise ClusterError("the local workers did not start; their error is above")
        time.sleep(0.005)
