"""Immutable Zarr groups, each named by the checksum of all that it holds.

A part's zarr.json lists the hash of each file in it, so a path vouches for every byte below it.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numcodecs import VLenUTF8, Zstd
from numpy.typing import NDArray

from corpusvec.storage.store.checksums import checksum_of, digest, group_document, read_sealed
from corpusvec.storage.store.files import Files

Array = NDArray[Any]
Bundle = tuple[dict[str, Any], dict[str, Array]]

_CHUNK_BYTES = 64 << 20


def strings(values: Sequence[str]) -> Array:
    return np.array(values, np.dtypes.StringDType())


def write_part(
    files: Files, folder: str, values: Mapping[str, Any], arrays: Mapping[str, Array]
) -> str:
    """Store JSON values and arrays under `folder`, and give the part's path."""
    path, contents = pack_part(folder, values, arrays)
    files.write(contents)
    return path


def pack_part(
    folder: str, values: Mapping[str, Any], arrays: Mapping[str, Array]
) -> tuple[str, dict[str, bytes]]:
    """A part's path and files, for writing several parts at once."""
    buffers: dict[str, Any] = {}
    for name, array in arrays.items():
        rows = _CHUNK_BYTES // max(math.prod(array.shape[1:]) * array.itemsize, 1)
        new_array(buffers, name, array.shape, array.dtype, rows)[...] = array
    contents = encoded(buffers)
    hashes = {name: digest(data) for name, data in contents.items()}
    contents["zarr.json"] = group_document(values=values, files=hashes)
    path = f"{folder}/{checksum_of(contents['zarr.json'])}"
    return path, {f"{path}/{name}": data for name, data in contents.items()}


def new_array(
    buffers: dict[str, Any],
    name: str,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    chunk_rows: int,
    dimensions: Sequence[str] | None = None,
) -> Any:
    """A Zarr array kept in `buffers`, with every chunk written and checksummed."""
    import zarr
    from zarr.codecs import Crc32cCodec, ZstdCodec

    is_float = dtype.kind == "f"  # such numbers barely compress, and are read again and again
    chunks = [min(chunk_rows, size) for size in shape[:1]] + list(shape[1:])
    return zarr.create_array(
        zarr.storage.StorePath(zarr.storage.MemoryStore(buffers), name),
        shape=shape,
        dtype=dtype,
        chunks=tuple(max(size, 1) for size in chunks),
        compressors=[Crc32cCodec()] if is_float else [ZstdCodec(level=1), Crc32cCodec()],
        fill_value=np.nan if is_float else None,
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=dimensions or [f"{name}_{axis}" for axis in range(len(shape))],
        config={"write_empty_chunks": True},
    )


def encoded(buffers: Mapping[str, Any]) -> dict[str, bytes]:
    """The files of the arrays in `buffers`."""
    return {name: buffers[name].to_bytes() for name in sorted(buffers) if "/" in name}


def _decode(data: bytes, dtype: np.dtype[Any]) -> Array:
    """Undo the codecs of `new_array`. The last four bytes are the checksum."""
    body = memoryview(data)[:-4]
    if dtype.kind != "f":
        body = Zstd().decode(body)
    return np.asarray(VLenUTF8().decode(body) if dtype.hasobject else np.frombuffer(body, dtype))


class Part:
    """An open part. Its arrays are read, and checked, when they are asked for."""

    def __init__(self, files: Files, path: str) -> None:
        attributes = read_sealed(files, f"{path}/zarr.json")["attributes"]
        if not path.endswith(attributes["checksum"]):
            raise files.damaged(f"{path}/zarr.json")
        self.files, self.path = files, path
        self.values: dict[str, Any] = attributes["values"]
        self.hashes: dict[str, str] = attributes["files"]

    def __getitem__(self, name: str) -> Array:
        """Not through Zarr, whose import and set-up take far longer than a small array's bytes."""
        layout = msgspec.json.decode(self.read(f"{name}/zarr.json"))
        shape, kind = layout["shape"], layout["data_type"]
        dtype = np.dtype(object) if kind == "string" else np.dtype(kind).newbyteorder("<")
        flat = np.empty(math.prod(shape), dtype)
        size = math.prod(layout["chunk_grid"]["configuration"]["chunk_shape"])
        for number, start in enumerate(range(0, len(flat), size)):
            place = [number, *[0] * len(shape)][: len(shape)]
            chunk = _decode(self.read(".".join([f"{name}/c", *map(str, place)])), dtype)
            flat[start : start + size] = chunk[: len(flat) - start]
        return flat.reshape(shape)

    def read(self, file: str) -> bytes:
        data = self.files.read(f"{self.path}/{file}")
        if digest(data) != self.hashes[file]:
            raise self.files.damaged(f"{self.path}/{file}")
        return data

    def bundle(self) -> Bundle:
        names: Iterable[str] = dict.fromkeys(file.partition("/")[0] for file in self.hashes)
        return self.values, {name: self[name] for name in names}
