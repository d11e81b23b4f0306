"""Sparse rows times a few dense columns, eight columns to an instruction."""

from dataclasses import dataclass

import numpy as np

from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.lanes import LANES, load, multiply_add, prefetch, spread, store
from corpusvec.pipeline.ragged import Array, Ragged

_AHEAD = 32  # entries


@dataclass(frozen=True)
class Sparse:
    """Row i holds `values` at the columns `terms[i]`. Dense operands come `padded`."""

    terms: Ragged
    values: Array

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.terms.offsets, self.terms.values, self.values

    def times(self, dense: Array) -> Array:
        return _times(*self.arrays, dense)

    def add_transposed_times(self, dense: Array, out: Array) -> None:
        _add_transposed_times(*self.arrays, dense, out)

    def squared(self) -> "Sparse":
        return Sparse(self.terms, self.values * self.values)

    def row_sums(self) -> Array:
        return _row_sums(self.terms.offsets, self.values)

    def scale_rows(self, scales: Array) -> "Sparse":
        return Sparse(self.terms, self.values * np.repeat(scales, self.terms.lengths))

    def take(self, rows: Array) -> "Sparse":
        values = Ragged(self.values, self.terms.offsets).take(rows).values
        return Sparse(self.terms.take(rows), values)

    def times_sparse(self, other: "Sparse", width: int) -> "Sparse":
        from scipy.sparse import csr_matrix

        left = csr_matrix(self.arrays[::-1], shape=(len(self), len(other)))
        product = left @ csr_matrix(other.arrays[::-1], shape=(len(other), width))
        terms = Ragged(
            product.indices.astype(np.int32, copy=False), product.indptr.astype(np.int64)
        )
        return Sparse(terms, product.data)


def inverse_roots(squares: Array) -> Array:
    """The factors that bring rows to unit length. An empty row stays empty whatever its factor."""
    return 1 / np.sqrt(np.maximum(squares, np.float32(1e-12)))


@kernel
def _times(offsets: Array, terms: Array, values: Array, dense: Array) -> Array:
    product = np.empty((len(offsets) - 1, dense.shape[1]), np.float32)
    last = len(terms) - 1
    for row in range(len(product)):
        for column in range(0, dense.shape[1], LANES):
            sums = spread(0)
            for entry in range(offsets[row], offsets[row + 1]):
                prefetch(dense, terms[min(entry + _AHEAD, last)] * dense.shape[1] + column)
                sums = multiply_add(spread(values[entry]), load(dense, terms[entry], column), sums)
            store(product, row, column, sums)
    return product


@kernel
def _add_transposed_times(
    offsets: Array, terms: Array, values: Array, dense: Array, out: Array
) -> None:
    for row in range(len(offsets) - 1):
        for column in range(0, dense.shape[1], LANES):
            if not dense[row, column : column + LANES].any():
                continue  # most rows lie beyond the margin and pull on nothing
            factors = load(dense, row, column)
            for entry in range(offsets[row], offsets[row + 1]):
                old = load(out, terms[entry], column)
                store(out, terms[entry], column, multiply_add(spread(values[entry]), factors, old))


@kernel
def _row_sums(offsets: Array, values: Array) -> Array:
    sums = np.empty(len(offsets) - 1, np.float32)
    for row in range(len(sums)):
        sums[row] = values[offsets[row] : offsets[row + 1]].sum()
    return sums
