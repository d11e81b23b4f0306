"""Workers take turns at the stretches of one large file, and each result comes back in order.

A task takes one stretch, so its results stay small. The open file waits on the worker for the next.
Tasks are bound to their workers, because a reader that Dask moved would start from the top again.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from corpusvec.jobs.cluster.connect import Cluster
from corpusvec.jobs.cluster.errors import ClusterError
from corpusvec.pipeline.tasks import slots_of
from corpusvec.storage.corpus import Part
from corpusvec.storage.corpus.source import PIECES_A_STRETCH, Turn
from corpusvec.storage.corpus.streams import PIECE_BYTES

if TYPE_CHECKING:
    from distributed import Client, Future

R = TypeVar("R")
Frames = list[pl.DataFrame]

_MOST_READERS = 64  # since each passes over the whole file
_STRETCH_BYTES = PIECES_A_STRETCH * PIECE_BYTES
_AHEAD = 2  # tasks of one reader are under way at once
_MOST_LOSSES = 4  # of workers, during one stretch
_FIRST_WAIT_SECONDS = 2


def is_worth_turns(part: Part, cluster: Cluster) -> bool:
    """Whether the workers see this file, and it has a few stretches for each."""
    file, readers = part.files[0], min(cluster.slots, _MOST_READERS)
    if file.size < _AHEAD * readers * _STRETCH_BYTES:
        return False
    seen = cluster.checks is None or cluster.checks.all_pass(file.check_unchanged)
    return seen and part.has_quick_stretches()


def map_in_turns(
    function: Callable[[pl.DataFrame], R], part: Part, client: "Client", rows: int, size: int
) -> Iterator[R]:
    """The turns are dealt anew when a worker leaves, or when the cluster has doubled."""
    stretch = losses = 0
    while losses < _MOST_LOSSES:
        client.wait_for_workers(1)
        with closing(_Readers(client, function, partial(Cursor, part, rows, size))) as readers:
            try:
                for results in readers.results_from(stretch):
                    yield from results
                    stretch, losses = stretch + 1, 0
            except _DealAgainError as error:
                losses += error.lost
            else:
                return
    raise ClusterError(
        f"workers kept dying at one place in {part.files[0].url}, most likely for lack of memory: "
        "give each more with --memory-limit"
    )


@dataclass
class _DealAgainError(Exception):
    lost: bool  # the worker of the stretch that is due


class _Readers:
    """A cursor in each of the cluster's slots."""

    def __init__(
        self,
        client: "Client",
        function: Callable[[pl.DataFrame], Any],
        cursor: Callable[[Turn], "Cursor"],
    ) -> None:
        self._client, self._apply, self._cursor = client, partial(_apply, function), cursor
        self._homes = slots_of(client)[:_MOST_READERS]
        self._pending: deque[Future[list[Any] | None]] = deque()

    def results_from(self, stretch: int) -> Iterator[list[Any]]:
        """Each stretch's, until every reader has come to the end."""
        count, ended = len(self._homes), 0
        if not count:
            raise _DealAgainError(lost=False)
        cursors = [self._submit(n, partial(self._cursor, Turn(n, count))) for n in range(count)]
        while ended < count:
            for later in range(stretch + len(self._pending), stretch + _AHEAD * count):
                cursor = cursors[later % count]
                self._pending.append(self._submit(later, self._apply, cursor, later))
            results = self._results_of(stretch)
            stretch, ended = stretch + 1, ended + 1 if results is None else 0
            yield results or []

    def close(self) -> None:
        if self._pending and self._client.status == "running":
            self._client.cancel(list(self._pending))

    def _submit(self, stretch: int, *call: Any) -> "Future[Any]":
        home = self._homes[stretch % len(self._homes)]
        return self._client.submit(*call, workers=[home], pure=False)

    def _results_of(self, stretch: int) -> list[Any] | None:
        seconds = _FIRST_WAIT_SECONDS
        while True:
            self._check_cluster(stretch)
            try:
                results = self._pending[0].result(seconds)
            except TimeoutError:
                if self._pending[0].status == "error":
                    raise
                seconds *= 2
            else:
                self._pending.popleft()
                return results

    def _check_cluster(self, stretch: int) -> None:
        present = slots_of(self._client)
        lost = self._homes[stretch % len(self._homes)] not in present
        if lost or min(len(present), _MOST_READERS) >= 2 * len(self._homes):
            raise _DealAgainError(lost)


def _apply(function: Callable[[pl.DataFrame], R], cursor: "Cursor", stretch: int) -> list[R] | None:
    frames = cursor.frames_of(stretch)
    return None if frames is None else [function(frame) for frame in frames]


class Cursor:
    """One reader's place in a file. It only saves time: one that Dask spills starts again."""

    def __init__(self, part: Part, rows: int, size: int, turn: Turn) -> None:
        self._part, self._turn, self._limits = part, turn, (rows, size)
        self._lock = threading.Lock()
        self._rewind()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cursor, (self._part, *self._limits, self._turn)

    def _rewind(self) -> None:
        frames = self._part.read_turn(self._turn, *self._limits, None)
        self._stretches = groupby(frames, itemgetter(0))
        self._recent: dict[int, Frames] = {}  # since two tasks may come in either order
        self._forgotten = self._last = -1

    def frames_of(self, stretch: int) -> Frames | None:
        """None once this reader has nothing from `stretch` on."""
        with self._lock:
            if stretch <= self._forgotten:
                self._rewind()
            try:
                while self._last < stretch and (found := next(self._stretches, None)):
                    self._last = found[0]
                    self._recent[self._last] = [frame for _, frame in found[1]]
                    if len(self._recent) > _AHEAD:
                        self._forgotten = min(self._recent)
                        del self._recent[self._forgotten]
            except BaseException:
                self._rewind()  # a reader that failed must not look like one that ended
                raise
            return self._recent.get(stretch, []) if stretch <= self._last else None
