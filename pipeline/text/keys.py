"""Words and n-grams as 64-bit keys, and tables that number them.

Saved models hold these keys, so the hash functions are part of the store's format.
"""

import numpy as np

from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.ragged import Array

_FNV_START = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@kernel
def scramble(key: np.uint64) -> np.uint64:
    """Spread a key's bits, so that any few of them make a table slot."""
    key = (key ^ (key >> _HALF)) * _GOLDEN
    return key ^ (key >> _HALF)


@kernel
def span_key(spelling: Array, start: int, end: int) -> np.uint64:
    key = _FNV_START
    for position in range(start, end):
        key = (key ^ np.uint64(spelling[position])) * _FNV_PRIME
    return scramble(key)


@kernel
def span_keys(spelling: Array, starts: Array, ends: Array) -> Array:
    keys = np.empty(len(starts), np.uint64)
    for span in range(len(starts)):
        keys[span] = span_key(spelling, starts[span], ends[span])
    return keys


@kernel
def pair_key(first: np.uint64, second: np.uint64) -> np.uint64:
    return scramble(first * _GOLDEN + second)


@kernel
def number_keys(keys: Array) -> tuple[Array, Array, Array]:
    """Number distinct keys by first appearance.

    Returns each key's number, where each number first appears, and the hash table.
    """
    size = 2
    while size < 2 * len(keys):
        size *= 2
    slots = np.full(size, -1, np.int32)
    numbers = np.empty(len(keys), np.int32)
    firsts = np.empty(len(keys), np.int64)
    distinct = np.empty(len(keys), np.uint64)
    found = 0
    for position in range(len(keys)):
        key = keys[position]
        slot = np.int64(key) & (size - 1)
        while slots[slot] >= 0 and distinct[slots[slot]] != key:
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], distinct[found], firsts[found] = found, key, position
            found += 1
        numbers[position] = slots[slot]
    return numbers, firsts[:found], slots


@kernel
def _find(slots: Array, keys: Array, queries: Array) -> Array:
    mask = len(slots) - 1
    numbers = np.empty(len(queries), np.int32)
    # The first probes do not depend on each other, so their cache misses overlap.
    for position in range(len(queries)):
        numbers[position] = slots[np.int64(queries[position]) & mask]
    for position in range(len(queries)):
        slot, number = np.int64(queries[position]), numbers[position]
        while number >= 0 and keys[number] != queries[position]:
            slot += 1
            number = slots[slot & mask]
        numbers[position] = number
    return numbers


class KeyIndex:
    """Finds the position of keys in an array of distinct keys."""

    def __init__(self, keys: Array) -> None:
        self._keys = keys
        self._slots = number_keys(keys)[2]

    def find(self, queries: Array) -> Array:
        """Each query's position, or -1."""
        return _find(self._slots, self._keys, queries)
