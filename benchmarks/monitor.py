"""Run a command, and charge its memory, file bytes and traffic to the stages that it logs."""

import json
import re
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

OTHER = "start-up and between stages"
_STAGE = re.compile(r"\S+ (.+): (started|done in)")


@dataclass
class Cost:
    seconds: float = 0
    client: int = 0  # peak resident bytes
    worker: int = 0
    read: int = 0
    written: int = 0
    traffic: int = 0


@dataclass
class Watched:
    stages: dict[str, Cost] = field(default_factory=lambda: defaultdict(Cost))
    log: list[str] = field(default_factory=list)
    result: Any = None

    @property
    def seconds(self) -> float:
        return sum(cost.seconds for cost in self.stages.values())

    @property
    def restarts(self) -> int:
        return sum("restarting" in line for line in self.log)


def watch(*arguments: object) -> Watched:
    """Samples ten times a second. Traffic is all that crosses loopback, ours or not."""
    command = [str(Path(sys.executable).with_name("corpusvec")), *map(str, arguments), "--json"]
    watched, open_stages, lock = Watched(), [OTHER], threading.Lock()
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        meter = _Meter(job)

        def follow() -> None:
            for line in job.stderr:
                watched.log.append(line)
                if match := _STAGE.match(line):
                    with lock:
                        meter.charge(watched.stages[open_stages[-1]])
                        (open_stages.append if match[2] == "started" else open_stages.remove)(
                            match[1]
                        )

        output: list[str] = []
        readers = [follow, lambda: output.append(job.stdout.read())]
        threads = [threading.Thread(target=reader) for reader in readers]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            time.sleep(0.1)
            with lock:
                meter.charge(watched.stages[open_stages[-1]])
    if job.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{''.join(watched.log)}")
    watched.result = json.loads(output[0])
    return watched


class _Meter:
    def __init__(self, job: psutil.Process) -> None:
        self.job, self.time, self.traffic = job, time.perf_counter(), _loopback_bytes()
        self.files: dict[int, tuple[int, int]] = {}

    def charge(self, cost: Cost) -> None:
        now, traffic = time.perf_counter(), _loopback_bytes()
        cost.seconds += now - self.time
        cost.traffic += traffic - self.traffic
        self.time, self.traffic = now, traffic
        with suppress(psutil.Error):
            cost.client = max(cost.client, self.job.memory_info().rss)
            for launcher in self.job.children():
                for worker in launcher.children():
                    cost.worker = max(cost.worker, worker.memory_info().rss)
                    counters = worker.io_counters()
                    read, written = self.files.get(worker.pid, (0, 0))
                    cost.read += counters.read_chars - read
                    cost.written += counters.write_chars - written
                    self.files[worker.pid] = counters.read_chars, counters.write_chars


def _loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent
