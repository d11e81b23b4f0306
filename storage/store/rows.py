"""Blocks as Polars frames: id, text, labels, carried columns, their hashes, and `arrived`."""

from collections.abc import Sequence
from itertools import chain

import msgspec
import numpy as np
import polars as pl

from corpusvec.storage.corpus.options import carried, label_key
from corpusvec.storage.store.blocks import Block, LabelCodes
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.keys import derived_id, hashes, keys_of, text_hashes
from corpusvec.storage.store.manifest import BlockRef
from corpusvec.storage.store.parts import Array, Bundle, pack_part, strings, write_part

KEY = ["high", "low"]
HASHES = [*KEY, "text_hash", "carry_hash"]
LABELS = pl.List(pl.String)


def with_hashes(frame: pl.DataFrame) -> pl.DataFrame:
    """Add the hashes. A row without an id gets that of its text's first copy."""
    texts, ids = frame["text"].cast(pl.Binary).to_list(), frame["id"].to_list()
    if frame["id"].has_nulls():
        ids = [derived_id(t) if id_ is None else id_ for id_, t in zip(ids, texts, strict=True)]
        frame = frame.with_columns(id=pl.Series(ids))
    carry_hash = np.zeros(len(frame), np.uint64)
    if names := _carried_names(frame):
        cells = frame.select(map(carried, names)).iter_rows()
        carry_hash = hashes(map(msgspec.json.encode, cells))
    columns = np.column_stack([keys_of(ids), hashes(texts), carry_hash])
    return frame.hstack(pl.from_numpy(columns, HASHES, orient="row"))


def label_codes(labels: pl.Series) -> LabelCodes:
    counts = labels.list.len().fill_null(0).to_numpy().astype(np.int64)
    flat = labels.filter(counts > 0).explode().drop_nulls()
    names = flat.unique().sort()
    codes = flat.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int32)
    return LabelCodes(names.to_list(), codes, np.append(0, counts.cumsum()))


def label_hashes(labels: LabelCodes) -> Array:
    """Equal for rows with the same classes, whatever their order and case; 0 for none."""
    each = text_hashes(map(label_key, labels.names))[labels.codes]
    return np.diff(np.append(np.uint64(0), each.cumsum())[labels.offsets])


def write_block(files: Files, frame: pl.DataFrame) -> BlockRef:
    texts = {"text": strings(frame["text"].to_list())}
    names = _carried_names(frame)
    for number, name in enumerate(names):
        cells = frame[carried(name)]
        texts[f"column{number}"] = strings(cells.fill_null("").to_list())
        texts[f"missing{number}"] = cells.is_null().to_numpy()
    ids = {
        "id": strings(frame["id"].to_list()),
        "hashes": frame.select(HASHES).to_numpy(order="c"),
        "arrived": frame["arrived"].to_numpy().astype(np.int32),
    }
    parts = {
        "texts": pack_part("texts", {"carried": names}, texts),
        "ids": pack_part("ids", {}, ids),
        "labels": pack_part("labels", *_label_bundle(frame["labels"])),
    }
    files.write(chain.from_iterable(contents.items() for _, contents in parts.values()))
    return BlockRef(
        **{name: path for name, (path, _) in parts.items()},
        rows=len(frame),
        live=len(frame),
        text_bytes=int(frame["text"].str.len_bytes().cast(pl.Int64).sum()),
    )


def read_block(block: Block) -> pl.DataFrame:
    columns = {"id": block.ids(), "text": block.texts()}
    cells = {carried(name): cells for name, cells in block.columns().items()}
    frame = pl.DataFrame(columns | cells, dict.fromkeys([*columns, *cells], pl.String))
    frame = frame.hstack(pl.from_numpy(block.hashes(), HASHES, orient="row"))
    return frame.with_columns(labels=label_series(block.labels()), arrived=block.arrived())


def label_series(labels: Sequence[list[str] | None]) -> pl.Series:
    # Polars builds nested lists many times faster from JSON than from Python objects.
    return pl.Series(
        [msgspec.json.encode(row).decode() for row in labels], dtype=pl.String
    ).str.json_decode(LABELS)


def revise_block(block: Block, dead: Array, labels: dict[int, list[str]]) -> BlockRef:
    """The block with further rows dead and some relabelled. Its texts and vectors stay."""
    files, ref = block.files, block.ref
    if len(dead):
        alive = np.setdiff1d(block.rows(), dead)
        rows = np.delete(np.arange(ref.rows, dtype=np.int32), alive)
        path = write_part(files, "dead", {}, {"rows": rows})
        ref = msgspec.structs.replace(ref, dead=path, live=len(alive))
    if labels:
        revised = [labels.get(row, old) for row, old in enumerate(block.whole().labels())]
        path = write_part(files, "labels", *_label_bundle(label_series(revised)))
        ref = msgspec.structs.replace(ref, labels=path)
    return ref


def _label_bundle(labels: pl.Series) -> Bundle:
    names, codes, offsets = label_codes(labels)
    arrays = {"codes": codes, "counts": np.diff(offsets).astype(np.int32)}
    return {"names": names}, arrays


def _carried_names(frame: pl.DataFrame) -> list[str]:
    prefix = carried("")
    return sorted(name.removeprefix(prefix) for name in frame.columns if name.startswith(prefix))
