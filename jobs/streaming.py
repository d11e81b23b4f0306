"""Apply a store's models to a corpus or to stored rows, in order and in bounded memory."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from corpusvec.jobs.cluster.connect import Cluster, callers_client, open_cluster
from corpusvec.jobs.options import remembered_options, sort_options
from corpusvec.jobs.progress import note
from corpusvec.storage.corpus import Corpus, Part, ReadOptions, carried, plan_corpus
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.reader import Store

if TYPE_CHECKING:
    from distributed import Future

R = TypeVar("R")
Load = Callable[[], Iterable[pl.DataFrame]]  # picklable; gives frames of id, text and more

_ALONE_BYTES = 24 << 20  # this process gets through that much text before workers have started
_COMPRESSION = 3
_FRAME_ROWS, _FRAME_BYTES = 16_384, 4 << 20
_WORKER_READS_BYTES = 256 << 20  # the results of what one task reads are held at once


@contextmanager
def workers_if_worthwhile(
    store: Store, source: Corpus | Sequence[Block], options: Mapping[str, Any]
) -> Iterator[Cluster | None]:
    """No cluster for a small input, unless the caller has one or asks for one."""
    asked = any(value is not None for value in options.values()) or callers_client()
    if not asked and _text_bytes(source) < _ALONE_BYTES:
        yield None
        return
    with open_cluster(**options) as cluster:
        cluster.require_visible(store.files.url)
        yield cluster


def _text_bytes(source: Corpus | Sequence[Block]) -> int:
    if not isinstance(source, Corpus):
        return sum(block.ref.text_bytes * len(block) // block.ref.rows for block in source)
    packed = (".gz", ".bz2", ".xz", ".zst", ".parquet", ".xlsx")
    return sum(file.size * _COMPRESSION ** file.url.endswith(packed) for file in source.files)


def map_corpus(
    function: Callable[[pl.DataFrame], R], corpus: Corpus, cluster: Cluster | None
) -> Iterator[R]:
    """`function` of each frame, in order.

    Workers read whole files if there are enough, and take turns at a big one. What is left, such
    as a file that they cannot see, is dealt out from here.
    """
    if cluster is None:
        yield from map_frames(function, (partial(_read, part) for part in corpus.parts(1)), None)
        return
    from corpusvec.jobs.turns import is_worth_turns, map_in_turns  # which imports Dask

    parts = corpus.parts(cluster.slots)

    def is_whole(part: Part) -> bool:
        size = sum(file.size for file in part.files)
        return len(parts) > cluster.slots and size <= _WORKER_READS_BYTES

    for whole, run in groupby(parts, is_whole):
        if whole:
            yield from map_frames(function, (partial(_read, part) for part in run), cluster)
            continue
        for shared, rest in groupby(run, partial(is_worth_turns, cluster=cluster)):
            if shared:
                for part in rest:
                    yield from map_in_turns(
                        function, part, cluster.client, _FRAME_ROWS, _FRAME_BYTES
                    )
            else:  # as bytes, which the scheduler passes on without rebuilding the frame
                packed = (pickle.dumps([frame]) for part in rest for frame in _read(part))
                yield from map_frames(function, (partial(pickle.loads, p) for p in packed), cluster)


def _read(part: Part) -> Iterator[pl.DataFrame]:
    return part.read(_FRAME_ROWS, _FRAME_BYTES)


def stored_loads(blocks: Sequence[Block], carry: Sequence[str]) -> Iterator[Load]:
    return (partial(_read_stored, block, carry) for block in blocks)


def _read_stored(block: Block, carry: Sequence[str]) -> list[pl.DataFrame]:
    columns: dict[str, Sequence[str | None]] = {"id": block.ids(), "text": block.texts()}
    columns |= {carried(name): cells for name, cells in block.columns(carry).items()}
    return [pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))]


def map_frames(
    function: Callable[[pl.DataFrame], R], loads: Iterable[Load], cluster: Cluster | None
) -> Iterator[R]:
    """`function` of each frame, in order, with just enough tasks under way to fill the workers."""
    if cluster is None:
        yield from (function(frame) for load in loads for frame in load())
        return
    client = cluster.client
    pending: deque[Future[list[R]]] = deque()
    try:
        for load in loads:
            pending.append(client.submit(partial(_apply, function, load), pure=False))
            while pending and (pending[0].done() or len(pending) > 3 * cluster.slots):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        if pending and client.status == "running":
            client.cancel(list(pending))


def _apply(function: Callable[[pl.DataFrame], R], load: Load) -> list[R]:
    return [function(frame) for frame in load()]


def split_options(options: Mapping[str, Any]) -> tuple[ReadOptions, dict[str, Any]]:
    """Reading options and the keywords of `open_cluster`, for a job that takes no settings."""
    reading, where, unknown = sort_options(options)
    if unknown:
        raise TypeError(f"unexpected keyword {next(iter(unknown))!r}")
    return reading, where


def plan_like_training(store: Store, urls: Url | Sequence[Url], options: ReadOptions) -> Corpus:
    reading = store.manifest.reading
    corpus = plan_corpus(urls, remembered_options(reading, urls, options), reading.columns)
    for line in (*corpus.notes, f"columns: {corpus.columns}"):
        note(line)
    return corpus
