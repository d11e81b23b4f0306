"""Blank some documents wherever a version holds them, live or dead. Rows keep their places."""

import numpy as np
import polars as pl
from msgspec.structs import replace

from corpusvec.storage.store.blocks import Block, blocks_of
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.keys import rows_with
from corpusvec.storage.store.manifest import BlockRef, Manifest, Segment, VectorsRef
from corpusvec.storage.store.parts import Array
from corpusvec.storage.store.rows import read_block, revise_block, write_block
from corpusvec.storage.store.vectors import blank_rows


class Scrubber:
    """A blanked row keeps its id's key, so an interrupted erase can find it again."""

    def __init__(self, files: Files, keys: Array) -> None:
        self.files, self.keys = files, keys
        self.found: set[bytes] = set()
        self._rows: dict[str, Array] = {}
        self._blanked: dict[tuple[str, str], BlockRef] = {}
        self._revised: dict[BlockRef, BlockRef] = {}
        self._vector_rows: dict[VectorsRef, set[int]] = {}

    def scrub(self, manifest: Manifest) -> Manifest:
        """The manifest over blanked copies of its blocks. The originals are left for a sweep."""
        return replace(manifest, segments=tuple(map(self._segment, manifest.segments)))

    def blank_vectors(self) -> None:
        """In place, because a copy of a segment's vectors may be larger than the free disk."""
        for array, rows in self._vector_rows.items():
            blank_rows(self.files, array, np.array(sorted(rows)))

    def _segment(self, segment: Segment) -> Segment:
        return replace(segment, blocks=tuple(map(self._block, blocks_of(self.files, [segment]))))

    def _block(self, block: Block) -> BlockRef:
        ref, rows = block.ref, self._matches(block)
        if not len(rows):
            return ref
        assert block.array
        self._vector_rows.setdefault(block.array, set()).update((block.start + rows).tolist())
        if (ref.texts, ref.ids) not in self._blanked:
            self._blanked[ref.texts, ref.ids] = _blank(block, rows)
        if ref not in self._revised:
            self._revised[ref] = revise_block(block, rows, {row: [] for row in rows.tolist()})
        blanked = self._blanked[ref.texts, ref.ids]
        return replace(self._revised[ref], texts=blanked.texts, ids=blanked.ids)

    def _matches(self, block: Block) -> Array:
        if block.ref.ids not in self._rows:
            keys = block.whole().hashes()[:, :2]
            self._rows[block.ref.ids] = rows = rows_with(keys, self.keys)
            self.found.update(key.tobytes() for key in keys[rows])
        return self._rows[block.ref.ids]


def _blank(block: Block, rows: Array) -> BlockRef:
    hit = pl.int_range(pl.len()).is_in(rows.tolist())
    strings, hashes = pl.col(pl.String), pl.col("text_hash", "carry_hash")
    frame = read_block(block.whole()).with_columns(
        pl.when(~hit).then(strings).otherwise(pl.lit("")).name.keep(),
        pl.when(~hit).then(hashes).otherwise(0).name.keep(),
        labels=pl.when(~hit).then("labels"),
    )
    return write_block(block.files, frame)
