"""Document vectors as documents by words, times word-topic vectors, left unmultiplied.

A row then takes a few bytes for each of its words, so a corpus whose vectors fill a disk stays in
the workers' memory. A pass turns the weights into a score for each word, and works on those.
"""

import numpy as np

from corpusvec.pipeline.classifier.rows import SparseRows
from corpusvec.pipeline.classifier.sparse import Sparse, inverse_roots
from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.lanes import LANES, load, multiply_add, spread, store
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.composer import pool
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.pipeline.vectors.word_topics import WordTopics

_ROWS_AT_ONCE = 256  # their vectors stay in the processor's cache


def composed_rows(model: VectorModel, block: TokenBlock) -> SparseRows:
    """The rows that `model.words.topics` turns into the block's vectors, for a linear model."""
    matrix, topics = Sparse(*model.terms_of(model.vocabulary.encode(block))), model.words.topics
    if model.settings.unit_length:
        squares = np.empty(len(matrix), np.float32)
        for rows in np.array_split(np.arange(len(matrix)), len(matrix) // _ROWS_AT_ONCE + 1):
            vectors = multiplied(matrix.take(rows), topics)
            squares[rows] = np.vecdot(vectors, vectors)
        matrix = matrix.scale_rows(inverse_roots(squares))
    return SparseRows(matrix, len(topics.slots))


def multiplied(matrix: Sparse, topics: WordTopics) -> Array:
    return pool(matrix.terms, matrix.values, topics)


def word_scores(topics: WordTopics, weights: Array) -> Array:
    """From `padded` weights (width, columns) to (words, columns)."""
    return _word_scores(*topics.arrays, weights)


def add_from_words(topics: WordTopics, by_word: Array, out: Array) -> None:
    """The transpose of `word_scores`."""
    _add_from_words(*topics.arrays, by_word, out)


@kernel
def _word_scores(
    table: Array, offsets: Array, slots: Array, rows: Array, shares: Array, weights: Array
) -> Array:
    size, scores = table.shape[1], np.empty((len(offsets) - 1, weights.shape[1]), np.float32)
    for column in range(0, weights.shape[1], LANES):
        for word in range(len(scores)):
            score = spread(0)
            for entry in range(offsets[word], offsets[word + 1]):
                vector, first, sums = table[rows[entry]], slots[entry] * size, spread(0)
                for at in range(size):
                    sums = multiply_add(spread(vector[at]), load(weights, first + at, column), sums)
                score = multiply_add(spread(shares[entry]), sums, score)
            store(scores, word, column, score)
    return scores


@kernel
def _add_from_words(
    table: Array,
    offsets: Array,
    slots: Array,
    rows: Array,
    shares: Array,
    by_word: Array,
    out: Array,
) -> None:
    size = table.shape[1]
    for column in range(0, out.shape[1], LANES):
        for word in range(len(by_word)):
            if not by_word[word, column : column + LANES].any():
                continue
            for entry in range(offsets[word], offsets[word + 1]):
                vector, first = table[rows[entry]], slots[entry] * size
                pull = multiply_add(spread(shares[entry]), load(by_word, word, column), spread(0))
                for at in range(size):
                    old = load(out, first + at, column)
                    store(out, first + at, column, multiply_add(spread(vector[at]), pull, old))
