"""What a version consists of. These names are the store's format: add fields, rename none."""

from collections.abc import Iterator
from typing import Any

import msgspec

from corpusvec.storage.corpus.options import Columns, ReadOptions

FORMAT = 1


class BlockRef(msgspec.Struct, frozen=True, kw_only=True):
    """The parts of one block of rows. `dead` lists rows that were superseded or deleted."""

    texts: str
    ids: str
    labels: str
    dead: str | None = None
    rows: int
    live: int
    text_bytes: int

    def parts(self) -> list[str]:
        return [self.texts, self.ids, self.labels, *([self.dead] if self.dead else [])]


class VectorsRef(msgspec.Struct, frozen=True, kw_only=True):
    """A group with the arrays `vectors` and `id`, a row for each row of a segment."""

    path: str
    rows: int
    width: int
    dtype: str
    chunk_rows: int


class Segment(msgspec.Struct, frozen=True):
    blocks: tuple[BlockRef, ...]
    vectors: VectorsRef

    @property
    def live(self) -> int:
        return sum(block.live for block in self.blocks)


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """How the corpus of the last `run` was read."""

    columns: Columns
    options: ReadOptions
    suffix: str
    split_column: str | None = None


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: int = 0
    created: str = ""
    job: str = ""
    segments: tuple[Segment, ...]
    model: str
    classifier: str | None
    erased: str | None = None
    width: int
    settings: dict[str, Any]
    reading: Reading
    fit: dict[str, Any]  # what the models were like when fitted, and what has arrived since
    summary: dict[str, Any] = {}  # the job's counts, drift and stage times

    @property
    def blocks(self) -> list[BlockRef]:
        return [block for segment in self.segments for block in segment.blocks]

    @property
    def documents(self) -> int:
        return sum(segment.live for segment in self.segments)

    def parts(self) -> Iterator[str]:
        """Every group that the version needs, but for its vectors."""
        yield from filter(None, [self.model, self.classifier, self.erased])
        for block in self.blocks:
            yield from block.parts()


def id_of(part: str) -> str:
    """The short name that outputs give a model or a classifier."""
    return part.rpartition("/")[2][:12]
