"""Blocks that stay on their workers from one pass to the next."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from dask.delayed import Delayed

from corpusvec.pipeline.classifier.composed import composed_rows
from corpusvec.pipeline.classifier.examples import Examples
from corpusvec.pipeline.classifier.primal import Piece, Sums
from corpusvec.pipeline.classifier.views import NgramTable, view_rows
from corpusvec.pipeline.ragged import Ragged
from corpusvec.pipeline.tasks import constant, persist, placed, reduce_tree, task
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.pipeline.vectors.word_topics import WordTopics

_FEWEST_MIXED = 64  # blocks, or parts of them, in a shard that must resemble the others

Batch = list[tuple[Examples, int]]  # blocks, and which of each one's parts to take


class Layout(NamedTuple):
    """How a shard holds its blocks."""

    view: str
    cache_bytes: int
    together: int = 1  # blocks become one piece, and share a dictionary
    step: int = 1  # each block is dealt out in this many parts
    row_bytes: int = 0  # that the solver adds for each row that is kept


class Shard:
    """The blocks of one task. As many as fit are kept as rows; the rest are read on each pass."""

    def __init__(self, batches: list[Batch], table: NgramTable | None, layout: Layout) -> None:
        self.batches, self._table, self._layout, self._bytes = batches, table, layout, 0

    @classmethod
    def load(
        cls, blocks: list[Examples], table: NgramTable | None, firsts: list[int], layout: Layout
    ) -> Self:
        mixed = [(blocks[n], firsts[n]) for n in np.random.default_rng(0).permutation(len(blocks))]
        count = math.ceil(len(mixed) / (layout.together * layout.step))
        shard = cls([mixed[first::count] for first in range(count)], table, layout)
        _ = shard.kept
        return shard

    @cached_property
    def kept(self) -> list[list[Piece]]:
        """The pieces of the first few batches."""
        kept: list[list[Piece]] = []
        while len(kept) < len(self.batches) and self._bytes < self._layout.cache_bytes:
            kept.append(list(self.read(self.batches[len(kept)])))
            extra = self._layout.row_bytes
            self._bytes += sum(rows.nbytes + extra * len(labels) for rows, labels in kept[-1])
        return kept

    @property
    def topics(self) -> WordTopics | None:
        """If there are any, the rows are the factor of the vectors that `composed_rows` gives."""
        return self._model.words.topics if self._model else None

    @cached_property
    def _model(self) -> VectorModel | None:
        model = None if self._table else self.batches[0][0][0].vector_model()
        return model if model and model.is_linear else None

    def __sizeof__(self) -> int:
        return self._bytes  # or Dask would think it cheap to move between workers

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the rows, which a spill would copy when memory is shortest.

        It keeps the same ones again, so that a round which is repeated gives the same result.
        """
        return Shard, (self.batches, self._table, self._layout)

    def __iter__(self) -> Iterator[Piece]:
        return chain(*self.kept, *map(self.read, self.batches[len(self.kept) :]))

    def read(self, batch: Batch) -> Iterator[Piece]:
        """One piece from tokens, or several from stored vectors."""
        if not (self._table or self._model):
            yield from chain.from_iterable(self._stored(block) for block, _ in batch)
            return
        labels, tokens = self._joined(batch)
        if self._model:
            yield composed_rows(self._model, tokens), labels
        else:
            yield view_rows(self._layout.view, self._table, tokens), labels

    def _joined(self, batch: Batch) -> tuple[Ragged, TokenBlock]:
        labels, tokens = [], []
        for block, first in batch:
            own = block.labels()
            rows = np.flatnonzero(own.lengths)
            # Shards with equal shares of each class need fewer dual rounds.
            by_class = own.values[own.offsets[rows]].argsort(kind="stable")
            rows = np.sort(rows[by_class[first :: self._layout.step]])
            labels.append(own.take(rows))
            tokens.append(block.tokens().take(rows))
        return Ragged.concat(labels), TokenBlock.concat(tokens)

    def _stored(self, block: Examples) -> Iterator[Piece]:
        labels, first = block.labels(), 0
        for vectors in block.vector_pieces() if len(labels.values) else ():
            own = labels.take(np.arange(first, first + len(vectors)))
            first += len(vectors)
            yield view_rows(self._layout.view, None, vectors), own


def mixing_step(blocks: int, shards: int) -> int:
    """Files are often sorted by class, and shards of unlike classes need many more dual rounds."""
    return min(math.ceil(_FEWEST_MIXED * shards / blocks), shards)


def load_shards(
    blocks: Sequence[Delayed], slots: Sequence[str | None], table: NgramTable | None, layout: Layout
) -> list[Delayed]:
    """A shard in each slot. Left to itself, Dask may put two where there is room for one."""
    shared, shards = constant(table) if table else None, []
    parts = [(block, first) for block in blocks for first in range(layout.step)]
    for number, worker in enumerate(slots[: len(parts)]):
        own, firsts = map(list, zip(*parts[number :: len(slots)], strict=True))
        with placed(worker):
            shards.append(task(Shard.load, own, shared, firsts=firsts, layout=layout))
    return persist(shards)


def total_of(parts: Sequence[Delayed]) -> Delayed:
    """Add up the shards' `Sums`."""
    return reduce_tree(_add, parts)


def _add(parts: list[Sums]) -> Sums:
    return tuple(sum(arrays[1:], arrays[0]) for arrays in zip(*parts, strict=True))
