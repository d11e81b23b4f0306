"""The frozen model that turns text into document vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.text.vocabulary import Vocabulary
from corpusvec.pipeline.vectors.composer import finish, pool, weighted_terms, word_weights
from corpusvec.pipeline.vectors.word_model import WordModel

_TEXTS_AT_ONCE = 2048  # their vectors take a few megabytes, and stay in the processor's cache


@dataclass(frozen=True)
class VectorModel:
    settings: Settings
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    words: WordModel
    component: Array  # removed from every vector; empty when that step is off
    threshold: float  # entries smaller than this become zero

    @property
    def width(self) -> int:
        return self.words.topics.width

    def steps(self) -> dict[str, bool]:
        """Which of the papers' optional steps this model runs."""
        settings = self.settings
        return {
            "unit word vectors": settings.unit_words,
            "point weights": settings.point_weights != "none",
            "moderation": settings.moderation > 0,
            "idf": settings.idf and settings.pooling != "product",
            "SIF mean": settings.pooling == "sif",
            "component removal": settings.remove_component,
            "unit length": settings.unit_length,
            "sparsity threshold": settings.sparsity > 0,
        }

    def transform(self, texts: Sequence[str]) -> Array:
        vectors, done = np.empty((len(texts), self.width), self.settings.dtype), 0
        for tokens, batch in self.batches(texts):
            vectors[done : done + len(tokens)] = batch
            done += len(tokens)
        return vectors

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[TokenBlock, Array]]:
        """Tokens and vectors, a few texts at a time. No texts make one empty batch."""
        for start in range(0, len(texts) or 1, _TEXTS_AT_ONCE):
            tokens = self.tokenizer(texts[start : start + _TEXTS_AT_ONCE])
            yield tokens, self.compose(tokens)

    def compose(self, block: TokenBlock) -> Array:
        """(documents, width). A document with no known word gets zeros."""
        return self.vectors_of(self.vocabulary.encode(block))

    def vectors_of(self, documents: Ragged) -> Array:
        """The same for documents given as vocabulary ids."""
        vectors = self.pool(documents)
        finish(vectors, self.component, self.settings.unit_length, self.threshold)
        return vectors.astype(self.settings.dtype, copy=False)

    def pool(self, documents: Ragged) -> Array:
        """Their vectors before the finishing steps."""
        return pool(*self.terms_of(documents), self.words.topics, self.settings.pooling)

    def terms_of(self, documents: Ragged) -> tuple[Ragged, Array]:
        """The rows of `words.topics` that each document sums, and their factors."""
        return weighted_terms(self._tagged(documents), self._weights, self.settings.pooling)

    @property
    def is_linear(self) -> bool:
        """Whether a vector is that sum and no more, but for its length."""
        return not (len(self.component) or self.threshold or self.settings.pooling == "product")

    def known_tokens(self, block: TokenBlock) -> Array:
        """How many of each document's tokens have a vector."""
        return self._homes(block).lengths

    def topic_mass(self, block: TokenBlock) -> Array:
        """How many of the block's tokens have each topic as their likeliest."""
        return np.bincount(self._homes(block).values, minlength=self._topic_count)

    def _homes(self, block: TokenBlock) -> Ragged:
        return self._tagged(self.vocabulary.encode(block)).renumber(self.words.homes)

    @cached_property
    def _topic_count(self) -> int:
        return int(self.words.homes.max()) + 1

    def _tagged(self, documents: Ragged) -> Ragged:
        return self.words.senses.tag(documents) if self.words.senses else documents

    @cached_property
    def _weights(self) -> Array:
        weights = word_weights(self.vocabulary, self.settings)
        return weights[self.words.senses.word_of] if self.words.senses else weights
