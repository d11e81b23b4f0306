"""One writer at a time, on a disk or on S3, with no lock that outlives a killed job.

The writer holds the highest-numbered file in leases/, which it made only-if-absent and keeps
rewriting. A rival takes the next number once that file is released, or has fallen silent.
"""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import msgspec
import psutil

from corpusvec.storage.errors import StorageError, StoreBusyError
from corpusvec.storage.store.files import Files

BEAT_SECONDS = 1.0
SILENCE_SECONDS = 15.0


class _Holder(msgspec.Struct, frozen=True):
    job: str
    host: str
    process_space: str
    pid: int
    beat: str


@dataclass(frozen=True)
class Lease:
    files: Files
    number: int

    def check(self) -> None:
        """Call before publishing or deleting: a job that stalled may have been taken for dead."""
        if _numbers(self.files)[-1:] != [self.number]:
            raise StoreBusyError(f"another job has taken over {self.files}")


@contextmanager
def hold_lease(files: Files, job: str) -> Iterator[Lease]:
    earlier = _numbers(files)
    if earlier:
        _await_end(files, _path(earlier[-1]))
    lease = Lease(files, max(earlier, default=0) + 1)
    path = _path(lease.number)
    if not files.create(path, _signature(job)):
        raise StoreBusyError(f"another job has just started writing to {files}")
    done = threading.Event()

    def beat() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(StorageError):  # the job's own writes will report the fault
                files.write({path: _signature(job)}, durable=False)
        with suppress(StorageError):
            files.write({path: b"null"}, durable=False)

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        lease.check()
        files.delete([_path(number) for number in earlier])
        yield lease
    finally:
        done.set()
        heart.join(SILENCE_SECONDS)


def _await_end(files: Files, path: str) -> None:
    first, deadline = _holder(files, path), time.monotonic() + SILENCE_SECONDS
    holder = first
    while holder and not _has_died(holder) and time.monotonic() < deadline:
        if holder != first:
            raise StoreBusyError(
                f"`{holder.job}` is writing to {files} (process {holder.pid} on {holder.host}); "
                "try again when it has finished"
            )
        time.sleep(BEAT_SECONDS / 5)
        holder = _holder(files, path)


def _holder(files: Files, path: str) -> _Holder | None:
    try:
        return msgspec.json.decode(files.get(path) or b"", type=_Holder)
    except msgspec.DecodeError:  # released, or torn by a power cut
        return None


def _has_died(holder: _Holder) -> bool:
    if (holder.host, holder.process_space) != (socket.gethostname(), _process_space()):
        return False
    try:
        return bool(psutil.Process(holder.pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _signature(job: str) -> bytes:
    holder = _Holder(job, socket.gethostname(), _process_space(), os.getpid(), uuid.uuid4().hex)
    return msgspec.json.encode(holder)


def _process_space() -> str:
    """Containers may share a host name, and still not see each other's processes."""
    return os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]


def _numbers(files: Files) -> list[int]:
    return sorted(int(name) for name in files.names("leases") if name.isdigit())


def _path(number: int) -> str:
    return f"leases/{number}"
