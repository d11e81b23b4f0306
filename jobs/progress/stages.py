"""Count and time a job's stages, from the client or from a worker."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from distributed import Client

_TOPIC = "corpusvec-progress"


class Display(Protocol):
    """Shows progress. Its methods may be called from any thread."""

    def update(self, stage: "Stage") -> None: ...

    def finish(self, stage: "Stage", succeeded: bool) -> None: ...

    def note(self, message: str) -> None: ...


displays: list[Display] = []


def note(message: str) -> None:
    """Tell whoever watches the job, such as which columns it took."""
    for display in displays:
        display.note(message)


@dataclass(eq=False)
class Stage:
    """One step of a job: `done` of `total` units so far."""

    name: str
    total: int | None
    unit: str
    done: int = 0
    started: float = field(default_factory=time.perf_counter)
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def update(self, done: int, total: int | None = None, unit: str | None = None) -> None:
        self.done, self.total, self.unit = done, total or self.total, unit or self.unit
        for display in displays:
            display.update(self)

    def advance(self, count: int = 1) -> None:
        self.update(self.done + count)

    def compute(
        self, client: "Client", tasks: Iterable[Any], size: Callable[[Any], int] | None = None
    ) -> list[Any]:
        """Results of delayed tasks or futures, in order. Each counts `size(result)`, or 1.

        The first failure is raised at once, and cancels the rest.
        """
        from distributed import as_completed

        futures = client.compute(list(tasks))
        self.update(self.done, None if size else self.total or len(futures))
        results = {}
        try:
            for batch in as_completed(futures).batches():
                for future, result in zip(batch, client.gather(batch), strict=True):
                    results[future.key] = result
                    self.advance(size(result) if size else 1)
        except BaseException:
            client.cancel(futures)
            raise
        return [results[future.key] for future in futures]

    def remote(self, client: "Client") -> Callable[[int, int], None]:
        """A picklable `report(done, total)` that a task may call on a worker."""
        token = uuid.uuid4().hex

        def receive(event: tuple[float, list[Any]]) -> None:
            sender, done, total = event[1]
            if sender == token:
                self.update(done, total)

        client.subscribe_topic(_TOPIC, receive)
        self.cleanup.callback(_unsubscribe, client)
        return partial(_report, token)


class Progress:
    """The stages of one job. `timings` has each one's seconds, in order, for the run record."""

    def __init__(self) -> None:
        self.timings: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, total: int | None = None, unit: str = "blocks") -> Iterator[Stage]:
        stage, succeeded = Stage(name, total, unit), False
        stage.update(0)
        try:
            with stage.cleanup:
                yield stage
            succeeded = True
        finally:
            self.timings[name] = round(self.timings.get(name, 0) + stage.seconds, 3)
            for display in displays:
                display.finish(stage, succeeded)


def _report(token: str, done: int, total: int) -> None:
    from distributed import get_worker

    get_worker().log_event(_TOPIC, [token, int(done), int(total)])


def _unsubscribe(client: "Client") -> None:
    if client.status == "running":
        client.unsubscribe_topic(_TOPIC)
