"""Lists and Dask collections, as partitions for the block functions."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, offsets_of
from corpusvec.pipeline.tasks import compute, constant, current_client, task

_TEXTS_A_PARTITION = 4096


def scheduler_for(data: Any) -> AbstractContextManager[Any]:
    """Lists stay in this process. Dask collections go to the caller's scheduler, or to threads."""
    if dask.is_dask_collection(data) and get_scheduler():
        return nullcontext()
    threads: AbstractContextManager[Any] = dask.config.set(scheduler="threads")
    return threads


def task_threads() -> int:
    client = current_client()
    return min(client.nthreads().values(), default=1) if client else CPU_COUNT


def worker_memory() -> int:
    client = current_client()
    workers = client.scheduler_info()["workers"].values() if client else ()
    return min((worker["memory_limit"] or MEMORY_LIMIT for worker in workers), default=MEMORY_LIMIT)


def as_texts(texts: Any) -> list[str]:
    """A list of strings from any one-dimensional collection or one-column table."""
    if isinstance(texts, str | bytes):
        raise DataError("expected a list of texts, but got a single one")
    if getattr(texts, "shape", ())[1:] == (1,):
        texts = np.asarray(texts)[:, 0]
    listed = texts.tolist() if hasattr(texts, "tolist") else list(texts)
    for row, text in enumerate(listed):
        if not isinstance(text, str):
            raise DataError(f"text {row} is {type(text).__name__}, not a string")
    return list(listed)


def text_partitions(texts: Any) -> list[Delayed]:
    if dask.is_dask_collection(texts):
        return [task(as_texts, part) for part in _partitions(texts)]
    listed = as_texts(texts)
    starts = range(0, max(len(listed), 1), _TEXTS_A_PARTITION)
    return [constant(listed[start : start + _TEXTS_A_PARTITION]) for start in starts]


def row_ranges(sizes: list[int], labels: int) -> list[Array]:
    """The row numbers of each partition, which must add up to as many as there are labels."""
    if sum(sizes) != labels:
        raise DataError(f"there are {sum(sizes):,} rows but {labels:,} labels")
    return [np.arange(start, end) for start, end in pairwise(offsets_of(sizes))]


def apply_to_texts(function: Callable[[Any, list[str]], Array], model: Any, texts: Any) -> Any:
    """`function(model, texts)`: at once for a list, and as a lazy array for a Dask collection."""
    if not dask.is_dask_collection(texts):
        return function(model, as_texts(texts))
    parts, shared, like = text_partitions(texts), constant(model), function(model, [""])
    with scheduler_for(texts):
        sizes = compute([task(len, part) for part in parts])
    blocks = [
        da.from_delayed(task(function, shared, part), (size, *like.shape[1:]), like.dtype)
        for part, size in zip(parts, sizes, strict=True)
    ]
    return da.concatenate(blocks)


def in_memory(data: Any) -> Any:
    return data.compute() if dask.is_dask_collection(data) else data


def _partitions(collection: Any) -> list[Delayed]:
    parts = collection.to_delayed()
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)
