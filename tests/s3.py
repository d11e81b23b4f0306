"""A real S3 server on loopback. Import `s3` into a test module to use it."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import pytest

from tests.needs import need_program

KEY, SECRET = "corpusvec-test", "dummy-secret-5f3a9c"


class Server:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def start(self):
        settings = {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET}
        settings |= dict.fromkeys(["UPDATE", "BROWSER", "CALLHOME_ENABLE"], "off")
        self.process = subprocess.Popen(
            [need_program("minio"), "server", self.folder / "data", "--address", self.address],
            env={"HOME": str(self.folder), "PATH": os.environ["PATH"]}
            | {f"MINIO_{name}": value for name, value in settings.items()},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(600):
            try:
                direct.open(f"http://{self.address}/minio/health/cluster").close()
                return
            except OSError:
                time.sleep(0.1)
        pytest.fail("the S3 server did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def outage(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A server with the bucket `bucket`, to which this process and its children are pointed."""
    import s3fs

    server = Server(tmp_path_factory.mktemp("s3"))
    server.start()
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
                patch.delenv(name)
            for name, value in server.environment.items():
                patch.setenv(name, value)
            s3fs.S3FileSystem.clear_instance_cache()
            s3fs.S3FileSystem().mkdir("bucket")
            yield server
    finally:
        server.stop()
        s3fs.S3FileSystem.clear_instance_cache()
