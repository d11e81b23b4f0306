"""Several hosts on one machine: network namespaces on a bridge, with no route out."""

import os
import signal
import subprocess
import uuid
from contextlib import ExitStack, suppress

from tests.command import environment, execute
from tests.deploy.manifests import DEPLOY
from tests.needs import need, need_program

# Each host has its own names and its own folder, where no other can see it.
_ENTER = (
    'mount --bind "$0/hosts" /etc/hosts && mount -t tmpfs own "$0/own" && cd "$0/own" && exec "$@"'
)


def need_namespaces():
    need_program("ip")
    tried = subprocess.run(
        [need_program("unshare"), "--net", "--mount", "true"], capture_output=True
    )
    need(tried.returncode == 0, "the right to make network namespaces")


class Network(ExitStack):
    """Leaving it ends its processes and removes its namespaces."""

    def __init__(self, folder, s3_port):
        super().__init__()
        self.folder, self.s3_port = folder, s3_port
        self.prefix, self.addresses = f"corpusvec-{uuid.uuid4().hex[:6]}-", {}

    def lay(self):
        (self.folder / "own").mkdir()
        names = "127.0.0.1 localhost\n10.77.0.1 scheduler corpusvec-scheduler\n"
        (self.folder / "hosts").write_text(names)
        execute(DEPLOY / "make-certificates.sh", self.folder / "tls")
        config = (DEPLOY / "dask.yaml").read_text()
        (self.folder / "dask.yaml").write_text(
            config.replace("/etc/dask-tls", f"{self.folder}/tls")
        )
        self._namespace("switch")
        self._ip("switch", "link add bridge0 up type bridge")
        # A socket file carries S3 from each host's loopback to the server on ours.
        relay = (
            "socat",
            "UNIX-LISTEN:s3,fork,backlog=128",
            f"TCP:127.0.0.1:{self.s3_port},nodelay",
        )
        self._start(relay, cwd=self.folder)

    def add_host(self, name, s3=True):
        address = self.addresses[name] = f"10.77.0.{len(self.addresses) + 1}"
        self._namespace(name)
        self._ip("switch", f"link add {name} type veth peer name eth0 netns {self.prefix}{name}")
        self._ip("switch", f"link set {name} master bridge0 up")
        for line in (f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up"):
            self._ip(name, line)
        if s3:
            listen = f"TCP-LISTEN:{self.s3_port},bind=127.0.0.1,fork,backlog=128,nodelay"
            self._start((*self._exec(name), "socat", listen, "UNIX:s3"), cwd=self.folder)

    def start(self, host, words, env=None, **options):
        env = environment(DASK_CONFIG=str(self.folder / "dask.yaml")) | (env or {})
        env["TMPDIR"] = str(self.folder / "own")
        return self._start(
            (*self._exec(host), "sh", "-c", _ENTER, self.folder, *words), env=env, **options
        )

    def run(self, host, words, status=0, env=None):
        process = self.start(host, words, env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, errors = process.communicate(timeout=300)
        assert process.returncode == status, out + errors
        return out, errors

    @staticmethod
    def kill(process):
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _start(self, words, **options):
        process = subprocess.Popen(list(map(str, words)), text=True, process_group=0, **options)
        self.enter_context(process)
        self.callback(self.kill, process)
        return process

    def _exec(self, host):
        return "ip", "netns", "exec", self.prefix + host

    def _namespace(self, name):
        execute("ip", "netns", "add", self.prefix + name)
        self.callback(execute, "ip", "netns", "delete", self.prefix + name)

    def _ip(self, host, line):
        execute("ip", "-netns", self.prefix + host, *line.split())
