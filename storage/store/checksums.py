"""How every file proves that it is whole: JSON by a seal inside it, a chunk by a trailer."""

from typing import Any

import google_crc32c
import msgspec
import numpy as np
from xxhash import xxh3_128_hexdigest

from corpusvec.storage.store.files import Files

_BLANK = b"0" * 32
_FIELD = b'"checksum":"'


def digest(data: bytes) -> str:
    return xxh3_128_hexdigest(data)


def seal(document: dict[str, Any]) -> bytes:
    """JSON whose last `checksum` field is the hash of the file with zeros in that field."""
    head, _, tail = msgspec.json.encode(document).rpartition(_FIELD + b'"')
    return head + _FIELD + digest(head + _FIELD + _BLANK + b'"' + tail).encode() + b'"' + tail


def checksum_of(sealed: bytes) -> str:
    return sealed.rpartition(_FIELD)[2][: len(_BLANK)].decode(errors="replace")


def read_sealed(files: Files, path: str) -> Any:
    data = files.read(path)
    head, field, tail = data.rpartition(_FIELD)
    if digest(head + field + _BLANK + tail[len(_BLANK) :]) != checksum_of(data):
        raise files.damaged(path)
    return msgspec.json.decode(data)


def group_document(**attributes: Any) -> bytes:
    """The sealed zarr.json of a group."""
    attributes["checksum"] = ""
    return seal({"zarr_format": 3, "node_type": "group", "attributes": attributes})


def with_trailer(data: bytes | memoryview) -> bytes:
    """As Zarr's crc32c codec writes it."""
    return b"".join([data, trailer(data)])


def without_trailer(data: bytes) -> memoryview | None:
    """None if the data is damaged."""
    body = memoryview(data)[:-4]
    return body if trailer(body) == data[-4:] else None


def trailer(data: bytes | memoryview) -> bytes:
    return int(google_crc32c.value(np.frombuffer(data, np.uint8))).to_bytes(4, "little")
