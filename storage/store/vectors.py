"""A segment's vectors: one plain Zarr array, written and read in whole chunks."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from corpusvec.storage.store.checksums import (
    digest,
    group_document,
    read_sealed,
    trailer,
    without_trailer,
)
from corpusvec.storage.store.files import Content, Files
from corpusvec.storage.store.manifest import BlockRef, VectorsRef
from corpusvec.storage.store.parts import Array, encoded, new_array, strings

_CHUNK_BYTES = 8 << 20
_CHUNKS_A_BLOCK = 4  # blocks and chunks do not line up, so reading a block wastes about one


def create_vectors(
    files: Files, blocks: list[BlockRef], recipe: str, width: int, dtype: str
) -> VectorsRef:
    """Lay out the array, without its chunks. `recipe` names what the vectors come from."""
    rows = sum(block.rows for block in blocks)
    fitting = _CHUNK_BYTES // (width * np.dtype(dtype).itemsize)
    chunk_rows = max(min(fitting, rows, max(rows // len(blocks) // _CHUNKS_A_BLOCK, 64)), 1)
    chunk_rows = math.ceil(rows / math.ceil(rows / chunk_rows))  # leaves the least padding
    name = digest(" ".join([recipe, *(block.texts + block.ids for block in blocks)]).encode())
    ref = VectorsRef(
        path=f"vectors/{name}", rows=rows, width=width, dtype=dtype, chunk_rows=chunk_rows
    )
    buffers: dict[str, Any] = {}
    _id_array(buffers, ref)
    new_array(buffers, "vectors", (rows, width), np.dtype(dtype), chunk_rows, ["id", "dimension"])
    contents = encoded(buffers)
    contents["zarr.json"] = group_document(files={k: digest(v) for k, v in contents.items()})
    files.write({f"{ref.path}/{name}": data for name, data in contents.items()})
    return ref


def write_rows(
    files: Files, ref: VectorsRef, start: int, ids: list[str], vectors: Callable[[Array], Array]
) -> None:
    """Write whole chunks from row `start` on. Only the array's last may be short.

    `vectors` is asked for a chunk at a time, by row numbers that count from `start`.
    """
    assert start % ref.chunk_rows == 0
    assert len(ids) % ref.chunk_rows == 0 or start + len(ids) == ref.rows
    buffers: dict[str, Any] = {}
    _id_array(buffers, ref)[start : start + len(ids)] = strings(ids)
    del buffers["id/zarr.json"]

    def contents() -> Iterator[tuple[str, Content]]:
        for first in range(0, len(ids), ref.chunk_rows):
            chunk = vectors(np.arange(first, min(first + ref.chunk_rows, len(ids))))
            if padding := ref.chunk_rows - len(chunk):
                chunk = np.pad(chunk, [(0, padding), (0, 0)], constant_values=np.nan)
            data = np.ascontiguousarray(chunk, _stored_type(ref)).data
            yield _chunk_path(ref, (start + first) // ref.chunk_rows), [data, trailer(data)]
        yield from ((f"{ref.path}/{name}", data) for name, data in encoded(buffers).items())

    files.write(contents())


def read_rows(files: Files, ref: VectorsRef, rows: Array) -> Iterator[Array]:
    """The vectors with these ascending row numbers, from one chunk after another."""
    numbers, firsts = np.unique(rows // ref.chunk_rows, return_index=True)
    for number, own in zip(numbers, np.split(rows % ref.chunk_rows, firsts[1:]), strict=False):
        chunk = _read_chunk(files, ref, number)
        yield chunk[own[0] : own[-1] + 1] if (np.diff(own) == 1).all() else chunk[own]


def blank_rows(files: Files, ref: VectorsRef, rows: Array) -> None:
    """Overwrite these rows' vectors and ids. Each chunk is replaced whole."""
    from zarr.core.buffer.cpu import Buffer

    for number in np.unique(rows // ref.chunk_rows).tolist():
        check_chunk(files, ref, number)
        start, name = number * ref.chunk_rows, f"id/c.{number}"
        buffers: dict[str, Any] = {}
        array = _id_array(buffers, ref)
        buffers[name] = Buffer.from_bytes(files.read(f"{ref.path}/{name}"))
        ids = array[start : start + ref.chunk_rows]
        vectors = _read_chunk(files, ref, number)[: len(ids)].copy()
        within = rows[rows // ref.chunk_rows == number] - start
        ids[within], vectors[within] = "", 0
        write_rows(files, ref, start, ids.tolist(), vectors.__getitem__)


def check_chunk(files: Files, ref: VectorsRef, number: int) -> None:
    _read_chunk(files, ref, number)
    path = f"{ref.path}/id/c.{number}"
    if not without_trailer(files.read(path)):
        raise files.damaged(path)


def check_metadata(files: Files, ref: VectorsRef) -> None:
    for name, wanted in read_sealed(files, f"{ref.path}/zarr.json")["attributes"]["files"].items():
        if digest(files.read(f"{ref.path}/{name}")) != wanted:
            raise files.damaged(f"{ref.path}/{name}")


def _read_chunk(files: Files, ref: VectorsRef, number: int) -> Array:
    """Not through Zarr, which copies a chunk twice and reads a lost one as its fill value."""
    path, dtype = _chunk_path(ref, number), _stored_type(ref)
    body = without_trailer(files.read(path))
    if body is None or len(body) != ref.chunk_rows * ref.width * dtype.itemsize:
        raise files.damaged(path)
    return np.frombuffer(body, dtype).reshape(-1, ref.width)


def _chunk_path(ref: VectorsRef, number: int) -> str:
    return f"{ref.path}/vectors/c.{number}.0"


def _stored_type(ref: VectorsRef) -> np.dtype[Any]:
    return np.dtype(ref.dtype).newbyteorder("<")


def _id_array(buffers: dict[str, Any], ref: VectorsRef) -> Any:
    return new_array(buffers, "id", (ref.rows,), np.dtypes.StringDType(), ref.chunk_rows, ["id"])
