"""The words that get a vector, with their corpus statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.keys import KeyIndex
from corpusvec.pipeline.text.tokens import TokenBlock


def smooth_idf(document_counts: Array, documents: int) -> Array:
    return np.asarray(np.log((1 + documents) / (1 + document_counts)) + 1, np.float32)


@dataclass(frozen=True)
class Vocabulary:
    """Most frequent word first. `documents` and `tokens` count the whole corpus."""

    words: Ragged
    keys: Array
    counts: Array
    document_counts: Array
    documents: int
    tokens: int

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def idf(self) -> Array:
        return smooth_idf(self.document_counts, self.documents)

    @property
    def frequencies(self) -> Array:
        return self.counts / self.tokens

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    def encode(self, block: TokenBlock) -> Ragged:
        """The block's documents as vocabulary ids, without their unknown words."""
        return block.ids.renumber(self.index.find(block.keys))
