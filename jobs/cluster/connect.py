"""Choose a cluster, check that it can do the job, and say what it offers."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from corpusvec.jobs.cluster.checks import ANSWER_SECONDS, WorkerChecks, checking_workers
from corpusvec.jobs.cluster.errors import ClusterError
from corpusvec.jobs.cluster.local import local_client
from corpusvec.jobs.progress import Progress

if TYPE_CHECKING:
    from distributed import Client

# A batch queue or a node pool may take minutes to grant the first worker.
FIRST_WORKER_SECONDS = 600


class ClusterOptions(TypedDict, total=False):
    """The keywords of `open_cluster`, for jobs that pass them on."""

    workers: int | None
    memory_limit: str | int | None
    scheduler: str | None
    train_resource: str | None


@dataclass(frozen=True)
class Cluster:
    """A connected Client, which is also Dask's current scheduler."""

    client: "Client"
    memory: int  # bytes of the smallest worker
    threads: int  # cores that a task may use while it runs alone, as training does
    slots: int  # tasks that run at once
    resources: dict[str, float] | None  # pins the training task
    checks: WorkerChecks | None  # workers that this job started need none

    @property
    def local(self) -> bool:
        return self.checks is None

    def require_visible(self, url: str) -> None:
        """Fail unless every worker sees `url`, an absolute path or URL that already exists."""
        if self.checks:
            self.checks.require_visible(url)


@contextmanager
def open_cluster(
    workers: int | None = None,
    memory_limit: str | int | None = None,
    scheduler: str | None = None,
    train_resource: str | None = None,
) -> Iterator[Cluster]:
    """Use `scheduler`; else, unless a size is given, the caller's Client; else this machine."""
    sized = workers is not None or memory_limit is not None
    if scheduler and sized:
        raise ClusterError("--workers and --memory-limit size a local cluster, not --scheduler")
    with ExitStack() as stack:
        stack.enter_context(_naming_lost_workers())
        client = stack.enter_context(_connect(scheduler)) if scheduler else None
        client = client or (None if sized else callers_client())
        if client is None:
            count, memory = _local_size(workers, memory_limit)
            client = stack.enter_context(local_client(count, memory, memory_limit is not None))
            yield Cluster(client, memory, min(count, _cores()), count, None, None)
        else:
            import dask

            stack.enter_context(dask.config.set(scheduler=client))
            if not client.nthreads():
                _wait_for_a_worker(client)
            yield _inspect(client, train_resource, stack.enter_context(checking_workers(client)))


@contextmanager
def _naming_lost_workers() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError
        from distributed.comm import CommClosedError

        if isinstance(error, KilledWorker):
            raise ClusterError(
                "workers kept dying in one task, most likely for lack of memory: give each more "
                "with --memory-limit, or lower --topics, --dimensions or --max-train-tokens"
            ) from error
        if isinstance(error, FutureCancelledError | CommClosedError):
            raise ClusterError(f"the cluster dropped the job: {error}") from error
        raise


def callers_client() -> "Client | None":
    """The Client that the calling program made, if it made one."""
    if "distributed" not in sys.modules:
        return None
    from distributed import Client

    try:
        client: Client = Client.current()
    except ValueError:
        return None
    return client


def _cores() -> int:
    from dask.system import CPU_COUNT

    return int(CPU_COUNT)


def _local_size(workers: int | None, memory_limit: str | int | None) -> tuple[int, int]:
    """One worker a core, as far as the machine's memory goes."""
    from dask.utils import parse_bytes
    from distributed.system import MEMORY_LIMIT

    try:
        memory = None if memory_limit is None else parse_bytes(memory_limit)
    except ValueError:
        raise ClusterError(f"--memory-limit {memory_limit} is not a size such as 2GB") from None
    if memory is not None and memory < 500e6:
        raise ClusterError(f"--memory-limit {memory_limit} is too small: give at least 500MB")
    if workers is not None and workers < 1:
        raise ClusterError("--workers must be at least 1")
    workers = workers or max(1, min(_cores(), MEMORY_LIMIT // (memory or 2 * 10**9)))
    return workers, memory or MEMORY_LIMIT // workers


def _connect(address: str) -> "Client":
    """TLS, if any, comes from Dask's own configuration."""
    from distributed import Client

    try:
        return Client(address, timeout=ANSWER_SECONDS)
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        cause = error.__cause__ or error
        raise ClusterError(f"cannot connect to the scheduler at {address}: {cause}") from None


def _inspect(client: "Client", train_resource: str | None, checks: WorkerChecks) -> Cluster:
    from distributed.system import MEMORY_LIMIT

    workers = list(client.scheduler_info(n_workers=-1)["workers"].values())
    trainers = [w for w in workers if not train_resource or train_resource in w["resources"]]
    if not trainers:
        raise ClusterError(
            f"no worker offers the resource {train_resource}: "
            f"start one with --resources {train_resource}=1"
        )
    return Cluster(
        client,
        memory=min(worker["memory_limit"] or MEMORY_LIMIT for worker in workers),
        threads=min(worker["nthreads"] for worker in trainers),
        slots=sum(worker["nthreads"] for worker in workers),
        resources={train_resource: 1} if train_resource else None,
        checks=checks,
    )


def _wait_for_a_worker(client: "Client") -> None:
    try:
        with Progress().stage("wait for a worker"):
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError:
        raise ClusterError(f"no worker joined in {FIRST_WORKER_SECONDS} s") from None
