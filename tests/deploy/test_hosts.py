"""The commands in deploy/, on hosts that share nothing but S3."""

import json
import subprocess
import sys

import numpy as np
import pytest
import s3fs

from corpusvec.jobs import load_model, verify
from corpusvec.storage import open_store
from tests import news as corpus
from tests.deploy.hosts import Network, need_namespaces
from tests.deploy.manifests import compose_commands, cron_command, kubernetes_commands
from tests.needs import need_program
from tests.s3 import s3  # noqa: F401

STORE = "s3://corpusvec/corpus.zarr"
LEFT_BEHIND = """
import time
from distributed import Client

def left(dask_scheduler):
    return [*dask_scheduler.tasks, *dask_scheduler.extensions["publish"].datasets]

with Client("tls://scheduler:8786") as client:
    for _ in range(100):
        time.sleep(0.1 * bool(client.run_on_scheduler(left)))
    print(client.run_on_scheduler(left))
"""
WITHOUT_CERTIFICATE = """
import socket, ssl
context = ssl._create_unverified_context()
context.wrap_socket(socket.create_connection(("scheduler", 8786))).recv(1)
"""


@pytest.fixture
def network(s3, tmp_path):  # noqa: F811
    need_namespaces()
    need_program("socat")
    bucket = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
    bucket.mkdir("corpusvec")
    for first in range(0, 900, 300):
        path = corpus.write(tmp_path / f"{first:03}.jsonl", corpus.records(300, first))
        bucket.put_file(str(path), f"corpusvec/corpus/{path.name}")
    with Network(tmp_path, s3.address.rpartition(":")[2]) as network:
        network.lay()
        for host in ("scheduler", "client", "one", "two"):
            network.add_host(host)
        yield network
    bucket.rm("corpusvec", recursive=True)


class Deployment:
    """One manifest's commands, with the corpus on S3 and each host told its address."""

    def __init__(self, network, commands):
        self.network, self.commands = network, commands
        values = {"/corpus": "s3://corpusvec/corpus", "$(POD_IP)": network.addresses["scheduler"]}
        scheduler, self.job = (
            [values.get(word, word) for word in commands[role]] for role in ("scheduler", "job")
        )
        self._start("scheduler", scheduler, "Scheduler at")

    def worker(self, host, *flags, env=None):
        words = [*self.commands["worker"], "--host", self.network.addresses[host], *flags]
        return self._start(host, words, "Registered to", env)

    def _start(self, host, words, ready, env=None):
        process = self.network.start(host, words, env, stderr=subprocess.PIPE)
        read_until(process, ready)
        self.network.start(host, ["cat"], stdin=process.stderr)  # the rest shows after a failure
        return process


def read_until(process, words):
    log = []
    for line in process.stderr:
        if words in line:
            return
        log.append(line)
    pytest.fail("".join(log))


def test_compose_survives_a_change_of_workers_and_admits_no_stranger(network):
    cluster = Deployment(network, compose_commands())
    first = cluster.worker("one")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    job = network.start("client", [*cluster.job, "--json"], **pipes)
    read_until(job, "train word vectors: started")
    network.kill(first)
    cluster.worker("two")
    out, log = job.communicate(timeout=300)
    assert job.returncode == 0, log
    assert json.loads(out)["validation"]["scores"]["accuracy"] > 0.8

    verify(STORE)
    store = open_store(STORE)
    texts = [row["text"] for first in (0, 300, 600) for row in corpus.records(300, first)]
    assert store.ids.tolist() == list(map(str, range(900)))
    np.testing.assert_array_equal(store.vectors.compute(), load_model(STORE).transform(texts))

    assert network.run("client", [sys.executable, "-c", LEFT_BEHIND])[0].strip() == "[]"
    assert "SSL" in network.run("client", [sys.executable, "-c", WITHOUT_CERTIFICATE], status=1)[1]
    sockets = network.run("scheduler", ["ss", "--listening", "--tcp", "--numeric", "--no-header"])[
        0
    ]
    addresses = {line.split()[3] for line in sockets.splitlines()}
    assert {a for a in addresses if not a.startswith("127.0.0.1:")} == {"10.77.0.1:8786"}


def test_kubernetes_runs_then_updates(network, tmp_path):
    cluster = Deployment(network, kubernetes_commands())
    cluster.worker("one")
    cluster.worker("two", "--resources", "training=1")
    network.run("client", [*cluster.job, "--train-resource", "training"])
    feed = corpus.write(tmp_path / "feed.jsonl", corpus.records(10, 900))
    s3fs.S3FileSystem().put_file(str(feed), "corpusvec/corpus/900.jsonl")
    assert json.loads(network.run("client", cron_command())[0])["documents"] == 910


def test_a_worker_that_cannot_do_the_job_is_named(network, tmp_path):
    cluster = Deployment(network, compose_commands())
    network.add_host("remote", s3=False)
    remote = cluster.worker("remote")
    log = network.run("client", cluster.job, status=8)[1]
    assert f"worker tls://{network.addresses['remote']}" in log
    assert f"cannot reach {STORE}" in log
    network.kill(remote)

    (release := tmp_path / "old" / "corpusvec-0.0.1.dist-info").mkdir(parents=True)
    (release / "METADATA").write_text("Name: corpusvec\nVersion: 0.0.1\n")
    cluster.worker("one")
    job = network.start("client", [*cluster.job, "--epochs", "10000000"], stderr=subprocess.PIPE)
    read_until(job, "train word vectors: started")
    cluster.worker("two", env={"PYTHONPATH": str(release.parent)})
    assert "has corpusvec 0.0.1" in job.communicate(timeout=300)[1]
    assert job.returncode == 8
    assert "has corpusvec 0.0.1" in network.run("client", cluster.job, status=8)[1]
