"""Corpus and document frequencies, reduced in a tree to a table of bounded size."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.keys import number_keys
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from dask.bag import Bag

# A partial table keeps this many times the entries that the final one will.
HEADROOM = 4
MERGE_WIDTH = 4
_SMALL_VOCABULARY = 1000


@dataclass(frozen=True)
class Counts:
    """How often, and in how many documents, each key occurs. N-grams carry no spelling."""

    keys: Array
    counts: Array
    document_counts: Array
    words: Ragged | None
    documents: int
    tokens: int

    @classmethod
    def of_words(cls, block: TokenBlock) -> Self:
        size = len(block.keys)
        counts = np.bincount(block.ids.values, minlength=size) * block.is_word
        document_counts = np.bincount(block.term_counts[0].values, minlength=size)
        return cls(block.keys, counts, document_counts, block.words, len(block), int(counts.sum()))

    def most_frequent(self, limit: int, min_count: int = 1) -> "Counts":
        """Sorted by falling count, with ties broken by key so that blocks have no say."""
        rank = max(len(self.keys) - limit, 0)
        floor = np.partition(self.counts, rank)[rank] if rank else 0
        kept = np.flatnonzero(self.counts >= max(floor, min_count))
        kept = kept[self.keys[kept].argsort()]
        kept = kept[(-self.counts[kept]).argsort(kind="stable")][:limit]
        words = None if self.words is None else self.words.take(kept)
        columns = self.keys[kept], self.counts[kept], self.document_counts[kept]
        return Counts(*columns, words, self.documents, self.tokens)


def merge_counts(tables: Iterable[Counts], limit: int) -> Counts:
    """Add tables up. Past `limit` entries, the rarest are forgotten."""
    parts = list(tables)
    if len(parts) == 1:
        return parts[0]
    keys = np.concatenate([part.keys for part in parts])
    numbers, firsts, _ = number_keys(keys)

    def total(columns: list[Array]) -> Array:
        return np.bincount(numbers, np.concatenate(columns)).astype(np.int64)

    spellings = [part.words for part in parts if part.words is not None]
    merged = Counts(
        keys[firsts],
        total([part.counts for part in parts]),
        total([part.document_counts for part in parts]),
        Ragged.concat(spellings).take(firsts) if spellings else None,
        sum(part.documents for part in parts),
        sum(part.tokens for part in parts),
    )
    return merged.most_frequent(limit) if len(firsts) > limit else merged


def count_words(blocks: "Bag", settings: Settings) -> Vocabulary:
    """Count a bag of token blocks, and keep the words that earn a vector."""
    merge = partial(merge_counts, limit=HEADROOM * settings.max_vocabulary)
    total = blocks.map(Counts.of_words).reduction(merge, merge, split_every=MERGE_WIDTH)
    vocabulary: Vocabulary = total.apply(partial(choose_vocabulary, settings=settings)).compute()
    return vocabulary


def choose_vocabulary(total: Counts, settings: Settings) -> Vocabulary:
    if not total.tokens:
        raise DataError(f"none of the {total.documents:,} texts has a word: check the text column")
    kept = total.most_frequent(settings.max_vocabulary, settings.min_count)
    if not len(kept.keys):  # a corpus of a few lines repeats no word often enough
        kept = total.most_frequent(min(settings.max_vocabulary, _SMALL_VOCABULARY))
    assert kept.words is not None
    return Vocabulary(
        kept.words, kept.keys, kept.counts, kept.document_counts, kept.documents, kept.tokens
    )
