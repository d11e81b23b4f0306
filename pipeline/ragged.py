"""Rows of unequal length in two flat arrays: token ids, spellings and label lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from corpusvec.pipeline.kernels import kernel

Array = NDArray[Any]


def offsets_of(lengths: Array | Sequence[int]) -> Array:
    """Where each row starts, followed by where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@dataclass(frozen=True)
class Ragged:
    """Row i is `values[offsets[i]:offsets[i + 1]]`."""

    values: Array
    offsets: Array

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[int]]) -> Self:
        offsets = offsets_of([len(row) for row in rows])
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]), offsets)

    @classmethod
    def from_strings(cls, strings: Iterable[str]) -> Self:
        encoded = [string.encode() for string in strings]
        flat = np.frombuffer(bytearray().join(encoded), np.uint8)
        return cls(flat, offsets_of(list(map(len, encoded))))

    @classmethod
    def from_spans(cls, flat: Array, starts: Array, ends: Array) -> Self:
        offsets = offsets_of(ends - starts)
        return cls(_copy_spans(flat, starts, offsets), offsets)

    @classmethod
    def concat(cls, parts: Sequence["Ragged"]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def row_numbers(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def take(self, rows: Array) -> "Ragged":
        """The rows with these numbers, in this order."""
        return Ragged.from_spans(self.values, self.offsets[:-1][rows], self.offsets[1:][rows])

    def renumber(self, numbers: Array) -> "Ragged":
        """Replace each value v by `numbers[v]`, and leave it out where that is negative."""
        return Ragged(numbers.take(self.values), self.offsets).without_negatives()

    def without_negatives(self) -> "Ragged":
        return Ragged(*_drop_negatives(self.values, self.offsets))

    def lists_of(self, names: Array) -> Array:
        """An array that holds, for each row, the list of `names` that its values pick."""
        rows = (names[self[row]].tolist() for row in range(len(self)))
        return np.fromiter(rows, object, len(self))

    def strings(self) -> list[str]:
        flat = self.values.tobytes()
        return [flat[start:end].decode() for start, end in pairwise(self.offsets.tolist())]


@kernel
def _copy_spans(flat: Array, starts: Array, offsets: Array) -> Array:
    values = np.empty(offsets[-1], flat.dtype)
    for row in range(len(starts)):
        for step in range(offsets[row + 1] - offsets[row]):
            values[offsets[row] + step] = flat[starts[row] + step]
    return values


@kernel
def _drop_negatives(values: Array, offsets: Array) -> tuple[Array, Array]:
    kept, starts = np.empty_like(values), np.zeros_like(offsets)
    filled = 0
    for row in range(len(offsets) - 1):
        for position in range(offsets[row], offsets[row + 1]):
            kept[filled] = values[position]
            filled += values[position] >= 0
        starts[row + 1] = filled
    return kept[:filled], starts
