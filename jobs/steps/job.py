"""A job that writes to a store: its lease, its cluster, its stages and its record."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from corpusvec import pipeline, storage
from corpusvec.jobs.cluster import Cluster, open_cluster
from corpusvec.jobs.progress import Progress
from corpusvec.pipeline.tasks import task
from corpusvec.storage.corpus import public_url
from corpusvec.storage.errors import StorageError
from corpusvec.storage.store import versions
from corpusvec.storage.store.checksums import digest
from corpusvec.storage.store.files import Files, Url
from corpusvec.storage.store.lease import Lease, hold_lease
from corpusvec.storage.store.manifest import Manifest
from corpusvec.storage.store.reader import Store
from corpusvec.storage.store.work import Work

R = TypeVar("R")


@dataclass
class Job:
    """`live` is the latest version. `result` is returned to the caller, and kept in the record."""

    name: str
    run_id: str
    work: Work
    lease: Lease
    live: Manifest | None
    where: Mapping[str, Any]
    stack: ExitStack
    progress: Progress = field(default_factory=Progress)
    result: dict[str, Any] = field(default_factory=dict)

    @property
    def files(self) -> Files:
        return self.work.files

    @property
    def store(self) -> Store:
        assert self.live
        return Store(self.files, self.live)

    @property
    def next_version(self) -> int:
        return self.live.version + 1 if self.live else 1

    @property
    def erased(self) -> str | None:
        """The part that lists the ids which no version may hold."""
        return self.live.erased if self.live else None

    @cached_property
    def cluster(self) -> Cluster:
        """Opened on first use, so a job with nothing to do starts none."""
        cluster = self.stack.enter_context(open_cluster(**self.where))
        cluster.require_visible(f"{self.files.url}/{_record_path(self.run_id)}")
        return cluster

    @property
    def task_memory(self) -> int:
        """The bytes that one task may count on."""
        cluster = self.cluster
        return cluster.memory // (1 if cluster.local else cluster.threads)

    def compute(
        self, stage: str, calls: Iterable[Callable[[], R]], size: Callable[[R], int] | None = None
    ) -> list[R]:
        """Make each call on a worker. `size` counts the documents in a result."""
        tasks = [task(partial(call)) for call in calls]
        if not tasks:
            return []
        client = self.cluster.client
        with self.progress.stage(stage, unit="documents" if size else "blocks") as shown:
            return shown.compute(client, tasks, size)

    def publish(self, manifest: Manifest, **summary: Any) -> None:
        summary["timings"] = self.progress.timings
        manifest = msgspec.structs.replace(
            manifest,
            version=self.next_version,
            created=versions.now(),
            job=self.name,
            summary=summary,
        )
        self.lease.check()
        versions.create_version(self.files, manifest)
        self.live = manifest
        self.result["status"] = "published"


@contextmanager
def open_job(name: str, url: Url, where: Mapping[str, Any] | None = None) -> Iterator[Job]:
    """Only `run` may start a store. However the job ends, it leaves a record in runs/."""
    files = Files.at(url)
    if name == "run":
        versions.prepare(files)
    else:
        versions.read_version(files)
    run_id = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{name}-{uuid.uuid4().hex[:6]}"
    result: dict[str, Any] = {"status": "unchanged", "store": str(files)}
    progress = Progress()
    with _recorded(files, name, run_id, result), ExitStack() as stack:
        result["timings"] = progress.timings
        lease = stack.enter_context(hold_lease(files, name))
        live = versions.read_version(files) if versions.numbers(files) else None
        work = Work(files, _code_version())
        job = Job(name, run_id, work, lease, live, where or {}, stack, progress, result)
        yield job
        store = job.store
        result |= {"version": store.version, "documents": len(store), "width": store.manifest.width}
        result |= {"model": store.model_id, "classifier": store.classifier_id}


@contextmanager
def _recorded(files: Files, name: str, run_id: str, result: dict[str, Any]) -> Iterator[None]:
    def save(record: dict[str, Any]) -> None:
        text = msgspec.json.format(msgspec.json.encode(record))
        files.write({_record_path(run_id): text + b"\n"}, durable=False)

    started = time.perf_counter()
    result |= {"job": name, "started": versions.now(), "record": _record_path(run_id)}
    save(result | {"status": "unfinished"})
    failure = {}
    try:
        yield
    except BaseException as error:
        failure = {"status": "failed", "error": public_url(f"{type(error).__name__}: {error}")}
        raise
    finally:
        result["seconds"] = round(time.perf_counter() - started, 3)
        with suppress(StorageError):  # the outcome matters more than its record
            save(result | failure)


def _record_path(run_id: str) -> str:
    return f"runs/{run_id}.json"


@cache
def _code_version() -> str:
    """A hash of the source, which unlike a version number cannot be forgotten in a release."""
    folders = [pipeline.__path__[0], storage.__path__[0], str(Path(__file__).parent)]
    sources = (path for folder in folders for path in sorted(Path(folder).rglob("*.py")))
    return digest(b"".join(path.read_bytes() for path in sources))
