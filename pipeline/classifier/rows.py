"""A block's rows in one view, as the products that training and prediction need.

Dense operands and results are (rows or features, columns), padded to whole lanes.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from corpusvec.pipeline.classifier.sparse import Sparse, inverse_roots
from corpusvec.pipeline.lanes import padded
from corpusvec.pipeline.ragged import Array, Ragged

_PSEUDO_COUNT = 0.25


@dataclass(frozen=True)
class DenseRows:
    matrix: Array

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    @property
    def nbytes(self) -> int:
        return self.matrix.nbytes

    def times(self, weights: Array) -> Array:
        return np.asarray(self.matrix @ weights)

    def add_transposed_times(self, factors: Array, out: Array) -> None:
        out += (factors.T @ self.matrix).T

    def explicit(self) -> Array:
        return self.matrix

    def squared(self) -> "DenseRows":
        return DenseRows(self.matrix * self.matrix)


@dataclass(frozen=True)
class SparseRows:
    matrix: Sparse
    width: int

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.matrix.arrays)

    def times(self, weights: Array) -> Array:
        return self.matrix.times(weights)

    def add_transposed_times(self, factors: Array, out: Array) -> None:
        self.matrix.add_transposed_times(factors, out)

    def explicit(self) -> Sparse:
        return self.matrix

    def squared(self) -> "SparseRows":
        return SparseRows(self.matrix.squared(), self.width)


class WordRows(SparseRows):
    """Which word n-grams each document holds. Each class weighs them by its own emphasis."""

    @classmethod
    def of(cls, terms: Ragged, width: int) -> Self:
        size = len(terms.values)
        return cls(Sparse(terms, _ones(size.bit_length())[:size]), width)

    @property
    def nbytes(self) -> int:
        return super().nbytes - self.matrix.values.nbytes

    def add_class_counts(self, targets: Array, out: Array) -> None:
        """Count each feature's documents in each column's class, and then in all classes."""
        self.add_transposed_times(padded(np.column_stack([targets > 0, targets[:, 0] != 0])), out)

    def emphasis(self, targets: Array) -> Array:
        counts = padded(np.zeros((self.width, targets.shape[1] + 1), np.float32))
        self.add_class_counts(targets, counts)
        return emphasis_of(counts[:, : targets.shape[1] + 1])


@dataclass(frozen=True)
class CharacterRows:
    """Documents by words, times words by character n-grams, left unmultiplied."""

    matrix: Sparse
    width: int
    spellings: Sparse

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.matrix.arrays, *self.spellings.arrays))

    def times(self, weights: Array) -> Array:
        return self.matrix.times(self.spellings.times(weights))

    def add_transposed_times(self, factors: Array, out: Array) -> None:
        by_word = np.zeros((len(self.spellings), factors.shape[1]), np.float32)
        self.matrix.add_transposed_times(factors, by_word)
        self.spellings.add_transposed_times(by_word, out)

    def explicit(self) -> Sparse:
        return self.matrix.times_sparse(self.spellings, self.width)

    def squared(self) -> "CharacterRows":
        """Near enough for a preconditioner: it ignores n-grams that two words share."""
        return CharacterRows(self.matrix.squared(), self.width, self.spellings.squared())


Rows = DenseRows | SparseRows | CharacterRows


@lru_cache(maxsize=2)
def _ones(bits: int) -> Array:
    """Blocks of about one size share their values, which halves their memory."""
    return np.ones(2**bits, np.float32)


def emphasis_of(class_counts: Array) -> Array:
    """Squared naive Bayes log-count ratios, (features, columns), from `add_class_counts`."""
    counts = np.ascontiguousarray(class_counts.T)
    inside = counts[:-1] + np.float32(_PSEUDO_COUNT)
    outside = counts[-1] - counts[:-1] + np.float32(_PSEUDO_COUNT)
    inside *= outside.sum(axis=1, keepdims=True) / inside.sum(axis=1, keepdims=True).clip(1e-9)
    return np.asarray(np.log(inside / outside).T ** 2)


def gains(rows: Rows, emphasis: Array | None) -> Array | float:
    """The factors that bring emphasised rows to unit length."""
    return 1.0 if emphasis is None else inverse_roots(rows.times(emphasis))
