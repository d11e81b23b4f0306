"""Copies of part of a store for other programs. Each streams, a block at a time."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from corpusvec.storage.errors import RefusedError
from corpusvec.storage.store import versions
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.manifest import VectorsRef
from corpusvec.storage.store.parts import Array, Part, encoded, new_array
from corpusvec.storage.store.reader import Store
from corpusvec.storage.store.vectors import write_rows
from corpusvec.storage.tables import replacing, write_table, writing

_MARK = "corpusvec_export"
_CHUNK_BYTES = 8 << 20


def _described(store: Store, block: Block | None) -> pl.DataFrame:
    columns = {"id": block.ids(), "labels": block.labels()} if block else {"id": [], "labels": []}
    frame = pl.DataFrame(columns, {"id": pl.String, "labels": pl.List(pl.String)})
    return frame.with_columns(model=pl.lit(store.model_id))


def export_parquet(store: Store, out: str) -> list[str]:
    """float32 even from a float16 store, since few readers of Parquet know half floats."""
    vectors = pl.Array(pl.Float32, store.manifest.width)
    with write_table(out) as write:
        write(_described(store, None).with_columns(vector=pl.Series(dtype=vectors)))
        for block in store.blocks:
            values = pl.Series(np.asarray(block.vectors(), np.float32))
            write(_described(store, block).with_columns(vector=values))
    return [out]


def export_npy(store: Store, out: str) -> list[str]:
    """The format has no room for ids, so they go in a file beside it, a line a row."""
    ids = out[: -len(".npy")] + ".ids.jsonl"
    header = {
        "descr": np.dtype(store.manifest.settings["dtype"]).str,
        "fortran_order": False,
        "shape": (len(store), store.manifest.width),
    }
    with write_table(ids) as write, replacing(out) as draft, writing(out), draft.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in store.blocks:
            file.write(block.vectors().data)
            write(_described(store, block))
    return [out, ids]


def export_zarr(store: Store, out: str) -> list[str]:
    rows, width, dtype = (
        len(store),
        store.manifest.width,
        np.dtype(store.manifest.settings["dtype"]),
    )
    chunk_rows = max(min(_CHUNK_BYTES // (width * dtype.itemsize), rows), 1)
    buffers: dict[str, Any] = {}
    new_array(buffers, "id", (rows,), np.dtypes.StringDType(), chunk_rows, ["id"])
    new_array(buffers, "vectors", (rows, width), dtype, chunk_rows, ["id", "dimension"])
    attributes = {_MARK: 1, "model": store.model_id, "version": store.version}
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    with _replacing_folder(out) as (parent, name):
        ref = VectorsRef(path=name, rows=rows, width=width, dtype=dtype.name, chunk_rows=chunk_rows)
        parent.write({f"{name}/zarr.json": msgspec.json.encode(group)})
        for start, ids, vectors in _whole_chunks(store, chunk_rows):
            write_rows(parent, ref, start, ids, vectors.__getitem__)
        # Last, since Zarr would read the chunks that an unfinished export lacks as NaN.
        parent.write({f"{name}/{file}": data for file, data in encoded(buffers).items()})
    return [out]


def _whole_chunks(store: Store, chunk_rows: int) -> Iterator[tuple[int, list[str], Array]]:
    start = 0
    ids: list[str] = []
    left: list[Array] = []
    for block in store.blocks:
        ids, vectors = ids + block.ids(), np.concatenate([*left, block.vectors()])
        cut = len(ids) if block is store.blocks[-1] else len(ids) - len(ids) % chunk_rows
        if cut:
            yield start, ids[:cut], vectors[:cut]
        start, ids, left = start + cut, ids[cut:], [vectors[cut:]]


@contextmanager
def _replacing_folder(out: str) -> Iterator[tuple[Files, str]]:
    """A folder to fill, as its parent and its name. Only an earlier export is ever replaced."""
    target = Files.at(out)
    folder, _, name = target.url.rpartition("/")
    parent = Files(folder or "/")
    if target.names() and _MARK.encode() not in (target.get("zarr.json") or b""):
        raise RefusedError(f"{target} exists and is not an earlier export: choose another --out")
    if not target.is_local:  # an object store cannot rename
        parent.delete([f"{name}/vectors/zarr.json"])
        parent.delete([f"{name}/id", f"{name}/vectors"])
        yield parent, name
        return
    draft, old = (Path(parent.url, f".{uuid.uuid4().hex[:12]}.zarr") for _ in range(2))
    try:
        yield parent, draft.name
        with writing(out):
            if Path(target.url).exists():
                Path(target.url).rename(old)
            draft.rename(target.url)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


def export_model(store: Store, out: str) -> list[str]:
    """A store with no rows. Exporting again adds a version, so a service never sees half of one."""
    target, manifest = Files.at(out), store.manifest
    earlier = versions.numbers(target)
    if earlier and versions.read_version(target).job != "export":
        raise RefusedError(f"{target} is a store of documents: choose another --out")
    versions.prepare(target)
    for path in filter(None, [manifest.model, manifest.classifier]):
        part = Part(store.files, path)
        for file in part.hashes:
            target.write({f"{path}/{file}": part.read(file)})
        target.write({f"{path}/zarr.json": store.files.read(f"{path}/zarr.json")})
    alone = msgspec.structs.replace(
        manifest,
        version=max(earlier, default=0) + 1,
        created=versions.now(),
        job="export",
        segments=(),
        erased=None,
        fit={key: value for key, value in manifest.fit.items() if key != "mistakes"},
        summary={},
    )
    versions.create_version(target, alone)
    return [out]


def export_words(names: list[str], vectors: Array, out: str) -> list[str]:
    """gensim's own format for .kv; else word2vec's, binary for .bin."""
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors.shape[1])
    keyed.add_vectors(names, vectors)
    with replacing(out) as draft, writing(out):
        if draft.suffix.lower() == ".kv":
            keyed.save(str(draft), separately=[])
        else:
            for place, name in enumerate(names):  # gensim writes words in order of count
                keyed.set_vecattr(name, "count", len(names) - place)
            keyed.save_word2vec_format(str(draft), binary=draft.suffix.lower() == ".bin")
    return [out]
