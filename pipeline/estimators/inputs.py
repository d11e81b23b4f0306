"""Lists and Dask collections, as partitions for the block functions."""

from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import Any

import dask
import numpy as np
from dask.base import get_scheduler
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, offsets_of
from corpusvec.pipeline.tasks import constant, current_client
from corpusvec.pipeline.text.collections import as_texts, lazy_partitions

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


def text_partitions(texts: Any) -> list[Delayed]:
    if dask.is_dask_collection(texts):
        return lazy_partitions(texts)
    listed = as_texts(texts)
    starts = range(0, max(len(listed), 1), _TEXTS_A_PARTITION)
    return [constant(listed[start : start + _TEXTS_A_PARTITION]) for start in starts]


def row_ranges(sizes: list[int], labels: int) -> list[Array]:
    """The row numbers of each partition, which must add up to as many as there are labels."""
    if sum(sizes) != labels:
        raise DataError(f"there are {sum(sizes):,} rows but {labels:,} labels")
    return [np.arange(start, end) for start, end in pairwise(offsets_of(sizes))]


def in_memory(data: Any) -> Any:
    return data.compute() if dask.is_dask_collection(data) else data
