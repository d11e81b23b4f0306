"""Compare two sets of rows by their hashes, one share of the key space at a time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.rows import HASHES, KEY, label_hashes

KINDS = pl.Enum(["added", "changed", "relabelled", "deleted"])
PRINTS = dict.fromkeys([*HASHES, "label_hash"], pl.UInt64)
PLACE = {"block": pl.UInt32, "row": pl.UInt32}

_BYTES_A_ROW = 400  # its hashes, and its share of a join's tables


class Share(NamedTuple):
    """The keys that leave `number` when divided by `of`."""

    number: int
    of: int

    def filter(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame if self.of == 1 else frame.filter(pl.col("high") % self.of == self.number)


def shares_for(rows: int, memory: int) -> list[Share]:
    count = max(math.ceil(rows * _BYTES_A_ROW / memory), 1)
    return [Share(number, count) for number in range(count)]


def stored_prints(blocks: Sequence[Block], share: Share) -> pl.DataFrame:
    """The hashes of the rows in this share, and the block and row where each lies."""
    frames = [pl.DataFrame(schema=PRINTS | PLACE)]
    for number, block in enumerate(blocks):
        block = block.at(block.rows())
        frame = pl.from_numpy(block.hashes(), HASHES, orient="row").with_columns(
            label_hash=label_hashes(block.label_codes()),
            block=pl.lit(number, pl.UInt32),
            row=block.rows().astype(np.uint32),
        )
        frames.append(share.filter(frame))
    return pl.concat(frames)


def differences(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The keys whose rows differ, with a `kind`. The old side's columns end in `_old`."""

    def differs(name: str) -> pl.Expr:
        return pl.col(name) != pl.col(f"{name}_old")

    kind = (
        pl.when(pl.col("row_old").is_null())
        .then(pl.lit("added"))
        .when(pl.col("row").is_null())
        .then(pl.lit("deleted"))
        .when(differs("text_hash") | differs("carry_hash"))
        .then(pl.lit("changed"))
        .when(differs("label_hash"))
        .then(pl.lit("relabelled"))
    )
    joined = new.lazy().join(old.lazy(), on=KEY, how="full", suffix="_old", coalesce=True)
    return joined.with_columns(kind=kind.cast(KINDS)).drop_nulls("kind").collect()


def changes_between(
    old: Sequence[Block], new: Sequence[Block], memory: int = 10**9
) -> dict[str, list[Block]]:
    """The rows of each kind of change: deleted ones in `old`, the others in `new`."""
    same = {block.ref for block in old} & {block.ref for block in new}
    old, new = ([block for block in side if block.ref not in same] for side in (old, new))
    places = ["kind", "block", "row", "block_old", "row_old"]
    found = pl.concat(
        differences(stored_prints(old, share), stored_prints(new, share)).select(places)
        for share in shares_for(sum(map(len, [*old, *new])), memory)
    )
    sides = dict.fromkeys(KINDS.categories, (new, "")) | {"deleted": (old, "_old")}
    return {kind: blocks_at(found.filter(kind=kind), *side) for kind, side in sides.items()}


def blocks_at(places: pl.DataFrame, blocks: Sequence[Block], suffix: str = "") -> list[Block]:
    """Handles on the rows that a frame points to, in stored order."""
    block, row = f"block{suffix}", f"row{suffix}"
    groups = places.select(block, row).sort(block, row).partition_by(block)
    return [blocks[group[block][0]].at(group[row].to_numpy().astype(np.int64)) for group in groups]
