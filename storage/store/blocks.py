"""A small, picklable handle on some rows of a store. Each call reads what it returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from corpusvec.storage.errors import StorageError
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.manifest import BlockRef, Segment, VectorsRef
from corpusvec.storage.store.parts import Array, Part
from corpusvec.storage.store.vectors import read_rows


class LabelCodes(NamedTuple):
    """Row i has the labels `names[code]` for each code in `codes[offsets[i]:offsets[i + 1]]`."""

    names: list[str]
    codes: Array
    offsets: Array


@dataclass(frozen=True, eq=False)
class Block:
    """The live rows of a block, or those in `only`. Its vectors begin at row `start` of `array`."""

    files: Files
    ref: BlockRef
    array: VectorsRef | None = None
    start: int = 0
    only: Array | None = None

    def __len__(self) -> int:
        return self.ref.live if self.only is None else len(self.only)

    def rows(self) -> Array:
        """Where these rows lie in the stored block."""
        if self.only is not None:
            return self.only
        every = np.arange(self.ref.rows)
        return np.delete(every, Part(self.files, self.ref.dead)["rows"]) if self.ref.dead else every

    def at(self, rows: Array) -> "Block":
        """These ascending rows of the stored block, live or not."""
        return replace(self, only=rows)

    def whole(self) -> "Block":
        return self.at(np.arange(self.ref.rows))

    def take(self, rows: Array) -> "Block":
        """Some of this handle's rows, in ascending order."""
        return self.at(self.rows()[rows])

    def ids(self) -> list[str]:
        return list(self._column(self.ref.ids, "id").tolist())

    def texts(self) -> list[str]:
        return list(self._column(self.ref.texts, "text").tolist())

    def hashes(self) -> Array:
        """(rows, 4): the two halves of the id's key, then hashes of the text and carried cells."""
        return self._column(self.ref.ids, "hashes")

    def arrived(self) -> Array:
        """The version that brought each row; 0 for rows that came with a `run`."""
        return self._column(self.ref.ids, "arrived")

    def vectors(self) -> Array:
        assert self.array
        return vectors_of([self], self.array.width, self.array.dtype)

    def vector_pieces(self) -> Iterator[Array]:
        """The vectors a chunk at a time, read-only, which spares a copy."""
        assert self.array
        return read_rows(self.files, self.array, self.start + self.rows())

    def labels(self) -> list[list[str]]:
        """Each row's labels as they were spelt. An unlabelled row has none."""
        names, codes, offsets = self.label_codes()
        flat = [names[code] for code in codes.tolist()]
        return [flat[start:end] for start, end in pairwise(offsets.tolist())]

    def label_codes(self) -> LabelCodes:
        part = Part(self.files, self.ref.labels)
        codes, counts = part["codes"], part["counts"]
        if len(self) < self.ref.rows:
            wanted = np.zeros(self.ref.rows, bool)
            wanted[self.rows()] = True
            codes, counts = codes[wanted.repeat(counts)], counts[wanted]
        return LabelCodes(part.values["names"], codes, np.append(0, counts.cumsum()))

    def columns(self, names: Sequence[str] | None = None) -> dict[str, list[str | None]]:
        """Input columns that were carried into the store: these, or all."""
        part, rows = Part(self.files, self.ref.texts), self.rows()
        stored = part.values["carried"]
        columns = {}
        for name in stored if names is None else names:
            if name not in stored:
                raise StorageError(
                    f"{self.files} does not hold the column {name}: give `run` --carry {name}"
                )
            cells = part[f"column{stored.index(name)}"][rows].astype(object)
            cells[part[f"missing{stored.index(name)}"][rows]] = None
            columns[name] = cells.tolist()
        return columns

    def _column(self, path: str, name: str) -> Array:
        column = Part(self.files, path)[name]
        return column if len(self) == self.ref.rows else column[self.rows()]


def vectors_of(blocks: Sequence[Block], width: int, dtype: DTypeLike) -> Array:
    vectors, done = np.empty((sum(map(len, blocks)), width), dtype), 0
    for piece in (piece for block in blocks for piece in block.vector_pieces()):
        vectors[done : done + len(piece)] = piece
        done += len(piece)
    return vectors


def blocks_of(files: Files, segments: Sequence[Segment]) -> Iterator[Block]:
    """Every block, even one without live rows."""
    for segment in segments:
        start = 0
        for ref in segment.blocks:
            yield Block(files, ref, segment.vectors, start)
            start += ref.rows
