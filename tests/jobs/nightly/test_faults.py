import os
import random
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.faults import Drill, doomed
from corpusvec.jobs import prune, run, update, verify
from corpusvec.jobs.progress.stages import displays
from corpusvec.storage import open_store
from corpusvec.storage.errors import StoreBusyError
from tests.command import corpusvec
from tests.news import records
from tests.stores import QUICK, contents, expected


@pytest.mark.usefixtures("client")
def test_a_killed_job_leaves_a_whole_version_and_reruns_at_once(tmp_path):
    drill, chance = Drill(tmp_path, list(records(400))), random.Random(0)
    outcomes = [drill.kill(job, chance.uniform(0.3, 0.9)) for job in ("run", "update", "prune")]
    assert "killed" in outcomes


class _AtEachStage:
    """Calls `act` with each stage's name, as it starts."""

    def __init__(self, act):
        self.act, self.seen = act, set()

    def update(self, stage):
        if stage.name not in self.seen:
            self.seen.add(stage.name)
            self.act(stage.name)

    def finish(self, stage, succeeded): ...

    def note(self, message): ...

    def __enter__(self):
        displays.append(self)
        return self

    def __exit__(self, *_):
        displays.remove(self)


def test_workers_killed_in_every_stage(client, feed, tmp_path):
    """They are frozen as the stage starts, so they die holding its tasks."""

    def kill(pids):
        for pid in pids:
            os.kill(pid, signal.SIGKILL)

    def freeze(_):
        client.wait_for_workers(2)
        pids = list(client.run(os.getpid).values())
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        threading.Timer(0.1, kill, [pids]).start()

    with _AtEachStage(freeze) as stages:
        run(feed(records(200)), tmp_path / "store", **QUICK)
        update(tmp_path / "store", feed(records(200, first=20)), sync=True)
    assert {"read", "train word vectors", "compose vectors", "compare"} <= stages.seen
    assert contents(tmp_path / "store") == expected(records(200, first=20))


@pytest.mark.usefixtures("client")
def test_an_interrupted_run_resumes_after_its_finished_stages(feed, tmp_path):
    def interrupt(stage):
        if stage == "compose vectors":
            raise KeyboardInterrupt

    path = feed(records(100))
    with _AtEachStage(interrupt), pytest.raises(KeyboardInterrupt):
        run(path, tmp_path / "store", **QUICK)
    stages = run(path, tmp_path / "store", **QUICK)["timings"]
    assert not {"read", "train word vectors"} & set(stages)
    assert contents(tmp_path / "store") == expected(records(100))


def test_a_disk_that_takes_no_more_loses_nothing(store, feed):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    path = feed(records(3000))
    done = corpusvec("update", store, path, status=4, preexec_fn=limit_files)
    assert f"cannot write {store}" in done.stderr
    assert contents(store) == expected(records(300))
    assert update(store, path)["documents"] == 3000
    verify(store)


def test_a_second_writer_is_refused_and_prune_spares_a_running_job(store, feed):
    refused = []

    def intrude(stage):
        if stage == "compose vectors":
            with ThreadPoolExecutor() as pool:
                rivals = [
                    pool.submit(update, store, feed(records(1, first=900), "rival.jsonl")),
                    pool.submit(prune, store, keep=1, grace_hours=0),
                ]
            refused.extend(type(rival.exception()) for rival in rivals)

    with _AtEachStage(intrude):
        update(store, feed(records(9, first=300)))
    assert refused == [StoreBusyError] * 2
    assert len(contents(store)) == 309


def test_the_lease_of_a_killed_process_is_taken_over(store, feed):
    path = feed(records(9, first=300))
    with doomed(["update", store, path]):
        while not (store / "leases/2").exists():
            time.sleep(0.005)
    assert b'"update"' in (store / "leases/2").read_bytes()
    update(store, path)
    assert len(open_store(store)) == 309
