"""The three ways in which the classifier sees a document."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from corpusvec.pipeline.classifier.rows import CharacterRows, DenseRows, Rows, WordRows
from corpusvec.pipeline.classifier.sparse import Sparse, inverse_roots
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.counts import Counts, merge_counts
from corpusvec.pipeline.text.keys import KeyIndex, number_keys
from corpusvec.pipeline.text.ngrams import character_ngrams, word_ngrams
from corpusvec.pipeline.text.tokens import TokenBlock, count_terms, log_counts
from corpusvec.pipeline.text.vocabulary import smooth_idf

VECTORS, WORDS, CHARACTERS = "vectors", "words", "characters"
_MOST_FEATURES = 2**20
_MOST_WEIGHTS = 2**24  # features * classes in one view
_FEW_DOCUMENTS = 200  # below this, even an n-gram seen once is worth keeping


@dataclass(frozen=True)
class NgramTable:
    """The n-grams that have a weight, most frequent first."""

    keys: Array
    idf: Array

    @classmethod
    def of(cls, counts: Counts, classes: int) -> Self:
        limit = min(_MOST_FEATURES, _MOST_WEIGHTS // classes)
        kept = counts.most_frequent(limit, 1 if counts.documents < _FEW_DOCUMENTS else 2)
        documents = np.minimum(kept.document_counts, counts.documents)
        return cls(kept.keys, smooth_idf(documents, counts.documents))

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    def find(self, ngrams: Ragged) -> Ragged:
        """The feature number of each n-gram, or -1."""
        return Ragged(self._index.find(ngrams.values), ngrams.offsets)


def count_ngrams(block: TokenBlock) -> dict[str, Counts]:
    """How many documents hold each word n-gram and, word by word, each character n-gram."""
    words, spellings = word_ngrams(block), character_ngrams(block.words)
    word_documents = np.bincount(block.term_counts[0].values, minlength=len(block.keys))

    def tally(ngrams: Ragged, row_weights: Array) -> Counts:
        numbers, firsts, _ = number_keys(ngrams.values)
        terms = count_terms(Ragged(numbers, ngrams.offsets))[0]
        weights = np.repeat(row_weights, terms.lengths)
        counts = np.bincount(terms.values, weights, len(firsts)).astype(np.int64)
        return Counts(ngrams.values[firsts], counts, counts, None, len(block), len(terms.values))

    return {WORDS: tally(words, np.ones(len(block))), CHARACTERS: tally(spellings, word_documents)}


def merge_ngram_counts(parts: list[dict[str, Counts]]) -> dict[str, Counts]:
    limit = 2 * _MOST_FEATURES
    return {view: merge_counts([part[view] for part in parts], limit) for view in parts[0]}


def view_rows(view: str, table: NgramTable | None, source: Array | TokenBlock) -> Rows:
    """A block's rows: the vectors as they are, or the n-grams of its tokens."""
    if table is None or isinstance(source, np.ndarray):
        return DenseRows(np.ascontiguousarray(source, np.float32))
    if view == WORDS:
        return WordRows.of(count_terms(table.find(word_ngrams(source)))[0], len(table.keys))
    return character_rows(table, source)


def character_rows(table: NgramTable, block: TokenBlock) -> CharacterRows:
    ngrams = table.find(character_ngrams(block.words)).without_negatives()
    # A long word has more n-grams than a short one, but should not count for much more.
    damping = np.maximum(ngrams.lengths, 1).astype(np.float32) ** np.float32(-0.25)
    spellings = Sparse(ngrams, table.idf[ngrams.values]).scale_rows(damping)
    terms, counts = block.term_counts
    words = Sparse(terms, log_counts(counts))
    # Length is measured as if words shared no n-grams, so no document is ever spelt out.
    squares = Sparse(terms, words.values**2 * spellings.squared().row_sums()[terms.values])
    unit = words.scale_rows(inverse_roots(squares.row_sums()))
    return CharacterRows(unit, len(table.keys), spellings)
