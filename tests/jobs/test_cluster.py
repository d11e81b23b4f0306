import os
import signal
import socket
import subprocess
import sys
import time

import dask
import psutil
import pytest
from distributed import Client, LocalCluster

from corpusvec.jobs.cluster import ClusterError, open_cluster


def blas_threads():
    import threadpoolctl

    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}


@pytest.fixture
def shared():
    """Someone else's cluster: a small worker, and a large one that offers a resource."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=0, processes=False, **loopback) as cluster:
        for name, extra in [("small", {}), ("large", {"nthreads": 3, "resources": {"big": 1}})]:
            options = cluster.new_spec["options"] | {"nthreads": 1, "memory_limit": "3GB"} | extra
            cluster.worker_spec[name] = cluster.new_spec | {"options": options}
        cluster.scale(2)
        cluster.wait_for_workers(2)
        yield cluster.scheduler_address


def test_local_workers_are_processes_on_loopback_and_leave_nothing_behind():
    environment, children = dict(os.environ), set(psutil.Process().children())
    with open_cluster(workers=2, memory_limit="1GB") as cluster:
        assert (cluster.memory, cluster.slots) == (10**9, 2)
        pids = set(cluster.client.run(os.getpid).values())
        assert len(pids - {os.getpid()}) == 2
        assert dask.delayed(os.getpid)().compute() in pids
        assert cluster.client.submit(blas_threads).result() == {1}
        hosts = {
            connection.laddr.ip
            for pid in (os.getpid(), *pids)
            for connection in psutil.Process(pid).net_connections()
        }
        assert hosts == {"127.0.0.1"}
    assert dict(os.environ) == environment
    assert set(psutil.Process().children()) == children
    assert not any(map(psutil.pid_exists, pids))


def test_a_killed_worker_is_replaced():
    with open_cluster(workers=1) as cluster:
        first = cluster.client.submit(os.getpid, pure=False).result()
        os.kill(first, signal.SIGKILL)
        assert cluster.client.submit(os.getpid, pure=False).result() != first


def test_workers_end_when_their_job_is_killed(tmp_path):
    script = tmp_path / "unguarded.py"  # with no __main__ guard, as users write them
    script.write_text(
        "import os, time\n"
        "from corpusvec.jobs.cluster import open_cluster\n"
        "with open_cluster(workers=1) as cluster:\n"
        "    print(cluster.client.submit(os.getpid).result(), flush=True)\n"
        "    time.sleep(100)\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as job:
        worker = psutil.Process(int(job.stdout.readline()))
        job.kill()
    for _ in range(600):
        if worker.is_running():
            time.sleep(0.05)
    assert not worker.is_running()


def test_a_scheduler_is_inspected_and_training_is_pinned(shared, tmp_path):
    with open_cluster(scheduler=shared, train_resource="big") as cluster:
        assert (cluster.threads, cluster.slots, cluster.memory) == (3, 4, 3 * 10**9)
        assert cluster.resources == {"big": 1}
        cluster.require_visible(str(tmp_path))
        with pytest.raises(ClusterError, match=r"cannot reach .*absent"):
            cluster.require_visible(str(tmp_path / "absent"))
    with pytest.raises(ClusterError, match="--resources gpu=1"):
        open_cluster(scheduler=shared, train_resource="gpu").__enter__()


def test_the_callers_client_is_used_and_left_open(shared):
    with Client(shared) as client:
        with open_cluster() as cluster:
            assert cluster.client is client
        assert client.submit(abs, -1).result() == 1


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr("corpusvec.jobs.cluster.connect.ANSWER_SECONDS", 0.3)
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"cannot connect to the scheduler at {address}"):
            open_cluster(scheduler=address).__enter__()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"workers": 0}, "at least 1"),
        ({"memory_limit": "lots"}, "not a size"),
        ({"memory_limit": "2"}, "too small"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not --scheduler"),
    ],
)
def test_bad_options_name_the_flag(options, cause):
    with pytest.raises(ClusterError, match=cause):
        open_cluster(**options).__enter__()
