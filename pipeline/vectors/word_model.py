"""Everything that a method learns about words."""

from dataclasses import dataclass

import numpy as np

from corpusvec.pipeline.embeddings.senses import Senses
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.vectors.word_topics import WordTopics


@dataclass(frozen=True)
class WordModel:
    """Arrays have a row a word, or a row a sense where there are senses."""

    topics: WordTopics
    homes: Array  # the most likely topic; -1 for a word without a vector
    typicality: Array  # the log density under that topic
    senses: Senses | None = None
    embeddings: Array | None = None  # the word vectors, where `topics.table` holds something else
    component_weights: Array | None = None  # (words, K), where the table holds K means a word

    @property
    def components(self) -> Array | None:
        """The (words, K, d) means of words that are Gaussian mixtures."""
        if self.component_weights is None:
            return None
        return self.topics.table.reshape(*self.component_weights.shape, -1)

    @property
    def vectors(self) -> Array:
        """One vector a row. That of a Gaussian mixture is its expectation."""
        if self.component_weights is not None and (means := self.components) is not None:
            return np.asarray(np.einsum("wk,wkd->wd", self.component_weights, means))
        return self.topics.table if self.embeddings is None else self.embeddings

    def names(self, words: list[str]) -> list[str]:
        """The name of each row, given the vocabulary: `bank:0` and `bank:1` for a split word."""
        if self.senses is None:
            return words
        return [
            f"{word}:{sense}" if count else word
            for word, count in zip(words, np.diff(self.senses.offsets).tolist(), strict=True)
            for sense in range(max(count, 1))
        ]
