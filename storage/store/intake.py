"""Decide what a feed changes in a store, and cut the rows that it brings into blocks."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.compare import Share, blocks_at, differences, stored_prints
from corpusvec.storage.store.feed import FeedBlock, feed_prints, staged_rows
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.parts import Array, Part
from corpusvec.storage.store.rows import KEY, LABELS, label_series
from corpusvec.storage.store.work import Work

_FEWEST_BLOCKS = 4  # so that a small corpus still occupies a few cores
_SMALLEST_BYTES = 256 << 10
_MOST_SOURCES = 16  # that one task reads to fill a block


class Feed(NamedTuple):
    """`files` has each file's mark and name, in input order. `erased` is a part, if any."""

    work: Work
    blocks: Sequence[FeedBlock]
    files: Mapping[int, str]
    erased: str | None

    def prints(self, share: Share) -> pl.DataFrame:
        prints = feed_prints(self.work, self.blocks, self.files, share)
        keys = pl.from_numpy(erased_keys(self.work.files, self.erased), KEY, orient="row")
        flagged = prints.join(share.filter(keys).with_columns(erased=True), on=KEY, how="left")
        return flagged.with_columns(pl.col("erased").fill_null(False))


def erased_keys(files: Files, path: str | None) -> Array:
    return Part(files, path)["keys"] if path else np.empty((0, 2), np.uint64)


def irregular_rows(feed: Feed, share: Share) -> pl.DataFrame:
    """Check a feed for a `run`, and list the few rows that cannot be stored as they are."""
    rows = feed.prints(share).filter(pl.col("erased") | (pl.col("copy") > 0))
    return rows.select("block", "row", "copy", "erased", inherited=pl.lit(None, LABELS))


class Differences(NamedTuple):
    rows: pl.DataFrame
    absent: int  # stored rows that the feed lacks
    erased: int  # rows of the feed that were left out


def compare_feed(feed: Feed, stored: Sequence[Block], sync: bool, share: Share) -> Differences:
    """What the feed would change. A row that comes without labels keeps those that it had."""
    prints = feed.prints(share)
    found = differences(stored_prints(stored, share), prints.filter(~pl.col("erased")))
    unlabelled, kind = pl.col("label_hash") == 0, pl.col("kind")
    absent = len(found.filter(kind="deleted"))
    found = found.filter((kind != "relabelled") | ~unlabelled, (kind != "deleted") | sync)
    heirs = found.filter(unlabelled, pl.col("label_hash_old") != 0).sort("block_old", "row_old")
    labels = [row for block in blocks_at(heirs, stored, "_old") for row in block.labels()]
    found = found.join(heirs.select(*KEY, inherited=label_series(labels)), on=KEY, how="left")
    wanted = "kind", "file", "block", "row", "block_old", "row_old", "copy", "erased", "inherited"
    return Differences(found.select(wanted), absent, int(prints["erased"].sum()))


class Selection(NamedTuple):
    """Rows of a scratch block: those `listed` and not erased, and with `rest` all others too."""

    block: FeedBlock
    listed: pl.DataFrame
    rest: bool

    @property
    def size(self) -> tuple[int, int]:
        """Its rows, and about how many bytes of text they hold."""
        rows = (self.block.rows if self.rest else len(self.listed)) - int(
            self.listed["erased"].sum()
        )
        return rows, self.block.text_bytes * rows // self.block.rows

    def read(self, work: Work) -> pl.DataFrame:
        frame = staged_rows(work, self.block)
        if self.rest and self.listed.is_empty():
            return frame
        listed = self.listed.select("row", "copy", "erased", "inherited")
        frame = frame.with_row_index("row").join(
            listed, on="row", how="left" if self.rest else "inner", maintain_order="left"
        )
        copy = pl.col("copy").fill_null(0)
        renumbered = pl.col("id").str.head(-1) + copy.cast(pl.String)
        frame = frame.filter(pl.col("erased").ne_missing(True)).with_columns(
            id=pl.when(copy > 0).then(renumbered).otherwise("id"),
            low=pl.col("low") + copy,
            labels=pl.coalesce("inherited", "labels"),
        )
        return frame.drop(listed.columns)


def select(blocks: Sequence[FeedBlock], listed: pl.DataFrame, rest: bool) -> list[Selection]:
    groups = listed.partition_by("block", as_dict=True)
    every = (
        Selection(block, groups.get((number,), listed.clear()), rest)
        for number, block in enumerate(blocks)
    )
    return [selection for selection in every if selection.size[0]]


def new_labels(work: Work, block: FeedBlock, rows: pl.DataFrame) -> pl.DataFrame:
    """Where each of these relabelled rows is stored, and its labels in the feed."""
    labels = staged_rows(work, block, ["labels"])["labels"].gather(rows["row"])
    return rows.select("block_old", "row_old", labels=labels)


def cut(sizes: Sequence[tuple[int, int]], rows: int, size: int) -> list[list[tuple[int, slice]]]:
    """Cut sources of (rows, bytes) into even blocks within these limits: (source, rows) pieces."""
    counts, volumes = np.array(sizes, np.int64).reshape(-1, 2).T
    loads = np.maximum(np.maximum(counts / rows, volumes / size), 1 / _MOST_SOURCES)
    blocks = max(math.ceil(loads.sum()), min(_FEWEST_BLOCKS, volumes.sum() // _SMALLEST_BYTES))
    blocks += blocks > 1 and blocks % 2
    starts, loaded = np.append(0, counts.cumsum()), np.append(0, loads.cumsum())
    edges = np.interp(np.linspace(0, loaded[-1], blocks + 1), loaded, starts).round().astype(int)
    return [overlaps(starts, first, end) for first, end in pairwise(np.unique(edges).tolist())]


def overlaps(starts: Array, first: int, end: int) -> list[tuple[int, slice]]:
    """Which rows of which sources make up rows `first` to `end` of them all."""
    sources = range(int(starts.searchsorted(first, "right")) - 1, int(starts.searchsorted(end)))
    bounds = ((source, *starts[source : source + 2].tolist()) for source in sources)
    return [(n, slice(max(first, a) - a, min(end, b) - a)) for n, a, b in bounds]
