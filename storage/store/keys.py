"""Hashes that stand for ids, texts and labels wherever whole corpora are compared."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from corpusvec.storage.store.parts import Array

# The id of a row that came without one: its text's hash, and how often that text came before.
_DERIVED = re.compile(r"([0-9a-f]{32}-)(0|[1-9][0-9]{0,11})")


def hashes(values: Iterable[bytes]) -> Array:
    return np.fromiter(map(xxh3_64_intdigest, values), np.uint64)


def text_hashes(texts: Iterable[str]) -> Array:
    """Equal texts have equal hashes, in any store."""
    return hashes(map(str.encode, texts))


def derived_id(text: bytes) -> str:
    return f"{xxh3_128_digest(text).hex()}-0"


def keys_of(ids: Sequence[str]) -> Array:
    """(ids, 2) halves of a 128-bit key. Copy n of a text has the first copy's key, plus n."""
    stems, steps = list(ids), np.zeros(len(ids), np.uint64)
    for row, match in enumerate(map(_DERIVED.fullmatch, ids)):
        if match:
            stems[row], steps[row] = match[1], int(match[2]) + 1
    digests = bytearray().join(map(xxh3_128_digest, map(str.encode, stems)))
    keys = np.frombuffer(digests, "<u8").reshape(-1, 2)
    keys[:, 1] += steps
    return keys


def rows_with(keys: Array, wanted: Array) -> Array:
    """The rows of `keys` that are among `wanted`."""
    near = np.flatnonzero(np.isin(keys[:, 0], wanted[:, 0]))
    return near[np.isin(_whole(keys[near]), _whole(wanted))] if len(near) else near


def _whole(keys: Array) -> Array:
    return np.ascontiguousarray(keys).view("V16").ravel()
