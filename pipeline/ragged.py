"""Rows of unequal length in two flat arrays: token ids, spellings and label lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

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
        lengths = self.lengths[rows]
        offsets = offsets_of(lengths)
        shifts = np.repeat(self.offsets[:-1][rows] - offsets[:-1], lengths)
        return Ragged(self.values[shifts + np.arange(offsets[-1])], offsets)

    def renumber(self, numbers: Array) -> "Ragged":
        """Replace each value v by `numbers[v]`, and leave it out where that is negative."""
        values = numbers[self.values]
        left_out = np.flatnonzero(values < 0)
        if not len(left_out):
            return Ragged(values, self.offsets)
        return Ragged(values[values >= 0], self.offsets - left_out.searchsorted(self.offsets))

    def strings(self) -> list[str]:
        flat = self.values.tobytes()
        return [flat[start:end].decode() for start, end in pairwise(self.offsets.tolist())]
