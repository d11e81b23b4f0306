"""Blocks that stay on their workers from one pass to the next."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from dask.delayed import Delayed

from corpusvec.pipeline.classifier.examples import Examples
from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.classifier.primal import Piece, Sums
from corpusvec.pipeline.classifier.views import NgramTable, view_rows
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.tasks import constant, persist, placed, reduce_tree, task
from corpusvec.pipeline.text.tokens import TokenBlock


class Shard:
    """The blocks of one task. As many as fit are kept as rows; the rest are read on each pass."""

    def __init__(
        self, blocks: list[Examples], table: NgramTable | None, view: str, cache_bytes: int
    ) -> None:
        self._table, self._view = table, view
        self.unread = [blocks[n] for n in np.random.default_rng(0).permutation(len(blocks))]
        self.kept: list[Piece] = []
        self._bytes = 0
        while self.unread and self._bytes < cache_bytes:
            pieces = list(self.read(self.unread.pop()))
            self.kept += pieces
            self._bytes += sum(rows.nbytes for rows, _ in pieces)

    def __sizeof__(self) -> int:
        return self._bytes  # or Dask would think it cheap to move between workers

    def __iter__(self) -> Iterator[Piece]:
        return chain(self.kept, *map(self.read, self.unread))

    def read(self, block: Examples) -> Iterator[Piece]:
        labels, first = block.labels(), 0
        if not len(labels.values):
            return
        sources: Iterable[Array | TokenBlock]
        sources = [block.tokens()] if self._table else block.vector_pieces()
        for source in sources:
            own = labels.take(np.arange(first, first + len(source)))
            first += len(source)
            yield view_rows(self._view, self._table, source), own


def load_shards(
    blocks: Sequence[Delayed], slots: Sequence[str | None], fit: LinearView, cache_bytes: int
) -> list[Delayed]:
    """A shard in each slot. Left to itself, Dask may put two where there is room for one."""
    table, shards = constant(fit.table) if fit.table else None, []
    for first, worker in enumerate(slots[: len(blocks)]):
        with placed(worker):
            own = list(blocks[first :: len(slots)])
            shards.append(task(Shard, own, table, view=fit.view, cache_bytes=cache_bytes))
    return persist(shards)


def total_of(parts: Sequence[Delayed]) -> Delayed:
    """Add up the shards' `Sums`."""
    return reduce_tree(_add, parts)


def _add(parts: list[Sums]) -> Sums:
    return tuple(sum(arrays[1:], arrays[0]) for arrays in zip(*parts, strict=True))
