"""Check that workers run this corpusvec and reach the store, those that join later too."""

import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from corpusvec.jobs.cluster.errors import ClusterError

if TYPE_CHECKING:
    from distributed import Client

ANSWER_SECONDS = 10
_WATCH_SECONDS = 0.5


class WorkerChecks:
    def __init__(self, client: "Client") -> None:
        self.failure: ClusterError | None = None
        self._client = client
        self._urls: list[str] = []
        self._passed: set[str] = set()
        self._callers_tasks = set(client.futures)

    def require_visible(self, url: str) -> None:
        self._urls.append(url)
        self._check_visible(url, self._client.nthreads())

    def all_pass(self, check: Callable[[], None]) -> bool:
        """Whether `check` returns, and soon, on every worker."""
        answers = self._ask(self._client.nthreads(), _in_time, check)
        return all(answer is None for answer in answers.values())

    def check_newcomers(self) -> None:
        newcomers, ours = self._client.nthreads().keys() - self._passed, version("corpusvec")
        for worker, theirs in self._ask(newcomers, version, "corpusvec").items():
            if theirs != ours:
                found = f"corpusvec {theirs}" if isinstance(theirs, str) else "no corpusvec"
                raise ClusterError(f"worker {worker} has {found}, and this client has {ours}")
        for url in self._urls:
            self._check_visible(url, newcomers)
        self._passed |= newcomers

    def watch(self, ended: threading.Event) -> None:
        """Once a newcomer fails, cancel the job's tasks until the job notices."""
        from distributed import Future

        while not ended.wait(_WATCH_SECONDS):
            with suppress(Exception):  # a lost scheduler is for the job itself to report
                try:
                    self.check_newcomers()
                except ClusterError as error:
                    self.failure = error
                if self.failure:
                    keys = self._client.futures.keys() - self._callers_tasks
                    self._client.cancel([Future(key, self._client) for key in keys])

    def _check_visible(self, url: str, workers: Collection[str]) -> None:
        from corpusvec.storage.corpus import public_url

        for worker, answer in self._ask(workers, _exists, url).items():
            if answer is not True:
                cause = public_url(f"{url}: {answer or 'not found there'}")
                raise ClusterError(
                    f"worker {worker} cannot reach {cause}. "
                    "Give every worker the same file system, or the same S3 settings."
                )

    def _ask(
        self, workers: Collection[str], question: Callable[[Any], Any], about: object
    ) -> dict[str, Any]:
        """Each worker's answer or exception. One that was lost meanwhile has no say."""
        if not workers:
            return {}
        answers = self._client.run(question, about, workers=list(workers), on_error="return")
        present = self._client.nthreads()
        return {worker: answer for worker, answer in answers.items() if worker in present}


@contextmanager
def checking_workers(client: "Client") -> Iterator[WorkerChecks]:
    checks, ended = WorkerChecks(client), threading.Event()
    checks.check_newcomers()
    threading.Thread(target=checks.watch, args=(ended,), daemon=True).start()
    try:
        yield checks
    except Exception:
        if checks.failure:
            raise checks.failure from None
        raise
    finally:
        ended.set()


def _exists(url: str) -> bool:
    import fsspec

    def look() -> bool:
        filesystem, path = fsspec.url_to_fs(url, use_listings_cache=False)
        return bool(filesystem.info(path))

    try:
        return bool(_in_time(look))
    except FileNotFoundError:
        return False


def _in_time(look: Callable[[], object]) -> object:
    """Runs on a worker. S3 clients retry for minutes, so a look-up gets a deadline."""
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(look).result(ANSWER_SECONDS)
    except TimeoutError:
        raise TimeoutError(f"no answer in {ANSWER_SECONDS} s") from None
    finally:
        pool.shutdown(wait=False)
