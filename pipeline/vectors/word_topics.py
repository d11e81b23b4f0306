"""Word-topic vectors, kept sparse: a word sits in about one topic."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from corpusvec.pipeline.ragged import Array, Ragged, offsets_of


@dataclass(frozen=True)
class WordTopics:
    """For each entry e of a word's row in `slots`, the word adds `weights[e] * table[rows[e]]`
    to slot `slots.values[e]` of a document vector. A slot is as wide as the table.
    """

    table: Array
    slots: Ragged
    rows: Array
    weights: Array
    slot_count: int

    @classmethod
    def from_posteriors(cls, vectors: Array, posteriors: Array) -> Self:
        """Word vectors (words, d), each spread over its topics by posteriors (words, K)."""
        words, topics = np.nonzero(posteriors)
        offsets = offsets_of(np.bincount(words, minlength=len(vectors)))
        return cls(
            np.ascontiguousarray(vectors, np.float32),
            Ragged(topics.astype(np.int32), offsets),
            words.astype(np.int32),
            posteriors[words, topics].astype(np.float32),
            posteriors.shape[1],
        )

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array, Array]:
        """For kernels, which read the table in lanes and so need it float32 and contiguous."""
        table = np.ascontiguousarray(self.table, np.float32)
        return table, self.slots.offsets, self.slots.values, self.rows, self.weights

    def squared(self) -> Self:
        return replace(self, table=self.table**2, weights=self.weights**2)

    @property
    def width(self) -> int:
        return int(self.slot_count * self.table.shape[1])
