"""Import the libraries once, fork the local workers, and replace any that dies.

It reads one line of orders from standard input. When that closes, however the job's process
ended, the workers end too.
"""

import asyncio
import gc
import importlib
import json
import logging
import multiprocessing
import os
import signal
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from corpusvec.jobs.cluster.local import CONFIG, HOST

PRELOADED = ("distributed", "dask.bag", "zarr", "corpusvec.jobs.run", "corpusvec.jobs.predict")
FAILED_TO_START = 3


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the job's to handle
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # through the clean-up below
    gc.disable()
    for name in PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    if order := sys.stdin.readline():
        with tempfile.TemporaryDirectory(prefix="corpusvec-") as scratch:
            _supervise(scratch, *json.loads(order))
    os._exit(0)  # tearing the libraries down takes longer than a small job's stage


def _supervise(scratch: str, scheduler: str, count: int, memory: int, enforce: bool) -> None:
    def fork() -> BaseProcess:
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        process: BaseProcess = context.Process(target=_work, args=(scheduler, memory, scratch))
        process.start()
        return process

    workers = [fork() for _ in range(count)]
    try:
        while not wait([sys.stdin.fileno()], timeout=0.1):
            for place, worker in enumerate(workers):
                if worker.exitcode == FAILED_TO_START:
                    return
                if worker.exitcode is not None:
                    _say(f"worker {worker.pid} ended with status {worker.exitcode}; restarting it")
                    workers[place] = fork()
                elif enforce and _resident_bytes(worker) > memory:
                    _say(f"worker {worker.pid} went over --memory-limit")
                    worker.kill()
                    worker.join()
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def _resident_bytes(worker: BaseProcess) -> int:
    import psutil

    with suppress(psutil.NoSuchProcess):
        return int(psutil.Process(worker.pid).memory_info().rss)
    return 0


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _work(scheduler: str, memory: int, scratch: str) -> None:
    import dask
    from distributed import Worker

    async def serve() -> None:
        try:
            worker = await Worker(
                scheduler,
                host=HOST,
                nthreads=1,
                memory_limit=memory,
                local_directory=scratch,
                dashboard_address=f"{HOST}:0",
            )
        except Exception as error:
            _say(f"a worker could not start: {error.__cause__ or error}")
            os._exit(FAILED_TO_START)
        await worker.finished()

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    dask.config.set(CONFIG)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # a task's error reaches the job
    asyncio.run(serve())


if __name__ == "__main__":
    main()
