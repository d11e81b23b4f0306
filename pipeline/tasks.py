"""Dask graphs over models and blocks, on whichever scheduler is current."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import dask
from dask.base import get_scheduler
from dask.delayed import Delayed, delayed
from dask.system import CPU_COUNT

# Weights ride in the graph, so that a lost worker's copy can be sent again.
_GRAPH_MAY_BE_LARGE = {"distributed.admin.large-graph-warning-threshold": "1GB"}
_TREE_WIDTH = 4


def constant(value: Any) -> Delayed:
    """One node for a value that many tasks read; Dask neither hashes it nor looks inside."""
    if isinstance(value, Delayed):
        return value
    node: Delayed = delayed(value, traverse=False, pure=False)
    return node


def task(function: Callable[..., Any], *arguments: Any, **plain: Any) -> Delayed:
    """`function(*arguments, **plain)`, where only `arguments` may be or list other tasks."""
    bound = partial(function, **plain) if plain else function
    node: Delayed = delayed(bound, pure=False)(*arguments)
    return node


def reduce_tree(merge: Callable[[list[Any]], Any], nodes: Sequence[Delayed]) -> Delayed:
    while len(nodes) > 1:
        starts = range(0, len(nodes), _TREE_WIDTH)
        nodes = [task(merge, list(nodes[start : start + _TREE_WIDTH])) for start in starts]
    return nodes[0]


def compute(nodes: Sequence[Delayed]) -> list[Any]:
    with dask.config.set(_GRAPH_MAY_BE_LARGE):
        return list(dask.compute(*nodes, optimize_graph=False))


def persist(nodes: Sequence[Delayed]) -> list[Delayed]:
    """Start the tasks, and keep their results on the workers."""
    with dask.config.set(_GRAPH_MAY_BE_LARGE):
        return list(dask.persist(*nodes, optimize_graph=False))


def current_client() -> Any:
    """The `distributed.Client` that would run a graph now, or None for a local scheduler."""
    owner = getattr(get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "nthreads") else None


def first_done(nodes: Sequence[Delayed]) -> int:
    """Wait for one of these persisted tasks to end, and give its place."""
    if not (client := current_client()):
        return 0
    from distributed import as_completed, futures_of

    futures = [futures_of(node)[0] for node in nodes]
    return futures.index(next(as_completed(futures, loop=client.loop)))


def task_slots() -> list[str | None]:
    """For each task that the current scheduler runs at once, its worker's address, if any."""
    if not (client := current_client()):
        return [None] * CPU_COUNT
    return [*slots_of(client)] or [None]


def slots_of(client: Any) -> list[str]:
    return [worker for worker, count in client.nthreads().items() for _ in range(count)]


def placed(worker: str | None) -> AbstractContextManager[Any]:
    """Tasks made in this context run on that worker for as long as it lives."""
    return dask.annotate(workers=[worker], allow_other_workers=True) if worker else nullcontext()
