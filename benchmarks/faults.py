"""Kill real jobs at random moments, and check the store and the rerun. Tests run a few kills."""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.generate import grow, write
from benchmarks.harness import Table, load_split
from corpusvec import jobs
from corpusvec.jobs.cluster import open_cluster
from corpusvec.storage import open_store

KILLS, DOCUMENTS = 100, 4000
SETTINGS: dict[str, Any] = {"dimensions": 16, "topics": 4, "epochs": 2, "features": "vectors"}


class Drill:
    """Three jobs, each with the store that it starts from and the rows that it must end with."""

    def __init__(self, folder: Path, records: list[dict[str, str]]) -> None:
        tenth = len(records) // 10
        tonight = [row | {"text": row["text"] + " news"} for row in records[:tenth]]
        self.first = write(iter(records[:-tenth]), len(records), folder / "first.jsonl")
        self.second = write(
            iter(tonight + records[2 * tenth :]), len(records), folder / "next.jsonl"
        )
        self.store, self.starts = folder / "store", {}
        self.rows: dict[str, dict[str, Any]] = {}
        self.seconds: dict[str, float] = {}
        for job in "run", "update", "prune":
            self.starts[job] = folder / f"before-{job}"
            self.store.mkdir(exist_ok=True)
            shutil.copytree(self.store, self.starts[job])
            with self._started(job) as process:
                began = time.perf_counter()
                assert process.wait() == 0
                self.seconds[job] = time.perf_counter() - began
            self.rows[job] = _rows(self.store, vectors=job != "run")

    def kill(self, job: str, share: float) -> str:
        """Kill the job that far through its work. Raises unless all is well; says what it left."""
        shutil.rmtree(self.store)
        shutil.copytree(self.starts[job], self.store)
        before = None if job == "run" else _rows(self.store, vectors=True)
        with self._started(job) as process, suppress(subprocess.TimeoutExpired):
            process.wait(share * self.seconds[job])
        left = None
        if any(self.store.glob("versions/*.json")):
            jobs.verify(self.store)
            left = _rows(self.store, vectors=job != "run")
        assert left in (before, self.rows[job]), f"a killed {job} left other rows"
        self._rerun(job)
        jobs.verify(self.store)
        assert _rows(self.store, vectors=job != "run") == self.rows[job], f"a rerun {job} differs"
        return "killed" if process.returncode else "finished first"

    def _rerun(self, job: str) -> None:
        if job == "run":
            jobs.run(self.first, self.store, **SETTINGS)
        elif job == "update":
            jobs.update(self.store, self.second, sync=True)
        else:
            jobs.prune(self.store, keep=1, grace_hours=0)

    @contextmanager
    def _started(self, job: str) -> Iterator["subprocess.Popen[bytes]"]:
        flags = [f"--{name}={value}" for name, value in SETTINGS.items()]
        words: dict[str, list[object]] = {
            "run": [self.first, "--out", self.store, *flags],
            "update": [self.store, self.second, "--sync"],
            "prune": [self.store, "--keep=1", "--grace-hours=0"],
        }
        records = set(self.store.glob("runs/*.json"))
        with doomed([job, *words[job]]) as process:
            while process.poll() is None and set(self.store.glob("runs/*.json")) == records:
                time.sleep(0.01)  # until it has touched the store, a kill proves nothing
            yield process


@contextmanager
def doomed(words: Sequence[object]) -> Iterator["subprocess.Popen[bytes]"]:
    """A `corpusvec` process that is killed, with its workers, when the block ends."""
    command = [str(Path(sys.executable).with_name("corpusvec")), *map(str, words), "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _rows(url: Path, vectors: bool) -> dict[str, Any]:
    """Training on threads is not repeatable, so vectors count only under a frozen model."""
    rows = {}
    for block in open_store(url).blocks:
        found = [row.tobytes() if vectors else None for row in block.vectors()]
        columns = zip(block.texts(), block.labels(), found, strict=True)
        rows.update(zip(block.ids(), columns, strict=True))
    return rows


def measure(corpora: Path) -> Iterator[Table]:
    records = list(islice(grow(*load_split(corpora, "agnews", "train")), DOCUMENTS))
    chance, names = random.Random(0), ["run", "update", "prune"]
    tally: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder, open_cluster():
        drill = Drill(Path(folder), records)
        for job in cycle(names):
            tally[job, drill.kill(job, chance.random())] += 1
            if sum(tally[name, "killed"] for name in names) == KILLS:
                break
    yield Table(
        "Killed jobs",
        "SIGKILL to a job and its workers at a random moment after it first wrote to a store of "
        f"{DOCUMENTS:,} documents. After each kill, `verify` passed, the latest version held "
        "exactly the old or the new rows, and a rerun started at once ended with the rows of an "
        "undisturbed job, and for `update` and `prune` with its vectors. The first failure stops "
        "the benchmark.",
        ["job", "kills, all recovered", "finished before the kill"],
        [[f"`{job}`", tally[job, "killed"], tally[job, "finished first"]] for job in names],
    )
